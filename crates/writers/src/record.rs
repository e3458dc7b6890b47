//! What a record needs before it can be written, and its text form.

use std::borrow::Cow;
use std::io::Write;

use tamis_core::{Error, Rest, Result, Type, Value};
use tamis_json::Style;

#[inline]
fn has_long_list(value: &Value) -> bool {
    match value {
        Value::Map(map) => map.values().any(has_long_list),
        Value::List(items) | Value::Tuple(items) => items.iter().any(has_long_list),
        Value::Lazy(_) => is_long_list(value),
        _ => false,
    }
}

/// Whether it is a list that may lie on disk.
#[inline]
fn is_long_list(lazy: &Value) -> bool {
    lazy.type_of() == Type::List && tamis_json::raw(lazy).is_none() && lazy.length() > Some(1)
}

/// A value as it is written.
pub struct Record<'a> {
    pub value: &'a Value,
    /// Whether its text may be too long for memory.
    pub long: bool,
}

impl<'a> Record<'a> {
    #[inline]
    pub fn new(value: &'a Value) -> Self {
        Self { value, long: has_long_list(value) }
    }

    /// Roughly the memory that its long lists would need. Counting stops past `limit`.
    pub fn long_bytes(&self, limit: usize) -> Result<usize> {
        let mut bytes = 0;
        if self.long {
            count_long(self.value, &mut bytes, limit)?;
        }
        Ok(bytes)
    }

    /// Python's `str`.
    pub fn write_text(&self, out: &mut impl Write) -> Result<()> {
        write_text(self.value, out)
    }

    pub fn write_json(&self, out: &mut impl Write) -> Result<()> {
        tamis_json::write_to(out, self.value, &Style::PYTHON)
    }
}

fn count_long(value: &Value, bytes: &mut usize, limit: usize) -> Result<()> {
    match value {
        Value::Map(map) => map.values().try_for_each(|value| count_long(value, bytes, limit))?,
        Value::List(items) | Value::Tuple(items) => items.iter().try_for_each(|item| count_long(item, bytes, limit))?,
        Value::Lazy(lazy) if is_long_list(value) => {
            let mut items = lazy.store.elements(lazy);
            while *bytes <= limit
                && let Some(item) = items.next()
            {
                *bytes += item?.size();
            }
        }
        _ => {}
    }
    Ok(())
}

/// The fields that a writer is told to write: one by one, or as one list.
pub fn keys(given: Rest<Value>) -> Vec<Value> {
    match &given.0[..] {
        [list] if matches!(list.type_of(), Type::List | Type::Tuple) => list.resolved().items().to_vec(),
        _ => given.0,
    }
}

#[inline]
fn put(out: &mut impl Write, text: &str) -> Result<()> {
    out.write_all(text.as_bytes()).map_err(Error::run)
}

/// Python's `str`, without holding a list whole.
#[inline]
pub fn write_text(value: &Value, out: &mut impl Write) -> Result<()> {
    match (value.as_text(), value) {
        (Some(text), _) => put(out, &text),
        (_, Value::Object(_) | Value::Media(_)) => put(out, &value.to_string()),
        _ => write_repr(value, out),
    }
}

fn write_repr(value: &Value, out: &mut impl Write) -> Result<()> {
    let comma = |place: usize| if place == 0 { "" } else { ", " };
    let needs_no_escape =
        |text: &Cow<str>| text.bytes().all(|byte| matches!(byte, b' '..=b'~') && !b"'\\".contains(&byte));
    match value.type_of() {
        Type::Map => {
            put(out, "{")?;
            for (place, (key, value)) in value.parsed().as_map().into_iter().flatten().enumerate() {
                put(out, comma(place))?;
                write_repr(key, out)?;
                put(out, ": ")?;
                write_repr(value, out)?;
            }
            put(out, "}")
        }
        Type::List => {
            put(out, "[")?;
            for (place, item) in value.elements().into_iter().flatten().enumerate() {
                put(out, comma(place))?;
                write_repr(&item?, out)?;
            }
            put(out, "]")
        }
        Type::Str if let Some(text) = value.as_text().filter(needs_no_escape) => {
            ["'", &text, "'"].into_iter().try_for_each(|part| put(out, part))
        }
        _ => write!(out, "{}", value.repr()).map_err(Error::run),
    }
}
