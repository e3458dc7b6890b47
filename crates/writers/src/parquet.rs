//! `WriteParquet`, and tables in memory.

use std::borrow::Cow;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use tamis_core::storage::Store;
use tamis_core::{
    Build, Context, Error, Flow, Map, Operator, Ordered, Processor, Rejects, Rest, Result, Row, Traits, Turn, Value,
    Whole, parameters,
};
use tamis_io::{Codec, Expected, ParquetSink, Piece, StagedFile, Table};

use crate::record::{Record, keys};
use crate::target::{claim, holds_result};

/// A row of Parquet is made in memory, so this is the most that its lists on disk may hold.
const MAX_LOADED_BYTES: usize = 256 << 20;
/// Past this, a packet's lists on disk are loaded one row at a time.
const PACKET_LOADED_BYTES: usize = 8 << 20;

parameters! {
    /// Writes each record as a row of a Parquet file, and passes it on.
    ///
    /// Every key gets a column, however late it first appears. Whole numbers among floats become floats, single values
    /// among lists become lists of one, and any other mix of types becomes text, with JSON for what is not text. So do
    /// integers that no type of 64 bits holds, and objects with over 256 different keys. A record that is not an object
    /// fails. The file appears when the run has finished, and an earlier one stays until then.
    pub struct WriteParquet {
        /// The file.
        output_file: PathBuf,
        /// The fields to write; by default all.
        keys: Rest<Value>,
        /// `snappy`, `zstd`, `gzip` or `None`.
        compression: Option<String> = "snappy",
    }
}

impl Processor for WriteParquet {
    fn build(self, build: &mut Build) -> Result<Flow> {
        let codec = match self.compression.map(|name| name.to_lowercase()).as_deref() {
            Some("snappy") => Codec::Snappy,
            Some("zstd") => Codec::Zstd,
            Some("gzip") => Codec::Gzip,
            None | Some("none") => Codec::None,
            Some(other) => {
                return Err(Error::usage(format!(
                    "`compression` takes 'snappy', 'zstd', 'gzip' or None, not '{other}'"
                )));
            }
        };
        let keys = keys(self.keys);
        let expected = Expected::named(keys.iter().map(Value::to_string).collect());
        step(self.output_file, keys, codec, expected, build)
    }
}

pub fn parquet_file(path: PathBuf, expected: Expected, build: &mut Build) -> Result<Flow> {
    step(path, Vec::new(), Codec::default(), expected, build)
}

pub fn table_in_memory(table: Arc<Table>, build: &mut Build) -> Result<Flow> {
    build.step(InMemory(table))
}

fn step(path: PathBuf, keys: Vec<Value>, codec: Codec, expected: Expected, build: &mut Build) -> Result<Flow> {
    if build.settings.endless {
        return Err(Error::usage("a Parquet file cannot be read until it is complete, and this input never ends")
            .hint("give the flow a `limit`, or use `WriteJson`"));
    }
    let path = build.host.output(path);
    claim(&path, None, build)?;
    let scratch = build.settings.memory.spill_folder.clone();
    let (expected, store) = (expected.in_plan(build), build.settings.store.clone());
    build.step(OnDisk { path, scratch, store, keys, codec, expected, sink: None.into(), file: None })
}

/// The row as it is written, and the bytes of its lists on disk.
fn shown(row: &Row, keys: &[Value]) -> Result<(Row, usize)> {
    let mut value = Cow::Borrowed(&row.value);
    if !keys.is_empty()
        && let Some(fields) = row.value.parsed().as_map()
    {
        let chosen = keys.iter().map(|key| (key.clone(), fields.get(key).cloned().unwrap_or_default()));
        value = Cow::Owned(chosen.collect::<Map>().into());
    }
    Piece::check(&value)?;
    let record = Record::new(&value);
    let loaded = record.long_bytes(MAX_LOADED_BYTES)?;
    if loaded > MAX_LOADED_BYTES {
        return Err(Error::row(format!("the record holds over {} MB of lists", MAX_LOADED_BYTES >> 20))
            .hint("`Flat` gives their items rows of their own, and `WriteJson` takes lists of any size"));
    }
    Ok((Row::new(row.id.clone(), value.into_owned()), loaded))
}

/// Makes the fields `keys` of the rows into columns now, and leaves only `add` for the turn.
fn in_pieces<'a>(
    rows: Vec<Row>,
    keys: &[Value],
    shares: bool,
    rejects: &mut dyn Rejects,
    add: impl Fn(Piece) -> Result<()> + Send + 'a,
) -> Result<Turn<'a>> {
    if let Some(piece) =
        Piece::of_sheet(&rows, keys).or_else(|| keys.is_empty().then(|| Piece::of_batch(&rows, shares))?)
    {
        return Ok(Box::new(move |_| add(piece).map(|()| rows)));
    }
    let (mut kept, mut written, mut loaded) = (Vec::with_capacity(rows.len()), Vec::with_capacity(rows.len()), 0);
    for row in rows {
        match shown(&row, keys) {
            Ok((shown, bytes)) => {
                loaded += bytes;
                written.push(shown);
                kept.push(row);
            }
            Err(error) => rejects.fail(&row, error)?,
        }
    }
    let add = move |pieces: Vec<Piece>| pieces.into_iter().try_for_each(&add);
    if loaded > PACKET_LOADED_BYTES {
        return Ok(Box::new(move |_| written.chunks(1).try_for_each(|row| add(Piece::of(row)?)).map(|()| kept)));
    }
    let pieces = Piece::of(&written)?;
    Ok(Box::new(move |_| add(pieces).map(|()| kept)))
}

struct OnDisk {
    path: PathBuf,
    scratch: PathBuf,
    store: Arc<dyn Store>,
    keys: Vec<Value>,
    codec: Codec,
    expected: Expected,
    sink: Mutex<Option<ParquetSink>>,
    file: Option<StagedFile>,
}

impl OnDisk {
    fn add(&self, piece: Piece) -> Result<()> {
        self.sink.lock().as_mut().expect("opened before any row").add(piece)
    }
}

impl Operator for OnDisk {
    fn traits(&self) -> Traits {
        Traits { output: Some(self.path.clone()), takes_whole: self.keys.is_empty(), ..Traits::default() }
    }

    fn open(&mut self, _: &Context) -> Result<()> {
        let expected = std::mem::take(&mut self.expected);
        *self.sink.get_mut() = Some(ParquetSink::create(&self.path, &self.scratch, self.codec, expected, &self.store)?);
        Ok(())
    }

    fn ordered(&self) -> Option<&dyn Ordered> {
        Some(self)
    }

    fn close(&mut self, _: &Context) -> Result<()> {
        self.file = self.sink.get_mut().take().map(ParquetSink::finish).transpose()?;
        Ok(())
    }

    fn replaces_result(&self) -> bool {
        holds_result(&self.path, &*self.store)
    }

    fn publish(&mut self) -> Result<()> {
        self.file.take().map_or(Ok(()), StagedFile::publish)
    }
}

impl Ordered for OnDisk {
    fn prepare<'a>(&'a self, rows: Vec<Row>, rejects: &mut dyn Rejects, _: &'a Context) -> Result<Turn<'a>> {
        in_pieces(rows, &self.keys, false, rejects, |piece| self.add(piece))
    }

    fn prepare_whole<'a>(&'a self, records: &Whole) -> Option<Turn<'a>> {
        let piece = Piece::of_whole(records, false)?;
        Some(Box::new(move |_| self.add(piece).map(|()| Vec::new())))
    }
}

struct InMemory(Arc<Table>);

impl Operator for InMemory {
    fn traits(&self) -> Traits {
        Traits { takes_whole: true, ..Traits::default() }
    }

    fn ordered(&self) -> Option<&dyn Ordered> {
        Some(self)
    }
}

impl Ordered for InMemory {
    fn prepare<'a>(&'a self, rows: Vec<Row>, rejects: &mut dyn Rejects, _: &'a Context) -> Result<Turn<'a>> {
        in_pieces(rows, &[], true, rejects, |piece| self.0.add(piece))
    }

    fn prepare_whole<'a>(&'a self, records: &Whole) -> Option<Turn<'a>> {
        let piece = Piece::of_whole(records, true)?;
        Some(Box::new(move |_| self.0.add(piece).map(|()| Vec::new())))
    }
}
