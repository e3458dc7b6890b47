//! Faults that show in grey frames: darkness, stillness, blur, black borders and fades.

mod borders;
mod fades;

pub use borders::LitLines;
pub use fades::{Fade, Tone, fade_length};

use crate::flow::Grey;

/// The length of the box that `blur` smooths with.
const BLUR_TAPS: usize = 9;

/// The share of the pixels that are at most `level`.
pub fn dark_share(frame: &Grey, level: u8) -> f64 {
    frame.pixels.iter().filter(|pixel| **pixel <= level).count() as f64 / frame.pixels.len() as f64
}

/// The largest difference between two pixels in the same place; 255 for frames of different sizes.
pub fn largest_change(a: &Grey, b: &Grey) -> u8 {
    if (a.width, a.height) != (b.width, b.height) {
        return u8::MAX;
    }
    a.pixels.iter().zip(&b.pixels).map(|(a, b)| a.abs_diff(*b)).max().unwrap_or(0)
}

/// From 0 for sharp to 1 for blurred, after Crété and others (2007): the share of the differences between neighbours
/// that outlasts smoothing, in the direction where that is larger. `None` for a frame without detail.
pub fn blur(frame: &Grey) -> Option<f64> {
    let Grey { width, height, ref pixels } = *frame;
    let across = (width > BLUR_TAPS).then(|| pixels.chunks_exact(width).map(|row| differences(row, 1)).collect());
    let down = (height > BLUR_TAPS).then(|| vec![differences(pixels, width)]);
    let share = |parts: Vec<[u64; 3]>| {
        let [count, all, lost] = [0, 1, 2].map(|at| parts.iter().map(|part| part[at]).sum::<u64>() as f64);
        (all > 0.05 * BLUR_TAPS as f64 * count).then(|| 1.0 - lost / all)
    };
    [across, down].into_iter().flatten().filter_map(share).max_by(f64::total_cmp)
}

/// How many differences there are between pixels `step` apart, their sum, and the part of it that smoothing takes
/// away. The sums are `BLUR_TAPS` times too large.
fn differences(pixels: &[u8], step: usize) -> [u64; 3] {
    let from = |taps: usize| &pixels[taps * step..];
    // Two neighbouring boxes differ only by their outer pixels.
    let pairs = from(BLUR_TAPS / 2).iter().zip(from(BLUR_TAPS / 2 + 1)).zip(pixels.iter().zip(from(BLUR_TAPS)));
    pairs.fold([0; 3], |[count, all, lost], ((a, b), (first, last))| {
        let sharp = BLUR_TAPS as u64 * u64::from(a.abs_diff(*b));
        // A step of one level is rounding, and no sign of sharpness.
        [count + 1, all + sharp, lost + sharp.saturating_sub(u64::from(first.abs_diff(*last)) + BLUR_TAPS as u64)]
    })
}
