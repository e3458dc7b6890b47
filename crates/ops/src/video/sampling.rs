//! Rules for choosing frames, and the list of rules that a plan's steps will ask for.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tamis_core::Build;
use tamis_media::Video;

const MOST_LEARNT: usize = 3;

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Method {
    AllKeyframes,
    Uniform,
    AllFrames,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Sampling {
    pub method: Method,
    /// For `Uniform`.
    pub count: usize,
    /// If above 0, the method is applied to each stretch of this many seconds.
    pub window: f64,
}

impl Sampling {
    pub fn frames(&self, video: &Video, frames: &Range<usize>) -> Vec<usize> {
        let timeline = video.timeline();
        match self.method {
            Method::AllKeyframes => video.key_frames(frames),
            Method::AllFrames => frames.clone().collect(),
            Method::Uniform if self.window > 0.0 => {
                let windows = timeline.windows(frames, self.window, self.window);
                windows.iter().flat_map(|window| timeline.uniform(window, self.count)).collect()
            }
            Method::Uniform => timeline.uniform(frames, self.count),
        }
    }
}

/// The frames between which motion is measured, at `rate` a second.
pub fn at_rate(video: &Video, frames: &Range<usize>, rate: f64) -> Vec<usize> {
    video.timeline().strided(frames, stride(video.timeline().fps(), rate).min(frames.len() - 1).max(1))
}

pub fn stride(fps: f64, rate: f64) -> usize {
    ((fps / rate).round_ties_even() as usize).max(1)
}

/// The rules of all steps in the plan. Whichever step first decodes a clip keeps their frames for the others.
#[derive(Default)]
pub struct Wishes {
    declared: Mutex<Vec<Sampling>>,
    /// Python code declares nothing, but what it asked of one clip it will likely ask of the next.
    learnt: Mutex<Vec<Sampling>>,
    /// Those of [`at_rate`]. There may be too many such frames to keep with a clip.
    pub rates: Mutex<Vec<f64>>,
    /// Whether a model looks at frames.
    pub has_model: AtomicBool,
}

impl Wishes {
    pub fn of(build: &mut Build) -> Arc<Self> {
        build.shared.get_or(Self::default)
    }

    pub fn add(&self, sampling: Sampling) {
        self.declared.lock().push(sampling);
    }

    pub fn are_declared(&self) -> bool {
        !self.declared.lock().is_empty()
    }

    pub fn learn(&self, sampling: Sampling) {
        let mut learnt = self.learnt.lock();
        if learnt.len() < MOST_LEARNT && !learnt.contains(&sampling) {
            learnt.push(sampling);
        }
    }

    /// The frames of the rules that spread theirs over the clip, and so move them as its end moves.
    pub fn spread(&self, video: &Video, frames: &Range<usize>) -> Vec<usize> {
        let rules = self.declared.lock();
        rules.iter().filter(|rule| rule.method == Method::Uniform).flat_map(|rule| rule.frames(video, frames)).collect()
    }

    /// The frames of the rules that pick no more than `most`.
    pub fn frames(&self, video: &Video, frames: &Range<usize>, most: usize) -> Vec<usize> {
        let rules = [&self.declared, &self.learnt].map(|rules| rules.lock().clone()).concat();
        let mut wished: Vec<_> = rules
            .iter()
            .map(|rule| rule.frames(video, frames))
            .filter(|picked| picked.len() <= most)
            .flatten()
            .collect();
        wished.sort_unstable();
        wished.dedup();
        wished
    }
}
