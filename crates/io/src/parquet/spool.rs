//! Row groups on disk, while the schema may still widen.
//!
//! Groups of one schema make a whole Parquet file, and a wider schema starts another right behind it. Mostly there is
//! one, which is the result. Otherwise they are merged, and only the columns that changed are encoded again.

use std::fs::File;
use std::io::{self, BufReader, Write};
use std::path::Path;
use std::sync::Arc;

use arrow_schema::SchemaRef;
use bytes::Bytes;
use parking_lot::Mutex;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use parquet::arrow::arrow_writer::ArrowColumnChunk;
use parquet::arrow::{ArrowWriter, ProjectionMask};
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::Result;
use parquet::file::metadata::ParquetMetaData;
use parquet::file::properties::{WriterProperties, WriterPropertiesPtr};
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::writer::SerializedFileWriter;
use tamis_core::Error;
use tamis_core::storage::Store;

use super::group::Cells;
use crate::StagedFile;
use crate::arrow::shape::Shape;

pub struct Encoded {
    pub schema: SchemaRef,
    pub rows: usize,
    pub chunks: Vec<ArrowColumnChunk>,
}

/// Groups of one schema.
struct Stretch {
    schema: SchemaRef,
    /// Where it starts in the spool.
    start: u64,
    /// Parquet forgets how many rows a group without columns has.
    rows: Vec<usize>,
}

/// Lets each stretch's writer own the file in turn.
#[derive(Clone)]
struct Lent(Arc<Mutex<StagedFile>>);

impl Write for Lent {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.lock().flush()
    }
}

pub struct Spool {
    properties: WriterPropertiesPtr,
    file: Lent,
    open: Option<(Stretch, SerializedFileWriter<Lent>)>,
    closed: Vec<(Stretch, ParquetMetaData)>,
    length: u64,
}

fn file_writer<W: Write + Send>(
    file: W,
    schema: &SchemaRef,
    properties: &WriterProperties,
) -> Result<SerializedFileWriter<W>> {
    Ok(ArrowWriter::try_new(file, schema.clone(), Some(properties.clone()))?.into_serialized_writer()?.0)
}

/// A file from some place on.
#[derive(Clone)]
struct Tail(Arc<File>, u64);

impl Length for Tail {
    fn len(&self) -> u64 {
        self.0.len() - self.1
    }
}

impl ChunkReader for Tail {
    type T = BufReader<File>;

    fn get_read(&self, start: u64) -> Result<Self::T> {
        Ok(BufReader::with_capacity(1 << 16, self.0.get_read(self.1 + start)?.into_inner()))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        self.0.get_bytes(self.1 + start, length)
    }
}

impl Spool {
    pub fn new(file: StagedFile, properties: WriterPropertiesPtr) -> Self {
        Self { properties, file: Lent(Arc::new(file.into())), open: None, closed: Vec::new(), length: 0 }
    }

    pub fn add(&mut self, Encoded { schema, rows, chunks }: Encoded) -> Result<()> {
        if self.open.as_ref().is_some_and(|(stretch, _)| stretch.schema != schema) {
            self.close()?;
        }
        let (stretch, writer) = match &mut self.open {
            Some(open) => open,
            none => {
                let writer = file_writer(self.file.clone(), &schema, &self.properties)?;
                none.insert((Stretch { schema, start: self.length, rows: Vec::new() }, writer))
            }
        };
        if rows > 0 {
            stretch.rows.push(rows);
            let mut group = writer.next_row_group()?;
            chunks.into_iter().try_for_each(|chunk| chunk.append_to_row_group(&mut group))?;
            group.close()?;
        }
        Ok(())
    }

    fn close(&mut self) -> Result<()> {
        if let Some((stretch, mut writer)) = self.open.take() {
            self.closed.push((stretch, writer.finish()?));
            self.length += writer.bytes_written() as u64;
        }
        Ok(())
    }

    /// The whole table for `target`, with the schema of the last group, whose columns have `shapes`.
    pub fn finish(
        mut self,
        target: &Path,
        shapes: &[&Shape],
        store: &Arc<dyn Store>,
    ) -> tamis_core::Result<StagedFile> {
        self.close().map_err(Error::writing(target))?;
        let mut file = Arc::into_inner(self.file.0).expect("no stretch is open").into_inner();
        if self.closed.len() == 1 && file.target() == target {
            return Ok(file);
        }
        file.flush().map_err(Error::writing(target))?;
        // It gives up its name, and can still be read.
        let spooled = file.handle()?;
        drop(file);
        let mut file = StagedFile::at(target, store)?;
        Self::merge(self.closed, spooled, shapes, &self.properties, &mut file).map_err(Error::writing(target))?;
        Ok(file)
    }

    fn merge(
        stretches: Vec<(Stretch, ParquetMetaData)>,
        spooled: File,
        shapes: &[&Shape],
        properties: &WriterPropertiesPtr,
        out: &mut StagedFile,
    ) -> Result<()> {
        let (spooled, schema) = (Arc::new(spooled), stretches.last().expect("a group was added").0.schema.clone());
        let mut writer = file_writer(out, &schema, properties)?;
        for (stretch, footer) in stretches {
            let (file, leaves) = (Tail(spooled.clone(), stretch.start), footer.file_metadata().schema_descr_ptr());
            let options = ArrowReaderOptions::new().with_schema(stretch.schema.clone());
            let footer = ArrowReaderMetadata::try_new(footer.into(), options)?;
            for (number, &rows) in stretch.rows.iter().enumerate() {
                let mut group = writer.next_row_group()?;
                let mut chunks = footer.metadata().row_group(number).columns().iter().enumerate().peekable();
                // Columns are only ever added at the end.
                for (place, (field, shape)) in schema.fields().iter().zip(shapes).enumerate() {
                    let earlier = stretch.schema.fields().get(place);
                    while let Some((_, chunk)) = chunks.next_if(|&(leaf, _)| leaves.get_column_root_idx(leaf) == place)
                    {
                        if earlier == Some(field) {
                            let (bytes_written, rows_written) = (chunk.compressed_size() as u64, rows as u64);
                            let copied = ColumnCloseResult {
                                bytes_written,
                                rows_written,
                                metadata: chunk.clone(),
                                bloom_filter: None,
                                column_index: None,
                                offset_index: None,
                            };
                            group.append_column(&file, copied)?;
                        }
                    }
                    let cells = match earlier {
                        Some(earlier) if earlier == field => continue,
                        Some(_) => read_column(&file, &footer, number, place)?,
                        None => Cells::default(),
                    };
                    for chunk in cells.encode(rows, field, shape, properties)? {
                        chunk.append_to_row_group(&mut group)?;
                    }
                }
                group.close()?;
            }
        }
        writer.close().map(drop)
    }
}

fn read_column(file: &Tail, footer: &ArrowReaderMetadata, group: usize, place: usize) -> Result<Cells> {
    let reader = ParquetRecordBatchReaderBuilder::new_with_metadata(file.clone(), footer.clone());
    let column = ProjectionMask::roots(footer.parquet_schema(), [place]);
    let (mut cells, mut row) = (Cells::default(), 0);
    for batch in reader.with_row_groups(vec![group]).with_projection(column).build()? {
        let batch = batch?;
        cells.0.push((row, batch.column(0).clone()));
        row += batch.num_rows();
    }
    Ok(cells)
}
