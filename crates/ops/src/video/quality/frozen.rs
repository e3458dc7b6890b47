use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tamis_core::{Build, Config, Image, Operator};
use tamis_kernels::flow::Grey;
use tamis_kernels::quality::largest_change;

use super::{Check, Frames, reduced, share};
use crate::filter::KeepRule;

/// Drops clips whose picture stands still, such as slides.
///
/// Statistic `video_frozen_ratio`: the share of the sampled frames that look like the one before, in every place. A
/// small thing that moves before a fixed camera is enough to count as a change. One frame alone scores 1.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct Frozen {
    /// Lowest share to keep.
    min_ratio: f64,
    /// Highest share to keep.
    max_ratio: f64,
    /// The most that a small patch may change, from 0 to 255, by noise and compression alone.
    noise_level: u8,
    #[serde(flatten)]
    frames: Frames,
    #[serde(flatten)]
    rule: KeepRule,
}

impl Default for Frozen {
    fn default() -> Self {
        Self { min_ratio: 0.0, max_ratio: 0.5, noise_level: 6, frames: Frames::default(), rule: KeepRule::default() }
    }
}

impl Config for Frozen {
    fn build(self, build: &mut Build) -> Box<dyn Operator> {
        super::build(
            Stillness(self.noise_level),
            ("ratio", self.min_ratio, self.max_ratio),
            self.frames,
            self.rule,
            build,
        )
    }
}

/// Patches along the short side.
const PATCHES: usize = 24;

#[derive(Serialize)]
struct Stillness(u8);

impl Check for Stillness {
    const STAT: &str = "video_frozen_ratio";
    type OfFrame = Grey;
    type Detail = ();

    fn of_frame(&self, image: &Image) -> Grey {
        reduced(image, PATCHES)
    }

    fn of_clip(&self, frames: Vec<Grey>) -> (f64, ()) {
        let same = frames.windows(2).map(|pair| largest_change(&pair[0], &pair[1]) <= self.0);
        (if frames.len() == 1 { 1.0 } else { share(same) }, ())
    }
}
