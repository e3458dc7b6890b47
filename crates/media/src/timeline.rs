//! When each frame is shown, and which frames a rule picks.

use std::ops::Range;

use ffmpeg_next::format::context::Input;
use serde::{Deserialize, Serialize};

/// In a format that may be joined end to end, a step longer than this is a joint and not a pause.
const JOINT_SECONDS: f64 = 10.0;

#[derive(Debug, Deserialize, Serialize)]
pub struct Timeline {
    /// When each frame starts, and then when the last one ends. Strictly rising from 0.
    ticks: Vec<i64>,
    /// The length of a tick in seconds, as a fraction.
    time_base: (i32, i32),
    /// What to add to a timestamp of the file to get ticks. There are several if its clock jumps.
    pub(crate) offsets: Vec<i64>,
    fps: f64,
    /// How far a container may have rounded a timestamp, in ticks.
    slack: f64,
}

/// What the headers say. None of it is trusted over the timestamps.
pub(crate) struct Hints {
    pub time_base: (i32, i32),
    pub rates: [f64; 2],
    pub last_duration: i64,
    /// The whole duration, where it is counted and not merely claimed.
    pub table_duration: Option<i64>,
    pub clock_may_jump: bool,
}

impl Hints {
    pub fn of(input: &Input, stream: usize, frames: usize, last_duration: i64) -> Self {
        let header = input.stream(stream).expect("chosen from the input");
        let time_base = header.time_base();
        Self {
            time_base: (time_base.0.max(1), time_base.1.max(1)),
            rates: [header.avg_frame_rate().into(), header.rate().into()],
            last_duration,
            // FFmpeg bounds this by the sample table, which alone tells how long a reordered last frame is held.
            table_duration: (input.format().name().starts_with("mov") && header.frames() == frames as i64)
                .then(|| header.duration()),
            clock_may_jump: crate::demux::is_byte_stream(input),
        }
    }

    fn tick(&self) -> f64 {
        f64::from(self.time_base.0) / f64::from(self.time_base.1)
    }

    fn rates(&self) -> impl Iterator<Item = f64> {
        self.rates.into_iter().filter(|rate| rate.is_finite() && *rate > 0.0)
    }

    /// The median of the steps from frame to frame.
    fn usual_step(&self, steps: impl Iterator<Item = i64>) -> i64 {
        let mut steps: Vec<_> = steps.filter(|&step| step > 0).collect();
        match steps.len() {
            0 if self.last_duration > 0 => self.last_duration,
            0 => ((1.0 / self.rates().next().unwrap_or(25.0) / self.tick()).round() as i64).max(1),
            count => *steps.select_nth_unstable(count / 2).1,
        }
        .min(1 << 32)
    }
}

impl Timeline {
    /// From the frames' timestamps in the order shown. Missing and backward ones continue at the usual pace.
    pub(crate) fn new(stamps: &[Option<i64>], hints: &Hints) -> Self {
        let tick = hints.tick();
        let usual = hints.usual_step(stamps.windows(2).filter_map(|pair| pair[1]?.checked_sub(pair[0]?)));
        let (mut ticks, mut offsets) = (Vec::<i64>::with_capacity(stamps.len() + 1), Vec::<i64>::new());
        for stamp in stamps {
            let expected = ticks.last().map_or(0, |last| last + usual);
            let Some(stamp) = stamp else {
                ticks.push(expected);
                continue;
            };
            let fits = |time: &i64| {
                let early = expected.saturating_sub(*time).saturating_sub(usual) as f64 * tick;
                early < 0.5 && -early < if hints.clock_may_jump { JOINT_SECONDS } else { 86_400.0 }
            };
            let time = offsets.last().map(|offset| stamp.saturating_add(*offset)).filter(fits).unwrap_or_else(|| {
                offsets.push(expected.saturating_sub(*stamp));
                expected
            });
            ticks.push(ticks.last().map_or(0, |last| time.max(last + 1)));
        }
        Self::ended(ticks, offsets, stamps.len(), usual, hints)
    }

    /// In seconds, from the tick at which the last frame starts and the times at which all frames are decoded.
    pub(crate) fn length(last: i64, turns: &[i64], hints: &Hints) -> f64 {
        let usual = hints.usual_step(turns.windows(2).filter_map(|pair| pair[1].checked_sub(pair[0])));
        Self::ended(vec![0, last], Vec::new(), turns.len(), usual, hints).seconds(2)
    }

    /// Adds to `ticks` the end of the last of so many frames.
    fn ended(mut ticks: Vec<i64>, offsets: Vec<i64>, frames: usize, usual: i64, hints: &Hints) -> Self {
        let (last, frames, tick) = (ticks.last().copied().unwrap_or(0), frames as f64, hints.tick());
        let held = hints.table_duration.map(|total| total.saturating_sub(last)).filter(|&held| held > 2 * usual);
        let held = held.unwrap_or(hints.last_duration).min(1 << 32);
        let end = last.saturating_add(if 2 * held >= usual { held } else { usual });
        let measured = frames / (end as f64 * tick);
        let fps = hints.rates().find(|rate| (rate / measured - 1.0).abs() < 0.05).unwrap_or(measured);
        let slack = if usual >= 8 { 1.0 } else { 1e-3 };
        // The last frame's time and duration are each rounded, so their sum may miss the true end by a tick.
        let even_end = (frames / fps / tick).round();
        ticks.push(if (even_end - end as f64).abs() <= slack { even_end as i64 } else { end });
        Self { ticks, time_base: hints.time_base, offsets, fps, slack }
    }

    pub fn frames(&self) -> usize {
        self.ticks.len() - 1
    }

    /// The headers' frame rate if the timestamps bear it out, else their average rate.
    pub fn fps(&self) -> f64 {
        self.fps
    }

    pub(crate) fn time_base(&self) -> ffmpeg_next::Rational {
        self.time_base.into()
    }

    /// The time on this timeline of a timestamp of the file, in seconds. Where the file's clock jumps there are
    /// several, and the one nearest to `near` is meant.
    pub(crate) fn place(&self, stamp: f64, near: f64) -> f64 {
        let times = self.offsets.iter().map(|&offset| stamp + offset as f64 * f64::from(self.time_base()));
        times.min_by(|a, b| (a - near).abs().total_cmp(&(b - near).abs())).unwrap_or(stamp)
    }

    pub(crate) fn tick(&self, frame: usize) -> i64 {
        self.ticks[frame]
    }

    /// When `frame` starts, counting from the first one. The number of frames gives the end of the video.
    pub fn seconds(&self, frame: usize) -> f64 {
        self.duration(&(0..frame))
    }

    pub fn duration(&self, frames: &Range<usize>) -> f64 {
        let ticks = self.ticks[frames.end] - self.ticks[frames.start];
        ticks as f64 * f64::from(self.time_base.0) / f64::from(self.time_base.1)
    }

    /// The first of `frames` that starts at least `seconds` after they do, or their end if there is none.
    pub fn first_at(&self, frames: &Range<usize>, seconds: f64) -> usize {
        let after = seconds * f64::from(self.time_base.1) / f64::from(self.time_base.0) - self.slack;
        let ticks = &self.ticks[frames.clone()];
        frames.start + ticks.partition_point(|tick| ((tick - ticks[0]) as f64) < after)
    }

    /// `count` different frames evenly spread in time, both ends included; one is taken from the middle.
    pub fn uniform(&self, frames: &Range<usize>, count: usize) -> Vec<usize> {
        let (count, duration) = (count.min(frames.len()), self.duration(frames));
        let mut unused = frames.start;
        let pick = |place: usize| {
            let share = if count == 1 { 0.5 } else { place as f64 / (count - 1) as f64 };
            let frame = self.first_at(frames, share * duration).clamp(unused, frames.end - (count - place));
            unused = frame + 1;
            frame
        };
        (0..count).map(pick).collect()
    }

    /// The first two frames, then one every `stride` frame times.
    pub fn strided(&self, frames: &Range<usize>, stride: usize) -> Vec<usize> {
        let mut picked: Vec<_> = frames.clone().take(2).collect();
        while let Some(&last) = picked.last() {
            let position = (self.duration(&(frames.start..last)) * self.fps).round();
            let next = ((position / stride as f64).floor() + 1.0) * stride as f64;
            match self.first_at(frames, (next - 0.5) / self.fps).max(last + 1) {
                frame if frame < frames.end => picked.push(frame),
                _ => break,
            }
        }
        picked
    }

    /// Windows of `length` seconds, one starting every `step`. The first that reaches the end is the last.
    pub fn windows(&self, frames: &Range<usize>, length: f64, step: f64) -> Vec<Range<usize>> {
        let mut windows: Vec<Range<usize>> = Vec::new();
        let mut place = 0.0;
        loop {
            let window = self.first_at(frames, place * step)..self.first_at(frames, place * step + length);
            // Skips at once the windows that would end on the same frame, as in a long pause.
            let reach = self.duration(&(frames.start..window.end)) - length;
            place = (place + 1.0).max((reach / step).floor());
            let is_last = window.end == frames.end;
            if !window.is_empty() && windows.last().is_none_or(|last| last.end < window.end) {
                windows.push(window);
            }
            if is_last {
                return windows;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn timeline(stamps: impl IntoIterator<Item = i64>, time_base: (i32, i32), rate: f64) -> Timeline {
        let stamps: Vec<_> = stamps.into_iter().map(Some).collect();
        Timeline::new(
            &stamps,
            &Hints { time_base, rates: [rate; 2], last_duration: 0, table_duration: None, clock_may_jump: true },
        )
    }

    #[test]
    fn sampling_matches_data_juicer_at_any_time_base() {
        for (ticks, per_second) in [(1, 25), (40, 1000), (3600, 90_000)] {
            let video = timeline((0..150).map(|frame| (frame + 7) * ticks), (1, per_second), 25.0);
            assert_eq!(video.uniform(&(0..150), 5), [0, 38, 75, 113, 149]);
            assert_eq!(video.uniform(&(0..150), 1), [75]);
            assert_eq!(video.uniform(&(10..13), 9), [10, 11, 12]);
            assert_eq!(video.strided(&(0..40), 12), [0, 1, 12, 24, 36]);
            assert_eq!(video.strided(&(5..9), 1), [5, 6, 7, 8]);
            assert_eq!(video.windows(&(0..150), 2.0, 2.0), [0..50, 50..100, 100..150]);
            assert_eq!(video.windows(&(0..150), 4.0, 3.0), [0..100, 75..150]);
        }
    }

    #[test]
    fn a_clock_that_jumps_goes_on_at_the_usual_pace() {
        let video = timeline([9000, 9040, 9080, 0, 40, 500_000, 500_040], (1, 1000), 25.0);
        assert_eq!(video.ticks, [0, 40, 80, 120, 160, 200, 240, 280]);
        assert_eq!(video.offsets, [-9000, 120, -499_800]);
    }

    #[test]
    fn a_wrong_header_rate_is_ignored() {
        assert_eq!(timeline((0..30).map(|frame| frame * 100), (1, 1000), 1000.0).fps(), 10.0);
    }

    #[test]
    fn windows_cover_each_frame_once_at_a_variable_rate() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..2000 {
            let mut now = 0;
            let stamps: Vec<_> =
                (0..random.usize(1..80)).map(|_| (now += random.i64(-30..3000).max(0), now).1).collect();
            let (video, length) = (timeline(stamps, (1, 1000), 30.0), 0.001 + random.f64() * 4.0);
            let all = 0..video.frames();
            assert!(video.windows(&all, length, length).into_iter().flatten().eq(all.clone()));
            assert!(video.uniform(&all, random.usize(1..100)).is_sorted_by(|a, b| a < b));
        }
    }
}
