//! Strings, escaped as Python escapes them.

use tamis_core::Str;

use super::Writer;
use crate::short::opened;
use crate::strings::{Part, unescape};

impl Writer<'_> {
    /// Most keys and many values are short and need no escape. They are written without a branch on their length.
    #[inline(always)]
    pub(super) fn string(&mut self, text: &Str) {
        const ONES: u64 = u64::MAX / 255;
        // The top bit of the first byte below `limit`, and perhaps of later ones.
        let below = |word: u64, limit: u8| word.wrapping_sub(ONES * u64::from(limit)) & !word;
        // Flipping one bit puts the quote next to the control characters, and the space past it.
        let escaped = |word: u64| below(word ^ (ONES * 2), b' ' + 1) | below(word ^ (ONES * u64::from(b'\\')), 1);
        match opened(text) {
            Some(([a, b, c], kept, length))
                if !self.style.ensure_ascii
                    && (escaped(a) & kept[0] | escaped(b) & kept[1] | escaped(c) & kept[2]) & ONES << 7 == 0 =>
            {
                let start = self.out.len();
                self.out.extend_from_slice(&[b'"'; 32]);
                let quoted = &mut self.out[start..];
                quoted[1..25].copy_from_slice([a.to_le_bytes(), b.to_le_bytes(), c.to_le_bytes()].as_flattened());
                quoted[length + 1] = b'"';
                self.out.truncate(start + length + 2);
            }
            _ => self.text(text),
        }
    }

    pub(super) fn text(&mut self, text: &str) {
        self.out.push(b'"');
        self.unquoted(text);
        self.out.push(b'"');
    }

    /// Writes a string from the inside of a valid one, whatever escapes that uses.
    pub(super) fn respell(&mut self, spelled: &str) {
        self.out.push(b'"');
        unescape(
            spelled,
            #[inline(always)]
            |part| match part {
                Part::Plain(plain) => self.unquoted(plain),
                Part::Escaped(letter) => self.letter(letter),
            },
        );
        self.out.push(b'"');
    }

    #[inline(always)]
    fn unquoted(&mut self, text: &str) {
        let plain = plain_length(text.as_bytes(), self.style.ensure_ascii);
        self.out.extend_from_slice(&text.as_bytes()[..plain]);
        if plain < text.len() {
            self.escaping(&text[plain..]);
        }
    }

    fn escaping(&mut self, text: &str) {
        let mut letters = text.chars();
        while let Some(letter) = letters.next() {
            self.letter(letter);
            let rest = letters.as_str();
            if rest.bytes().next().is_some_and(|next| !is_escaped(next, self.style.ensure_ascii)) {
                let (plain, rest) = rest.split_at(plain_length(rest.as_bytes(), self.style.ensure_ascii));
                self.push(plain);
                letters = rest.chars();
            }
        }
    }

    #[inline(always)]
    fn letter(&mut self, letter: char) {
        let short = match letter {
            '"' | '\\' => letter as u8,
            '\n' => b'n',
            '\r' => b'r',
            '\t' => b't',
            '\x08' => b'b',
            '\x0c' => b'f',
            _ if letter < ' ' || self.style.ensure_ascii && letter > '~' => {
                for unit in letter.encode_utf16(&mut [0; 2]) {
                    let digit = |shift: u16| b"0123456789abcdef"[usize::from(*unit >> shift & 15)];
                    self.out.extend_from_slice(&[b'\\', b'u', digit(12), digit(8), digit(4), digit(0)]);
                }
                return;
            }
            _ => {
                let start = self.out.len();
                self.out.extend_from_slice(&[0; 4]);
                let length = letter.encode_utf8(&mut self.out[start..]).len();
                return self.out.truncate(start + length);
            }
        };
        self.out.extend_from_slice(&[b'\\', short]);
    }
}

#[inline(always)]
fn is_escaped(byte: u8, ensure_ascii: bool) -> bool {
    (byte < b' ') | (byte == b'"') | (byte == b'\\') | (byte > if ensure_ascii { b'~' } else { u8::MAX })
}

/// How many bytes at the start need no escape.
#[inline(always)]
fn plain_length(text: &[u8], ensure_ascii: bool) -> usize {
    /// Looks at `N` bytes at once, the last of which may overlap the others, and gives a length that is plain.
    #[inline(always)]
    fn in_steps<const N: usize>(text: &[u8], ensure_ascii: bool) -> Option<usize> {
        let is_plain = |bytes: &[u8; N]| !bytes.iter().fold(false, |any, &byte| any | is_escaped(byte, ensure_ascii));
        let (last, (steps, _)) = (text.last_chunk()?, text.as_chunks());
        let plain = steps.iter().take_while(|step| is_plain(step)).count();
        Some(if plain == steps.len() && is_plain(last) { text.len() } else { plain * N })
    }
    let sure = in_steps::<16>(text, ensure_ascii).or_else(|| in_steps::<4>(text, ensure_ascii)).unwrap_or(0);
    sure + text[sure..].iter().take_while(|&&byte| !is_escaped(byte, ensure_ascii)).count()
}
