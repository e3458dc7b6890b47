//! Turns any sound into interleaved floats, at one rate and in one number of channels.

use ffmpeg_next::format::{Sample, sample::Type};
use ffmpeg_next::{self as av, ffi};
use tamis_core::Result;

use crate::ffmpeg::{self, Raw};

pub struct Resampler {
    context: *mut ffi::SwrContext,
    rate: u32,
    channels: usize,
    converted: av::frame::Audio,
}

impl Resampler {
    pub fn new(rate: u32, channels: usize) -> Result<Self> {
        ffmpeg::init()?;
        // SAFETY: takes no arguments.
        Ok(Self { context: unsafe { ffi::swr_alloc() }, rate, channels, converted: av::frame::Audio::empty() })
    }

    pub fn convert(&mut self, frame: &mut av::frame::Audio) -> Result<&[f32]> {
        self.converted = av::frame::Audio::empty();
        self.converted.set_format(Sample::F32(Type::Packed));
        self.converted.set_rate(self.rate);
        let (to, from) = (self.converted.raw_mut(), frame.raw_mut());
        // SAFETY: the resampler and both frames are alive, and on success the output has `nb_samples` floats for each
        // channel.
        unsafe {
            ffi::av_channel_layout_default(&mut to.ch_layout, self.channels as i32);
            if from.ch_layout.order == ffi::AVChannelOrder::AV_CHANNEL_ORDER_UNSPEC {
                ffi::av_channel_layout_default(&mut from.ch_layout, from.ch_layout.nb_channels);
            }
            let mut code = ffi::swr_convert_frame(self.context, to, from);
            if code < 0 {
                // It has another rate or other channels than the frame before.
                ffi::swr_close(self.context);
                code = ffi::swr_convert_frame(self.context, to, from);
            }
            ffmpeg::checked(code, "cannot convert the sound")?;
            Ok(match to.nb_samples {
                ..=0 => &[],
                count => std::slice::from_raw_parts(to.data[0].cast(), count as usize * self.channels),
            })
        }
    }
}

impl Drop for Resampler {
    fn drop(&mut self) {
        // SAFETY: the pointer came from `swr_alloc`.
        unsafe { ffi::swr_free(&mut self.context) }
    }
}
