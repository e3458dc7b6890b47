//! What a layer asks of a kind of arithmetic.

use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
use std::ops::Range;

use super::buffer::CACHE_LINE;
use super::pointwise::{LayerNorm, activate};
use crate::encoder::{Activation, Config, Linear};

/// Inputs are taken in slabs of about this many, so that what a product reads again and again stays in the caches.
const SLAB: usize = 1024;

/// A matrix of rounded weights. The unsafe functions need a CPU on which `is_supported` holds.
pub trait Kernel {
    fn is_supported() -> bool;

    unsafe fn pack(weights: Stacked) -> Self;

    unsafe fn apply(&self, input: Input, output: Output);

    /// Attends from the first tokens of `qkv`, as many as `output` has rows, to all of them. A token's row holds its
    /// query, key and value in turn; rows are `stride` apart and end with at least 8 spare values.
    unsafe fn attend(config: &Config, qkv: &[f32], stride: usize, output: &mut [f32]);
}

/// Linear maps of the same inputs, as one whose outputs are theirs in turn.
pub struct Stacked<'a> {
    parts: &'a [Linear<'a>],
    inputs: usize,
    /// One value for every output.
    pub bias: Vec<f32>,
}

impl<'a> Stacked<'a> {
    /// Each of `parts` has `outputs` rows.
    pub fn new(parts: &'a [Linear], inputs: usize, outputs: usize) -> Self {
        let mut bias = Vec::new();
        for (index, part) in parts.iter().enumerate() {
            assert_eq!(part.weight.len(), inputs * outputs, "the weights must be {outputs} rows of {inputs}");
            assert!([0, outputs].contains(&part.bias.len()), "the bias must be empty or {outputs} values");
            bias.extend(part.bias);
            bias.resize((index + 1) * outputs, 0.0);
        }
        Self { parts, inputs, bias }
    }

    /// The inputs of each slab. All but the last hold a multiple of `unit`.
    pub fn slabs(&self, unit: usize) -> impl Iterator<Item = Range<usize>> {
        let size = self.inputs.div_ceil(((self.inputs + SLAB / 2) / SLAB).max(1)).next_multiple_of(unit);
        (0..self.inputs).step_by(size).map(move |start| start..self.inputs.min(start + size))
    }

    /// Each output's weights for these inputs.
    pub fn rows(&self, inputs: Range<usize>) -> impl Iterator<Item = &'a [f32]> {
        self.parts.iter().flat_map(|part| part.weight.chunks_exact(self.inputs)).map(move |row| {
            let row = &row[inputs.clone()];
            // Weights come from a mapped file, whose small pages stop the hardware's prefetching.
            for line in row.chunks(CACHE_LINE / size_of::<f32>()) {
                // SAFETY: every x86-64 CPU has SSE, and a prefetch cannot fault.
                unsafe { _mm_prefetch::<_MM_HINT_T1>(line.as_ptr().wrapping_add(2 * self.inputs).cast()) };
            }
            row
        })
    }

    /// The bias for the slab that starts at `input`, padded to `len`: zeros in all slabs but the first.
    pub fn bias(&self, input: usize, len: usize) -> Vec<f32> {
        let mut bias = if input == 0 { self.bias.clone() } else { Vec::new() };
        bias.resize(len, 0.0);
        bias
    }
}

/// Rows to map: row `i` starts at `values[i * stride]`.
#[derive(Clone, Copy)]
pub struct Input<'a> {
    pub values: &'a [f32],
    pub stride: usize,
    pub first: Step<'a>,
}

/// What is done to each row on its way in, while it is in the cache anyway.
#[derive(Clone, Copy)]
pub enum Step<'a> {
    Nothing,
    Norm(&'a LayerNorm),
    Activate(Activation),
}

impl Step<'_> {
    /// The values at `inputs` of the row after this step, which may use `room` for them.
    #[inline(always)]
    pub unsafe fn apply<'r>(self, row: &'r [f32], inputs: Range<usize>, room: &'r mut [f32]) -> &'r [f32] {
        match self {
            Step::Nothing => &row[inputs],
            Step::Norm(norm) => {
                // SAFETY: every kernel needs AVX2 and FMA.
                unsafe { norm.apply(row, room) };
                &room[inputs]
            }
            Step::Activate(activation) => {
                activate(activation, &row[inputs.clone()], room);
                &room[..inputs.len()]
            }
        }
    }
}

/// Where the results go: row `i` starts at `values[i * stride]`.
pub struct Output<'a> {
    pub values: &'a mut [f32],
    pub stride: usize,
    /// Whether results are added to what is there, or replace it.
    pub add: bool,
}
