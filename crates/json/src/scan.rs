//! The first pass: lists the tokens of a text, and checks what is inside its strings.

use crate::simd::{Carry, Chunk, WIDTH, bits, from_bit, padded, set};
use crate::strings::{Quoting, escape};

// The kind of a token is its first byte, or one of these, which UTF-8 never uses. A greater one overrides a lesser.
/// A string with only such escapes as the writer uses.
pub const ESCAPED: u8 = 0xFD;
/// A string with `\u` or `\/`.
pub const ODDLY_ESCAPED: u8 = 0xFE;
pub const BROKEN: u8 = 0xFF;

/// Strings, brackets, commas, colons, separators of records, and runs of anything else. The last is a separator.
#[derive(Debug, PartialEq)]
pub struct Tokens {
    pub kinds: Vec<u8>,
    /// Where each starts in the text.
    pub starts: Vec<u32>,
}

/// `separator` is a control character. The text must be well short of 4 GiB.
#[inline(always)]
pub fn scan<C: Chunk>(text: &[u8], separator: u8) -> Tokens {
    let expected = text.len() / 10 + 2 * WIDTH;
    let (mut kinds, mut starts) = (Vec::with_capacity(expected), Vec::with_capacity(expected));
    let (mut quoting, mut word, mut checked) = (Quoting::default(), Carry::default(), 0);
    let (whole, rest) = text.as_chunks::<WIDTH>();
    let mut last = padded(rest);
    last[rest.len()] = separator;
    for number in 0..whole.len() + 1 {
        let (bytes, base) = (whole.get(number).unwrap_or(&last), number * WIDTH);
        let chunk = C::load(bytes);
        let controls = chunk.between(0, 0x1F);
        if chunk.equal(b'"') | chunk.equal(b'\\') | controls == 0 && quoting.is_plain_text() {
            continue;
        }
        let separators = chunk.equal(separator);
        let strings = quoting.next(chunk, separators);
        // Two control characters pass for punctuation here. Like all others, they fail as tokens.
        let punctuation = chunk.among(&const { set(b"{},:") }, 0x20) & !strings.inside | separators;
        let words = !(punctuation | chunk.spaces() | strings.inside | strings.quotes);
        let tokens = punctuation | words & !word.after(words) | strings.quotes & strings.inside;

        let before = kinds.len();
        kinds.reserve(WIDTH);
        starts.reserve(WIDTH);
        let (kept, places) =
            (kinds.spare_capacity_mut().first_chunk_mut(), starts.spare_capacity_mut().first_chunk_mut());
        C::gather(bytes, tokens, base as u32, kept.expect("reserved"), places.expect("reserved"));
        // SAFETY: both had the length `before`, and `gather` has initialised this many more items of each.
        unsafe {
            kinds.set_len(before + tokens.count_ones() as usize);
            starts.set_len(kinds.len());
        }

        let mut broken = controls & strings.inside | strings.unclosed;
        if broken | strings.escaped != 0 {
            let usual = chunk.among(&const { set(b"\"\\ntf") }, 0) | chunk.equal(b'r') | chunk.equal(b'b');
            let odd = strings.escaped & !usual;
            for offset in bits(odd) {
                // The second half of a surrogate pair was checked with the first.
                let at = base + offset - 1;
                if at >= checked {
                    match escape(&text[at..]) {
                        Some((_, length)) => checked = at + length,
                        None => broken |= 1 << offset,
                    }
                }
            }
            broken |= strings.escaped & !strings.inside;
            for (mut marked, kind) in [(strings.escaped, ESCAPED), (odd, ODDLY_ESCAPED), (broken, BROKEN)] {
                while marked != 0 {
                    // A byte belongs to the last token before it, and so do all up to the next token's first.
                    let later = tokens & from_bit(marked.trailing_zeros() as usize);
                    let owner = kinds.len() - later.count_ones() as usize - 1;
                    kinds[owner] = kind.max(kinds[owner]);
                    marked &= later ^ later.wrapping_neg();
                }
            }
        }
    }
    Tokens { kinds, starts }
}
