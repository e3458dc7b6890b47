//! Products in 16 bits.
//!
//! Only half of the vector pipes multiply. To give the others work, two words in three go through Winograd's inner
//! product, `a·b + a'·b' = (a + b')(a' + b) − a·a' − b·b'`, whose last two terms are a row's and a column's offset.
//! A group is three vectors of words: those at one place in the first two are such a pair.

use std::arch::x86_64::*;
use std::array::from_fn;

use super::matrix::{Form, Rounded};
use super::tile::{LANES, ROWS, bits, load};
use crate::encoder::x86::quantise::quantise;

/// Vectors across a panel. With [`ROWS`], sums and operands then fill all registers.
const VECTORS: usize = 3;
const GROUP_WORDS: usize = 3 * LANES;
/// A row's value plus a column's must fit 16 bits. Activations have the larger outliers.
const WEIGHT_LIMIT: i16 = i16::MAX / 4;

pub struct Shorts;

impl Form<VECTORS> for Shorts {
    const GROUP: usize = 2 * GROUP_WORDS;
    const PER_WORD: usize = 2;

    #[target_feature(enable = "avx512f,avx512bw,avx512vnni,avx512bf16")]
    unsafe fn round_row(values: &[f32], _: &mut [f32], words: &mut [i32]) -> Rounded {
        round(values, i16::MAX - WEIGHT_LIMIT, words)
    }

    #[target_feature(enable = "avx512f,avx512bw,avx512vnni,avx512bf16")]
    unsafe fn round_column(values: &[f32], _: &mut [f32], words: &mut [i32]) -> Rounded {
        round(values, WEIGHT_LIMIT, words)
    }

    #[inline]
    #[target_feature(enable = "avx512f,avx512bw,avx512vnni,avx512bf16")]
    unsafe fn multiply(
        (rows, stride): (&[i32], usize),
        panel: &[i32],
        start: [__m512; VECTORS],
    ) -> [[__m512; VECTORS]; ROWS] {
        let groups = panel.as_chunks::<{ VECTORS * LANES }>().0.as_chunks::<GROUP_WORDS>().0;
        let rows: [&[i32]; ROWS] = from_fn(|row| &rows[row * stride..][..groups.len() * GROUP_WORDS]);
        let mut sums = [start; ROWS];
        for (index, steps) in groups.iter().enumerate() {
            for place in 0..LANES {
                let columns = |third: usize, vector: usize| bits(load(&steps[third * LANES + place], vector * LANES));
                let columns: [[__m512i; 3]; VECTORS] = from_fn(|vector| from_fn(|third| columns(third, vector)));
                for (row, sums) in rows.iter().zip(&mut sums) {
                    // SAFETY: each row was cut to the length of the groups.
                    let word =
                        |third: usize| unsafe { *row.get_unchecked(index * GROUP_WORDS + third * LANES + place) };
                    let [a, b, c] = from_fn(|third| _mm512_set1_epi32(word(third)));
                    for (sum, [x, y, z]) in sums.iter_mut().zip(columns) {
                        let paired = add_products(bits(*sum), _mm512_add_epi16(a, y), _mm512_add_epi16(b, x));
                        *sum = _mm512_castsi512_ps(add_products(paired, c, z));
                    }
                }
            }
        }
        sums
    }
}

#[inline]
#[target_feature(enable = "avx512f,avx512bw,avx512vnni,avx512bf16")]
fn round(values: &[f32], limit: i16, words: &mut [i32]) -> Rounded {
    // SAFETY: any bits are a value of both types, and words are aligned for their halves.
    let step = quantise(values, limit, unsafe { words.align_to_mut().1 });
    let add = |sum, group| add_products(sum, bits(load(group, 0)), bits(load(group, LANES)));
    let sums = words.chunks_exact(GROUP_WORDS).fold(_mm512_setzero_si512(), add);
    Rounded { step, offset: _mm512_reduce_add_epi32(sums).wrapping_neg() }
}

/// In assembly, because the compiler would split the instruction in two.
#[inline]
#[target_feature(enable = "avx512f,avx512bw,avx512vnni,avx512bf16")]
fn add_products(mut sum: __m512i, a: __m512i, b: __m512i) -> __m512i {
    // SAFETY: it touches only these registers.
    unsafe {
        std::arch::asm!("vpdpwssd {}, {}, {}", inout(zmm_reg) sum, in(zmm_reg) a, in(zmm_reg) b, options(pure, nomem, nostack, preserves_flags));
    }
    sum
}
