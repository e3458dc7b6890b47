//! Writes the records of a sheet, whose keys and constants are encoded once for all of them.

use std::any::Any;

use tamis_core::{ABSENT, Column, Glance, Result, Sheet};

use super::Writer;
use crate::Style;
use crate::scalar::is_canonical;
use crate::scan::ESCAPED;
use crate::simd::{Chunk, Job, WIDTH, dispatch};
use crate::tape::{Tape, token};

/// The lengths of copies that are fixed, which is much quicker than a copy of any length.
const SHORT: usize = 32;
const LONG: usize = WIDTH;

/// Gives for each record what [`super::write`] would.
pub struct SheetWriter<'a> {
    style: &'a Style,
    parts: Vec<Part<'a>>,
    end: Padded,
}

struct Part<'a> {
    before: Padded,
    column: &'a Column,
    /// The text of the column's tape, if it has one.
    text: &'a [u8],
    /// For each record, the start and length in `text` of a cell that is spelled as it is to be written, or zeros.
    spellings: Vec<(u32, u32)>,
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

/// Adds to a vector, and keeps its length in a register meanwhile.
struct Appender<'a> {
    out: &'a mut Vec<u8>,
    length: usize,
}

impl Appender<'_> {
    /// Adds the first `length` bytes of `text`.
    #[inline(always)]
    fn add<const FIXED: usize>(&mut self, text: &[u8], length: usize) {
        match text.first_chunk::<FIXED>() {
            Some(more) if length <= FIXED && self.length + FIXED <= self.out.capacity() => {
                // SAFETY: the vector has the room.
                unsafe { self.out.as_mut_ptr().add(self.length).cast::<[u8; FIXED]>().write(*more) };
                self.length += length;
            }
            _ => self.with_vector(|out| out.extend_from_slice(&text[..length])),
        }
    }

    #[inline(always)]
    fn with_vector<T>(&mut self, work: impl FnOnce(&mut Vec<u8>) -> T) -> T {
        // SAFETY: `add` has written up to there.
        unsafe { self.out.set_len(self.length) };
        let result = work(self.out);
        self.length = self.out.len();
        result
    }
}

impl<'a> SheetWriter<'a> {
    /// `None` if the style indents or sorts, or a key or a constant cannot be written.
    pub fn new(sheet: &'a Sheet, style: &'a Style) -> Option<Self> {
        let (mut parts, mut pending) = (Vec::new(), b"{".to_vec());
        for (place, (key, value)) in sheet.template().iter().enumerate() {
            let mut writer = Writer::new(&mut pending, style, None);
            writer.spacing?;
            writer.separate(if place == 0 { "" } else { &style.item_separator });
            writer.key(key, 1).ok()?;
            let Some(column) = sheet.column(place) else {
                writer.value(value, 1).ok()?;
                continue;
            };
            let (text, spellings) = match (&*column.store as &dyn Any).downcast_ref::<Tape>() {
                Some(tape) => (&tape.text[..], dispatch(Spellings { tape, places: &column.places, style })),
                None => Default::default(),
            };
            parts.push(Part { before: Padded::new(std::mem::take(&mut pending)), column, text, spellings });
        }
        pending.push(b'}');
        Some(Self { style, parts, end: Padded::new(pending) })
    }

    /// Appends a record. After an error part of it may have been written.
    #[inline]
    pub fn write(&self, out: &mut Vec<u8>, record: u64) -> Result<()> {
        let mut out = Appender { length: out.len(), out };
        for Part { before, column, text, spellings } in &self.parts {
            let (start, length) = spellings.get(record as usize).copied().unwrap_or_default();
            out.add::<SHORT>(&before.0, before.1);
            match length {
                0 => out.with_vector(|out| self.cell(out, column, record))?,
                _ => out.add::<LONG>(&text[start as usize..], length as usize),
            }
        }
        out.add::<SHORT>(&self.end.0, self.end.1);
        out.with_vector(|_| Ok(()))
    }

    #[inline(never)]
    fn cell(&self, out: &mut Vec<u8>, column: &Column, record: u64) -> Result<()> {
        let mut writer = Writer { out, style: self.style, spacing: None, sink: None };
        match column.places[record as usize] {
            ABSENT => writer.push("null"),
            place => match column.store.glance(place) {
                Glance::Text(text) => writer.text(text),
                Glance::Int(number) => writer.push(itoa::Buffer::new().format(number)),
                _ => Writer::new(out, self.style, None).value(&column.cell(record), 1)?,
            },
        }
        Ok(())
    }
}

/// A column's cells are mostly of one kind, so branches are predicted better here than from record to record.
struct Spellings<'a> {
    tape: &'a Tape,
    places: &'a [u64],
    style: &'a Style,
}

impl Job for Spellings<'_> {
    type Output = Vec<(u32, u32)>;

    #[inline(always)]
    fn run<C: Chunk>(self) -> Self::Output {
        let Self { tape, places, style } = self;
        let mut spellings = vec![(0, 0); places.len()];
        for (spelling, &place) in spellings.iter_mut().zip(places) {
            let token = token(place);
            let Some(&kind) = tape.index.kinds.get(token) else { continue };
            let (start, length) = (tape.start(token), tape.between(token, token + 1).len());
            let is_as_written = match kind {
                b'"' | ESCAPED => !style.ensure_ascii,
                b'0'..=b'9' | b'-' | b'a'..=b'z' => is_canonical::<C>(&tape.text[start..], length),
                _ => false,
            };
            if is_as_written {
                *spelling = (start as u32, length as u32);
            }
        }
        spellings
    }
}
