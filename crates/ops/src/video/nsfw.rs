use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tamis_core::{Build, Config, Context, Error, Image, Operator, Result, key_of};
use tamis_models::{Classifier, FastPath, Precision};

use super::frame_source::FrameOptions;
use super::scoring::{FrameScorer, Scoring, ScoringOptions};
use crate::filter::{KeepRule, Stat, filter};
use crate::model::{Margin, Model};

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
            hf_nsfw_model: "Falconsai/nsfw_image_detection".to_owned(),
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
        let scorer = Scorer { model: Model::new("hf_nsfw_model", &self.hf_nsfw_model, build) };
        filter(Scoring::new(scorer, self.frames.build(build), self.scoring), vec![stat], self.rule, build)
    }
}

struct Scorer {
    model: Model<Classifier>,
}

impl FrameScorer for Scorer {
    const RANK: u8 = 30;
    const MARGIN: Margin = Margin::Odds { bfloat16: 0.25, int16: 0.05 };

    fn model_name(&self) -> &str {
        &self.model.name
    }

    fn version(&self) -> Result<u128> {
        Ok(key_of(&("nsfw", self.model.revision()?)))
    }

    fn load(&self) -> Result<()> {
        self.model.load(Classifier::load)?;
        if self.model.get().labels().len() < 2 {
            return Err(Error::run(format!("`{}` has fewer than two classes", self.model.name)));
        }
        Ok(())
    }

    fn fast_path(&self) -> FastPath {
        self.model.get().fast_path()
    }

    fn score(&self, image: &Image, precision: Precision, _: &Context) -> Result<f64> {
        let logits = self.model.get().logits(image, precision)?;
        let class = self.model.get().labels().iter().position(|label| label.eq_ignore_ascii_case("nsfw")).unwrap_or(1);
        Ok(1.0 / logits.iter().map(|logit| f64::from(logit - logits[class]).exp()).sum::<f64>())
    }
}
