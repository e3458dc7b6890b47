use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tamis_core::{Build, Config, Context, Operator, Result};
use tamis_media::Edit;

use super::{Change, Draft, EditOptions};
use crate::video::clip::Clip;
use crate::video::frame_source::FrameSource;
use crate::video::quality::borders::Borders;
use crate::video::quality::{FRAMES, inspect, sample};

/// Crops black bars off clips, as `video_black_border_filter` finds them.
///
/// Later steps see the cropped picture, and the export encodes the clip. One without bars stays as it is.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct CropBorders {
    #[serde(flatten)]
    borders: Borders,
    /// Leave a clip alone if its bars take less than this share of the frame.
    min_ratio: f64,
    /// How many frames to look at, evenly spread.
    frame_num: usize,
    #[serde(flatten)]
    options: EditOptions,
}

impl Default for CropBorders {
    fn default() -> Self {
        Self { borders: Borders::default(), min_ratio: 0.02, frame_num: FRAMES, options: EditOptions::default() }
    }
}

impl Config for CropBorders {
    fn build(self, build: &mut Build) -> Box<dyn Operator> {
        build.require((0.0..=1.0).contains(&self.min_ratio), "min_ratio", "from 0 to 1");
        let frames = sample(self.frame_num, build);
        self.options.build(Crop { borders: self.borders, min_ratio: self.min_ratio, frames }, build)
    }
}

struct Crop {
    borders: Borders,
    min_ratio: f64,
    frames: FrameSource,
}

impl Change for Crop {
    fn apply(&self, draft: Draft, cx: &Context) -> Result<Option<Clip>> {
        let (share, picture) = inspect(&self.borders, &self.frames, &self.frames.sample(draft.clip, cx)?, cx)?;
        (share > 0.0 && share >= self.min_ratio).then(|| draft.edited(&Edit::Crop(picture), cx)).transpose()
    }
}
