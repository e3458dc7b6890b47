//! Rounds rows to 16 bits, so that the dot product of any two fits 32 bits.
//!
//! By Cauchy-Schwarz a dot product is at most the product of the two L2 norms, and each norm is kept under √(2³¹).
//! Partial sums may wrap on the way without harm.

use std::arch::x86_64::*;

use super::simd::{fold, for_each_group, store, sum_of_squares};

/// Just under √(2³¹), with room for the error of a float32 sum of squares.
const MAX_NORM: f32 = 46_300.0;

/// Fills `out`, a multiple of 32 long, with `row` in steps of the returned size and then zeros. No value exceeds
/// `limit` in magnitude. A row with a NaN or an infinity gives zeros and a NaN step.
#[target_feature(enable = "avx2,fma")]
pub fn quantise(row: &[f32], limit: i16, out: &mut [i16]) -> f32 {
    let max = |a, b| _mm256_max_ps(a, b);
    let peak = fold(row, 0.0, |peak, v| max(peak, _mm256_andnot_ps(_mm256_set1_ps(-0.0), v)), max);
    let squares = sum_of_squares(row);
    let broken = squares.is_nan() || peak.is_infinite();
    if broken || peak < 1e-30 {
        out.fill(0);
        return if broken { f32::NAN } else { 0.0 };
    }
    let root = (row.len() as f32).sqrt();
    // Outside this range the squares overflow or vanish, so assume the worst.
    let norm = if (1e-15..1e15).contains(&peak) { squares.sqrt() } else { peak * root };
    // Rounding moves each value by up to a half, and so the norm by up to `root / 2`.
    let step = (peak * f32::from(limit).recip()).max(norm * (MAX_NORM - root / 2.0).recip());

    let gain = _mm256_set1_ps(step.recip());
    let round = |a, b| {
        let (a, b) = (_mm256_cvtps_epi32(_mm256_mul_ps(a, gain)), _mm256_cvtps_epi32(_mm256_mul_ps(b, gain)));
        _mm256_permute4x64_epi64::<0b11_01_10_00>(_mm256_packs_epi32(a, b))
    };
    for_each_group(row, 0.0, |at, [a, b, c, d]| {
        store(out, at, round(a, b));
        store(out, at + 16, round(c, d));
    });
    for at in (row.len().div_ceil(32) * 2..out.len() / 16).map(|vector| vector * 16) {
        store(out, at, _mm256_setzero_si256());
    }
    step
}
