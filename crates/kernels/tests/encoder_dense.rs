//! The integer matrix product against plain float64.

use fastrand::Rng;
use tamis_kernels::encoder::{Dense, Linear};

use encoder_support::{Affine, has_kernels, normal, relative_error, widen};

mod encoder_support;

fn run(map: &Affine, input: &[f32]) -> Vec<f32> {
    let (inputs, outputs) = (map.weight.len() / map.bias.len(), map.bias.len());
    // Whatever the output held must be overwritten.
    let mut output = vec![f32::NAN; input.len() / inputs * outputs];
    Dense::new(map.linear(), inputs, outputs).unwrap().apply(input, &mut output);
    output
}

fn error(map: &Affine, input: &[f32]) -> f64 {
    relative_error(&widen(&run(map, input)), &map.apply(&widen(input)), map.bias.len())
}

#[test]
fn any_shape_matches_float64() {
    if !has_kernels() {
        return;
    }
    let mut rng = Rng::with_seed(1);
    let shapes =
        [(0, 8, 8), (1, 1, 1), (256, 588, 130), (197, 768, 64), (1000, 33, 65), (21, 4304, 17), (3, 12288, 576)];
    for (rows, inputs, outputs) in shapes.into_iter().chain((1..40).map(|n| (n, 7 * n, 11 + 5 * n))) {
        let error = error(&Affine::random(&mut rng, inputs, outputs), &normal(&mut rng, rows * inputs, 1.0));
        assert!(error < 1e-3, "{rows} rows, {inputs} to {outputs}: {error}");
    }
}

#[test]
fn aligned_rows_do_not_overflow_at_any_magnitude() {
    if !has_kernels() {
        return;
    }
    // Rows are plus or minus one pattern, on both sides: every dot product is as large as it can be. Sparse patterns
    // reach the limit on single values, in the same places of every block; dense ones reach the limit on the norm.
    let mut rng = Rng::with_seed(2);
    for (inputs, spacing) in [(8, 1), (128, 16), (512, 1), (1024, 1), (1024, 16), (1408, 1), (4096, 1), (4096, 16)] {
        for size in [1e-25_f32, 1.0, 1e25] {
            let mut rows = |count: usize, size: f32| -> Vec<f32> {
                let signs = (0..count).map(|_| if rng.bool() { size } else { -size });
                signs.flat_map(|sign| (0..inputs).map(move |at| if at % spacing == 0 { sign } else { 0.0 })).collect()
            };
            let (map, input) = (Affine { weight: rows(128, size.recip()), bias: vec![0.0; 128] }, rows(137, size));
            let error = relative_error(&widen(&run(&map, &input)), &map.apply(&widen(&input)), 1);
            assert!(error < 1e-3, "{inputs} inputs, every {spacing}, size {size}: {error}");
        }
    }
}

#[test]
fn outlier_channels_cost_no_more_than_in_bfloat16() {
    if !has_kernels() {
        return;
    }
    let round = |values: &[f32]| -> Vec<f32> {
        values.iter().map(|value| f32::from_bits((value.to_bits() + 0x8000) & 0xffff_0000)).collect()
    };
    let mut rng = Rng::with_seed(3);
    let map = Affine::random(&mut rng, 1024, 128);
    let rounded = Affine { weight: round(&map.weight), bias: map.bias.clone() };
    for outlier in [1.0, 30.0, 1000.0] {
        let mut input = normal(&mut rng, 16 * 1024, 1.0);
        input.iter_mut().skip(500).step_by(1024).for_each(|value| *value += outlier);
        let bfloat16 = relative_error(&rounded.apply(&widen(&round(&input))), &map.apply(&widen(&input)), 128);
        let error = error(&map, &input);
        assert!(error < bfloat16, "outliers of {outlier}: {error} against {bfloat16}");
    }
}

#[test]
fn zero_rows_give_the_bias() {
    if !has_kernels() {
        return;
    }
    let mut rng = Rng::with_seed(4);
    let mut map = Affine::random(&mut rng, 40, 24);
    map.weight[..40].fill(0.0);
    let output = run(&map, &[vec![0.0; 40], normal(&mut rng, 40, 1.0)].concat());
    assert_eq!(output[..24], map.bias);
    assert_eq!(output[24], map.bias[0]);

    let mut output = [1.0; 24];
    Dense::new(Linear { weight: &map.weight, bias: &[] }, 40, 24).unwrap().apply(&[0.0; 40], &mut output);
    assert_eq!(output, [0.0; 24]);
}

#[test]
fn non_finite_values_spoil_their_own_row_or_column_only() {
    if !has_kernels() {
        return;
    }
    let mut rng = Rng::with_seed(5);
    let (mut map, mut input) = (Affine::random(&mut rng, 2050, 70), normal(&mut rng, 18 * 2050, 1.0));
    let clean = run(&map, &input);
    input[2050..2 * 2050].fill(0.0);
    for bad in [f32::NAN, f32::INFINITY, f32::NEG_INFINITY] {
        (input[2050], input[7 * 2050 - 1], map.weight[3 * 2050 + 9]) = (bad, bad, bad);
        for (at, (found, clean)) in run(&map, &input).iter().zip(&clean).enumerate() {
            let spoiled = [1, 6].contains(&(at / 70)) || at % 70 == 3;
            assert!(if spoiled { !found.is_finite() } else { found == clean }, "{bad}: {found} at {at}");
        }
    }
}

#[test]
fn empty_shapes_are_declined() {
    let empty = Linear { weight: &[], bias: &[] };
    assert!(Dense::new(empty, 0, 4).is_none() && Dense::new(empty, 4, 0).is_none());
}
