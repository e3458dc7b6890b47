//! Cuts a file that is not one value per line into blocks of whole values, without parsing them.

use std::ops::Range;

use tamis_core::{Error, Result};

use crate::{BOM, MAX_BYTES, MAX_DEPTH, is_space};

/// A block is handed out once its values take this many bytes.
const BLOCK_BYTES: usize = 1 << 18;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// The elements of one array.
    Array,
    /// Values one after another.
    Free,
}

/// Whole values, for [`crate::parse_values`].
#[derive(Debug, Default)]
pub struct Block {
    pub(crate) text: Vec<u8>,
    pub(crate) pieces: Vec<Piece>,
}

impl Block {
    /// Its bytes.
    pub fn size(&self) -> usize {
        self.text.len()
    }

    /// How many values and errors it will give.
    pub fn count(&self) -> usize {
        self.pieces.len()
    }
}

#[derive(Debug)]
pub(crate) struct Piece {
    pub line: u64,
    /// The text of a value, or a fault between values.
    pub place: Result<Range<usize>, Box<Error>>,
}

#[derive(Debug)]
pub struct Splitter {
    layout: Layout,
    block: Block,
    at: usize,
    line: u64,
    start: Option<(usize, u64)>,
    depth: usize,
    in_text: bool,
    opened: bool,
    closed: bool,
}

impl Splitter {
    pub fn new(layout: Layout) -> Self {
        let _ = (MAX_BYTES, MAX_DEPTH);
        let (block, opened) = (Block::default(), layout == Layout::Free);
        Self { layout, block, at: 0, line: 1, start: None, depth: 0, in_text: false, opened, closed: false }
    }

    /// Takes the file's next bytes, best about 256 KB of them, and gives a block when one is full. An error means
    /// that the file is not of this layout at all.
    pub fn feed(&mut self, bytes: &[u8]) -> Result<Option<Block>> {
        self.block.text.extend_from_slice(bytes);
        while let Some(&byte) = self.block.text.get(self.at) {
            match byte {
                b'\\' if self.in_text => self.at += 1,
                b'"' if self.in_text => self.in_text = false,
                b'\n' if self.in_text => self.in_text = false,
                _ if self.in_text => {}
                _ if self.depth == 0 && self.start.is_none() && (is_space(byte) || BOM.contains(&byte)) => {}
                b'[' if !self.opened => self.opened = true,
                _ if !self.opened => return Err(Error::row("the file does not hold an array")),
                b',' | b']' if self.depth == 0 && self.layout == Layout::Array => {
                    self.end(self.at);
                    self.closed = byte == b']';
                }
                _ if self.depth == 0 && self.layout == Layout::Free && is_space(byte) => self.end(self.at),
                _ => {
                    self.start.get_or_insert((self.at, self.line));
                    match byte {
                        b'"' => self.in_text = true,
                        b'[' | b'{' => self.depth += 1,
                        b']' | b'}' => {
                            self.depth = self.depth.saturating_sub(1);
                            if self.depth == 0 && self.layout == Layout::Free {
                                self.end(self.at + 1);
                            }
                        }
                        _ => {}
                    }
                }
            }
            self.line += u64::from(byte == b'\n');
            self.at += 1;
        }
        let whole = self.start.map_or(self.block.text.len(), |(start, _)| start);
        if whole < BLOCK_BYTES {
            return Ok(None);
        }
        self.at -= whole;
        self.start.iter_mut().for_each(|(start, _)| *start = 0);
        let rest = Block { text: self.block.text.split_off(whole), pieces: Vec::new() };
        Ok(Some(std::mem::replace(&mut self.block, rest)))
    }

    fn end(&mut self, end: usize) {
        self.block.pieces.extend(self.start.take().map(|(start, line)| Piece { line, place: Ok(start..end) }));
    }

    /// The last block. If the file is cut short, the block ends with an error that says so.
    pub fn finish(mut self) -> Block {
        self.end(self.block.text.len());
        if self.layout == Layout::Array && !self.closed {
            let place = Err(Error::row("the file ends before its array does").into());
            self.block.pieces.push(Piece { line: self.line, place });
        }
        self.block
    }
}
