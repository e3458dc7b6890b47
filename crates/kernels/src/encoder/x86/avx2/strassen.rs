//! Two levels of Strassen's algorithm: a product of 4 × 4 blocks from 49 block products instead of 64.
//!
//! In wrapping integers it is exact, provided that the sums of up to four blocks fit 16 bits.

use std::arch::x86_64::*;

use super::tile::{COLUMNS, column_offsets, pack_row};
use crate::encoder::x86::simd::{load, store};

/// Blocks along each side of a matrix.
pub const SIDE: usize = 4;
pub const PRODUCTS: usize = 49;

/// One level's operand: a quadrant (`2 * row + column`) plus -1, 0 or 1 times another.
type Operand = (usize, i8, usize);
const LEFT: [Operand; 7] = [(0, 1, 3), (2, 1, 3), (0, 0, 0), (3, 0, 3), (0, 1, 1), (2, -1, 0), (1, -1, 3)];
const RIGHT: [Operand; 7] = [(0, 1, 3), (0, 0, 0), (1, -1, 3), (2, -1, 0), (3, 0, 3), (0, 1, 1), (2, 1, 3)];

/// The row and column of a block, given its quadrant at each level.
#[inline]
fn block(outer: usize, inner: usize) -> (usize, usize) {
    (outer / 2 * 2 + inner / 2, outer % 2 * 2 + inner % 2)
}

/// The blocks that make up one operand: `(a ± b) ± (c ± d)`, where a sign of 0 drops its term.
struct Terms<'a> {
    blocks: [&'a [i16]; 4],
    outer: i8,
    inner: i8,
}

impl<'a> Terms<'a> {
    #[inline]
    #[target_feature(enable = "avx2,fma")]
    fn new(table: &[Operand; 7], product: usize, source: impl Fn((usize, usize)) -> &'a [i16]) -> Self {
        let ((a, outer, b), (c, inner, d)) = (table[product / 7], table[product % 7]);
        let blocks = [source(block(a, c)), source(block(a, d)), source(block(b, c)), source(block(b, d))];
        Self { blocks, outer, inner }
    }

    /// Sixteen values of the operand.
    ///
    /// # Safety
    /// The blocks are at least `at + 16` long.
    #[inline]
    #[target_feature(enable = "avx2,fma")]
    unsafe fn sum<const OUTER: i8, const INNER: i8>(&self, at: usize) -> __m256i {
        let join = |a, sign, b| match sign {
            0 => a,
            1 => _mm256_add_epi16(a, b),
            _ => _mm256_sub_epi16(a, b),
        };
        // SAFETY: the caller's promise.
        let term = |index: usize| unsafe { _mm256_loadu_si256(self.blocks[index].as_ptr().add(at).cast()) };
        join(join(term(0), INNER, term(1)), OUTER, join(term(2), INNER, term(3)))
    }
}

/// Calls the instance of `$function` that has the signs of `$terms` as constants.
macro_rules! with_signs {
    ($function:ident($terms:ident $(, $argument:expr)*)) => {
        match ($terms.outer, $terms.inner) {
            (-1, -1) => $function::<-1, -1>($terms $(, $argument)*),
            (-1, 0) => $function::<-1, 0>($terms $(, $argument)*),
            (-1, _) => $function::<-1, 1>($terms $(, $argument)*),
            (0, -1) => $function::<0, -1>($terms $(, $argument)*),
            (0, 0) => $function::<0, 0>($terms $(, $argument)*),
            (0, _) => $function::<0, 1>($terms $(, $argument)*),
            (_, -1) => $function::<1, -1>($terms $(, $argument)*),
            (_, 0) => $function::<1, 0>($terms $(, $argument)*),
            (_, _) => $function::<1, 1>($terms $(, $argument)*),
        }
    };
}

/// Packs number `row` of a product's left operand and returns its offset. `rows` holds that row of each of the four
/// block rows, one after the other.
#[inline]
#[target_feature(enable = "avx2,fma")]
pub fn left_operand(product: usize, rows: &[i16], tiles: &mut [i16], row: usize) -> i32 {
    #[inline]
    #[target_feature(enable = "avx2,fma")]
    fn pack<const OUTER: i8, const INNER: i8>(terms: Terms, tiles: &mut [i16], row: usize) -> i32 {
        // SAFETY: the blocks have one length, and `pack_row` reads whole vectors within the depth it is given.
        pack_row(tiles, row, terms.blocks[0].len(), |at| unsafe { terms.sum::<OUTER, INNER>(at) })
    }
    let len = rows.len() / (SIDE * SIDE);
    let terms = Terms::new(&LEFT, product, |(row, column)| &rows[(row * SIDE + column) * len..][..len]);
    with_signs!(pack(terms, tiles, row))
}

/// Writes a product's right operand and returns its offsets. `panels` holds four panels, the block columns.
#[inline]
#[target_feature(enable = "avx2,fma")]
pub fn right_operand(product: usize, panels: &[i16], out: &mut [i16]) -> [__m256i; 2] {
    #[inline]
    #[target_feature(enable = "avx2,fma")]
    fn pack<const OUTER: i8, const INNER: i8>(terms: Terms, out: &mut [i16]) -> [__m256i; 2] {
        // SAFETY: the blocks are as long as `out`, and `column_offsets` reads whole vectors within that length.
        column_offsets(out.len() / COLUMNS, |at| unsafe {
            let sum = terms.sum::<OUTER, INNER>(at);
            _mm256_storeu_si256(out.as_mut_ptr().add(at).cast(), sum);
            sum
        })
    }
    let len = out.len();
    let terms = Terms::new(&RIGHT, product, |(row, column)| &panels[(column * SIDE + row) * len..][..len]);
    with_signs!(pack(terms, out))
}

/// Turns one row of all the products into that row of each block row of the result.
#[inline]
#[target_feature(enable = "avx2,fma")]
pub fn assemble(products: &[[i32; COLUMNS]; PRODUCTS], result: &mut [[i32; SIDE * COLUMNS]; SIDE]) {
    let mut inner = [[[_mm256_setzero_si256(); 4]; 2]; 7];
    for (halves, seven) in inner.iter_mut().zip(products.as_chunks::<7>().0) {
        *halves = [quadrants(|index| load(&seven[index], 0)), quadrants(|index| load(&seven[index], 8))];
    }
    for (quadrant, half) in (0..8).map(|at| (at / 2, at % 2)) {
        for (outer, &sum) in quadrants(|index| inner[index][half][quadrant]).iter().enumerate() {
            let (row, column) = block(outer, quadrant);
            store(&mut result[row], column * COLUMNS + half * 8, sum);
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
