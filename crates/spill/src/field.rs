//! Fields that are named by a key or by a dotted path.

use std::borrow::Cow;

use tamis_core::{Column, Error, Glance, Result, Sheet, Str, Type, Value};

pub static NULL: Value = Value::Null;

pub struct Field {
    pub name: Str,
    /// Empty unless the name has dots.
    path: Vec<Str>,
}

impl Field {
    pub fn new(name: Str) -> Self {
        let path = name.split('.').filter(|_| name.contains('.')).map(Str::from).collect();
        Self { name, path }
    }

    /// The field of that very name, or else what the path leads to, or else null.
    #[inline]
    pub fn of<'a>(&self, record: &'a Value) -> Result<Cow<'a, Value>> {
        match record.field(&self.name) {
            Some(field) => Ok(field),
            None if self.path.is_empty() => missing(record, &self.name),
            None => record.at(&self.path).map_or_else(|| missing(record, &self.name), Ok),
        }
    }
}

/// The field `key`, or null. Dots mean nothing here.
#[inline]
pub fn literal<'a>(record: &'a Value, key: &str) -> Result<Cow<'a, Value>> {
    record.field(key).map_or_else(|| missing(record, key), Ok)
}

/// A field of a packet's records, which is found once for them all if they are a sheet's.
pub struct Cells<'a> {
    key: &'a str,
    column: Option<&'a Column>,
}

impl<'a> Cells<'a> {
    pub fn new(key: &'a str, sheet: Option<&'a Sheet>) -> Self {
        Self { key, column: sheet.and_then(|sheet| sheet.column_of(key)) }
    }

    /// Null if there is none.
    #[inline]
    pub fn of<'r>(&self, record: &'r Value) -> Cow<'r, Value> {
        match (self.column, record) {
            (Some(column), Value::Lazy(lazy)) => Cow::Owned(column.cell(lazy.place)),
            _ => record.field(self.key).unwrap_or(Cow::Borrowed(&NULL)),
        }
    }

    /// The field of each of the sheet's `records`.
    pub fn glances(&self, records: &[u64]) -> Vec<Glance<'a>> {
        self.column.map_or_else(Vec::new, |column| column.glances(records))
    }

    /// Adds the text form of [`literal`].
    #[inline]
    pub fn write(&self, record: &Value, out: &mut Vec<u8>) -> Result<()> {
        match (self.column, record) {
            (Some(column), Value::Lazy(lazy)) => out.extend_from_slice(column.text_form(lazy.place).as_bytes()),
            _ => out.extend_from_slice(literal(record, self.key)?.text_form().as_bytes()),
        }
        Ok(())
    }
}

fn missing(record: &Value, key: &str) -> Result<Cow<'static, Value>> {
    if record.type_of() == Type::Map {
        return Ok(Cow::Borrowed(&NULL));
    }
    Err(Error::row(format!("the record is {}, not an object with the field `{key}`", record.kind())))
}
