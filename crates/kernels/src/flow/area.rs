//! Resizing by area, as OpenCV's `INTER_AREA`.

use tamis_core::Image;

use crate::bilinear::{Bilinear, ratio};
use crate::simd::{LANES, ROUNDER, dispatch};

/// Makes each pixel the mean of the area that it covers. If either side grows, both are interpolated between two
/// pixels instead, as in OpenCV. A mean that lies halfway between two levels may round the other way than there.
pub fn resize_area(image: &Image, width: usize, height: usize) -> Image {
    let mut resized = Image { width, height, rgb: vec![0; 3 * width * height] };
    if resized.rgb.is_empty() || image.rgb.is_empty() {
        return resized;
    }
    if width > image.width || height > image.height {
        enlarge(image, &mut resized);
    } else {
        shrink(image, &mut resized);
    }
    resized
}

/// The source pixel in which an output pixel starts, and how much of the output pixel lies beyond it.
fn straddling(index: usize, from: usize, to: usize) -> (isize, f32) {
    let first = (index as f64 * ratio(from, to)).floor();
    let beyond = ((index + 1) as f64 - (first + 1.0) * (to as f64 / from as f64)) as f32;
    (first as isize, beyond.max(0.0).fract())
}

/// For each output pixel, the first source pixel that it covers and how much it covers of each.
fn coverage(from: usize, to: usize) -> Vec<(usize, Vec<f32>)> {
    let covered = |index: usize| {
        let (start, end) = (index * from, (index + 1) * from);
        let share = |pixel: usize| (end.min((pixel + 1) * to) - start.max(pixel * to)) as f32 / to as f32;
        (start / to, (start / to..end.div_ceil(to)).map(share).collect())
    };
    (0..to).map(covered).collect()
}

dispatch! {
    fn enlarge<V>(image: &Image, resized: &mut Image) {
        let width = resized.width;
        let mut rows = Bilinear::new(image, width, resized.height, straddling);
        let mut planes = vec![0; 3 * width];
        for (y, out) in resized.rgb.chunks_exact_mut(3 * width).enumerate() {
            rows.row(y, &mut planes);
            for (x, pixel) in out.as_chunks_mut().0.iter_mut().enumerate() {
                *pixel = [planes[x], planes[width + x], planes[2 * width + x]];
            }
        }
    }
}

dispatch! {
    fn shrink<V>(image: &Image, resized: &mut Image) {
        let (columns, rows) = (coverage(image.width, resized.width), coverage(image.height, resized.height));
        let scale = ((resized.width * resized.height) as f64 / (image.width * image.height) as f64) as f32;
        // OpenCV rounds ties up when it halves both sides, and to even otherwise.
        let nudge = if (image.width, image.height) == (2 * resized.width, 2 * resized.height) { 0.125 } else { 0.0 };
        let row_bytes = 3 * image.width;
        let mut sums = vec![0.0; row_bytes + LANES];
        for ((top, shares), out) in rows.iter().zip(resized.rgb.chunks_exact_mut(3 * resized.width)) {
            sums.fill(0.0);
            for (share, row) in shares.iter().zip(image.rgb[top * row_bytes..].chunks_exact(row_bytes)) {
                for (sum, &level) in sums.iter_mut().zip(row) {
                    *sum += share * f32::from(level);
                }
            }
            for ((left, shares), pixel) in columns.iter().zip(out.as_chunks_mut().0) {
                let mut total = V::zero();
                for (x, &share) in (*left..).zip(shares) {
                    total = V::load(&sums, 3 * x).mul_add(V::splat(share), total);
                }
                let mean = total * V::splat(scale) + V::splat(nudge);
                let [red, green, blue, ..] = (mean + V::splat(ROUNDER)).block();
                *pixel = [red.to_bits() as u8, green.to_bits() as u8, blue.to_bits() as u8];
            }
        }
    }
}
