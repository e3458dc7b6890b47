//! Cuts a file that is not one value per line into blocks of whole values, without parsing them.
//!
//! Quotes and brackets alone decide where valid values end. Once a value is certain to be broken, the next is taken
//! to start with the first line that is indented no further than that one was.

mod block;
mod brackets;
mod scan;

pub use block::{Block, Place};
use brackets::Brackets;
use scan::Scan;
use tamis_core::{Error, Result};

use crate::read::too_long;
use crate::scalar::without_trailing_space;
use crate::simd::{WIDTH, dispatch};
use crate::strings::{Escaping, Quoting};
use crate::{BOM, MAX_BYTES, is_space};

/// A block is handed out once its values take this many bytes.
const BLOCK_BYTES: usize = 1 << 17;
/// This much scanned input is kept, to see how a line is indented.
const LOOKED_BACK: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// The elements of one array.
    Array,
    /// Values one after another.
    Free,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum State {
    Free,
    BeforeArray,
    InArray {
        after_comma: bool,
    },
    AfterArray,
    /// Something unknown follows the array, which perhaps a broken element closed.
    Lost,
}

/// The value that has begun.
#[derive(Clone, Copy, Debug)]
struct Current {
    /// Its first byte in `input`, unless it grew too long and was let go.
    start: Option<usize>,
    place: Place,
    starts_line: bool,
    is_broken: bool,
}

#[derive(Debug)]
pub struct Splitter {
    /// What is not scanned yet, and before it the current value.
    input: Vec<u8>,
    scanned: usize,
    /// Of the first byte that is not scanned.
    place: Place,
    escaping: Escaping,
    quoting: Quoting,
    state: State,
    current: Option<Current>,
    brackets: Brackets,
    /// The column of the last list or object that began at the top level.
    margin: u64,
    block: Block,
}

impl Splitter {
    pub fn new(layout: Layout) -> Self {
        Self {
            input: Vec::new(),
            scanned: 0,
            place: Place { line: 1, column: 1 },
            escaping: Escaping::default(),
            quoting: Quoting::default(),
            state: if layout == Layout::Free { State::Free } else { State::BeforeArray },
            current: None,
            brackets: Brackets::default(),
            margin: u64::MAX,
            block: Block::default(),
        }
    }

    /// Takes the file's next bytes, best about 256 KB of them, and gives a block when one is full. An error means
    /// that the file is not of this layout at all.
    pub fn feed(&mut self, bytes: &[u8]) -> Result<Option<Block>> {
        self.input.extend_from_slice(bytes);
        let first = || self.input.iter().find(|&byte| !is_space(*byte) && !BOM.contains(byte));
        if self.state == State::BeforeArray && first().is_some_and(|&byte| byte != b'[') {
            return Err(not_an_array());
        }
        self.block.text.reserve(bytes.len() + bytes.len() / 16);
        dispatch(Scan(self));
        let mut done = self.scanned.saturating_sub(LOOKED_BACK);
        if let Some(current) = &mut self.current {
            let kept = current.start.filter(|start| self.scanned - start <= MAX_BYTES);
            done = kept.map_or(done, |start| start.min(done));
            current.start = kept.map(|start| start - done);
        }
        if done > 0 {
            self.input.drain(..done);
            self.scanned -= done;
            self.input.shrink_to(2 * (self.input.len() + bytes.len()));
        }
        Ok((self.block.size() >= BLOCK_BYTES).then(|| std::mem::take(&mut self.block)))
    }

    /// The last block. If the file is cut short, the block ends with an error that says so.
    pub fn finish(mut self) -> Block {
        self.input.resize(self.scanned + WIDTH, b' ');
        dispatch(Scan(&mut self));
        let is_whole = self.brackets.are_closed()
            && !self.quoting.is_inside()
            && (self.state == State::Free || matches!(self.previous(self.scanned), b'"' | b']' | b'}'));
        if is_whole {
            self.end(self.scanned);
        }
        let cut =
            |message: String| Error::row(message).hint("see if it was cut short, or a bracket or quote is missing");
        let (place, error) = match (self.current, self.state) {
            (Some(Current { place, .. }), _) => {
                let (column, last) = (place.column, self.place.line);
                (place, cut(format!("the file ends, on line {last}, inside the value that starts at column {column}")))
            }
            (None, State::InArray { .. }) => (self.place, cut("the file ends before its array is closed".into())),
            (None, State::BeforeArray) => (self.place, not_an_array()),
            _ => return self.block,
        };
        self.block.is_cut_short = matches!(self.state, State::InArray { .. });
        self.block.push_fault(place, error);
        self.block
    }

    /// The last byte before `at` that is not a space.
    fn previous(&self, at: usize) -> u8 {
        without_trailing_space(&self.input[..at]).last().copied().unwrap_or(b'[')
    }

    fn starts_line(&self, at: usize) -> bool {
        self.input[..at].iter().rfind(|byte| !matches!(byte, b' ' | b'\t')) == Some(&b'\n')
    }

    fn starts_line_within_margin(&self, at: usize, place: Place) -> bool {
        place.column <= self.margin && self.starts_line(at)
    }

    fn end(&mut self, at: usize) {
        match self.current.take() {
            Some(Current { start: Some(start), place, .. }) if at - start <= MAX_BYTES => {
                self.block.push(place, without_trailing_space(&self.input[start..at]));
            }
            Some(Current { place, .. }) => self.block.push_fault(place, too_long()),
            None => {}
        }
    }

    fn is_broken(&self) -> bool {
        self.current.is_some_and(|current| current.is_broken)
    }

    fn mark_broken(&mut self) {
        self.current.iter_mut().for_each(|current| current.is_broken = true);
    }

    /// Takes the byte at `at` as part of the current value, or as the start of one.
    fn take(&mut self, at: usize, place: Place) {
        let is_opener = matches!(self.input[at], b'[' | b'{');
        if is_opener && self.current.is_none() {
            self.margin = place.column;
        }
        if self.current.is_none() {
            self.current =
                Some(Current { start: Some(at), place, starts_line: self.starts_line(at), is_broken: false });
        }
        if is_opener {
            self.brackets.open(self.input[at]);
        }
    }

    #[inline(always)]
    fn inner_bracket(&mut self, at: usize, place: Place) {
        let byte = self.input[at];
        if matches!(byte, b']' | b'}') {
            if !self.brackets.close(byte) {
                self.mark_broken();
            } else if self.brackets.are_closed() && self.state == State::Free {
                self.end(at + 1);
            }
        } else if self.starts_line_within_margin(at, place)
            && (self.is_broken() || !self.brackets.allow_value_after(self.previous(at)))
        {
            self.end(at);
            self.brackets = Brackets::default();
            self.take(at, place);
        } else {
            self.brackets.open(byte);
        }
    }

    /// A byte at the top level of a file of values.
    fn free_byte(&mut self, at: usize, place: Place) {
        let byte = self.input[at];
        let is_stray = matches!(byte, b',' | b':' | b']' | b'}');
        if !self.is_broken() {
            if is_space(byte) || matches!(byte, b'[' | b'{') {
                self.end(at);
            }
        } else if !is_stray && !is_space(byte) {
            // What follows a value that closed too early is its inside, and must not pass for records.
            let start = self.current.and_then(|current| current.start);
            let after_comma = || start.is_some_and(|start| without_trailing_space(&self.input[start..at]) == b",");
            if self.starts_line_within_margin(at, place) || byte == b'{' && after_comma() {
                self.end(at);
            }
        }
        if !is_space(byte) && !self.is_broken() {
            self.take(at, place);
        }
        if is_stray {
            self.mark_broken();
        }
    }

    /// A byte at the top level of an array's file, which is not a space.
    fn array_byte(&mut self, at: usize, place: Place) {
        let byte = self.input[at];
        // What follows an element that closed too early is its inside, and must not pass for records.
        if self.state == State::Lost || self.current.is_some_and(|current| current.is_broken && current.starts_line) {
            if !matches!(byte, b'[' | b'{' | b']') || !self.starts_line_within_margin(at, place) {
                return;
            }
            self.end(at);
            self.state = State::InArray { after_comma: false };
        }
        let is_empty = self.current.is_none();
        let fault =
            |cause: &str| Error::row(format!("the array is not valid JSON: {cause} at column {}", place.column));
        match (self.state, byte) {
            (State::BeforeArray, b'[') => self.state = State::InArray { after_comma: false },
            (State::InArray { after_comma }, b',' | b']') => {
                if is_empty && (after_comma || byte == b',') {
                    self.block.push_fault(place, fault("a value is missing"));
                }
                self.end(at);
                self.state = if byte == b',' { State::InArray { after_comma: true } } else { State::AfterArray };
            }
            (State::InArray { .. }, b'[' | b'{') if !is_empty && matches!(self.previous(at), b']' | b'}') => {
                self.end(at);
                self.block.push_fault(place, fault("a comma is missing"));
                self.take(at, place);
            }
            (State::InArray { .. }, _) => {
                self.take(at, place);
                if matches!(byte, b'}' | b':') {
                    self.mark_broken();
                }
            }
            (State::AfterArray, b',' | b'[') => {
                self.block.push_fault(place, fault("it is closed, but more elements follow"));
                self.state = State::InArray { after_comma: byte == b',' };
            }
            (State::AfterArray, _) => {
                self.block.push_fault(place, fault("it is closed, so what follows was skipped, starting"));
                self.state = State::Lost;
            }
            _ => {}
        }
    }
}

fn not_an_array() -> Error {
    Error::row("the file does not hold a JSON array").hint("read it with JsonLine, JsonFree or Json")
}
