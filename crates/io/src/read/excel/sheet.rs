//! Makes records of a sheet's cells, which come row by row.

use std::sync::Arc;

use calamine::Data;
use tamis_core::{Batch, Chunk, Map, Result, Row, RowId, Split, Value};

use crate::read::feed::Feeder;
use crate::read::header::{self, SAMPLE_ROWS, is_blank};
use crate::read::{BLOCK_BYTES, Reading};

/// Excel's own limit.
const MAX_COLUMNS: usize = 1 << 14;

pub struct Sheet<'a> {
    name: Value,
    split: Arc<Split>,
    reading: &'a Reading,
    feeder: &'a Feeder<Chunk>,
    /// As the sheet declares it.
    pub width: usize,
    /// Rows that have a cell, with their numbers from 0. They wait here until the header is found.
    rows: Vec<(u32, Vec<Value>)>,
    /// For each column its key, and whether the header names it.
    columns: Option<Vec<(Value, bool)>>,
    keys: Map,
    records: Vec<Row>,
    bytes: usize,
}

fn text(cell: &Value) -> String {
    if cell.is_null() { String::new() } else { cell.to_string() }
}

impl<'a> Sheet<'a> {
    pub fn new(name: &str, book: &Split, reading: &'a Reading, feeder: &'a Feeder<Chunk>) -> Self {
        // Relative paths of media start at the parent of this path.
        let mut path = book.path.clone().into_os_string();
        path.push(format!("[{}]", name.replace('/', "_")));
        let split = Arc::new(Split { path: path.into(), name: format!("{}[{name}]", book.name), ..book.clone() });
        let (rows, keys, records) = (Vec::new(), Map::new(), Vec::new());
        Self { name: name.into(), split, reading, feeder, width: 0, rows, columns: None, keys, records, bytes: 0 }
    }

    pub fn put(&mut self, (row, column): (u32, u32), data: Data) -> Result<()> {
        let (value, column) = (super::value(data), column as usize);
        if value.is_null() || (row as usize) < self.reading.options.skip_rows.unwrap_or(0) {
            return Ok(());
        }
        if column >= MAX_COLUMNS {
            return Err(super::damaged("a cell lies beyond the last column"));
        }
        if self.rows.last().is_none_or(|(last, _)| *last != row) {
            if self.columns.is_some() || self.rows.len() >= SAMPLE_ROWS {
                self.convert()?;
            }
            self.rows.push((row, Vec::new()));
        }
        let cells = &mut self.rows.last_mut().expect("just added").1;
        cells.resize(cells.len().max(column + 1), Value::Null);
        cells[column] = value;
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        self.convert()?;
        self.send()
    }

    fn send(&mut self) -> Result<()> {
        let (batch, bytes) = (Batch { rows: std::mem::take(&mut self.records), ..Batch::default() }, self.bytes);
        self.bytes = 0;
        self.feeder.send(Chunk::new(|| Ok(batch), bytes, 0.0), bytes)
    }

    fn convert(&mut self) -> Result<()> {
        self.rows.retain(|(_, cells)| !cells.iter().all(|it| it.is_null() || it.as_str().is_some_and(is_blank)));
        if self.columns.is_none() && self.reading.options.header && !self.rows.is_empty() {
            self.take_header();
        }
        for (number, cells) in std::mem::take(&mut self.rows) {
            let record = self.record(cells);
            self.bytes += record.size() + size_of::<Row>();
            self.records.push(Row::new(RowId::new(&self.split, number.into()), record));
            if self.bytes >= BLOCK_BYTES {
                self.send()?;
            }
        }
        Ok(())
    }

    fn take_header(&mut self) {
        // The sample has one blank row for each gap.
        let (mut sample, mut places) = (Vec::<Vec<String>>::new(), Vec::new());
        let width = self.rows.iter().map(|(_, cells)| cells.len()).max().unwrap_or(0);
        for (place, (number, cells)) in self.rows.iter().enumerate() {
            if place > 0 && self.rows[place - 1].0 + 1 != *number {
                sample.push(Vec::new());
                places.push(place);
            }
            sample.push(cells.iter().map(text).chain(std::iter::repeat(String::new())).take(width).collect());
            places.push(place);
        }
        let title = if self.reading.options.skip_rows.is_none() { header::title_rows(&sample) } else { 0 };
        let (number, _) = self.rows.drain(..=places[title]).next_back().expect("the header");
        let place = RowId::new(&self.split, number.into()).place();
        if title > 0 {
            header::note_title(self.reading, &place);
        }
        let names = header::names(&sample[title], self.reading, place);
        self.keys = names.iter().map(|name| (name.clone(), Value::Null)).collect();
        let column = |(place, (name, cell)): (usize, (Value, &String))| match is_blank(cell) {
            true if name.as_str().is_some_and(is_blank) => (header::free_name(&self.keys, "", place), false),
            unnamed => (name, !unnamed),
        };
        self.columns = Some(names.into_iter().zip(&sample[title]).enumerate().map(column).collect());
    }

    /// A column without a name is there only in the rows that fill it.
    fn record(&mut self, mut cells: Vec<Value>) -> Value {
        let is_table = self.reading.text_key.is_some();
        let Some(columns) = &mut self.columns else {
            cells.resize(cells.len().max(self.width.min(MAX_COLUMNS)), Value::Null);
            return if is_table { cells.into() } else { Value::tuple(vec![self.name.clone(), cells.into()]) };
        };
        columns.extend((columns.len()..cells.len()).map(|place| (header::free_name(&self.keys, "", place), false)));
        let cells = columns.iter().zip(cells.into_iter().chain(std::iter::repeat(Value::Null)));
        let mut fields = Vec::with_capacity(columns.len() + 1);
        fields.extend(
            cells.filter(|((_, named), cell)| *named || !cell.is_null()).map(|((key, _), it)| (key.clone(), it)),
        );
        let mut record = Map::from_distinct(fields);
        if !is_table {
            record.insert("_sheet", self.name.clone());
        }
        record.into()
    }
}
