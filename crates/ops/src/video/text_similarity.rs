use std::ops::Range;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tamis_core::{Build, Config, Context, Error, Image, Operator, Result, Row, Settings, Value, key_of};
use tamis_models::{FastPath, Notify, Precision};

use super::encoder::Encoder;
use super::frame_source::{FrameOptions, FrameSet, FrameSource};
use super::scoring::ScoringOptions;
use crate::filter::{KeepRule, Measure, Stat, filter};
use crate::model::{Margin, OnDemand};

const MARGIN: Margin = Margin::Plain { bfloat16: 0.01, int16: 0.002 };
const DEFAULT_MIN: f64 = 0.1;
const AUDIO_TOKEN: &str = "<__dj__audio>";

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
            hf_clip: "openai/clip-vit-base-patch32".to_owned(),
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
            encoder: Encoder::of("hf_clip", &self.hf_clip, build),
            loaded: OnDemand::default(),
            frames: self.frames.build(build),
            flips: (self.horizontal_flip, self.vertical_flip),
            scoring: self.scoring,
            warn: (self.min_score >= DEFAULT_MIN).then(|| build.host.notify.clone()),
        };
        filter(matcher, vec![stat], self.rule, build)
    }
}

struct Matcher {
    encoder: Arc<Encoder>,
    loaded: OnDemand<()>,
    frames: FrameSource,
    flips: (bool, bool),
    scoring: ScoringOptions,
    /// Set if the lower bound suits only CLIP.
    warn: Option<Notify>,
}

/// Each text of the row, and which of its `videos` that is about.
fn pairs(row: &Row, videos: usize, settings: &Settings) -> Result<Vec<(String, Range<usize>)>> {
    let Settings { text_key, video_token, image_token, chunk_end_token, .. } = settings;
    let tokens = [video_token, image_token, chunk_end_token, AUDIO_TOKEN];
    let plain = |text: &str| tokens.iter().fold(text.to_owned(), |text, it| text.replace(*it, "")).trim().to_owned();
    let column = row.get(text_key).unwrap_or_default();
    let of_video = |place: usize| {
        let text = if let Value::List(texts) = &*column {
            texts.get(place).filter(|_| texts.len() == videos)
        } else {
            Some(&*column)
        };
        let text = text.and_then(Value::as_str).map(plain).filter(|text| !text.is_empty());
        text.map(|text| (text, place..place + 1)).ok_or_else(|| {
            Error::row(format!("`{text_key}` holds no text for the video"))
                .hint("name the column that does in `text_key`, such as `caption`")
        })
    };
    let Some(text) = column.as_str().filter(|text| text.matches(&**video_token).count() == videos) else {
        return (0..videos).map(of_video).collect();
    };
    let mut end = 0;
    let of_chunk = |chunk: &str| {
        let start = end;
        end += chunk.matches(&**video_token).count();
        (start < end).then(|| (plain(chunk), start..end))
    };
    Ok(text.split(&**chunk_end_token).filter_map(of_chunk).collect())
}

impl Matcher {
    fn load(&self) -> Result<()> {
        self.encoder.load()?;
        if let Some(warn) = self.warn.as_ref().filter(|_| self.encoder.get().is_sigmoid()) {
            let name = &self.encoder.model.name;
            warn(&format!("warning: `{name}` scores a fitting text near 0, so few clips reach `min_score`; try -0.05"));
        }
        Ok(())
    }

    fn score(&self, text: &str, sets: &[FrameSet], stat: &Stat, cx: &Context) -> Result<f64> {
        let embedded = std::cell::OnceCell::new();
        let of_set = |set: &FrameSet, precision| -> Result<(Vec<f64>, FastPath)> {
            cx.remembered(set.key(&(self.loaded.key, precision == Precision::Fast, self.flips, text), cx)?, || {
                self.loaded.get(|| self.load())?;
                let model = self.encoder.get();
                let texts =
                    embedded.get_or_init(|| model.embed_texts(&[text.to_owned()])).as_ref().map_err(Clone::clone)?;
                let score = |image: &Image| {
                    let mut image = std::borrow::Cow::Borrowed(image);
                    if self.flips != (false, false) {
                        image.to_mut().flip(self.flips.0, self.flips.1);
                    }
                    Ok(f64::from(model.logit(&self.encoder.embed(&image, precision, cx)?, &texts[0])) / 100.0)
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
        Some(self.encoder.model.name.clone())
    }

    fn version(&self) -> Result<u128> {
        Ok(key_of(&("text similarity", self.encoder.model.revision()?)))
    }

    fn open(&mut self, cx: &Context) -> Result<()> {
        let mut loaded = OnDemand::default();
        loaded.open(self.version()?, cx, || self.load()).map(|()| self.loaded = loaded)
    }

    fn measure(&self, row: &mut Row, stats: &[Stat], cx: &Context) -> Result<Vec<Vec<f64>>> {
        let sets = self.frames.sets(row, cx)?;
        let score =
            |(text, videos): (String, Range<usize>)| Ok(vec![self.score(&text, &sets[videos], &stats[0], cx)?]);
        pairs(row, sets.len(), &self.frames.settings)?.into_iter().map(score).collect()
    }
}
