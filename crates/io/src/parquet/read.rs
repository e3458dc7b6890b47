use std::fs::File;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::RecordBatch;
use parking_lot::Mutex;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ParquetRecordBatchReaderBuilder};
use tamis_core::{Batch, Batches, Error, Lazy, Map, Part, Row, RowId, Split, Value};

use crate::arrow::cell::Column;

const BATCH_BYTES: i64 = 16 << 20;
const BATCH_ROWS: i64 = 4096;

/// One part per row group, with its range of rows.
pub fn parts(path: &Path) -> io::Result<Vec<(Part, Range<u64>)>> {
    let file = ParquetRecordBatchReaderBuilder::try_new(File::open(path)?)?;
    let mut rows = 0..0;
    let groups = file.metadata().row_groups().iter().enumerate().map(|(index, group)| {
        rows = rows.end..rows.end + group.num_rows() as u64;
        (Part::RowGroup(index), rows.clone())
    });
    Ok(groups.collect())
}

/// The footer of the file that was read last. It describes every row group, so it is not parsed again for each.
#[derive(Default)]
pub struct LastFooter(Mutex<Option<(PathBuf, ArrowReaderMetadata)>>);

impl LastFooter {
    fn of(&self, path: &Path, file: &File) -> io::Result<ArrowReaderMetadata> {
        let mut last = self.0.lock();
        let known = last.take().filter(|(known, _)| known == path).map(|(_, footer)| footer);
        let footer = known.map_or_else(|| ArrowReaderMetadata::load(file, Default::default()), Ok)?;
        Ok(last.insert((path.to_owned(), footer)).1.clone())
    }
}

pub fn batches(split: Arc<Split>, group: usize, last: &LastFooter) -> io::Result<Batches> {
    let file = File::open(&split.path)?;
    let footer = last.of(&split.path, &file)?;
    let file = ParquetRecordBatchReaderBuilder::new_with_metadata(file, footer);
    let metadata = file.metadata().row_group(group);
    let row_bytes = (metadata.total_byte_size() / metadata.num_rows().max(1)).max(1);
    let size = (BATCH_BYTES / row_bytes).clamp(1, BATCH_ROWS) as usize;
    let mut reader = file.with_row_groups(vec![group]).with_batch_size(size).build()?;

    let mut unread = split.rows.clone();
    Ok(Box::new(std::iter::from_fn(move || {
        if unread.is_empty() {
            return None;
        }
        let mut batch = Batch::default();
        match reader.next()? {
            Ok(columns) => batch.rows = rows(&split, &mut unread, &columns),
            Err(cause) => {
                let error = Error::row(format!("the row group is damaged: {cause}")).hint("write the file again");
                batch.unreadable.extend(unread.by_ref().map(|ordinal| (RowId::new(&split, ordinal), error.clone())));
            }
        }
        Some(Ok(batch))
    })))
}

fn rows(split: &Arc<Split>, ordinals: &mut Range<u64>, batch: &RecordBatch) -> Vec<Row> {
    let names = batch.schema_ref().fields().iter().map(|field| field.name());
    let columns: Vec<_> = names.zip(batch.columns().iter().map(|array| Arc::new(Column::new(array.clone())))).collect();
    let row = |(index, ordinal)| {
        let cell = |column: &Arc<Column>| Value::Lazy(Lazy { store: column.clone(), place: index..index + 1 });
        let fields: Map = columns.iter().map(|(name, column)| (name.to_string(), cell(column))).collect();
        Row { id: RowId::new(split, ordinal), value: fields.into() }
    };
    (0..batch.num_rows()).zip(ordinals).map(row).collect()
}
