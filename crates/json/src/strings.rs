//! Where strings lie in a text, and what their escapes mean.

use crate::simd::{Chunk, from_bit};

/// Follows escapes from each chunk into the next.
#[derive(Clone, Copy, Debug, Default)]
pub struct Escaping(u64);

impl Escaping {
    /// Whether the last chunk ended in the backslash of an escape.
    #[inline(always)]
    pub fn is_pending(self) -> bool {
        self.0 != 0
    }

    /// The bytes that follow the backslash of an escape.
    #[inline(always)]
    pub fn next(&mut self, backslashes: u64) -> u64 {
        const ODD: u64 = 0xAAAA_AAAA_AAAA_AAAA;
        // In a run of backslashes, every second one is escaped. The subtraction borrows through the runs that start on
        // an even bit and not through the others, which marks every escape and the byte after its run.
        let starts = backslashes & !self.0;
        let marks = (starts << 1 | ODD).wrapping_sub(starts) ^ ODD;
        marks ^ (backslashes | std::mem::replace(&mut self.0, (marks & backslashes) >> 63))
    }
}

/// Follows strings from each chunk into the next. It is all ones within one.
#[derive(Clone, Copy, Debug, Default)]
pub struct Quoting(u64);

impl Quoting {
    pub fn is_inside(self) -> bool {
        self.0 != 0
    }

    /// The bytes of strings, each from its opening quote up to but not including its closing one. A string that is
    /// open at one of `stops` ends there, so that a lost quote does not spoil all that follows, and `unclosed` is
    /// given that stop's bit.
    #[inline(always)]
    pub fn next<C: Chunk>(&mut self, quotes: u64, stops: u64, mut unclosed: impl FnMut(u64)) -> u64 {
        let mut inside = C::running_parity(quotes) ^ self.0;
        while inside & stops != 0 {
            std::hint::cold_path();
            let stop = (inside & stops).trailing_zeros() as usize;
            inside ^= from_bit(stop);
            unclosed(1 << stop);
        }
        self.0 = (inside as i64 >> 63) as u64;
        inside
    }
}

/// Each byte's value as a hexadecimal digit, or all ones.
static DIGITS: [i8; 256] = {
    let (mut table, mut byte) = ([-1; 256], 0);
    while byte < 256 {
        if let Some(digit) = (byte as u8 as char).to_digit(16) {
            table[byte] = digit as i8;
        }
        byte += 1;
    }
    table
};

/// The UTF-16 unit of the `\uXXXX` that `text` starts with.
#[inline(always)]
pub fn unit(text: &[u8]) -> Option<u32> {
    let [b'\\', b'u', digits @ ..] = text.first_chunk::<6>()? else { return None };
    digits.iter().fold(0, |unit, &digit| unit << 4 | i32::from(DIGITS[usize::from(digit)])).try_into().ok()
}

/// The character of the escape that `text` starts with, and the escape's length.
#[inline(always)]
pub fn escape(text: &[u8]) -> Option<(char, usize)> {
    let short = match *text.get(1)? {
        b'u' => {
            let first = unit(text)?;
            if let Some(letter) = char::from_u32(first) {
                return Some((letter, 6));
            }
            let pair = [first as u16, unit(&text[6..])? as u16];
            return Some((char::decode_utf16(pair).next()?.ok()?, 12));
        }
        same @ (b'"' | b'\\' | b'/') => same,
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        b'b' => 0x08,
        b'f' => 0x0c,
        _ => return None,
    };
    Some((short.into(), 2))
}

/// A part of a string.
pub enum Part<'a> {
    Plain(&'a str),
    Escaped(char),
}

/// Passes on the parts of the inside of a valid string.
#[inline(always)]
pub fn unescape(text: &str, mut each: impl FnMut(Part)) {
    let (bytes, mut at) = (text.as_bytes(), 0);
    while at < bytes.len() {
        if bytes[at] == b'\\' {
            let (letter, length) = escape(&bytes[at..]).expect("validated");
            each(Part::Escaped(letter));
            at += length;
        } else {
            let length = memchr::memchr(b'\\', &bytes[at..]).unwrap_or(bytes.len() - at);
            each(Part::Plain(&text[at..at + length]));
            at += length;
        }
    }
}
