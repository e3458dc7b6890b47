//! Borders, fades and blur on frames whose answers are known by construction.

use tamis_kernels::flow::Grey;
use tamis_kernels::quality::{Fade, LitLines, Tone, blur, fade_length};

fn frame(width: usize, height: usize, is_lit: impl Fn(usize, usize) -> bool) -> LitLines {
    let pixels = (0..width * height).map(|at| if is_lit(at % width, at / width) { 120 } else { 3 }).collect();
    LitLines::new(&Grey { width, height, pixels }, 16)
}

#[test]
fn any_bars_are_found_to_the_even_pixel() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..300 {
        let [left, top, right, bottom] = [(); 4].map(|()| 2 * random.usize(0..8));
        let lines = frame(80, 64, |x, y| (left..80 - right).contains(&x) && (top..64 - bottom).contains(&y));
        let lines = lines.merged(frame(80, 64, |_, _| false));
        assert_eq!(lines.picture(), [left, top, 80 - left - right, 64 - top - bottom]);
    }
}

#[test]
fn darkness_without_a_straight_edge_is_no_bar() {
    let mountain = frame(200, 120, |x, y| y > 20 + x.abs_diff(100) / 2);
    let title = frame(200, 120, |x, y| (50..150).contains(&x) && (50..70).contains(&y));
    for lines in [mountain, title, frame(200, 120, |_, _| false)] {
        assert_eq!(lines.picture(), [0, 0, 200, 120]);
    }
    assert_eq!(frame(1, 1, |_, _| true).picture(), [0, 0, 1, 1]);
}

fn faded(ground: f64, shares: impl Iterator<Item = f64>) -> Vec<Tone> {
    shares.map(|share| Tone { mean: ground + (110.0 - ground) * share, contrast: 40.0 * share }).collect()
}

#[test]
fn a_fade_of_any_length_ends_where_the_picture_is_full() {
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..500 {
        let (blank, length, ground) = (random.usize(0..9), random.usize(2..60), 255.0 * f64::from(random.bool()));
        let shares = (0..99usize).map(|at| (at.saturating_sub(blank) as f64 / length as f64).min(1.0));
        let tones = faded(ground, shares);
        let fade = fade_length(&tones, 5, 75);
        assert!(fade.is_certain && (blank + length - 2..=blank + length).contains(&fade.frames), "{fade:?}");
        let early = fade_length(&tones[..random.usize(0..99)], 5, 75);
        assert!(!early.is_certain || early == fade);
    }
}

#[test]
fn the_end_of_the_shot_before_goes_with_the_fade() {
    let shares = [0.06, 0.03, 0.0, 0.0, 0.25, 0.5, 0.75].into_iter().chain([1.0; 9]);
    assert_eq!(fade_length(&faded(0.0, shares), 5, 75), Fade { frames: 7, is_certain: true });
}

#[test]
fn a_slight_or_a_slow_change_is_no_fade() {
    let slight = faded(0.0, (0..60).map(|at| (0.8 + f64::from(at) / 100.0).min(1.0)));
    let slow = faded(0.0, (0..200).map(|at| 0.2 + f64::from(at) / 200.0));
    for tones in [slight, slow] {
        assert_eq!(fade_length(&tones, 5, 75), Fade { frames: 0, is_certain: true });
    }
}

#[test]
fn blur_grows_with_the_width_of_an_edge() {
    let edge = |ramp: usize, contrast: usize| {
        let pixel = |at: usize| ((at % 64).saturating_sub(20).min(ramp) * contrast / ramp) as u8;
        blur(&Grey { width: 64, height: 12, pixels: (0..64 * 12).map(pixel).collect() })
    };
    for ramp in [1, 2, 4, 8] {
        assert!(edge(ramp, 240) < edge(2 * ramp, 240));
        assert!((edge(ramp, 240).unwrap() - edge(ramp, 160).unwrap()).abs() < 0.02);
    }
    assert_eq!(edge(4, 0), None);
    for (width, height) in (1..12).flat_map(|width| (1..12).map(move |height| (width, height))) {
        let pixels = vec![7; width * height];
        assert_eq!(blur(&Grey { width, height, pixels }), None);
    }
}
