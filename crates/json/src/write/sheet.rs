//! Writes the records of a sheet, whose keys and constants are encoded once for all of them.

use std::any::Any;
use std::sync::Arc;

use tamis_core::{ABSENT, Column, Result, Sheet, Type};

use super::Writer;
use crate::Style;
use crate::scalar::is_canonical;
use crate::scan::ESCAPED;
use crate::simd::{Chunk, Job, dispatch};
use crate::tape::Tape;

/// A copy of a fixed length is much quicker than one of any length.
const SHORT: usize = 32;

/// A record's text around its cells.
struct Layout {
    style: Style,
    /// The text before each column, with that column's place in the sheet and its tape if it has one.
    parts: Vec<(Padded, usize, Option<Arc<Tape>>)>,
    end: Padded,
}

/// A length of text, with at least `SHORT` bytes in all.
struct Padded(Vec<u8>, usize);

impl Padded {
    fn new(mut text: Vec<u8>) -> Self {
        let length = text.len();
        text.resize(length.max(SHORT), 0);
        Self(text, length)
    }
}

/// Adds the first `length` bytes of `text`.
#[inline(always)]
fn add(out: &mut Vec<u8>, text: &[u8], length: usize) {
    match text.first_chunk::<SHORT>() {
        Some(more) if length <= SHORT => {
            let end = out.len() + length;
            out.extend_from_slice(more);
            out.truncate(end);
        }
        _ => out.extend_from_slice(&text[..length]),
    }
}

impl Layout {
    fn new(sheet: &Sheet, style: &Style) -> Result<Self> {
        let (mut parts, mut text) = (Vec::new(), b"{".to_vec());
        for (place, (key, value)) in sheet.template().iter().enumerate() {
            let mut writer = Writer::new(&mut text, style, None);
            writer.separate(if place == 0 { "" } else { &style.item_separator });
            writer.key(key, 1)?;
            match sheet.column(place) {
                Some(column) => {
                    let tape = (column.store.clone() as Arc<dyn Any + Send + Sync>).downcast().ok();
                    parts.push((Padded::new(std::mem::take(&mut text)), place, tape));
                }
                None => writer.value(value, 1)?,
            }
        }
        text.push(b'}');
        Ok(Self { style: style.clone(), parts, end: Padded::new(text) })
    }
}

impl Writer<'_> {
    /// `None` if the record must be written as any object is. The style must have [`super::Spacing`].
    #[inline]
    pub(super) fn sheet_record(&mut self, sheet: &Sheet, record: u64) -> Option<Result<()>> {
        let layout = sheet.memo.get_or_init(|| Box::new(Layout::new(sheet, self.style).ok()));
        let layout = layout.downcast_ref::<Option<Layout>>()?.as_ref().filter(|layout| layout.style == *self.style)?;
        Some(dispatch(Record { writer: self, sheet, layout, record }))
    }

    #[inline(never)]
    fn cell(&mut self, column: &Column, record: u64) -> Result<()> {
        match column.store.plain(column.places[record as usize]) {
            Some((Type::Str, text)) => self.text(text),
            Some((_, digits)) => self.push(digits),
            None => self.value(&column.cell(record), 1)?,
        }
        Ok(())
    }
}

struct Record<'a, 'w> {
    writer: &'a mut Writer<'w>,
    sheet: &'a Sheet,
    layout: &'a Layout,
    record: u64,
}

impl Job for Record<'_, '_> {
    type Output = Result<()>;

    #[inline(always)]
    fn run<C: Chunk>(self) -> Result<()> {
        let Self { writer, sheet, layout, record } = self;
        for (Padded(before, length), column, tape) in &layout.parts {
            add(writer.out, before, *length);
            let column = sheet.column(*column).expect("it has a part");
            match (column.places[record as usize], tape) {
                (ABSENT, _) => writer.push("null"),
                (place, Some(tape)) => {
                    let token = place as usize;
                    let (text, length) = (&tape.text[tape.start(token)..], tape.between(token, token + 1).len());
                    let is_as_written = match tape.kind(token) {
                        b'"' | ESCAPED => !writer.style.ensure_ascii,
                        b'0'..=b'9' | b'-' | b'a'..=b'z' => is_canonical::<C>(text, length),
                        _ => false,
                    };
                    if is_as_written { add(writer.out, text, length) } else { writer.cell(column, record)? }
                }
                _ => writer.cell(column, record)?,
            }
        }
        add(writer.out, &layout.end.0, layout.end.1);
        Ok(())
    }
}
