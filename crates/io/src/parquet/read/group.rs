//! Opens columns of a row group.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use arrow_array::RecordBatch;
use bytes::Bytes;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder};
use parquet::errors::ParquetError;
use parquet::file::metadata::RowGroupMetaData;
use parquet::file::reader::{ChunkReader, Length};
use tamis_core::{Error, Result};

use crate::read::guarded;

const BATCH_BYTES: usize = 512 << 10;
const BATCH_ROWS: usize = 1024;

/// A place in a file. The library's own reader moves the file's one cursor, so threads could not share it.
struct At {
    file: Arc<File>,
    offset: u64,
    length: u64,
}

impl Read for At {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        self.file.read_at(out, self.offset).inspect(|&length| self.offset += length as u64)
    }
}

impl Length for At {
    fn len(&self) -> u64 {
        self.length
    }
}

impl ChunkReader for At {
    type T = BufReader<At>;

    /// Only the headers of pages are read through it.
    fn get_read(&self, offset: u64) -> Result<Self::T, ParquetError> {
        Ok(BufReader::with_capacity(1 << 10, At { file: self.file.clone(), offset, ..*self }))
    }

    fn get_bytes(&self, offset: u64, length: usize) -> Result<Bytes, ParquetError> {
        if length as u64 > self.length.saturating_sub(offset) {
            return Err(ParquetError::EOF("a page lies beyond the end of the file".to_owned()));
        }
        let mut bytes = vec![0; length];
        self.file.read_exact_at(&mut bytes, offset)?;
        Ok(bytes.into())
    }
}

pub struct Group {
    pub file: Arc<File>,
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

    pub fn open(&self, columns: ProjectionMask) -> Result<ParquetRecordBatchReader> {
        let file = At { file: self.file.clone(), offset: 0, length: self.file.len() };
        let reader = ParquetRecordBatchReaderBuilder::new_with_metadata(file, self.footer.clone());
        let reader = reader.with_row_groups(vec![self.index]).with_projection(columns);
        guarded(|| reader.with_batch_size(self.batch_rows()).build().map_err(Error::row))
    }
}

pub fn decode(reader: &mut ParquetRecordBatchReader, rows: usize) -> Result<RecordBatch> {
    let batch = reader.next().transpose().map_err(Error::row)?;
    batch.filter(|batch| batch.num_rows() == rows).ok_or_else(|| Error::row("it ends early"))
}
