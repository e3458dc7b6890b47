//! Parquet rows, each one lazy value over its batch.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::StructArray;
use arrow_schema::DataType;
use parking_lot::Mutex;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ParquetRecordBatchReaderBuilder};
use tamis_core::{Batch, Chunk, Chunks, Error, Part, Result, Row, RowId, Split};

use crate::arrow::cell::Column;
use crate::read::input::Input;
use crate::read::{guarded, in_turn};

const BATCH_BYTES: i64 = 1 << 20;
const BATCH_ROWS: i64 = 2048;
/// A footer may claim any number of rows.
const MAX_FAILED_ROWS: usize = 1 << 20;

fn footer(file: &File) -> Result<ArrowReaderMetadata> {
    guarded(|| ArrowReaderMetadata::load(file, Default::default()).map_err(Error::row))
        .map_err(|error| error.hint("check that it is a whole Parquet file"))
}

/// One part per row group.
pub fn parts(path: &Path) -> Result<Vec<Part>> {
    let groups = footer(&File::open(path).map_err(Error::row)?)?.metadata().num_row_groups();
    Ok((0..groups).map(Part::RowGroup).collect())
}

/// The names and types of a file's columns; none if it cannot be read.
pub fn column_types(path: &Path) -> Vec<(String, DataType)> {
    let footer = path.is_file().then(|| footer(&File::open(path).ok()?).ok()).flatten();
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
        let file = File::open(&split.path).map_err(Error::row)?;
        let mut last = self.0.lock();
        let known = last.take().filter(|(known, _)| *known == split.path).map(|(_, footer)| footer);
        let footer = last.insert((split.path.clone(), known.map_or_else(|| footer(&file), Ok)?)).1.clone();
        drop(last);
        row_group(file, footer, split.clone(), group)
    }
}

/// All row groups, one after another.
pub fn chunks(mut input: Input) -> Result<Chunks> {
    let file = input.seekable()?;
    let footer = footer(&file)?;
    Ok(in_turn((0..footer.metadata().num_row_groups()).map(move |group| {
        row_group(file.try_clone().map_err(Error::row)?, footer.clone(), input.split(Part::RowGroup(group)), group)
    })))
}

fn row_group(file: File, footer: ArrowReaderMetadata, split: Split, group: usize) -> Result<Chunks> {
    let groups = footer.metadata().row_groups();
    let metadata = groups.get(group).ok_or_else(|| Error::row("the file changed while it was read"))?;
    let (first, count) = (groups[..group].iter().map(|it| it.num_rows() as u64).sum::<u64>(), metadata.num_rows());
    let mut unread = first..first.saturating_add(count as u64);
    let row_bytes = (metadata.total_byte_size() / count.max(1)).max(1);
    let reader = ParquetRecordBatchReaderBuilder::new_with_metadata(file, footer).with_row_groups(vec![group]);
    let reader = reader.with_batch_size((BATCH_BYTES / row_bytes).clamp(1, BATCH_ROWS) as usize);
    let mut reader = guarded(|| reader.build().map_err(Error::row))?;

    Ok(Box::new(std::iter::from_fn(move || {
        if unread.is_empty() {
            return None;
        }
        let split = Arc::new(split.clone());
        let decoded = guarded(|| {
            let columns = reader.next().ok_or_else(|| Error::row("it ends early"))?.map_err(Error::row)?;
            Ok((columns.get_array_memory_size(), Column::new(Arc::new(StructArray::from(columns)))))
        });
        Some(Ok(match decoded {
            Ok((bytes, rows)) => {
                let (start, length) = (unread.start, rows.array.len());
                unread.start += length as u64;
                let row = move |row| Row::new(RowId::new(&split, start + row as u64), rows.cell(row));
                let parse = move || Ok(Batch { rows: (0..length).map(row).collect(), unreadable: Vec::new() });
                let done = (unread.start - first) as f64 / count as f64;
                Chunk { parse: Box::new(parse), bytes: bytes + length * size_of::<Row>(), done }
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
