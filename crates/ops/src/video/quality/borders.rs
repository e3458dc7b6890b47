use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tamis_core::{Build, Config, Image, Operator};
use tamis_kernels::flow::Grey;
use tamis_kernels::quality::LitLines;

use super::{Check, Frames};
use crate::filter::KeepRule;

/// Keeps clips by how much of the frame their black bars take.
///
/// Statistic `video_black_border_ratio`: that share. A bar is black in every sampled frame and ends in a straight
/// edge, so a night sky is none. `video_crop_black_borders_mapper` crops bars off.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct BlackBorder {
    /// Lowest share to keep.
    min_ratio: f64,
    /// Highest share to keep.
    max_ratio: f64,
    #[serde(flatten)]
    borders: Borders,
    #[serde(flatten)]
    frames: Frames,
    #[serde(flatten)]
    rule: KeepRule,
}

impl Default for BlackBorder {
    fn default() -> Self {
        Self {
            min_ratio: 0.0,
            max_ratio: 0.1,
            borders: Borders::default(),
            frames: Frames::default(),
            rule: KeepRule::default(),
        }
    }
}

impl Config for BlackBorder {
    fn build(self, build: &mut Build) -> Box<dyn Operator> {
        super::build(self.borders, ("ratio", self.min_ratio, self.max_ratio), self.frames, self.rule, build)
    }
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct Borders {
    /// The brightest grey that a bar may have, from 0 to 255.
    black_level: u8,
}

impl Default for Borders {
    fn default() -> Self {
        Self { black_level: 12 }
    }
}

impl Check for Borders {
    const STAT: &str = "video_black_border_ratio";
    type OfFrame = LitLines;
    /// The left, top, width and height of the picture.
    type Detail = [usize; 4];

    fn of_frame(&self, image: &Image) -> LitLines {
        LitLines::new(&Grey::from_rgb(image), self.black_level)
    }

    fn of_clip(&self, frames: Vec<LitLines>) -> (f64, [usize; 4]) {
        let size = frames[0].size();
        let lines = frames.into_iter().filter(|lines| lines.size() == size).reduce(LitLines::merged);
        let picture = lines.expect("the first has its own size").picture();
        (1.0 - (picture[2] * picture[3]) as f64 / (size.0 * size.1) as f64, picture)
    }
}
