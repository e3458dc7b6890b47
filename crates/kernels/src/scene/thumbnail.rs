//! The small HSV picture that the detectors look at.

use tamis_core::Image;

use crate::bilinear::{Bilinear, centred, source_rows};
use crate::simd::{ROUNDER, dispatch};

const LONG_SIDE: usize = 256;

/// A frame reduced to at most 256 pixels on its long side, in OpenCV's 8-bit HSV.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Thumbnail {
    width: usize,
    height: usize,
    /// Hue (0 to 179), saturation and value.
    planes: [Vec<u8>; 3],
    rgb_sum: u32,
}

impl Thumbnail {
    /// Only the rows named by [`rows_read`] affect the result.
    pub fn new(frame: &Image) -> Self {
        reduce(frame)
    }

    pub fn width(&self) -> usize {
        self.width
    }

    pub fn height(&self) -> usize {
        self.height
    }

    /// The hue, saturation and value planes.
    pub fn hsv(&self) -> &[Vec<u8>; 3] {
        &self.planes
    }

    /// The mean of red, green and blue over all pixels, from 0 to 255.
    pub fn brightness(&self) -> f64 {
        f64::from(self.rgb_sum) / (3 * self.width * self.height).max(1) as f64
    }
}

/// The rows of a frame of this size that [`Thumbnail::new`] reads, in increasing order.
pub fn rows_read(width: usize, height: usize) -> Vec<usize> {
    let (_, reduced) = reduced_size(width, height);
    let mut rows: Vec<usize> = (0..reduced).flat_map(|y| source_rows(centred, y, height, reduced).0).collect();
    rows.sort_unstable();
    rows.dedup();
    rows
}

fn reduced_size(width: usize, height: usize) -> (usize, usize) {
    if width == 0 || height == 0 {
        return (0, 0);
    }
    let factor = (width.max(height) as f64 / LONG_SIDE as f64).max(1.0);
    let reduce = |side: usize| ((side as f64 / factor).round_ties_even() as usize).max(1);
    (reduce(width), reduce(height))
}

dispatch! {
    fn reduce<V>(frame: &Image) -> Thumbnail {
        let (width, height) = reduced_size(frame.width, frame.height);
        let mut resized = Bilinear::new(frame, width, height, centred);
        let mut planes = [(); 3].map(|()| vec![0; width * height]);
        let mut rgb = vec![0; 3 * width];
        let mut rgb_sum = 0;
        for y in 0..height {
            resized.row(y, &mut rgb);
            rgb_sum += rgb.iter().map(|&level| u32::from(level)).sum::<u32>();
            let [hue, saturation, value] = planes.each_mut().map(|plane| &mut plane[y * width..][..width]);
            let (red, green, blue) = (&rgb[..width], &rgb[width..][..width], &rgb[2 * width..][..width]);
            let hsv = hue.iter_mut().zip(saturation).zip(value);
            for (((hue, saturation), value), ((&red, &green), &blue)) in hsv.zip(red.iter().zip(green).zip(blue)) {
                [*hue, *saturation, *value] = to_hsv(red, green, blue);
            }
        }
        Thumbnail { width, height, planes, rgb_sum }
    }
}

#[inline(always)]
fn to_hsv(red: u8, green: u8, blue: u8) -> [u8; 3] {
    let value = red.max(green).max(blue);
    let range = value - red.min(green).min(blue);
    let [r, g, b, d] = [red, green, blue, range].map(i16::from);
    let sixths = if value == red {
        g - b
    } else if value == green {
        b - r + 2 * d
    } else {
        r - g + 4 * d
    };
    let hue = scaled_ratio(sixths, range, 30.0);
    [(if hue < 0 { hue + 180 } else { hue }) as u8, scaled_ratio(d, value, 255.0) as u8, value]
}

/// `scale * numerator / divisor`, through a reciprocal that is rounded to 12 binary places.
#[inline(always)]
fn scaled_ratio(numerator: i16, divisor: u8, scale: f32) -> i16 {
    // The numerator is 0 when the divisor is.
    let reciprocal = (scale * 4096.0 / f32::from(divisor.max(1)) + ROUNDER).to_bits() - ROUNDER.to_bits();
    ((i32::from(numerator) * reciprocal as i32 + 2048) >> 12) as i16
}
