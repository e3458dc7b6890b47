//! Decodes sound, trims it to the clip by its timestamps, and encodes it again.

use std::collections::VecDeque;

use ffmpeg_next::format::{Sample, sample::Type};
use ffmpeg_next::{self as av, codec::Parameters, ffi};
use tamis_core::{Error, Result};

use super::mux::Container;
use crate::audio::Resampler;
use crate::ffmpeg::{self, Raw};

const DOING: &str = "cannot encode it";
/// A smaller difference between a timestamp and the samples so far is rounding, not a gap.
const GAP_SECONDS: f64 = 0.03;
const AAC_RATES: [i32; 9] = [8000, 11025, 12000, 16000, 22050, 24000, 32000, 44100, 48000];

pub struct Transcoder {
    decoder: av::decoder::Opened,
    resampler: Resampler,
    encoder: av::encoder::audio::Encoder,
    channels: usize,
    /// Interleaved samples that wait for a whole frame.
    pending: Vec<f32>,
    /// The place in the clip of the next sample to come from the decoder; negative before the clip.
    position: Option<i64>,
    encoded: i64,
    /// The clip's length in samples.
    length: i64,
}

impl Transcoder {
    pub fn open(source: &av::Stream, container: Container, seconds: f64) -> Result<Self> {
        let codec = container.sound_encoder().ok_or_else(|| Error::run("this FFmpeg has no AAC encoder"))?;
        let parameters = source.parameters();
        let channels = match parameters.raw().ch_layout.nb_channels {
            count @ (1 | 2 | 6 | 8) => count,
            ..=0 => 2,
            _ => 6,
        };
        let is_aac = container == Container::Mp4;
        let rate =
            Some(parameters.raw().sample_rate).filter(|rate| is_aac && AAC_RATES.contains(rate)).unwrap_or(48_000);

        let mut encoder = av::codec::Context::new_with_codec(codec).encoder().audio().map_err(ffmpeg::failed(DOING))?;
        encoder.set_rate(rate);
        encoder.set_time_base((1, rate));
        encoder.set_format(Sample::F32(if is_aac { Type::Planar } else { Type::Packed }));
        encoder.set_bit_rate(channels as usize * 64_000.min(2 * rate as usize));
        encoder.set_flags(av::codec::Flags::GLOBAL_HEADER);
        // SAFETY: the layout is part of a live context.
        unsafe { ffi::av_channel_layout_default(&mut encoder.raw_mut().ch_layout, channels) };
        let options = av::Dictionary::from_iter([("aac_coder", "fast"), ("compression_level", "4")]);
        Ok(Self {
            decoder: ffmpeg::open_decoder(source)?,
            resampler: Resampler::new(rate as u32, channels as usize)?,
            encoder: encoder.open_with(options).map_err(ffmpeg::failed(DOING))?,
            channels: channels as usize,
            pending: Vec::new(),
            position: None,
            encoded: 0,
            length: (seconds * f64::from(rate)).round() as i64,
        })
    }

    pub fn rate(&self) -> i32 {
        self.encoder.rate() as i32
    }

    pub fn parameters(&self) -> Parameters {
        Parameters::from(&self.encoder)
    }

    /// Takes a source packet that starts `seconds` into the clip. One that cannot be decoded leaves silence.
    pub fn send(&mut self, mut packet: av::Packet, seconds: f64, out: &mut VecDeque<av::Packet>) -> Result<()> {
        // The decoder moves this timestamp on past any samples that it drops.
        let tick = f64::from(self.decoder.packet_time_base());
        packet.set_pts(Some(0));
        packet.set_dts(None);
        let _ = self.decoder.send_packet(&packet);
        let mut decoded = av::frame::Audio::empty();
        let mut start = Some(seconds);
        while self.decoder.receive_frame(&mut decoded).is_ok() {
            let start = start.take().map(|start| start + decoded.pts().unwrap_or(0) as f64 * tick);
            let samples = self.resampler.convert(&mut decoded)?.to_vec();
            self.place(&samples, start, out)?;
        }
        Ok(())
    }

    /// Adds the part of `samples` that lies in the clip, after silence if they start late.
    fn place(&mut self, samples: &[f32], seconds: Option<f64>, out: &mut VecDeque<av::Packet>) -> Result<()> {
        let rate = f64::from(self.rate());
        let start = match (seconds.map(|seconds| (seconds * rate).round() as i64), self.position) {
            (Some(stamped), Some(counted)) if stamped.abs_diff(counted) as f64 > GAP_SECONDS * rate => stamped,
            (stamped, counted) => counted.or(stamped).unwrap_or(0),
        };
        let end = start + (samples.len() / self.channels) as i64;
        self.position = Some(end);
        let frame_size = self.encoder.frame_size() as usize;
        loop {
            let filled = self.encoded + (self.pending.len() / self.channels) as i64;
            let room = (frame_size - self.pending.len() / self.channels) as i64;
            match (start.min(self.length) - filled, end.min(self.length) - filled) {
                (silence @ 1.., _) => {
                    self.pending.resize(self.pending.len() + silence.min(room) as usize * self.channels, 0.0)
                }
                (_, left @ 1..) => {
                    let from = (filled - start) as usize * self.channels;
                    self.pending.extend(&samples[from..from + left.min(room) as usize * self.channels]);
                }
                _ => return Ok(()),
            }
            if self.pending.len() == frame_size * self.channels {
                self.encode_pending(out)?;
            }
        }
    }

    fn encode_pending(&mut self, out: &mut VecDeque<av::Packet>) -> Result<()> {
        let (count, planar) = (self.pending.len() / self.channels, self.encoder.format().is_planar());
        let mut frame = av::frame::Audio::empty();
        frame.set_format(self.encoder.format());
        frame.set_rate(self.encoder.rate());
        // A default layout owns no memory, so it can be copied.
        frame.raw_mut().ch_layout = self.encoder.raw().ch_layout;
        frame.set_samples(count);
        frame.set_pts(Some(self.encoded));
        // SAFETY: the frame gets room for `count` samples of each of at most 8 channels, and no more are written.
        unsafe {
            ffmpeg::checked(ffi::av_frame_get_buffer(frame.raw_mut(), 0), DOING)?;
            for (at, sample) in self.pending.drain(..).enumerate() {
                let (plane, place) = if planar { (at % self.channels, at / self.channels) } else { (0, at) };
                *frame.raw().data[plane].cast::<f32>().add(place) = if sample.is_finite() { sample } else { 0.0 };
            }
        }
        self.encoded += count as i64;
        self.encoder.send_frame(&frame).map_err(ffmpeg::failed(DOING))?;
        self.collect(out)
    }

    fn collect(&mut self, out: &mut VecDeque<av::Packet>) -> Result<()> {
        ffmpeg::drain(&mut self.encoder, |packet| {
            out.push_back(packet);
            Ok(())
        })
    }

    pub fn finish(&mut self, out: &mut VecDeque<av::Packet>) -> Result<()> {
        if !self.pending.is_empty() {
            self.encode_pending(out)?;
        }
        self.encoder.send_eof().map_err(ffmpeg::failed(DOING))?;
        self.collect(out)
    }
}
