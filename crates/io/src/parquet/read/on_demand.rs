//! The rows of a large row group. A column is decoded when it is first read, and most jobs read few.

use std::path::PathBuf;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::ParquetRecordBatchReader;
use tamis_core::{Error, Result, guarded};

use super::group::{Group, decode};
use super::rows::{Heading, Rows};
use crate::arrow::cell::Column;
use crate::read::broke_down;

/// Below this a row group is decoded at once, which lists the rows of a damaged one before any is used.
const LEAST_BYTES: usize = 4 << 20;
/// What may be decoded of a row group only to show a row. DuckDB writes a group's whole column as one page.
const SLIGHT_BYTES: i64 = 16 << 20;

pub struct OnDemand {
    group: Arc<Group>,
    path: PathBuf,
    heading: Arc<Heading>,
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

impl OnDemand {
    /// `None` where it would not pay.
    pub fn new(group: &Arc<Group>, heading: &Arc<Heading>, path: PathBuf) -> Option<Arc<Self>> {
        let names = &heading.names;
        let (row_bytes, leaves) = (group.row_bytes(), group.metadata().num_columns());
        // Opening one column takes time for each of the others.
        let pays =
            row_bytes.saturating_mul(group.metadata().num_rows() as usize) >= LEAST_BYTES.max(64 * leaves * leaves);
        let is_plain = names.len() == group.footer.parquet_schema().root_schema().get_fields().len();
        (pays && is_plain).then(|| {
            let decoders = names.iter().map(|_| Mutex::default()).collect();
            Arc::new(Self { group: group.clone(), path, heading: heading.clone(), decoders, batches: Mutex::default() })
        })
    }

    /// The next batch, whose places are its rows.
    pub fn next(self: &Arc<Self>, length: usize) -> Arc<Rows> {
        let mut batches = self.batches.lock();
        let rows = Rows::awaiting(&self.heading, self.clone(), batches.len());
        batches.push((Arc::downgrade(&rows), length));
        rows
    }

    /// For each column, whether it fits in what the slight ones before it have left.
    pub fn are_slight(&self) -> impl Iterator<Item = bool> {
        let (mut sizes, mut room) = (vec![0i64; self.decoders.len()], SLIGHT_BYTES);
        for (leaf, chunk) in self.group.metadata().columns().iter().enumerate() {
            let size = &mut sizes[self.group.footer.parquet_schema().get_column_root_idx(leaf)];
            *size = size.saturating_add(chunk.uncompressed_size().max(0));
        }
        sizes.into_iter().map(move |size| (size <= room).then(|| room -= size).is_some())
    }

    /// Decodes a column up to the batch `last`, for each batch that is still in use.
    pub fn decode(&self, column: usize, last: usize) -> Result<()> {
        let Decoder { reader, next } = &mut *self.decoders[column].lock();
        let only = || ProjectionMask::roots(self.group.footer.parquet_schema(), [column]);
        let reader = reader.get_or_insert_with(|| self.group.open(only(), self.group.batch_rows()));
        let damaged = |cause: &mut Error| {
            let (name, path) = (&self.heading.names.entries()[column].0, self.path.display());
            Error::run(format!("the column `{name}` of {path} is damaged: {}", cause.message))
                .hint("write the file again")
        };
        while *next <= last {
            let (rows, length) = self.batches.lock()[*next].clone();
            let open = reader.as_mut().map_err(damaged)?;
            match guarded(broke_down, || Ok(Column::new(decode(open, length)?.column(0).clone()))) {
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
