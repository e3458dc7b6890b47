//! Values to JSON text.

mod copy;
mod sheet;
mod text;

use std::io;

use base64::Engine;
use tamis_core::{Error, Lazy, Map, Result, Type, Value, push_float};

pub use self::sheet::SheetWriter;
use crate::tape::Tape;
use crate::{BytesAs, MAX_DEPTH, MAX_WRITTEN_DEPTH, NonFinite, Style};

/// How much `write_to` gathers before it passes it on.
const BUFFERED: usize = 1 << 16;

/// Appends `value`. After an error `out` is as it was.
pub fn write(out: &mut Vec<u8>, value: &Value, style: &Style) -> Result<()> {
    let start = out.len();
    if let Err(error) = Writer::new(out, style, None).value(value, 0) {
        out.truncate(start);
        return Err(error);
    }
    Ok(())
}

pub fn to_string(value: &Value, style: &Style) -> Result<String> {
    let mut out = Vec::new();
    write(&mut out, value, style)?;
    Ok(String::from_utf8(out).expect("JSON is UTF-8"))
}

/// Like [`write`], but never holds a long list's text whole. After an error part of it may have been written. A
/// failure of `sink` is an error of kind `Run`.
pub fn write_to(sink: &mut impl io::Write, value: &Value, style: &Style) -> Result<()> {
    let mut out = Vec::new();
    let mut writer = Writer::new(&mut out, style, Some(sink));
    writer.value(value, 0)?;
    writer.pass_on(0)
}

struct Writer<'a> {
    out: &'a mut Vec<u8>,
    style: &'a Style,
    spacing: Option<Spacing>,
    sink: Option<&'a mut dyn io::Write>,
}

/// Whether a space follows a comma and a colon, in a style that has no other white space and keeps keys in order.
#[derive(Clone, Copy)]
struct Spacing {
    comma: bool,
    colon: bool,
}

impl<'a> Writer<'a> {
    #[inline]
    fn new(out: &'a mut Vec<u8>, style: &'a Style, sink: Option<&'a mut dyn io::Write>) -> Self {
        let spacing = match (style.item_separator.as_bytes(), style.key_separator.as_bytes()) {
            (comma @ (b"," | b", "), colon @ (b":" | b": ")) if style.indent.is_none() && !style.sort_keys => {
                Some(Spacing { comma: comma.len() == 2, colon: colon.len() == 2 })
            }
            _ => None,
        };
        Self { out, style, spacing, sink }
    }

    /// A copy of a fixed length is much quicker than one of any length.
    #[inline(always)]
    fn separate(&mut self, separator: &str) {
        match *separator.as_bytes() {
            [one] => self.out.push(one),
            [one, two] => self.out.extend_from_slice(&[one, two]),
            _ => self.push(separator),
        }
    }

    #[inline(always)]
    fn push(&mut self, text: &str) {
        self.out.extend_from_slice(text.as_bytes());
    }

    #[inline]
    fn pass_on(&mut self, least: usize) -> Result<()> {
        if let Some(sink) = &mut self.sink
            && self.out.len() >= least
        {
            sink.write_all(self.out).map_err(Error::run)?;
            self.out.clear();
        }
        Ok(())
    }

    /// The commonest values are written without the cost of a call.
    #[inline(always)]
    fn item(&mut self, value: &Value, depth: usize) -> Result<()> {
        let Value::Str(text) = value else { return self.value(value, depth) };
        self.string(text);
        Ok(())
    }

    fn value(&mut self, value: &Value, depth: usize) -> Result<()> {
        match value {
            Value::Null => self.push("null"),
            Value::Bool(flag) => self.push(if *flag { "true" } else { "false" }),
            Value::Int(number) => self.push(itoa::Buffer::new().format(*number)),
            Value::BigInt(number) => self.push(&number.to_string()),
            Value::Float(number) => self.float(*number)?,
            Value::Str(text) => self.string(text),
            Value::Bytes(bytes) => match self.style.bytes {
                BytesAs::EmptyText => self.text(""),
                BytesAs::Base64 => self.text(&base64::prelude::BASE64_STANDARD.encode(&**bytes)),
            },
            Value::List(items) | Value::Tuple(items) => self.listed(b"[]", items.iter(), depth, Self::item)?,
            Value::Set(set) => self.listed(b"[]", set.keys(), depth, Self::value)?,
            Value::Map(map) => self.map(map, depth)?,
            Value::Media(media) => self.value(&media.label().into(), depth)?,
            Value::Object(object) => match object.contents().transpose()? {
                None | Some(Value::Object(_)) => self.text(&object.text()),
                Some(contents) => self.value(&contents, depth)?,
            },
            Value::Lazy(lazy) => match (lazy.store::<Tape>(), self.spacing) {
                // Nothing on a tape is deeper than `MAX_DEPTH`, so the copy need not count levels.
                (Some(tape), Some(spacing)) if depth + MAX_DEPTH <= MAX_WRITTEN_DEPTH => {
                    self.copy(tape, lazy, spacing, depth)?;
                }
                _ => self.lazy(lazy, depth)?,
            },
        }
        Ok(())
    }

    fn lazy(&mut self, lazy: &Lazy, depth: usize) -> Result<()> {
        if let Some(text) = lazy.store.text(lazy) {
            self.text(&text);
            return Ok(());
        }
        match lazy.store.type_of(lazy.place) {
            Type::List => {
                self.listed(b"[]", lazy.store.elements(lazy), depth, |this, item, depth| this.value(&item?, depth))
            }
            _ => self.value(&lazy.store.value(lazy), depth),
        }
    }

    fn float(&mut self, number: f64) -> Result<()> {
        match self.style.non_finite {
            _ if number.is_finite() => push_float(number, |part| self.push(part)),
            NonFinite::Named if number.is_nan() => self.push("NaN"),
            NonFinite::Named => self.push(if number > 0.0 { "Infinity" } else { "-Infinity" }),
            NonFinite::Plain if number.is_nan() => self.push("null"),
            NonFinite::Plain => self.push(if number > 0.0 { "1e999" } else { "-1e999" }),
            NonFinite::Refused => {
                return Err(Error::row(format!("ValueError: JSON has no form for {}", Value::Float(number))));
            }
        }
        Ok(())
    }

    fn map(&mut self, map: &Map, depth: usize) -> Result<()> {
        if !self.style.sort_keys {
            return self.listed(
                b"{}",
                map.iter(),
                depth,
                #[inline(always)]
                |this, entry, depth| this.entry(entry, depth),
            );
        }
        // Sorting may panic unless the order is total, so keys that have none are refused first.
        let mut entries: Vec<_> = map.iter().collect();
        for pair in entries.windows(2) {
            check_key(&pair[0].0)?;
            if pair[0].0.compare(&pair[1].0)?.is_none() {
                return Err(Error::row("ValueError: keys cannot be sorted when one is NaN"));
            }
        }
        entries.sort_by(|a, b| a.0.compare(&b.0).ok().flatten().unwrap_or(std::cmp::Ordering::Equal));
        self.listed(b"{}", entries.into_iter(), depth, Self::entry)
    }

    #[inline(always)]
    fn entry(&mut self, (key, value): &(Value, Value), depth: usize) -> Result<()> {
        self.key(key, depth)?;
        self.item(value, depth)
    }

    #[inline(always)]
    fn key(&mut self, key: &Value, depth: usize) -> Result<()> {
        match key {
            Value::Str(key) => self.string(key),
            _ => {
                check_key(key)?;
                self.out.push(b'"');
                self.value(key, depth)?;
                self.out.push(b'"');
            }
        }
        self.separate(&self.style.key_separator);
        Ok(())
    }

    fn listed<T>(
        &mut self,
        ends: &[u8; 2],
        items: impl Iterator<Item = T>,
        depth: usize,
        mut write: impl FnMut(&mut Self, T, usize) -> Result<()>,
    ) -> Result<()> {
        if depth >= MAX_WRITTEN_DEPTH {
            return Err(Error::row(format!("the value is nested more than {MAX_WRITTEN_DEPTH} levels deep")));
        }
        self.out.push(ends[0]);
        let mut is_empty = true;
        for item in items {
            if !std::mem::take(&mut is_empty) {
                self.separate(&self.style.item_separator);
            }
            self.new_line(depth + 1);
            write(self, item, depth + 1)?;
            self.pass_on(BUFFERED)?;
        }
        if !is_empty {
            self.new_line(depth);
        }
        self.out.push(ends[1]);
        Ok(())
    }

    #[inline]
    fn new_line(&mut self, depth: usize) {
        if let Some(indent) = &self.style.indent {
            self.out.push(b'\n');
            (0..depth).for_each(|_| self.push(indent));
        }
    }
}

fn check_key(key: &Value) -> Result<()> {
    match key.type_of() {
        Type::Str | Type::Int | Type::Float | Type::Bool | Type::Null => Ok(()),
        _ => Err(Error::row(format!("TypeError: keys must be str, int, float, bool or None, not {}", key.type_name()))),
    }
}
