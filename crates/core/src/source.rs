//! Where rows come from.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Context, Error, Lazy, LazyStore, Result, Row, RowId, Value};

/// The unit of input. The same files always give the same splits.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Split {
    /// The file, a member below its archive's path, or the name of a loader that has no file.
    pub path: PathBuf,
    /// The path below the dataset's folder, so ids survive moving the dataset.
    pub name: String,
    pub part: Part,
    /// For the source's own use: which of its inputs this is.
    pub input: usize,
    /// Its share of the whole job, for the progress bar; for a file, its bytes.
    pub weight: u64,
}

/// What a split holds, and so what its rows' ordinals count, from 0.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Part {
    /// A media file, which is itself a row.
    Media,
    /// A file that gives one record.
    Whole,
    /// A text file. The ordinal is the line on which the record starts.
    Lines,
    /// Records that are only counted: rows of a sheet, elements of an array, items of a generator.
    Records,
    /// The ordinal is the row in the whole file.
    RowGroup(usize),
    /// What cannot be read of a file, from the line that the ordinal gives. Its weight is the whole file's.
    Unreadable,
}

/// Rows in input order, with the records that could not be read.
#[derive(Default)]
pub struct Batch {
    pub rows: Vec<Row>,
    pub unreadable: Vec<(RowId, Error)>,
}

/// A place in a file at which a record starts.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bookmark {
    pub byte: u64,
    pub line: u64,
    /// How many bytes from there were in hand, which decides where this chunk and the later ones end.
    pub ahead: u32,
}

/// Records with the same keys that lie side by side in one store. Some steps take them without a row for each.
#[derive(Clone)]
pub struct Whole {
    pub store: Arc<dyn LazyStore>,
    /// Never empty.
    pub places: Range<u64>,
    pub split: Arc<Split>,
}

impl Whole {
    pub fn count(&self) -> usize {
        (self.places.end - self.places.start) as usize
    }

    pub fn first(&self) -> Value {
        Value::Lazy(Lazy { store: self.store.clone(), place: self.places.start })
    }
}

/// A piece of a split that was read but not yet parsed. Pieces are read one after another and parsed in parallel.
pub struct Chunk {
    pub parse: Box<dyn FnOnce() -> Result<Batch> + Send>,
    /// Roughly the memory that it and its rows hold.
    pub bytes: usize,
    /// How much of the split is read with it, from 0 to 1; 0 if that is unknown.
    pub done: f64,
    /// Where it starts, for [`Source::read_from`].
    pub start: Option<Bookmark>,
    /// The records that `parse` gives.
    pub whole: Option<Whole>,
}

impl Chunk {
    pub fn new(parse: impl FnOnce() -> Result<Batch> + Send + 'static, bytes: usize, done: f64) -> Self {
        Self { parse: Box::new(parse), bytes, done, start: None, whole: None }
    }

    /// The first of the records has the ordinal `first`.
    pub fn of_whole(whole: Whole, first: u64, record_bytes: usize, done: f64) -> Self {
        let Whole { store, places, split } = whole.clone();
        let row = move |(place, ordinal)| {
            Row::new(RowId::new(&split, ordinal), Value::Lazy(Lazy { store: store.clone(), place }))
        };
        let (bytes, ordinals) = (whole.count() * (record_bytes + size_of::<Row>()), first..u64::MAX);
        let parse = move || Ok(Batch { rows: places.zip(ordinals).map(row).collect(), unreadable: Vec::new() });
        Self { whole: Some(whole), ..Self::new(parse, bytes, done) }
    }
}

impl From<Batch> for Chunk {
    fn from(batch: Batch) -> Self {
        let bytes = batch.rows.iter().map(|row| row.value.size()).sum();
        Self::new(|| Ok(batch), bytes, 0.0)
    }
}

/// An error here stops the run; what costs only records or a file goes in [`Batch::unreadable`].
pub type Chunks = Box<dyn Iterator<Item = Result<Chunk>> + Send>;

pub trait Source: Send + Sync {
    /// Different splits are read at the same time.
    fn splits(&self) -> Result<Vec<Split>>;

    /// Reads one split, in chunks of bounded size.
    fn read(&self, split: Arc<Split>, cx: &Context) -> Result<Chunks>;

    /// The chunks from one on, if it can go there without reading those before.
    fn read_from(&self, _split: &Arc<Split>, _start: Bookmark, _cx: &Context) -> Option<Result<Chunks>> {
        None
    }

    /// What `tamis check` says that it reads. Reads no data, but reports an input that is missing.
    fn describe(&self) -> Result<String>;

    /// A hash of what it lists, once `splits` has. With the same hash and unchanged files, it gives the same chunks.
    /// `None` if a second reading might not.
    fn version(&self) -> Option<u128> {
        None
    }

    /// Whether it goes on until it is interrupted, so that writers must publish as they go.
    fn is_endless(&self) -> bool {
        false
    }

    /// Whether it may never end, so that an interruption is the end of its input and not of the run.
    fn is_open_ended(&self) -> bool {
        self.is_endless()
    }
}
