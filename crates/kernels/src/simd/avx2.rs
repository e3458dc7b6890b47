//! [`Lanes`] for processors with AVX2 and FMA.

use std::arch::x86_64::*;
use std::ops::{Add, Div, Mul, Sub};

use super::{Block, LANES, Lanes};

/// Whether to run the AVX2 kernels. Setting `TAMIS_PORTABLE_KERNELS` selects the portable ones on any processor.
pub fn has_avx2() -> bool {
    static HAS_AVX2: std::sync::LazyLock<bool> = std::sync::LazyLock::new(|| {
        let allowed = std::env::var_os("TAMIS_PORTABLE_KERNELS").is_none();
        allowed && is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma")
    });
    *HAS_AVX2
}

/// Only `dispatch!` may name this type, as it checks the processor first.
#[derive(Clone, Copy)]
pub struct Avx2(__m256);

macro_rules! avx2 {
    ($intrinsics:expr) => {
        // SAFETY: `Avx2` is used only on processors with AVX2 and FMA, and no wrapped intrinsic reads memory.
        unsafe { $intrinsics }
    };
}

macro_rules! operators {
    ($($Trait:ident $method:ident $intrinsic:ident),*) => {$(
        impl $Trait for Avx2 {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(avx2!($intrinsic(self.0, other.0)))
            }
        }
    )*};
}

operators!(Add add _mm256_add_ps, Sub sub _mm256_sub_ps, Mul mul _mm256_mul_ps, Div div _mm256_div_ps);

impl Lanes for Avx2 {
    #[inline(always)]
    fn new(block: Block) -> Self {
        // SAFETY: both types are eight floats.
        Self(unsafe { std::mem::transmute::<Block, __m256>(block) })
    }
    #[inline(always)]
    fn block(self) -> Block {
        // SAFETY: both types are eight floats.
        unsafe { std::mem::transmute::<__m256, Block>(self.0) }
    }
    #[inline(always)]
    fn splat(value: f32) -> Self {
        Self(avx2!(_mm256_set1_ps(value)))
    }
    #[inline(always)]
    fn from_bytes(bytes: [u8; LANES]) -> Self {
        Self(avx2!(_mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_cvtsi64_si128(i64::from_le_bytes(bytes))))))
    }
    #[inline(always)]
    fn mul_add(self, factor: Self, addend: Self) -> Self {
        Self(avx2!(_mm256_fmadd_ps(self.0, factor.0, addend.0)))
    }
    #[inline(always)]
    fn floor(self) -> Self {
        Self(avx2!(_mm256_floor_ps(self.0)))
    }
    #[inline(always)]
    fn sqrt(self) -> Self {
        Self(avx2!(_mm256_sqrt_ps(self.0)))
    }
    #[inline(always)]
    fn max(self, other: Self) -> Self {
        Self(avx2!(_mm256_max_ps(self.0, other.0)))
    }
    #[inline(always)]
    fn if_below(self, limit: Self, yes: Self, no: Self) -> Self {
        Self(avx2!(_mm256_blendv_ps(no.0, yes.0, _mm256_cmp_ps::<_CMP_LT_OQ>(self.0, limit.0))))
    }
    #[inline(always)]
    fn offsets(row: Self, stride: u32, column: Self) -> [u32; LANES] {
        let rows = avx2!(_mm256_mullo_epi32(_mm256_cvttps_epi32(row.0), _mm256_set1_epi32(stride as i32)));
        let offsets = avx2!(_mm256_add_epi32(rows, _mm256_cvttps_epi32(column.0)));
        // SAFETY: both types are 32 bytes of integers.
        unsafe { std::mem::transmute::<__m256i, [u32; LANES]>(offsets) }
    }
    #[inline(always)]
    fn transpose([a, b, c, d, e, f, g, h]: [Self; LANES]) -> [Self; LANES] {
        let [a0, a1, a2, a3] = Self::transpose_halves(a.join_low(e), b.join_low(f), c.join_low(g), d.join_low(h));
        let [b0, b1, b2, b3] = Self::transpose_halves(a.join_high(e), b.join_high(f), c.join_high(g), d.join_high(h));
        [a0, a1, a2, a3, b0, b1, b2, b3]
    }
    #[inline(always)]
    fn shift_up(self, first: f32) -> Self {
        let shifted = avx2!(_mm256_permutevar8x32_ps(self.0, _mm256_setr_epi32(0, 0, 1, 2, 3, 4, 5, 6)));
        Self(avx2!(_mm256_blend_ps::<0x01>(shifted, _mm256_set1_ps(first))))
    }
    #[inline(always)]
    fn shift_down(self, last: f32) -> Self {
        let shifted = avx2!(_mm256_permutevar8x32_ps(self.0, _mm256_setr_epi32(1, 2, 3, 4, 5, 6, 7, 7)));
        Self(avx2!(_mm256_blend_ps::<0x80>(shifted, _mm256_set1_ps(last))))
    }
    #[inline(always)]
    fn prefetch(address: *const f32) {
        avx2!(_mm_prefetch::<_MM_HINT_T1>(address.cast()))
    }
}

impl Avx2 {
    #[inline(always)]
    fn join_low(self, other: Self) -> __m256 {
        avx2!(_mm256_permute2f128_ps::<0x20>(self.0, other.0))
    }
    #[inline(always)]
    fn join_high(self, other: Self) -> __m256 {
        avx2!(_mm256_permute2f128_ps::<0x31>(self.0, other.0))
    }
    /// Transposes the 4x4 matrix in the low halves, and the one in the high halves.
    #[inline(always)]
    fn transpose_halves(a: __m256, b: __m256, c: __m256, d: __m256) -> [Self; 4] {
        avx2!({
            let (ab_low, ab_high) = (_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b));
            let (cd_low, cd_high) = (_mm256_unpacklo_ps(c, d), _mm256_unpackhi_ps(c, d));
            [
                Self(_mm256_shuffle_ps::<0x44>(ab_low, cd_low)),
                Self(_mm256_shuffle_ps::<0xEE>(ab_low, cd_low)),
                Self(_mm256_shuffle_ps::<0x44>(ab_high, cd_high)),
                Self(_mm256_shuffle_ps::<0xEE>(ab_high, cd_high)),
            ]
        })
    }
}
