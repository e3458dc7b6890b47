use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tamis_core::{Build, Config, Context, Operator, Result, Row, Settings};

use super::column;
use super::ratio::{Ratio, RatioRange};
use crate::filter::{KeepRule, Measure, Stat, filter};

/// Keeps clips by their shape.
///
/// Statistic `video_aspect_ratios`: the width in pixels over the height, as shown, after rotation.
#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct AspectRatio {
    #[serde(flatten)]
    range: RatioRange,
    #[serde(flatten)]
    rule: KeepRule,
}

impl Config for AspectRatio {
    fn build(self, build: &mut Build) -> Box<dyn Operator> {
        let [min, max] = self.range.build(build).map(Ratio::value);
        let stat = Stat::new("video_aspect_ratios", "ratio", min, Some(max), build);
        filter(Shape(build.settings.clone()), vec![stat], self.rule, build)
    }
}

struct Shape(Settings);

impl Measure for Shape {
    const RANK: u8 = 10;

    fn measure(&self, row: &mut Row, _: &[Stat], cx: &Context) -> Result<Vec<Vec<f64>>> {
        let clips = column::clips(row, &self.0, cx)?;
        column::each(&clips, |clip| clip.outline(cx).map(|it| vec![it.size.0 as f64 / it.size.1 as f64])).collect()
    }
}
