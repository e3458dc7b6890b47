//! From a decoded frame to what a player shows. Interlacing, rotation, colour matrix, range and HDR are applied here alone.

mod fields;
mod hdr;
mod look;
pub(crate) mod scaler;

use std::sync::Arc;

use ffmpeg_next::{self as av, format::Pixel};
pub(crate) use look::Look;
use tamis_core::{Image, Result};

/// A decoded frame. Cloning it copies no pixels.
#[derive(Clone)]
pub struct Picture {
    frame: Arc<av::frame::Video>,
    look: Look,
}

impl Picture {
    pub(crate) fn new(frame: av::frame::Video, look: Look) -> Self {
        Self { frame: Arc::new(frame), look }
    }

    pub(crate) fn frame(&self) -> &av::frame::Video {
        &self.frame
    }

    pub fn to_image(&self) -> Result<Image> {
        let size = self.look.stored_size();
        let mut image = Image { width: size.0, height: size.1, rgb: Vec::new() };
        let whole = self.frame.is_interlaced().then(|| fields::deinterlaced(&self.frame));
        let frame = whole.as_ref().unwrap_or(&self.frame);
        match hdr::Transfer::of(self.frame.color_transfer_characteristic()) {
            None => scaler::to_packed(frame, Pixel::RGB24, size, 3, &mut image.rgb)?,
            Some(transfer) => {
                let mut deep = Vec::new();
                scaler::to_packed(frame, Pixel::RGB48LE, size, 6, &mut deep)?;
                let wide_gamut = self.frame.color_primaries() != av::color::Primaries::BT709;
                image.rgb = transfer.tone_map(&deep, wide_gamut);
            }
        }
        self.look.turn(&mut image);
        Ok(image)
    }
}

pub(crate) fn is_hdr(transfer: av::color::TransferCharacteristic) -> bool {
    hdr::Transfer::of(transfer).is_some()
}
