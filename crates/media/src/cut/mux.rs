//! Puts a clip's pictures and sound in one file, with time starting at its first frame.

use std::fs::File;
use std::ops::Range;

use ffmpeg_next::format::context::{Output, StreamIo};
use ffmpeg_next::{self as av, codec::Id, codec::Parameters};
use tamis_core::{Context, Result};

use super::Cut;
use super::encode::Pace;
use super::sound::Sound;
use crate::Timeline;
use crate::ffmpeg::{self, Raw};

const DOING: &str = "cannot write the clip";

#[derive(Clone, Copy, PartialEq)]
pub enum Container {
    Mp4,
    Webm,
}

impl Container {
    pub fn name(self) -> &'static str {
        if self == Self::Mp4 { "mp4" } else { "webm" }
    }

    pub fn sound_encoder(self) -> Option<av::Codec> {
        av::encoder::find_by_name(if self == Self::Mp4 { "aac" } else { "libopus" })
    }
}

pub struct Muxer<'a> {
    output: Output,
    timeline: &'a Timeline,
    time_base: av::Rational,
    frames: Range<usize>,
    /// How many frames have been written.
    written: usize,
    /// How long before its turn to be shown each packet is decoded.
    lead: i64,
    sound: Option<Sound<'a>>,
    /// Samples to add to the sound's timestamps.
    sound_shift: i64,
}

fn add_stream<'a>(
    output: &'a mut Output,
    mut parameters: Parameters,
    time_base: av::Rational,
) -> Result<av::StreamMut<'a>> {
    // Apple's players take HEVC under this name only.
    parameters.raw_mut().codec_tag = if parameters.id() == Id::HEVC { u32::from_le_bytes(*b"hvc1") } else { 0 };
    let aspect = parameters.raw().sample_aspect_ratio;
    let mut stream = output.add_stream(Id::None).map_err(ffmpeg::failed(DOING))?;
    stream.set_parameters(parameters);
    stream.set_time_base(time_base);
    stream.raw_mut().sample_aspect_ratio = aspect;
    Ok(stream)
}

impl<'a> Muxer<'a> {
    /// `delay` is the most places by which a frame will be stored later than it is shown.
    pub fn start(
        file: File,
        cut: &Cut<'a>,
        pictures: Parameters,
        pace: Pace,
        delay: usize,
        cx: &'a Context,
    ) -> Result<Self> {
        let (video, frames, container) = (cut.video, cut.frames.clone(), cut.container());
        let timeline = video.timeline();
        let sound = if cut.options.mute { None } else { Sound::open(video, &frames, container, cx)? };

        let mut output = StreamIo::from_write_seek(file)
            .and_then(|file| av::format::output_to_stream(file, None, Some(container.name())))
            .map_err(ffmpeg::failed(DOING))?;
        let mut stream = add_stream(&mut output, pictures, pace.time_base)?;
        stream.set_avg_frame_rate(pace.fps);
        if let Some(matrix) = video.display_matrix.filter(|_| !cut.is_filtered()) {
            ffmpeg::set_display_matrix(&mut stream, matrix);
        }
        if let Some(sound) = &sound {
            add_stream(&mut output, sound.parameters(), sound.time_base())?;
        }
        // `bitexact` leaves out random ids, so the same clip is the same file. Sound may start a little before 0.
        let options = av::Dictionary::from_iter([("fflags", "+bitexact"), ("avoid_negative_ts", "disabled")]);
        output.write_header_with(options).map_err(ffmpeg::failed(DOING))?;

        let wait = |frame: usize| timeline.tick(frame) - timeline.tick(frame.saturating_sub(delay).max(frames.start));
        let lead = frames.clone().map(wait).max().unwrap_or(0);
        // Matroska stores times with the codec's delay added, which FFmpeg does by itself only from version 6.
        let adds_delay = container == Container::Webm && av::format::version() >> 16 < 60;
        let sound_shift =
            sound.as_ref().filter(|_| adds_delay).map_or(0, |it| it.parameters().raw().initial_padding.into());
        Ok(Self { output, timeline, time_base: pace.time_base, frames, written: 0, lead, sound, sound_shift })
    }

    /// Takes packets in the order stored, each with the frame that it shows.
    pub fn write_picture(&mut self, mut packet: av::Packet, frame: Option<usize>) -> Result<()> {
        let time = |frame| self.timeline.tick(frame) - self.timeline.tick(self.frames.start);
        let turn = self.frames.start + self.written;
        // An invisible frame goes just before the one that follows it.
        let early = i64::from(frame.is_none() && time(turn) > 0);
        packet.set_pts(Some(time(frame.unwrap_or(turn)) - early));
        packet.set_dts(Some(time(turn) - self.lead - early));
        packet.set_duration(if frame.is_some() { time(turn + 1) - time(turn) } else { 0 });
        self.written += usize::from(frame.is_some());
        self.write_sound(self.timeline.duration(&(self.frames.start..turn)))?;
        write(&mut self.output, 0, packet, self.time_base)
    }

    /// Takes packets that have their own times, from 0.
    pub fn write_timed(&mut self, packet: av::Packet) -> Result<()> {
        self.write_sound(packet.dts().unwrap_or(0) as f64 * f64::from(self.time_base))?;
        write(&mut self.output, 0, packet, self.time_base)
    }

    fn write_sound(&mut self, until_seconds: f64) -> Result<()> {
        while let Some(sound) = &mut self.sound
            && let Some(mut packet) = sound.next_before(until_seconds)?
        {
            packet.set_pts(packet.pts().map(|pts| pts + self.sound_shift));
            packet.set_dts(packet.pts());
            write(&mut self.output, 1, packet, sound.time_base())?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        self.write_sound(f64::INFINITY)?;
        self.output.write_trailer().map_err(ffmpeg::failed(DOING))
    }
}

fn write(output: &mut Output, stream: usize, mut packet: av::Packet, time_base: av::Rational) -> Result<()> {
    packet.rescale_ts(time_base, output.stream(stream).expect("added at the start").time_base());
    packet.set_stream(stream);
    packet.set_position(-1);
    packet.write_interleaved(output).map_err(ffmpeg::failed(DOING))
}
