//! The filters on sounds.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tamis_core::{Build, Config, Context, Operator, Result, Row, Settings, key_of};
use tamis_media::{Source, audio};

use crate::files::SizeRange;
use crate::filter::{KeepRule, Measure, Stat, filter};

/// A statistic of a file and of the seconds that it decodes to.
struct Facts(Settings, fn(&Source, f64) -> Result<f64>);

impl Measure for Facts {
    const RANK: u8 = 15;

    fn column(settings: &Settings) -> &str {
        &settings.audio_key
    }

    fn measure(&self, row: &mut Row, _: &[Stat], cx: &Context) -> Result<Vec<Vec<f64>>> {
        super::each(row, &self.0, cx, |source| {
            let key = source.stamp().map(|stamp| key_of(&("sound", stamp)));
            Ok(vec![self.1(source, cx.remembered(key, || audio::duration(source, cx))?)?])
        })
    }
}

/// Keeps sounds by their length.
///
/// Statistic `audio_duration`: the seconds that the file decodes to, whatever its header says.
#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct Duration {
    /// Shortest sound to keep, in seconds.
    min_duration: f64,
    /// Longest sound to keep, in seconds.
    max_duration: Option<f64>,
    #[serde(flatten)]
    rule: KeepRule,
}

impl Config for Duration {
    fn build(self, build: &mut Build) -> Box<dyn Operator> {
        let stat = Stat::new("audio_duration", "duration", self.min_duration, self.max_duration, build);
        filter(Facts(build.settings.clone(), |_, seconds| Ok(seconds)), vec![stat], self.rule, build)
    }
}

/// Keeps sounds by the size of their files.
///
/// Statistic `audio_sizes`, in bytes. A file that does not decode fails.
#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct Size {
    #[serde(flatten)]
    range: SizeRange,
    #[serde(flatten)]
    rule: KeepRule,
}

impl Config for Size {
    fn build(self, build: &mut Build) -> Box<dyn Operator> {
        let facts = Facts(build.settings.clone(), |source, _| Ok(source.size()? as f64));
        filter(facts, vec![self.range.stat("audio_sizes", build)], self.rule, build)
    }
}
