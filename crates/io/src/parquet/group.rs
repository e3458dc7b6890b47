//! A row group, from the pieces of its columns to their encoded chunks.

use std::io;
use std::sync::Arc;

use arrow_array::{ArrayRef, new_null_array};
use arrow_schema::{Field, Schema};
use parquet::arrow::ArrowSchemaConverter;
use parquet::arrow::arrow_writer::{ArrowColumnChunk, ArrowRowGroupWriterFactory, compute_leaves};
use parquet::errors::Result;
use parquet::file::properties::WriterPropertiesPtr;
use parquet::file::writer::SerializedFileWriter;

use crate::arrow::shape::Shape;

/// Arrays with fewer rows and bytes than these are joined as they come, since each array has a cost of its own.
const SMALL_ROWS: usize = 64;
const SMALL_BYTES: usize = 64 << 10;
const NULLS_AT_ONCE: usize = 8192;

/// The parts of a column that are not absent, each with its first row.
#[derive(Default)]
pub struct Cells(pub Vec<(usize, ArrayRef)>);

impl Cells {
    /// Returns by how many bytes it grew.
    pub fn push(&mut self, row: usize, array: ArrayRef, shape: &Shape) -> usize {
        let is_small = |array: &ArrayRef| array.len() < SMALL_ROWS && array.get_array_memory_size() < SMALL_BYTES;
        if let Some((start, last)) = self.0.last_mut()
            && row - *start < SMALL_ROWS
            && is_small(last)
            && is_small(&array)
            && let gap = new_null_array(&shape.data_type, row - *start - last.len())
            && let (Ok(earlier), Ok(later)) = (shape.convert(last), shape.convert(&array))
            && let Ok(joined) = arrow_select::concat::concat(&[&earlier, &gap, &later])
        {
            let before = std::mem::replace(last, joined).get_array_memory_size();
            return last.get_array_memory_size().saturating_sub(before);
        }
        let bytes = array.get_array_memory_size();
        self.0.push((row, array));
        bytes
    }

    /// A chunk for each leaf of `field`. Writers are made for one column at a time, since each holds large buffers.
    pub fn encode(
        self,
        rows: usize,
        field: &Field,
        shape: &Shape,
        properties: &WriterPropertiesPtr,
    ) -> Result<Vec<ArrowColumnChunk>> {
        let schema = Arc::new(Schema::new(vec![field.clone()]));
        let root = ArrowSchemaConverter::new().convert(&schema)?.root_schema_ptr();
        let file = SerializedFileWriter::new(io::sink(), root, properties.clone())?;
        let mut writers = ArrowRowGroupWriterFactory::new(&file, schema).create_column_writers(0)?;
        let mut write = |array: &ArrayRef| {
            compute_leaves(field, array)?.iter().zip(&mut writers).try_for_each(|(leaf, writer)| writer.write(leaf))
        };
        let mut written = 0;
        for (start, array) in self.0.into_iter().chain([(rows, new_null_array(field.data_type(), 0))]) {
            for absent in (written..start).step_by(NULLS_AT_ONCE) {
                write(&new_null_array(field.data_type(), NULLS_AT_ONCE.min(start - absent)))?;
            }
            if !array.is_empty() {
                write(&shape.convert(&array)?)?;
            }
            written = start + array.len();
        }
        writers.into_iter().map(|writer| writer.close()).collect()
    }
}
