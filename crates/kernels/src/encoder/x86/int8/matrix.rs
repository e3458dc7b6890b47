//! Weights in 8 bits, and their product with rows of activations.

use std::arch::x86_64::*;
use std::array::from_fn;
use std::ops::Range;

use super::quantise::{BLOCK, quantise};
use super::tile::{COLUMNS, LANES, ROWS, VECTORS, load, multiply, set_column, store};
use crate::encoder::x86::buffer::Buffer;
use crate::encoder::x86::kernel::{Input, Output, Stacked};

/// Most rows taken at once, so that they stay in the L2 cache.
const MAX_ROWS: usize = 400;
/// The instruction takes activations as unsigned bytes, so each is raised by 128.
const RAISE: i32 = i32::from_ne_bytes([128; 4]);

pub struct Matrix {
    slabs: Vec<Slab>,
    outputs: usize,
}

/// The weights of a range of inputs.
struct Slab {
    inputs: Range<usize>,
    /// Words per column.
    depth: usize,
    panels: Buffer<i32>,
    /// What one unit of each column is worth.
    steps: Vec<f32>,
    /// Takes [`RAISE`] out of each column's sums.
    offsets: Vec<i32>,
    bias: Vec<f32>,
}

#[derive(Default)]
pub struct Scratch {
    row: Buffer<f32>,
    turned: Buffer<f32>,
    words: Buffer<i32>,
    steps: Vec<f32>,
}

impl Matrix {
    #[target_feature(enable = "avx512f,avx512bw,avx512vnni,avx512bf16")]
    pub fn new(weights: Stacked) -> Self {
        let outputs = weights.bias.len();
        let padded = outputs.next_multiple_of(COLUMNS);
        let slab = |inputs: Range<usize>| {
            let depth = inputs.len().next_multiple_of(BLOCK) / 4;
            let (mut turned, mut words) = (Buffer::zeroed(4 * depth), Buffer::zeroed(depth));
            let (mut panels, mut steps, mut offsets) =
                (Buffer::zeroed(padded * depth), vec![0.0; padded], vec![0; padded]);
            for (column, row) in weights.rows(inputs.clone()).enumerate() {
                steps[column] = quantise(row, &mut turned, &mut words);
                let raised = _mm512_castsi512_ps(_mm512_set1_epi32(RAISE));
                let sums =
                    (0..depth).step_by(LANES).fold(_mm512_setzero_ps(), |sum, at| dot(sum, raised, load(&words, at)));
                offsets[column] = -_mm512_reduce_add_epi32(_mm512_castps_si512(sums));
                set_column(&mut panels, column, &words);
            }
            Slab { bias: weights.bias(inputs.start, padded), inputs, depth, panels, steps, offsets }
        };
        Self { slabs: weights.slabs(BLOCK).map(slab).collect(), outputs }
    }

    #[target_feature(enable = "avx512f,avx512bw,avx512vnni,avx512bf16")]
    pub fn map(&self, input: Input, output: Output, scratch: &mut Scratch) {
        let rows = input.values.len() / input.stride;
        let batch = rows.div_ceil(rows.div_ceil(MAX_ROWS)).next_multiple_of(ROWS);
        for (values, results) in
            input.values.chunks(batch * input.stride).zip(output.values.chunks_mut(batch * output.stride))
        {
            for (index, slab) in self.slabs.iter().enumerate() {
                let mut output = Output { values: results, stride: output.stride, add: output.add || index > 0 };
                scratch.prepare(slab, Input { values, ..input });
                for first in (0..self.outputs).step_by(COLUMNS) {
                    scratch.multiply(slab, first..self.outputs.min(first + COLUMNS), &mut output);
                }
            }
        }
    }
}

impl Scratch {
    #[inline(never)]
    #[target_feature(enable = "avx512f,avx512bw,avx512vnni,avx512bf16")]
    fn prepare(&mut self, slab: &Slab, Input { values, stride, first }: Input) {
        let words = self.words.take((values.len() / stride).next_multiple_of(ROWS) * slab.depth);
        let (staged, turned) = (self.row.take(stride), self.turned.take(4 * slab.depth));
        self.steps.clear();
        for (row, words) in values.chunks_exact(stride).zip(words.chunks_exact_mut(slab.depth)) {
            // SAFETY: this function needs what the kernel needs.
            self.steps.push(quantise(unsafe { first.apply(row, slab.inputs.clone(), staged) }, turned, words));
            words.iter_mut().for_each(|word| *word ^= RAISE);
        }
    }

    /// Computes one panel's `columns` for all rows, while the next panel's weights arrive.
    #[inline(never)]
    #[target_feature(enable = "avx512f,avx512bw,avx512vnni,avx512bf16")]
    fn multiply(&self, slab: &Slab, columns: Range<usize>, output: &mut Output) {
        let panel = &slab.panels[columns.start * slab.depth..][..COLUMNS * slab.depth];
        let [steps, bias] = [&slab.steps, &slab.bias].map(|all| &all.as_chunks::<COLUMNS>().0[columns.start / COLUMNS]);
        let offsets: [_; VECTORS] = from_fn(|vector| load(&slab.offsets, columns.start + vector * LANES));
        let lines = (panel.len() / LANES).div_ceil(self.steps.len().div_ceil(ROWS));
        for (tile, row_steps) in self.steps.chunks(ROWS).enumerate() {
            for line in tile * lines..(tile + 1) * lines {
                _mm_prefetch::<_MM_HINT_T1>(panel.as_ptr_range().end.wrapping_add(line * LANES).cast());
            }
            let results = &mut output.values[tile * ROWS * output.stride + columns.start..];
            for line in 0..ROWS * VECTORS {
                let at = line / VECTORS * output.stride + line % VECTORS * LANES;
                _mm_prefetch::<_MM_HINT_T1>(results.as_ptr().wrapping_add(at).cast());
            }
            let rows = (&self.words[tile * ROWS * slab.depth..], slab.depth);
            let sums = multiply(rows, panel, offsets, |sum, row, columns| dot(sum, row, columns));
            for (row, (&step, sums)) in row_steps.iter().zip(&sums).enumerate() {
                let results = &mut results[row * output.stride..][..columns.len()];
                for (at, &sum) in (0..).step_by(LANES).zip(sums) {
                    let sum = _mm512_mul_ps(_mm512_cvtepi32_ps(_mm512_castps_si512(sum)), _mm512_set1_ps(step));
                    let result = _mm512_fmadd_ps(sum, load(steps, at), load(bias, at));
                    store(results, at, if output.add { _mm512_add_ps(result, load(results, at)) } else { result });
                }
            }
        }
    }
}

#[inline]
#[target_feature(enable = "avx512f,avx512bw,avx512vnni,avx512bf16")]
fn dot(sum: __m512, unsigned: __m512, signed: __m512) -> __m512 {
    let bits = |vector| _mm512_castps_si512(vector);
    _mm512_castsi512_ps(_mm512_dpbusd_epi32(bits(sum), bits(unsigned), bits(signed)))
}
