//! From a decoded frame to what a player shows. Interlacing, rotation, colour matrix, range and HDR are applied here alone.

mod edits;
mod fields;
mod hdr;
mod look;
pub(crate) mod scaler;

use std::sync::Arc;

pub use edits::Edits;
use ffmpeg_next::{self as av, format::Pixel};
pub(crate) use look::Look;
use tamis_core::{Image, Result};

use crate::Video;

/// A decoded frame. Cloning it copies no pixels.
#[derive(Clone)]
pub struct Picture {
    frame: Arc<av::frame::Video>,
    look: Look,
    pixel_shape: (i32, i32),
    edits: Option<Arc<Edits>>,
}

impl Picture {
    pub(crate) fn of(frame: Arc<av::frame::Video>, video: &Video) -> Self {
        let edits = video.edits().map(|(edits, _)| edits.clone());
        Self { frame, look: video.look, pixel_shape: video.pixel_shape, edits }
    }

    /// As it is stored.
    pub(crate) fn frame(&self) -> &Arc<av::frame::Video> {
        &self.frame
    }

    pub fn to_image(&self) -> Result<Image> {
        if let Some(edits) = &self.edits {
            return rgb(&edits.apply(&self.frame, &self.look, self.pixel_shape)?, edits.size);
        }
        let whole = self.frame.is_interlaced().then(|| fields::deinterlaced(&self.frame));
        let mut image = rgb(whole.as_ref().unwrap_or(&self.frame), self.look.stored_size())?;
        self.look.turn(&mut image);
        Ok(image)
    }

    /// Makes `image` this picture in at least `rows`, which must rise. Other rows may keep what they held.
    pub fn paint_rows(&self, rows: &[usize], image: &mut Image) -> Result<()> {
        let (frame, (width, height)) = (&self.frame, self.look.stored_size());
        let is_plain = self.edits.is_none()
            && self.look.is_upright()
            && (frame.width() as usize, frame.height() as usize) == (width, height)
            && !frame.is_interlaced()
            && !is_hdr(frame.color_transfer_characteristic());
        if !(is_plain && scaler::has_separate_rows(frame)) {
            return self.to_image().map(|whole| *image = whole);
        }
        (image.width, image.height) = (width, height);
        image.rgb.resize(3 * width * height, 0);
        scaler::rows_to_rgb(frame, rows, &mut image.rgb)
    }
}

fn rgb(frame: &av::frame::Video, size: (usize, usize)) -> Result<Image> {
    let mut image = Image { width: size.0, height: size.1, rgb: Vec::new() };
    match hdr::Transfer::of(frame.color_transfer_characteristic()) {
        None => scaler::to_packed(frame, Pixel::RGB24, size, 3, &mut image.rgb)?,
        Some(transfer) => {
            let mut deep = Vec::new();
            scaler::to_packed(frame, Pixel::RGB48LE, size, 6, &mut deep)?;
            image.rgb = transfer.tone_map(&deep, frame.color_primaries() != av::color::Primaries::BT709);
        }
    }
    Ok(image)
}

pub(crate) fn is_hdr(transfer: av::color::TransferCharacteristic) -> bool {
    hdr::Transfer::of(transfer).is_some()
}
