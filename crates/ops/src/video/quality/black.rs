use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tamis_core::{Build, Config, Image, Operator};
use tamis_kernels::flow::Grey;
use tamis_kernels::quality::dark_share;

use super::{Check, Frames, share};
use crate::filter::KeepRule;

/// Drops clips that are mostly black.
///
/// Statistic `video_black_ratio`: the share of the sampled frames that are black.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct Black {
    /// Lowest share to keep.
    min_ratio: f64,
    /// Highest share to keep.
    max_ratio: f64,
    /// The brightest grey that counts as black, from 0 to 255.
    black_level: u8,
    /// A frame is black if this share of its pixels is.
    pixel_ratio: f64,
    #[serde(flatten)]
    frames: Frames,
    #[serde(flatten)]
    rule: KeepRule,
}

impl Default for Black {
    fn default() -> Self {
        Self {
            min_ratio: 0.0,
            max_ratio: 0.5,
            black_level: 25,
            pixel_ratio: 0.98,
            frames: Frames::default(),
            rule: KeepRule::default(),
        }
    }
}

impl Config for Black {
    fn build(self, build: &mut Build) -> Box<dyn Operator> {
        build.require(0.0 < self.pixel_ratio && self.pixel_ratio <= 1.0, "pixel_ratio", "above 0 and at most 1");
        let check = Darkness { level: self.black_level, pixel_ratio: self.pixel_ratio };
        super::build(check, ("ratio", self.min_ratio, self.max_ratio), self.frames, self.rule, build)
    }
}

#[derive(Serialize)]
struct Darkness {
    level: u8,
    pixel_ratio: f64,
}

impl Check for Darkness {
    const STAT: &str = "video_black_ratio";
    type OfFrame = bool;
    type Detail = ();

    fn of_frame(&self, image: &Image) -> bool {
        dark_share(&Grey::from_rgb(image), self.level) >= self.pixel_ratio
    }

    fn of_clip(&self, frames: Vec<bool>) -> (f64, ()) {
        (share(frames.into_iter()), ())
    }
}
