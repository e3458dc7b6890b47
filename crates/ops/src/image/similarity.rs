//! How well images fit their row's text.

use std::cell::OnceCell;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tamis_core::{Build, Config, Context, Operator, Result, Row, Settings, key_of};
use tamis_models::Precision;

use super::Still;
use crate::filter::{KeepRule, Measure, Stat, filter};
use crate::matching::{CLIP, DEFAULT_MIN, MARGIN, Matching, pairs};
use crate::model::OnDemand;
use crate::video::scoring::ScoringOptions;

/// Keeps images that fit the row's text.
///
/// Statistic `image_text_similarity`: the model's logit over 100, which for CLIP is the cosine. For SigLIP, 0 stands
/// for even odds, and `min_score` must be lower than its default. A text with a special token for each image gives a
/// score for each of its chunks, whose images count as the frames of a clip; any other is compared with each image.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct TextSimilarity {
    /// A CLIP or SigLIP model: a hub id or a folder.
    hf_clip: String,
    /// Lowest score to keep.
    min_score: f64,
    /// Highest score to keep.
    max_score: f64,
    /// Mirror the images left to right.
    horizontal_flip: bool,
    /// Mirror the images top to bottom.
    vertical_flip: bool,
    #[serde(flatten)]
    scoring: ScoringOptions,
    #[serde(flatten)]
    rule: KeepRule,
}

impl Default for TextSimilarity {
    fn default() -> Self {
        let (hf_clip, scoring, rule) = (CLIP.to_owned(), ScoringOptions::default(), KeepRule::default());
        Self {
            hf_clip,
            min_score: DEFAULT_MIN,
            max_score: 1.0,
            horizontal_flip: false,
            vertical_flip: false,
            scoring,
            rule,
        }
    }
}

impl Config for TextSimilarity {
    fn build(self, build: &mut Build) -> Box<dyn Operator> {
        let stat = Stat::new("image_text_similarity", "score", self.min_score, Some(self.max_score), build);
        let (model, settings) = (Matching::new(&self.hf_clip, self.min_score, build), build.settings.clone());
        let (flips, loaded) = ((self.horizontal_flip, self.vertical_flip), OnDemand::default());
        filter(Matcher { model, loaded, flips, scoring: self.scoring, settings }, vec![stat], self.rule, build)
    }
}

struct Matcher {
    model: Matching,
    loaded: OnDemand<()>,
    flips: (bool, bool),
    scoring: ScoringOptions,
    settings: Settings,
}

impl Matcher {
    fn score(&self, text: &str, stills: &[Still], stat: &Stat, cx: &Context) -> Result<f64> {
        let (encoder, embedded) = (&self.model.encoder, OnceCell::new());
        let digests: Vec<_> = stills.iter().map(Still::digest).collect();
        self.scoring.settle(MARGIN, stat, cx, |precision| {
            let key = key_of(&(self.loaded.key, precision == Precision::Fast, self.flips, text, &digests));
            cx.remembered(Some(key), || {
                self.loaded.get(|| self.model.load("images"))?;
                let texts = embedded.get_or_init(|| encoder.get().embed_texts(&[text.to_owned()]));
                let text = &texts.as_ref().map_err(Clone::clone)?[0];
                let score = |still: &Still| {
                    let mut image = still.decode()?;
                    image.flip(self.flips.0, self.flips.1);
                    Ok(f64::from(encoder.get().logit(&encoder.embed(&image, precision, cx)?, text)) / 100.0)
                };
                Ok((stills.iter().map(score).collect::<Result<_>>()?, encoder.get().fast_path()))
            })
        })
    }
}

impl Measure for Matcher {
    const RANK: u8 = 35;

    fn column(settings: &Settings) -> &str {
        &settings.image_key
    }

    fn note(&self) -> Option<String> {
        Some(self.model.encoder.model.name.clone())
    }

    fn version(&self) -> Result<u128> {
        Ok(key_of(&("image and text", self.model.encoder.model.revision()?)))
    }

    fn open(&mut self, cx: &Context) -> Result<()> {
        self.loaded.open(self.version()?, cx, || self.model.load("images"))
    }

    fn measure(&self, row: &mut Row, stats: &[Stat], cx: &Context) -> Result<Vec<Vec<f64>>> {
        let stills = super::each(row, &self.settings, cx, Ok)?;
        let pairs = pairs(row, stills.len(), (&self.settings.image_token, "image"), &self.settings)?;
        pairs.into_iter().map(|(text, places)| Ok(vec![self.score(&text, &stills[places], &stats[0], cx)?])).collect()
    }
}
