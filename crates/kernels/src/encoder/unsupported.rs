//! The backend of architectures without kernels: its type has no values.

use super::{Config, Integers, Keep, LayerWeights};

pub enum Stack {}

impl Stack {
    pub fn new(_: Config, _: Integers) -> Option<Self> {
        None
    }

    pub fn push_layer(&mut self, _: &LayerWeights) {
        match *self {}
    }

    pub fn forward(&self, _: &mut [f32], _: Keep) {
        match *self {}
    }
}
