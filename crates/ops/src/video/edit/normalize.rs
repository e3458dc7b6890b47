use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tamis_core::{Build, Config, Context, Operator, Result};
use tamis_media::{CutOptions, Edit, Fit, Quality};

use super::{Change, Draft, EditOptions};
use crate::video::clip::Clip;
use crate::video::clip_file::PRESETS;

#[derive(Clone, Copy, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum FitChoice {
    Pad,
    Crop,
    Stretch,
}

/// Has every clip written in one format, and in one size if that is given.
///
/// The format is MP4 with 8-bit 4:2:0 H.264 in BT.709: upright, progressive, with square pixels, and with HDR
/// tone-mapped. Sound is AAC. Frames keep their times. Later steps see the new pictures.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct Normalize {
    /// The width of every clip; even. Without it and `height`, each keeps its size.
    width: Option<usize>,
    /// The height of every clip; even.
    height: Option<usize>,
    /// What happens to a clip of another shape: it gains black bars, loses its edges, or is stretched.
    fit: FitChoice,
    /// x264's quality, from 0 (lossless) to 51.
    crf: f64,
    /// x264's speed, from `ultrafast` to `placebo`.
    preset: String,
    /// Leave out the sound.
    mute: bool,
    #[serde(flatten)]
    options: EditOptions,
}

impl Default for Normalize {
    fn default() -> Self {
        let (preset, options) = (Quality::default().preset, EditOptions::default());
        Self { width: None, height: None, fit: FitChoice::Pad, crf: 22.0, preset, mute: false, options }
    }
}

impl Config for Normalize {
    fn build(self, build: &mut Build) -> Box<dyn Operator> {
        for (key, side, other) in [("width", self.width, self.height), ("height", self.height, self.width)] {
            let is_side = |side: usize| side.is_multiple_of(2) && (2..=8192).contains(&side);
            build.require(side.is_none_or(is_side), key, "an even number from 2 to 8192");
            build.require(side.is_some() || other.is_none(), key, "given with the other side");
        }
        build.require((0.0..=51.0).contains(&self.crf), "crf", "from 0 to 51");
        build.require(PRESETS.contains(&&*self.preset), "preset", format!("one of {}", PRESETS.join(", ")));
        let fit = match self.fit {
            FitChoice::Pad => Fit::Pad,
            FitChoice::Crop => Fit::Crop,
            FitChoice::Stretch => Fit::Stretch,
        };
        let edit = Edit::Standard(self.width.zip(self.height).map(|size| (fit, size)));
        let encode = Some(Quality { preset: self.preset, crf: self.crf.to_string() });
        self.options.build_with(edit, CutOptions { mute: self.mute, encode }, build)
    }
}

impl Change for Edit {
    fn apply(&self, draft: Draft, cx: &Context) -> Result<Option<Clip>> {
        draft.edited(self, cx).map(Some)
    }
}
