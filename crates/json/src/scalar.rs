//! Numbers, and the words `true`, `false`, `null`, `NaN` and `Infinity`.

use std::hint::select_unpredictable;

use tamis_core::{BigInt, Value};

use crate::short::{SHORT, first_bytes, words};
use crate::simd::{Chunk, chunk_at};
use crate::{MAX_DIGITS, is_space};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Valid,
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
            return Some(if unsigned.len() > MAX_DIGITS { Form::TooManyDigits } else { Form::Valid });
        }
        if let [b'.', fraction @ ..] = rest {
            rest = after_digits(fraction)?;
        }
        if let [b'e' | b'E', b'+' | b'-', exponent @ ..] | [b'e' | b'E', exponent @ ..] = rest {
            rest = after_digits(exponent)?;
        }
        rest.is_empty().then_some(Form::Valid)
    };
    match token {
        b"true" | b"false" | b"null" | b"NaN" | b"Infinity" | b"-Infinity" => Form::Valid,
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
        // The word goes to the top of an integer and its length to the bottom, so one comparison checks both.
        const fn packed(bytes: &[u8; 8], length: usize) -> u64 {
            u64::from_le_bytes(*bytes).wrapping_shl(64_u32.wrapping_sub(8 * length as u32)) ^ length as u64
        }
        // By bits 3 and 4 of the first letter. No word has both set.
        static WORDS: [u64; 4] =
            [packed(b"false   ", 5), packed(b"null    ", 4), packed(b"true    ", 4), packed(b"true    ", 4)];
        let word = packed(bytes.first_chunk().expect("a chunk is longer"), length);
        if select_unpredictable(bytes[0] > b'9', word ^ WORDS[usize::from(bytes[0]) / 8 % 4], wrong.into()) == 0 {
            return true;
        }
    }
    is_valid_in_full(&text[start..next])
}

#[inline(never)]
fn is_valid_in_full(token: &[u8]) -> bool {
    form(without_trailing_space(token)) == Form::Valid
}

/// Of the bytes that a number can have, only digits have this bit.
const DIGIT_BITS: u64 = u64::from_le_bytes([0x10; 8]);

/// Whether the valid number in the first `length` bytes of `text` is all digits.
#[inline(always)]
pub fn is_digits(text: &[u8], length: usize) -> bool {
    match text.first_chunk::<{ SHORT + 1 }>() {
        Some(bytes) if length <= SHORT => {
            let ([a, b, c], kept) = (words(bytes), first_bytes(length));
            (!a & kept[0] | !b & kept[1] | !c & kept[2]) & DIGIT_BITS == 0
        }
        _ => text[..length].iter().all(u8::is_ascii_digit),
    }
}

/// The value of the valid number in the first `length` bytes of `text`, if it is an integer from zero to `i64::MAX`.
#[inline(always)]
pub fn small_integer(text: &[u8], length: usize) -> Option<i64> {
    match text.first_chunk() {
        Some(&eight) if length <= 8 => {
            // With zeros in front, neighbouring digits are joined, then pairs, and then fours.
            let spare = 64 - 8 * length;
            let word = u64::from_le_bytes(eight) << spare;
            let pairs = (word & 0x0F0F_0F0F_0F0F_0F0F).wrapping_mul(10 << 8 | 1) >> 8;
            let fours = (pairs & 0x00FF_00FF_00FF_00FF).wrapping_mul(100 << 16 | 1) >> 16;
            let number = (fours & 0x0000_FFFF_0000_FFFF).wrapping_mul(10_000 << 32 | 1) >> 32;
            (!word & DIGIT_BITS << spare == 0).then_some(number as i64)
        }
        // Nineteen digits cannot overflow.
        _ if length < 20 && is_digits(text, length) => {
            text[..length].iter().fold(0, |number, &byte| number * 10 + u64::from(byte - b'0')).try_into().ok()
        }
        _ => None,
    }
}

/// The value of a valid token.
pub fn value(token: &str) -> Value {
    match token.as_bytes()[0] {
        b't' => Value::Bool(true),
        b'f' => Value::Bool(false),
        b'n' => Value::Null,
        _ if token.bytes().any(|byte| !matches!(byte, b'-' | b'0'..=b'9')) => {
            Value::Float(token.parse().expect("validated"))
        }
        _ => token.parse().map_or_else(|_| token.parse::<BigInt>().expect("validated").into(), Value::Int),
    }
}

/// Whether the valid token in the first `length` bytes of `text` is sure to be spelled as Python writes its value.
#[inline(always)]
pub fn is_canonical<C: Chunk>(text: &[u8], length: usize) -> bool {
    let mut spare = None;
    let bytes = chunk_at(text, 0, &mut spare);
    let (chunk, sign) = (C::load(bytes), usize::from(bytes[0] == b'-'));
    let (all, last) = (u32::MAX >> (32 - length.min(32)), 1 << (length.min(32) - 1));
    let (zeros, point) = (chunk.equal(b'0') as u32, chunk.equal(b'.') as u32 & all);
    let is_word = bytes[0] >= b'a';
    let is_decimal = (length <= 32) & (chunk.between(b'A', b'z') as u32 & all == 0);
    let is_integer = (point == 0) & (zeros >> 1 & sign as u32 == 0);
    // Decimals of up to 15 digits are different floats, so no shorter one stands for the same.
    let is_short = length - sign <= f64::DIGITS as usize + 1;
    let (has_spare_zero, is_tiny) = (zeros & last & !(point << 1) != 0, (zeros & all) >> sign & 0b11_1111 == 0b11_1101);
    is_word | is_decimal & (is_integer | (point != 0) & is_short & !has_spare_zero & !is_tiny)
}
