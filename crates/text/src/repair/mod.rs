//! Repairs broken Unicode so as to give the result of ftfy 6.3's `fix_text`.
//!
//! The repairs, their order and the signs of mojibake are those that Robyn Speer worked out for ftfy.

mod charsets;
mod entities;
mod mojibake;
mod signs;

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;
use tamis_core::{Error, Result};
use unicode_normalization::{UnicodeNormalization, is_nfc, is_nfd, is_nfkc, is_nfkd};

use crate::letters::{Edit, has_byte, substituted};

/// A longer line is repaired in parts of this many characters.
const LONGEST_LINE: usize = 1_000_000;

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Nfc,
    Nfkc,
    Nfd,
    Nfkd,
}

/// The bytes that may still be gone through. Each layer of `&amp;amp;amp;…` takes a pass over its line.
struct Budget(usize);

impl Budget {
    /// Applies `step` until it changes nothing.
    fn settle<'a>(
        &mut self,
        text: &'a str,
        mut step: impl for<'b> FnMut(&'b str, &mut Self) -> Result<Cow<'b, str>>,
    ) -> Result<Cow<'a, str>> {
        let mut text = Cow::Borrowed(text);
        loop {
            let spent = || Error::row("the text is escaped or misread hundreds of times over, and cannot be repaired");
            self.0 = self.0.checked_sub(text.len()).ok_or_else(spent)?;
            match step(&text, self)? {
                Cow::Owned(new) if new != *text => text = new.into(),
                _ => return Ok(text),
            }
        }
    }
}

/// Goes on from `text` with a step that borrows only if it changes nothing.
fn then<'a>(text: Cow<'a, str>, step: impl for<'b> FnOnce(&'b str) -> Cow<'b, str>) -> Cow<'a, str> {
    if let Cow::Owned(new) = step(&text) { new.into() } else { text }
}

/// Whether a text has anything but printable ASCII, or may have an entity.
fn may_be_broken(text: &str) -> bool {
    has_byte(text, |byte| (byte >= 0x7f) | (byte == b'&') | (byte < b' ') & (byte != b'\n') & (byte != b'\t'))
}

pub fn repaired(text: &str, form: Form) -> Result<Cow<'_, str>> {
    if !may_be_broken(text) {
        return Ok(text.into());
    }
    let mut budget = Budget(text.len().saturating_mul(100).saturating_add(20 << 20));
    // From the line with the first `<` on, the text may be HTML, whose entities must stay.
    let markup = text.find('<').unwrap_or(usize::MAX);
    let (mut edit, mut end) = (Edit::new(text), 0);
    for line in text.split_inclusive('\n').flat_map(parts) {
        end += line.len();
        if may_be_broken(line)
            && let Cow::Owned(new) = budget.settle(line, |line, budget| pass(line, end <= markup, form, budget))?
        {
            edit.cut(end - line.len(), end).push_str(&new);
        }
    }
    Ok(edit.finish())
}

fn parts(mut line: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let cut = (line.len() > LONGEST_LINE).then(|| line.char_indices().nth(LONGEST_LINE)).flatten();
        let part;
        (part, line) = line.split_at(cut.map_or(line.len(), |(at, _)| at));
        (!part.is_empty()).then_some(part)
    })
}

fn pass<'a>(line: &'a str, unescapes: bool, form: Form, budget: &mut Budget) -> Result<Cow<'a, str>> {
    static COLOURS: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\x1b\[[\d;]*[a-zA-Z]").expect("a sound pattern"));

    let mut line = if unescapes { entities::unescaped(line) } else { line.into() };
    if let Cow::Owned(new) = mojibake::undone(&line, budget)? {
        line = new.into();
    }
    line = then(line, charsets::without_c1);
    if line.contains("\r\n") {
        line = line.replace("\r\n", "\n").into();
    }
    line = then(line, |line| substituted(line, plain_form));
    if has_byte(&line, |byte| (byte < b' ') & (byte != b'\n') | matches!(byte, 0x7f | 0xe2 | 0xef)) {
        line = then(line, |line| COLOURS.replace_all(line, ""));
        line = then(line, |line| substituted(line, |c| is_control(c).then_some("")));
    }
    Ok(then(line, |line| normalized(line, form)))
}

#[inline]
fn is_control(c: char) -> bool {
    matches!(c as u32, 0..=8 | 0xb | 0xe..=0x1f | 0x7f | 0x206a..=0x206f | 0xfeff | 0xfff9..=0xfffc)
}

/// What stands for a line end, a curly quote, a ligature, or a character of another width.
#[inline]
fn plain_form(c: char) -> Option<&'static str> {
    static WIDTHS: LazyLock<Vec<Option<String>>> = LazyLock::new(|| {
        let usual = |c: char| Some(c.nfkc().collect::<String>()).filter(|usual| !usual.starts_with(c));
        ('\u{ff01}'..='\u{ffef}').map(usual).collect()
    });
    Some(match c {
        '\r' | '\u{2028}' | '\u{2029}' => "\n",
        ..'Ĳ' | '\u{3001}'..'ﬀ' => return None,
        '\u{2bc}' | '\u{2018}'..='\u{201b}' => "'",
        '\u{201c}'..='\u{201f}' => "\"",
        'Ĳ' => "IJ",
        'ĳ' => "ij",
        'ŉ' => "'n",
        'Ǆ'..='ǌ' => ["DŽ", "Dž", "dž", "LJ", "Lj", "lj", "NJ", "Nj", "nj"][c as usize - 'Ǆ' as usize],
        'Ǳ'..='ǳ' => ["DZ", "Dz", "dz"][c as usize - 'Ǳ' as usize],
        'ﬀ'..='ﬆ' => ["ff", "fi", "fl", "ffi", "ffl", "ſt", "st"][c as usize - 'ﬀ' as usize],
        '\u{3000}' => " ",
        '\u{ff01}'..='\u{ffef}' => return WIDTHS[c as usize - 0xff01].as_deref(),
        _ => return None,
    })
}

fn normalized(text: &str, form: Form) -> Cow<'_, str> {
    let is_inert = |c| matches!(c, ..'\u{a0}' | '\u{3001}'..='\u{3029}' | '\u{4e00}'..='\u{9fff}');
    match form {
        _ if text.chars().all(is_inert) => text.into(),
        Form::Nfc if !is_nfc(text) => text.nfc().collect(),
        Form::Nfkc if !is_nfkc(text) => text.nfkc().collect(),
        Form::Nfd if !is_nfd(text) => text.nfd().collect(),
        Form::Nfkd if !is_nfkd(text) => text.nfkd().collect(),
        _ => text.into(),
    }
}
