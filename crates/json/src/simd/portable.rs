//! Chunks for any processor. The compiler vectorises most of these loops.

use std::mem::MaybeUninit;

use super::{Chunk, WIDTH, bits};

#[derive(Clone, Copy)]
pub struct Portable([u8; WIDTH]);

impl Portable {
    #[inline(always)]
    fn mask(self, test: impl Fn(u8) -> bool) -> u64 {
        let mut flags = self.0;
        flags.iter_mut().for_each(|byte| *byte = test(*byte).into());
        // The product has the low bit of each of eight bytes in its top byte.
        let packed = |flags: &[u8; 8]| u64::from_le_bytes(*flags).wrapping_mul(0x0102_0408_1020_4080) >> 56;
        flags.as_chunks().0.iter().rfold(0, |mask, flags| mask << 8 | packed(flags))
    }
}

impl Chunk for Portable {
    #[inline(always)]
    fn load(bytes: &[u8; WIDTH]) -> Self {
        Self(*bytes)
    }

    #[inline(always)]
    fn equal(self, byte: u8) -> u64 {
        self.mask(|it| it == byte)
    }

    #[inline(always)]
    fn between(self, low: u8, high: u8) -> u64 {
        self.mask(|it| (low..=high).contains(&it))
    }

    #[inline(always)]
    fn among(self, set: &[u8; 16], ignored: u8) -> u64 {
        let mut found = [0; WIDTH];
        for member in set.iter().filter(|member| member.is_ascii()) {
            found.iter_mut().zip(&self.0).for_each(|(found, byte)| *found |= u8::from(byte | ignored == *member));
        }
        Self(found).equal(1)
    }

    #[inline(always)]
    fn has_backslash_or_control(self) -> bool {
        self.0.iter().fold(false, |any, &byte| any | (byte < b' ') | (byte == b'\\'))
    }

    #[inline(always)]
    fn is_ascii(self) -> bool {
        self.0.is_ascii()
    }

    #[inline(always)]
    fn is_utf8(text: &[u8], _: &[u64]) -> bool {
        simdutf8::basic::from_utf8(text).is_ok()
    }

    #[inline(always)]
    fn running_parity(mask: u64) -> u64 {
        [1, 2, 4, 8, 16, 32].iter().fold(mask, |mask, step| mask ^ mask << step)
    }

    #[inline(always)]
    fn where_equal(word: u64, masks: [u64; 4], wanted: [u64; 4], value: u64, others: [u64; 4]) -> [u64; 4] {
        std::array::from_fn(|at| if word & masks[at] == wanted[at] { value } else { others[at] })
    }

    #[inline(always)]
    fn list_bits(mask: &u64, base: u16, places: &mut [MaybeUninit<u16>; WIDTH]) {
        for (offset, place) in bits(*mask).zip(places) {
            place.write(base + offset as u16);
        }
    }
}
