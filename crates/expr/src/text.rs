//! Python's rules for white space and for numbers in text.

use std::borrow::Cow;

use unicode_general_category::{GeneralCategory, get_general_category};

/// Python counts the four ASCII separators as white space, and Unicode does not.
#[inline]
pub fn is_space(letter: char) -> bool {
    letter.is_whitespace() || ('\x1c'..='\x1f').contains(&letter)
}

/// Python's `str.strip()`.
#[inline]
pub fn strip(text: &str) -> &str {
    text.trim_matches(is_space)
}

pub fn is_decimal(letter: char) -> bool {
    get_general_category(letter) == GeneralCategory::DecimalNumber
}

/// Unicode keeps each script's digits in a run from zero to nine, and runs may adjoin.
fn ascii_digit(letter: char) -> Option<char> {
    let run = ('\0'..=letter).rev().take_while(|&earlier| is_decimal(earlier)).count();
    char::from_digit((run.checked_sub(1)? % 10) as u32, 10)
}

/// A numeral in ASCII, without the space around it or the underscores between its digits.
pub fn numeral(text: &str, radix: u32) -> Option<Cow<'_, str>> {
    let text = text.trim();
    if text.bytes().all(|byte| byte.is_ascii() && byte != b'_') {
        return Some(text.into());
    }
    let in_ascii = |letter: char| if letter.is_ascii() { Some(letter) } else { ascii_digit(letter) };
    let text: String = text.chars().map(in_ascii).collect::<Option<_>>()?;
    let is_digit = |letter: char| letter.is_digit(radix);
    let joins_digits = |(at, _)| text[..at].ends_with(is_digit) && text[at + 1..].starts_with(is_digit);
    text.match_indices('_').all(joins_digits).then(|| text.replace('_', "").into())
}

/// Python's `float()` of a string.
pub fn parse_float(text: &str) -> Option<f64> {
    numeral(text, 10)?.parse().ok()
}
