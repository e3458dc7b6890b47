//! Writes a range of frames as a file of its own, with exactly those frames and their sound.

mod encode;
mod filtered;
mod mux;
mod pieces;
mod plan;
mod sound;
mod sound_encode;
mod splice;

use std::fs::File;
use std::ops::Range;

use ffmpeg_next::{self as av, codec::Id};
use tamis_core::{Context, Result};

pub use self::encode::Quality;
use self::encode::{Pace, Tags};
use self::mux::{Container, Muxer};
use self::pieces::Encoding;
use self::plan::CopyRun;
use self::splice::Splice;
use crate::{Filter, Video, ffmpeg};

/// Joining has its own cost, so fewer frames than this are encoded along with their neighbours.
const MIN_SPLICED_FRAMES: usize = 8;

#[derive(Clone, Debug, Default, Hash, serde::Deserialize, serde::Serialize)]
pub struct CutOptions {
    pub mute: bool,
    /// Encode every frame as H.264 of this quality, even where packets could be copied.
    pub encode: Option<Quality>,
}

enum Method<'a> {
    Copy(CopyRun),
    /// H.264 packets between an encoded head and tail.
    Splice(CopyRun, Splice),
    Encode,
    /// Encoded upright, after the video's edits and one more filter.
    Filtered(&'a Filter),
}

/// A clip that is ready to be written.
pub struct Cut<'a> {
    video: &'a Video,
    frames: Range<usize>,
    options: &'a CutOptions,
    parameters: av::codec::Parameters,
    tags: Tags,
    method: Method<'a>,
}

impl<'a> Cut<'a> {
    pub fn plan(video: &'a Video, frames: Range<usize>, options: &'a CutOptions) -> Result<Self> {
        let parameters = video.parameters()?;
        let tags = Tags::of_stream(&parameters, video.look.stored_size());
        let has_container = match video.codec {
            Id::H264 | Id::HEVC | Id::VP9 | Id::AV1 => true,
            Id::VP8 => video.look.is_upright() && Container::Webm.sound_encoder().is_some(),
            _ => false,
        };
        let may_copy = has_container && video.index.copyable && options.encode.is_none();
        let method = match may_copy.then(|| CopyRun::longest(&video.index, &frames)).flatten() {
            _ if video.edits().is_some() => Method::Encode,
            Some(run) if run.frames == frames => Method::Copy(run),
            Some(run) if run.frames.len() >= MIN_SPLICED_FRAMES => {
                Splice::new(&parameters, tags).map_or(Method::Encode, |splice| Method::Splice(run, splice))
            }
            _ => Method::Encode,
        };
        Ok(Self { video, frames, options, parameters, tags, method })
    }

    /// Passes the frames through `filter`, which may look at several, and change their number and times.
    #[must_use]
    pub fn through(self, filter: &'a Filter) -> Self {
        Self { method: Method::Filtered(filter), ..self }
    }

    fn is_filtered(&self) -> bool {
        matches!(self.method, Method::Filtered(_)) || self.video.edits().is_some()
    }

    fn container(&self) -> Container {
        if matches!(self.method, Method::Copy(_)) && self.video.codec == Id::VP8 {
            Container::Webm
        } else {
            Container::Mp4
        }
    }

    pub fn suffix(&self) -> &'static str {
        self.container().name()
    }

    pub fn copied_frames(&self) -> usize {
        match &self.method {
            Method::Copy(run) | Method::Splice(run, _) => run.frames.len(),
            Method::Encode | Method::Filtered(_) => 0,
        }
    }

    pub fn write(&self, file: File, cx: &Context) -> Result<()> {
        let pace = Pace::of(self.video.timeline());
        let quality = self.options.encode.clone().or_else(|| self.is_filtered().then(Quality::default));
        let encoding = || Encoding::open(self.video, self.frames.clone(), self.tags, quality, cx);
        let start = |file, parameters, delay| Muxer::start(file, self, parameters, pace, delay, cx);
        let mut muxer;
        match &self.method {
            Method::Copy(run) => {
                muxer = start(file, self.parameters.clone(), run.delay)?;
                self.copy(run, &mut muxer, |packet| packet, cx)?;
            }
            Method::Splice(run, splice) => {
                let ((encoding, own), mut parameters) = (encoding()?, self.parameters.clone());
                ffmpeg::set_extradata(&mut parameters, &splice.extradata(&own));
                muxer = start(file, parameters, run.delay.max(encode::MAX_DELAY))?;
                let encode = |frames, muxer: &mut Muxer| {
                    encoding.run(frames, cx, |packet, frame| muxer.write_picture(splice.encoded(&packet), Some(frame)))
                };
                encode(self.frames.start..run.frames.start, &mut muxer)?;
                self.copy(run, &mut muxer, |packet| splice.copied(&packet), cx)?;
                encode(run.frames.end..self.frames.end, &mut muxer)?;
            }
            Method::Encode => {
                let (encoding, parameters) = encoding()?;
                muxer = start(file, parameters, encode::MAX_DELAY)?;
                encoding.run(self.frames.clone(), cx, |packet, frame| muxer.write_picture(packet, Some(frame)))?;
            }
            Method::Filtered(filter) => return self.write_filtered(file, filter, cx),
        }
        muxer.finish()
    }

    fn copy(
        &self,
        run: &CopyRun,
        muxer: &mut Muxer,
        adapt: impl Fn(av::Packet) -> av::Packet,
        cx: &Context,
    ) -> Result<()> {
        let mut reader = self.video.take_reader(None)?;
        for number in run.packets.clone() {
            cx.check_stop()?;
            let info = &self.video.index.packets[number];
            let mut packet = adapt(reader.demuxer.packet(self.video, number)?);
            packet.set_flags(if info.key { av::packet::Flags::KEY } else { av::packet::Flags::empty() });
            muxer.write_picture(packet, info.frame.map(|frame| frame as usize))?;
        }
        self.video.return_reader(reader);
        Ok(())
    }
}
