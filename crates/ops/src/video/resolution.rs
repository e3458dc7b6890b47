use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tamis_core::{Build, Config, Context, Operator, Result, Row, Settings};

use super::column;
use crate::filter::{KeepRule, Measure, Stat, filter};

/// Keeps clips by their size in pixels.
///
/// Statistics `video_width` and `video_height`: as shown, after rotation.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct Resolution {
    /// Narrowest clip to keep.
    min_width: u64,
    /// Widest clip to keep.
    max_width: Option<u64>,
    /// Lowest clip to keep.
    min_height: u64,
    /// Tallest clip to keep.
    max_height: Option<u64>,
    #[serde(flatten)]
    rule: KeepRule,
}

impl Default for Resolution {
    fn default() -> Self {
        Self { min_width: 1, max_width: None, min_height: 1, max_height: None, rule: KeepRule::default() }
    }
}

impl Config for Resolution {
    fn build(self, build: &mut Build) -> Box<dyn Operator> {
        let sides = [("width", self.min_width, self.max_width), ("height", self.min_height, self.max_height)];
        let stats = sides.map(|(side, min, max)| Stat::whole(&format!("video_{side}"), side, min, max, build));
        filter(Size(build.settings.clone()), stats.into(), self.rule, build)
    }
}

struct Size(Settings);

impl Measure for Size {
    const RANK: u8 = 10;

    fn measure(&self, row: &mut Row, _: &[Stat], cx: &Context) -> Result<Vec<Vec<f64>>> {
        let clips = column::clips(row, &self.0, cx)?;
        column::each(&clips, |clip| clip.outline(cx).map(|it| vec![it.size.0 as f64, it.size.1 as f64])).collect()
    }
}
