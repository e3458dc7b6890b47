//! Numbers, and the words `true`, `false`, `null`, `NaN` and `Infinity`.

use tamis_core::{BigInt, Value};

use crate::simd::Chunk;
use crate::{MAX_DIGITS, is_space};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Word,
    Integer,
    Float,
    TooManyDigits,
    Invalid,
}

#[inline]
pub fn without_trailing_space(mut text: &[u8]) -> &[u8] {
    while let [rest @ .., last] = text
        && is_space(*last)
    {
        text = rest;
    }
    text
}

pub fn form(token: &[u8]) -> Form {
    fn after_digits(text: &[u8]) -> Option<&[u8]> {
        let count = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
        (count > 0).then(|| &text[count..])
    }
    let unsigned = token.strip_prefix(b"-").unwrap_or(token);
    let number = || {
        let mut rest = unsigned.strip_prefix(b"0").or_else(|| after_digits(unsigned))?;
        if rest.is_empty() {
            return Some(if unsigned.len() > MAX_DIGITS { Form::TooManyDigits } else { Form::Integer });
        }
        if let [b'.', fraction @ ..] = rest {
            rest = after_digits(fraction)?;
        }
        if let [b'e' | b'E', b'+' | b'-', exponent @ ..] | [b'e' | b'E', exponent @ ..] = rest {
            rest = after_digits(exponent)?;
        }
        rest.is_empty().then_some(Form::Float)
    };
    match token {
        b"true" | b"false" | b"null" => Form::Word,
        b"NaN" | b"Infinity" | b"-Infinity" => Form::Float,
        _ => number().unwrap_or(Form::Invalid),
    }
}

/// Checks the token at `start`; the one after it is at `next`. The usual forms pass without a branch between them.
#[inline(always)]
pub fn is_valid<C: Chunk>(text: &[u8], start: usize, next: usize) -> bool {
    let length = next - start;
    if length < 32
        && let Some(bytes) = text[start..].first_chunk()
    {
        let (chunk, all) = (C::load(bytes), (1_u32 << length) - 1);
        let (digits, point) = (chunk.between(b'0', b'9') as u32 & all, chunk.equal(b'.') as u32 & all);
        let sign = u32::from(bytes[0] == b'-');
        let (first, last) = (sign + 1, all ^ all >> 1);
        let wrong = all & !(digits | point | sign)
            | point & point.wrapping_sub(1)
            | (first | last) & !digits
            | chunk.equal(b'0') as u32 & first & digits >> 1;
        let head = u32::from_le_bytes(*bytes.first_chunk().expect("a chunk is longer"));
        let is_four = (length == 4) & ((head == u32::from_le_bytes(*b"true")) | (head == u32::from_le_bytes(*b"null")));
        let is_false = (length == 5) & (head == u32::from_le_bytes(*b"fals")) & (bytes[4] == b'e');
        if std::hint::select_unpredictable(bytes[0] > b'9', u32::from(!(is_four | is_false)), wrong) == 0 {
            return true;
        }
    }
    is_valid_in_full(&text[start..next])
}

#[inline(never)]
fn is_valid_in_full(token: &[u8]) -> bool {
    !matches!(form(without_trailing_space(token)), Form::Invalid | Form::TooManyDigits)
}

/// The value of a valid token.
#[inline]
pub fn value(token: &str) -> Value {
    match token.as_bytes()[0] {
        b't' => Value::Bool(true),
        b'f' => Value::Bool(false),
        b'n' => Value::Null,
        _ => token.parse().map_or_else(|_| not_small_integer(token), Value::Int),
    }
}

fn not_small_integer(token: &str) -> Value {
    match token.bytes().all(|byte| matches!(byte, b'-' | b'0'..=b'9')) {
        true => token.parse::<BigInt>().expect("validated").into(),
        false => Value::Float(token.parse().expect("validated")),
    }
}

/// Whether a valid token is sure to be spelled as Python would write its value.
#[inline]
pub fn is_canonical(token: &[u8]) -> bool {
    let unsigned = token.strip_prefix(b"-").unwrap_or(token);
    let (points, letters) = unsigned
        .iter()
        .fold((false, false), |(points, letters), &byte| (points | (byte == b'.'), letters | (byte > b'9')));
    match unsigned {
        [b't' | b'f' | b'n', ..] => true,
        _ if letters => false,
        _ if !points => token != b"-0",
        // Decimals of up to 15 digits are different floats, so no shorter one stands for the same.
        _ if unsigned.len() > f64::DIGITS as usize + 1 => false,
        [.., before, b'0'] => *before == b'.',
        _ => !unsigned.starts_with(b"0.0000"),
    }
}
