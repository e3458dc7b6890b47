//! One encoder layer.

use std::cell::RefCell;

use super::buffer::{Buffer, CACHE_LINE};
use super::kernel::{Input, Kernel, Output, Stacked, Step};
use super::pointwise::LayerNorm;
use crate::encoder::{Config, LayerWeights, Linear};

thread_local! {
    /// The result of attention; and queries, keys and values, or the result of `fc1`.
    static SCRATCH: RefCell<[Buffer<f32>; 2]> = RefCell::default();
}

/// Its functions need a CPU that supports `K`.
pub struct Layer<K> {
    norm1: LayerNorm,
    qkv: K,
    out: K,
    norm2: LayerNorm,
    fc1: K,
    fc2: K,
}

impl<K: Kernel> Layer<K> {
    pub unsafe fn new(&Config { width, mlp_width, norm_eps, .. }: &Config, weights: &LayerWeights) -> Self {
        // SAFETY: the caller has checked the CPU.
        let pack = |parts: &[Linear], inputs, outputs| unsafe { K::pack(Stacked::new(parts, inputs, outputs)) };
        Self {
            norm1: LayerNorm::new(weights.norm1, width, norm_eps),
            qkv: pack(&[weights.query, weights.key, weights.value], width, width),
            out: pack(&[weights.out], width, width),
            norm2: LayerNorm::new(weights.norm2, width, norm_eps),
            fc1: pack(&[weights.fc1], width, mlp_width),
            fc2: pack(&[weights.fc2], mlp_width, width),
        }
    }

    /// Updates the first `kept` tokens.
    pub unsafe fn forward(&self, config: &Config, tokens: &mut [f32], kept: usize) {
        // SAFETY: the caller has checked the CPU.
        SCRATCH.with_borrow_mut(|[attended, wide]| unsafe {
            let width = config.width;

            let stride = padded_stride(3 * width);
            let qkv = wide.take(tokens.len() / width * stride);
            let normed = Input { values: tokens, stride: width, first: Step::Norm(&self.norm1) };
            self.qkv.apply(normed, Output { values: qkv, stride, add: false });

            let (tokens, attended) = (&mut tokens[..kept * width], attended.take(kept * width));
            K::attend(config, qkv, stride, attended);
            let attended = Input { values: attended, stride: width, first: Step::Nothing };
            self.out.apply(attended, Output { values: tokens, stride: width, add: true });

            let stride = padded_stride(config.mlp_width);
            let hidden = wide.take(kept * stride);
            let normed = Input { values: tokens, stride: width, first: Step::Norm(&self.norm2) };
            self.fc1.apply(normed, Output { values: hidden, stride, add: false });

            let activated = Input { values: hidden, stride, first: Step::Activate(config.activation) };
            self.fc2.apply(activated, Output { values: tokens, stride: width, add: true });
        });
    }
}

/// Whole cache lines and one more, so that the usual widths do not put a column's values all in one cache set.
fn padded_stride(width: usize) -> usize {
    let line = CACHE_LINE / size_of::<f32>();
    width.next_multiple_of(line) + line
}
