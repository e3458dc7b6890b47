//! Seeded weights and float64 arithmetic for the encoder's tests.

use fastrand::Rng;
use tamis_kernels::encoder::{Activation, Config, Encoder, Integers, Keep, LayerWeights, Linear, Norm};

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

pub struct Layer {
    pub norms: [Affine; 2],
    /// Query, key, value, out, fc1 and fc2.
    pub maps: [Affine; 6],
}

pub struct Model {
    config: Config,
    integers: Integers,
    pub layers: Vec<Layer>,
}

impl Model {
    pub fn random(rng: &mut Rng, config: Config, layers: usize, integers: Integers) -> Self {
        let (w, m) = (config.width, config.mlp_width);
        let layer = |_| Layer {
            norms: [(); 2].map(|()| Affine {
                weight: normal(rng, w, 0.2).iter().map(|v| v + 1.0).collect(),
                bias: normal(rng, w, 0.2),
            }),
            maps: [(w, w), (w, w), (w, w), (w, w), (w, m), (m, w)].map(|(from, to)| Affine::random(rng, from, to)),
        };
        Self { config, integers, layers: (0..layers).map(layer).collect() }
    }

    pub fn encoder(&self) -> Encoder {
        let mut encoder = Encoder::new(self.config, self.integers).unwrap();
        for layer in &self.layers {
            let [norm1, norm2] = layer.norms.each_ref().map(|norm| Norm { weight: &norm.weight, bias: &norm.bias });
            let [query, key, value, out, fc1, fc2]: [Linear; 6] = layer.maps.each_ref().map(Affine::linear);
            encoder.push_layer(&LayerWeights { norm1, query, key, value, out, norm2, fc1, fc2 });
        }
        encoder
    }

    pub fn run(&self, input: &[f32], keep: Keep) -> Vec<f32> {
        let mut tokens = input.to_vec();
        self.encoder().forward(&mut tokens, keep);
        tokens
    }

    fn reference(&self, input: &[f32]) -> Vec<f64> {
        let mut x = widen(input);
        let add = |x: &mut [f64], update: Vec<f64>| x.iter_mut().zip(update).for_each(|(x, update)| *x += update);
        for Layer { norms, maps: [query, key, value, out, fc1, fc2] } in &self.layers {
            let normed = self.norm(&norms[0], &x);
            add(&mut x, out.apply(&self.attention(&query.apply(&normed), &key.apply(&normed), &value.apply(&normed))));
            let hidden = fc1.apply(&self.norm(&norms[1], &x));
            add(&mut x, fc2.apply(&hidden.iter().map(|&v| activate(self.config.activation, v)).collect::<Vec<_>>()));
        }
        x
    }

    fn norm(&self, norm: &Affine, x: &[f64]) -> Vec<f64> {
        let mut out = Vec::new();
        for row in x.chunks(self.config.width) {
            let mean = row.iter().sum::<f64>() / row.len() as f64;
            let variance = row.iter().map(|v| (v - mean).powi(2)).sum::<f64>() / row.len() as f64;
            let spread = (variance + f64::from(self.config.norm_eps)).sqrt();
            for ((value, &weight), &bias) in row.iter().zip(&norm.weight).zip(&norm.bias) {
                out.push((value - mean) / spread * f64::from(weight) + f64::from(bias));
            }
        }
        out
    }

    fn attention(&self, queries: &[f64], keys: &[f64], values: &[f64]) -> Vec<f64> {
        let (heads, size) = (self.config.heads, self.config.width / self.config.heads);
        let mut out = vec![0.0; queries.len()];
        for (index, (query, out)) in queries.chunks(size).zip(out.chunks_mut(size)).enumerate() {
            let score = |key: &[f64]| query.iter().zip(key).map(|(q, k)| q * k).sum::<f64>() / (size as f64).sqrt();
            let scores: Vec<f64> = keys.chunks(size).skip(index % heads).step_by(heads).map(score).collect();
            let largest = scores.iter().copied().fold(f64::MIN, f64::max);
            let total: f64 = scores.iter().map(|score| (score - largest).exp()).sum();
            for (score, value) in scores.iter().zip(values.chunks(size).skip(index % heads).step_by(heads)) {
                let weight = (score - largest).exp() / total;
                out.iter_mut().zip(value).for_each(|(out, value)| *out += weight * value);
            }
        }
        out
    }

    /// The worst token's error, relative to what the layers added to that token.
    pub fn error(&self, input: &[f32]) -> f64 {
        let update = |output: Vec<f64>| output.iter().zip(input).map(|(y, &x)| y - f64::from(x)).collect::<Vec<_>>();
        relative_error(&update(widen(&self.run(input, Keep::All))), &update(self.reference(input)), self.config.width)
    }
}

pub fn activate(activation: Activation, x: f64) -> f64 {
    match activation {
        Activation::Gelu if x.abs() > 8.0 => x.max(0.0),
        Activation::Gelu => {
            // Φ(x) = 1/2 + φ(x) (x + x³/3 + x⁵/(3·5) + …)
            let (mut term, mut series) = (x, x);
            for n in 1..150 {
                term *= x * x / f64::from(2 * n + 1);
                series += term;
            }
            x * (0.5 + series * (-x * x / 2.0).exp() / std::f64::consts::TAU.sqrt())
        }
        Activation::GeluTanh => {
            0.5 * x * (1.0 + (std::f64::consts::FRAC_2_PI.sqrt() * (x + 0.044715 * x.powi(3))).tanh())
        }
        Activation::QuickGelu => x / (1.0 + (-1.702 * x).exp()),
    }
}
