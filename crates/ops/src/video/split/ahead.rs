//! While a splitter decodes a video, holds the pictures that later steps will ask for.
//!
//! It goes by where clips seem to start. A wrong guess, or a lack of room, only means that a frame is decoded again.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use tamis_core::{Context, Settings};
use tamis_media::{Decoded, Held, Picture, Video};

use crate::video::sampling::{Wishes, at_rate};

const BYTES_A_THREAD: usize = 128 << 20;
/// The pictures take at most one in this many bytes of `memory_limit`.
const SHARE_OF_MEMORY: u64 = 8;
/// About one frame in this many is wanted. Of a video too long for that, only the start would gain.
const FRAMES_A_PICTURE: usize = 12;

/// Frames that have come one after another. Threads that share a video each have one.
#[derive(Default)]
struct Run {
    /// The clip so far.
    clip: Range<usize>,
    /// The frames that are wanted wherever it ends.
    certain: Vec<usize>,
    /// Those that may be, in order.
    possible: VecDeque<(usize, Held)>,
    latest: Option<Picture>,
}

pub struct Ahead<'a> {
    video: &'a Video,
    end: usize,
    wishes: &'a Wishes,
    limit: usize,
    runs: Mutex<Vec<Run>>,
    cx: &'a Context,
}

impl<'a> Ahead<'a> {
    /// `None` without a model: the pictures would then be most of the run's memory, which would vary with the videos.
    pub fn new(video: &'a Video, end: usize, wishes: &'a Wishes, settings: &Settings, cx: &'a Context) -> Option<Self> {
        let limit = (BYTES_A_THREAD * cx.threads()).min((settings.memory.limit / SHARE_OF_MEMORY) as usize);
        wishes.has_model.load(Relaxed).then(|| Self { video, end, wishes, limit, runs: Mutex::default(), cx })
    }

    /// `starts_clip` is told how many frames have passed since the last clip started.
    pub fn see(&self, frame: usize, decoded: &Decoded, starts_clip: impl FnOnce(usize) -> bool) {
        let Decoded::Picture(picture) = decoded else { return };
        if self.video.timeline().frames() / FRAMES_A_PICTURE * picture.bytes() > BYTES_A_THREAD {
            return;
        }
        let run = self.runs.lock().extract_if(.., |run| run.clip.end == frame).next();
        let mut run = match run {
            Some(run) if !starts_clip(run.clip.len()) => run,
            ended => {
                ended.into_iter().for_each(|run| self.finish(run));
                let rates = self.wishes.rates.lock().clone();
                let rated = rates.into_iter().flat_map(|rate| at_rate(self.video, &(frame..self.end), rate));
                Run { clip: frame..frame, certain: rated.chain([frame]).collect(), ..Run::default() }
            }
        };
        (run.clip.end, run.latest) = (frame + 1, Some(picture.clone()));
        // A longer clip has its frames later, so none before the earliest of these will be wanted.
        let spread = self.wishes.spread(self.video, &run.clip).into_iter();
        let earliest = spread.filter(|it| *it > run.clip.start).min().unwrap_or(usize::MAX);
        while run.possible.pop_front_if(|(frame, _)| *frame < earliest).is_some() {}
        if run.certain.contains(&frame) {
            self.hold(frame, picture, &mut run.possible);
        } else if frame >= earliest {
            run.possible.extend(Held::new(picture, self.limit).map(|held| (frame, held)));
        }
        if run.clip.end == self.end { self.finish(run) } else { self.runs.lock().push(run) }
    }

    /// Makes room, if need be, among the latest of `possible`.
    fn hold(&self, frame: usize, picture: &Picture, possible: &mut VecDeque<(usize, Held)>) {
        let held = Held::new(picture, self.limit).or_else(|| {
            possible.pop_back();
            Held::new(picture, self.limit)
        });
        held.into_iter().for_each(|held| self.hand_over(frame, held));
    }

    fn hand_over(&self, frame: usize, held: Held) {
        self.cx.count("frames_held", 1);
        self.video.hold(frame, held);
    }

    fn finish(&self, Run { clip, certain, mut possible, latest }: Run) {
        let mut wanted = self.wishes.spread(self.video, &clip);
        wanted.retain(|frame| !certain.contains(frame));
        possible.retain(|(frame, _)| wanted.contains(frame) && *frame + 1 < clip.end);
        if let Some(latest) = latest.filter(|_| wanted.contains(&(clip.end - 1))) {
            self.hold(clip.end - 1, &latest, &mut possible);
        }
        possible.into_iter().for_each(|(frame, held)| self.hand_over(frame, held));
    }
}
