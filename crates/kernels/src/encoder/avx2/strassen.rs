//! Two levels of Strassen's algorithm: a product of 4 × 4 blocks from 49 block products instead of 64.
//!
//! In wrapping integers it is exact, provided that the sums of up to four blocks fit 16 bits.

use std::arch::x86_64::*;

use super::simd::load;
use super::tile::{COLUMNS, column_offsets, row_offset};

/// Blocks along each side of a matrix.
pub const SIDE: usize = 4;
pub const PRODUCTS: usize = 49;

/// One level's operand: a quadrant (`2 * row + column`) plus -1, 0 or 1 times another.
type Operand = (usize, i8, usize);
const LEFT: [Operand; 7] = [(0, 1, 3), (2, 1, 3), (0, 0, 0), (3, 0, 3), (0, 1, 1), (2, -1, 0), (1, -1, 3)];
const RIGHT: [Operand; 7] = [(0, 1, 3), (0, 0, 0), (1, -1, 3), (2, -1, 0), (3, 0, 3), (0, 1, 1), (2, 1, 3)];

/// The row and column of a block, given its quadrant at each level.
fn block(outer: usize, inner: usize) -> (usize, usize) {
    (outer / 2 * 2 + inner / 2, outer % 2 * 2 + inner % 2)
}

/// Writes one row of a product's left operand and returns its offset. `rows` holds that row of each of the four
/// block rows, one after the other.
#[inline]
#[target_feature(enable = "avx2,fma")]
pub fn left_operand(product: usize, rows: &[i16], out: &mut [i16]) -> i32 {
    let len = out.len();
    let source = |(row, column)| &rows[(row * SIDE + column) * len..][..len];
    sum_lanes_of::<false>(&LEFT, product, source, out).0
}

/// Writes a product's right operand and returns its offsets. `panels` holds four panels, the block columns.
#[inline]
#[target_feature(enable = "avx2,fma")]
pub fn right_operand(product: usize, panels: &[i16], out: &mut [i16]) -> [__m256i; 2] {
    let len = out.len();
    let source = |(row, column)| &panels[(column * SIDE + row) * len..][..len];
    sum_lanes_of::<true>(&RIGHT, product, source, out).1
}

#[inline]
#[target_feature(enable = "avx2,fma")]
fn sum_lanes_of<'a, const PANEL: bool>(
    table: &[Operand; 7],
    product: usize,
    source: impl Fn((usize, usize)) -> &'a [i16],
    out: &mut [i16],
) -> (i32, [__m256i; 2]) {
    let ((a, outer, b), (c, inner, d)) = (table[product / 7], table[product % 7]);
    let terms = [source(block(a, c)), source(block(a, d)), source(block(b, c)), source(block(b, d))];
    match (outer, inner) {
        (-1, -1) => combine::<PANEL, -1, -1>(terms, out),
        (-1, 0) => combine::<PANEL, -1, 0>(terms, out),
        (-1, _) => combine::<PANEL, -1, 1>(terms, out),
        (0, -1) => combine::<PANEL, 0, -1>(terms, out),
        (0, 0) => combine::<PANEL, 0, 0>(terms, out),
        (0, _) => combine::<PANEL, 0, 1>(terms, out),
        (_, -1) => combine::<PANEL, 1, -1>(terms, out),
        (_, 0) => combine::<PANEL, 1, 0>(terms, out),
        (_, _) => combine::<PANEL, 1, 1>(terms, out),
    }
}

#[inline]
#[target_feature(enable = "avx2,fma")]
fn combine<const PANEL: bool, const OUTER: i8, const INNER: i8>(
    terms: [&[i16]; 4],
    out: &mut [i16],
) -> (i32, [__m256i; 2]) {
    let len = out.len();
    let join = |a, sign, b| match sign {
        0 => a,
        1 => _mm256_add_epi16(a, b),
        _ => _mm256_sub_epi16(a, b),
    };
    // SAFETY: the terms are as long as `out`, and the offset functions ask only for whole vectors within that length.
    let vector = |at: usize| unsafe {
        let term = |index: usize| _mm256_loadu_si256(terms[index].as_ptr().add(at).cast());
        let sum = join(join(term(0), INNER, term(1)), OUTER, join(term(2), INNER, term(3)));
        _mm256_storeu_si256(out.as_mut_ptr().add(at).cast(), sum);
        sum
    };
    if PANEL {
        (0, column_offsets(len / COLUMNS, vector))
    } else {
        (row_offset(len, vector), [_mm256_setzero_si256(); 2])
    }
}

/// Turns one row of all the products into that row of each block row of the result.
#[inline]
#[target_feature(enable = "avx2,fma")]
pub fn assemble(products: &[i32; PRODUCTS * COLUMNS], mut write: impl FnMut(usize, usize, __m256i)) {
    for half in [0, 8] {
        let mut inner = [[_mm256_setzero_si256(); 4]; 7];
        for (outer, sums) in inner.iter_mut().enumerate() {
            *sums = quadrants(|index| load(products, (outer * 7 + index) * COLUMNS + half));
        }
        for quadrant in 0..4 {
            for (outer, sum) in quadrants(|index| inner[index][quadrant]).into_iter().enumerate() {
                let (row, column) = block(outer, quadrant);
                write(row, column * COLUMNS + half, sum);
            }
        }
    }
}

/// One level's result from its seven products.
#[inline]
#[target_feature(enable = "avx2,fma")]
fn quadrants(m: impl Fn(usize) -> __m256i) -> [__m256i; 4] {
    let (add, sub) = (|a, b| _mm256_add_epi32(a, b), |a, b| _mm256_sub_epi32(a, b));
    [add(add(m(0), m(3)), sub(m(6), m(4))), add(m(2), m(4)), add(m(1), m(3)), add(sub(m(0), m(1)), add(m(2), m(5)))]
}
