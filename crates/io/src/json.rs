//! JSON text to values and back. Fields stay slices of the input until something reads them.

use std::io::{self, Write};
use std::ops::Range;
use std::sync::Arc;

use base64::Engine;
use indexmap::IndexMap;
use serde_json::Value as Json;
use serde_json::value::RawValue;
use tamis_core::{Error, Lazy, LazyStore, Map, Result, Value};

/// The depth past which `serde_json` refuses to parse.
const MAX_DEPTH: usize = 127;

/// A block of JSON records.
#[derive(Debug)]
pub struct Text(pub Vec<u8>);

impl LazyStore for Text {
    fn value(&self, place: Range<usize>) -> Value {
        convert(serde_json::from_slice(&self.0[place]).expect("validated when the record was read"))
    }

    fn size(&self, place: Range<usize>) -> usize {
        place.len()
    }
}

fn convert(json: Json) -> Value {
    match json {
        Json::Null => Value::Null,
        Json::Bool(flag) => Value::Bool(flag),
        Json::Number(number) => match (number.as_i64(), number.as_str()) {
            (Some(int), _) => Value::Int(int),
            (None, text) if text.contains(['.', 'e', 'E']) => Value::Float(text.parse().unwrap_or(f64::NAN)),
            (None, digits) => Value::BigInt(digits.into()),
        },
        Json::String(text) => Value::Str(text),
        Json::Array(items) => items.into_iter().map(convert).collect(),
        Json::Object(map) => map.into_iter().map(|(key, value)| (key, convert(value))).collect::<Map>().into(),
    }
}

/// Python writes `NaN` and `Infinity`, which JSON lacks. This gives `line` with null and a number too large to hold
/// in their place, if it has any.
fn without_python_constants(line: &[u8]) -> Option<Vec<u8>> {
    let (mut plain, mut rest, mut in_text) = (Vec::new(), line, false);
    while !rest.is_empty() {
        let (length, replacement): (_, Option<&[u8]>) = match rest {
            [b'\\', _, ..] => (2, None),
            _ if !in_text && rest.starts_with(b"NaN") => (3, Some(b"null")),
            _ if !in_text && rest.starts_with(b"Infinity") => (8, Some(b"1e999")),
            _ => (1, None),
        };
        in_text ^= rest[0] == b'"';
        plain.extend(replacement.unwrap_or(&rest[..length]));
        rest = &rest[length..];
    }
    (plain != line).then_some(plain)
}

/// Validates the record at `place`. An object's fields are left lazy.
pub fn record(text: &Arc<Text>, place: Range<usize>) -> Result<Value> {
    strict_record(text, place.clone()).or_else(|error| {
        let plain = Arc::new(Text(without_python_constants(&text.0[place]).ok_or(error)?));
        strict_record(&plain, 0..plain.0.len())
    })
}

fn strict_record(text: &Arc<Text>, place: Range<usize>) -> Result<Value> {
    let line = std::str::from_utf8(&text.0[place]).map_err(|cause| {
        Error::row(format!("the line is not UTF-8 at byte {}", cause.valid_up_to() + 1)).hint("save the file as UTF-8")
    })?;
    let invalid = |cause: serde_json::Error| {
        let cause = cause.to_string().replace(" at line 1 column", " at column");
        Error::row(format!("the line is not valid JSON: {cause}")).hint(match line.trim_end().contains('\r') {
            true => "save the file with LF or CRLF line ends, not CR alone",
            false => "each line must hold one whole record",
        })
    };
    // Skipping a field checks neither its depth nor its surrogate pairs, so such lines are parsed in full once.
    let is_object = line.trim_start().starts_with('{');
    let brackets = memchr::memchr2_iter(b'[', b'{', line.as_bytes()).count();
    if !is_object || brackets > MAX_DEPTH || line.contains("\\ud") || line.contains("\\uD") {
        let json = serde_json::from_str(line).map_err(invalid)?;
        if !is_object {
            return Ok(convert(json));
        }
    }
    let fields: IndexMap<String, &RawValue> = serde_json::from_str(line).map_err(invalid)?;
    let lazy = |raw: &RawValue| {
        let start = raw.get().as_ptr().addr() - text.0.as_ptr().addr();
        Value::Lazy(Lazy { store: text.clone(), place: start..start + raw.get().len() })
    };
    Ok(fields.into_iter().map(|(key, raw)| (key, lazy(raw))).collect::<Map>().into())
}

/// Bytes become base64 text. NaN and the infinities, which JSON lacks, become null.
pub fn write(out: &mut impl Write, value: &Value) -> io::Result<()> {
    match value {
        Value::Null => out.write_all(b"null"),
        Value::Bool(flag) => write!(out, "{flag}"),
        Value::Int(number) => write!(out, "{number}"),
        Value::BigInt(digits) => out.write_all(digits.as_bytes()),
        Value::Float(number) => Ok(serde_json::to_writer(out, number)?),
        Value::Str(text) => Ok(serde_json::to_writer(out, text)?),
        Value::Bytes(bytes) => write!(out, "\"{}\"", base64::prelude::BASE64_STANDARD.encode(bytes)),
        Value::Media(media) => Ok(serde_json::to_writer(out, &media.label())?),
        Value::Lazy(lazy) => match lazy.store::<Text>() {
            Some(text) => out.write_all(&text.0[lazy.place.clone()]),
            None => write(out, &value.parsed()),
        },
        Value::List(items) => {
            out.write_all(b"[")?;
            for (index, item) in items.iter().enumerate() {
                out.write_all(if index == 0 { b"" } else { b"," })?;
                write(out, item)?;
            }
            out.write_all(b"]")
        }
        Value::Map(map) => {
            out.write_all(b"{")?;
            for (index, (key, item)) in map.iter().enumerate() {
                out.write_all(if index == 0 { b"" } else { b"," })?;
                serde_json::to_writer(&mut *out, key)?;
                out.write_all(b":")?;
                write(out, item)?;
            }
            out.write_all(b"}")
        }
    }
}

pub fn write_line(out: &mut impl Write, value: &Value) -> io::Result<()> {
    write(out, value)?;
    out.write_all(b"\n")
}

pub fn to_string(value: &Value) -> String {
    let mut text = Vec::new();
    write(&mut text, value).expect("writing to memory");
    String::from_utf8(text).expect("JSON is UTF-8")
}
