//! Parquet rows, each one lazy value over its batch.

mod at_once;
mod group;
mod on_demand;
mod rows;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_schema::DataType;
pub use at_once::parquet_at_once;
use group::{Group, Shared, decode};
use on_demand::OnDemand;
use parking_lot::Mutex;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::ArrowReaderMetadata;
pub(crate) use rows::{Heading, Rows};
use tamis_core::storage::{self, Ranged, Store};
use tamis_core::{Batch, Chunk, Chunks, Error, LazyStore, Part, Result, RowId, Split, Whole, guarded};

use crate::location::Opened;
use crate::read::input::Input;
use crate::read::{broke_down, in_turn};

/// A footer may claim any number of rows.
const MAX_FAILED_ROWS: usize = 1 << 20;

/// Gives the next batch, which has so many rows.
type NextBatch = Box<dyn FnMut(usize) -> Result<Arc<dyn LazyStore>> + Send>;

fn open(path: &Path) -> Result<Shared> {
    Shared::new(Arc::new(Opened::at(path)?))
}

fn footer(file: &Shared) -> Result<ArrowReaderMetadata> {
    guarded(broke_down, || ArrowReaderMetadata::load(file, Default::default()).map_err(Error::row))
        .map_err(|error| error.hint("check that it is a whole Parquet file"))
}

/// One part per row group.
pub fn parts(path: &Path) -> Result<Vec<Part>> {
    let groups = footer(&open(path)?)?.metadata().num_row_groups();
    Ok((0..groups).map(Part::RowGroup).collect())
}

/// The names and types of a file's columns; none if it cannot be read.
pub fn column_types(path: &Path, store: Option<&dyn Store>) -> Vec<(String, DataType)> {
    let file = match store.filter(|_| storage::is_remote(path)) {
        Some(store) => store.open(path).and_then(Shared::new).ok(),
        None => path.is_file().then(|| open(path).ok()).flatten(),
    };
    let footer = file.and_then(|file| footer(&file).ok());
    let fields = footer.iter().flat_map(|footer| footer.schema().fields());
    fields.map(|field| (field.name().clone(), field.data_type().clone())).collect()
}

/// The footer of the file that was read last. It describes every row group, so it is not parsed again for each.
#[derive(Default)]
pub struct LastFooter(Mutex<Option<(PathBuf, ArrowReaderMetadata)>>);

impl LastFooter {
    pub fn forget(&self) {
        *self.0.lock() = None;
    }

    pub fn row_group(&self, split: &Split, group: usize) -> Result<Chunks> {
        let file = open(&split.path)?;
        let mut last = self.0.lock();
        let known = last.take().filter(|(known, _)| *known == split.path).map(|(_, footer)| footer);
        let footer = last.insert((split.path.clone(), known.map_or_else(|| footer(&file), Ok)?)).1.clone();
        drop(last);
        row_group(Group { file, footer, index: group }, split.clone())
    }
}

/// All row groups, one after another.
pub fn chunks(mut input: Input) -> Result<Chunks> {
    let file: Arc<dyn Ranged> = match input.object()? {
        Some(object) => object,
        None => Arc::new(Opened::new(input.seekable()?)?),
    };
    let file = Shared::new(file)?;
    let footer = footer(&file)?;
    Ok(in_turn((0..footer.metadata().num_row_groups()).map(move |index| {
        row_group(Group { file: file.clone(), footer: footer.clone(), index }, input.split(Part::RowGroup(index)))
    })))
}

fn row_group(group: Group, split: Split) -> Result<Chunks> {
    let groups = group.footer.metadata().row_groups();
    let count = groups.get(group.index).ok_or_else(|| Error::row("the file changed while it was read"))?.num_rows();
    let first = groups[..group.index].iter().map(|it| it.num_rows() as u64).fold(0, u64::saturating_add);
    let mut unread = first..first.saturating_add(count.max(0) as u64);
    let (batch_rows, row_bytes, group) = (group.batch_rows(), group.row_bytes(), Arc::new(group));

    let heading = Heading::new(group.footer.schema(), row_bytes);
    // Whoever first reads a value would wait for the network, perhaps with Python's lock held.
    let on_demand = OnDemand::new(&group, &heading, split.path.clone()).filter(|_| !storage::is_remote(&split.path));
    let mut next: NextBatch = match on_demand {
        Some(rows) => Box::new(move |length| Ok(rows.next(length))),
        None => {
            let mut reader = group.open(ProjectionMask::all(), batch_rows)?;
            Box::new(move |length| Ok(Rows::of(&heading, &decode(&mut reader, length)?)))
        }
    };
    Ok(Box::new(std::iter::from_fn(move || {
        let (start, length) = (unread.start, batch_rows.min((unread.end - unread.start) as usize));
        let split = (length > 0).then(|| Arc::new(split.clone()))?;
        Some(Ok(match guarded(broke_down, || next(length)) {
            Ok(store) => {
                unread.start += length as u64;
                let done = (unread.start - first) as f64 / count as f64;
                Chunk::of_whole(Whole { store, places: 0..length as u64, split }, start, row_bytes, done)
            }
            Err(cause) => {
                let error = cause.at("the row group is damaged").hint("write the file again");
                let lost = std::mem::take(&mut unread).take(MAX_FAILED_ROWS);
                let unreadable = lost.map(|ordinal| (RowId::new(&split, ordinal), error.clone())).collect();
                Batch { rows: Vec::new(), unreadable }.into()
            }
        }))
    })))
}
