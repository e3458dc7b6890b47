//! The syntax of CSV, as Python's `csv` module reads it, except that a quote left open costs only its line.

use std::borrow::Cow;

use memchr::{memchr2, memchr3, memrchr2};
use wide::u8x16;

use crate::read::blocks::Cut;

/// A quote that is not closed within so many bytes is taken to be left open.
const MAX_QUOTED_BYTES: usize = 32 << 20;
/// The end of a longer cell is found sooner by a search of its own.
const SHORT_CELL_BYTES: usize = 96;

/// Where a cell's text is in its block.
#[derive(Clone, Copy, Debug)]
pub struct Cell(pub u64);

impl Cell {
    /// The text starts with its opening quote, and has quotes to be taken out.
    const QUOTED: u64 = 1 << 62;

    #[inline]
    fn new(start: usize, end: usize, quoted: bool) -> Self {
        Self((u64::from(quoted) * Self::QUOTED) | ((start as u64) << 31) | (end - start) as u64)
    }

    #[inline]
    pub fn start(self) -> usize {
        (self.0 >> 31) as usize & 0x7fff_ffff
    }

    /// In the file.
    #[inline]
    pub fn bytes(self) -> usize {
        self.0 as usize & 0x7fff_ffff
    }

    /// The same cell in a text that starts `offset` bytes later.
    pub fn after(self, offset: usize) -> Self {
        Self(self.0 - ((offset as u64) << 31))
    }

    /// Its text, unless that has quotes to be taken out.
    #[inline]
    pub fn plain(self, block: &str) -> Option<&str> {
        (self.0 & Self::QUOTED == 0).then(|| &block[self.start()..][..self.bytes()])
    }

    #[inline]
    pub fn text(self, block: &str) -> Cow<'_, str> {
        self.plain(block).map_or_else(|| unquoted(&block[self.start()..][..self.bytes()]).into(), Cow::Borrowed)
    }
}

fn unquoted(cell: &str) -> String {
    let (mut text, mut rest) = (String::with_capacity(cell.len()), &cell[1..]);
    while let Some(quote) = memchr::memchr(b'"', rest.as_bytes()) {
        let doubled = rest[quote + 1..].starts_with('"');
        text.push_str(&rest[..quote + usize::from(doubled)]);
        rest = &rest[quote + 1 + usize::from(doubled)..];
        if !doubled {
            break;
        }
    }
    text + rest
}

enum Quote {
    Closed {
        /// Just after the closing quote.
        end: usize,
        lines: u64,
        has_doubled: bool,
    },
    LeftOpen,
    /// The text ends first.
    Unknown,
}

/// Just after the line end at `at`.
#[inline]
fn past_line_end(text: &[u8], at: usize) -> usize {
    at + 1 + usize::from(text[at..].starts_with(b"\r\n"))
}

fn next_line(text: &[u8], at: usize) -> usize {
    memchr2(b'\n', b'\r', &text[at..]).map_or(text.len(), |end| past_line_end(text, at + end))
}

#[inline]
fn ends_cell(rest: &[u8], sep: &[u8]) -> bool {
    rest.first().is_none_or(|&next| matches!(next, b'\n' | b'\r') || next == sep[0] && is_sep(rest, sep))
}

/// For a text that starts with the first byte of `sep`.
#[inline]
fn is_sep(rest: &[u8], sep: &[u8]) -> bool {
    sep.len() == 1 || rest.starts_with(sep)
}

/// Follows the quote that opens at `open`.
#[inline]
fn quote(text: &[u8], open: usize, sep: &[u8]) -> Quote {
    let (mut at, mut lines, mut has_doubled) = (open + 1, 0, false);
    let reach = text.len().min(open + MAX_QUOTED_BYTES);
    while let Some(found) = memchr3(b'"', b'\n', b'\r', &text[at.min(reach)..reach]) {
        at += found;
        if text[at] != b'"' {
            (at, lines) = (past_line_end(text, at), lines + 1);
        } else if text.get(at + 1) == Some(&b'"') {
            (at, has_doubled) = (at + 2, true);
        } else {
            // A quote on a later line that does not end a cell opens one of another row.
            let rest = &text[at + 1..];
            let spaces = || rest.iter().take_while(|&&byte| byte == b' ').count();
            let closes = lines == 0 || ends_cell(rest, sep) || ends_cell(&rest[spaces()..], sep);
            return if closes { Quote::Closed { end: at + 1, lines, has_doubled } } else { Quote::LeftOpen };
        }
    }
    if reach < text.len() { Quote::LeftOpen } else { Quote::Unknown }
}

/// Finds `byte` or a line end. Most cells are short, so eight bytes are tried before a search that is slow to start.
#[inline(always)]
fn find_near(byte: u8, text: &[u8]) -> Option<usize> {
    const ONES: u64 = u64::MAX / 255;
    if let Some(word) = text.first_chunk().map(|word| u64::from_le_bytes(*word)) {
        // The lowest byte that is zero gets its high bit set, and none below it does.
        let zeros =
            |wanted: u8| (word ^ (ONES * u64::from(wanted))).wrapping_sub(ONES) & !(word ^ (ONES * u64::from(wanted)));
        if let found @ 1.. = (zeros(byte) | zeros(b'\n') | zeros(b'\r')) & (ONES << 7) {
            return Some(found.trailing_zeros() as usize / 8);
        }
    }
    memchr3(byte, b'\n', b'\r', text)
}

/// Finds the end of the last whole record, looking only at quotes and line ends.
pub fn cut(text: &[u8], is_all: bool, sep: &[u8]) -> Cut {
    // A carriage return that comes last may be half of a pair.
    let sure = text.strip_suffix(b"\r").unwrap_or(text);
    let text = if is_all { text } else { &text[..memrchr2(b'\n', b'\r', sure).map_or(0, |end| end + 1)] };
    let (mut cut, mut at, mut lines) = (Cut::default(), 0, 0);
    while let Some(found) = memchr3(b'"', b'\n', b'\r', &text[at..]) {
        let found = at + found;
        let opens = || found == cut.bytes || text[found - 1] == sep[sep.len() - 1] && text[at..found].ends_with(sep);
        if text[found] != b'"' {
            (at, lines) = (past_line_end(text, found), lines + 1);
            cut = Cut { bytes: at, lines };
        } else if !opens() {
            at = found + 1;
        } else {
            match quote(text, found, sep) {
                Quote::Closed { end, lines: inside, .. } => (at, lines) = (end, lines + inside),
                Quote::Unknown if !is_all => return cut,
                _ => at = memchr2(b'\n', b'\r', &text[found..]).map_or(text.len(), |end| found + end),
            }
        }
    }
    if is_all { Cut { bytes: text.len(), lines } } else { cut }
}

/// A place in a text of whole records.
pub struct Records<'a> {
    pub text: &'a [u8],
    pub sep: &'a [u8],
    pub at: usize,
    /// The lines before `at`.
    pub line: u64,
}

impl Records<'_> {
    pub fn is_done(&self) -> bool {
        self.at == self.text.len()
    }

    /// Appends the cells of the next record. Returns false if it has a quote left open, and goes to the next line.
    #[inline]
    pub fn next(&mut self, cells: &mut Vec<Cell>) -> bool {
        let (text, sep) = (self.text, self.sep);
        loop {
            if let [sep] = *sep {
                self.short_cells(sep, cells);
            }
            let start = self.at;
            let end;
            if text.get(start) == Some(&b'"') {
                let Quote::Closed { end: closed, lines, has_doubled } = quote(text, start, sep) else {
                    (self.at, self.line) = (next_line(text, start), self.line + 1);
                    return false;
                };
                self.line += lines;
                end = if ends_cell(&text[closed..], sep) { closed } else { self.cell_end(closed) };
                let is_simple = end == closed && !has_doubled;
                cells.push(if is_simple { Cell::new(start + 1, end - 1, false) } else { Cell::new(start, end, true) });
            } else {
                end = self.cell_end(start);
                cells.push(Cell::new(start, end, false));
            }
            match text.get(end) {
                None => self.at = end,
                Some(b'\n' | b'\r') => (self.at, self.line) = (past_line_end(text, end), self.line + 1),
                Some(_) => {
                    self.at = end + sep.len();
                    continue;
                }
            }
            return true;
        }
    }

    /// Appends the cells that `sep` ends, several at a time, up to a quote, a line end or a long cell.
    #[inline(always)]
    fn short_cells(&mut self, sep: u8, cells: &mut Vec<Cell>) {
        let (mut window, mut start) = (self.at, self.at);
        while let Some(&bytes) = self.text[window..].first_chunk() {
            let equal = |byte| u8x16::from_array(bytes).simd_eq(u8x16::splat(byte));
            let stops = (equal(b'"') | equal(b'\n') | equal(b'\r')).to_bitmask();
            let mut ends = equal(sep).to_bitmask() & stops.wrapping_sub(1) & !stops;
            while ends != 0 {
                let end = window + ends.trailing_zeros() as usize;
                cells.push(Cell::new(start, end, false));
                (start, ends) = (end + 1, ends & (ends - 1));
            }
            window += bytes.len();
            if stops != 0 || window - start > SHORT_CELL_BYTES {
                break;
            }
        }
        self.at = start;
    }

    #[inline(always)]
    fn cell_end(&self, mut at: usize) -> usize {
        while let Some(found) = find_near(self.sep[0], &self.text[at..]) {
            at += found;
            if self.text[at] != self.sep[0] || is_sep(&self.text[at..], self.sep) {
                return at;
            }
            at += 1;
        }
        self.text.len()
    }
}
