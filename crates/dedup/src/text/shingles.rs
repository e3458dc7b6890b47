//! Divides a text into tokens, and gives each run of so many.

use std::collections::VecDeque;

use fancy_regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tamis_core::{Build, Error, Result, Row};
use tamis_text::words::{is_chinese, is_mostly_chinese, segment};
use unicode_general_category::get_general_category;

use super::{lowered, with_text};

const WIDEST: usize = 1024;

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Tokenization {
    Space,
    Punctuation,
    Character,
    Sentencepiece,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default = "Shingling::<WINDOW>::default")]
pub struct Shingling<const WINDOW: usize> {
    /// What a text is divided into: words at spaces, the stretches between punctuation, or characters.
    pub tokenization: Tokenization,
    /// The tokens in a shingle. A text with fewer is one shingle.
    window_size: usize,
    /// Whether texts are compared in lower case.
    lowercase: bool,
    /// A regular expression whose matches are left out.
    ignore_pattern: Option<String>,
    /// With `zh`, `space` also divides Chinese into its words.
    lang: String,
}

impl<const WINDOW: usize> Default for Shingling<WINDOW> {
    fn default() -> Self {
        let (tokenization, lang) = (Tokenization::Space, "en".to_owned());
        Self { tokenization, window_size: WINDOW, lowercase: true, ignore_pattern: None, lang }
    }
}

impl<const WINDOW: usize> Shingling<WINDOW> {
    pub fn build(self, build: &mut Build) -> Shingler {
        let Self { tokenization, window_size: width, lowercase, ignore_pattern, lang } = self;
        build.require((1..=WIDEST).contains(&width), "window_size", format!("from 1 to {WIDEST}"));
        let rule = "`space`, `punctuation` or `character`";
        build.require(tokenization != Tokenization::Sentencepiece, "tokenization", rule);
        let ignored = ignore_pattern.filter(|pattern| !pattern.is_empty()).and_then(|pattern| {
            let mistake = |cause| Error::usage(format!("`ignore_pattern` is no regular expression: {cause}"));
            Regex::new(&pattern).map_err(|cause| build.refuse("ignore_pattern", mistake(cause))).ok()
        });
        let key = build.settings.text_key.clone();
        Shingler { key, tokenization, width, lowercase, ignored, segments: is_chinese(&lang) }
    }
}

pub struct Shingler {
    key: String,
    tokenization: Tokenization,
    width: usize,
    lowercase: bool,
    ignored: Option<Regex>,
    segments: bool,
}

fn is_punctuation(c: char) -> bool {
    !c.is_ascii_alphanumeric() && get_general_category(c).abbreviation().starts_with('P')
}

impl Shingler {
    /// Gives `take` at least one shingle. Returns whether the text is Chinese that was only split at its spaces.
    pub fn each(&self, row: &Row, take: impl FnMut(&[u8])) -> Result<bool> {
        with_text(row, &self.key, |text| {
            let text = lowered(text, self.lowercase);
            let text = self.ignored.as_ref().map_or(Ok((*text).into()), |it| it.try_replacen(&text, 0, ""));
            let text = text.map_err(|cause| Error::row(format!("`ignore_pattern`: {cause}")).hint("simplify it"))?;
            self.divide(&text, take);
            Ok(self.tokenization == Tokenization::Space && !self.segments && is_mostly_chinese(&text))
        })
    }

    fn divide(&self, text: &str, mut take: impl FnMut(&[u8])) {
        if self.tokenization == Tokenization::Character {
            let starts = text.char_indices().map(|(start, _)| start);
            let mut ends = starts.clone().skip(self.width).chain([text.len()]);
            take(&text.as_bytes()[..ends.next().expect("the text's own")]);
            return starts.skip(1).zip(ends).for_each(|(start, end)| take(&text.as_bytes()[start..end]));
        }
        // Each token is followed by a space.
        let (mut joined, mut starts) = (Vec::with_capacity(text.len() + 1), VecDeque::new());
        let mut add = |token: &str| {
            if starts.len() == self.width {
                starts.pop_front();
            }
            starts.push_back(joined.len());
            joined.extend_from_slice(token.as_bytes());
            if starts.len() == self.width {
                take(&joined[starts[0]..]);
            }
            joined.push(b' ');
        };
        match self.tokenization {
            Tokenization::Punctuation => text.split(is_punctuation).for_each(add),
            _ if self.segments => text.split(' ').for_each(|piece| segment(piece, &mut add)),
            _ => text.split([' ']).filter(|word| !word.is_empty()).for_each(add),
        }
        if starts.len() < self.width {
            take(&joined[..joined.len().saturating_sub(1)]);
        }
    }
}
