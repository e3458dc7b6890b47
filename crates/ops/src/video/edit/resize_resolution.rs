use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tamis_core::{Build, Config, Context, Operator, Result};
use tamis_media::Edit;

use super::{Change, Draft, EditOptions};
use crate::video::clip::Clip;

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum KeepShape {
    Disable,
    Decrease,
    Increase,
}

/// Resizes clips whose width or height lies outside a range.
///
/// The shape is kept as far as the four bounds allow. Later steps see the new size, and the export encodes the clip.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct ResizeResolution {
    /// The least width.
    min_width: u64,
    /// The greatest width.
    max_width: Option<u64>,
    /// The least height.
    min_height: u64,
    /// The greatest height.
    max_height: Option<u64>,
    /// Where the bounds would change the shape, keep it by making one side smaller or larger than they allow.
    force_original_aspect_ratio: KeepShape,
    /// With `force_original_aspect_ratio`, make both sides multiples of this even number. They are always even.
    force_divisible_by: u32,
    #[serde(flatten)]
    options: EditOptions,
}

impl Default for ResizeResolution {
    fn default() -> Self {
        Self {
            min_width: 1,
            max_width: None,
            min_height: 1,
            max_height: None,
            force_original_aspect_ratio: KeepShape::Disable,
            force_divisible_by: 2,
            options: EditOptions::default(),
        }
    }
}

impl Config for ResizeResolution {
    fn build(self, build: &mut Build) -> Box<dyn Operator> {
        let shape = self.force_original_aspect_ratio;
        let step = if shape == KeepShape::Disable { 2 } else { self.force_divisible_by };
        build.require(step > 0 && step.is_multiple_of(2), "force_divisible_by", "an even number above 0");
        let sides = [("width", self.min_width, self.max_width), ("height", self.min_height, self.max_height)];
        let bounds = sides.map(|(side, min, max)| {
            let (key, least) = (format!("max_{side}"), min.max(step.into()));
            build.require(max.is_none_or(|max| max >= least), &key, format!("at least {least}"));
            [min as f64, max.map_or(f64::INFINITY, |max| max as f64)]
        });
        self.options.build(Bounds { bounds, shape, step: step.into() }, build)
    }
}

#[derive(Clone, Copy)]
struct Bounds {
    /// The least and the greatest width, and height.
    bounds: [[f64; 2]; 2],
    shape: KeepShape,
    step: f64,
}

impl Bounds {
    fn size(&self, (width, height): (usize, usize)) -> Option<[usize; 2]> {
        let (mut size, Self { bounds, step, .. }) = ([width as f64, height as f64], *self);
        let (ratio, is_within) = (size[0] / size[1], |side: f64, [min, max]: [f64; 2]| min <= side && side <= max);
        if is_within(size[0], bounds[0]) && is_within(size[1], bounds[1]) {
            return None;
        }
        let with_side = |axis: usize, side: f64| if axis == 0 { [side, side / ratio] } else { [side * ratio, side] };
        for (axis, [min, max]) in bounds.into_iter().enumerate() {
            if !is_within(size[axis], [min, max]) {
                size = with_side(axis, size[axis].clamp(min, max));
            }
        }
        for (side, [min, max]) in size.iter_mut().zip(bounds) {
            let raised = (side.max(min).trunc() / step).ceil() * step;
            *side = (raised.min(max) / step).trunc() * step;
        }
        if self.shape != KeepShape::Disable && size[0] / size[1] != ratio {
            let fixed = usize::from((size[0] / size[1] < ratio) == (self.shape == KeepShape::Increase));
            size = with_side(fixed, size[fixed]);
        }
        Some(size.map(|side| ((side / step).round_ties_even().max(1.0) * step) as usize))
    }
}

impl Change for Bounds {
    fn apply(&self, draft: Draft, cx: &Context) -> Result<Option<Clip>> {
        self.size(draft.video.size()).map(|[width, height]| draft.edited(&Edit::Scale(width, height), cx)).transpose()
    }
}
