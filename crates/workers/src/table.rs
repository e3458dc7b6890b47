//! The columns of a batch. They cross as Arrow's IPC bytes, each only when the worker asks for it.

use std::collections::HashMap;
use std::fmt::Display;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::StreamWriter;
use bytes::Bytes;
use tamis_core::{Error, Map, Result, Value};
use tamis_io::arrow::build::Built;
use tamis_io::arrow::cell::Column;

use crate::survey::{Known, says_more};

/// The keys of `known`, each with null.
pub fn column_names(known: &Map) -> Value {
    Map::from_distinct(known.keys().map(|key| (key.clone(), Value::Null)).collect()).into()
}

fn failed(cause: impl Display) -> Error {
    Error::run(format!("cannot pass an Arrow column: {cause}"))
}

pub struct Table {
    records: Vec<Value>,
    known: Known,
    /// Each is built for the whole batch, so that it has the same type when rows are tried singly.
    built: HashMap<String, ArrayRef>,
    /// The rows of the present request.
    pub shown: Range<usize>,
}

impl Table {
    pub fn new(records: &[Value], known: Known) -> Self {
        let records: Vec<_> = records.iter().map(|record| record.parsed().into_owned()).collect();
        Self { shown: 0..records.len(), records, known, built: HashMap::new() }
    }

    pub fn names(&self) -> Value {
        column_names(&self.known)
    }

    pub fn column(&mut self, name: &Value) -> Result<Value> {
        let known_as = name.repr().to_string();
        if !self.built.contains_key(&known_as) {
            let cells = self.records.iter().map(|it| it.as_map().and_then(|it| it.get(name)).unwrap_or(&Value::Null));
            let mut cells: Vec<_> = cells.collect();
            // Nulls alone have no type, and whole numbers among floats are floats.
            let example = self.known.get(name).filter(|it| cells.iter().all(|cell| says_more(it, &cell.parsed())));
            cells.extend(example);
            self.built.insert(known_as.clone(), Built::of_cells(&cells)?.array);
        }
        let array = self.built[&known_as].slice(self.shown.start, self.shown.len());
        let room = if self.shown.len() == self.records.len() { array.get_buffer_memory_size() } else { 0 };
        let batch = RecordBatch::try_from_iter_with_nullable([("", array, true)]).map_err(failed)?;
        let mut writer = StreamWriter::try_new(Vec::with_capacity(room + 1024), batch.schema_ref()).map_err(failed)?;
        writer.write(&batch).map_err(failed)?;
        Ok(Bytes::from(writer.into_inner().map_err(failed)?).into())
    }
}

enum Cells {
    /// The column that was sent.
    Same,
    Values(Arc<Vec<Value>>),
    Arrow(Arc<Column>),
}

/// The columns that a worker gave.
pub struct Returned {
    columns: Vec<(Value, Cells)>,
    /// `None` if no column is new.
    pub rows: Option<usize>,
}

impl Returned {
    /// Cells are lazy, unless their column mentions `sought`.
    pub fn new(columns: &Value, sought: &str) -> Result<Self> {
        let mut returned = Self { columns: Vec::new(), rows: None };
        for (name, column) in columns.as_map().into_iter().flatten() {
            let cells = match column {
                Value::List(values) => Cells::Values(values.clone()),
                Value::Bytes(bytes) => {
                    let batch = StreamReader::try_new(&bytes[..], None).map_err(failed)?.next();
                    let array = batch.ok_or_else(|| failed("it is missing"))?.map_err(failed)?.column(0).clone();
                    match memchr::memmem::find(bytes, sought.as_bytes()) {
                        Some(_) => Cells::Values(tamis_io::arrow::cell::values(&array).into()),
                        None => Cells::Arrow(Column::new(array)),
                    }
                }
                _ => Cells::Same,
            };
            returned.rows = returned.rows.or(match &cells {
                Cells::Same => None,
                Cells::Values(values) => Some(values.len()),
                Cells::Arrow(column) => Some(column.array.len()),
            });
            returned.columns.push((name.clone(), cells));
        }
        Ok(returned)
    }

    /// Each column's name, and its cell unless that is as it was.
    pub fn row(&self, row: usize) -> impl Iterator<Item = (&Value, Option<Value>)> {
        self.columns.iter().map(move |(name, cells)| match cells {
            Cells::Same => (name, None),
            Cells::Values(values) => (name, Some(values[row].clone())),
            Cells::Arrow(column) => (name, Some(column.cell(row))),
        })
    }
}
