//! The models that give one picture a score.

use tamis_core::{Build, Context, Error, Image, Result, key_of};
use tamis_models::{Aesthetics, Classifier, FastPath, Precision};

use crate::model::{Margin, Model};
use crate::video::scoring::FrameScorer;

pub const NSFW_MODEL: &str = "Falconsai/nsfw_image_detection";
pub const AESTHETICS_MODEL: &str = "shunk031/aesthetics-predictor-v2-sac-logos-ava1-l14-linearMSE";

pub struct NsfwScorer {
    model: Model<Classifier>,
}

impl NsfwScorer {
    pub fn new(name: &str, build: &mut Build) -> Self {
        Self { model: Model::new("hf_nsfw_model", name, build) }
    }
}

impl FrameScorer for NsfwScorer {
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

pub struct AestheticsScorer {
    model: Model<Aesthetics>,
    scale: f64,
    /// The bounds are for scores from 0 to 1, and nothing says that the model gives such scores.
    scale_in_doubt: bool,
}

impl AestheticsScorer {
    pub fn new(name: &str, score_scale: Option<f64>, max_score: f64, build: &mut Build) -> Self {
        build.require(score_scale.is_none_or(|scale| scale > 0.0), "score_scale", "above 0");
        let name = if name.is_empty() { AESTHETICS_MODEL } else { name };
        let scale = score_scale.or(name.contains("aesthetics-predictor").then_some(10.0));
        let model = Model::new("hf_scorer_model", name, build);
        Self { model, scale: scale.unwrap_or(1.0), scale_in_doubt: scale.is_none() && max_score <= 1.0 }
    }
}

impl FrameScorer for AestheticsScorer {
    const RANK: u8 = 40;
    const MARGIN: Margin = Margin::Plain { bfloat16: 0.01, int16: 0.002 };

    fn model_name(&self) -> &str {
        &self.model.name
    }

    fn version(&self) -> Result<u128> {
        Ok(key_of(&("aesthetics", self.model.revision()?, self.scale, self.scale_in_doubt)))
    }

    fn load(&self) -> Result<()> {
        self.model.load(Aesthetics::load)
    }

    fn fast_path(&self) -> FastPath {
        self.model.get().fast_path()
    }

    fn score(&self, image: &Image, precision: Precision, _: &Context) -> Result<f64> {
        let score = f64::from(self.model.get().raw_score(image, precision)?) / self.scale;
        if self.scale_in_doubt && score > 2.0 {
            return Err(Error::usage(format!(
                "`{}` scored a picture {score:.1}, so `max_score` would drop every row",
                self.model.name
            ))
            .hint("for a model that rates from 1 to 10, set `score_scale: 10`"));
        }
        Ok(score)
    }
}
