//! Writes one Parquet file whose schema fits every row, however late a column or a type first appears.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use arrow_schema::{Field, Schema};
use indexmap::IndexMap;
use parking_lot::Mutex;
use parquet::basic::Compression;
use parquet::errors::ParquetError;
use parquet::file::properties::{EnabledStatistics, WriterProperties, WriterPropertiesPtr};
use tamis_core::storage::Store;
use tamis_core::{Error, Result, Row, Sink, guarded};

use super::expected::Expected;
use super::group::Cells;
use super::piece::Piece;
use super::spool::{Encoded, Spool};
use crate::StagedFile;
use crate::arrow::shape::Shape;

pub const MAX_COLUMNS: usize = 10_000;
/// Stands in a file that would have no column, since readers refuse that and it could not count its rows.
pub const NO_COLUMN: &str = "_empty";
/// In memory, before it is encoded.
const GROUP_BYTES: usize = 14 << 20;
/// In groups of that size, a column with more different text than this seldom repeats itself.
const DICTIONARY_BYTES: usize = 256 << 10;
/// Such a page stays in the processor's cache while it is filled, copied and compressed.
const PAGE_BYTES: usize = 128 << 10;
/// How many cells are added to a page before its size is looked at.
const PAGE_STEP: usize = 256;
const GROUP_ROWS: usize = 1 << 20;
/// How many groups other threads may be encoding while the next is gathered.
const MAX_ENCODING: usize = 2;

/// A group that is encoded by the first thread to ask for it.
type Encoding = LazyLock<Outcome, Box<dyn FnOnce() -> Outcome + Send>>;
type Outcome = Mutex<Option<Result<Encoded, ParquetError>>>;

/// How the pages of a Parquet file are compressed.
#[derive(Clone, Copy, Default)]
pub enum Codec {
    #[default]
    Snappy,
    Zstd,
    Gzip,
    None,
}

pub struct ParquetSink {
    path: PathBuf,
    properties: WriterPropertiesPtr,
    spool: Spool,
    /// Each column's shape over all rows, and its cells in the group that is being gathered.
    columns: IndexMap<String, (Shape, Cells)>,
    rows: usize,
    bytes: usize,
    encoding: VecDeque<Arc<Encoding>>,
    expected: Expected,
    store: Arc<dyn Store>,
}

impl ParquetSink {
    /// `scratch` is a folder that holds the table for a time, if `path` is a pipe.
    pub fn create(
        path: &Path,
        scratch: &Path,
        codec: Codec,
        expected: Expected,
        store: &Arc<dyn Store>,
    ) -> Result<Self> {
        let compression = match codec {
            Codec::Snappy => Compression::SNAPPY,
            Codec::Zstd => Compression::ZSTD(Default::default()),
            Codec::Gzip => Compression::GZIP(Default::default()),
            Codec::None => Compression::UNCOMPRESSED,
        };
        // Without indexes of pages, a chunk can be copied from one file to another as it is.
        let properties = WriterProperties::builder().set_statistics_enabled(EnabledStatistics::Chunk);
        let properties = properties.set_dictionary_page_size_limit(DICTIONARY_BYTES);
        let properties = properties.set_data_page_size_limit(PAGE_BYTES).set_write_batch_size(PAGE_STEP);
        let properties = Arc::new(properties.set_offset_index_disabled(true).set_compression(compression).build());
        let aside = || scratch.join(format!("{:016x}.parquet", fastrand::u64(..)));
        let file = StagedFile::at(&StagedFile::destination(path).map_or_else(aside, |_| path.to_owned()), store)?;
        Ok(Self {
            path: path.to_owned(),
            spool: Spool::new(file, properties.clone()),
            properties,
            columns: IndexMap::new(),
            rows: 0,
            bytes: 0,
            encoding: VecDeque::new(),
            expected,
            store: store.clone(),
        })
    }

    pub fn add(&mut self, piece: Piece) -> Result<()> {
        let rows = piece.rows;
        for (name, built) in self.expected.columns(piece) {
            let (shape, cells) = self.columns.entry(name).or_default();
            shape.admit(built.shape);
            self.bytes += cells.push(self.rows, built.array, shape);
        }
        if self.columns.len() > MAX_COLUMNS {
            let path = self.path.display();
            return Err(Error::run(format!("cannot write {path}: the rows have over {MAX_COLUMNS} different keys"))
                .hint("choose the columns to write, or write JSONL"));
        }
        self.rows += rows;
        if self.bytes >= GROUP_BYTES || self.rows >= GROUP_ROWS {
            let helpers = if rayon::current_num_threads() > 1 { MAX_ENCODING } else { 0 };
            let group = self.end_group();
            if helpers > 0 {
                rayon::spawn(move || _ = LazyLock::force(&group));
            }
            self.spool_all_but(helpers)?;
        }
        Ok(())
    }

    fn end_group(&mut self) -> Arc<Encoding> {
        let field = |(name, (shape, _)): (&String, &(Shape, _))| Field::new(name, shape.data_type.clone(), true);
        let schema = Arc::new(Schema::new(self.columns.iter().map(field).collect::<Vec<_>>()));
        let columns = self.columns.values_mut().map(|(shape, cells)| (shape.clone(), std::mem::take(cells)));
        let (columns, rows, properties) = (columns.collect::<Vec<_>>(), self.rows, self.properties.clone());
        (self.rows, self.bytes) = (0, 0);
        let encode = move || {
            let mut chunks = Vec::new();
            for (field, (shape, cells)) in schema.fields().iter().zip(columns) {
                chunks.extend(cells.encode(rows, field, &shape, &properties)?);
            }
            Ok(Encoded { schema, rows, chunks })
        };
        // A panic in a spawned task would end the process without a word.
        let panicked = |error: Error| Err(ParquetError::General(error.message));
        let encode = move || Some(guarded(Error::run, || Ok(encode())).unwrap_or_else(panicked)).into();
        let group = Arc::new(Encoding::new(Box::new(encode)));
        self.encoding.push_back(group.clone());
        group
    }

    fn spool_all_but(&mut self, kept: usize) -> Result<()> {
        while self.encoding.len() > kept
            && let Some(group) = self.encoding.pop_front()
        {
            let encoded = group.lock().take().expect("taken once");
            encoded.and_then(|encoded| self.spool.add(encoded)).map_err(Error::writing(&self.path))?;
        }
        Ok(())
    }

    /// The complete file, still unpublished.
    pub fn finish(mut self) -> Result<StagedFile> {
        if self.columns.is_empty() {
            let shapes = self.expected.without_rows().map(|(name, shape)| (name, (shape, Cells::default())));
            self.columns.extend(shapes);
        }
        if self.columns.is_empty() {
            self.columns.insert(NO_COLUMN.to_owned(), Default::default());
        }
        LazyLock::force(&self.end_group());
        self.spool_all_but(0)?;
        let shapes: Vec<_> = self.columns.values().map(|(shape, _)| shape).collect();
        let mut file = self.spool.finish(&self.path, &shapes, &self.store)?;
        file.sync().map(|()| file)
    }
}

impl Sink for ParquetSink {
    fn write(&mut self, rows: Vec<Row>) -> Result<()> {
        rows.iter().try_for_each(|row| Piece::check(&row.value).map_err(|error| error.at(row.id.place())))?;
        Piece::of(&rows)?.into_iter().try_for_each(|piece| self.add(piece))
    }

    fn publish(self: Box<Self>) -> Result<()> {
        self.finish()?.publish()
    }
}
