//! What the filters for black, frozen, blurred and bordered clips share. By default they look at the same frames.

pub mod black;
pub mod blur;
pub mod borders;
pub mod frozen;

use serde::Serialize;
use serde::de::DeserializeOwned;
use tamis_core::{Build, Context, Image, Operator, Result, Row};
use tamis_kernels::flow::{Grey, resize_area};

use super::frame_source::{FrameOptions, FrameSet, FrameSource};
use super::sampling::{Method, Sampling};
use crate::filter::{KeepRule, Measure, Stat, filter};

/// These include the three that models take.
pub const FRAMES: usize = 9;

type Frames = FrameOptions<true, FRAMES>;

/// Frames evenly spread over the clip itself.
pub fn sample(count: usize, build: &mut Build) -> FrameSource {
    FrameSource::new(None, Sampling { method: Method::Uniform, count, window: 0.0 }, build)
}

/// What it serialises to is all that its finding depends on besides the frames.
pub trait Check: Serialize + Send + Sync + 'static {
    const STAT: &str;
    type OfFrame: Send;
    /// What it finds besides the statistic.
    type Detail: Serialize + DeserializeOwned;

    fn of_frame(&self, image: &Image) -> Self::OfFrame;

    /// There is at least one frame.
    fn of_clip(&self, frames: Vec<Self::OfFrame>) -> (f64, Self::Detail);
}

pub fn inspect<C: Check>(check: &C, frames: &FrameSource, set: &FrameSet, cx: &Context) -> Result<(f64, C::Detail)> {
    cx.remembered(set.key(&(C::STAT, check), cx)?, || {
        Ok(check.of_clip(frames.map(set, cx, |image| Ok(check.of_frame(image)))?))
    })
}

/// `image` in grey, reduced if its short side is over `side`.
fn reduced(image: &Image, side: usize) -> Grey {
    match image.width.min(image.height) {
        short if short > side => {
            Grey::from_rgb(&resize_area(image, image.width * side / short, image.height * side / short))
        }
        _ => Grey::from_rgb(image),
    }
}

fn share(flags: impl ExactSizeIterator<Item = bool>) -> f64 {
    let count = flags.len();
    flags.filter(|flag| *flag).count() as f64 / count as f64
}

/// A filter whose bounds are the parameters `min_<bound>` and `max_<bound>`.
fn build<C: Check>(
    check: C,
    (bound, min, max): (&str, f64, f64),
    frames: Frames,
    rule: KeepRule,
    build: &mut Build,
) -> Box<dyn Operator> {
    let stat = Stat::new(C::STAT, bound, min, Some(max), build);
    filter(Inspection { check, frames: frames.build_without_model(build) }, vec![stat], rule, build)
}

struct Inspection<C> {
    check: C,
    frames: FrameSource,
}

impl<C: Check> Measure for Inspection<C> {
    const RANK: u8 = 15;

    fn measure(&self, row: &mut Row, _: &[Stat], cx: &Context) -> Result<Vec<Vec<f64>>> {
        let measure = |set| inspect(&self.check, &self.frames, set, cx).map(|(value, _)| vec![value]);
        self.frames.sets(row, cx)?.iter().map(measure).collect()
    }
}
