use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tamis_core::{Build, Config, Context, Operator, Result, Row, Settings};

use super::column;
use crate::filter::{KeepRule, Measure, Stat, filter};

/// Keeps clips by their length.
///
/// Statistic `video_duration`: seconds from the start of the first frame to the end of the last.
#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct Duration {
    /// Shortest clip to keep, in seconds.
    min_duration: f64,
    /// Longest clip to keep, in seconds.
    max_duration: Option<f64>,
    #[serde(flatten)]
    rule: KeepRule,
}

impl Config for Duration {
    fn build(self, build: &mut Build) -> Box<dyn Operator> {
        let stat = Stat::new("video_duration", "duration", self.min_duration, self.max_duration, build);
        filter(Seconds(build.settings.clone()), vec![stat], self.rule, build)
    }
}

struct Seconds(Settings);

impl Measure for Seconds {
    const RANK: u8 = 10;

    fn measure(&self, row: &mut Row, _: &[Stat], cx: &Context) -> Result<Vec<Vec<f64>>> {
        let clips = column::clips(row, &self.0, cx)?;
        column::each(&clips, |clip| clip.outline(cx).map(|it| vec![it.seconds])).collect()
    }
}
