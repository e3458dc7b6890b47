//! `WriteParquet`.

use std::borrow::Cow;
use std::path::PathBuf;

use parking_lot::Mutex;
use tamis_core::{
    Build, Context, Error, Flow, Map, Operator, Ordered, Processor, Rejects, Rest, Result, Row, Traits, Turn, Value,
    parameters,
};
use tamis_io::{Codec, ParquetSink, Piece, StagedFile};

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
        if build.settings.endless {
            return Err(Error::usage("a Parquet file cannot be read until it is complete, and this input never ends")
                .hint("give the flow a `limit`, or use `WriteJson`"));
        }
        claim(&self.output_file, None, build)?;
        let (path, scratch) = (self.output_file, build.settings.memory.spill_folder.clone());
        build.step(Table { path, scratch, keys: keys(self.keys), codec, sink: None.into(), file: None })
    }
}

struct Table {
    path: PathBuf,
    scratch: PathBuf,
    keys: Vec<Value>,
    codec: Codec,
    sink: Mutex<Option<ParquetSink>>,
    file: Option<StagedFile>,
}

impl Table {
    /// The row as it is written, and the bytes of its lists on disk.
    fn shown(&self, row: &Row) -> Result<(Row, usize)> {
        let mut value = Cow::Borrowed(&row.value);
        if !self.keys.is_empty()
            && let Some(fields) = row.value.parsed().as_map()
        {
            let chosen = self.keys.iter().map(|key| (key.clone(), fields.get(key).cloned().unwrap_or_default()));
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

    fn add(&self, pieces: Vec<Piece>) -> Result<()> {
        let mut sink = self.sink.lock();
        pieces.into_iter().try_for_each(|piece| sink.as_mut().expect("opened before any row").add(piece))
    }
}

impl Operator for Table {
    fn traits(&self) -> Traits {
        Traits { output: Some(self.path.clone()), ..Traits::default() }
    }

    fn open(&mut self, _: &Context) -> Result<()> {
        let columns = self.keys.iter().map(Value::to_string).collect();
        *self.sink.get_mut() = Some(ParquetSink::create(&self.path, &self.scratch, self.codec, columns)?);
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
        holds_result(&self.path)
    }

    fn publish(&mut self) -> Result<()> {
        self.file.take().map_or(Ok(()), StagedFile::publish)
    }
}

impl Ordered for Table {
    fn prepare<'a>(&'a self, rows: Vec<Row>, rejects: &mut dyn Rejects, _: &'a Context) -> Result<Turn<'a>> {
        if let Some(piece) = Piece::of_sheet(&rows, &self.keys) {
            return Ok(Box::new(move |_| self.add(vec![piece]).map(|()| rows)));
        }
        let (mut kept, mut shown, mut loaded) = (Vec::with_capacity(rows.len()), Vec::with_capacity(rows.len()), 0);
        for row in rows {
            match self.shown(&row) {
                Ok((written, bytes)) => {
                    loaded += bytes;
                    shown.push(written);
                    kept.push(row);
                }
                Err(error) => rejects.fail(&row, error)?,
            }
        }
        if loaded > PACKET_LOADED_BYTES {
            return Ok(Box::new(move |_| shown.chunks(1).try_for_each(|row| self.add(Piece::of(row)?)).map(|()| kept)));
        }
        let pieces = Piece::of(&shown)?;
        Ok(Box::new(move |_| self.add(pieces).map(|()| kept)))
    }
}
