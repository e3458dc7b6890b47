//! CSV: cut into blocks at the ends of records, and parsed in parallel.

mod layout;
mod scan;
mod table;

use std::sync::Arc;

use layout::Layout;
use scan::{Cell, Records};
use table::Table;
use tamis_core::{Batch, Chunks, Error, Lazy, LazyStore, Map, Result, Row, RowId, Value};

use super::blocks::{Block, Blocks, Cut};
use super::encoding::Encoding;
use super::header::{self, is_blank};
use super::input::Input;
use super::{Note, Reading};

/// How much of a file shows its layout.
const HEAD_BYTES: usize = 64 << 10;

#[derive(Clone)]
struct Parser {
    reading: Arc<Reading>,
    encoding: Encoding,
    sep: Arc<[u8]>,
    header: Option<Arc<Map>>,
}

pub fn chunks(mut input: Input, usual_sep: Option<&str>, reading: &Arc<Reading>) -> Result<Chunks> {
    let encoding = reading.encoding.apply(&mut input)?;
    let mut layout = Layout::of(&validated(input.peek(HEAD_BYTES)?).0, usual_sep, &reading.options)?;
    let sep: Arc<[u8]> = layout.sep.as_bytes().into();
    let (mut parser, mut blocks) =
        (Parser { reading: reading.clone(), encoding, sep: sep.clone(), header: None }, Blocks::new(input));
    Ok(Box::new(std::iter::from_fn(move || {
        let chunk = |block: Block| {
            let (start, parser) = (parser.preamble(&block, &mut layout)?, parser.clone());
            let line_bytes = parser.header.as_ref().map_or(0, |header| header.len()) * size_of::<Cell>();
            let line_bytes = line_bytes.min(size_of::<Cell>() * block.text.len() / (block.lines as usize + 1));
            Ok(block.chunk(line_bytes, move |block, batch| parser.parse(block, start, batch)))
        };
        blocks.next(|text, is_all| scan::cut(text, is_all, &sep), chunk)
    })))
}

/// The text with a letter in place of each byte that is not UTF-8, and where those stood.
fn validated(mut bytes: Vec<u8>) -> (String, Vec<u32>) {
    let (mut invalid, mut at) = (Vec::new(), 0);
    while let Err(error) = simdutf8::compat::from_utf8(&bytes[at..]) {
        at += error.valid_up_to();
        bytes[at] = b'x';
        invalid.push(at as u32);
    }
    // SAFETY: all before `at` was valid, and the loop ended when all after it was.
    (unsafe { String::from_utf8_unchecked(bytes) }, invalid)
}

fn left_open() -> Error {
    Error::row("a quote opens a cell on this line and none closes it")
        .hint("close it, and write a quote inside a cell twice; a cell holds at most 32 MiB")
}

/// Spreadsheets write a blank row as separators alone. A lone `""` is a cell.
#[inline]
fn is_blank_row(cells: &[Cell], text: &str, start: usize) -> bool {
    let starts_with_text = cells[0].bytes() > 0 && text.as_bytes()[cells[0].start()].is_ascii_alphanumeric();
    !starts_with_text
        && cells.iter().all(|cell| is_blank(&cell.text(text)))
        && (cells.len() > 1 || text.as_bytes()[start] != b'"')
}

impl Parser {
    /// Reads what `block` has of the skipped rows and the header. Returns where the records start.
    fn preamble(&mut self, block: &Block, layout: &mut Layout) -> Result<Cut> {
        let mut records = Records { text: &block.text, sep: &self.sep, at: 0, line: 0 };
        while !records.is_done() && (layout.skip > 0 || self.reading.options.header && self.header.is_none()) {
            let (start, id, mut cells) =
                (records.at, RowId::new(&block.split, block.first_line + records.line), Vec::new());
            let is_closed = records.next(&mut cells);
            if layout.skip > 0 {
                layout.skip -= 1;
                continue;
            }
            let place = format!("the header on line {}", id.ordinal + 1);
            let row = str::from_utf8(&block.text[start..records.at]).map_err(|_| self.encoding.misfit().at(&place))?;
            if !is_closed {
                return Err(left_open().at(place));
            }
            let names: Vec<_> = cells.iter().map(|cell| cell.after(start).text(row).into_owned()).collect();
            if !names.iter().all(|name| is_blank(name)) {
                if layout.has_title {
                    header::note_title(&self.reading, id.place());
                }
                let names = header::names(&names, &self.reading, id.place()).into_iter();
                self.header = Some(Arc::new(Map::from_distinct(names.map(|name| (name, Value::Null)).collect())));
            }
        }
        Ok(Cut { bytes: records.at, lines: records.line })
    }

    fn parse(self, block: Block, start: Cut, batch: &mut Batch) {
        let Block { text, split, first_line, .. } = block;
        let (text, invalid) = validated(text);
        let mut invalid = &invalid[invalid.partition_point(|&at| (at as usize) < start.bytes)..];
        let width = self.header.as_ref().map_or(usize::MAX, |header| header.len());
        let mut cells = Vec::with_capacity(batch.rows.capacity().saturating_mul(width).min(text.len() / 4));
        let (mut rows, mut surplus) = (Vec::with_capacity(batch.rows.capacity()), Vec::new());
        let mut records = Records { text: text.as_bytes(), sep: &self.sep, at: start.bytes, line: start.lines };
        while !records.is_done() {
            let (at, first, line) = (records.at, cells.len(), first_line + records.line);
            let is_closed = records.next(&mut cells);
            let undecoded = invalid.partition_point(|&at| (at as usize) < records.at);
            invalid = &invalid[undecoded..];
            let row = &cells[first..];
            let overflows = row.len() > width && !row[width..].iter().all(|cell| is_blank(&cell.text(&text)));
            let error = match () {
                _ if undecoded > 0 => Some(self.encoding.misfit()),
                _ if !is_closed => Some(left_open()),
                _ if overflows && self.reading.text_key.is_some() => Some(too_wide(row.len(), width)),
                _ if is_blank_row(row, &text, at) => None,
                _ => {
                    surplus.extend(overflows.then_some((line, row.len())));
                    rows.push((line, Table::row_place(first, row.len().min(width))));
                    continue;
                }
            };
            batch.unreadable.extend(error.map(|error| (RowId::new(&split, line), error)));
            cells.truncate(first);
        }
        for &(line, count) in &surplus {
            let error = too_wide(count, width);
            let message = format!("{}, so the last are left out; {}", error.message, error.hint.unwrap_or_default());
            self.reading.note(Note::Surplus, RowId::new(&split, line).place(), message);
        }
        let store: Arc<dyn LazyStore> = Arc::new(Table { text, cells, header: self.header });
        let row = |(line, place)| Row::new(RowId::new(&split, line), Value::Lazy(Lazy { store: store.clone(), place }));
        batch.rows.extend(rows.into_iter().map(row));
    }
}

fn too_wide(cells: usize, names: usize) -> Error {
    Error::row(format!("the row has {cells} cells and the header {names}"))
        .hint("put quotes around a cell that holds the separator, or give `sep` or `skip_rows`")
}
