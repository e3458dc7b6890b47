//! Writes frames that pass through filters, which may change their number and their times.

use std::fs::File;

use ffmpeg_next::{self as av, Rational, frame::Video as Frame};
use tamis_core::{Context, Error, Result};

use super::Cut;
use super::encode::{Encoder, Pace, Tags};
use super::mux::Muxer;
use super::pieces::{damaged, nothing_left};
use crate::ffmpeg::Raw;
use crate::filter::{Chain, Form};
use crate::{Decoded, Filter};

/// A file from its first frame on.
struct Writer<'a> {
    encoder: Encoder,
    muxer: Muxer<'a>,
    pace: Pace,
    /// The timestamp that becomes 0.
    start: i64,
    times: Vec<i64>,
}

impl<'a> Writer<'a> {
    fn start(file: File, cut: &Cut<'a>, first: &Frame, pace: Pace, cx: &'a Context) -> Result<Self> {
        let quality = cut.options.encode.clone().unwrap_or_default();
        let encoder = Encoder::open(Tags::of_frame(first), pace, Some(&quality))?;
        let muxer = Muxer::start(file, cut, encoder.parameters(), pace, 0, cx)?;
        // A filter may swallow the first frames, and the others must stay in step with the sound.
        let start = first.pts().filter(|_| cut.options.mute).unwrap_or(0);
        Ok(Self { encoder, muxer, pace, start, times: Vec::new() })
    }

    /// Takes a frame, or `None` after the last.
    fn send(&mut self, frame: Option<&Frame>) -> Result<()> {
        let time = frame.map(|frame| frame.pts().unwrap_or(self.start).saturating_sub(self.start));
        if time.is_some() && time <= self.times.last().copied() {
            return Ok(());
        }
        self.times.extend(time);
        let Self { encoder, muxer, pace, times, .. } = self;
        let usual = match times[..] {
            [.., before, last] => last - before,
            _ => (1.0 / pace.fps / f64::from(pace.time_base)).round().max(1.0) as i64,
        };
        let mut write = |mut packet: av::Packet| {
            let pts = packet.pts().unwrap_or(0);
            let next = times.get(times.partition_point(|time| *time <= pts));
            packet.set_duration(next.map_or(usual, |next| next - pts));
            muxer.write_timed(packet)
        };
        encoder.send(frame.zip(time), &mut write)
    }
}

impl Cut<'_> {
    /// Applies the video's edits, and then `filter`.
    pub(super) fn write_filtered(&self, file: File, filter: &Filter, cx: &Context) -> Result<()> {
        let (video, timeline, edits) = (self.video, self.video.timeline(), self.video.own_edits());
        let time = |frame| timeline.tick(frame) - timeline.tick(self.frames.start);
        let (mut pace, mut file, mut writer) = (Pace::of(timeline), Some(file), None);
        let mut write = |frame: &Frame, pace: Pace| {
            if let Some(file) = file.take() {
                writer = Some(Writer::start(file, self, frame, pace, cx)?);
            }
            cx.check_stop().and_then(|()| writer.iter_mut().try_for_each(|writer| writer.send(Some(frame))))
        };
        let mut chain: Option<(Form, Chain)> = None;
        let wanted: Vec<_> = self.frames.clone().collect();
        for decoded in video.decode(&wanted, cx) {
            let (number, picture) = match decoded? {
                (number, Decoded::Picture(picture)) => (number, picture),
                (number, Decoded::Damaged) => return Err(damaged(number)),
                (_, Decoded::Absent) => continue,
            };
            let frame = edits.apply(picture.frame(), &video.look, video.pixel_shape)?;
            if chain.is_none() {
                let form = Form::of(&frame);
                let new = Chain::new(form, pace.time_base, pace.fps.into(), std::slice::from_ref(filter))?;
                let (time_base, rate @ Rational(frames, seconds)) = new.pace();
                pace = Pace { time_base, fps: if frames > 0 && seconds > 0 { rate.into() } else { pace.fps } };
                chain = Some((form, new));
            }
            let (form, chain) = chain.as_mut().expect("just made");
            if (form.size, form.format) != (Form::of(&frame).size, frame.raw().format) {
                return Err(Error::row(format!("the video changes its pixel format at frame {number}"))
                    .hint("put `video_normalize_mapper` before the filter"));
            }
            chain.send(&frame, time(self.frames.end.min(number + filter.frames_early())))?;
            while let Some(frame) = chain.receive()? {
                write(&frame, pace)?;
            }
            if chain.has_ended {
                break;
            }
        }
        if let Some((_, chain)) = chain.as_mut().filter(|(_, chain)| !chain.has_ended) {
            chain.close(time(self.frames.end))?;
            while let Some(frame) = chain.receive()? {
                write(&frame, pace)?;
            }
        }
        let mut writer = writer.ok_or_else(nothing_left)?;
        writer.send(None)?;
        writer.muxer.finish()
    }
}
