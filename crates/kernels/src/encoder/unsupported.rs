//! The backend of architectures without kernels: its types have no values.

use super::{Config, Keep, LayerWeights, Linear};

pub enum Stack {}

impl Stack {
    pub fn new(_: Config) -> Option<Self> {
        None
    }

    pub fn push_layer(&mut self, _: &LayerWeights) {
        match *self {}
    }

    pub fn forward(&self, _: &mut [f32], _: Keep) {
        match *self {}
    }
}

pub enum Dense {}

impl Dense {
    pub fn new(_: Linear, _: usize, _: usize) -> Option<Self> {
        None
    }

    pub fn apply(&self, _: &[f32], _: &mut [f32]) {
        match *self {}
    }
}
