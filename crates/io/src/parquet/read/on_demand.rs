//! The rows of a large row group. A column is decoded when it is first read, and most jobs read few.

use std::fmt::{self, Debug};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock, Weak};

use parking_lot::Mutex;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::ParquetRecordBatchReader;
use tamis_core::{Lazy, LazyStore, Map, Result, Type, Value};

use super::group::{Group, decode};
use crate::arrow::cell::Column;
use crate::read::guarded;

/// Below this a row group is decoded at once, which lists the rows of a damaged one before any is used.
const LEAST_BYTES: usize = 4 << 20;

pub struct OnDemand {
    group: Arc<Group>,
    path: PathBuf,
    /// Its keys name the columns.
    names: Map,
    row_bytes: usize,
    decoders: Vec<Mutex<Decoder>>,
    /// Those handed out so far, with their numbers of rows.
    batches: Mutex<Vec<(Weak<Rows>, usize)>>,
}

#[derive(Default)]
struct Decoder {
    reader: Option<Result<ParquetRecordBatchReader>>,
    /// The batch that it gives next.
    next: usize,
}

struct Rows {
    source: Arc<OnDemand>,
    index: usize,
    columns: Vec<OnceLock<Arc<Column>>>,
}

impl OnDemand {
    /// `None` where it would not pay.
    pub fn new(group: &Arc<Group>, path: PathBuf) -> Option<Arc<Self>> {
        let names: Map = group.footer.schema().fields().iter().map(|field| (field.name(), Value::Null)).collect();
        let (row_bytes, leaves) = (group.row_bytes(), group.metadata().num_columns());
        // Opening one column takes time for each of the others.
        let pays =
            row_bytes.saturating_mul(group.metadata().num_rows() as usize) >= LEAST_BYTES.max(64 * leaves * leaves);
        let is_plain = names.len() == group.footer.parquet_schema().root_schema().get_fields().len();
        (pays && is_plain).then(|| {
            let decoders = names.iter().map(|_| Mutex::default()).collect();
            Arc::new(Self { group: group.clone(), path, names, row_bytes, decoders, batches: Mutex::default() })
        })
    }

    /// The next batch, whose places are its rows.
    pub fn next(self: &Arc<Self>, length: usize) -> Arc<dyn LazyStore> {
        let (mut batches, columns) = (self.batches.lock(), vec![OnceLock::new(); self.names.len()]);
        let rows = Arc::new(Rows { source: self.clone(), index: batches.len(), columns });
        batches.push((Arc::downgrade(&rows), length));
        rows
    }

    /// Decodes a column up to the batch `last`, for each batch that is still in use.
    fn decode(&self, column: usize, last: usize) -> Result<()> {
        let Decoder { reader, next } = &mut *self.decoders[column].lock();
        let only = || ProjectionMask::roots(self.group.footer.parquet_schema(), [column]);
        let reader = reader.get_or_insert_with(|| self.group.open(only()));
        while *next <= last {
            let (rows, length) = self.batches.lock()[*next].clone();
            let open = reader.as_mut().map_err(|error| error.clone())?;
            match guarded(|| Ok(Column::new(decode(open, length)?.column(0).clone()))) {
                Ok(cells) => {
                    if let Some(rows) = rows.upgrade() {
                        rows.columns[column].get_or_init(|| cells);
                    }
                    *next += 1;
                }
                Err(error) => *reader = Err(error),
            }
        }
        Ok(())
    }
}

impl Rows {
    #[inline]
    fn column(&self, column: usize) -> &Arc<Column> {
        self.columns[column].get().unwrap_or_else(|| self.decoded(column))
    }

    #[cold]
    fn decoded(&self, column: usize) -> &Arc<Column> {
        if let Err(cause) = self.source.decode(column, self.index) {
            // Reading a value cannot fail, so this unwinds to the executor, which fails the row or the run.
            let (name, path) = (&self.source.names.entries()[column].0, self.source.path.display());
            std::panic::resume_unwind(Box::new(format!("the column `{name}` of {path} is damaged ({cause})")));
        }
        self.columns[column].get().expect("this batch is in use")
    }
}

impl Debug for Rows {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "batch {} of {}", self.index, self.source.path.display())
    }
}

impl LazyStore for Rows {
    fn value(&self, lazy: &Lazy) -> Value {
        let field = |(column, name): (usize, &Value)| (name.clone(), self.column(column).cell(lazy.place as usize));
        Map::from_distinct(self.source.names.keys().enumerate().map(field).collect()).into()
    }

    fn type_of(&self, _: u64) -> Type {
        Type::Map
    }

    fn size(&self, _: u64) -> usize {
        self.source.row_bytes
    }

    fn field(&self, lazy: &Lazy, key: &str) -> Option<Value> {
        Some(self.column(self.source.names.place_of(key)?).cell(lazy.place as usize))
    }

    fn length(&self, _: &Lazy) -> Option<usize> {
        Some(self.columns.len())
    }

    fn is_truthy(&self, _: &Lazy) -> bool {
        true
    }
}
