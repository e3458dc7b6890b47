//! Optical flow and its inputs, against answers known by construction and against OpenCV.

mod flow_scene_support;

use fastrand::Rng;
use flow_scene_support::{Oracle, Texture, noise, rerun_on_portable_kernels};
use tamis_core::Image;
use tamis_kernels::flow::{Farneback, Flow, Grey, resize_area};

fn paint(width: usize, height: usize, mut level: impl FnMut(f32, f32) -> f32) -> Grey {
    let pixels = (0..width * height).map(|at| level((at % width) as f32, (at / width) as f32).round() as u8).collect();
    Grey { width, height, pixels }
}

/// A texture, and the same after a shift, a slight turn and a zoom.
fn moving_pair(seed: u64, width: usize, height: usize) -> [Grey; 2] {
    let texture = Texture::new(&mut Rng::with_seed(seed));
    let moved = |x: f32, y: f32| texture.at(0.99 * x + 0.02 * y - 2.3, 0.99 * y - 0.02 * x + 1.4);
    [paint(width, height, |x, y| texture.at(x, y)), paint(width, height, moved)]
}

fn flow(settings: &Farneback, [before, after]: &[Grey; 2]) -> Flow {
    settings.flow(&settings.expand(before), &settings.expand(after))
}

fn vectors(flow: &Flow) -> Vec<[f32; 2]> {
    (0..flow.height).flat_map(|y| flow.row(y)).copied().collect()
}

/// The mean distance between our vectors and OpenCV's must be under 1% of their mean length, which bounds the
/// difference in mean magnitude too.
fn assert_matches_opencv(oracle: &mut Oracle, case: &str, settings: &Farneback, pair: &[Grey; 2]) {
    let Farneback { pyr_scale, levels, winsize, iterations, poly_n, poly_sigma, gaussian } = *settings;
    let flags = if gaussian { 256 } else { 0 };
    let arguments = format!("{pyr_scale}, {levels}, {winsize}, {iterations}, {poly_n}, {poly_sigma}, {flags}");
    let (shape, frames) = ([2, pair[0].height, pair[0].width], [&pair[0].pixels[..], &pair[1].pixels].concat());
    let expected = oracle.ask("flow", &shape, &frames, &arguments);
    let (expected, ours) = (expected.as_chunks::<2>().0, flow(settings, pair));
    let count = expected.len() as f64;
    let mean = expected.iter().map(|[dx, dy]| dx.hypot(*dy)).sum::<f64>() / count;
    let distance = |(ours, [dx, dy]): (&[f32; 2], &[f64; 2])| (f64::from(ours[0]) - dx).hypot(f64::from(ours[1]) - dy);
    let error = vectors(&ours).iter().zip(expected).map(distance).sum::<f64>() / count;
    let (allowed, ours) = (0.01 * mean + 1e-6, ours.mean_magnitude());
    assert!(error < allowed, "{case}, {shape:?}, {settings:?}: off by {error} on a mean of {mean}");
    assert!((ours - mean).abs() < allowed, "{case}, {shape:?}, {settings:?}: {ours} instead of {mean}");
}

#[test]
fn a_shift_is_recovered() {
    let texture = Texture::new(&mut Rng::with_seed(1));
    for (dx, dy) in [(3.0, 0.0), (0.0, -2.0), (-0.5, 0.25), (-9.0, 6.0)] {
        let pair = [paint(320, 256, |x, y| texture.at(x, y)), paint(320, 256, |x, y| texture.at(x - dx, y - dy))];
        let flow = flow(&Farneback::default(), &pair);
        let inner: Vec<_> = (40..216).flat_map(|y| &flow.row(y)[40..280]).collect();
        let error = inner.iter().map(|found| (found[0] - dx).hypot(found[1] - dy)).sum::<f32>() / inner.len() as f32;
        assert!(error < 0.1, "a shift of ({dx}, {dy}) is off by {error}");
    }
}

#[test]
fn plain_frames_do_not_move() {
    for (before, after) in [(0.0, 0.0), (255.0, 255.0), (16.0, 200.0)] {
        let pair = [paint(150, 90, |_, _| before), paint(150, 90, |_, _| after)];
        assert!(flow(&Farneback::default(), &pair).mean_magnitude() < 1e-6);
    }
}

#[test]
fn any_size_and_settings_give_finite_vectors_and_their_mean() {
    let mut rng = Rng::with_seed(2);
    for case in 0..400 {
        let mut side = || if rng.bool() { rng.usize(0..12) } else { rng.usize(12..100) };
        let (width, height) = if case < 9 { (1 + case % 3, 1 + case / 3) } else { (side(), side()) };
        let settings = Farneback {
            pyr_scale: rng.f64(),
            levels: rng.usize(0..6),
            winsize: rng.usize(0..40),
            iterations: rng.usize(0..4),
            poly_n: rng.usize(0..12),
            poly_sigma: if rng.bool() { 0.0 } else { 2.5 * rng.f64() },
            gaussian: rng.bool(),
        };
        let flow = flow(&settings, &[(); 2].map(|()| Grey::from_rgb(&noise(&mut rng, width, height))));
        let total: f64 = vectors(&flow).iter().map(|[dx, dy]| f64::from(dx.hypot(*dy))).sum();
        let mean = total / (width * height).max(1) as f64;
        assert_eq!((flow.width, flow.height), (width, height));
        assert!(
            mean.is_finite() && (flow.mean_magnitude() - mean).abs() <= 1e-5 * mean + 1e-12,
            "{width}x{height}, {settings:?}"
        );
    }
}

#[test]
fn results_do_not_depend_on_earlier_frames_or_on_threads() {
    let (settings, pair) = (Farneback::default(), moving_pair(3, 133, 70));
    let expected = vectors(&flow(&settings, &pair));
    let shared = pair.each_ref().map(|frame| settings.expand(frame));
    std::thread::scope(|scope| {
        for seed in 0..4 {
            let (pair, shared, expected) = (&pair, &shared, &expected);
            scope.spawn(move || {
                flow(&settings, &moving_pair(seed, 150 + 9 * seed as usize, 100));
                assert!(vectors(&flow(&settings, pair)) == *expected);
                assert!(vectors(&settings.flow(&shared[0], &shared[1])) == *expected);
            });
        }
    });
}

#[test]
#[should_panic(expected = "two frames of one size")]
fn frames_of_different_sizes_are_refused() {
    flow(&Farneback::default(), &[paint(40, 30, |x, _| x), paint(30, 40, |x, _| x)]);
}

#[test]
fn flow_matches_opencv_at_many_sizes() {
    let mut oracle = Oracle::start();
    for (width, height) in [(10, 10), (31, 33), (64, 64), (65, 129), (213, 120), (11, 200), (600, 13), (427, 270)] {
        assert_matches_opencv(&mut oracle, "texture", &Farneback::default(), &moving_pair(4, width, height));
    }
}

#[test]
fn flow_matches_opencv_with_other_settings() {
    let (mut oracle, mut rng) = (Oracle::start(), Rng::with_seed(5));
    for seed in 0..40 {
        let settings = Farneback {
            pyr_scale: rng.choice([0.3, 0.5, 0.7, 0.85]).unwrap(),
            levels: rng.usize(0..6),
            winsize: rng.usize(4..32),
            iterations: rng.usize(0..6),
            poly_n: rng.choice([2, 3, 5, 7, 9]).unwrap(),
            poly_sigma: rng.choice([0.0, 1.1, 1.5]).unwrap(),
            gaussian: rng.bool(),
        };
        let pair = moving_pair(seed, rng.usize(60..200), rng.usize(60..200));
        assert_matches_opencv(&mut oracle, "texture", &settings, &pair);
    }
}

#[test]
fn flow_matches_opencv_where_rounding_matters() {
    let (mut oracle, mut rng) = (Oracle::start(), Rng::with_seed(6));
    let moving = moving_pair(6, 560, 300);
    let mut check = |case: &str, level: &mut dyn FnMut(usize, f32, f32, f32) -> f32| {
        let pair = [0, 1].map(|frame| {
            paint(560, 300, |x, y| level(frame, x, y, f32::from(moving[frame].pixels[y as usize * 560 + x as usize])))
        });
        assert_matches_opencv(&mut oracle, case, &Farneback::default(), &pair);
    };
    check("dark", &mut |_, _, _, level| level / 50.0);
    check("washed out", &mut |_, _, _, level| 250.0 + level / 50.0);
    check("fading", &mut |frame, _, _, level| level * [0.6, 0.1][frame]);
    check("from black", &mut |frame, _, _, level| level * frame as f32);
    check("letterboxed", &mut |_, _, y, level| if (50.0..250.0).contains(&y) { level } else { 0.0 });
    check("sharp beside faint", &mut |_, x, y, level| match (x as usize % 140 < 30 || y < 40.0, level > 128.0) {
        (true, bright) => 255.0 * f32::from(bright),
        (false, _) => 100.0 + level / 40.0,
    });
    check("still, with grain", &mut |_, x, _, _| 60.0 + x / 8.0 + 2.0 * rng.f32());
}

#[test]
fn grey_matches_opencv() {
    let image = noise(&mut Rng::with_seed(7), 331, 203);
    let expected = Oracle::start().ask("grey", &[203, 331, 3], &image.rgb, "");
    assert!(Grey::from_rgb(&image).pixels.into_iter().map(f64::from).eq(expected));
}

#[test]
fn shrinking_takes_the_mean_of_the_covered_area() {
    let image = Image { width: 3, height: 1, rgb: vec![0, 30, 255, 90, 30, 255, 30, 0, 255] };
    assert_eq!(resize_area(&image, 2, 1).rgb, [30, 30, 255, 50, 10, 255]);
    assert_eq!(resize_area(&image, 1, 1).rgb, [40, 20, 255]);
    assert_eq!(resize_area(&image, 3, 1), image);
}

#[test]
fn resizing_matches_opencv() {
    let (mut oracle, mut rng) = (Oracle::start(), Rng::with_seed(8));
    let chosen = [[64, 48, 32, 24], [90, 60, 30, 20], [64, 48, 16, 24], [20, 10, 60, 30], [1, 1, 5, 4], [40, 30, 1, 1]];
    let random: Vec<_> = (0..150).map(|_| [(); 4].map(|()| rng.usize(1..120))).collect();
    for [from_width, from_height, width, height] in chosen.into_iter().chain(random) {
        let image = noise(&mut rng, from_width, from_height);
        let expected = oracle.ask("area", &[from_height, from_width, 3], &image.rgb, &format!("{width}, {height}"));
        let ours = resize_area(&image, width, height).rgb;
        assert_eq!(ours.len(), expected.len());
        let errors: Vec<_> = ours.iter().zip(expected).map(|(&ours, theirs)| ours.abs_diff(theirs as u8)).collect();
        let wrong = errors.iter().filter(|&&error| error > 0).count();
        let ties = if width > from_width || height > from_height { 0 } else { 1 + errors.len() / 25 };
        let case = format!("{from_width}x{from_height} to {width}x{height}");
        assert!(wrong <= ties && errors.iter().all(|&error| error <= 1), "{case}: {wrong} of {} differ", errors.len());
    }
}

#[test]
fn the_portable_kernels_match_opencv_too() {
    rerun_on_portable_kernels(&["flow_matches_opencv_at_many_sizes", "resizing_matches_opencv", "grey_matches_opencv"]);
}
