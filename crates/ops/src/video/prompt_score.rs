use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tamis_core::params::OneOrMany;
use tamis_core::{Build, Config, Context, Error, Image, Operator, Result, key_of};
use tamis_models::{FastPath, Precision};

use super::encoder::{Encoder, SIGLIP};
use super::frame_source::FrameOptions;
use super::scoring::{FrameScorer, Scoring, ScoringOptions};
use crate::Layout;
use crate::filter::{KeepRule, Stat, filter};
use crate::model::Margin;

const STAT: &str = "video_prompt_score";

/// Keeps clips whose frames fit the `positive` prompts better than the `negative` ones.
///
/// A frame's score is the probability that the model gives the positive side, each side weighing the same. With
/// prompts on one side only, which needs SigLIP, it is the probability that the best prompt fits, or for `negative`
/// that it does not. Filters on one model share its pass over a frame.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct PromptScore {
    /// What to keep.
    positive: OneOrMany<String>,
    /// What to drop.
    negative: OneOrMany<String>,
    /// A SigLIP or CLIP model: a hub id or a folder.
    hf_model: String,
    /// Lowest score to keep.
    min_score: f64,
    /// Highest score to keep.
    max_score: f64,
    /// The statistic's name. By default `video_prompt_score`, then `video_prompt_score_2` and so on.
    stat_name: Option<String>,
    #[serde(flatten)]
    frames: FrameOptions<true>,
    #[serde(flatten)]
    scoring: ScoringOptions,
    #[serde(flatten)]
    rule: KeepRule,
}

impl Default for PromptScore {
    fn default() -> Self {
        Self {
            positive: OneOrMany::default(),
            negative: OneOrMany::default(),
            hf_model: SIGLIP.to_owned(),
            min_score: 0.5,
            max_score: 1.0,
            stat_name: None,
            frames: FrameOptions::default(),
            scoring: ScoringOptions::default(),
            rule: KeepRule::default(),
        }
    }
}

impl Config for PromptScore {
    fn build(self, build: &mut Build) -> Box<dyn Operator> {
        let sides = [self.positive.into_vec(), self.negative.into_vec()];
        build.require(sides.iter().any(|side| !side.is_empty()), "positive", "given, or else `negative`");
        let layout = Layout::of(build.shared);
        let mut names = (1..).map(|number| if number == 1 { STAT.to_owned() } else { format!("{STAT}_{number}") });
        let name =
            self.stat_name.or_else(|| names.find(|name| !layout.lock().stats.contains(name))).unwrap_or_default();
        let stat = Stat::new(&name, "score", self.min_score, Some(self.max_score), build);

        let encoder = Encoder::of("hf_model", &self.hf_model, build);
        encoder.prompts.lock().extend(sides.concat());
        let scorer = Scorer { encoder, sides };
        filter(Scoring::new(scorer, self.frames.build(build), self.scoring), vec![stat], self.rule, build)
    }
}

struct Scorer {
    encoder: Arc<Encoder>,
    /// The positive prompts and the negative ones.
    sides: [Vec<String>; 2],
}

impl FrameScorer for Scorer {
    const RANK: u8 = 30;
    const MARGIN: Margin = Margin::Odds { bfloat16: 0.4, int16: 0.1 };

    fn model_name(&self) -> &str {
        &self.encoder.model.name
    }

    fn version(&self) -> Result<u128> {
        Ok(key_of(&("prompts", self.encoder.model.revision()?, &self.sides)))
    }

    fn load(&self) -> Result<()> {
        let model = &self.encoder.model;
        self.encoder.load()?;
        if self.sides.iter().any(Vec::is_empty) && !model.get().0.is_sigmoid() {
            return Err(Error::usage(format!("`{}` is a CLIP model, which can only compare prompts", model.name))
                .hint("give both `positive` and `negative`"));
        }
        Ok(())
    }

    fn fast_path(&self) -> FastPath {
        self.encoder.model.get().0.fast_path()
    }

    fn score(&self, image: &Image, precision: Precision, cx: &Context) -> Result<f64> {
        let (model, texts) = self.encoder.model.get();
        let image = self.encoder.embed(image, precision, cx)?;
        let odds = |prompt: &String| f64::from(model.logit(&image, &texts[prompt])).exp();
        let one_sided = self.sides.iter().any(Vec::is_empty);
        let [positive, negative] = self.sides.each_ref().map(|side| match one_sided {
            true => side.iter().map(odds).max_by(f64::total_cmp).unwrap_or(1.0),
            false => side.iter().map(odds).sum::<f64>() / side.len() as f64,
        });
        Ok(positive / (positive + negative))
    }
}
