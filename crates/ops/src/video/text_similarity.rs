use std::ops::Range;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tamis_core::{Build, Config, Context, Image, Operator, Result, Row, key_of};
use tamis_models::{FastPath, Precision};

use super::frame_source::{FrameOptions, FrameSet, FrameSource};
use super::scoring::ScoringOptions;
use crate::filter::{KeepRule, Measure, Stat, filter};
use crate::matching::{CLIP, DEFAULT_MIN, MARGIN, Matching, pairs};
use crate::model::OnDemand;

/// Keeps clips whose frames fit the row's text. With `text_key: caption`, it checks generated captions.
///
/// Statistic `video_frames_text_similarity`: the model's logit over 100, which for CLIP is the cosine. For SigLIP, 0
/// stands for even odds, and `min_score` must be lower than its default. A text with a special token for each video
/// gives a score for each of its chunks; any other is compared with each video.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct TextSimilarity {
    /// A CLIP or SigLIP model: a hub id or a folder.
    hf_clip: String,
    /// Lowest score to keep.
    min_score: f64,
    /// Highest score to keep.
    max_score: f64,
    #[serde(flatten)]
    frames: FrameOptions<false>,
    /// Mirror the frames left to right.
    horizontal_flip: bool,
    /// Mirror the frames top to bottom.
    vertical_flip: bool,
    #[serde(flatten)]
    scoring: ScoringOptions,
    #[serde(flatten)]
    rule: KeepRule,
}

impl Default for TextSimilarity {
    fn default() -> Self {
        Self {
            hf_clip: CLIP.to_owned(),
            min_score: DEFAULT_MIN,
            max_score: 1.0,
            frames: FrameOptions::default(),
            horizontal_flip: false,
            vertical_flip: false,
            scoring: ScoringOptions::default(),
            rule: KeepRule::default(),
        }
    }
}

impl Config for TextSimilarity {
    fn build(self, build: &mut Build) -> Box<dyn Operator> {
        let stat = Stat::new("video_frames_text_similarity", "score", self.min_score, Some(self.max_score), build);
        let matcher = Matcher {
            model: Matching::new(&self.hf_clip, self.min_score, build),
            loaded: OnDemand::default(),
            frames: self.frames.build(build),
            flips: (self.horizontal_flip, self.vertical_flip),
            scoring: self.scoring,
        };
        filter(matcher, vec![stat], self.rule, build)
    }
}

struct Matcher {
    model: Matching,
    loaded: OnDemand<()>,
    frames: FrameSource,
    flips: (bool, bool),
    scoring: ScoringOptions,
}

impl Matcher {
    fn score(&self, text: &str, sets: &[FrameSet], stat: &Stat, cx: &Context) -> Result<f64> {
        let embedded = std::cell::OnceCell::new();
        let of_set = |set: &FrameSet, precision| -> Result<(Vec<f64>, FastPath)> {
            cx.remembered(set.key(&(self.loaded.key, precision == Precision::Fast, self.flips, text), cx)?, || {
                self.loaded.get(|| self.model.load("clips"))?;
                let model = self.model.encoder.get();
                let texts =
                    embedded.get_or_init(|| model.embed_texts(&[text.to_owned()])).as_ref().map_err(Clone::clone)?;
                let score = |image: &Image| {
                    let mut image = std::borrow::Cow::Borrowed(image);
                    if self.flips != (false, false) {
                        image.to_mut().flip(self.flips.0, self.flips.1);
                    }
                    Ok(f64::from(model.logit(&self.model.encoder.embed(&image, precision, cx)?, &texts[0])) / 100.0)
                };
                Ok((self.frames.map(set, cx, score)?, model.fast_path()))
            })
        };
        self.scoring.settle(MARGIN, stat, cx, |precision| {
            let (scores, paths): (Vec<_>, Vec<_>) =
                sets.iter().map(|set| of_set(set, precision)).collect::<Result<_>>()?;
            Ok((scores.concat(), paths[0]))
        })
    }
}

impl Measure for Matcher {
    const RANK: u8 = 35;

    fn note(&self) -> Option<String> {
        Some(self.model.encoder.model.name.clone())
    }

    fn version(&self) -> Result<u128> {
        Ok(key_of(&("text similarity", self.model.encoder.model.revision()?)))
    }

    fn open(&mut self, cx: &Context) -> Result<()> {
        let mut loaded = OnDemand::default();
        loaded.open(self.version()?, cx, || self.model.load("clips")).map(|()| self.loaded = loaded)
    }

    fn measure(&self, row: &mut Row, stats: &[Stat], cx: &Context) -> Result<Vec<Vec<f64>>> {
        let sets = self.frames.sets(row, cx)?;
        let score =
            |(text, videos): (String, Range<usize>)| Ok(vec![self.score(&text, &sets[videos], &stats[0], cx)?]);
        let settings = &self.frames.settings;
        pairs(row, sets.len(), (&settings.video_token, "video"), settings)?.into_iter().map(score).collect()
    }
}
