//! Where strings lie in a text, and what their escapes mean.

use crate::simd::{Chunk, bits, from_bit};

/// Follows strings from each chunk into the next.
#[derive(Clone, Copy, Debug, Default)]
pub struct Quoting {
    /// All ones if the last chunk ended in a string.
    inside: u64,
    /// One if it ended in the backslash of an escape.
    escaping: u64,
}

/// Masks of one chunk.
pub struct Strings {
    /// Each string's bytes, from its opening quote up to but not including its closing one.
    pub inside: u64,
    /// The quotes that open and close strings.
    pub quotes: u64,
    /// The bytes that follow the backslash of an escape.
    pub escaped: u64,
    /// The stops at which a string was still open.
    pub unclosed: u64,
}

impl Quoting {
    pub fn is_inside(&self) -> bool {
        self.inside != 0
    }

    /// Whether a chunk without quotes, backslashes or stops lies in a string and needs no call of `next`.
    #[inline(always)]
    pub fn is_plain_text(&self) -> bool {
        self.inside & (self.escaping ^ 1) & 1 != 0
    }

    /// A string that is open at one of `stops` ends there, so that a lost quote does not spoil all that follows.
    #[inline(always)]
    pub fn next<C: Chunk>(&mut self, chunk: C, stops: u64) -> Strings {
        const ODD: u64 = 0xAAAA_AAAA_AAAA_AAAA;
        let (backslashes, mut escaped) = (chunk.equal(b'\\'), 0);
        if backslashes | self.escaping != 0 {
            // In a run of backslashes, every second one is escaped. The subtraction borrows through the runs that
            // start on an even bit and not through the others, which marks every escape and the byte after its run.
            let starts = backslashes & !self.escaping;
            let marks = (starts << 1 | ODD).wrapping_sub(starts) ^ ODD;
            escaped = marks ^ (backslashes | self.escaping);
            self.escaping = (marks & backslashes) >> 63;
        }
        let quotes = chunk.equal(b'"') & !escaped;
        let (mut inside, mut unclosed) = (C::running_parity(quotes) ^ self.inside, 0);
        if inside & stops != 0 {
            for stop in bits(stops) {
                if inside >> stop & 1 == 1 {
                    inside ^= from_bit(stop);
                    unclosed |= 1 << stop;
                }
            }
        }
        self.inside = (inside as i64 >> 63) as u64;
        Strings { inside, quotes, escaped, unclosed }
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

/// Passes on the inside of a valid string as plain stretches, each with the escaped character that ends it.
#[inline(always)]
pub fn unescape(mut text: &str, mut each: impl FnMut(&str, Option<char>)) {
    loop {
        // Where every character is escaped, a search would cost more than the rest.
        let found = if text.starts_with('\\') { Some(0) } else { memchr::memchr(b'\\', text.as_bytes()) };
        let Some(at) = found else { return each(text, None) };
        let (letter, length) = escape(&text.as_bytes()[at..]).expect("validated");
        each(&text[..at], Some(letter));
        text = &text[at + length..];
    }
}
