//! Packed weights, and their product with rows of activations.
//!
//! For Strassen's algorithm, row `i` belongs to block row `i % 4`, each 64 outputs form four block columns, and the
//! inputs are cut in quarters.

use std::arch::x86_64::*;
use std::ops::Range;

use super::buffer::{Buffer, CACHE_LINE};
use super::panels::Panels;
use super::pointwise::activate;
use super::quantise::quantise;
use super::simd::store;
use super::strassen::{PRODUCTS, SIDE, assemble, left_operand, right_operand};
use super::tile::{COLUMNS, GROUP, Prefetch, ROWS, multiply};
use crate::encoder::{Activation, Linear};

/// The kernel adds four activations to four weights in 16 bits. Activations have the larger outliers.
const WEIGHT_LIMIT: i16 = 2047;
const ACTIVATION_LIMIT: i16 = i16::MAX / 4 - WEIGHT_LIMIT;

/// Outputs computed together.
const STRIP: usize = SIDE * COLUMNS;
/// Inputs are taken in slabs of about this many, so that a panel stays in the L1 cache.
const SLAB: usize = 1024;
/// Most rows taken at once, which bounds the scratch memory.
const MAX_ROWS: usize = 384;

pub struct Matrix {
    slabs: Vec<Slab>,
    outputs: usize,
}

/// The weights of a range of inputs, with steps of their own.
struct Slab {
    inputs: Range<usize>,
    panels: Panels,
    /// Zeros in all slabs but the first.
    bias: Vec<f32>,
}

/// Where the results go: row `i` starts at `values[i * stride]`.
pub struct Output<'a> {
    pub values: &'a mut [f32],
    pub stride: usize,
    pub write: Write,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Write {
    Replace,
    Add,
    Activate(Activation),
}

#[derive(Default)]
pub struct Scratch {
    rounded: Buffer<i16>,
    steps: Vec<f32>,
    /// `[product, row, depth]`.
    left: Buffer<i16>,
    /// `[product, row]`.
    offsets: Buffer<i32>,
    right: Buffer<i16>,
    /// `[row, product, column]`.
    products: Buffer<i32>,
}

impl Matrix {
    /// Packs `parts`, each of `outputs` rows, as one matrix whose outputs are theirs in turn.
    #[target_feature(enable = "avx2,fma")]
    pub fn new(parts: &[Linear], inputs: usize, outputs: usize) -> Self {
        let mut bias = Vec::new();
        for (index, part) in parts.iter().enumerate() {
            assert_eq!(part.weight.len(), inputs * outputs, "the weights must be {outputs} rows of {inputs}");
            assert!([0, outputs].contains(&part.bias.len()), "the bias must be empty or {outputs} values");
            bias.extend(part.bias);
            bias.resize((index + 1) * outputs, 0.0);
        }
        let outputs = bias.len();
        let padded = outputs.next_multiple_of(STRIP);
        let size = inputs.div_ceil(((inputs + SLAB / 2) / SLAB).max(1)).next_multiple_of(SIDE * GROUP);
        let slab = |start: usize| {
            let range = start..inputs.min(start + size);
            let rows = parts.iter().flat_map(|part| part.weight.chunks_exact(inputs)).map(|row| &row[range.clone()]);
            let mut panels = Panels::default();
            panels.pack(rows, padded, range.len().next_multiple_of(SIDE * GROUP), WEIGHT_LIMIT);
            let mut bias = std::mem::take(&mut bias);
            bias.resize(padded, 0.0);
            Slab { inputs: range, panels, bias }
        };
        Self { slabs: (0..inputs).step_by(size).map(slab).collect(), outputs }
    }

    /// Maps every row of `input`, which are `stride` apart.
    #[target_feature(enable = "avx2,fma")]
    pub fn apply(&self, input: &[f32], stride: usize, output: Output, scratch: &mut Scratch) {
        let rows = input.len() / stride;
        let batch = rows.div_ceil(rows.div_ceil(MAX_ROWS).max(1)).max(1).next_multiple_of(SIDE * ROWS);
        for (input, values) in input.chunks(batch * stride).zip(output.values.chunks_mut(batch * output.stride)) {
            for (index, slab) in self.slabs.iter().enumerate() {
                let add = index > 0 || output.write == Write::Add;
                let activation = match output.write {
                    Write::Activate(activation) if index + 1 == self.slabs.len() => Some(activation),
                    _ => None,
                };
                scratch.prepare(slab, input, stride);
                for first in (0..self.outputs).step_by(STRIP) {
                    scratch.multiply(slab, first);
                    let columns = first..self.outputs.min(first + STRIP);
                    scratch.write(slab, columns, (values, output.stride), add, activation);
                }
            }
        }
    }
}

impl Scratch {
    /// Quantises the rows and forms the left operands of all products.
    #[target_feature(enable = "avx2,fma")]
    fn prepare(&mut self, slab: &Slab, input: &[f32], stride: usize) {
        let (height, depth) = ((input.len() / stride).div_ceil(SIDE), slab.panels.depth / SIDE);
        let rounded = self.rounded.take(SIDE * slab.panels.depth);
        let (left, offsets) = (self.left.take(PRODUCTS * height * depth), self.offsets.take(PRODUCTS * height));
        self.steps.clear();
        for (row, four) in input.chunks(SIDE * stride).enumerate() {
            let mut outs = rounded.chunks_exact_mut(slab.panels.depth);
            for (values, out) in four.chunks_exact(stride).zip(&mut outs) {
                self.steps.push(quantise(&values[slab.inputs.clone()], ACTIVATION_LIMIT, out));
            }
            outs.for_each(|out| out.fill(0));
            for product in 0..PRODUCTS {
                let at = product * height + row;
                offsets[at] = left_operand(product, rounded, &mut left[at * depth..][..depth]);
            }
        }
    }

    /// Computes all products for the strip of outputs from `first`, while the next strip's weights arrive.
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
            let rows = product * height..(product + 1) * height;
            let left = (&self.left[rows.start * depth..rows.end * depth], &self.offsets[rows]);
            multiply(left, (right, offsets), (&mut products[product * COLUMNS..], PRODUCTS * COLUMNS), &mut prefetch);
        }
    }

    /// Assembles a strip's products and writes them as floats.
    #[target_feature(enable = "avx2,fma")]
    fn write(
        &self,
        slab: &Slab,
        columns: Range<usize>,
        (values, stride): (&mut [f32], usize),
        add: bool,
        activation: Option<Activation>,
    ) {
        let (column_steps, bias) = (&slab.panels.steps[columns.clone()], &slab.bias[columns.clone()]);
        let mut sums = [[0; STRIP]; SIDE];
        let rows = self.steps.chunks(SIDE).zip(values.chunks_mut(SIDE * stride));
        for ((steps, values), products) in rows.zip(self.products.as_chunks().0) {
            assemble(products, |row, column, sum| store(&mut sums[row], column, sum));
            for ((step, values), sums) in steps.iter().zip(values.chunks_mut(stride)).zip(&sums) {
                let values = &mut values[columns.clone()];
                for line in 0..STRIP / 16 {
                    _mm_prefetch::<_MM_HINT_T0>(values.as_ptr().wrapping_add(2 * SIDE * stride + 16 * line).cast());
                }
                for (((value, &sum), column_step), &bias) in values.iter_mut().zip(sums).zip(column_steps).zip(bias) {
                    *value = (sum as f32 * column_step).mul_add(*step, if add { *value + bias } else { bias });
                }
                if let Some(activation) = activation {
                    activate(values, activation);
                }
            }
        }
    }
}
