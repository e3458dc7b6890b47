//! Packed weights, and their product with rows of activations.
//!
//! For Strassen's algorithm, row `i` belongs to block row `i % 4`, each 64 outputs form four block columns, and the
//! inputs are cut in quarters.

use std::arch::x86_64::*;
use std::ops::Range;

use super::panels::Panels;
use super::strassen::{PRODUCTS, SIDE, assemble, left_operand, right_operand};
use super::tile::{COLUMNS, GROUP, Prefetch, ROWS, multiply};
use crate::encoder::x86::buffer::{Buffer, CACHE_LINE};
use crate::encoder::x86::kernel::{Input, Output, Stacked};
use crate::encoder::x86::quantise::quantise;

/// The kernel adds four activations to four weights in 16 bits. Activations have the larger outliers.
const WEIGHT_LIMIT: i16 = 2047;
const ACTIVATION_LIMIT: i16 = i16::MAX / 4 - WEIGHT_LIMIT;

/// Outputs computed together.
const STRIP: usize = SIDE * COLUMNS;
/// Most rows taken at once, which bounds the scratch memory.
const MAX_ROWS: usize = 512;

pub struct Matrix {
    slabs: Vec<Slab>,
    outputs: usize,
}

/// The weights of a range of inputs, with steps of their own.
struct Slab {
    inputs: Range<usize>,
    panels: Panels,
    bias: Vec<f32>,
}

#[derive(Default)]
pub struct Scratch {
    row: Buffer<f32>,
    rounded: Buffer<i16>,
    steps: Vec<f32>,
    /// The tiles of each product in turn.
    left: Buffer<i16>,
    /// `[product, row]`.
    offsets: Buffer<i32>,
    right: Buffer<i16>,
    /// `[row, product, column]`.
    products: Buffer<i32>,
}

impl Matrix {
    #[target_feature(enable = "avx2,fma")]
    pub fn new(weights: Stacked) -> Self {
        let outputs = weights.bias.len();
        let padded = outputs.next_multiple_of(STRIP);
        let slab = |inputs: Range<usize>| {
            let depth = inputs.len().next_multiple_of(SIDE * GROUP);
            let mut panels = Panels::with_capacity(padded * depth);
            panels.pack(weights.rows(inputs.clone()), padded, depth, WEIGHT_LIMIT);
            Slab { bias: weights.bias(inputs.start, padded), inputs, panels }
        };
        Self { slabs: weights.slabs(SIDE * GROUP).map(slab).collect(), outputs }
    }

    #[target_feature(enable = "avx2,fma")]
    pub fn map(&self, input: Input, output: Output, scratch: &mut Scratch) {
        let rows = input.values.len() / input.stride;
        let batch = rows.div_ceil(rows.div_ceil(MAX_ROWS).max(1)).max(1).next_multiple_of(SIDE * ROWS);
        for (values, results) in
            input.values.chunks(batch * input.stride).zip(output.values.chunks_mut(batch * output.stride))
        {
            for (index, slab) in self.slabs.iter().enumerate() {
                let mut output = Output { values: results, stride: output.stride, add: output.add || index > 0 };
                scratch.prepare(slab, Input { values, ..input });
                for first in (0..self.outputs).step_by(STRIP) {
                    scratch.multiply(slab, first);
                    scratch.write(slab, first..self.outputs.min(first + STRIP), &mut output);
                }
            }
        }
    }
}

// The stages stay separate functions, which gives each its own registers and its own line in a profile.
impl Scratch {
    /// Quantises the rows and forms the left operands of all products.
    #[inline(never)]
    #[target_feature(enable = "avx2,fma")]
    fn prepare(&mut self, slab: &Slab, Input { values, stride, first }: Input) {
        let (height, depth) = ((values.len() / stride).div_ceil(SIDE), slab.panels.depth / SIDE);
        let rounded = self.rounded.take(SIDE * slab.panels.depth);
        let size = height.next_multiple_of(ROWS) * depth;
        let (left, offsets) = (self.left.take(PRODUCTS * size), self.offsets.take(PRODUCTS * height));
        self.steps.clear();
        let staged = self.row.take(stride);
        for (row, four) in values.chunks(SIDE * stride).enumerate() {
            let mut outs = rounded.chunks_exact_mut(slab.panels.depth);
            for (values, out) in four.chunks_exact(stride).zip(&mut outs) {
                // SAFETY: this function needs what the kernel needs.
                let values = unsafe { first.apply(values, slab.inputs.clone(), staged) };
                self.steps.push(quantise(values, ACTIVATION_LIMIT, out));
            }
            outs.for_each(|out| out.fill(0));
            for product in 0..PRODUCTS {
                offsets[product * height + row] = left_operand(product, rounded, &mut left[product * size..], row);
            }
        }
    }

    /// Computes all products for the strip of outputs from `first`, while the next strip's weights arrive.
    #[inline(never)]
    #[target_feature(enable = "avx2,fma")]
    fn multiply(&mut self, slab: &Slab, first: usize) {
        let (height, depth) = (self.steps.len().div_ceil(SIDE), slab.panels.depth / SIDE);
        let strip = &slab.panels.values()[first * slab.panels.depth..][..STRIP * slab.panels.depth];
        let groups = PRODUCTS * (height / ROWS) * (depth / GROUP);
        let pace = size_of_val(strip).div_ceil(groups.max(1)).min(CACHE_LINE);
        let mut prefetch = Prefetch { next: strip.as_ptr_range().end, pace };
        let (right, products) = (self.right.take(COLUMNS * depth), self.products.take(height * PRODUCTS * COLUMNS));
        for product in 0..PRODUCTS {
            let offsets = right_operand(product, strip, right);
            let tiles = &self.left[product * height.next_multiple_of(ROWS) * depth..];
            let left = (tiles, &self.offsets[product * height..][..height]);
            multiply(left, (right, &offsets), (&mut products[product * COLUMNS..], PRODUCTS * COLUMNS), &mut prefetch);
        }
    }

    /// Assembles a strip's products and writes them as floats.
    #[inline(never)]
    #[target_feature(enable = "avx2,fma")]
    fn write(&self, slab: &Slab, columns: Range<usize>, output: &mut Output) {
        let column_steps: &[f32; STRIP] = &slab.panels.steps.as_chunks().0[columns.start / STRIP];
        let bias: &[f32; STRIP] = &slab.bias.as_chunks().0[columns.start / STRIP];
        let products = self.products.as_chunks().0.as_chunks().0;
        let mut sums = [[0; STRIP]; SIDE];
        for (row, &step) in self.steps.iter().enumerate() {
            if row % SIDE == 0 {
                assemble(&products[row / SIDE], &mut sums);
            }
            let values = &mut output.values[row * output.stride..][columns.clone()];
            // The hardware does not foresee such short runs.
            for line in 0..STRIP / 16 {
                _mm_prefetch::<_MM_HINT_T0>(values.as_ptr().wrapping_add(2 * SIDE * output.stride + 16 * line).cast());
            }
            let sums = &sums[row % SIDE];
            let result = |at: usize| (sums[at] as f32 * column_steps[at]).mul_add(step, bias[at]);
            match (values.as_mut_array::<STRIP>(), output.add) {
                (Some(values), false) => (0..STRIP).for_each(|at| values[at] = result(at)),
                (Some(values), true) => (0..STRIP).for_each(|at| values[at] += result(at)),
                (None, add) => {
                    (0..values.len()).for_each(|at| values[at] = result(at) + if add { values[at] } else { 0.0 })
                }
            }
        }
    }
}
