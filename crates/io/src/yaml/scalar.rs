//! What a scalar's text stands for in YAML 1.1.

use base64::Engine;
use bytes::Bytes;
use saphyr_parser::{ScalarStyle, Tag};
use tamis_core::{BigInt, Error, Result, Value};
use tamis_json::MAX_DIGITS;

/// The name of one of YAML's own tags.
pub fn standard(tag: &Tag) -> Option<&str> {
    tag.is_yaml_core_schema().then_some(&tag.suffix)
}

pub fn misfit(tag: &Tag) -> Error {
    let name = standard(tag).map_or_else(|| tag.to_string(), |name| format!("!!{name}"));
    Error::usage(format!("the tag `{name}` is unknown, or does not fit its value"))
        .hint("remove it, or put text that starts with `!` in quotes")
}

pub fn read(text: &str, style: ScalarStyle, tag: Option<&Tag>) -> Result<Value> {
    let Some(tag) = tag else { return if style == ScalarStyle::Plain { plain(text) } else { Ok(text.into()) } };
    let value = match standard(tag) {
        Some("str" | "timestamp" | "python/str" | "python/unicode") => Some(text.into()),
        Some("null") => Some(Value::Null),
        Some("bool") => Some(plain(&text.to_lowercase())?).filter(|value| matches!(value, Value::Bool(_))),
        Some("int") => integer(text)?,
        Some("float") => float(text).or_else(|| text.replace('_', "").parse().ok()).map(Value::Float),
        Some("binary") => {
            let bytes = base64::engine::general_purpose::STANDARD.decode(text.split_whitespace().collect::<String>());
            bytes.ok().map(|bytes| Bytes::from(bytes).into())
        }
        _ => None,
    };
    value.ok_or_else(|| misfit(tag))
}

fn plain(text: &str) -> Result<Value> {
    Ok(match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => true.into(),
        "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => false.into(),
        _ => integer(text)?.or_else(|| float(text).map(Value::Float)).unwrap_or_else(|| text.into()),
    })
}

fn signed(text: &str) -> (bool, &str) {
    (text.starts_with('-'), text.strip_prefix(['-', '+']).unwrap_or(text))
}

fn is_digits(text: &str, radix: u32) -> bool {
    text.chars().all(|digit| digit == '_' || digit.is_digit(radix))
}

/// The parts of `12:30:05` or of `12`.
fn sexagesimal(text: &str) -> Option<impl DoubleEndedIterator<Item = String>> {
    let mut parts = text.split(':');
    let first = parts.next().filter(|first| first.starts_with(|it: char| it.is_ascii_digit()) && is_digits(first, 10));
    let fits = |part: &str| matches!(part.as_bytes(), [b'0'..=b'9'] | [b'0'..=b'5', b'0'..=b'9']);
    (first.is_some() && parts.all(fits)).then(|| text.split(':').map(|part| part.replace('_', "")))
}

fn integer(text: &str) -> Result<Option<Value>> {
    let (negative, body) = signed(text);
    let (radix, digits) = match body.as_bytes() {
        [b'0', b'b', ..] => (2, &body[2..]),
        [b'0', b'x', ..] => (16, &body[2..]),
        [b'0', ..] => (8, body),
        _ => (10, body),
    };
    let parts: Vec<_> = match radix {
        10 => sexagesimal(digits).into_iter().flatten().collect(),
        _ => is_digits(digits, radix).then(|| digits.replace('_', "")).into_iter().collect(),
    };
    if parts.first().is_none_or(String::is_empty) {
        return Ok(None);
    }
    if digits.len() > MAX_DIGITS {
        return Err(Error::usage(format!("a number has over {MAX_DIGITS} digits")).hint("put it in quotes"));
    }
    let part = |part: &String| BigInt::parse_bytes(part.as_bytes(), radix).expect("digits");
    let number = parts.iter().map(part).fold(BigInt::ZERO, |sum, part| sum * 60 + part);
    Ok(Some(if negative { -number } else { number }.into()))
}

fn float(text: &str) -> Option<f64> {
    let (negative, body) = signed(text);
    let (whole, rest) = body.split_once('.')?;
    let (fraction, exponent) = rest.split_once(['e', 'E']).map_or((rest, None), |(head, tail)| (head, Some(tail)));
    let has_sign = |exponent: &str| exponent.starts_with(['-', '+']) && !exponent.contains('_');
    let number = match (whole, rest) {
        ("", "inf" | "Inf" | "INF") => f64::INFINITY,
        ("", "nan" | "NaN" | "NAN") if body == text => f64::NAN,
        _ if !is_digits(fraction, 10) || !exponent.is_none_or(has_sign) => return None,
        ("", _) if body != text || fraction.starts_with('_') => return None,
        ("", _) => body.replace('_', "").parse().ok()?,
        _ if whole.contains(':') && exponent.is_some() => return None,
        _ => {
            let mut parts = sexagesimal(whole)?.rev();
            let last = format!("{}.{}", parts.next()?, rest.replace('_', "")).parse().ok()?;
            let add =
                |(sum, unit): (f64, f64), part: String| Some((sum + part.parse::<f64>().ok()? * unit, unit * 60.0));
            parts.try_fold((last, 60.0), add)?.0
        }
    };
    Some(if negative { -number } else { number })
}
