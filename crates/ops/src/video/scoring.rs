//! Scores a clip from the scores of its frames, in float32 where the decision is close.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tamis_core::params::NoEffect;
use tamis_core::{Context, Image, Result, Row};
use tamis_models::{FastPath, Precision};

use super::frame_source::FrameSource;
use crate::filter::{Measure, Stat};
use crate::model::{Margin, PrecisionChoice};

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
    /// `fast` uses 16 bits where the CPU gains by it, and float32 again for a score near its bound.
    precision: PrecisionChoice,
    trust_remote_code: NoEffect,
}

pub trait FrameScorer: Send + Sync + 'static {
    const RANK: u8;
    const MARGIN: Margin;

    fn model_name(&self) -> &str;

    fn open(&mut self) -> Result<()>;

    fn fast_path(&self) -> FastPath;

    fn score(&self, image: &Image, precision: Precision, cx: &Context) -> Result<f64>;
}

pub struct Scoring<S> {
    pub scorer: S,
    pub frames: FrameSource,
    pub options: ScoringOptions,
}

impl<S: FrameScorer> Measure for Scoring<S> {
    const RANK: u8 = S::RANK;

    fn note(&self) -> Option<String> {
        Some(self.scorer.model_name().to_owned())
    }

    fn open(&mut self) -> Result<()> {
        self.scorer.open()
    }

    fn measure(&self, row: &mut Row, stats: &[Stat], cx: &Context) -> Result<Vec<Vec<f64>>> {
        let measure = |set| {
            let score = |precision| -> Result<f64> {
                let scores = self.frames.map(set, cx, |image| self.scorer.score(image, precision, cx))?;
                let mean = scores.iter().sum::<f64>() / scores.len() as f64;
                // A frame without a score must not vanish in a maximum or a minimum.
                Ok(match self.options.reduce_mode {
                    Reduce::Max if mean.is_finite() => scores.into_iter().fold(f64::MIN, f64::max),
                    Reduce::Min if mean.is_finite() => scores.into_iter().fold(f64::MAX, f64::min),
                    _ => mean,
                })
            };
            let precision = self.options.precision.into();
            let first = score(precision)?;
            let is_close = |bound| S::MARGIN.covers(self.scorer.fast_path(), first, bound);
            if matches!(precision, Precision::Float32) || !(is_close(stats[0].min) || is_close(stats[0].max)) {
                return Ok(vec![first]);
            }
            cx.count("rescored_in_float32", 1);
            Ok(vec![score(Precision::Float32)?])
        };
        self.frames.sets(row, cx)?.iter().map(measure).collect()
    }
}
