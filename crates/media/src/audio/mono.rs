//! Turns any sound into one channel at one rate.

use ffmpeg_next::format::{Sample, sample::Type};
use ffmpeg_next::{self as av, ffi};
use tamis_core::Result;

use crate::ffmpeg::{self, Raw};

/// Samples a second, as speech models take them.
pub const RATE: usize = 16_000;

pub struct Mono {
    resampler: *mut ffi::SwrContext,
    converted: av::frame::Audio,
}

impl Mono {
    pub fn new() -> Result<Self> {
        // SAFETY: takes no arguments.
        ffmpeg::init().map(|()| Self { resampler: unsafe { ffi::swr_alloc() }, converted: av::frame::Audio::empty() })
    }

    pub fn convert(&mut self, frame: &mut av::frame::Audio) -> Result<&[f32]> {
        self.converted = av::frame::Audio::empty();
        self.converted.set_format(Sample::F32(Type::Packed));
        self.converted.set_rate(RATE as u32);
        let (to, from) = (self.converted.raw_mut(), frame.raw_mut());
        // SAFETY: the resampler and both frames are alive, and on success the output has `nb_samples` floats.
        unsafe {
            ffi::av_channel_layout_default(&mut to.ch_layout, 1);
            if from.ch_layout.order == ffi::AVChannelOrder::AV_CHANNEL_ORDER_UNSPEC {
                ffi::av_channel_layout_default(&mut from.ch_layout, from.ch_layout.nb_channels);
            }
            let mut code = ffi::swr_convert_frame(self.resampler, to, from);
            if code < 0 {
                // It has another rate or other channels than the frame before.
                ffi::swr_close(self.resampler);
                code = ffi::swr_convert_frame(self.resampler, to, from);
            }
            ffmpeg::checked(code, "cannot convert the sound")?;
            Ok(if to.nb_samples > 0 {
                std::slice::from_raw_parts(to.data[0].cast(), to.nb_samples as usize)
            } else {
                &[]
            })
        }
    }
}

impl Drop for Mono {
    fn drop(&mut self) {
        // SAFETY: the pointer came from `swr_alloc`.
        unsafe { ffi::swr_free(&mut self.resampler) }
    }
}
