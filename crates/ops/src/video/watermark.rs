use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tamis_core::{Build, Config, Context, Error, Image, Operator, Result, Value, did_you_mean, key_of};
use tamis_models::{Classifier, FastPath, Precision};

use super::frame_source::FrameOptions;
use super::scoring::{FrameScorer, Scoring, ScoringOptions};
use super::torch_model::{Loader, TorchObject, frame};
use crate::filter::{KeepRule, Stat, filter};
use crate::model::{Margin, Model};

/// Drops clips in which an image classifier sees a watermark, or whatever else one of its classes stands for.
///
/// Statistic `video_watermark_prob`: the probability of that class. A ViT runs natively, and any other architecture
/// through the PyTorch extra.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct Watermark {
    /// An image classifier: a hub id or a folder.
    hf_watermark_model: String,
    /// The class, by its name or its number from 0; by default the second.
    label: Option<String>,
    /// Highest probability to keep.
    prob_threshold: f64,
    #[serde(flatten)]
    frames: FrameOptions<false>,
    #[serde(flatten)]
    scoring: ScoringOptions,
    #[serde(flatten)]
    rule: KeepRule,
}

impl Default for Watermark {
    fn default() -> Self {
        Self {
            hf_watermark_model: "amrul-hzz/watermark_detector".to_owned(),
            label: None,
            prob_threshold: 0.8,
            frames: FrameOptions::default(),
            scoring: ScoringOptions::default(),
            rule: KeepRule::default(),
        }
    }
}

impl Config for Watermark {
    fn build(self, build: &mut Build) -> Box<dyn Operator> {
        let stat = Stat::new("video_watermark_prob", "prob", f64::NEG_INFINITY, Some(self.prob_threshold), build);
        let stat = Stat { parameters: [None, Some("prob_threshold".to_owned())], ..stat };
        let name = &self.hf_watermark_model;
        let torch = Loader::new(name, self.scoring.trusts_remote_code(), build);
        let scorer = Scorer { model: Model::new("hf_watermark_model", name, build), label: self.label, torch };
        filter(Scoring::new(scorer, self.frames.build(build), self.scoring), vec![stat], self.rule, build)
    }
}

enum Engine {
    Native(Box<Classifier>),
    Torch(TorchObject),
}

struct Scorer {
    /// With the number of the class.
    model: Model<(Engine, usize)>,
    label: Option<String>,
    torch: Loader,
}

impl Scorer {
    fn class(&self, labels: &[String]) -> Result<usize> {
        let (name, label) = (&self.model.name, self.label.as_deref().unwrap_or("1"));
        let named = labels.iter().position(|known| self.label.is_some() && known.eq_ignore_ascii_case(label));
        let class = named.or(label.parse().ok()).filter(|class| *class < labels.len() && labels.len() > 1);
        class.ok_or_else(|| {
            let first = || format!("its classes begin with `{}`", labels[..labels.len().min(5)].join("`, `"));
            Error::usage(format!("`{name}` has no class `{label}`"))
                .hint(did_you_mean(label, labels.iter().map(String::as_str)).unwrap_or_else(first))
        })
    }
}

impl FrameScorer for Scorer {
    const RANK: u8 = 30;
    const MARGIN: Margin = Margin::Odds { bfloat16: 0.25, int16: 0.05 };

    fn model_name(&self) -> &str {
        &self.model.name
    }

    fn version(&self) -> Result<u128> {
        Ok(key_of(&("watermark", self.model.revision()?, &self.label)))
    }

    fn load(&self) -> Result<()> {
        self.model.load(|runtime, name| {
            if Classifier::supports(runtime, name)? {
                let native = Classifier::load(runtime, name)?;
                return self.class(native.labels()).map(|class| (Engine::Native(native.into()), class));
            }
            let torch = self.torch.load("Classifier")?;
            let labels: Vec<_> = torch.call("labels", Vec::new())?.items().iter().map(Value::to_string).collect();
            self.class(&labels).map(|class| (Engine::Torch(torch), class))
        })
    }

    fn fast_path(&self) -> FastPath {
        if let Engine::Native(native) = &self.model.get().0 { native.fast_path() } else { FastPath::None }
    }

    fn score(&self, image: &Image, precision: Precision, _: &Context) -> Result<f64> {
        let (engine, class) = self.model.get();
        let logits: Vec<f64> = match engine {
            Engine::Native(native) => native.logits(image, precision)?.into_iter().map(f64::from).collect(),
            Engine::Torch(torch) => {
                let logits = torch.call("logits", vec![frame(image)])?;
                logits.items().iter().map(|logit| logit.as_f64().unwrap_or(f64::NAN)).collect()
            }
        };
        Ok(1.0 / logits.iter().map(|logit| (logit - logits[*class]).exp()).sum::<f64>())
    }
}
