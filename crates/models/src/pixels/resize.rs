//! Antialiased resizing that gives the same bytes as `Image.resize` in Pillow 13.
//!
//! That fixes the arithmetic: weights with 22 fractional bits, the order of the two passes, and 8-bit values between.

use std::f64::consts::PI;
use std::ops::Range;

use tamis_core::Image;

const FRACTION_BITS: u32 = 22;
/// Rows that are resized side by side, as the lanes of vectors.
const STRIP_ROWS: usize = 8;
/// A pixel is moved as four bytes, of which the last is ignored.
const LANES: usize = STRIP_ROWS * 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Filter {
    Bilinear,
    Bicubic,
    Lanczos,
}

impl Filter {
    fn radius(self) -> f64 {
        match self {
            Self::Bilinear => 1.0,
            Self::Bicubic => 2.0,
            Self::Lanczos => 3.0,
        }
    }

    fn weight(self, distance: f64) -> f64 {
        let x = distance.abs();
        let sinc = |x: f64| if x == 0.0 { 1.0 } else { (x * PI).sin() / (x * PI) };
        match self {
            _ if x >= self.radius() => 0.0,
            Self::Bilinear => 1.0 - x,
            Self::Bicubic if x < 1.0 => (1.5 * x - 2.5) * x * x + 1.0,
            Self::Bicubic => (((x - 5.0) * x + 8.0) * x - 4.0) * -0.5,
            Self::Lanczos => sinc(x) * sinc(x / 3.0),
        }
    }
}

/// The run of source pixels that makes one resized pixel.
struct Taps {
    first: usize,
    weights: Vec<i32>,
}

/// Taps for the pixels `wanted` of an axis that is resized from `from` to `to` pixels.
fn taps(filter: Filter, from: usize, to: usize, wanted: Range<usize>) -> Vec<Taps> {
    if from == to {
        return wanted.map(|first| Taps { first, weights: vec![1 << FRACTION_BITS] }).collect();
    }
    let step = from as f64 / to as f64;
    let stretch = step.max(1.0);
    let (radius, shrink) = (filter.radius() * stretch, 1.0 / stretch);
    let taps_at = |index| {
        let centre = (index as f64 + 0.5) * step;
        let sources = (centre - radius + 0.5) as usize..((centre + radius + 0.5) as usize).min(from);
        let exact: Vec<f64> = sources.clone().map(|x| filter.weight((x as f64 - centre + 0.5) * shrink)).collect();
        let total: f64 = exact.iter().sum();
        let fixed = |weight: &f64| (weight / total * f64::from(1 << FRACTION_BITS)).round() as i32;
        Taps { first: sources.start, weights: exact.iter().map(fixed).collect() }
    };
    wanted.map(taps_at).collect()
}

/// The weighted sum of `LANES` bytes from each of the lines that start `stride` apart in `lines`.
#[inline(always)]
fn blend(lines: &[u8], stride: usize, weights: &[i32]) -> [u8; LANES] {
    let mut sums = [1 << (FRACTION_BITS - 1); LANES];
    for (line, &weight) in weights.iter().enumerate() {
        for (sum, &value) in sums.iter_mut().zip(&lines[line * stride..][..LANES]) {
            *sum += weight * i32::from(value);
        }
    }
    let mut blended = [0; LANES];
    for (value, sum) in blended.iter_mut().zip(sums) {
        *value = (sum >> FRACTION_BITS).clamp(0, 255) as u8;
    }
    blended
}

#[inline(always)]
fn convolve(image: &Image, columns: &[Taps], rows: &[Taps]) -> Image {
    let reach = |taps: &[Taps]| taps[0].first..taps.iter().map(|t| t.first + t.weights.len()).max().unwrap_or(0);
    let (source_columns, source_rows) = (reach(columns), reach(rows));
    let row_bytes = columns.len() * 3;
    // Room for the ignored byte of the last pixel, and whole vectors in the second pass.
    let stride = (row_bytes + 1).next_multiple_of(LANES);

    let mut narrowed = vec![0; source_rows.len().next_multiple_of(STRIP_ROWS) * stride];
    let mut strip = vec![[[0; 4]; STRIP_ROWS]; source_columns.len()];
    for (top, narrowed) in source_rows.clone().step_by(STRIP_ROWS).zip(narrowed.chunks_mut(STRIP_ROWS * stride)) {
        for (lane, y) in (top..source_rows.end).take(STRIP_ROWS).enumerate() {
            let pixels = image.rgb[(y * image.width + source_columns.start) * 3..].as_chunks::<3>().0;
            for (column, pixel) in strip.iter_mut().zip(pixels) {
                column[lane][..3].copy_from_slice(pixel);
            }
        }
        for (x, taps) in columns.iter().enumerate() {
            let lines = strip[taps.first - source_columns.start..].as_flattened().as_flattened();
            for (lane, pixel) in blend(lines, LANES, &taps.weights).as_chunks::<4>().0.iter().enumerate() {
                narrowed[lane * stride + x * 3..][..4].copy_from_slice(pixel);
            }
        }
    }

    let mut rgb = Vec::with_capacity(rows.len() * row_bytes + LANES);
    for (y, taps) in rows.iter().enumerate() {
        let lines = &narrowed[(taps.first - source_rows.start) * stride..];
        for start in (0..row_bytes).step_by(LANES) {
            rgb.extend_from_slice(&blend(&lines[start..], stride, &taps.weights));
        }
        rgb.truncate((y + 1) * row_bytes);
    }
    Image { width: columns.len(), height: rows.len(), rgb }
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
fn convolve_avx2(image: &Image, columns: &[Taps], rows: &[Taps]) -> Image {
    convolve(image, columns, rows)
}

/// Resizes `image` to `width` by `height`. Neither picture may be empty.
pub fn resize(image: &Image, width: usize, height: usize, filter: Filter) -> Image {
    resize_and_crop(image, [width, height], [0..width, 0..height], filter)
}

/// The columns and rows `kept` of `image` resized to `[width, height]`. The others are not computed.
pub(super) fn resize_and_crop(image: &Image, size: [usize; 2], kept: [Range<usize>; 2], filter: Filter) -> Image {
    let [columns, rows] = kept;
    let height_loss = image.height.saturating_sub(size[1]);
    // The width changes first, unless the height shrinks by over twice as many pixels.
    if size[0] != image.width && height_loss > 2 * image.width.saturating_sub(size[0]) {
        let lower = resize_and_crop(image, [image.width, size[1]], [0..image.width, rows], filter);
        return resize_and_crop(&lower, [size[0], lower.height], [columns, 0..lower.height], filter);
    }
    let (columns, rows) = (taps(filter, image.width, size[0], columns), taps(filter, image.height, size[1], rows));
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        // SAFETY: the CPU has AVX2.
        return unsafe { convolve_avx2(image, &columns, &rows) };
    }
    convolve(image, &columns, &rows)
}
