use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_schema::{DataType, Field, Schema};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::errors::ParquetError;
use parquet::file::properties::WriterProperties;
use tamis_core::{Error, Map, Part, Result, Row, Sink};

use super::spool::Spool;
use crate::StagedFile;

const PART_BYTES: usize = 32 << 20;
const PART_ROWS: usize = 4096;
const ROW_GROUP_BYTES: usize = 64 << 20;

/// Writes one Parquet file whose schema fits every row, however late a column or a type first appears.
pub struct ParquetSink {
    file: StagedFile,
    spool: Spool,
    rows: Vec<Map>,
    bytes: usize,
    /// The Parquet file that the last row came from.
    input: PathBuf,
    /// The columns of a file without rows.
    empty_columns: Vec<String>,
}

impl ParquetSink {
    pub fn create(path: &Path, staging: PathBuf, empty_columns: Vec<String>) -> Result<Self> {
        let (file, spool) = (StagedFile::create(path)?, Spool::new(staging));
        Ok(Self { file, spool, rows: Vec::new(), bytes: 0, input: PathBuf::new(), empty_columns })
    }

    fn stage(&mut self) -> Result<()> {
        if !self.rows.is_empty() {
            self.spool.add(&std::mem::take(&mut self.rows)).map_err(Error::writing(self.file.target()))?;
        }
        self.bytes = 0;
        Ok(())
    }

    fn encode(&mut self) -> Result<(), ParquetError> {
        let mut schema = self.spool.schema()?;
        if self.spool.is_empty() {
            let fields = self.empty_columns.iter().map(|name| Field::new(name, DataType::Null, true));
            schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
        }
        let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
        let mut writer = ArrowWriter::try_new(&mut self.file, schema.clone(), Some(properties))?;
        for batch in self.spool.batches(&schema) {
            writer.write(&batch?)?;
            if writer.in_progress_size() >= ROW_GROUP_BYTES {
                writer.flush()?;
            }
        }
        writer.close().map(drop)
    }
}

impl Sink for ParquetSink {
    fn write(&mut self, rows: Vec<Row>) -> Result<()> {
        for mut row in rows {
            let split = &row.id.split;
            if matches!(split.part, Part::RowGroup(_)) && split.path.as_os_str() != self.input {
                self.input = split.path.clone();
                self.spool.input_types.extend(super::read::column_types(&self.input));
            }
            self.bytes += row.value.size();
            self.rows.push(std::mem::take(row.fields()?));
            if self.bytes >= PART_BYTES || self.rows.len() == PART_ROWS {
                self.stage()?;
            }
        }
        Ok(())
    }

    fn publish(mut self: Box<Self>) -> Result<()> {
        self.stage()?;
        self.encode().map_err(Error::writing(self.file.target()))?;
        self.file.publish()
    }
}
