//! A text's words, as the filters count them.

use std::cell::OnceCell;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::letters::Classes;
use crate::words::{is_chinese, is_han, segment};

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct Language {
    /// With `zh`, Chinese is segmented into words. Other text is always split at spaces, tabs and newlines.
    pub lang: String,
    /// Count the pieces of Data-Juicer's SentencePiece model instead. That needs the `datajuicer` extra.
    tokenization: bool,
}

impl Default for Language {
    fn default() -> Self {
        Self { lang: "en".to_owned(), tokenization: false }
    }
}

impl Language {
    pub fn split(&self) -> Split {
        if is_chinese(&self.lang) { Split::Chinese } else { Split::AtSpaces }
    }

    pub fn needs_juicer(&self) -> Option<String> {
        let reason = "`tokenization: true` counts a SentencePiece model's pieces (words, Chinese too, need no model)";
        self.tokenization.then(|| reason.to_owned())
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Split {
    AtSpaces,
    Chinese,
}

pub struct Words<'a> {
    split: Split,
    classes: &'static Classes,
    /// With any special characters still at their ends.
    pieces: Vec<&'a str>,
    lowered: OnceCell<Lowered>,
}

/// The words in lower case, one after another.
pub struct Lowered {
    letters: String,
    bounds: Vec<usize>,
}

impl Lowered {
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        self.bounds.windows(2).map(|ends| &self.letters[ends[0]..ends[1]])
    }
}

impl<'a> Words<'a> {
    pub fn new(text: &'a str, split: Split) -> Self {
        let (mut pieces, mut start) = (Vec::with_capacity(text.len().min(1 << 20) / 5), 0);
        let mut add = |piece: &'a str| match split {
            Split::Chinese => segment(piece, |word| pieces.push(word)),
            Split::AtSpaces => pieces.push(piece),
        };
        for (at, byte) in text.bytes().enumerate() {
            if matches!(byte, b' ' | b'\n' | b'\t') {
                if at > start {
                    add(&text[start..at]);
                }
                start = at + 1;
            }
        }
        add(&text[start..]);
        Self { split, classes: Classes::get(), pieces, lowered: OnceCell::new() }
    }

    /// Data-Juicer's special characters include three common Chinese ones, without which 上海 would be 海.
    #[inline]
    fn is_trimmed(&self, c: char) -> bool {
        self.classes.is_special(c) && !(self.split == Split::Chinese && is_han(c))
    }

    /// Whether a character is special may change with its case, so this is not always the number of `lowered`.
    pub fn count(&self) -> usize {
        self.pieces.iter().filter(|piece| !piece.chars().all(|c| self.is_trimmed(c))).count()
    }

    pub fn lowered(&self) -> &Lowered {
        self.lowered.get_or_init(|| {
            let mut letters = String::with_capacity(self.pieces.iter().map(|piece| piece.len()).sum());
            let mut bounds = Vec::with_capacity(self.pieces.len() + 1);
            bounds.push(0);
            for piece in &self.pieces {
                let start = letters.len();
                if piece.is_ascii() || piece.chars().all(|c| c.is_ascii() || is_han(c)) {
                    letters.push_str(piece.trim_matches(|c| self.is_trimmed(c)));
                } else {
                    letters.push_str(piece.to_lowercase().trim_matches(|c| self.is_trimmed(c)));
                }
                if letters.len() > start {
                    bounds.push(letters.len());
                }
            }
            letters.make_ascii_lowercase();
            Lowered { letters, bounds }
        })
    }
}
