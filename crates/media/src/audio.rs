//! Sound: how long a file's is, and the samples of a file or a clip.

mod ends;
mod resample;

use std::ops::Range;

use ffmpeg_next::{self as av, format::context::Input, media::Type};
pub(crate) use resample::Resampler;
use tamis_core::{Context, Error, Result};

use crate::demux;
use crate::ffmpeg;
use crate::sound_demux::SoundDemuxer;
use crate::source::unreadable;
use crate::{Source, Video};

/// Samples a second, as speech models take them.
pub const RATE: usize = 16_000;
/// Until a sound's length is known, its time limit takes this many bytes for a second.
const BYTES_A_SECOND: f64 = 1e5;
/// An MP3 file's header also counts the samples that its encoder put before and after the sound.
const MP3_PADDING: f64 = 4608.0;
/// Streams lie at most this many seconds apart in a file, and a decoder needs less to settle.
const LEAD_SECONDS: f64 = 2.0;

fn damaged(fault: impl std::fmt::Display) -> Error {
    Error::row(fault).hint("copy or download it again")
}

struct Decoder {
    decoder: av::decoder::Opened,
    packets: usize,
    refused: usize,
}

impl Decoder {
    fn open(stream: &av::Stream) -> Result<Self> {
        Ok(Self { decoder: ffmpeg::open_decoder(stream)?, packets: 0, refused: 0 })
    }

    /// `None` is the end.
    fn send(
        &mut self,
        packet: Option<&av::Packet>,
        mut take: impl FnMut(&mut av::frame::Audio) -> Result<()>,
    ) -> Result<()> {
        self.packets += 1;
        let sent = match packet {
            Some(packet) => self.decoder.send_packet(packet),
            None => self.decoder.send_eof(),
        };
        self.refused += usize::from(sent.is_err());
        let mut frame = av::frame::Audio::empty();
        while self.decoder.receive_frame(&mut frame).is_ok() {
            take(&mut frame)?;
        }
        Ok(())
    }

    /// A tag at the end of a file, or the first packet after a seek, may be refused although nothing is wrong.
    fn check(&self) -> Result<()> {
        let Self { packets, refused, .. } = *self;
        match refused > (packets / 100).max(2) {
            true => Err(damaged(format!("the sound is corrupt: {refused} of {packets} packets cannot be decoded"))),
            false => Ok(()),
        }
    }
}

/// A file that is as long as it says, and its main sound track.
fn open(source: &Source, cx: &Context) -> Result<(Input, usize)> {
    let length = source.size()?;
    cx.has_media_of(length as f64 / BYTES_A_SECOND);
    source.check_whole()?;
    if ends::is_cut_off(&mut source.stream()?, length).map_err(unreadable)? {
        return Err(damaged("the file is truncated"));
    }
    let of_sound = |error: Error| Error { message: error.message.replace("not a video", "not a sound"), ..error };
    let (mut input, _) = source.probe().map_err(of_sound)?;
    let stream = input.streams().best(Type::Audio).ok_or_else(|| Error::row("the file has no sound"))?.index();
    demux::keep_streams(&mut input, &[stream]);
    Ok((input, stream))
}

/// Decodes all of a file's sound, and returns its seconds.
fn decode(source: &Source, cx: &Context, mut take: impl FnMut(&mut av::frame::Audio) -> Result<()>) -> Result<f64> {
    let (mut input, place) = open(source, cx)?;
    let stream = input.stream(place).expect("just found");
    let (mut decoder, declared) = (Decoder::open(&stream)?, stream.duration() as f64 * f64::from(stream.time_base()));
    // The seconds before the rate last changed, and the rate and the samples since.
    let (mut before, mut rate, mut samples) = (0.0, 1.0, 0.0);
    loop {
        cx.check_stop()?;
        let packet = demux::read(&mut input)?;
        if packet.as_ref().is_none_or(|packet| packet.stream() == place) {
            decoder.send(packet.as_ref(), |frame| {
                if f64::from(frame.rate().max(1)) != rate {
                    (before, rate, samples) = (before + samples / rate, frame.rate().max(1).into(), 0.0);
                }
                samples += frame.samples() as f64;
                take(frame)
            })?;
        }
        if packet.is_none() {
            break;
        }
    }
    decoder.check()?;
    let is_counted = ffmpeg::Raw::raw(&input).duration_estimation_method
        == av::ffi::AVDurationEstimationMethod::AVFMT_DURATION_FROM_STREAM;
    let slack = match input.format().name() {
        "mp3" if is_counted => MP3_PADDING / rate,
        "flac" if is_counted => 1.0 / rate,
        _ => f64::INFINITY,
    };
    match before + samples / rate {
        0.0 => Err(damaged("the file has no sound that can be decoded")),
        seconds if declared - seconds > slack => {
            Err(damaged(format!("the file is truncated or corrupt: it has {seconds:.2} s of {declared:.2} s")))
        }
        seconds => Ok(seconds),
    }
}

/// The seconds of sound that a file decodes to. One that is cut off or corrupt fails.
pub fn duration(source: &Source, cx: &Context) -> Result<f64> {
    decode(source, cx, |_| Ok(()))
}

/// Gives `take` a file's sound piece by piece, in one channel at [`RATE`].
pub fn of_file(source: &Source, cx: &Context, mut take: impl FnMut(&[f32]) -> Result<()>) -> Result<()> {
    let mut mono = Resampler::new(RATE as u32, 1)?;
    decode(source, cx, |frame| take(mono.convert(frame)?)).map(drop)
}

/// The same for the sound during `frames`, if the video has any.
pub fn of_clip(
    video: &Video,
    frames: &Range<usize>,
    cx: &Context,
    mut take: impl FnMut(&[f32]) -> Result<()>,
) -> Result<()> {
    let Some(stream) = video.sound_stream else { return Ok(()) };
    let timeline = video.timeline();
    let span = timeline.seconds(frames.start)..timeline.seconds(frames.end);
    let (mut demuxer, mut reached) = SoundDemuxer::before(video, stream, span.start - LEAD_SECONDS)?;
    let (mut decoder, mut mono) = (Decoder::open(&demuxer.stream(stream))?, Resampler::new(RATE as u32, 1)?);
    let tick = f64::from(demuxer.stream(stream).time_base());
    while let Some(packet) = demuxer.read()?.filter(|_| reached < span.end) {
        cx.check_stop()?;
        let start = |stamp: Option<i64>, near| stamp.map_or(near, |stamp| timeline.place(stamp as f64 * tick, near));
        if packet.stream() != stream {
            continue;
        }
        reached = start(packet.pts(), reached);
        if reached < span.start - LEAD_SECONDS {
            continue;
        }
        decoder.send(Some(&packet), |frame| {
            let (begins, samples) = (start(frame.pts(), reached), mono.convert(frame)?);
            let place = |seconds: f64| (((seconds - begins) * RATE as f64).round() as usize).min(samples.len());
            reached = begins + samples.len() as f64 / RATE as f64;
            take(&samples[place(span.start)..place(span.end)])
        })?;
    }
    decoder.check()
}
