//! The methods of `str` that change the case of letters or tell their kind.

use tamis_core::{Str, Value};
use unicode_general_category::{GeneralCategory::*, get_general_category};

use super::Method;
use crate::text::{is_decimal, is_space};

fn is_letter(letter: char) -> bool {
    matches!(
        get_general_category(letter),
        UppercaseLetter | LowercaseLetter | TitlecaseLetter | ModifierLetter | OtherLetter
    )
}

fn is_numeral(letter: char) -> bool {
    matches!(get_general_category(letter), DecimalNumber | LetterNumber | OtherNumber)
}

/// Whether only its ASCII letters have a case, so that the rules for title case and folding are the simple ones.
fn has_plain_case(text: &str) -> bool {
    let has_case = |it: char| it.is_lowercase() || it.is_uppercase() || get_general_category(it) == TitlecaseLetter;
    text.chars().all(|letter| letter.is_ascii() || !has_case(letter))
}

/// Makes a letter upper case where `is_upper` says so of the letter before it and itself, and otherwise lower case.
fn recase(text: &str, is_upper: impl Fn(Option<char>, char) -> bool) -> Value {
    let pairs = [None].into_iter().chain(text.chars().map(Some)).zip(text.chars());
    let recased =
        pairs.map(|(before, it)| if is_upper(before, it) { it.to_ascii_uppercase() } else { it.to_ascii_lowercase() });
    recased.collect::<Str>().into()
}

/// `None` where only Python's own tables tell.
pub fn call(method: Method, text: &str) -> Option<Value> {
    let all = |test: fn(char) -> bool| Value::Bool(!text.is_empty() && text.chars().all(test));
    let any = |test: fn(&u8) -> bool| text.as_bytes().iter().any(test);
    Some(match method {
        Method::Lower => Str::from_str_to_lowercase(text).into(),
        Method::Upper => Str::from_str_to_uppercase(text).into(),
        Method::IsAscii => text.is_ascii().into(),
        Method::IsSpace => all(is_space),
        Method::IsAlpha => all(is_letter),
        Method::IsAlnum => all(|letter| is_letter(letter) || is_numeral(letter)),
        Method::IsDecimal => all(is_decimal),
        Method::IsDigit if text.chars().all(|letter| get_general_category(letter) != OtherNumber) => all(is_decimal),
        Method::IsNumeric if text.is_ascii() => all(is_decimal),
        _ if !has_plain_case(text) => return None,
        Method::Casefold => text.to_ascii_lowercase().into(),
        Method::Capitalize => recase(text, |before, _| before.is_none()),
        Method::Title => recase(text, |before, _| !before.is_some_and(|it| it.is_ascii_alphabetic())),
        Method::SwapCase => recase(text, |_, letter| letter.is_ascii_lowercase()),
        Method::IsLower => (any(u8::is_ascii_lowercase) && !any(u8::is_ascii_uppercase)).into(),
        Method::IsUpper => (any(u8::is_ascii_uppercase) && !any(u8::is_ascii_lowercase)).into(),
        _ => return None,
    })
}
