//! Products in 16-bit integers, with AVX2.
//!
//! Each row of activations and of weights is scaled so that integer dot products cannot overflow. The products are
//! then exact, and the only loss is the rounding of the rows.

mod attention;
mod matrix;
mod panels;
mod strassen;
mod tile;

use std::cell::RefCell;

use super::kernel::{Input, Kernel, Output, Stacked};
use crate::encoder::Config;
pub use matrix::Matrix;

thread_local! {
    static SCRATCH: RefCell<(matrix::Scratch, attention::Scratch)> = RefCell::default();
}

impl Kernel for Matrix {
    fn is_supported() -> bool {
        is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma")
    }

    unsafe fn pack(weights: Stacked) -> Self {
        // SAFETY: the caller has checked the CPU.
        unsafe { Self::new(weights) }
    }

    unsafe fn apply(&self, input: Input, output: Output) {
        // SAFETY: the caller has checked the CPU.
        SCRATCH.with_borrow_mut(|(scratch, _)| unsafe { self.map(input, output, scratch) });
    }

    unsafe fn attend(config: &Config, qkv: &[f32], stride: usize, output: &mut [f32]) {
        // SAFETY: the caller has checked the CPU.
        SCRATCH.with_borrow_mut(|(_, scratch)| unsafe { attention::attend(config, qkv, stride, output, scratch) });
    }
}
