use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::StructArray;
use arrow_schema::DataType;
use parking_lot::Mutex;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ParquetRecordBatchReaderBuilder};
use tamis_core::{Batch, Chunks, Error, Part, Row, RowId, Split};

use crate::arrow::cell::Column;

const BATCH_BYTES: i64 = 16 << 20;
const BATCH_ROWS: i64 = 4096;

/// One part per row group.
pub fn parts(path: &Path) -> io::Result<Vec<Part>> {
    let file = ParquetRecordBatchReaderBuilder::try_new(File::open(path)?)?;
    Ok((0..file.metadata().num_row_groups()).map(Part::RowGroup).collect())
}

/// The names and types of a file's columns; none if it cannot be read.
pub fn column_types(path: &Path) -> Vec<(String, DataType)> {
    let footer = File::open(path).ok().and_then(|file| ArrowReaderMetadata::load(&file, Default::default()).ok());
    let fields = footer.iter().flat_map(|footer| footer.schema().fields());
    fields.map(|field| (field.name().clone(), field.data_type().clone())).collect()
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

pub fn chunks(split: Arc<Split>, group: usize, last: &LastFooter) -> io::Result<Chunks> {
    let file = File::open(&split.path)?;
    let footer = last.of(&split.path, &file)?;
    let file = ParquetRecordBatchReaderBuilder::new_with_metadata(file, footer);
    let metadata = file.metadata().row_group(group);
    let row_bytes = (metadata.total_byte_size() / metadata.num_rows().max(1)).max(1);
    let size = (BATCH_BYTES / row_bytes).clamp(1, BATCH_ROWS) as usize;
    let first: i64 = file.metadata().row_groups()[..group].iter().map(|group| group.num_rows()).sum();
    let mut unread = first as u64..(first + metadata.num_rows()) as u64;
    let mut reader = file.with_row_groups(vec![group]).with_batch_size(size).build()?;

    Ok(Box::new(std::iter::from_fn(move || {
        if unread.is_empty() {
            return None;
        }
        let mut batch = Batch::default();
        match reader.next()? {
            Ok(columns) => {
                let rows = Column::new(Arc::new(StructArray::from(columns)));
                let row = |(row, ordinal)| Row::new(RowId::new(&split, ordinal), rows.cell(row));
                batch.rows = (0..rows.array.len()).zip(&mut unread).map(row).collect();
            }
            Err(cause) => {
                let error = Error::row(format!("the row group is damaged: {cause}")).hint("write the file again");
                batch.unreadable.extend(unread.by_ref().map(|ordinal| (RowId::new(&split, ordinal), error.clone())));
            }
        }
        Some(Ok(batch.into()))
    })))
}
