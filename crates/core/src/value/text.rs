//! Python's `str` and `repr`. A value displays as its `str`, the text form.

use std::borrow::Cow;
use std::fmt::{self, Display, Write};

use unicode_general_category::{GeneralCategory, get_general_category};

use super::Value;

/// Writes Python's `repr` of a float: `1.0`, `1e+16`, `1e-05`, `inf`.
#[inline]
pub fn push_float(number: f64, mut push: impl FnMut(&str)) {
    if !number.is_finite() {
        return push(if number.is_nan() {
            "nan"
        } else if number > 0.0 {
            "inf"
        } else {
            "-inf"
        });
    }
    let mut digits = ryu::Buffer::new();
    let digits = digits.format_finite(number);
    if number == 0.0 || (1e-4..1e16).contains(&number.abs()) {
        return push(digits);
    }
    // `ryu` writes numbers from 1e-5 without an exponent.
    let small = || format!("{number:e}").into();
    let scientific: Cow<str> = if digits.contains('e') { digits.into() } else { small() };
    let (mantissa, exponent) = scientific.split_once('e').expect("scientific notation");
    let (sign, exponent) = exponent.strip_prefix('-').map_or(("e+", exponent), |size| ("e-", size));
    [mantissa, sign, if exponent.len() == 1 { "0" } else { "" }, exponent].into_iter().for_each(push);
}

fn is_printable(letter: char) -> bool {
    use GeneralCategory::*;
    letter == ' '
        || !matches!(
            get_general_category(letter),
            Control
                | Format
                | Surrogate
                | PrivateUse
                | Unassigned
                | LineSeparator
                | ParagraphSeparator
                | SpaceSeparator
        )
}

fn quoted(f: &mut fmt::Formatter, letters: impl Iterator<Item = char> + Clone, ascii: bool) -> fmt::Result {
    let has = |wanted| letters.clone().any(|letter| letter == wanted);
    let quote = if has('\'') && !has('"') { '"' } else { '\'' };
    f.write_char(quote)?;
    for letter in letters {
        match (letter, u32::from(letter)) {
            ('\n', _) => f.write_str("\\n"),
            ('\r', _) => f.write_str("\\r"),
            ('\t', _) => f.write_str("\\t"),
            _ if letter == quote || letter == '\\' => write!(f, "\\{letter}"),
            _ if is_printable(letter) && (letter.is_ascii() || !ascii) => f.write_char(letter),
            (_, code @ ..0x100) => write!(f, "\\x{code:02x}"),
            (_, code @ ..0x1_0000) => write!(f, "\\u{code:04x}"),
            (_, code) => write!(f, "\\U{code:08x}"),
        }?;
    }
    f.write_char(quote)
}

fn listed<T: Display>(f: &mut fmt::Formatter, ends: [&str; 2], items: impl Iterator<Item = T>) -> fmt::Result {
    f.write_str(ends[0])?;
    for (place, item) in items.enumerate() {
        write!(f, "{}{item}", if place == 0 { "" } else { ", " })?;
    }
    f.write_str(ends[1])
}

impl Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Value::Null => f.write_str("None"),
            Value::Bool(flag) => f.write_str(if *flag { "True" } else { "False" }),
            Value::Int(number) => f.write_str(itoa::Buffer::new().format(*number)),
            Value::BigInt(number) => write!(f, "{number}"),
            Value::Float(number) => {
                let mut result = Ok(());
                push_float(*number, |part| result = result.and_then(|()| f.write_str(part)));
                result
            }
            Value::Str(text) => f.write_str(text),
            Value::Bytes(bytes) => f.write_char('b').and_then(|()| quoted(f, bytes.iter().map(|&it| it.into()), true)),
            Value::List(items) => listed(f, ["[", "]"], items.iter().map(Value::repr)),
            Value::Tuple(items) => {
                listed(f, ["(", if items.len() == 1 { ",)" } else { ")" }], items.iter().map(Value::repr))
            }
            Value::Set(set) if set.is_empty() => f.write_str("set()"),
            Value::Set(set) => listed(f, ["{", "}"], set.keys().map(Value::repr)),
            Value::Map(map) => {
                let entries = map.iter().map(|(k, v)| fmt::from_fn(|f| write!(f, "{}: {}", k.repr(), v.repr())));
                listed(f, ["{", "}"], entries)
            }
            Value::Media(media) => f.write_str(&media.label().unwrap_or_default()),
            Value::Object(object) => f.write_str(&object.text()),
            Value::Lazy(_) => match self.as_text() {
                Some(text) => f.write_str(&text),
                None => self.parsed().fmt(f),
            },
        }
    }
}

impl Value {
    /// Python's `str`, borrowed where the value is a string.
    #[inline]
    pub fn text_form(&self) -> Cow<'_, str> {
        self.as_text().unwrap_or_else(|| self.to_string().into())
    }

    /// Python's `repr`.
    pub fn repr(&self) -> impl Display {
        fmt::from_fn(move |f| match (self, self.as_text()) {
            (_, Some(text)) => quoted(f, text.chars(), false),
            (Value::Media(_), _) => quoted(f, self.to_string().chars(), false),
            (Value::Object(object), _) => f.write_str(&object.repr()),
            _ => self.fmt(f),
        })
    }

    /// Its `repr`, cut to fit in a message.
    pub fn brief(&self) -> String {
        let mut text = self.repr().to_string();
        if let Some((end, _)) = text.char_indices().nth(80) {
            text.replace_range(end.., "…");
        }
        text
    }
}
