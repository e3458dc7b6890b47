//! The second pass: checks the order of tokens, 64 at a time, and pairs the brackets.

use std::hint::select_unpredictable;

use crate::scan::{ESCAPED, ODDLY_ESCAPED, Tokens, scan};
use crate::simd::{Carry, Chunk, Job, WIDTH, bits, chunk_at};
use crate::{MAX_DEPTH, scalar};

/// The structure of a text of records, each of which is one value or blank.
#[derive(Debug, PartialEq)]
pub struct Index {
    pub kinds: Vec<u8>,
    pub starts: Vec<u32>,
    /// For a bracket, how many tokens away its partner is. Zero for other tokens.
    pub spans: Vec<u32>,
    /// Of the whole text. The tokens say nothing of it.
    pub is_utf8: bool,
}

/// The tokens that matter in a record that is not JSON.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fault {
    pub first: usize,
    /// The first one that is wrong.
    pub wrong: usize,
    pub separator: usize,
}

/// Masks of tokens by their kinds.
pub struct Kinds {
    pub openers: u64,
    pub closers: u64,
    pub commas: u64,
    pub colons: u64,
    pub strings: u64,
    pub others: u64,
}

impl Kinds {
    #[inline(always)]
    pub fn of<C: Chunk>(kinds: C) -> Self {
        let (openers, closers, commas, colons) =
            (kinds.openers(), kinds.closers(), kinds.equal(b','), kinds.equal(b':'));
        let strings = kinds.equal(b'"') | kinds.between(ESCAPED, ODDLY_ESCAPED);
        Self { openers, closers, commas, colons, strings, others: !(openers | closers | commas | colons | strings) }
    }
}

#[derive(Clone, Copy)]
pub struct Validate<'a> {
    pub text: &'a [u8],
    pub separator: u8,
}

impl Job for Validate<'_> {
    type Output = (Index, Vec<Fault>);

    #[inline(always)]
    fn run<C: Chunk>(self) -> Self::Output {
        let Tokens { kinds, starts, beyond_ascii } = scan::<C>(self.text, self.separator);
        let is_utf8 = C::is_utf8(self.text, &beyond_ascii);
        let mut index = Index { spans: vec![0; kinds.len()], kinds, starts, is_utf8 };
        let (mut faults, mut from) = (Vec::new(), 0);
        while let Some(wrong) = self.first_wrong::<C>(&mut index, from) {
            let first = memchr::memrchr(self.separator, &index.kinds[..wrong]).map_or(0, |before| before + 1);
            let separator = wrong + memchr::memchr(self.separator, &index.kinds[wrong..]).expect("the last token");
            faults.push(Fault { first, wrong, separator });
            from = separator + 1;
        }
        (index, faults)
    }
}

impl Validate<'_> {
    /// Checks the tokens from `from` on, where a record starts.
    #[inline(always)]
    fn first_wrong<C: Chunk>(self, index: &mut Index, from: usize) -> Option<usize> {
        let (kinds, starts, spans) = (&index.kinds[..], &index.starts[..], &mut index.spans[..]);
        let mut nesting = Nesting { open: [0; MAX_DEPTH + 2], depth: 0 };
        let [mut opener, mut key_due, mut key, mut value_due, mut value] = [Carry::default(); 5];
        for base in (from..kinds.len()).step_by(WIDTH) {
            let mut spare = None;
            let bytes = chunk_at(kinds, base, &mut spare);
            let chunk = C::load(bytes);
            let Kinds { openers, closers, commas, colons, strings, others } = Kinds::of(chunk);
            let separators = chunk.equal(self.separator);
            let scalars = others & !separators & !chunk.equal(b' ');
            let Within { object, any, mut wrong } = nesting.follow::<C>(bytes, spans, base, openers | closers);

            let (firsts, lasts) = (strings | scalars | openers, strings | scalars | closers);
            let (after_value, empty) = (value.after(lasts), closers & opener.after(openers));
            let keys = key_due.after((commas | openers) & object) & !empty;
            wrong |= keys & !strings
                | colons ^ key.after(keys)
                | value_due.after(commas | colons) & !firsts
                | firsts & after_value
                | commas & !(after_value & any)
                | separators & any;
            for offset in bits(scalars) {
                let (start, next) = (starts[base + offset] as usize, starts[base + offset + 1] as usize);
                if !scalar::is_valid::<C>(self.text, start, next) {
                    wrong |= 1 << offset;
                }
            }
            if wrong != 0 {
                return Some(base + wrong.trailing_zeros() as usize);
            }
        }
        None
    }
}

struct Nesting {
    /// Each open bracket, from 1, as its token above a byte of its kind. That at 0 is zero.
    open: [u64; MAX_DEPTH + 2],
    depth: usize,
}

/// Masks of the tokens after which the innermost open bracket is `{`, or is either; and of a bracket that is wrong.
struct Within {
    object: u64,
    any: u64,
    wrong: u64,
}

impl Nesting {
    /// Opening and closing take the same steps, because a branch on which it is could not be predicted.
    #[inline(always)]
    fn follow<C: Chunk>(&mut self, kinds: &[u8; WIDTH], spans: &mut [u32], base: usize, brackets: u64) -> Within {
        // In ASCII a closing bracket comes two after its opening one, and only an opening one has bit 1 set. Both
        // `[` and `{` have bit 6 set, and only `{` has bit 5.
        let (mut depth, mut innermost, mut wrong) = (self.depth, self.open[self.depth], 0);
        // At each bracket, the bits in which the innermost open one changes.
        let (mut changes, first) = ([0; WIDTH], innermost);
        for offset in bits(brackets) {
            let (token, kind) = (base + offset, usize::from(kinds[offset]));
            let (bracket, opens) = ((token << 8 | kind) as u64, kind & 2 != 0);
            let after = (depth + (kind & 2)).wrapping_sub(1);
            let distance = select_unpredictable(opens, 2, bracket - innermost);
            if distance as u8 != 2 || after > MAX_DEPTH {
                wrong = 1 << offset;
                break;
            }
            let (next, span) = (select_unpredictable(opens, bracket, self.open[after]), (distance >> 8) as u32);
            (self.open[after], changes[offset]) = (next, (innermost ^ next) as u8);
            // SAFETY: a bracket is a token, and its partner is an earlier one.
            unsafe {
                (*spans.get_unchecked_mut(token), *spans.get_unchecked_mut(token - span as usize)) = (span, span)
            };
            (depth, innermost) = (after, next);
        }
        self.depth = depth;
        let changes = C::load(&changes);
        let (object, any) = (changes.between(0x20, 0x3F) | changes.between(0x60, 0x7F), changes.between(0x40, 0x7F));
        let (object, any) = (object ^ first >> 5 & 1, any ^ first >> 6 & 1);
        Within { object: C::running_parity(object), any: C::running_parity(any), wrong }
    }
}
