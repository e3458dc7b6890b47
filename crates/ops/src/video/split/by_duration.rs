use std::ops::Range;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tamis_core::{Build, Config, Operator};
use tamis_media::Video;

use super::{Rule, SplitOptions};

/// Splits videos into clips of one length. A frame belongs to the clips during which it starts.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct ByDuration {
    /// The length of a clip, in seconds.
    split_duration: f64,
    /// The seconds that neighbouring clips share.
    overlap_duration: f64,
    /// A last clip shorter than this is left out, unless it is the whole video.
    min_last_split_duration: f64,
    #[serde(flatten)]
    options: SplitOptions,
}

impl Default for ByDuration {
    fn default() -> Self {
        Self {
            split_duration: 10.0,
            overlap_duration: 0.0,
            min_last_split_duration: 0.0,
            options: SplitOptions::default(),
        }
    }
}

impl Config for ByDuration {
    fn build(self, build: &mut Build) -> Box<dyn Operator> {
        let (length, overlap) = (self.split_duration, self.overlap_duration);
        build.require(length >= 0.001, "split_duration", "at least 0.001");
        let leaves_a_step = overlap == 0.0 || overlap > 0.0 && length - overlap >= 0.001;
        build.require(leaves_a_step, "overlap_duration", "at least 0 and less than `split_duration`");
        self.options
            .build(Windows { length, step: length - overlap, shortest_last: self.min_last_split_duration }, build)
    }
}

struct Windows {
    length: f64,
    step: f64,
    shortest_last: f64,
}

impl Rule for Windows {
    const READS_FRAMES: bool = false;

    fn spans(&self, video: &Video, frames: &Range<usize>, _: &[f64]) -> Vec<Range<usize>> {
        let mut spans = video.timeline().windows(frames, self.length, self.step);
        spans.pop_if(|last| last != frames && video.timeline().duration(last) < self.shortest_last);
        spans
    }
}
