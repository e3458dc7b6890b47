//! The values that a splitter has cut out, ready to be parsed on another thread.

use tamis_core::Error;

use crate::explain::Origin;
use crate::read::{END, parse_one};

/// Whole values, for [`crate::parse_values`].
#[derive(Debug, Default)]
pub struct Block {
    /// Each piece's text, followed by `END`.
    pub(crate) text: Vec<u8>,
    pub(crate) pieces: Vec<Piece>,
    /// Whether it ends with the fault of an array that is never closed.
    pub is_cut_short: bool,
}

#[derive(Debug)]
pub(crate) struct Piece {
    pub place: Place,
    /// What is given in place of its value.
    pub fault: Option<Box<Error>>,
}

/// Both count from 1, and the column counts characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub line: u64,
    pub column: u64,
}

impl Block {
    /// Its bytes.
    pub fn size(&self) -> usize {
        self.text.len()
    }

    /// The most values and errors that it will give.
    pub fn count(&self) -> usize {
        self.pieces.len()
    }

    pub(super) fn push(&mut self, place: Place, text: &[u8]) {
        if memchr::memchr(END, text).is_some() {
            let error = parse_one(text.into(), Origin::Part(place)).expect_err("JSON has no place for the byte");
            return self.push_fault(place, error);
        }
        self.text.reserve(text.len() + 1);
        self.text.extend_from_slice(text);
        self.text.push(END);
        self.pieces.push(Piece { place, fault: None });
    }

    pub(super) fn push_fault(&mut self, place: Place, error: Error) {
        // Its text only has to be other than blank.
        self.text.extend([b'0', END]);
        self.pieces.push(Piece { place, fault: Some(error.into()) });
    }
}
