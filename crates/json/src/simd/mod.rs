//! Sixty-four bytes at a time, on the instructions that the processor turns out to have.
//!
//! A test of the bytes gives a mask with one bit for each, the first byte in the lowest bit.

#[cfg(target_arch = "x86_64")]
mod avx2;
mod portable;

use std::mem::MaybeUninit;

pub use portable::Portable;

pub const WIDTH: usize = 64;

/// Work that is written once for every kind of [`Chunk`].
pub trait Job {
    type Output;

    /// Must be `#[inline(always)]`, like all that it passes a chunk to, so that it is compiled for the chunk's
    /// instructions.
    fn run<C: Chunk>(self) -> Self::Output;
}

#[inline(always)]
pub fn dispatch<J: Job>(job: J) -> J::Output {
    #[inline(never)]
    fn portable<J: Job>(job: J) -> J::Output {
        job.run::<Portable>()
    }

    #[cfg(target_arch = "x86_64")]
    if *avx2::IS_AVAILABLE {
        // SAFETY: the processor has the features.
        return unsafe { avx2::run(job) };
    }
    portable(job)
}

pub trait Chunk: Copy {
    fn load(bytes: &[u8; WIDTH]) -> Self;

    fn equal(self, byte: u8) -> u64;

    /// Both ends are included, and are less than 127 apart.
    fn between(self, low: u8, high: u8) -> u64;

    /// The ASCII bytes that, with the bits of `ignored` set, are in a [`set`].
    fn among(self, set: &[u8; 16], ignored: u8) -> u64;

    fn has_backslash_or_control(self) -> bool;

    fn is_ascii(self) -> bool;

    /// The whole chunks of `text` that are not in the masks are ASCII.
    fn is_utf8(text: &[u8], beyond_ascii: &[u64]) -> bool;

    /// Each bit becomes the parity of the bits up to and including it.
    fn running_parity(mask: u64) -> u64;

    /// Writes `base` plus the offset of each set bit of `mask`, lowest first. At least `mask.count_ones()` of
    /// `places` are then initialised.
    fn list_bits(mask: &u64, base: u16, places: &mut [MaybeUninit<u16>; WIDTH]);

    /// `others`, with `value` in each place where the bits of `word` in that mask are the `wanted` ones.
    fn where_equal(word: u64, masks: [u64; 4], wanted: [u64; 4], value: u64, others: [u64; 4]) -> [u64; 4];

    #[inline(always)]
    fn spaces(self) -> u64 {
        self.among(&const { set(b" \t\n\r") }, 0)
    }

    /// `[` and `{`, which differ in one bit.
    #[inline(always)]
    fn openers(self) -> u64 {
        self.among(&const { set(b"{") }, 0x20)
    }

    #[inline(always)]
    fn closers(self) -> u64 {
        self.among(&const { set(b"}") }, 0x20)
    }
}

/// A table of bytes by their low four bits, which must differ.
pub const fn set(mut members: &[u8]) -> [u8; 16] {
    let mut table = [0x80; 16];
    while let [member, rest @ ..] = members {
        assert!(table[*member as usize % 16] == 0x80);
        (table[*member as usize % 16], members) = (*member, rest);
    }
    table
}

/// The bytes from `at` on. Near their end they are copied to `spare`, and spaces follow.
#[inline(always)]
pub fn chunk_at<'a>(bytes: &'a [u8], at: usize, spare: &'a mut Option<[u8; WIDTH]>) -> &'a [u8; WIDTH] {
    bytes[at..].first_chunk().unwrap_or_else(|| spare.insert(padded(&bytes[at..])))
}

#[cold]
pub fn padded(bytes: &[u8]) -> [u8; WIDTH] {
    let mut whole = [b' '; WIDTH];
    whole[..bytes.len()].copy_from_slice(bytes);
    whole
}

/// The offsets of the set bits, lowest first.
#[inline(always)]
pub fn bits(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lowest
    })
}

/// The bit at `offset` and all above it.
#[inline(always)]
pub fn from_bit(offset: usize) -> u64 {
    u64::MAX << offset
}

/// Moves masks on by one bit, from each chunk into the next.
#[derive(Clone, Copy, Debug, Default)]
pub struct Carry(pub u64);

impl Carry {
    /// The bits that follow those of `mask`.
    #[inline(always)]
    pub fn after(&mut self, mask: u64) -> u64 {
        mask << 1 | std::mem::replace(&mut self.0, mask >> 63)
    }
}

#[cfg(test)]
mod tests {
    use super::{Job, Portable, dispatch};
    use crate::grammar::Validate;

    #[test]
    fn the_portable_path_finds_the_same_structure() {
        let parts: Vec<_> =
            r#"{"a": |[1, -2.50, true, null], |"\u00e9\\\n", |{"b":{}}, |"c": |}|]|"|\|é|0|,"#.split('|').collect();
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..3000 {
            let mut text = Vec::new();
            for _ in 0..rng.usize(..200) {
                match rng.u8(..16) {
                    0 => text.push(rng.u8(..)),
                    1..4 => text.extend(b"\n["),
                    _ => text.extend(parts[rng.usize(..parts.len())].bytes()),
                }
            }
            let job = Validate { text: &text, separator: b'\n' };
            assert_eq!(dispatch(job), job.run::<Portable>());
        }
    }

    #[test]
    fn utf8_is_judged_alike_wherever_the_ascii_lies() {
        let (mut rng, mut valid) = (fastrand::Rng::with_seed(2), 0);
        for _ in 0..20_000 {
            let (mut text, may_split) = (Vec::new(), rng.bool());
            for _ in 0..rng.usize(..4) {
                let letter = rng.choice(["é", "中", "📈"]).unwrap().as_bytes();
                let (head, tail) = letter.split_at(rng.usize(..=letter.len()));
                let end = (text.len() + 4).next_multiple_of(rng.choice([64, 64, 128, 4096]).unwrap());
                text.resize(end - head.len() + rng.choice([0, 0, 0, 1, 63]).unwrap(), b'a');
                text.extend(head);
                text.resize(text.len() + if may_split { rng.choice([0, 1, 64, 4096]).unwrap() } else { 0 }, b'a');
                text.extend(tail.iter().take(if may_split && rng.u8(..4) == 0 { 0 } else { 4 }));
            }
            let is_utf8 = str::from_utf8(&text).is_ok();
            assert_eq!(dispatch(Validate { text: &text, separator: b'\n' }).0.is_utf8, is_utf8);
            valid += usize::from(is_utf8);
        }
        assert!((5000..18_000).contains(&valid));
    }
}
