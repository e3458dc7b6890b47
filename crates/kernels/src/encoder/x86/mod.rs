//! The x86 backend. A stack exists only on a CPU that has its kernel's instructions; everything below relies on that.

mod avx2;
mod avx512;
mod buffer;
mod kernel;
mod layer;
mod pointwise;
mod quantise;
mod simd;

use super::{Config, Integers, Keep, LayerWeights};
use kernel::Kernel;
use layer::Layer;

pub enum Stack {
    Int16(Layers<avx2::Matrix>),
    WideInt16(Layers<avx512::Matrix<avx512::Shorts, 3>>),
    Int8(Layers<avx512::Matrix<avx512::Bytes, 4>>),
}

impl Stack {
    pub fn new(config: Config, integers: Integers) -> Option<Self> {
        match integers {
            Integers::Int16 => Layers::new(config).map(Self::Int16),
            Integers::WideInt16 => Layers::new(config).map(Self::WideInt16),
            Integers::Int8 => Layers::new(config).map(Self::Int8),
        }
    }

    pub fn push_layer(&mut self, weights: &LayerWeights) {
        match self {
            Self::Int16(layers) => layers.push(weights),
            Self::WideInt16(layers) => layers.push(weights),
            Self::Int8(layers) => layers.push(weights),
        }
    }

    pub fn forward(&self, tokens: &mut [f32], keep: Keep) {
        match self {
            Self::Int16(layers) => layers.forward(tokens, keep),
            Self::WideInt16(layers) => layers.forward(tokens, keep),
            Self::Int8(layers) => layers.forward(tokens, keep),
        }
    }
}

pub struct Layers<K> {
    config: Config,
    layers: Vec<Layer<K>>,
}

impl<K: Kernel> Layers<K> {
    fn new(config: Config) -> Option<Self> {
        K::is_supported().then_some(Self { config, layers: Vec::new() })
    }

    fn push(&mut self, weights: &LayerWeights) {
        // SAFETY: `new` found the kernel's instructions.
        self.layers.push(unsafe { Layer::new(&self.config, weights) });
    }

    fn forward(&self, tokens: &mut [f32], keep: Keep) {
        let (width, rows) = (self.config.width, tokens.len() / self.config.width);
        assert_eq!(tokens.len(), rows * width, "the tokens are not whole rows of {width}");
        for (index, layer) in self.layers.iter().enumerate().filter(|_| rows > 0) {
            let kept = if keep == Keep::FirstToken && index + 1 == self.layers.len() { 1 } else { rows };
            // SAFETY: `new` found the kernel's instructions.
            unsafe { layer.forward(&self.config, tokens, kept) };
        }
    }
}
