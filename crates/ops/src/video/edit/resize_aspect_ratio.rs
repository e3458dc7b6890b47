use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tamis_core::{Build, Config, Context, Operator, Result};
use tamis_media::Edit;

use super::{Change, Draft, EditOptions};
use crate::video::clip::Clip;
use crate::video::ratio::{Ratio, RatioRange};

#[derive(Clone, Copy, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Strategy {
    Decrease,
    #[default]
    Increase,
}

/// Stretches clips whose ratio of width to height lies outside a range.
///
/// Later steps see the new size, and the export encodes the clip.
#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct ResizeAspectRatio {
    #[serde(flatten)]
    range: RatioRange,
    /// Whether a side is made shorter or the other one longer.
    strategy: Strategy,
    #[serde(flatten)]
    options: EditOptions,
}

impl Config for ResizeAspectRatio {
    fn build(self, build: &mut Build) -> Box<dyn Operator> {
        let [min, max] = self.range.build(build);
        build.require(
            max.value() > 0.0 && max.value() >= min.value(),
            "max_ratio",
            "above 0, and at least `min_ratio`",
        );
        self.options.build(Stretch { min, max, strategy: self.strategy }, build)
    }
}

struct Stretch {
    min: Ratio,
    max: Ratio,
    strategy: Strategy,
}

impl Change for Stretch {
    fn apply(&self, draft: Draft, cx: &Context) -> Result<Option<Clip>> {
        let (Self { min, max, .. }, (width, height)) = (self, draft.video.size());
        let (w, h) = (width as f64, height as f64);
        let up = |side: f64| ((side / 2.0).ceil() * 2.0) as usize;
        let down = |side: f64| (side as usize & !1).max(2);
        let (width, height) = match self.strategy {
            Strategy::Increase if w / h < min.value() => (up(h * min.0 / min.1), height),
            Strategy::Decrease if w / h < min.value() => (width, down(w * min.1 / min.0)),
            Strategy::Increase if w / h > max.value() => (width, up(w * max.1 / max.0)),
            Strategy::Decrease if w / h > max.value() => (down(h * max.0 / max.1), height),
            _ => return Ok(None),
        };
        draft.edited(&Edit::Scale(width, height), cx).map(Some)
    }
}
