//! Rounded weights, and their product with rows of activations.

use std::arch::x86_64::*;
use std::array::from_fn;
use std::marker::PhantomData;
use std::ops::Range;

use super::tile::{LANES, ROWS, bits, load, set_column, store};
use crate::encoder::x86::buffer::Buffer;
use crate::encoder::x86::kernel::{Input, Output, Stacked};

/// Most words of rows taken at once, so that they stay in the L2 cache.
const MAX_WORDS: usize = 140_000;

/// A size of integers, multiplied in panels that are `N` vectors wide. Its functions need the kernel's CPU.
pub trait Form<const N: usize> {
    /// Rows and columns are padded to a multiple of this many values.
    const GROUP: usize;
    const PER_WORD: usize;

    /// Fills `words` with activations. `room` holds as many values as they do.
    unsafe fn round_row(values: &[f32], room: &mut [f32], words: &mut [i32]) -> Rounded;

    /// The same for one output's weights.
    unsafe fn round_column(values: &[f32], room: &mut [f32], words: &mut [i32]) -> Rounded;

    /// Adds to `start` the products of [`ROWS`] rows, a given stride apart, with `panel`, as integers.
    unsafe fn multiply(rows: (&[i32], usize), panel: &[i32], start: [__m512; N]) -> [[__m512; N]; ROWS];
}

pub struct Rounded {
    /// What one unit is worth.
    pub step: f32,
    /// What must be added to each of its products.
    pub offset: i32,
}

pub struct Matrix<F, const N: usize> {
    slabs: Vec<Slab>,
    outputs: usize,
    form: PhantomData<F>,
}

/// The weights of a range of inputs.
struct Slab {
    inputs: Range<usize>,
    /// Words per column.
    depth: usize,
    panels: Buffer<i32>,
    steps: Vec<f32>,
    offsets: Vec<i32>,
    bias: Vec<f32>,
}

#[derive(Default)]
pub struct Scratch {
    staged: Buffer<f32>,
    room: Buffer<f32>,
    words: Buffer<i32>,
    rows: Vec<Rounded>,
}

impl<F: Form<N>, const N: usize> Matrix<F, N> {
    const COLUMNS: usize = N * LANES;

    #[target_feature(enable = "avx512f,avx512bw,avx512vnni,avx512bf16")]
    pub fn new(weights: Stacked) -> Self {
        let outputs = weights.bias.len();
        let padded = outputs.next_multiple_of(Self::COLUMNS);
        let slab = |inputs: Range<usize>| {
            let depth = inputs.len().next_multiple_of(F::GROUP) / F::PER_WORD;
            let (mut room, mut words) = (Buffer::zeroed(F::PER_WORD * depth), Buffer::zeroed(depth));
            let (mut panels, mut steps, mut offsets) =
                (Buffer::zeroed(padded * depth), vec![0.0; padded], vec![0; padded]);
            for (column, values) in weights.rows(inputs.clone()).enumerate() {
                // SAFETY: this function needs what the kernel needs.
                Rounded { step: steps[column], offset: offsets[column] } =
                    unsafe { F::round_column(values, &mut room, &mut words) };
                set_column(&mut panels, Self::COLUMNS, column, &words);
            }
            Slab { bias: weights.bias(inputs.start, padded), inputs, depth, panels, steps, offsets }
        };
        Self { slabs: weights.slabs(F::GROUP).map(slab).collect(), outputs, form: PhantomData }
    }

    #[target_feature(enable = "avx512f,avx512bw,avx512vnni,avx512bf16")]
    pub fn map(&self, input: Input, output: Output, scratch: &mut Scratch) {
        let rows = input.values.len() / input.stride;
        let batch = rows.div_ceil((rows * self.slabs[0].depth).div_ceil(MAX_WORDS)).next_multiple_of(ROWS);
        for (values, results) in
            input.values.chunks(batch * input.stride).zip(output.values.chunks_mut(batch * output.stride))
        {
            for (index, slab) in self.slabs.iter().enumerate() {
                let mut output = Output { values: results, stride: output.stride, add: output.add || index > 0 };
                Self::prepare(slab, Input { values, ..input }, scratch);
                for first in (0..self.outputs).step_by(Self::COLUMNS) {
                    Self::multiply(slab, first..self.outputs.min(first + Self::COLUMNS), scratch, &mut output);
                }
            }
        }
    }

    #[inline(never)]
    #[target_feature(enable = "avx512f,avx512bw,avx512vnni,avx512bf16")]
    fn prepare(slab: &Slab, Input { values, stride, first }: Input, scratch: &mut Scratch) {
        let words = scratch.words.take((values.len() / stride).next_multiple_of(ROWS) * slab.depth);
        let (staged, room) = (scratch.staged.take(stride), scratch.room.take(F::PER_WORD * slab.depth));
        scratch.rows.clear();
        for (row, words) in values.chunks_exact(stride).zip(words.chunks_exact_mut(slab.depth)) {
            // SAFETY: this function needs what the kernel needs.
            scratch.rows.push(unsafe { F::round_row(first.apply(row, slab.inputs.clone(), staged), room, words) });
        }
    }

    /// Computes one panel's `columns` for all rows, while the next panel's weights arrive.
    #[inline(never)]
    #[target_feature(enable = "avx512f,avx512bw,avx512vnni,avx512bf16")]
    fn multiply(slab: &Slab, columns: Range<usize>, scratch: &Scratch, output: &mut Output) {
        let panel = &slab.panels[columns.start * slab.depth..][..Self::COLUMNS * slab.depth];
        let [steps, bias] = [&slab.steps, &slab.bias].map(|all| &all[columns.start..][..Self::COLUMNS]);
        let offsets = from_fn(|vector| load(&slab.offsets, columns.start + vector * LANES));
        let lines = (panel.len() / LANES).div_ceil(scratch.rows.len().div_ceil(ROWS));
        for (tile, rows) in scratch.rows.chunks(ROWS).enumerate() {
            for line in tile * lines..(tile + 1) * lines {
                _mm_prefetch::<_MM_HINT_T1>(panel.as_ptr_range().end.wrapping_add(line * LANES).cast());
            }
            let results = &mut output.values[tile * ROWS * output.stride + columns.start..];
            for line in 0..ROWS * N {
                let at = line / N * output.stride + line % N * LANES;
                _mm_prefetch::<_MM_HINT_T1>(results.as_ptr().wrapping_add(at).cast());
            }
            // SAFETY: this function needs what the kernel needs.
            let sums = unsafe { F::multiply((&scratch.words[tile * ROWS * slab.depth..], slab.depth), panel, offsets) };
            for (index, (row, sums)) in rows.iter().zip(&sums).enumerate() {
                let results = &mut results[index * output.stride..][..columns.len()];
                for (vector, &sum) in sums.iter().enumerate() {
                    let (at, sum) = (vector * LANES, _mm512_add_epi32(bits(sum), _mm512_set1_epi32(row.offset)));
                    let sum = _mm512_mul_ps(_mm512_cvtepi32_ps(sum), _mm512_set1_ps(row.step));
                    let result = _mm512_fmadd_ps(sum, load(steps, at), load(bias, at));
                    store(results, at, if output.add { _mm512_add_ps(result, load(results, at)) } else { result });
                }
            }
        }
    }
}
