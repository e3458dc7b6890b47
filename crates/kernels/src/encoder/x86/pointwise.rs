//! The float32 steps between the products. The plain loops here are vectorised by the compiler, as widely as
//! the function that they are inlined in allows.

use super::simd::{sum, sum_of_squares};
use crate::encoder::{Activation, Norm};

pub struct LayerNorm {
    weight: Vec<f32>,
    bias: Vec<f32>,
    eps: f32,
}

impl LayerNorm {
    pub fn new(norm: Norm, width: usize, eps: f32) -> Self {
        assert!(norm.weight.len() == width && norm.bias.len() == width, "a norm needs {width} weights and biases");
        Self { weight: norm.weight.to_vec(), bias: norm.bias.to_vec(), eps }
    }

    #[target_feature(enable = "avx2,fma")]
    pub fn apply(&self, row: &[f32], out: &mut [f32]) {
        let width = self.weight.len();
        let (row, out, weight, bias) = (&row[..width], &mut out[..width], &self.weight[..width], &self.bias[..width]);
        let mean = sum(row) / width as f32;
        for at in 0..width {
            out[at] = row[at] - mean;
        }
        let gain = (sum_of_squares(out) / width as f32 + self.eps).sqrt().recip();
        for at in 0..width {
            out[at] = (out[at] * gain).mul_add(weight[at], bias[at]);
        }
    }
}

/// Every variant is `x / (1 + 2^(x · p(x²)))` for some polynomial `p`.
#[inline(always)]
pub fn activate(activation: Activation, row: &[f32], out: &mut [f32]) {
    match activation {
        // A minimax fit, within 3.1e-6 of `x · Φ(x)`.
        Activation::Gelu => {
            gate(row, out, [-3.210_377_6e-6, 8.790_977e-5, 3.620_476_6e-4, -0.105_229_974, -2.302_043_7])
        }
        // -2 log₂(e) √(2/π) (0.044715 x² + 1)
        Activation::GeluTanh => gate(row, out, [-0.102_943_24, -2.302_208_2]),
        Activation::QuickGelu => gate(row, out, [-1.702 * std::f32::consts::LOG2_E]),
    }
}

#[inline(always)]
fn gate<const N: usize>(row: &[f32], out: &mut [f32], coefficients: [f32; N]) {
    for (out, &x) in out.iter_mut().zip(row) {
        *out = x / (1.0 + exp2(x * polynomial(x * x, coefficients)));
    }
}

/// `2^x` to a relative error of 3e-6, with `x` clamped to ±60 so that even its square is a normal number.
/// NaN stays NaN.
#[inline(always)]
pub fn exp2(x: f32) -> f32 {
    // Adding this rounds to a whole number and leaves that number's exponent field in the lowest bits.
    const SHIFT: f32 = 12_582_912.0 + 127.0;
    let x = x.clamp(-60.0, 60.0);
    let shifted = x + SHIFT;
    let fraction = polynomial(x - (shifted - SHIFT), [0.009_582_875, 0.055_906_482, 0.240_240_99, 0.693_124_2, 1.0]);
    fraction * f32::from_bits(shifted.to_bits() << 23)
}

/// Coefficients start with the highest power's.
#[inline(always)]
fn polynomial<const N: usize>(x: f32, coefficients: [f32; N]) -> f32 {
    coefficients[1..].iter().fold(coefficients[0], |sum, &coefficient| sum.mul_add(x, coefficient))
}
