//! The inner loop of all products. Operands are 32-bit words, each of four bytes or two 16-bit numbers.

use std::arch::x86_64::*;
use std::array::from_fn;

use crate::encoder::x86::buffer::Number;

pub const LANES: usize = 16;
pub const ROWS: usize = 6;
/// Vectors across a panel. With [`ROWS`] they fill 24 of the 32 registers.
pub const VECTORS: usize = 4;
/// A panel holds, for each step of depth, a word of each of this many columns.
pub const COLUMNS: usize = VECTORS * LANES;

/// The 16 values from `at`, with zeros for those past the end.
#[inline]
#[target_feature(enable = "avx512f,avx512bw,avx512vnni,avx512bf16")]
pub fn load<T: Number>(values: &[T], at: usize) -> __m512 {
    // SAFETY: only lanes within the slice are read.
    unsafe { _mm512_maskz_loadu_ps(mask(values, at), values.as_ptr().wrapping_add(at).cast()) }
}

/// Writes as many lanes from `at` as fit.
#[inline]
#[target_feature(enable = "avx512f,avx512bw,avx512vnni,avx512bf16")]
pub fn store<T: Number>(values: &mut [T], at: usize, vector: __m512) {
    // SAFETY: only lanes within the slice are written, and any bits are a `Number`.
    unsafe { _mm512_mask_storeu_ps(values.as_mut_ptr().wrapping_add(at).cast(), mask(values, at), vector) }
}

#[inline(always)]
fn mask<T>(values: &[T], at: usize) -> u16 {
    const { assert!(size_of::<T>() == 4) };
    ((1_u32 << values.len().saturating_sub(at).min(LANES)) - 1) as u16
}

/// Adds to `start` the products of [`ROWS`] rows, `stride` apart, with the first `N` vectors of columns of `panel`.
/// `dot` takes a sum, a row's word in every lane, and the columns' words.
#[inline]
#[target_feature(enable = "avx512f,avx512bw,avx512vnni,avx512bf16")]
pub fn multiply<const N: usize>(
    (rows, stride): (&[i32], usize),
    panel: &[i32],
    start: [__m512; N],
    dot: impl Fn(__m512, __m512, __m512) -> __m512,
) -> [[__m512; N]; ROWS] {
    let steps = panel.as_chunks::<COLUMNS>().0;
    let rows: [&[i32]; ROWS] = from_fn(|row| &rows[row * stride..][..steps.len()]);
    let mut sums = [start; ROWS];
    for (depth, step) in steps.iter().enumerate() {
        let columns: [__m512; N] = from_fn(|vector| load(step, vector * LANES));
        for (row, sums) in rows.iter().zip(&mut sums) {
            // SAFETY: each row was cut to the number of steps.
            let word = _mm512_castsi512_ps(_mm512_set1_epi32(unsafe { *row.get_unchecked(depth) }));
            for (sum, &columns) in sums.iter_mut().zip(&columns) {
                *sum = dot(*sum, word, columns);
            }
        }
    }
    sums
}

/// Makes `words` column number `column` of `panels`, each of which is `width` columns wide.
#[inline(always)]
pub fn set_column(panels: &mut [i32], width: usize, column: usize, words: &[i32]) {
    let panel = &mut panels[column / width * width * words.len()..];
    for (step, &word) in panel.chunks_exact_mut(width).zip(words) {
        step[column % width] = word;
    }
}

#[inline]
#[target_feature(enable = "avx512f,avx512bw,avx512vnni,avx512bf16")]
pub fn bits(vector: __m512) -> __m512i {
    _mm512_castps_si512(vector)
}
