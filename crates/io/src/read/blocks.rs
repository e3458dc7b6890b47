//! Reads a text in blocks of whole records.

use std::sync::Arc;

use memchr::{memchr, memchr_iter, memchr2, memrchr};
use tamis_core::{Batch, Bookmark, Chunk, Error, ErrorKind, Part, Result, Row, Split};

use super::input::Input;
use super::{BLOCK_BYTES, failed};

const MAX_RECORD_BYTES: usize = 256 << 20;

/// The start of a text that holds whole records.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cut {
    pub bytes: usize,
    pub lines: u64,
}

pub struct Block {
    pub text: Vec<u8>,
    /// Each block has its own, so that threads do not count references to the same one.
    pub split: Arc<Split>,
    /// From 0.
    pub first_line: u64,
    pub lines: u64,
    done: f64,
    start: Option<Bookmark>,
}

impl Block {
    /// `line_bytes` is the memory that each line adds once it is parsed, besides its row.
    pub fn chunk(self, line_bytes: usize, parse: impl FnOnce(Self, &mut Batch) + Send + 'static) -> Chunk {
        let (rows, done, start) = (self.lines as usize + 1, self.done, self.start);
        let bytes = self.text.capacity() + rows * (size_of::<Row>() + line_bytes);
        let parse = move || {
            let mut batch = Batch { rows: Vec::with_capacity(rows), unreadable: Vec::new() };
            parse(self, &mut batch);
            Ok(batch)
        };
        Chunk { start, ..Chunk::new(parse, bytes, done) }
    }
}

pub struct Blocks {
    input: Input,
    progress: Box<dyn Fn() -> f64 + Send>,
    pending: Vec<u8>,
    line: u64,
    /// How the input ended, once it has.
    end: Option<Result<()>>,
    /// Whether the rest of an overlong line is being passed over.
    skipping: bool,
    /// What the first reading must have, to cut as an earlier one did.
    ahead: Option<usize>,
}

impl Blocks {
    pub fn new(input: Input) -> Self {
        let progress = Box::new(input.progress());
        Self { progress, input, pending: Vec::new(), line: 0, end: None, skipping: false, ahead: None }
    }

    /// Goes on from where a block of an earlier reading started.
    pub fn starting_at(mut input: Input, start: Bookmark) -> Result<Self> {
        input.go_to(start.byte)?;
        Ok(Self { line: start.line, ahead: Some(start.ahead as usize), ..Self::new(input) })
    }

    /// Reads at least a block, or a line from a pipe. The steps grow, so that a long record is searched few times.
    fn fill(&mut self) {
        let held = self.pending.len();
        let wanted = self.ahead.take().unwrap_or(BLOCK_BYTES.max(held / 4));
        while self.end.is_none() {
            self.end = self.input.fill(&mut self.pending, wanted).map(|ended| ended.then_some(())).transpose();
            if held < BLOCK_BYTES || self.pending.len() >= held + wanted || self.pending.ends_with(b"\n") {
                break;
            }
        }
    }

    /// The next chunk. `cut` is given the text so far, and whether that is all.
    pub fn next(
        &mut self,
        mut cut: impl FnMut(&mut [u8], bool) -> Cut,
        chunk: impl FnOnce(Block) -> Result<Chunk>,
    ) -> Option<Result<Chunk>> {
        loop {
            self.fill();
            if self.skipping {
                self.skip_line();
            }
            let Cut { bytes, lines } = cut(&mut self.pending, matches!(self.end, Some(Ok(()))));
            if bytes > 0 {
                return Some(chunk(self.take(bytes, lines)));
            }
            let error = match &mut self.end {
                Some(end) => std::mem::replace(end, Ok(())).err()?,
                None if self.pending.len() <= MAX_RECORD_BYTES => continue,
                None => Error::row("the line is longer than the limit of 256 MiB")
                    .hint("put one record on each line, or read a JSON array with `JsonArray`"),
            };
            let (line, read_nothing) = (self.line, self.line == 0 && self.end.is_some());
            self.line += memchr_iter(b'\n', &std::mem::take(&mut self.pending)).count() as u64;
            self.skipping = true;
            let alone = error.kind == ErrorKind::Row && !read_nothing;
            let part = if self.end.is_some() { Part::Unreadable } else { Part::Lines };
            return Some(if alone { Ok(failed(self.input.split(part), line, error)) } else { Err(error) });
        }
    }

    fn skip_line(&mut self) {
        let end = memchr2(b'\n', b'\r', &self.pending);
        let length =
            end.map_or(self.pending.len(), |end| end + 1 + usize::from(self.pending[end..].starts_with(b"\r\n")));
        self.pending.drain(..length);
        self.skipping = end.is_none();
        self.line += u64::from(end.is_some());
    }

    fn take(&mut self, bytes: usize, lines: u64) -> Block {
        let (line, ahead) = (self.line, self.pending.len() as u32);
        let start = self.input.position().map(|end| Bookmark { byte: end - u64::from(ahead), line, ahead });
        // The thread that reads the next block gives it room, from the memory that it has just used.
        let tail = self.pending[bytes..].to_vec();
        let mut text = std::mem::replace(&mut self.pending, tail);
        text.truncate(bytes);
        if text.capacity() / 2 > bytes {
            text.shrink_to_fit();
        }
        let first_line = self.line;
        self.line += lines;
        Block {
            text,
            split: Arc::new(self.input.split(Part::Lines)),
            first_line,
            lines,
            done: (self.progress)(),
            start,
        }
    }
}

/// Turns each carriage return that ends a line by itself into a line feed. One that comes last may be half of a pair.
pub fn mend_returns(text: &mut [u8]) {
    let mut at = 0;
    while let Some(found) = memchr(b'\r', &text[at..]) {
        at += found + 1;
        if text.get(at).is_some_and(|&next| next != b'\n') {
            text[at - 1] = b'\n';
        }
    }
}

/// Cuts after the last line feed, or where there is none, after the last carriage return.
pub fn cut_lines(text: &mut [u8], is_all: bool) -> Cut {
    if memchr(b'\n', text).is_none() {
        mend_returns(text);
    }
    let bytes = if is_all { text.len() } else { memrchr(b'\n', text).map_or(0, |end| end + 1) };
    Cut { bytes, lines: bytecount::count(&text[..bytes], b'\n') as u64 }
}
