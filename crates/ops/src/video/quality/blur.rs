use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tamis_core::{Build, Config, Image, Operator};
use tamis_kernels::quality::blur;

use super::{Check, Frames, reduced};
use crate::filter::KeepRule;

/// Drops clips that are out of focus or smeared.
///
/// Statistic `video_blur_score`, from 0 for sharp to 1: how little the frames lose when they are smoothed. It is the
/// median over the sampled frames that show anything, and 1 if none does.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct Blur {
    /// Lowest score to keep.
    min_score: f64,
    /// Highest score to keep.
    max_score: f64,
    /// Frames are first reduced to this short side, so that large and small videos are judged alike.
    size: usize,
    #[serde(flatten)]
    frames: Frames,
    #[serde(flatten)]
    rule: KeepRule,
}

impl Default for Blur {
    fn default() -> Self {
        Self { min_score: 0.0, max_score: 0.85, size: 360, frames: Frames::default(), rule: KeepRule::default() }
    }
}

impl Config for Blur {
    fn build(self, build: &mut Build) -> Box<dyn Operator> {
        build.require(self.size >= 16, "size", "at least 16");
        super::build(Softness(self.size), ("score", self.min_score, self.max_score), self.frames, self.rule, build)
    }
}

#[derive(Serialize)]
struct Softness(usize);

impl Check for Softness {
    const STAT: &str = "video_blur_score";
    type OfFrame = Option<f64>;
    type Detail = ();

    fn of_frame(&self, image: &Image) -> Option<f64> {
        blur(&reduced(image, self.0))
    }

    fn of_clip(&self, frames: Vec<Option<f64>>) -> (f64, ()) {
        let mut scores: Vec<_> = frames.into_iter().flatten().collect();
        scores.sort_by(f64::total_cmp);
        (scores.get(scores.len() / 2).copied().unwrap_or(1.0), ())
    }
}
