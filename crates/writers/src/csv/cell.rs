//! Values as cells of CSV.

use std::borrow::Cow;
use std::io::{self, Write};

use tamis_core::{ABSENT, Column, Error, Result, Sheet, Type, Value};

use crate::packet::Packet;
use crate::record::write_text;

pub struct Dialect {
    pub separator: String,
    escape_formulas: bool,
}

pub enum Cell<'a> {
    /// Text, or the digits of an integer.
    Plain(&'a str),
    Value(Cow<'a, Value>),
}

impl<'a> From<&'a Value> for Cell<'a> {
    fn from(value: &'a Value) -> Self {
        Cell::Value(Cow::Borrowed(value))
    }
}

/// The fields of a sheet that fill a file's columns, which are found once for a packet.
pub struct Chosen<'a>(Vec<(Option<&'a Column>, &'a Value)>);

impl<'a> Chosen<'a> {
    pub fn new<'k>(sheet: &'a Sheet, keys: impl Iterator<Item = &'k Value>) -> Self {
        let field = |key: &Value| match sheet.template().place_of(key) {
            Some(place) => (sheet.column(place), &sheet.template().entries()[place].1),
            None => (None, &Value::Null),
        };
        Self(keys.map(field).collect())
    }

    #[inline]
    pub fn cells(&self, record: u64) -> impl Iterator<Item = Cell<'a>> {
        self.0.iter().map(move |&(column, constant)| {
            let Some(column) = column else { return constant.into() };
            let place = Some(column.places[record as usize]).filter(|&place| place != ABSENT);
            match place.and_then(|place| column.store.plain(place)) {
                Some((_, text)) => Cell::Plain(text),
                None => Cell::Value(Cow::Owned(column.cell(record))),
            }
        })
    }
}

/// Whether a spreadsheet would compute `text` instead of showing it. Text that looks escaped already counts too, so
/// that the escape can be undone.
#[inline]
fn is_formula(text: &str) -> bool {
    let is_number = |digits: &str| {
        let digits = digits.strip_suffix('%').unwrap_or(digits).replace(',', "");
        digits.starts_with(|first: char| first.is_ascii_digit() || first == '.') && digits.parse::<f64>().is_ok()
    };
    !text.as_bytes().first().is_some_and(u8::is_ascii_alphanumeric)
        && text.trim_start_matches('\'').trim_start().starts_with(['=', '+', '-', '@'])
        && !text.bytes().all(|byte| byte == b'-')
        && !text.strip_prefix(['+', '-']).is_some_and(is_number)
}

/// Doubles the quotes in what is written through it.
struct Quoted<W>(W);

impl<W: Write> Write for Quoted<W> {
    fn write(&mut self, text: &[u8]) -> io::Result<usize> {
        let mut start = 0;
        for quote in memchr::memchr_iter(b'"', text) {
            self.0.write_all(&text[start..=quote])?;
            start = quote;
        }
        self.0.write_all(&text[start..]).map(|()| text.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn write_quoted(opening: &str, text: &[u8], out: &mut Vec<u8>) {
    out.extend_from_slice(opening.as_bytes());
    Quoted(&mut *out).write_all(text).expect("writing to memory");
    out.push(b'"');
}

impl Dialect {
    pub fn new(separator: String, escape_formulas: bool) -> Result<Self> {
        if separator.is_empty() || separator.contains(['"', '\r', '\n']) {
            return Err(Error::usage("the separator cannot be empty, a quote or a line end"));
        }
        Ok(Self { separator, escape_formulas })
    }

    #[inline]
    fn needs_quotes(&self, text: &[u8]) -> bool {
        let is_special = |separator: u8| {
            let is_special = |byte: &u8| (*byte == separator) | (*byte == b'"') | (*byte == b'\n') | (*byte == b'\r');
            // Without an early exit, a chunk is done in one go.
            let has_special = |chunk: &[u8; 16]| chunk.iter().fold(false, |found, byte| found | is_special(byte));
            match text.last_chunk() {
                Some(last) => has_special(last) || text.as_chunks().0.iter().any(has_special),
                None => text.iter().any(is_special),
            }
        };
        match *self.separator.as_bytes() {
            [separator] => is_special(separator),
            _ => is_special(b'"') || String::from_utf8_lossy(text).contains(|letter| self.separator.contains(letter)),
        }
    }

    /// Appends a cell, and returns whether it had to be kept from being a formula.
    #[inline]
    pub fn write(&self, value: &Value, out: &mut Vec<u8>) -> Result<bool> {
        let Some(text) = value.as_text() else {
            let start = out.len();
            if !value.is_null() {
                write_text(value, out)?;
            }
            if self.needs_quotes(&out[start..]) {
                let text = out.split_off(start);
                write_quoted("\"", &text, out);
            }
            return Ok(false);
        };
        Ok(self.write_text(&text, out))
    }

    #[inline]
    fn write_text(&self, text: &str, out: &mut Vec<u8>) -> bool {
        let escaped = self.escape_formulas && is_formula(text);
        if escaped || self.needs_quotes(text.as_bytes()) {
            write_quoted(if escaped { "\"'" } else { "\"" }, text.as_bytes(), out);
        } else {
            out.extend_from_slice(text.as_bytes());
        }
        escaped
    }

    /// Appends a line without its end, and returns how many formulas it escaped. With `long`, a cell may be too large
    /// for memory.
    pub fn write_row<'a>(
        &self,
        cells: impl Iterator<Item = Cell<'a>>,
        long: bool,
        packet: &mut Packet,
    ) -> Result<usize> {
        let (mut escaped, mut is_blank) = (0, true);
        for (place, cell) in cells.enumerate() {
            match *self.separator.as_bytes() {
                _ if place == 0 => {}
                [separator] => packet.bytes.push(separator),
                ref separator => packet.bytes.extend_from_slice(separator),
            }
            let start = packet.bytes.len();
            match cell {
                Cell::Plain(text) => escaped += usize::from(self.write_text(text, &mut packet.bytes)),
                Cell::Value(value) if long && matches!(value.type_of(), Type::List | Type::Map) => {
                    packet.bytes.push(b'"');
                    write_text(&value, &mut Quoted(&mut *packet))?;
                    packet.bytes.push(b'"');
                    is_blank = false;
                }
                Cell::Value(value) => escaped += usize::from(self.write(&value, &mut packet.bytes)?),
            }
            is_blank &= place == 0 && packet.bytes.len() == start;
        }
        // Readers skip a blank line.
        if is_blank {
            packet.bytes.extend_from_slice(b"\"\"");
        }
        Ok(escaped)
    }
}
