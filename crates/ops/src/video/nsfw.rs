use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tamis_core::{Build, Config, Operator};

use super::frame_source::FrameOptions;
use super::scoring::{Scoring, ScoringOptions};
use crate::filter::{KeepRule, Stat, filter};
use crate::scorers::{NSFW_MODEL, NsfwScorer};

/// Keeps clips that an image classifier finds safe.
///
/// Statistic `video_nsfw_score`: the probability of the class named `nsfw`, or else of the second class.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct Nsfw {
    /// A ViT classifier: a hub id or a folder.
    hf_nsfw_model: String,
    /// Lowest score to keep.
    min_score: f64,
    /// Highest score to keep.
    max_score: f64,
    #[serde(flatten)]
    frames: FrameOptions<false>,
    #[serde(flatten)]
    scoring: ScoringOptions,
    #[serde(flatten)]
    rule: KeepRule,
}

impl Default for Nsfw {
    fn default() -> Self {
        Self {
            hf_nsfw_model: NSFW_MODEL.to_owned(),
            min_score: 0.0,
            max_score: 0.5,
            frames: FrameOptions::default(),
            scoring: ScoringOptions::default(),
            rule: KeepRule::default(),
        }
    }
}

impl Config for Nsfw {
    fn build(self, build: &mut Build) -> Box<dyn Operator> {
        let stat = Stat::new("video_nsfw_score", "score", self.min_score, Some(self.max_score), build);
        let scorer = NsfwScorer::new(&self.hf_nsfw_model, build);
        filter(Scoring::new(scorer, self.frames.build(build), self.scoring), vec![stat], self.rule, build)
    }
}
