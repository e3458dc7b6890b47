//! Chunks in two AVX2 registers.

use std::arch::x86_64::*;
use std::mem::{MaybeUninit, transmute};
use std::sync::LazyLock;

use simdutf8::basic::imp::ChunkedUtf8Validator;
use simdutf8::basic::imp::x86::avx2::ChunkedUtf8ValidatorImp;

use super::{Chunk, Job, WIDTH, bits};

pub static IS_AVAILABLE: LazyLock<bool> = LazyLock::new(|| {
    is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("bmi1")
        && is_x86_feature_detected!("bmi2")
        && is_x86_feature_detected!("lzcnt")
        && is_x86_feature_detected!("pclmulqdq")
        && is_x86_feature_detected!("popcnt")
});

#[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,pclmulqdq,popcnt")]
pub fn run<J: Job>(job: J) -> J::Output {
    job.run::<Avx2>()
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
    fn has_backslash_or_control(self) -> bool {
        // SAFETY: see the type.
        unsafe {
            let ([first, second], backslash) = (self.0, _mm256_set1_epi8(b'\\' as i8));
            let least = _mm256_min_epu8(first, second);
            let controls = _mm256_cmpeq_epi8(_mm256_min_epu8(least, _mm256_set1_epi8(0x1F)), least);
            let backslashes =
                _mm256_or_si256(_mm256_cmpeq_epi8(first, backslash), _mm256_cmpeq_epi8(second, backslash));
            _mm256_movemask_epi8(_mm256_or_si256(controls, backslashes)) != 0
        }
    }

    #[inline(always)]
    fn is_ascii(self) -> bool {
        // SAFETY: see the type.
        unsafe { _mm256_movemask_epi8(_mm256_or_si256(self.0[0], self.0[1])) == 0 }
    }

    /// Given no ASCII, the validator has no branch to guess.
    #[inline(always)]
    fn is_utf8(text: &[u8], beyond_ascii: &[u64]) -> bool {
        let (chunks, rest) = text.as_chunks::<WIDTH>();
        // SAFETY: see the type.
        unsafe {
            let mut validator = ChunkedUtf8ValidatorImp::new();
            for (base, &mask) in (0..chunks.len()).step_by(64).zip(beyond_ascii) {
                for number in bits(mask).map(|offset| base + offset) {
                    validator.update_from_chunks(&chunks[number]);
                    // A character that is cut short here must not be completed by a chunk further on.
                    let after = text.get((number + 1) * WIDTH).copied().unwrap_or(0);
                    if (chunks[number][WIDTH - 1] & !after) >= 0x80
                        && chunks.get(number + 1).is_some_and(|next| Self::load(next).is_ascii())
                    {
                        validator.update_from_chunks(&[b' '; WIDTH]);
                    }
                }
            }
            validator.finalize(Some(rest)).is_ok()
        }
    }

    #[inline(always)]
    fn running_parity(mask: u64) -> u64 {
        // SAFETY: see the type.
        unsafe { _mm_cvtsi128_si64(_mm_clmulepi64_si128(_mm_cvtsi64_si128(mask as i64), _mm_set1_epi8(-1), 0)) as u64 }
    }

    #[inline(always)]
    fn where_equal(word: u64, masks: [u64; 4], wanted: [u64; 4], value: u64, others: [u64; 4]) -> [u64; 4] {
        // SAFETY: see the type. A register and four words have the same size, and any bits.
        unsafe {
            let [masks, wanted, others] = transmute::<[[u64; 4]; 3], [__m256i; 3]>([masks, wanted, others]);
            let equal = _mm256_cmpeq_epi64(_mm256_and_si256(_mm256_set1_epi64x(word as i64), masks), wanted);
            transmute::<__m256i, [u64; 4]>(_mm256_blendv_epi8(others, _mm256_set1_epi64x(value as i64), equal))
        }
    }

    #[inline(always)]
    fn list_bits(mask: &u64, base: u16, places: &mut [MaybeUninit<u16>; WIDTH]) {
        // SAFETY: see the type. Any memory can be read as bytes. Each of the eight steps stores eight places and moves
        // on by at most eight, so all stay within the 64.
        unsafe {
            let (mut place, mut base) = (places.as_mut_ptr(), _mm_set1_epi16(base as i16));
            for &eight in &*std::ptr::from_ref(mask).cast::<[u8; 8]>() {
                let offsets = _mm_cvtepu8_epi16(_mm_loadl_epi64(OFFSETS[usize::from(eight)].as_ptr().cast()));
                _mm_storeu_si128(place.cast(), _mm_add_epi16(offsets, base));
                base = _mm_add_epi16(base, _mm_set1_epi16(8));
                place = place.add(u64::from(eight).count_ones() as usize);
            }
        }
    }
}
