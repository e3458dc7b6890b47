//! Products in 8 bits, after a rotation.
//!
//! A few channels of a trained transformer are hundreds of times larger than the rest, and would leave those no bits.
//! So each block of a row is multiplied by a Hadamard matrix with random signs, which spreads every channel over the
//! whole block. The matrix is orthogonal and turns the weights too, so dot products are unchanged, and nothing has to
//! be calibrated on sample pictures.

use std::arch::x86_64::*;
use std::array::from_fn;

use super::matrix::{Form, Rounded};
use super::tile::{LANES, ROWS, VECTORS, bits, load, multiply, store};

/// Values that are mixed with one another.
const BLOCK: usize = LANES * LANES;
const LIMIT: f32 = 127.0;
/// The instruction takes activations as unsigned bytes, so each is raised by 128.
const RAISE: i32 = i32::from_ne_bytes([128; 4]);

/// Without signs, a row's mean would gather in one value. The size makes the rotation keep lengths.
const SIGNS: [f32; BLOCK] = {
    let (mut signs, mut state, mut at) = ([0.0; BLOCK], 1_u64, 0);
    while at < BLOCK {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        signs[at] = if state >> 63 == 0 { 1.0 } else { -1.0 } / LANES as f32;
        at += 1;
    }
    signs
};

pub struct Bytes;

impl Form<VECTORS> for Bytes {
    const GROUP: usize = BLOCK;
    const PER_WORD: usize = 4;

    #[target_feature(enable = "avx512f,avx512bw,avx512vnni,avx512bf16")]
    unsafe fn round_row(values: &[f32], room: &mut [f32], words: &mut [i32]) -> Rounded {
        let step = quantise(values, room, words);
        words.iter_mut().for_each(|word| *word ^= RAISE);
        Rounded { step, offset: 0 }
    }

    #[target_feature(enable = "avx512f,avx512bw,avx512vnni,avx512bf16")]
    unsafe fn round_column(values: &[f32], room: &mut [f32], words: &mut [i32]) -> Rounded {
        let step = quantise(values, room, words);
        let add = |sum, at| _mm512_dpbusd_epi32(sum, _mm512_set1_epi32(RAISE), bits(load(words, at)));
        let sums = (0..words.len()).step_by(LANES).fold(_mm512_setzero_si512(), add);
        Rounded { step, offset: -_mm512_reduce_add_epi32(sums) }
    }

    #[inline]
    #[target_feature(enable = "avx512f,avx512bw,avx512vnni,avx512bf16")]
    unsafe fn multiply(rows: (&[i32], usize), panel: &[i32], start: [__m512; VECTORS]) -> [[__m512; VECTORS]; ROWS] {
        let dot = |sum, row, columns| _mm512_castsi512_ps(_mm512_dpbusd_epi32(bits(sum), bits(row), bits(columns)));
        multiply(rows, panel, start, dot)
    }
}

/// Fills `words` with the rotated `row`, four signed bytes to a word, and returns what one unit is worth: NaN if the
/// row has a NaN or an infinity. `room` holds the row in whole blocks, and `words` a quarter as many values.
#[target_feature(enable = "avx512f,avx512bw,avx512vnni,avx512bf16")]
fn quantise(row: &[f32], room: &mut [f32], words: &mut [i32]) -> f32 {
    // As integers, magnitudes keep their order and NaNs come last.
    let mut peak = _mm512_setzero_si512();
    for (values, turned) in row.chunks(BLOCK).zip(room.as_chunks_mut::<BLOCK>().0) {
        let mut padded;
        let block = match values.as_array() {
            Some(block) => block,
            None => {
                padded = [0.0; BLOCK];
                padded[..values.len()].copy_from_slice(values);
                &padded
            }
        };
        for (index, vector) in rotate(block).into_iter().enumerate() {
            peak = _mm512_max_epi32(peak, _mm512_castps_si512(_mm512_abs_ps(vector)));
            store(turned, index * LANES, vector);
        }
    }
    let peak = f32::from_bits(_mm512_reduce_max_epi32(peak) as u32);
    let gain = _mm512_set1_ps(if peak > 1e-30 { LIMIT / peak } else { 0.0 });
    // Packing shuffles the values, but all rows alike.
    for (values, words) in room.as_chunks::<{ 4 * LANES }>().0.iter().zip(words.as_chunks_mut::<LANES>().0) {
        let [a, b, c, d] = from_fn(|index| _mm512_cvtps_epi32(_mm512_mul_ps(load(values, index * LANES), gain)));
        store(words, 0, _mm512_castsi512_ps(_mm512_packs_epi16(_mm512_packs_epi32(a, b), _mm512_packs_epi32(c, d))));
    }
    if peak.is_finite() { peak / LIMIT } else { f32::NAN }
}

/// The fast Walsh-Hadamard transform: four rounds within each vector, and four across them.
#[inline]
#[target_feature(enable = "avx512f,avx512bw,avx512vnni,avx512bf16")]
fn rotate(block: &[f32; BLOCK]) -> [__m512; LANES] {
    let (plus, minus) = (_mm512_set1_ps(1.0), _mm512_set1_ps(-1.0));
    let mix = |vector, partners, seconds| _mm512_fmadd_ps(vector, _mm512_mask_blend_ps(seconds, plus, minus), partners);
    let mut vectors = [plus; LANES];
    for (index, vector) in vectors.iter_mut().enumerate() {
        let v = _mm512_mul_ps(load(block, index * LANES), load(&SIGNS, index * LANES));
        let v = mix(v, _mm512_permute_ps::<0b10_11_00_01>(v), 0xaaaa);
        let v = mix(v, _mm512_permute_ps::<0b01_00_11_10>(v), 0xcccc);
        let v = mix(v, _mm512_shuffle_f32x4::<0b10_11_00_01>(v, v), 0xf0f0);
        *vector = mix(v, _mm512_shuffle_f32x4::<0b01_00_11_10>(v, v), 0xff00);
    }
    for _ in 0..LANES.ilog2() {
        let before = vectors;
        for (pair, [a, b]) in before.as_chunks().0.iter().enumerate() {
            (vectors[pair], vectors[pair + LANES / 2]) = (_mm512_add_ps(*a, *b), _mm512_sub_ps(*a, *b));
        }
    }
    vectors
}
