//! Eight floats at a time, on the instructions that the processor turns out to have.
//!
//! A kernel is written once, generic over [`Lanes`], and marked `#[inline(always)]` so that [`dispatch!`] compiles it
//! once for AVX2 and once for any processor. Loops over integers gain from this too: the compiler vectorises them.

use std::array::from_fn;
use std::ops::{Add, Div, Mul, Sub};

pub const LANES: usize = 8;

/// A vector in memory.
pub type Block = [f32; LANES];

/// Defines a function whose body sees the best available [`Lanes`] type under the name in angle brackets.
macro_rules! dispatch {
    ($(#[$doc:meta])* $vis:vis fn $name:ident<$V:ident>($($arg:ident: $type:ty),* $(,)?) $(-> $out:ty)? $body:block) => {
        $(#[$doc])*
        $vis fn $name($($arg: $type),*) $(-> $out)? {
            #[inline(always)]
            #[allow(clippy::extra_unused_type_parameters)]
            fn generic<$V: $crate::simd::Lanes>($($arg: $type),*) $(-> $out)? $body

            #[cfg(target_arch = "x86_64")]
            if $crate::simd::has_avx2() {
                #[target_feature(enable = "avx2,fma")]
                fn avx2($($arg: $type),*) $(-> $out)? {
                    generic::<$crate::simd::Avx2>($($arg),*)
                }
                // SAFETY: the processor has both features.
                return unsafe { avx2($($arg),*) };
            }
            generic::<$crate::simd::Portable>($($arg),*)
        }
    };
}
pub(crate) use dispatch;

pub trait Lanes: Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self> {
    fn new(block: Block) -> Self;
    fn block(self) -> Block;
    fn splat(value: f32) -> Self;
    fn from_bytes(bytes: [u8; LANES]) -> Self;
    /// `self * factor + addend`.
    fn mul_add(self, factor: Self, addend: Self) -> Self;
    fn floor(self) -> Self;
    fn sqrt(self) -> Self;
    fn max(self, other: Self) -> Self;
    /// `yes` where `self < limit`, else `no`, which is also what NaN gives.
    fn if_below(self, limit: Self, yes: Self, no: Self) -> Self;
    /// `row * stride + column` in integers, for whole numbers that are not negative.
    fn offsets(row: Self, stride: u32, column: Self) -> [u32; LANES];
    fn transpose(rows: [Self; LANES]) -> [Self; LANES];
    /// Moves every value to the next lane and puts `first` in lane 0.
    fn shift_up(self, first: f32) -> Self;
    /// Moves every value to the previous lane and puts `last` in lane 7.
    fn shift_down(self, last: f32) -> Self;
    /// Starts bringing an address, which need not be valid, into the cache.
    fn prefetch(_address: *const f32) {}

    #[inline(always)]
    fn zero() -> Self {
        Self::splat(0.0)
    }

    #[inline(always)]
    fn load(values: &[f32], at: usize) -> Self {
        Self::new(values[at..at + LANES].try_into().expect("a whole block"))
    }

    /// # Safety
    /// `values` must hold a whole block from `at` on.
    #[inline(always)]
    unsafe fn load_unchecked(values: &[f32], at: usize) -> Self {
        debug_assert!(at + LANES <= values.len());
        // SAFETY: the caller's promise; a block needs only the alignment of a float.
        Self::new(unsafe { values.as_ptr().add(at).cast::<Block>().read() })
    }

    #[inline(always)]
    fn store(self, values: &mut [f32], at: usize) {
        values[at..at + LANES].copy_from_slice(&self.block());
    }
}

#[derive(Clone, Copy)]
pub struct Portable(Block);

macro_rules! operators {
    ($($Trait:ident $method:ident $intrinsic:ident),*) => {$(
        impl $Trait for Portable {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(from_fn(|lane| self.0[lane].$method(other.0[lane])))
            }
        }

        #[cfg(target_arch = "x86_64")]
        impl $Trait for Avx2 {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(avx2!($intrinsic(self.0, other.0)))
            }
        }
    )*};
}

impl Lanes for Portable {
    #[inline(always)]
    fn new(block: Block) -> Self {
        Self(block)
    }
    #[inline(always)]
    fn block(self) -> Block {
        self.0
    }
    #[inline(always)]
    fn splat(value: f32) -> Self {
        Self([value; LANES])
    }
    #[inline(always)]
    fn from_bytes(bytes: [u8; LANES]) -> Self {
        Self(bytes.map(f32::from))
    }
    #[inline(always)]
    fn mul_add(self, factor: Self, addend: Self) -> Self {
        self * factor + addend
    }
    #[inline(always)]
    fn floor(self) -> Self {
        Self(self.0.map(f32::floor))
    }
    #[inline(always)]
    fn sqrt(self) -> Self {
        Self(self.0.map(f32::sqrt))
    }
    #[inline(always)]
    fn max(self, other: Self) -> Self {
        other.if_below(self, self, other)
    }
    #[inline(always)]
    fn if_below(self, limit: Self, yes: Self, no: Self) -> Self {
        Self(from_fn(|lane| if self.0[lane] < limit.0[lane] { yes.0[lane] } else { no.0[lane] }))
    }
    #[inline(always)]
    fn offsets(row: Self, stride: u32, column: Self) -> [u32; LANES] {
        from_fn(|lane| row.0[lane] as u32 * stride + column.0[lane] as u32)
    }
    #[inline(always)]
    fn transpose(rows: [Self; LANES]) -> [Self; LANES] {
        from_fn(|column| Self(from_fn(|row| rows[row].0[column])))
    }
    #[inline(always)]
    fn shift_up(self, first: f32) -> Self {
        Self(from_fn(|lane| if lane == 0 { first } else { self.0[lane - 1] }))
    }
    #[inline(always)]
    fn shift_down(self, last: f32) -> Self {
        Self(from_fn(|lane| if lane == LANES - 1 { last } else { self.0[lane + 1] }))
    }
}

#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::*;

/// Whether to run the AVX2 kernels. Setting `TAMIS_PORTABLE_KERNELS` selects the portable ones on any processor.
#[cfg(target_arch = "x86_64")]
pub fn has_avx2() -> bool {
    static HAS_AVX2: std::sync::LazyLock<bool> = std::sync::LazyLock::new(|| {
        let allowed = std::env::var_os("TAMIS_PORTABLE_KERNELS").is_none();
        allowed && is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma")
    });
    *HAS_AVX2
}

/// Only [`dispatch!`] may name this type, as it checks the processor first.
#[cfg(target_arch = "x86_64")]
#[derive(Clone, Copy)]
pub struct Avx2(__m256);

#[cfg(target_arch = "x86_64")]
macro_rules! avx2 {
    ($intrinsics:expr) => {
        // SAFETY: `Avx2` is used only on processors with AVX2 and FMA, and no wrapped intrinsic reads memory.
        unsafe { $intrinsics }
    };
}

operators!(Add add _mm256_add_ps, Sub sub _mm256_sub_ps, Mul mul _mm256_mul_ps, Div div _mm256_div_ps);

#[cfg(target_arch = "x86_64")]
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

#[cfg(target_arch = "x86_64")]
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
