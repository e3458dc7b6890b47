use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tamis_core::{Build, Config, Operator};

use super::frame_source::FrameOptions;
use super::scoring::{Scoring, ScoringOptions};
use crate::filter::{KeepRule, Stat, filter};
use crate::scorers::{AESTHETICS_MODEL, AestheticsScorer};

/// Keeps clips that an aesthetics predictor rates well.
///
/// Statistic `video_frames_aesthetics_score`.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct Aesthetics {
    /// A CLIP model with an aesthetics head: a hub id or a folder.
    hf_scorer_model: String,
    /// Lowest score to keep.
    min_score: f64,
    /// Highest score to keep.
    max_score: f64,
    /// Divides the model's output. By default 10 if the model's name has `aesthetics-predictor` in it, else 1.
    score_scale: Option<f64>,
    #[serde(flatten)]
    frames: FrameOptions<true>,
    #[serde(flatten)]
    scoring: ScoringOptions,
    #[serde(flatten)]
    rule: KeepRule,
}

impl Default for Aesthetics {
    fn default() -> Self {
        Self {
            hf_scorer_model: AESTHETICS_MODEL.to_owned(),
            min_score: 0.4,
            max_score: 1.0,
            score_scale: None,
            frames: FrameOptions::default(),
            scoring: ScoringOptions::default(),
            rule: KeepRule::default(),
        }
    }
}

impl Config for Aesthetics {
    fn build(self, build: &mut Build) -> Box<dyn Operator> {
        let stat = Stat::new("video_frames_aesthetics_score", "score", self.min_score, Some(self.max_score), build);
        let scorer = AestheticsScorer::new(&self.hf_scorer_model, self.score_scale, self.max_score, build);
        filter(Scoring::new(scorer, self.frames.build(build), self.scoring), vec![stat], self.rule, build)
    }
}
