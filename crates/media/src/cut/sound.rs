//! The sound of a clip: AAC packets copied, anything else encoded.

use std::collections::VecDeque;
use std::ops::Range;

use ffmpeg_next::{self as av, Rational, codec::Id, codec::Parameters};
use tamis_core::{Context, Result};

use super::mux::Container;
use super::sound_encode::Transcoder;
use crate::Video;
use crate::demux::Demuxer;
use crate::ffmpeg::Raw;

/// Containers store sound up to about this many seconds before its pictures.
const STORED_EARLY: f64 = 2.0;
/// If none has come this long after the clip's last picture, there is none.
const STORED_LATE: f64 = 10.0;
/// A decoder needs some sound before the part that is wanted.
const WARM_UP: f64 = 0.25;

pub struct Sound<'a> {
    video: &'a Video,
    demuxer: Demuxer,
    stream: usize,
    /// The clip's start and end on the video's timeline, in seconds.
    span: Range<f64>,
    /// Where the last packet ended, in seconds from the clip's start.
    reached: Option<f64>,
    /// The last frame that the demuxer passed.
    passed: usize,
    /// Samples a second in the clip.
    rate: i32,
    transcoder: Option<Transcoder>,
    ready: VecDeque<av::Packet>,
    /// The last timestamp copied.
    copied: Option<i64>,
    ended: bool,
    cx: &'a Context,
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
        let mut demuxer = Demuxer::open(video, vec![video.stream, stream])?;
        let passed = timeline.first_at(&(0..timeline.frames()), span.start - STORED_EARLY).saturating_sub(1);
        demuxer.approach(video, video.index.seek_point(passed).packet)?;

        let source = demuxer.stream(stream);
        let copies = container == Container::Mp4 && source.parameters().id() == Id::AAC && timeline.offsets.len() == 1;
        let transcoder = (!copies).then(|| Transcoder::open(&source, container, span.end - span.start)).transpose()?;
        let rate = transcoder.as_ref().map_or(source.parameters().raw().sample_rate, Transcoder::rate).max(1);
        let (ready, reached, copied) = (VecDeque::new(), None, None);
        let mut sound =
            Self { video, demuxer, stream, span, reached, passed, rate, transcoder, ready, copied, ended: false, cx };
        // A copy starts with a packet that lies before the clip, which alone is no sound.
        sound.fill(2)?;
        let audible = sound.ready.iter().any(|packet| packet.pts().is_some_and(|pts| pts + packet.duration() > 0));
        Ok(audible.then_some(sound))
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
                (Some((packet, time)), Some(transcoder)) => transcoder.send(packet, time.start, &mut self.ready)?,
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
        let (timeline, length) = (self.video.timeline(), self.span.end - self.span.start);
        while let Some(packet) = self.demuxer.read()? {
            self.cx.check_stop()?;
            if packet.stream() != self.stream {
                let frame = self.video.index.packets.get(self.demuxer.next - 1).and_then(|info| info.frame);
                self.passed = frame.map_or(self.passed, |frame| frame as usize);
                if timeline.seconds(self.passed) > self.span.end + STORED_LATE {
                    break;
                }
                continue;
            }
            let tick = f64::from(self.demuxer.stream(self.stream).time_base());
            // Where the file's clock jumps, the right offset is the one that puts the sound beside its pictures.
            let placed = packet.pts().or(packet.dts()).and_then(|pts| {
                let times =
                    timeline.offsets.iter().map(|&it| pts as f64 * tick + it as f64 * f64::from(timeline.time_base()));
                let near = self.reached.map_or(timeline.seconds(self.passed), |reached| reached + self.span.start);
                times.min_by(|a, b| (a - near).abs().total_cmp(&(b - near).abs()))
            });
            let Some(start) = placed.map(|time| time - self.span.start).or(self.reached) else { continue };
            let end = start + packet.duration() as f64 * tick;
            self.reached = Some(end);
            if start >= length {
                break;
            }
            if end > -WARM_UP {
                return Ok(Some((packet, start..end)));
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
