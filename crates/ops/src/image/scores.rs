//! The filters that have a model score each image.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tamis_core::params::NoEffect;
use tamis_core::{Build, Config, Context, Operator, Result, Row, Settings, key_of};
use tamis_models::{Precision, device_time};

use super::Still;
use crate::filter::{KeepRule, Measure, Stat, filter};
use crate::model::{DEVICE_TIME, OnDemand, PrecisionChoice};
use crate::scorers::{AESTHETICS_MODEL, AestheticsScorer, NSFW_MODEL, NsfwScorer};
use crate::video::scoring::{FrameScorer, ScoringOptions};

#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
struct Options {
    /// `fast` uses fewer bits where the CPU gains by it, and float32 again for a score near its bound.
    precision: PrecisionChoice,
    trust_remote_code: NoEffect,
    #[serde(flatten)]
    rule: KeepRule,
}

impl Options {
    fn filter(self, scorer: impl FrameScorer, stat: Stat, build: &mut Build) -> Box<dyn Operator> {
        let options = serde_json::from_value(serde_json::json!({"precision": self.precision})).unwrap_or_default();
        let scoring = Scoring { scorer, options, model: OnDemand::default(), settings: build.settings.clone() };
        filter(scoring, vec![stat], self.rule, build)
    }
}

struct Scoring<S> {
    scorer: S,
    options: ScoringOptions,
    model: OnDemand<()>,
    settings: Settings,
}

impl<S: FrameScorer> Measure for Scoring<S> {
    const RANK: u8 = S::RANK;

    fn column(settings: &Settings) -> &str {
        &settings.image_key
    }

    fn note(&self) -> Option<String> {
        Some(self.scorer.model_name().to_owned())
    }

    fn version(&self) -> Result<u128> {
        self.scorer.version()
    }

    fn open(&mut self, cx: &Context) -> Result<()> {
        self.model.open(self.scorer.version()?, cx, || self.scorer.load())
    }

    fn measure(&self, row: &mut Row, stats: &[Stat], cx: &Context) -> Result<Vec<Vec<f64>>> {
        let score = |still: &Still, precision| {
            cx.remembered(
                Some(key_of(&("image", self.model.key, precision == Precision::Fast, still.digest()))),
                || {
                    self.model.get(|| self.scorer.load())?;
                    let score = self.scorer.score(&still.decode()?, precision, cx)?;
                    cx.count(DEVICE_TIME, device_time().as_micros() as usize);
                    Ok((vec![score], self.scorer.fast_path()))
                },
            )
        };
        super::each(row, &self.settings, cx, |still| {
            Ok(vec![self.options.settle(S::MARGIN, &stats[0], cx, |precision| score(&still, precision))?])
        })
    }
}

/// Keeps images that a classifier finds safe.
///
/// Statistic `image_nsfw_score`: the probability of the class named `nsfw`, or else of the second class.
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
    options: Options,
}

impl Default for Nsfw {
    fn default() -> Self {
        Self { hf_nsfw_model: NSFW_MODEL.to_owned(), min_score: 0.0, max_score: 0.5, options: Options::default() }
    }
}

impl Config for Nsfw {
    fn build(self, build: &mut Build) -> Box<dyn Operator> {
        let stat = Stat::new("image_nsfw_score", "score", self.min_score, Some(self.max_score), build);
        self.options.filter(NsfwScorer::new(&self.hf_nsfw_model, build), stat, build)
    }
}

/// Keeps images that an aesthetics predictor rates well.
///
/// Statistic `image_aesthetics_scores`.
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
    options: Options,
}

impl Default for Aesthetics {
    fn default() -> Self {
        let hf_scorer_model = AESTHETICS_MODEL.to_owned();
        Self { hf_scorer_model, min_score: 0.5, max_score: 1.0, score_scale: None, options: Options::default() }
    }
}

impl Config for Aesthetics {
    fn build(self, build: &mut Build) -> Box<dyn Operator> {
        let stat = Stat::new("image_aesthetics_scores", "score", self.min_score, Some(self.max_score), build);
        let scorer = AestheticsScorer::new(&self.hf_scorer_model, self.score_scale, self.max_score, build);
        self.options.filter(scorer, stat, build)
    }
}
