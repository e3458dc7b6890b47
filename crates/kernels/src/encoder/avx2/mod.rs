//! The AVX2 backend. Its two types exist only on a CPU that has the instructions; everything below relies on that.

mod attention;
mod buffer;
mod layer;
mod matrix;
mod panels;
mod pointwise;
mod quantise;
mod simd;
mod strassen;
mod tile;

use std::cell::RefCell;

use super::{Config, Keep, LayerWeights, Linear};
use layer::Layer;
use matrix::{Input, Matrix, Output, Step};

thread_local! {
    static SCRATCH: RefCell<layer::Scratch> = RefCell::default();
}

fn supported() -> bool {
    is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma")
}

pub struct Stack {
    config: Config,
    layers: Vec<Layer>,
}

impl Stack {
    pub fn new(config: Config) -> Option<Self> {
        supported().then_some(Self { config, layers: Vec::new() })
    }

    pub fn push_layer(&mut self, weights: &LayerWeights) {
        // SAFETY: `new` found AVX2 and FMA.
        self.layers.push(unsafe { Layer::new(&self.config, weights) });
    }

    pub fn forward(&self, tokens: &mut [f32], keep: Keep) {
        let rows = count_rows(tokens, self.config.width);
        if rows == 0 {
            return;
        }
        SCRATCH.with_borrow_mut(|scratch| {
            for (index, layer) in self.layers.iter().enumerate() {
                let kept = if keep == Keep::FirstToken && index + 1 == self.layers.len() { 1 } else { rows };
                // SAFETY: `new` found AVX2 and FMA.
                unsafe { layer.forward(&self.config, tokens, kept, scratch) };
            }
        });
    }
}

pub struct Dense {
    matrix: Matrix,
    inputs: usize,
    outputs: usize,
}

impl Dense {
    pub fn new(linear: Linear, inputs: usize, outputs: usize) -> Option<Self> {
        // SAFETY: the closure runs only with AVX2 and FMA.
        supported().then(|| Self { matrix: unsafe { Matrix::new(&[linear], inputs, outputs) }, inputs, outputs })
    }

    pub fn apply(&self, input: &[f32], output: &mut [f32]) {
        let rows = count_rows(input, self.inputs);
        assert_eq!(output.len(), rows * self.outputs, "the output must hold {rows} rows of {}", self.outputs);
        let output = Output { values: output, stride: self.outputs, add: false };
        let input = Input { values: input, stride: self.inputs, first: Step::Nothing };
        // SAFETY: `new` found AVX2 and FMA.
        SCRATCH.with_borrow_mut(|scratch| unsafe { self.matrix.apply(input, output, &mut scratch.matrix) });
    }
}

fn count_rows(values: &[f32], width: usize) -> usize {
    assert!(values.len().is_multiple_of(width), "{} values are not whole rows of {width}", values.len());
    values.len() / width
}
