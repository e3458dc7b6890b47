//! Chunks in two AVX2 registers.

use std::arch::x86_64::*;

use super::{Chunk, Job, Room, WIDTH};

/// Gives the job back if the processor cannot run it.
pub fn run<J: Job>(job: J) -> Result<J::Output, J> {
    #[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,pclmulqdq,popcnt")]
    fn enabled<J: Job>(job: J) -> J::Output {
        job.run::<Avx2>()
    }

    let is_able = is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("bmi1")
        && is_x86_feature_detected!("bmi2")
        && is_x86_feature_detected!("lzcnt")
        && is_x86_feature_detected!("pclmulqdq")
        && is_x86_feature_detected!("popcnt");
    // SAFETY: the processor has every feature.
    if is_able { Ok(unsafe { enabled(job) }) } else { Err(job) }
}

/// Only `run` can name this type, so its methods run only where the processor has their instructions.
#[derive(Clone, Copy)]
struct Avx2([__m256i; 2]);

/// For each mask of eight bits, the offsets of those that are set.
static OFFSETS: [[u8; 8]; 256] = {
    let (mut table, mut step) = ([[0; 8]; 256], 0_usize);
    while step < 256 * 8 {
        let (mask, bit) = (step / 8, step % 8);
        if mask >> bit & 1 == 1 {
            table[mask][(mask & ((1 << bit) - 1)).count_ones() as usize] = bit as u8;
        }
        step += 1;
    }
    table
};

/// The mask of a test of both registers. A closure would not be compiled with their instructions.
macro_rules! mask {
    ($chunk:expr, |$half:ident| $test:expr) => {{
        let [$half, second] = $chunk.0;
        let low = _mm256_movemask_epi8($test) as u32;
        let $half = second;
        u64::from(low) | u64::from(_mm256_movemask_epi8($test) as u32) << 32
    }};
}

impl Chunk for Avx2 {
    #[inline(always)]
    fn load(bytes: &[u8; WIDTH]) -> Self {
        // SAFETY: see the type. Each load is of one half of `bytes`.
        Self(unsafe { [_mm256_loadu_si256(bytes.as_ptr().cast()), _mm256_loadu_si256(bytes[32..].as_ptr().cast())] })
    }

    #[inline(always)]
    fn equal(self, byte: u8) -> u64 {
        // SAFETY: see the type.
        unsafe { mask!(self, |half| _mm256_cmpeq_epi8(half, _mm256_set1_epi8(byte as i8))) }
    }

    #[inline(always)]
    fn between(self, low: u8, high: u8) -> u64 {
        // SAFETY: see the type.
        unsafe {
            // Comparison is signed, so the range is moved to start at the least signed byte.
            let shift = _mm256_set1_epi8(0x80_u8.wrapping_sub(low) as i8);
            let limit = _mm256_set1_epi8((0x81 + (high - low)) as i8);
            mask!(self, |half| _mm256_cmpgt_epi8(limit, _mm256_add_epi8(half, shift)))
        }
    }

    #[inline(always)]
    fn among(self, set: &[u8; 16], ignored: u8) -> u64 {
        // SAFETY: see the type. The load is of all of `set`.
        unsafe {
            let set = _mm256_broadcastsi128_si256(_mm_loadu_si128(set.as_ptr().cast()));
            let ignored = _mm256_set1_epi8(ignored as i8);
            mask!(self, |half| _mm256_cmpeq_epi8(_mm256_shuffle_epi8(set, half), _mm256_or_si256(half, ignored)))
        }
    }

    #[inline(always)]
    fn running_parity(mask: u64) -> u64 {
        // SAFETY: see the type.
        unsafe { _mm_cvtsi128_si64(_mm_clmulepi64_si128(_mm_cvtsi64_si128(mask as i64), _mm_set1_epi8(-1), 0)) as u64 }
    }

    #[inline(always)]
    fn gather(bytes: &[u8; WIDTH], mask: u64, base: u32, kept: &mut Room<u8>, places: &mut Room<u32>) {
        // SAFETY: see the type. Each of the eight steps loads eight bytes, stores eight items and moves on by at most
        // eight, so all stay within their 64.
        unsafe {
            let (mut count, mut base) = (0, _mm256_set1_epi32(base as i32));
            for (eight, mask) in bytes.as_chunks::<8>().0.iter().zip(mask.to_le_bytes()) {
                let offsets = _mm_loadl_epi64(OFFSETS[usize::from(mask)].as_ptr().cast());
                let selected = _mm_shuffle_epi8(_mm_loadl_epi64(eight.as_ptr().cast()), offsets);
                _mm_storel_epi64(kept.as_mut_ptr().add(count).cast(), selected);
                let widened = _mm256_add_epi32(_mm256_cvtepu8_epi32(offsets), base);
                _mm256_storeu_si256(places.as_mut_ptr().add(count).cast(), widened);
                base = _mm256_add_epi32(base, _mm256_set1_epi32(8));
                count += mask.count_ones() as usize;
            }
        }
    }
}
