//! Eight floats at a time, on the instructions that the processor turns out to have.
//!
//! A kernel is written once, generic over [`Lanes`], and marked `#[inline(always)]` so that [`dispatch!`] compiles it
//! once for AVX2 and once for any processor. Loops over integers gain from this too: the compiler vectorises them.

#[cfg(target_arch = "x86_64")]
mod avx2;
mod portable;

use std::ops::{Add, Div, Mul, Sub};

#[cfg(target_arch = "x86_64")]
pub use avx2::{Avx2, has_avx2};
pub use portable::Portable;

pub const LANES: usize = 8;

/// Adding this to a small positive float rounds it to a whole number, ties to even, and leaves that in the low bits.
/// Unlike a cast, it vectorises.
pub const ROUNDER: f32 = (1 << 23) as f32;

/// A vector in memory.
pub type Block = [f32; LANES];

/// Defines a function whose body sees the best available [`Lanes`] type under the name in angle brackets.
macro_rules! dispatch {
    (
        $(#[$doc:meta])*
        $vis:vis fn $name:ident<$V:ident>($($arg:ident: $type:ty),* $(,)?) $(-> $out:ty)? $body:block
    ) => {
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
