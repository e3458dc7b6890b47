//! The integer encoder against the same layers in plain float64.

use fastrand::Rng;
use tamis_kernels::encoder::{Activation, Config, Encoder, Keep, LayerWeights, Linear, Norm};

use encoder_support::{Affine, has_kernels, normal, relative_error, widen};

mod encoder_support;

struct Layer {
    norms: [Affine; 2],
    /// Query, key, value, out, fc1 and fc2.
    maps: [Affine; 6],
}

struct Model {
    config: Config,
    layers: Vec<Layer>,
}

impl Model {
    fn random(rng: &mut Rng, config: Config, layers: usize) -> Self {
        let (w, m) = (config.width, config.mlp_width);
        let layer = |_| Layer {
            norms: [(); 2].map(|()| Affine {
                weight: normal(rng, w, 0.2).iter().map(|v| v + 1.0).collect(),
                bias: normal(rng, w, 0.2),
            }),
            maps: [(w, w), (w, w), (w, w), (w, w), (w, m), (m, w)].map(|(from, to)| Affine::random(rng, from, to)),
        };
        Self { config, layers: (0..layers).map(layer).collect() }
    }

    fn encoder(&self) -> Encoder {
        let mut encoder = Encoder::new(self.config).unwrap();
        for layer in &self.layers {
            let [norm1, norm2] = layer.norms.each_ref().map(|norm| Norm { weight: &norm.weight, bias: &norm.bias });
            let [query, key, value, out, fc1, fc2]: [Linear; 6] = layer.maps.each_ref().map(Affine::linear);
            encoder.push_layer(&LayerWeights { norm1, query, key, value, out, norm2, fc1, fc2 });
        }
        encoder
    }

    fn run(&self, input: &[f32], keep: Keep) -> Vec<f32> {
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
    fn error(&self, input: &[f32]) -> f64 {
        let update = |output: Vec<f64>| output.iter().zip(input).map(|(y, &x)| y - f64::from(x)).collect::<Vec<_>>();
        relative_error(&update(widen(&self.run(input, Keep::All))), &update(self.reference(input)), self.config.width)
    }
}

fn activate(activation: Activation, x: f64) -> f64 {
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

fn config(width: usize, heads: usize, mlp_width: usize, activation: Activation) -> Config {
    Config { width, heads, mlp_width, activation, norm_eps: 1e-5 }
}

/// A small model and 21 tokens for it.
fn small(seed: u64) -> (Model, Vec<f32>) {
    let mut rng = Rng::with_seed(seed);
    (Model::random(&mut rng, config(128, 2, 256, Activation::Gelu), 2), normal(&mut rng, 21 * 128, 1.0))
}

#[test]
fn layers_match_float64_in_usual_and_odd_shapes() {
    if !has_kernels() {
        return;
    }
    let mut rng = Rng::with_seed(1);
    for (config, layers, lengths) in [
        (config(8, 1, 8, Activation::Gelu), 1, &[1, 2, 3, 5][..]),
        (config(30, 6, 37, Activation::GeluTanh), 2, &[4, 15, 16, 17, 33]),
        (config(64, 4, 200, Activation::QuickGelu), 3, &[197, 257, 7]),
        (config(128, 2, 128, Activation::GeluTanh), 1, &[1024]),
        (config(768, 12, 3072, Activation::Gelu), 1, &[19]),
        (config(1152, 16, 4304, Activation::GeluTanh), 1, &[9]),
        (config(1600, 25, 64, Activation::QuickGelu), 1, &[6]),
    ] {
        let model = Model::random(&mut rng, config, layers);
        for tokens in lengths {
            let error = model.error(&normal(&mut rng, tokens * config.width, 1.0));
            assert!(error < 2e-3, "{config:?}, {tokens} tokens: {error}");
        }
    }
}

#[test]
fn each_activation_follows_its_own_curve() {
    if !has_kernels() {
        return;
    }
    // With all weights zero but `fc2[0]`, the output is the activation of `fc1`'s bias.
    for activation in [Activation::Gelu, Activation::GeluTanh, Activation::QuickGelu] {
        let mut model = Model::random(&mut Rng::with_seed(2), config(8, 1, 1, activation), 1);
        for map in &mut model.layers[0].maps {
            map.weight.fill(0.0);
            map.bias.fill(0.0);
        }
        model.layers[0].maps[5].weight[0] = 1.0;
        for x in (-200..=200).map(|step| step as f32 / 20.0).chain([-1e6, -100.0, 100.0, 1e6]) {
            model.layers[0].maps[4].bias[0] = x;
            let (found, expected) = (f64::from(model.run(&[0.0; 8], Keep::All)[0]), activate(activation, x.into()));
            assert!((found - expected).abs() < 1e-5 + 1e-6 * expected.abs(), "{activation:?}({x}) = {found}");
        }
    }
}

#[test]
fn massive_channels_sharp_attention_and_zero_tokens_stay_accurate() {
    if !has_kernels() {
        return;
    }
    let (mut model, mut input) = small(3);
    input[5] = 3000.0;
    input[3 * 128..4 * 128].fill(0.0);
    input.iter_mut().skip(77).step_by(128).take(3).for_each(|value| *value -= 60.0);
    model.layers[0].norms[1].weight[9] = 30.0;
    model.layers[0].maps[4].bias[11] = 200.0;
    model.layers[1].maps[0].weight.iter_mut().for_each(|weight| *weight *= 20.0);
    let error = model.error(&input);
    assert!(error < 4e-3, "{error}");
}

#[test]
fn the_first_token_is_the_same_alone_as_with_all() {
    if !has_kernels() {
        return;
    }
    let (model, input) = small(4);
    assert_eq!(model.run(&input, Keep::FirstToken)[..128], model.run(&input, Keep::All)[..128]);
}

#[test]
fn a_non_finite_token_spoils_the_sequence_and_not_the_next_call() {
    if !has_kernels() {
        return;
    }
    let (mut model, input) = small(5);
    model.layers.truncate(1);
    let clean = model.run(&input, Keep::All);
    for bad in [f32::NAN, f32::INFINITY, f32::NEG_INFINITY] {
        for place in [0, 7 * 128 + 3, input.len() - 1] {
            let mut spoiled = [input.as_slice(), &input].concat();
            spoiled[place] = bad;
            assert!(model.run(&spoiled, Keep::All).iter().all(|value| !value.is_finite()));
            assert!(model.run(&spoiled, Keep::FirstToken)[..128].iter().all(|value| !value.is_finite()));
            assert_eq!(model.run(&input, Keep::All), clean);
        }
    }
}

#[test]
fn threads_share_an_encoder() {
    if !has_kernels() {
        return;
    }
    let (model, input) = small(6);
    let encoder = model.encoder();
    std::thread::scope(|scope| {
        for tokens in [0, 1, 13, 21] {
            let (encoder, input) = (&encoder, &input[..tokens * 128]);
            let expected = model.run(input, Keep::All);
            scope.spawn(move || {
                for _ in 0..50 {
                    let mut output = input.to_vec();
                    encoder.forward(&mut output, Keep::All);
                    assert_eq!(output, expected);
                }
            });
        }
    });
}

#[test]
fn impossible_shapes_are_declined() {
    for (width, heads, mlp_width) in [(0, 1, 8), (8, 0, 8), (8, 3, 8), (8, 1, 0)] {
        assert!(Encoder::new(config(width, heads, mlp_width, Activation::Gelu)).is_none());
    }
}
