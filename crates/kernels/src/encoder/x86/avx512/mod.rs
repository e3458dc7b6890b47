//! Products with weights in 8-bit or 16-bit integers, and attention in bfloat16, with AVX-512.

mod attention;
mod bytes;
mod matrix;
mod shorts;
mod tile;

use std::cell::RefCell;

use super::kernel::{Input, Kernel, Output, Stacked};
use crate::encoder::Config;
pub use bytes::Bytes;
use matrix::Form;
pub use matrix::Matrix;
pub use shorts::Shorts;

thread_local! {
    static SCRATCH: RefCell<(matrix::Scratch, attention::Scratch)> = RefCell::default();
}

impl<F: Form<N>, const N: usize> Kernel for Matrix<F, N> {
    fn is_supported() -> bool {
        is_x86_feature_detected!("avx512vnni") && is_x86_feature_detected!("avx512bf16")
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
