//! Scores a clip from the scores of its frames, in float32 where the decision is close.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tamis_core::{Context, Image, Result, Row};
use tamis_models::{FastPath, Precision, device_time};

use super::frame_source::{FrameSet, FrameSource};
use crate::filter::{Measure, Stat};
use crate::model::{DEVICE_TIME, Margin, OnDemand, PrecisionChoice};

#[derive(Clone, Copy, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Reduce {
    #[default]
    Avg,
    Max,
    Min,
}

#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct ScoringOptions {
    /// How the frames' scores make the clip's.
    reduce_mode: Reduce,
    /// `fast` uses fewer bits where the CPU gains by it, and float32 again for a score near its bound.
    precision: PrecisionChoice,
    /// Let PyTorch run code that comes with a model that is not built natively.
    trust_remote_code: bool,
}

impl ScoringOptions {
    pub fn trusts_remote_code(&self) -> bool {
        self.trust_remote_code
    }

    /// A clip's score, from `scores`, which gives those of its frames and the model's fast path.
    pub fn settle(
        &self,
        margin: Margin,
        stat: &Stat,
        cx: &Context,
        scores: impl Fn(Precision) -> Result<(Vec<f64>, FastPath)>,
    ) -> Result<f64> {
        let score = |precision| -> Result<(f64, FastPath)> {
            let (scores, fast_path) = scores(precision)?;
            let mean = scores.iter().sum::<f64>() / scores.len() as f64;
            // A frame without a score must not vanish in a maximum or a minimum.
            let score = match self.reduce_mode {
                Reduce::Max if mean.is_finite() => scores.into_iter().fold(f64::MIN, f64::max),
                Reduce::Min if mean.is_finite() => scores.into_iter().fold(f64::MAX, f64::min),
                _ => mean,
            };
            Ok((score, fast_path))
        };
        let precision = self.precision.into();
        let (first, fast_path) = score(precision)?;
        let is_close = |bound| margin.covers(fast_path, first, bound);
        if matches!(precision, Precision::Float32) || !(is_close(stat.min) || is_close(stat.max)) {
            return Ok(first);
        }
        cx.count("rescored_in_float32", 1);
        Ok(score(Precision::Float32)?.0)
    }
}

pub trait FrameScorer: Send + Sync + 'static {
    const RANK: u8;
    const MARGIN: Margin;

    fn model_name(&self) -> &str;

    /// A hash of all that a picture's score depends on.
    fn version(&self) -> Result<u128>;

    fn load(&self) -> Result<()>;

    fn fast_path(&self) -> FastPath;

    fn score(&self, image: &Image, precision: Precision, cx: &Context) -> Result<f64>;
}

pub struct Scoring<S> {
    scorer: S,
    frames: FrameSource,
    options: ScoringOptions,
    model: OnDemand<()>,
}

impl<S: FrameScorer> Scoring<S> {
    pub fn new(scorer: S, frames: FrameSource, options: ScoringOptions) -> Self {
        Self { scorer, frames, options, model: OnDemand::default() }
    }

    /// Each frame's score, and what the model's fast path is.
    fn scores(&self, set: &FrameSet, precision: Precision, cx: &Context) -> Result<(Vec<f64>, FastPath)> {
        cx.remembered(set.key(&(self.model.key, precision == Precision::Fast), cx)?, || {
            self.model.get(|| self.scorer.load())?;
            let score = |image: &Image| {
                let score = self.scorer.score(image, precision, cx);
                cx.count(DEVICE_TIME, device_time().as_micros() as usize);
                score
            };
            Ok((self.frames.map(set, cx, score)?, self.scorer.fast_path()))
        })
    }
}

impl<S: FrameScorer> Measure for Scoring<S> {
    const RANK: u8 = S::RANK;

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
        let measure = |set| {
            self.options
                .settle(S::MARGIN, &stats[0], cx, |precision| self.scores(set, precision, cx))
                .map(|it| vec![it])
        };
        self.frames.sets(row, cx)?.iter().map(measure).collect()
    }
}
