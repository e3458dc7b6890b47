//! Values as cells of CSV.

use std::io::{self, Write};

use tamis_core::{Error, Result, Type, Value};

use crate::packet::Packet;
use crate::record::write_text;

pub struct Dialect {
    pub separator: String,
    escape_formulas: bool,
}

/// Whether a spreadsheet would compute `text` instead of showing it. Text that looks escaped already counts too, so
/// that the escape can be undone.
#[inline]
fn is_formula(text: &str) -> bool {
    let is_number = |digits: &str| {
        let digits = digits.strip_suffix('%').unwrap_or(digits).replace(',', "");
        digits.starts_with(|first: char| first.is_ascii_digit() || first == '.') && digits.parse::<f64>().is_ok()
    };
    text.trim_start_matches('\'').trim_start().starts_with(['=', '+', '-', '@'])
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
            // Without an early exit, this is done many bytes at a time.
            let is_special = |byte: u8| (byte == separator) | (byte == b'"') | (byte == b'\n') | (byte == b'\r');
            text.iter().fold(false, |found, &byte| found | is_special(byte))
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
        let escaped = self.escape_formulas && is_formula(&text);
        if escaped || self.needs_quotes(text.as_bytes()) {
            write_quoted(if escaped { "\"'" } else { "\"" }, text.as_bytes(), out);
        } else {
            out.extend_from_slice(text.as_bytes());
        }
        Ok(escaped)
    }

    /// Appends a line without its end, and returns how many formulas it escaped. With `long`, a cell may be too large
    /// for memory.
    pub fn write_row(&self, cells: &[&Value], long: bool, packet: &mut Packet) -> Result<usize> {
        let mut escaped = 0;
        for (place, cell) in cells.iter().enumerate() {
            if place > 0 {
                packet.bytes.extend_from_slice(self.separator.as_bytes());
            }
            if long && matches!(cell.type_of(), Type::List | Type::Map) {
                packet.bytes.push(b'"');
                write_text(cell, &mut Quoted(&mut *packet))?;
                packet.bytes.push(b'"');
            } else {
                escaped += usize::from(self.write(cell, &mut packet.bytes)?);
            }
        }
        // Readers skip a blank line.
        if cells.len() <= 1 && cells.iter().all(|cell| cell.is_null() || cell.as_text().is_some_and(|t| t.is_empty())) {
            packet.bytes.extend_from_slice(b"\"\"");
        }
        Ok(escaped)
    }
}
