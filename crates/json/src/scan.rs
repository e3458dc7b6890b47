//! The first pass: lists the tokens of a text, and checks what is inside its strings.

use std::hint::select_unpredictable;
use std::mem::MaybeUninit;

use crate::simd::{Carry, Chunk, WIDTH, bits, from_bit, padded, set};
use crate::strings::{Escaping, Quoting, escape};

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
    /// The chunks that are not all ASCII, 64 to a mask. One more mask follows those of the whole chunks.
    pub beyond_ascii: Vec<u64>,
}

/// `separator` is a control character. The text must be well short of 4 GiB.
#[inline(always)]
pub fn scan<C: Chunk>(text: &[u8], separator: u8) -> Tokens {
    let expected = text.len() / 10 + WIDTH;
    let mut scanner = Scanner {
        text,
        separator,
        tokens: Tokens {
            kinds: Vec::with_capacity(expected),
            starts: Vec::with_capacity(expected),
            beyond_ascii: Vec::with_capacity(text.len() / WIDTH / BATCH + 2),
        },
        base: 0,
        notes: [Note::default(); BATCH],
        escaping: Escaping::default(),
        quoting: Quoting::default(),
        word: Carry::default(),
        checked: 0,
    };
    let (whole, rest) = text.as_chunks::<WIDTH>();
    let mut last = [padded(rest)];
    last[0][rest.len()] = separator;
    for batch in whole.chunks(BATCH).chain([&last[..]]) {
        let unusual = scanner.find_quotes::<C>(batch);
        let mut unusual = scanner.find_escapes::<C>(batch, unusual);
        let structured = scanner.find_strings::<C>(batch.len(), &mut unusual) | unusual;
        scanner.find_tokens::<C>(batch, structured);
        scanner.list_tokens::<C>(batch, structured);
        scanner.check_strings::<C>(batch, unusual);
        scanner.base += batch.len() * WIDTH;
    }
    scanner.tokens
}

/// Each step runs over this many chunks before the next starts. One loop over all steps would have to guess for each
/// chunk which of them it needs; this way a step lists in a mask the chunks that need a later one.
const BATCH: usize = 64;

type Batch = [[u8; WIDTH]];

/// Masks of a chunk, which the steps fill in.
#[derive(Clone, Copy, Default)]
struct Note {
    quotes: u64,
    separators: u64,
    escaped: u64,
    inside: u64,
    unclosed: u64,
    tokens: u64,
    /// How many tokens there are up to its end.
    count: usize,
}

struct Scanner<'a> {
    text: &'a [u8],
    separator: u8,
    tokens: Tokens,
    /// Where the batch starts in the text.
    base: usize,
    notes: [Note; BATCH],
    escaping: Escaping,
    quoting: Quoting,
    word: Carry,
    /// The escapes before this byte are valid or marked.
    checked: usize,
}

impl Scanner<'_> {
    /// Returns the chunks with a backslash or a control character.
    #[inline(always)]
    fn find_quotes<C: Chunk>(&mut self, batch: &Batch) -> u64 {
        let (mut unusual, mut beyond_ascii) = (0, 0);
        for (bytes, note) in batch.iter().zip(&mut self.notes).rev() {
            let chunk = C::load(bytes);
            (note.quotes, note.separators, note.escaped, note.unclosed) = (chunk.equal(b'"'), 0, 0, 0);
            unusual = unusual << 1 | u64::from(chunk.has_backslash_or_control());
            beyond_ascii = beyond_ascii << 1 | u64::from(!chunk.is_ascii());
        }
        self.tokens.beyond_ascii.push(beyond_ascii);
        unusual
    }

    /// Returns the chunks that have escapes, or control characters besides separators.
    #[inline(always)]
    fn find_escapes<C: Chunk>(&mut self, batch: &Batch, unusual: u64) -> u64 {
        let (mut escaping, mut left) = (self.escaping, 0);
        let mut due = unusual | u64::from(escaping.is_pending());
        while due != 0 {
            let (number, bit) = (due.trailing_zeros() as usize, due & due.wrapping_neg());
            let (chunk, note) = (C::load(&batch[number]), &mut self.notes[number]);
            (note.separators, note.escaped) = (chunk.equal(self.separator), escaping.next(chunk.equal(b'\\')));
            note.quotes &= !note.escaped;
            left |= select_unpredictable(note.escaped | chunk.between(0, 0x1F) ^ note.separators == 0, 0, bit);
            due ^= bit;
            if escaping.is_pending() && number + 1 < batch.len() {
                // Without a branch, finding the next chunk would have to wait for all the work on this one.
                std::hint::cold_path();
                due |= bit << 1;
            }
        }
        self.escaping = escaping;
        left
    }

    /// Returns the chunks that are not wholly within one string, and adds those with an unclosed one to `unusual`.
    #[inline(always)]
    fn find_strings<C: Chunk>(&mut self, chunks: usize, unusual: &mut u64) -> u64 {
        let (mut quoting, mut structured) = (self.quoting, 0_u64);
        for (number, note) in self.notes[..chunks].iter_mut().enumerate() {
            note.inside = quoting.next::<C>(note.quotes, note.separators, |stop| {
                note.unclosed |= stop;
                *unusual |= 1 << number;
            });
            structured = structured << 1 | u64::from(!note.inside | note.quotes != 0);
        }
        self.quoting = quoting;
        structured.reverse_bits() >> (BATCH - chunks)
    }

    #[inline(always)]
    fn find_tokens<C: Chunk>(&mut self, batch: &Batch, structured: u64) {
        let mut word = self.word;
        for number in bits(structured) {
            let (chunk, note) = (C::load(&batch[number]), &mut self.notes[number]);
            // Two control characters pass for punctuation here. Like all others, they fail as tokens.
            let punctuation = chunk.among(&const { set(b"{},:") }, 0x20) & !note.inside | note.separators;
            let words = !(punctuation | chunk.spaces() | note.inside | note.quotes);
            note.tokens = punctuation | words & !word.after(words) | note.quotes & note.inside;
        }
        self.word = word;
    }

    #[inline(always)]
    fn list_tokens<C: Chunk>(&mut self, batch: &Batch, structured: u64) {
        let (Tokens { kinds, starts, .. }, base, bytes) = (&mut self.tokens, self.base as u32, batch.as_flattened());
        let (mut offsets, mut count) = ([MaybeUninit::uninit(); BATCH * WIDTH], 0);
        for number in bits(structured) {
            let (note, room) =
                (&mut self.notes[number], offsets[count..].first_chunk_mut().expect("room for every byte"));
            C::list_bits(&note.tokens, (number * WIDTH) as u16, room);
            count += note.tokens.count_ones() as usize;
            note.count = starts.len() + count;
        }
        // SAFETY: `list_bits` has initialised this many.
        let offsets = unsafe { offsets[..count].assume_init_ref() };
        starts.extend(offsets.iter().map(|&offset| base + u32::from(offset)));
        // SAFETY: each offset is that of a byte in a chunk of the batch.
        kinds.extend(offsets.iter().map(|&offset| unsafe { *bytes.get_unchecked(usize::from(offset)) }));
    }

    /// Checks escapes, and changes the kinds of the tokens that have escapes or faults.
    #[inline(always)]
    fn check_strings<C: Chunk>(&mut self, batch: &Batch, unusual: u64) {
        for number in bits(unusual) {
            let (chunk, Note { escaped, inside, unclosed, tokens, .. }) = (C::load(&batch[number]), self.notes[number]);
            let mut broken = chunk.between(0, 0x1F) & inside | escaped & !inside | unclosed;
            let odd = escaped & !(chunk.among(&const { set(b"\"\\ntf") }, 0) | chunk.equal(b'r') | chunk.equal(b'b'));
            for offset in bits(odd & !plain_units(chunk, odd)) {
                // The second half of a surrogate pair was checked with the first.
                let at = self.base + number * WIDTH + offset - 1;
                if at >= self.checked {
                    match escape(&self.text[at..]) {
                        Some((_, length)) => self.checked = at + length,
                        None => broken |= 1 << offset,
                    }
                }
            }
            for (mut marked, kind) in [(escaped, ESCAPED), (odd, ODDLY_ESCAPED), (broken, BROKEN)] {
                while marked != 0 {
                    // A byte belongs to the last token before it, and so do all up to the next token's first.
                    let later = tokens & from_bit(marked.trailing_zeros() as usize);
                    let owner = &mut self.tokens.kinds[self.notes[number].count - later.count_ones() as usize - 1];
                    *owner = kind.max(*owner);
                    marked &= later ^ later.wrapping_neg();
                }
            }
        }
    }
}

/// Those of the `escaped` bytes that are a `u` before four hexadecimal digits in the chunk, and surely no surrogate.
#[inline(always)]
fn plain_units<C: Chunk>(chunk: C, escaped: u64) -> u64 {
    if escaped == 0 {
        return 0;
    }
    let hex = chunk.between(b'0', b'9') | chunk.between(b'a', b'f') | chunk.between(b'A', b'F');
    let first = hex & !(chunk.equal(b'd') | chunk.equal(b'D'));
    escaped & chunk.equal(b'u') & first >> 1 & hex >> 2 & hex >> 3 & hex >> 4
}
