//! Undoes the reading of UTF-8 in another encoding.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::bytes::{Captures, Regex};
use tamis_core::Result;

use super::charsets::{self, Charset, Family};
use super::{Budget, signs};
use crate::letters::Edit;

/// In `forms`, `~` is a byte that continues a sequence.
fn any_of(forms: &[&str]) -> Regex {
    Regex::new(&format!("(?-u){}", forms.join("|").replace('~', r"\x80-\xbf"))).expect("a sound pattern")
}

/// Sequences whose byte A0, a no-break space when misread, has since become a plain space.
static SPACED: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        r"[\xc2\xc3\xc5\xce\xd0\xd9] ",
        r"[\xe2\xe3] [~--\x85\xa0]",
        r"[\xe0-\xe3][~--\x85\xa0] ",
        r"\xf0(?: [~][~]|[~] [~]|[~][~] )",
    ])
});

/// Sequences of which a byte was lost, or became a question mark.
static LOSSY: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        r"[\xc2-\xdf]\x1a|[\xc2\xc3]\?",
        r"\xed[\xa0-\xaf](?:[\x1a?]\xed[\xb0-\xbf][\x1a?~]|[\x1a?~]\xed[\xb0-\xbf][\x1a?])",
        r"[\xe0-\xef](?:[\x1a?][\x1a~]|[\x1a~][\x1a?])",
        r"[\xf0-\xf4](?:[\x1a?][\x1a~]{2}|[\x1a~][\x1a?][\x1a~]|[\x1a~]{2}[\x1a?])",
        r"\x1a",
    ])
});

pub fn undone<'a>(text: &'a str, budget: &mut Budget) -> Result<Cow<'a, str>> {
    budget.settle(text, one_layer)
}

fn one_layer<'a>(text: &'a str, budget: &mut Budget) -> Result<Cow<'a, str>> {
    if !signs::is_suspect(text) {
        return Ok(text.into());
    }
    if let Some(whole) = charsets::all().find_map(|charset| reread(text, charset)) {
        return Ok(whole.into());
    }
    let mut edit = Edit::new(text);
    for stretch in signs::stretches(text).filter(|stretch| stretch.len() < text.len()) {
        if let Cow::Owned(new) = undone(&text[stretch.clone()], budget)? {
            edit.cut(stretch.start, stretch.end).push_str(&new);
        }
    }
    Ok(match edit.finish() {
        Cow::Borrowed(_) => charsets::without_c1(text),
        edited => edited,
    })
}

fn reread(text: &str, charset: &Charset) -> Option<String> {
    let mut bytes = charset.encode(text)?;
    // On the Mac, A0 is a dagger.
    if charset.family != Family::Mac && SPACED.is_match(&bytes) {
        bytes = with_a0(&bytes);
    }
    if charset.family == Family::Windows {
        bytes = LOSSY.replace_all(&bytes, "\u{fffd}".as_bytes()).into_owned();
    }
    lenient_utf8(&bytes)
}

fn with_a0(bytes: &[u8]) -> Vec<u8> {
    // The word `à` has swallowed the space after it; these Portuguese words only start with the letter.
    let starts_word =
        |rest: &[u8]| [" ", "quele", "quela", "quilo", "s "].iter().any(|it| rest.starts_with(it.as_bytes()));
    let mut spaced = Vec::with_capacity(bytes.len());
    for (at, &byte) in bytes.iter().enumerate() {
        spaced.push(byte);
        if bytes[at..].strip_prefix(b"\xc3 ").is_some_and(|rest| !starts_word(rest)) {
            spaced.push(0xa0);
        }
    }
    let restore = |found: &Captures| found[0].iter().map(|&it| if it == b' ' { 0xa0 } else { it }).collect::<Vec<_>>();
    SPACED.replace_all(&spaced, restore).into_owned()
}

/// UTF-8, with Java's two bytes for NUL and CESU-8's pairs of surrogates. As in ftfy, the line's end may stand for the
/// last byte of either.
fn lenient_utf8(mut bytes: &[u8]) -> Option<String> {
    let mut text = String::with_capacity(bytes.len());
    while let Some(chunk) = bytes.utf8_chunks().next() {
        text.push_str(chunk.valid());
        bytes = match bytes[chunk.valid().len()..] {
            [] => break,
            [0xc0, last, ref rest @ ..] if last == 0x80 || last == b'\n' && rest.is_empty() => {
                text.push('\0');
                rest
            }
            [0xed, a @ 0xa0..=0xaf, b @ 0x80..=0xbf, 0xed, c @ 0xb0..=0xbf, d, ref rest @ ..]
                if d & 0xc0 == 0x80 || d == b'\n' && rest.is_empty() =>
            {
                let [a, b, c, d] = [a & 0xf, b & 0x3f, c & 0xf, d & 0x3f].map(u32::from);
                text.push(char::from_u32(0x1_0000 + (a << 16 | b << 10 | c << 6 | d))?);
                rest
            }
            _ => return None,
        };
    }
    Some(text)
}
