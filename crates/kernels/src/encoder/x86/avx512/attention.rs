//! Unmasked softmax attention, one head at a time, with both products in bfloat16.

use std::arch::x86_64::*;
use std::mem::transmute;

use super::tile::{COLUMNS, LANES, ROWS, VECTORS, load, multiply, set_column, store};
use crate::encoder::Config;
use crate::encoder::x86::buffer::Buffer;
use crate::encoder::x86::pointwise::exp2;

#[derive(Default)]
pub struct Scratch {
    keys: Buffer<i32>,
    values: Buffer<i32>,
    queries: Buffer<i32>,
    scores: Buffer<f32>,
    weights: Buffer<i32>,
}

#[target_feature(enable = "avx512f,avx512bw,avx512vnni,avx512bf16")]
pub fn attend(config: &Config, qkv: &[f32], stride: usize, output: &mut [f32], scratch: &mut Scratch) {
    let (width, size, tokens) = (config.width, config.width / config.heads, qkv.len() / stride);
    let scale = std::f32::consts::LOG2_E / (size as f32).sqrt();
    // The depths of the two products, in words.
    let (channels, pairs) = (size.div_ceil(2), tokens.div_ceil(2));
    let padded = tokens.next_multiple_of(2 * LANES);
    let keys = scratch.keys.take(tokens.next_multiple_of(COLUMNS) * channels);
    let values = scratch.values.take(size.next_multiple_of(COLUMNS) * pairs);
    let queries = scratch.queries.take(ROWS * channels);
    let (scores, weights) = (scratch.scores.take(ROWS * padded), scratch.weights.take(ROWS * padded / 2));

    for head in (0..width).step_by(size) {
        let part = |token: usize, which: usize| &qkv[token * stride + which * width + head..][..size];
        for token in 0..tokens {
            // The next head's lines come in while this one is worked on.
            for at in (0..3).flat_map(|which| (0..size).step_by(LANES).map(move |at| which * width + at)) {
                _mm_prefetch::<_MM_HINT_T1>(part(token, 0).as_ptr().wrapping_add(size + at).cast());
            }
            narrow(part(token, 1), &mut queries[..channels]);
            set_column(keys, COLUMNS, token, &queries[..channels]);
        }
        for (first, panel) in (0..size).step_by(COLUMNS).zip(values.chunks_exact_mut(COLUMNS * pairs)) {
            for (token, step) in (0..).step_by(2).zip(panel.as_chunks_mut::<COLUMNS>().0) {
                let (even, odd) = (part(token, 2), if token + 1 < tokens { part(token + 1, 2) } else { &[] });
                for at in (0..COLUMNS).step_by(LANES) {
                    store(step, at, interleave(load(even, first + at), load(odd, first + at)));
                }
            }
        }

        for (tile, output) in output.chunks_mut(ROWS * width).enumerate() {
            for (row, words) in queries.chunks_exact_mut(channels).take(output.len() / width).enumerate() {
                narrow(part(tile * ROWS + row, 0), words);
            }
            product((queries, channels), (keys, channels, tokens), (scores, padded), [scale; ROWS]);
            let mut gains = [0.0; ROWS];
            for (row, (scores, words)) in
                scores.chunks_exact_mut(padded).zip(weights.chunks_exact_mut(padded / 2)).enumerate()
            {
                scores[tokens..].fill(f32::NEG_INFINITY);
                gains[row] = exponentiate(scores, words).recip();
            }
            product((weights, padded / 2), (values, pairs, size), (&mut output[head..], width), gains);
        }
    }
}

/// Writes the first `count` columns of the product, each row times its gain, to as many rows as `output` has.
#[inline(never)]
#[target_feature(enable = "avx512f,avx512bw,avx512vnni,avx512bf16")]
fn product(
    rows: (&[i32], usize),
    (panels, depth, count): (&[i32], usize, usize),
    (output, stride): (&mut [f32], usize),
    gains: [f32; ROWS],
) {
    for (first, panel) in (0..count).step_by(COLUMNS).zip(panels.chunks_exact(COLUMNS * depth)) {
        let (len, output) = (COLUMNS.min(count - first), (&mut output[first..], stride));
        if len <= LANES {
            write_tile::<1>(rows, (panel, len), output, gains);
        } else {
            write_tile::<VECTORS>(rows, (panel, len), output, gains);
        }
    }
}

#[inline]
#[target_feature(enable = "avx512f,avx512bw,avx512vnni,avx512bf16")]
fn write_tile<const N: usize>(
    rows: (&[i32], usize),
    (panel, len): (&[i32], usize),
    (output, stride): (&mut [f32], usize),
    gains: [f32; ROWS],
) {
    // SAFETY: both are 64 bytes, of which any are a value.
    let halves = |words| unsafe { transmute::<__m512, __m512bh>(words) };
    let sums = multiply(rows, panel, [_mm512_setzero_ps(); N], |sum, a, b| _mm512_dpbf16_ps(sum, halves(a), halves(b)));
    for row in 0..ROWS {
        let Some(output) = output.get_mut(row * stride..row * stride + len) else { return };
        for (vector, &sum) in sums[row].iter().enumerate() {
            store(output, vector * LANES, _mm512_mul_ps(sum, _mm512_set1_ps(gains[row])));
        }
    }
}

/// Writes `2^(score - largest)` for each score to `words`, and returns their sum.
#[inline(never)]
#[target_feature(enable = "avx512f,avx512bw,avx512vnni,avx512bf16")]
fn exponentiate(scores: &[f32], words: &mut [i32]) -> f32 {
    let groups = scores.as_chunks::<{ 2 * LANES }>().0;
    let larger = |most, group| _mm512_max_ps(most, _mm512_max_ps(load(group, 0), load(group, LANES)));
    let largest = _mm512_reduce_max_ps(groups.iter().fold(_mm512_set1_ps(f32::MIN), |most, group| larger(most, group)));
    let mut total = _mm512_setzero_ps();
    for (group, words) in groups.iter().zip(words.as_chunks_mut::<LANES>().0) {
        let mut powers = *group;
        powers.iter_mut().for_each(|score| *score = exp2(*score - largest));
        let (low, high) = (load(&powers, 0), load(&powers, LANES));
        total = _mm512_add_ps(total, _mm512_add_ps(low, high));
        store(words, 0, join(low, high));
    }
    _mm512_reduce_add_ps(total)
}

/// Rounds `values` to bfloat16, two to a word.
#[inline]
#[target_feature(enable = "avx512f,avx512bw,avx512vnni,avx512bf16")]
fn narrow(values: &[f32], words: &mut [i32]) {
    for at in (0..words.len()).step_by(LANES) {
        store(words, at, join(load(values, 2 * at), load(values, 2 * at + LANES)));
    }
}

/// The lanes of `low` and then those of `high`, in bfloat16.
#[inline]
#[target_feature(enable = "avx512f,avx512bw,avx512vnni,avx512bf16")]
fn join(low: __m512, high: __m512) -> __m512 {
    // SAFETY: both are 64 bytes, of which any are a value.
    unsafe { transmute::<__m512bh, __m512>(_mm512_cvtne2ps_pbh(high, low)) }
}

/// A word for each lane, of `even` and `odd` in bfloat16.
#[inline]
#[target_feature(enable = "avx512f,avx512bw,avx512vnni,avx512bf16")]
fn interleave(even: __m512, odd: __m512) -> __m512 {
    let lanes = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    let places = _mm512_add_epi32(_mm512_mullo_epi32(lanes, _mm512_set1_epi32(0x1_0001)), _mm512_set1_epi32(16 << 16));
    _mm512_castsi512_ps(_mm512_permutexvar_epi16(places, _mm512_castps_si512(join(even, odd))))
}
