//! Unmasked softmax attention, one head at a time, with both products in integers.

use std::arch::x86_64::*;

use super::panels::Panels;
use super::tile::{COLUMNS, GROUP, Prefetch, column_offsets, multiply, pack_row};
use crate::encoder::Config;
use crate::encoder::x86::buffer::Buffer;
use crate::encoder::x86::pointwise::exp2;
use crate::encoder::x86::quantise::quantise;
use crate::encoder::x86::simd::{fold, load, store, sum, transpose};

/// A row's limit and a column's add up to the largest 16-bit number. Attention weights are often one peak over many
/// small values, so they get the larger share.
const KEY_LIMIT: i16 = i16::MAX / 2;
const VALUE_LIMIT: i16 = i16::MAX / 4;

/// Queries taken at once: their scores stay in the L1 cache.
const QUERIES: usize = 8;

#[derive(Default)]
pub struct Scratch {
    keys: Factor,
    values: Factor,
    transposed: Buffer<f32>,
    weights: Buffer<f32>,
}

#[target_feature(enable = "avx2,fma")]
pub fn attend(config: &Config, qkv: &[f32], stride: usize, output: &mut [f32], scratch: &mut Scratch) {
    let (width, size, tokens) = (config.width, config.width / config.heads, qkv.len() / stride);
    let scale = std::f32::consts::LOG2_E / (size as f32).sqrt();
    let Scratch { keys, values, transposed, weights } = scratch;
    let padded = tokens.next_multiple_of(8);
    let (transposed, weights) = (transposed.take(size.next_multiple_of(8) * padded), weights.take(QUERIES * padded));

    for head in (0..width).step_by(size) {
        keys.pack(qkv.chunks_exact(stride).map(|token| &token[width + head..][..size]), size, KEY_LIMIT);
        for token in (0..tokens).step_by(8) {
            for channel in (0..size).step_by(8) {
                transpose(
                    |row| load(qkv, (token + row).min(tokens - 1) * stride + 2 * width + head + channel),
                    |row, vector| store(transposed, (channel + row) * padded + token, vector),
                );
            }
        }
        values.pack(transposed.chunks_exact(padded).take(size).map(|channel| &channel[..tokens]), tokens, VALUE_LIMIT);

        for (queries, output) in qkv.chunks(QUERIES * stride).zip(output.chunks_mut(QUERIES * width)) {
            let count = output.len() / width;
            let queries = queries.chunks_exact(stride).take(count).map(|token| (&token[head..][..size], scale));
            keys.multiply(queries, weights.chunks_exact_mut(padded).map(|row| &mut row[..tokens]));
            let softmax = weights.chunks_exact_mut(padded).take(count).map(|row| {
                row[tokens..].fill(f32::NEG_INFINITY);
                let total = exponentiate(row);
                (&row[..tokens], total.recip())
            });
            values.multiply(softmax, output.chunks_exact_mut(width).map(|row| &mut row[head..][..size]));
        }
    }
}

/// Replaces each score by `2^(score - largest)` and returns their sum.
#[inline]
#[target_feature(enable = "avx2,fma")]
fn exponentiate(scores: &mut [f32]) -> f32 {
    let max = |a, b| _mm256_max_ps(a, b);
    let largest = fold(scores, f32::NEG_INFINITY, max, max);
    for score in scores.iter_mut() {
        *score = exp2(*score - largest);
    }
    sum(scores)
}

/// A head's keys or values as the right-hand side of products with up to [`QUERIES`] rows.
#[derive(Default)]
struct Factor {
    panels: Panels,
    offsets: Vec<[__m256i; 2]>,
    row_limit: i16,
    rounded: Buffer<i16>,
    tiles: Buffer<i16>,
    sums: Buffer<i32>,
}

impl Factor {
    #[target_feature(enable = "avx2,fma")]
    fn pack<'a>(&mut self, columns: impl ExactSizeIterator<Item = &'a [f32]>, len: usize, limit: i16) {
        let (count, depth) = (columns.len().next_multiple_of(COLUMNS), len.next_multiple_of(GROUP));
        self.panels.pack(columns, count, depth, limit);
        self.row_limit = i16::MAX - limit;
        self.offsets.clear();
        for panel in self.panels.values().chunks_exact(COLUMNS * depth) {
            self.offsets.push(column_offsets(depth, |at| load(panel, at)));
        }
    }

    /// Writes each row's products with the columns, times the gain that comes with the row.
    #[target_feature(enable = "avx2,fma")]
    fn multiply<'a, 'b>(
        &mut self,
        rows: impl Iterator<Item = (&'a [f32], f32)>,
        outputs: impl Iterator<Item = &'b mut [f32]>,
    ) {
        let (depth, columns) = (self.panels.depth, self.panels.steps.len());
        let (rounded, tiles) = (self.rounded.take(depth), self.tiles.take(QUERIES * depth));
        let sums = self.sums.take(QUERIES * columns);
        let (mut steps, mut offsets, mut count) = ([0.0; QUERIES], [0; QUERIES], 0);
        for (row, gain) in rows {
            steps[count] = gain * quantise(row, self.row_limit, rounded);
            offsets[count] = pack_row(tiles, count, depth, |at| load(rounded, at));
            count += 1;
        }
        let rows = (&*tiles, &offsets[..count]);
        let mut prefetch = Prefetch { next: rounded.as_ptr(), pace: 0 };
        for (index, panel) in self.panels.values().chunks_exact(COLUMNS * depth).enumerate() {
            multiply(rows, (panel, &self.offsets[index]), (&mut sums[index * COLUMNS..], columns), &mut prefetch);
        }
        for ((step, sums), output) in steps[..count].iter().zip(sums.chunks_exact(columns)).zip(outputs) {
            for ((value, &sum), column_step) in output.iter_mut().zip(sums).zip(&self.panels.steps) {
                *value = sum as f32 * column_step * step;
            }
        }
    }
}
