//! A picture in memory, as it is shown.

use crate::{Error, Result};

/// 8-bit RGB pixels, row after row, with no padding.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Image {
    pub width: usize,
    pub height: usize,
    pub rgb: Vec<u8>,
}

impl Image {
    pub fn flip(&mut self, horizontally: bool, vertically: bool) {
        let (pixels, _) = self.rgb.as_chunks_mut::<3>();
        if vertically {
            pixels.reverse();
        }
        if horizontally != vertically {
            pixels.chunks_exact_mut(self.width).for_each(<[_]>::reverse);
        }
    }

    pub fn to_jpeg(&self, quality: u8) -> Result<Vec<u8>> {
        let (Ok(width), Ok(height)) = (self.width.try_into(), self.height.try_into()) else {
            return Err(Error::row(format!("a picture of {}x{} is too large for JPEG", self.width, self.height)));
        };
        let mut jpeg = Vec::new();
        jpeg_encoder::Encoder::new(&mut jpeg, quality)
            .encode(&self.rgb, width, height, jpeg_encoder::ColorType::Rgb)
            .map_err(Error::row)?;
        Ok(jpeg)
    }
}
