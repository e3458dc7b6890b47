//! Seeded weights and float64 arithmetic for the encoder's tests.

use fastrand::Rng;
use tamis_kernels::encoder::Linear;

/// Whether this CPU runs the encoder at all.
pub fn has_kernels() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma");
    #[cfg(not(target_arch = "x86_64"))]
    false
}

pub struct Affine {
    pub weight: Vec<f32>,
    pub bias: Vec<f32>,
}

impl Affine {
    pub fn random(rng: &mut Rng, inputs: usize, outputs: usize) -> Self {
        Self { weight: normal(rng, inputs * outputs, (inputs as f32).sqrt().recip()), bias: normal(rng, outputs, 0.2) }
    }

    pub fn linear(&self) -> Linear<'_> {
        Linear { weight: &self.weight, bias: &self.bias }
    }

    pub fn apply(&self, input: &[f64]) -> Vec<f64> {
        let inputs = self.weight.len() / self.bias.len();
        let mut out = Vec::new();
        for row in input.chunks(inputs) {
            for (weights, &bias) in self.weight.chunks(inputs).zip(&self.bias) {
                out.push(f64::from(bias) + row.iter().zip(weights).map(|(x, &w)| x * f64::from(w)).sum::<f64>());
            }
        }
        out
    }
}

/// Nearly normal values: sums of three uniform ones.
pub fn normal(rng: &mut Rng, len: usize, deviation: f32) -> Vec<f32> {
    (0..len).map(|_| (rng.f32() + rng.f32() + rng.f32() - 1.5) * 2.0 * deviation).collect()
}

pub fn widen(values: &[f32]) -> Vec<f64> {
    values.iter().map(|&value| value.into()).collect()
}

/// The largest ratio of a row's error to its size, in the L2 norm.
pub fn relative_error(found: &[f64], expected: &[f64], width: usize) -> f64 {
    assert_eq!(found.len(), expected.len());
    assert!(found.iter().all(|value| value.is_finite()));
    let ratio = |(found, expected): (&[f64], &[f64])| {
        let error: f64 = found.iter().zip(expected).map(|(a, b)| (a - b).powi(2)).sum();
        (error / expected.iter().map(|value| value * value).sum::<f64>()).sqrt()
    };
    found.chunks(width).zip(expected.chunks(width)).map(ratio).fold(0.0, f64::max)
}
