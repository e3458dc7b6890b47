//! The second pass: checks the order of tokens, 64 at a time, and pairs the brackets.

use std::hint::select_unpredictable;

use crate::scan::{ESCAPED, ODDLY_ESCAPED, Tokens, scan};
use crate::simd::{Carry, Chunk, Job, WIDTH, bits, from_bit};
use crate::{MAX_DEPTH, scalar};

/// The structure of a text of records, each of which is one value or blank. It says nothing about UTF-8.
#[derive(Debug, PartialEq)]
pub struct Index {
    pub kinds: Vec<u8>,
    pub starts: Vec<u32>,
    /// For a bracket, how many tokens away its partner is. Zero for other tokens.
    pub spans: Vec<u32>,
}

/// The tokens that matter in a record that is not JSON.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fault {
    pub first: usize,
    /// The first one that is wrong.
    pub wrong: usize,
    pub separator: usize,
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
        let Tokens { kinds, starts } = scan::<C>(self.text, self.separator);
        let mut index = Index { spans: vec![0; kinds.len()], kinds, starts };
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
        let mut nesting = Nesting { open: [(0, 0); MAX_DEPTH + 2], depth: 0 };
        let [mut opener, mut key_due, mut key, mut value_due, mut value] = [Carry::default(); 5];
        for base in (from..kinds.len()).step_by(WIDTH) {
            let chunk = C::load_at(kinds, base);
            let present = !chunk.equal(b' ');
            let (openers, closers) = (chunk.openers(), chunk.closers());
            let (commas, colons, separators) = (chunk.equal(b','), chunk.equal(b':'), chunk.equal(self.separator));
            let strings = chunk.equal(b'"') | chunk.equal(ESCAPED) | chunk.equal(ODDLY_ESCAPED);
            let scalars = present & !(openers | closers | commas | colons | separators | strings);
            let Within { object, any, mut wrong } = nesting.follow(kinds, spans, base, openers, closers);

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
    /// The token and the kind of each open bracket, from 1. The kind at 0 is zero.
    open: [(u32, u8); MAX_DEPTH + 2],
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
    fn follow(&mut self, kinds: &[u8], spans: &mut [u32], base: usize, openers: u64, closers: u64) -> Within {
        // Both `[` and `{` have bit 6 set, and only `{` has bit 5.
        let spread = |kind: u8, bit: u32| (i64::from(kind) << (63 - bit) >> 63) as u64;
        let (mut depth, mut innermost) = (self.depth, self.open[self.depth]);
        let mut within = Within { object: spread(innermost.1, 5), any: spread(innermost.1, 6), wrong: 0 };
        for offset in bits(openers | closers) {
            let (token, opens) = (base + offset, openers >> offset & 1 == 1);
            let kind = kinds[token];
            // A closing bracket comes two after its opening one in ASCII.
            if !select_unpredictable(opens, depth < MAX_DEPTH, kind == innermost.1 + 2) {
                within.wrong = 1 << offset;
                break;
            }
            let partner = select_unpredictable(opens, token, innermost.0 as usize);
            (spans[partner], spans[token]) = ((token - partner) as u32, (token - partner) as u32);
            self.open[depth + 1] = (token as u32, kind);
            depth = depth + 2 * usize::from(opens) - 1;
            let changed = innermost.1 ^ self.open[depth].1;
            innermost = self.open[depth];
            within.object ^= spread(changed, 5) & from_bit(offset);
            within.any ^= spread(changed, 6) & from_bit(offset);
        }
        self.depth = depth;
        within
    }
}
