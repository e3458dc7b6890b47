use std::ops::Range;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tamis_core::{Build, Config, Operator};
use tamis_media::Video;

use super::{Rule, SplitOptions, spans_from};

/// Splits videos into clips that run from one key frame to the next.
#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct ByKeyFrame {
    #[serde(flatten)]
    options: SplitOptions,
}

impl Config for ByKeyFrame {
    fn build(self, build: &mut Build) -> Box<dyn Operator> {
        self.options.build(KeyFrames, build)
    }
}

struct KeyFrames;

impl Rule for KeyFrames {
    const READS_FRAMES: bool = false;

    fn spans(&self, video: &Video, frames: &Range<usize>, _: &[f64]) -> Vec<Range<usize>> {
        spans_from(&video.key_frames(frames), frames.end)
    }
}
