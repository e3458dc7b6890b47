//! Opens columns of a row group.

use std::sync::Arc;

use arrow_array::RecordBatch;
use bytes::Bytes;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder};
use parquet::errors::ParquetError;
use parquet::file::metadata::RowGroupMetaData;
use parquet::file::reader::{ChunkReader, Length};
use tamis_core::storage::{Cursor, Ranged};
use tamis_core::{Error, Result, guarded};

use crate::read::broke_down;

const BATCH_BYTES: usize = 512 << 10;
const BATCH_ROWS: usize = 1024;

/// A file or an object. The library's own reader moves a file's one cursor, so threads could not share it.
#[derive(Clone)]
pub struct Shared {
    file: Arc<dyn Ranged>,
    length: u64,
}

impl Shared {
    pub fn new(file: Arc<dyn Ranged>) -> Result<Self> {
        Ok(Self { length: file.size()?, file })
    }
}

impl Length for Shared {
    fn len(&self) -> u64 {
        self.length
    }
}

impl ChunkReader for Shared {
    type T = Cursor;

    /// Only the headers of pages are read through it.
    fn get_read(&self, offset: u64) -> Result<Self::T, ParquetError> {
        Cursor::new(self.file.clone(), offset, 1 << 10).map_err(|error| ParquetError::External(error.into()))
    }

    fn get_bytes(&self, offset: u64, length: usize) -> Result<Bytes, ParquetError> {
        if length as u64 > self.length.saturating_sub(offset) {
            return Err(ParquetError::EOF("a page lies beyond the end of the file".to_owned()));
        }
        self.file.read(offset..offset + length as u64).map_err(|error| ParquetError::External(error.into()))
    }
}

pub struct Group {
    pub file: Shared,
    pub footer: ArrowReaderMetadata,
    pub index: usize,
}

impl Group {
    pub fn metadata(&self) -> &RowGroupMetaData {
        self.footer.metadata().row_group(self.index)
    }

    /// Roughly, once it is decoded.
    pub fn row_bytes(&self) -> usize {
        let bytes = |column: &parquet::file::metadata::ColumnChunkMetaData| {
            column.uncompressed_size().max(column.unencoded_byte_array_data_bytes().unwrap_or(0)).max(0) as usize
        };
        let columns = self.metadata().columns();
        let all = columns.iter().map(bytes).fold(0, usize::saturating_add);
        (all / self.metadata().num_rows().max(1) as usize).max(size_of::<u64>() * columns.len()).max(1)
    }

    /// The rows of every batch but the last.
    pub fn batch_rows(&self) -> usize {
        (BATCH_BYTES / self.row_bytes()).clamp(1, BATCH_ROWS)
    }

    pub fn open(&self, columns: ProjectionMask, batch_rows: usize) -> Result<ParquetRecordBatchReader> {
        let reader = ParquetRecordBatchReaderBuilder::new_with_metadata(self.file.clone(), self.footer.clone());
        let reader = reader.with_row_groups(vec![self.index]).with_projection(columns);
        guarded(broke_down, || reader.with_batch_size(batch_rows).build().map_err(Error::row))
    }
}

pub fn decode(reader: &mut ParquetRecordBatchReader, rows: usize) -> Result<RecordBatch> {
    let batch = reader.next().transpose().map_err(Error::row)?;
    batch.filter(|batch| batch.num_rows() == rows).ok_or_else(|| Error::row("it ends early"))
}
