//! The integer encoder against the same layers in plain float64.

use fastrand::Rng;
use tamis_kernels::encoder::{Activation, Config, Encoder, Integers, Keep};

use encoder_support::{Model, activate, normal};

mod encoder_support;

fn config(width: usize, heads: usize, mlp_width: usize, activation: Activation) -> Config {
    Config { width, heads, mlp_width, activation, norm_eps: 1e-5 }
}

/// The kinds that this CPU runs.
fn kinds() -> impl Iterator<Item = Integers> {
    let runs = |&integers: &Integers| Encoder::new(config(8, 1, 8, Activation::Gelu), integers).is_some();
    [Integers::Int16, Integers::WideInt16, Integers::Int8].into_iter().filter(runs)
}

/// One of the errors allowed to each kind, in their order.
fn bound(integers: Integers, errors: [f64; 3]) -> f64 {
    errors[integers as usize]
}

/// A small model and 21 tokens for it.
fn small(seed: u64, integers: Integers) -> (Model, Vec<f32>) {
    let mut rng = Rng::with_seed(seed);
    (Model::random(&mut rng, config(128, 2, 256, Activation::Gelu), 2, integers), normal(&mut rng, 21 * 128, 1.0))
}

#[test]
fn layers_match_float64_in_usual_and_odd_shapes() {
    for integers in kinds() {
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
            let model = Model::random(&mut rng, config, layers, integers);
            for tokens in lengths {
                let error = model.error(&normal(&mut rng, tokens * config.width, 1.0));
                assert!(
                    error < bound(integers, [2e-3, 5e-3, 3e-2]),
                    "{integers:?}, {config:?}, {tokens} tokens: {error}"
                );
            }
        }
    }
}

#[test]
fn each_activation_follows_its_own_curve() {
    for integers in kinds() {
        // With all weights zero but `fc2[0]`, the output is the activation of `fc1`'s bias.
        for activation in [Activation::Gelu, Activation::GeluTanh, Activation::QuickGelu] {
            let mut model = Model::random(&mut Rng::with_seed(2), config(8, 1, 1, activation), 1, integers);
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
}

#[test]
fn massive_channels_sharp_attention_and_zero_tokens_stay_accurate() {
    for integers in kinds() {
        let (mut model, mut input) = small(3, integers);
        input[5] = 3000.0;
        input[3 * 128..4 * 128].fill(0.0);
        input.iter_mut().skip(77).step_by(128).take(3).for_each(|value| *value -= 60.0);
        model.layers[0].norms[1].weight[9] = 30.0;
        model.layers[0].maps[4].bias[11] = 200.0;
        model.layers[1].maps[0].weight.iter_mut().for_each(|weight| *weight *= 20.0);
        let error = model.error(&input);
        assert!(error < bound(integers, [4e-3, 3e-2, 8e-2]), "{integers:?}: {error}");
    }
}

#[test]
fn the_first_token_is_the_same_alone_as_with_all() {
    for integers in kinds() {
        let (model, input) = small(4, integers);
        assert_eq!(model.run(&input, Keep::FirstToken)[..128], model.run(&input, Keep::All)[..128]);
    }
}

#[test]
fn a_non_finite_token_spoils_the_sequence_and_not_the_next_call() {
    for integers in kinds() {
        let (mut model, input) = small(5, integers);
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
}

#[test]
fn threads_share_an_encoder() {
    for integers in kinds() {
        let (model, input) = small(6, integers);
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
}

#[test]
fn impossible_shapes_are_declined() {
    for (width, heads, mlp_width) in [(0, 1, 8), (8, 0, 8), (8, 3, 8), (8, 1, 0)] {
        assert!(Encoder::new(config(width, heads, mlp_width, Activation::Gelu), Integers::Int16).is_none());
    }
}
