use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tamis_core::{Build, Config, Context, Error, Image, Operator, Result, key_of};
use tamis_models::{FastPath, Precision};

use super::frame_source::FrameOptions;
use super::scoring::{FrameScorer, Scoring, ScoringOptions};
use crate::filter::{KeepRule, Stat, filter};
use crate::model::{Margin, Model};

const DEFAULT_MODEL: &str = "shunk031/aesthetics-predictor-v2-sac-logos-ava1-l14-linearMSE";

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
            hf_scorer_model: DEFAULT_MODEL.to_owned(),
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
        build.require(self.score_scale.is_none_or(|scale| scale > 0.0), "score_scale", "above 0");
        let name = if self.hf_scorer_model.is_empty() { DEFAULT_MODEL } else { &self.hf_scorer_model };
        let scale = self.score_scale.or(name.contains("aesthetics-predictor").then_some(10.0));
        let scorer = Scorer {
            model: Model::new("hf_scorer_model", name, build),
            scale: scale.unwrap_or(1.0),
            scale_in_doubt: scale.is_none() && self.max_score <= 1.0,
        };
        filter(Scoring::new(scorer, self.frames.build(build), self.scoring), vec![stat], self.rule, build)
    }
}

struct Scorer {
    model: Model<tamis_models::Aesthetics>,
    scale: f64,
    /// The bounds are for scores from 0 to 1, and nothing says that the model gives such scores.
    scale_in_doubt: bool,
}

impl FrameScorer for Scorer {
    const RANK: u8 = 40;
    const MARGIN: Margin = Margin::Plain { bfloat16: 0.01, int16: 0.002 };

    fn model_name(&self) -> &str {
        &self.model.name
    }

    fn version(&self) -> Result<u128> {
        Ok(key_of(&("aesthetics", self.model.revision()?, self.scale, self.scale_in_doubt)))
    }

    fn load(&self) -> Result<()> {
        self.model.load(tamis_models::Aesthetics::load)
    }

    fn fast_path(&self) -> FastPath {
        self.model.get().fast_path()
    }

    fn score(&self, image: &Image, precision: Precision, _: &Context) -> Result<f64> {
        let score = f64::from(self.model.get().raw_score(image, precision)?) / self.scale;
        if self.scale_in_doubt && score > 2.0 {
            return Err(Error::usage(format!(
                "`{}` scored a frame {score:.1}, so `max_score` would drop every clip",
                self.model.name
            ))
            .hint("for a model that rates from 1 to 10, set `score_scale: 10`"));
        }
        Ok(score)
    }
}
