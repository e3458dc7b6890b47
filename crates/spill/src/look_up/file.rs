//! The keys and values in a look-up table's file.

use std::path::PathBuf;
use std::sync::Arc;

use tamis_core::storage::Store;
use tamis_core::{Error, Result, Str, Type, Value};
use tamis_io::{Format, ReadOptions};

/// Without a `value`, the table is a set.
#[derive(Debug)]
pub enum Layout {
    Lines,
    Csv { key: i64, value: Option<i64>, sep: String },
    Json { key: Str, value: Option<Str> },
}

#[derive(Debug)]
pub struct File {
    pub path: PathBuf,
    pub encoding: String,
    pub layout: Layout,
    pub store: Arc<dyn Store>,
}

impl File {
    pub fn is_dict(&self) -> bool {
        matches!(self.layout, Layout::Csv { value: Some(_), .. } | Layout::Json { value: Some(_), .. })
    }

    /// Calls `each` with every key and its value. A file whose records give none is taken for a mistake.
    pub fn read(&self, mut each: impl FnMut(&Value, &Value) -> Result<()>) -> Result<()> {
        let (records, mut entries) = self.read_rows_of(2, &mut each)?;
        if records > 0 && entries == 0 && matches!(self.layout, Layout::Csv { key: 0 | -1, value: None, .. }) {
            entries = self.read_rows_of(1, &mut each)?.1;
        }
        let (lack, hint) = match &self.layout {
            _ if records == 0 || entries > 0 => return Ok(()),
            Layout::Json { key, value: None } => (format!("`{key}`"), "name the field with `key_key`"),
            Layout::Json { key, value: Some(value) } => {
                (format!("both `{key}` and `{value}`"), "name the fields with `key_key` and `val_key`")
            }
            _ => ("more than one cell".to_owned(), "give the file's separator as `sep`"),
        };
        Err(Error::run(format!("no record of {} has {lack}", self.path.display())).hint(hint))
    }

    /// Passes over CSV rows with fewer cells than `least`. Returns how many records there were, and how many entries.
    fn read_rows_of(&self, least: usize, each: &mut impl FnMut(&Value, &Value) -> Result<()>) -> Result<(u64, u64)> {
        let (format, sep) = match &self.layout {
            Layout::Lines => (Format::Text, None),
            Layout::Csv { sep, .. } => (Format::Csv, Some(sep.clone())),
            Layout::Json { .. } => (Format::Jsonl, None),
        };
        let (encoding, store) = (Some(self.encoding.clone()), Some(self.store.clone()));
        let options = ReadOptions { encoding, store, sep, header: false, ..Default::default() };
        let (mut records, mut entries) = (0, 0);
        for record in tamis_io::records(&self.path, format, options)? {
            records += 1;
            let place = |error: Error| error.at(format_args!("{}, record {records}", self.path.display()));
            if let Some((key, value)) = self.entry(record?, least).map_err(place)? {
                each(&key, &value)?;
                entries += 1;
            }
        }
        Ok((records, entries))
    }

    fn entry(&self, mut record: Value, least: usize) -> Result<Option<(Value, Value)>> {
        match &self.layout {
            Layout::Lines => Ok(Some((record, Value::Null))),
            Layout::Csv { .. } if record.parse_in_place().items().len() < least => Ok(None),
            Layout::Csv { key, value: None, .. } => Ok(Some((cell(record.items(), *key)?.into(), Value::Null))),
            Layout::Csv { key, value: Some(value), .. } => {
                let key = cell(record.items(), *key)?;
                Ok(Some((tamis_expr::strip(&key).into(), cell(record.items(), *value)?.into())))
            }
            Layout::Json { .. } if record.type_of() != Type::Map => {
                Err(Error::row(format!("it is {}, not an object", record.kind())))
            }
            Layout::Json { key, value } => {
                let field = |name: &Str| record.field(name).map(|field| field.into_owned());
                Ok(field(key).zip(value.as_ref().map_or(Some(Value::Null), field)))
            }
        }
    }
}

/// The space at both ends of the line is not part of any cell.
fn cell(cells: &[Value], column: i64) -> Result<Str> {
    let place = usize::try_from(if column < 0 { column + cells.len() as i64 } else { column }).ok();
    let Some(place) = place.filter(|&place| place < cells.len()) else {
        return Err(Error::row(format!("it has {} cells, so there is no column {column}", cells.len()))
            .hint("columns count from 0"));
    };
    let text = cells[place].text_form();
    let text = if place == 0 { text.trim_start() } else { &text };
    Ok(if place + 1 == cells.len() { text.trim_end() } else { text }.into())
}
