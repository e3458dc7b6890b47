//! Holds rows on disk as Arrow parts until every column's type is known.

use std::fs::{self, File};
use std::path::PathBuf;
use std::sync::Arc;

use arrow_array::{Array, ArrayRef, RecordBatch, RecordBatchOptions, new_null_array};
use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::StreamWriter;
use arrow_schema::{ArrowError, DataType, Field, Schema, SchemaRef};
use indexmap::{IndexMap, IndexSet};
use tamis_core::{Map, Value};

use crate::arrow::cell::{self, Column};
use crate::arrow::shape::{self, Shape};

const MAX_COLUMNS: usize = 10_000;

type Result<T> = std::result::Result<T, ArrowError>;

pub struct Spool {
    folder: PathBuf,
    parts: usize,
    /// The types that each column has had in some part.
    types: IndexMap<String, IndexSet<DataType>>,
    /// The shape of all values that were not copied from Arrow input.
    shapes: IndexMap<String, Shape>,
    /// The types of the columns of Parquet input.
    pub input_types: IndexMap<String, DataType>,
}

/// The cells as one array of their own type, if they all come from Arrow columns of one type.
fn copy_cells(cells: &[Option<&Value>]) -> Option<Result<ArrayRef>> {
    let (mut arrays, mut places): (Vec<&dyn Array>, _) = (Vec::new(), Vec::new());
    for cell in cells {
        let Some(cell) = cell.filter(|cell| !cell.is_null()) else {
            places.push((0, 0));
            continue;
        };
        let Value::Lazy(lazy) = cell else { return None };
        let array = &*lazy.store::<Column>()?.array;
        if arrays.last().is_none_or(|last| !std::ptr::addr_eq(*last, array)) {
            arrays.push(array);
        }
        places.push((arrays.len(), lazy.place as usize));
    }
    let absent = new_null_array(arrays.first()?.data_type(), 1);
    arrays.insert(0, &absent);
    let same = arrays.iter().all(|array| array.data_type() == absent.data_type());
    same.then(|| arrow_select::interleave::interleave(&arrays, &places))
}

/// Integers and nulls are never lazy, so they get their input's type back by the column's name, if they fit it.
fn restore(column: &ArrayRef, input: &DataType) -> Option<ArrayRef> {
    let strict = arrow_cast::CastOptions { safe: false, ..Default::default() };
    let alike = column.data_type().is_null() || column.data_type().is_integer() && input.is_integer();
    alike.then(|| arrow_cast::cast_with_options(column, input, &strict).ok())?
}

fn batch(fields: Vec<Field>, columns: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch> {
    let options = RecordBatchOptions::new().with_row_count(Some(rows));
    RecordBatch::try_new_with_options(Arc::new(Schema::new(fields)), columns, &options)
}

impl Spool {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, parts: 0, types: IndexMap::new(), shapes: IndexMap::new(), input_types: IndexMap::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.parts == 0
    }

    fn path(&self, part: usize) -> PathBuf {
        self.folder.join(format!("{part}.arrow"))
    }

    pub fn add(&mut self, rows: &[Map]) -> Result<()> {
        let (mut fields, mut columns) = (Vec::new(), Vec::new());
        let names: IndexSet<_> = rows.iter().flat_map(Map::keys).map(shape::text).collect();
        if self.types.len() + names.iter().filter(|name| !self.types.contains_key(&***name)).count() > MAX_COLUMNS {
            let fault = format!("the rows have over {MAX_COLUMNS} different keys; use `export_columns`, or JSONL");
            return Err(ArrowError::SchemaError(fault));
        }
        for name in names.into_iter().map(String::from) {
            let cells: Vec<_> = rows.iter().map(|row| shape::field(row, &name)).collect();
            let column = copy_cells(&cells).unwrap_or_else(|| {
                let values: Vec<_> = cells.iter().map(|cell| cell.unwrap_or(&Value::Null).resolved()).collect();
                let shape = self.shapes.entry(name.clone()).or_default();
                values.iter().for_each(|value| shape.admit(value));
                let column = shape.build(&values.iter().map(|value| &**value).collect::<Vec<_>>());
                Ok(self.input_types.get(&name).and_then(|input| restore(&column, input)).unwrap_or(column))
            })?;
            let types = self.types.entry(name.clone()).or_default();
            types.extend(Some(column.data_type().clone()).filter(|found| !found.is_null()));
            fields.push(Field::new(name, column.data_type().clone(), true));
            columns.push(column);
        }
        let part = batch(fields, columns, rows.len())?;
        fs::create_dir_all(&self.folder)?;
        let mut writer = StreamWriter::try_new_buffered(File::create(self.path(self.parts))?, part.schema_ref())?;
        self.parts += 1;
        writer.write(&part)?;
        writer.finish()?;
        writer.flush()
    }

    fn part(&self, part: usize) -> Result<RecordBatch> {
        let mut reader = StreamReader::try_new_buffered(File::open(self.path(part))?, None)?;
        reader.next().unwrap_or_else(|| Err(ArrowError::IpcError("a staged part is empty".to_owned())))
    }

    /// Settles each column's type. A column whose parts differ gets the shape that holds all of its values.
    pub fn schema(&mut self) -> Result<SchemaRef> {
        let mixed: Vec<_> = self.types.iter().filter(|(_, types)| types.len() > 1).map(|(name, _)| name).collect();
        for part in (0..self.parts).filter(|_| !mixed.is_empty()) {
            let part = self.part(part)?;
            for (name, column) in mixed.iter().filter_map(|name| Some((name, part.column_by_name(name)?))) {
                let shape = self.shapes.entry(name.to_string()).or_default();
                // A part that was built for the shape so far says nothing new.
                if column.data_type() != shape.build(&[]).data_type() {
                    cell::values(column).iter().for_each(|value| shape.admit(value));
                }
            }
        }
        let field = |(name, types): (&String, &IndexSet<DataType>)| match types.len() {
            0 | 1 => Field::new(name, types.first().cloned().unwrap_or(DataType::Null), true),
            _ => Field::new(name, self.shapes[name].build(&[]).data_type().clone(), true),
        };
        Ok(Arc::new(Schema::new(self.types.iter().map(field).collect::<Vec<_>>())))
    }

    /// The parts, each converted to `schema`.
    pub fn batches(&self, schema: &Schema) -> impl Iterator<Item = Result<RecordBatch>> {
        (0..self.parts).map(move |part| {
            let part = self.part(part)?;
            let column = |field: &Arc<Field>| match part.column_by_name(field.name()) {
                Some(column) if column.data_type() == field.data_type() => column.clone(),
                Some(column) if !column.data_type().is_null() => {
                    self.shapes[field.name()].build(&cell::values(column).iter().collect::<Vec<_>>())
                }
                _ => new_null_array(field.data_type(), part.num_rows()),
            };
            let fields = schema.fields().iter().map(|field| (**field).clone()).collect();
            batch(fields, schema.fields().iter().map(column).collect(), part.num_rows())
        })
    }
}

impl Drop for Spool {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.folder);
    }
}
