//! Grey frames.

use tamis_core::Image;

use crate::simd::dispatch;

/// One byte for each pixel, row after row.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Grey {
    pub width: usize,
    pub height: usize,
    pub pixels: Vec<u8>,
}

impl Grey {
    /// BT.601 luma, rounded as by OpenCV's `cvtColor`.
    pub fn from_rgb(image: &Image) -> Self {
        let mut pixels = vec![0; image.width * image.height];
        luma(image.rgb.as_chunks().0, &mut pixels);
        Self { width: image.width, height: image.height, pixels }
    }
}

dispatch! {
    fn luma<V>(rgb: &[[u8; 3]], grey: &mut [u8]) {
        for (grey, rgb) in grey.iter_mut().zip(rgb) {
            let sum = 9798 * i32::from(rgb[0]) + 19235 * i32::from(rgb[1]) + 3735 * i32::from(rgb[2]);
            *grey = ((sum + (1 << 14)) >> 15) as u8;
        }
    }
}
