//! One encoder layer.

use super::attention::{self, attend};
use super::buffer::{Buffer, CACHE_LINE};
use super::matrix::{self, Input, Matrix, Output, Step};
use super::pointwise::LayerNorm;
use crate::encoder::{Config, LayerWeights};

pub struct Layer {
    norm1: LayerNorm,
    qkv: Matrix,
    out: Matrix,
    norm2: LayerNorm,
    fc1: Matrix,
    fc2: Matrix,
}

#[derive(Default)]
pub struct Scratch {
    pub matrix: matrix::Scratch,
    attention: attention::Scratch,
    attended: Buffer<f32>,
    /// Queries, keys and values, or the result of `fc1`.
    wide: Buffer<f32>,
}

impl Layer {
    #[target_feature(enable = "avx2,fma")]
    pub fn new(&Config { width, mlp_width, norm_eps, .. }: &Config, weights: &LayerWeights) -> Self {
        Self {
            norm1: LayerNorm::new(weights.norm1, width, norm_eps),
            qkv: Matrix::new(&[weights.query, weights.key, weights.value], width, width),
            out: Matrix::new(&[weights.out], width, width),
            norm2: LayerNorm::new(weights.norm2, width, norm_eps),
            fc1: Matrix::new(&[weights.fc1], width, mlp_width),
            fc2: Matrix::new(&[weights.fc2], mlp_width, width),
        }
    }

    /// Updates the first `kept` tokens.
    #[target_feature(enable = "avx2,fma")]
    pub fn forward(&self, config: &Config, tokens: &mut [f32], kept: usize, scratch: &mut Scratch) {
        let Scratch { matrix, attention, attended, wide } = scratch;
        let width = config.width;

        let stride = padded_stride(3 * width);
        let qkv = wide.take(tokens.len() / width * stride);
        let normed = Input { values: tokens, stride: width, first: Step::Norm(&self.norm1) };
        self.qkv.apply(normed, Output { values: qkv, stride, add: false }, matrix);

        let (tokens, attended) = (&mut tokens[..kept * width], attended.take(kept * width));
        attend(config, qkv, stride, attended, attention);
        let attended = Input { values: attended, stride: width, first: Step::Nothing };
        self.out.apply(attended, Output { values: tokens, stride: width, add: true }, matrix);

        let stride = padded_stride(config.mlp_width);
        let hidden = wide.take(kept * stride);
        let normed = Input { values: tokens, stride: width, first: Step::Norm(&self.norm2) };
        self.fc1.apply(normed, Output { values: hidden, stride, add: false }, matrix);

        let activated = Input { values: hidden, stride, first: Step::Activate(config.activation) };
        self.fc2.apply(activated, Output { values: tokens, stride: width, add: true }, matrix);
    }
}

/// Whole cache lines and one more, so that the usual widths do not put a column's values all in one cache set.
fn padded_stride(width: usize) -> usize {
    let line = CACHE_LINE / size_of::<f32>();
    width.next_multiple_of(line) + line
}
