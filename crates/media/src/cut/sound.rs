//! The sound of a clip: AAC packets copied, anything else encoded.

use std::collections::VecDeque;
use std::ops::Range;

use ffmpeg_next::{self as av, Rational, codec::Id, codec::Parameters};
use tamis_core::{Context, Error, Result};

use super::mux::Container;
use super::sound_encode::Transcoder;
use crate::Video;
use crate::ffmpeg::Raw;
use crate::sound_demux::SoundDemuxer;

/// No packet of sound is longer than this many seconds.
const LONGEST_PACKET: f64 = 10.0;
/// A decoder needs some sound before the part that is wanted.
const WARM_UP: f64 = 0.25;

pub struct Sound<'a> {
    video: &'a Video,
    demuxer: SoundDemuxer<'a>,
    stream: usize,
    /// The clip's start and end on the video's timeline, in seconds.
    span: Range<f64>,
    /// Where the last packet ended, on that timeline.
    reached: f64,
    /// Samples a second in the clip.
    rate: i32,
    transcoder: Option<Transcoder>,
    ready: VecDeque<av::Packet>,
    /// The last timestamp copied.
    copied: Option<i64>,
    ended: bool,
    cx: &'a Context,
}

fn about_sound(error: Error) -> Error {
    error
        .at("the video's sound")
        .hint("convert it to AAC, or leave it out with `ffmpeg_extra_args: -an` on the splitter")
}

impl<'a> Sound<'a> {
    /// `None` if there is no sound during `frames`.
    pub fn open(
        video: &'a Video,
        frames: &Range<usize>,
        container: Container,
        cx: &'a Context,
    ) -> Result<Option<Self>> {
        let Some(stream) = video.sound_stream else { return Ok(None) };
        let timeline = video.timeline();
        let span = timeline.seconds(frames.start)..timeline.seconds(frames.end);
        let marks = &video.index.sound_marks;
        if !marks.iter().any(|(_, time)| (span.start - LONGEST_PACKET..span.end).contains(time)) {
            return Ok(None);
        }
        let (demuxer, reached) = SoundDemuxer::before(video, stream, span.start - WARM_UP)?;
        let source = demuxer.stream(stream);
        let copies = container == Container::Mp4 && source.parameters().id() == Id::AAC && timeline.offsets.len() == 1;
        let transcoder = (!copies).then(|| Transcoder::open(&source, container, span.end - span.start));
        let transcoder = transcoder.transpose().map_err(about_sound)?;
        let rate = transcoder.as_ref().map_or(source.parameters().raw().sample_rate, Transcoder::rate).max(1);
        let (ready, copied) = (VecDeque::new(), None);
        let mut sound =
            Self { video, demuxer, stream, span, reached, rate, transcoder, ready, copied, ended: false, cx };
        // The first packets may lie wholly before the clip, and alone they are no sound.
        while sound.ready.back().is_none_or(|last| last.pts().unwrap_or(0) + last.duration() <= 0) {
            if sound.ended {
                return Ok(None);
            }
            sound.fill(sound.ready.len() + 1)?;
        }
        Ok(Some(sound))
    }

    pub fn parameters(&self) -> Parameters {
        match &self.transcoder {
            Some(transcoder) => transcoder.parameters(),
            None => self.demuxer.stream(self.stream).parameters().clone(),
        }
    }

    pub fn time_base(&self) -> Rational {
        Rational(1, self.rate)
    }

    /// The next packet, if it starts before `seconds` into the clip.
    pub fn next_before(&mut self, seconds: f64) -> Result<Option<av::Packet>> {
        self.fill(1)?;
        let rate = f64::from(self.rate);
        Ok(self.ready.pop_front_if(|packet| (packet.pts().unwrap_or(0) as f64) < seconds * rate))
    }

    fn fill(&mut self, count: usize) -> Result<()> {
        while self.ready.len() < count && !self.ended {
            match (self.read()?, &mut self.transcoder) {
                (Some((packet, time)), Some(transcoder)) => {
                    transcoder.send(packet, time.start, &mut self.ready).map_err(about_sound)?
                }
                (Some((packet, time)), None) => self.copy(packet, time),
                (None, transcoder) => {
                    self.ended = true;
                    transcoder.iter_mut().try_for_each(|transcoder| transcoder.finish(&mut self.ready))?;
                }
            }
        }
        Ok(())
    }

    /// The next source packet that matters, and its time in seconds from the clip's start.
    fn read(&mut self) -> Result<Option<(av::Packet, Range<f64>)>> {
        while let Some(packet) = self.demuxer.read()? {
            self.cx.check_stop()?;
            if packet.stream() != self.stream {
                continue;
            }
            let tick = f64::from(self.demuxer.stream(self.stream).time_base());
            let place = |stamp: i64| self.video.timeline().place(stamp as f64 * tick, self.reached);
            let start = packet.pts().or(packet.dts()).map_or(self.reached, place);
            self.reached = start + packet.duration() as f64 * tick;
            if start >= self.span.end {
                break;
            }
            if self.reached > self.span.start - WARM_UP {
                return Ok(Some((packet, start - self.span.start..self.reached - self.span.start)));
            }
        }
        Ok(None)
    }

    /// Keeps the packets that overlap the clip, and the one before, which a decoder needs for the first samples.
    /// Negative timestamps and a short last packet tell players to the sample where the sound starts and ends.
    fn copy(&mut self, source: av::Packet, time: Range<f64>) {
        let samples = |seconds: f64| (seconds * f64::from(self.rate)).round() as i64;
        let (start, end) = (samples(time.start), samples(time.end));
        let clip_end = samples(self.span.end - self.span.start);
        if end + (end - start) <= 0 || start >= clip_end || self.copied >= Some(start) {
            return;
        }
        let mut packet = av::Packet::copy(source.data().unwrap_or_default());
        packet.set_pts(Some(start));
        packet.set_dts(Some(start));
        packet.set_duration(end.min(clip_end) - start);
        packet.set_flags(av::packet::Flags::KEY);
        self.copied = Some(start);
        self.ready.push_back(packet);
    }
}
