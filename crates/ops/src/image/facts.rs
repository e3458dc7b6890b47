//! The filters on images that need no model.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tamis_core::{Build, Config, Context, Operator, Result, Row, Settings};
use tamis_media::Source;

use super::glance::glance;
use super::still::{Still, each_file};
use crate::files::SizeRange;
use crate::filter::{KeepRule, Measure, Stat, filter};

/// Statistics from an image's width, height and bytes.
struct Facts(Settings, fn([f64; 3]) -> Vec<f64>);

impl Measure for Facts {
    const RANK: u8 = 10;

    fn column(settings: &Settings) -> &str {
        &settings.image_key
    }

    fn measure(&self, row: &mut Row, _: &[Stat], cx: &Context) -> Result<Vec<Vec<f64>>> {
        each_file(row, &self.0, cx, |source| {
            let known = if let Source::File(path) = source { glance(path) } else { None };
            let read = || Still::open(source).map(|still| (still.size, still.bytes.len() as u64));
            let ((width, height), bytes) = known.map_or_else(read, Ok)?;
            Ok(self.1([width.into(), height.into(), bytes as f64]))
        })
    }
}

/// Keeps images by their size in pixels.
///
/// Statistics `image_width` and `image_height`: as shown, after EXIF rotation.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct Shape {
    /// Narrowest image to keep.
    min_width: u64,
    /// Widest image to keep.
    max_width: Option<u64>,
    /// Lowest image to keep.
    min_height: u64,
    /// Tallest image to keep.
    max_height: Option<u64>,
    #[serde(flatten)]
    rule: KeepRule,
}

impl Default for Shape {
    fn default() -> Self {
        Self { min_width: 1, max_width: None, min_height: 1, max_height: None, rule: KeepRule::default() }
    }
}

impl Config for Shape {
    fn build(self, build: &mut Build) -> Box<dyn Operator> {
        let width = Stat::whole("image_width", "width", self.min_width, self.max_width, build);
        let height = Stat::whole("image_height", "height", self.min_height, self.max_height, build);
        let facts = Facts(build.settings.clone(), |[width, height, _]| vec![width, height]);
        filter(facts, vec![width, height], self.rule, build)
    }
}

/// Keeps images by how wide they are for their height.
///
/// Statistic `aspect_ratios`: width over height, after EXIF rotation.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct AspectRatio {
    /// Lowest ratio to keep.
    min_ratio: f64,
    /// Highest ratio to keep.
    max_ratio: f64,
    #[serde(flatten)]
    rule: KeepRule,
}

impl Default for AspectRatio {
    fn default() -> Self {
        Self { min_ratio: 0.333, max_ratio: 3.0, rule: KeepRule::default() }
    }
}

impl Config for AspectRatio {
    fn build(self, build: &mut Build) -> Box<dyn Operator> {
        let stat = Stat::new("aspect_ratios", "ratio", self.min_ratio, Some(self.max_ratio), build);
        let facts = Facts(build.settings.clone(), |[width, height, _]| vec![width / height]);
        filter(facts, vec![stat], self.rule, build)
    }
}

/// Keeps images by the size of their files.
///
/// Statistic `image_sizes`, in bytes.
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
        let facts = Facts(build.settings.clone(), |[.., bytes]| vec![bytes]);
        filter(facts, vec![self.range.stat("image_sizes", build)], self.rule, build)
    }
}
