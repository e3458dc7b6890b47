use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tamis_core::params::OneOrMany;
use tamis_core::{Build, Config, Context, Error, META, Operator, Result, Row, Settings, Value, key_of};
use tamis_kernels::flow::{self, Expansion, Farneback, Flow, Grey};
use tamis_media::Picture;

use super::clip::Clip;
use super::frame_source::{FrameSet, no_intact_frame};
use super::sampling::{self, Wishes};
use crate::Layout;
use crate::filter::{KeepRule, Measure, Stat, filter};

/// OpenCV's `OPTFLOW_FARNEBACK_GAUSSIAN`.
const GAUSSIAN: u32 = 256;
/// The most vectors that `if_output_optical_flow` puts in a row; each takes about 100 bytes until it is written.
const MAX_OUTPUT_VECTORS: usize = 10_000_000;

/// Keeps clips by how much moves in them.
///
/// Statistic `video_motion_score`: the mean length in pixels of Farneback's optical flow between frames 0, 1, s, 2s…,
/// where s is the frame rate divided by `sampling_fps`. It grows with the resolution unless `size` or `relative` is
/// given. A clip of one frame scores 0.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct Motion {
    /// Lowest score to keep.
    min_score: f64,
    /// Highest score to keep.
    max_score: Option<f64>,
    /// Frames compared each second.
    sampling_fps: f64,
    /// Resize first: the short edge, or the short and long edges.
    size: OneOrMany<usize>,
    /// Scale down so that the long edge is at most this.
    max_size: Option<usize>,
    /// Round both edges down to a multiple of this.
    divisible: usize,
    /// Divide the score by the frame's diagonal.
    relative: bool,
    /// Compare the frames in this column. If it has fewer than two, the clip itself is measured.
    frame_field: Option<String>,
    /// The frame rate of `frame_field`, so that `sampling_fps` applies to it too.
    original_fps: Option<f64>,
    /// Put each pair's flow, as rows of `[dx, dy]`, in `__dj__meta__`.
    if_output_optical_flow: bool,
    /// Its key there.
    optical_flow_key: String,
    /// The scale from one level of the pyramid to the next.
    pyr_scale: f64,
    /// Levels of the pyramid below the full size.
    levels: usize,
    /// The side of the averaging window.
    winsize: usize,
    /// Refinements at each level.
    iterations: usize,
    /// The reach of the polynomial fit.
    poly_n: usize,
    /// The width of the fit's Gaussian.
    poly_sigma: f64,
    /// 0 for a box window, 256 for a Gaussian one.
    flags: u32,
    #[serde(flatten)]
    rule: KeepRule,
}

impl Default for Motion {
    fn default() -> Self {
        let Farneback { pyr_scale, levels, winsize, iterations, poly_n, poly_sigma, .. } = Farneback::default();
        Self {
            min_score: 0.25,
            max_score: None,
            sampling_fps: 2.0,
            size: OneOrMany::default(),
            max_size: None,
            divisible: 1,
            relative: false,
            frame_field: None,
            original_fps: None,
            if_output_optical_flow: false,
            optical_flow_key: "video_optical_flow".to_owned(),
            pyr_scale,
            levels,
            winsize,
            iterations,
            poly_n,
            poly_sigma,
            flags: 0,
            rule: KeepRule::default(),
        }
    }
}

impl Config for Motion {
    fn build(mut self, build: &mut Build) -> Box<dyn Operator> {
        let Self { pyr_scale, levels, winsize, iterations, poly_n, poly_sigma, .. } = self;
        let size = std::mem::take(&mut self.size).into_vec();
        let is_edge = |edge: &usize| (1..=8192).contains(edge);
        build.require(size.len() <= 2 && size.iter().all(is_edge), "size", "one or two numbers from 1 to 8192");
        build.require(self.max_size != Some(0), "max_size", "at least 1");
        build.require(is_edge(&self.divisible), "divisible", "from 1 to 8192");
        build.require(self.sampling_fps > 0.0, "sampling_fps", "above 0");
        build.require(self.original_fps.is_none_or(|fps| fps > 0.0), "original_fps", "above 0");
        build.require(0.0 < pyr_scale && pyr_scale < 1.0, "pyr_scale", "between 0 and 1");
        build.require(levels <= 32, "levels", "at most 32");
        build.require((2..=255).contains(&winsize), "winsize", "from 2 to 255");
        build.require((1..=100).contains(&iterations), "iterations", "from 1 to 100");
        build.require((1..=31).contains(&poly_n), "poly_n", "from 1 to 31");
        build.require(poly_sigma >= 0.0, "poly_sigma", "at least 0");
        build.require(matches!(self.flags, 0 | GAUSSIAN), "flags", "0 or 256");
        Layout::of(build.shared).lock().frame_columns.extend(self.frame_field.clone());
        Wishes::of(build).rates.lock().extend(self.frame_field.is_none().then_some(self.sampling_fps));

        let stat = Stat::new("video_motion_score", "score", self.min_score, self.max_score, build);
        let method =
            Farneback { pyr_scale, levels, winsize, iterations, poly_n, poly_sigma, gaussian: self.flags == GAUSSIAN };
        let rule = std::mem::take(&mut self.rule);
        let sizing = (&size, self.max_size, self.divisible, self.relative);
        let key = key_of(&("motion", sizing, pyr_scale, levels, winsize, iterations, poly_n, poly_sigma, self.flags));
        let meter =
            Meter { config: self, key, size, method, wishes: Wishes::of(build), settings: build.settings.clone() };
        filter(meter, vec![stat], rule, build)
    }
}

struct Meter {
    config: Motion,
    /// A hash of all that the score of some frames depends on.
    key: u128,
    size: Vec<usize>,
    method: Farneback,
    wishes: Arc<Wishes>,
    settings: Settings,
}

/// A pair's score, and its flow if that is to be output.
type Pair = (f64, Option<Flow>);

impl Meter {
    fn resized(&self, width: usize, height: usize) -> (usize, usize) {
        let (short, long) = (width.min(height), width.max(height));
        let (mut short, mut long) = match self.size[..] {
            [edge] => (edge, edge * long / short),
            [a, b] => (a.min(b), a.max(b)),
            _ => (short, long),
        };
        if let Some(most) = self.config.max_size.filter(|most| long > *most) {
            (short, long) = (most * short / long, most);
        }
        let [short, long] = [short, long].map(|edge| (edge / self.config.divisible).max(1) * self.config.divisible);
        if width <= height { (short, long) } else { (long, short) }
    }

    fn expand(&self, picture: &Picture, vectors: &AtomicUsize) -> Result<Expansion> {
        let mut image = picture.to_image()?;
        let (width, height) = self.resized(image.width, image.height);
        if self.config.if_output_optical_flow && vectors.fetch_add(width * height, Relaxed) > MAX_OUTPUT_VECTORS {
            let error =
                Error::row(format!("the optical flow has over {MAX_OUTPUT_VECTORS} vectors, too many for a row"));
            return Err(error.hint("lower `size` or `sampling_fps`"));
        }
        if (width, height) != (image.width, image.height) {
            image = flow::resize_area(&image, width, height);
        }
        Ok(self.method.expand(&Grey::from_rgb(&image)))
    }

    fn compare(&self, before: Option<&Expansion>, after: &Expansion) -> Option<Pair> {
        let size = |frame: &Expansion| (frame.width(), frame.height());
        let flow = self.method.flow(before.filter(|before| size(before) == size(after))?, after);
        let unit = if self.config.relative { (flow.width as f64).hypot(flow.height as f64) } else { 1.0 };
        Some((flow.mean_magnitude() / unit, self.config.if_output_optical_flow.then_some(flow)))
    }

    fn own_frames(&self, clip: &Arc<Clip>, cx: &Context) -> Result<FrameSet> {
        let (video, frames) = clip.open(cx)?;
        Ok(FrameSet::Of(clip.clone(), sampling::at_rate(video, &frames, self.config.sampling_fps)))
    }

    fn pairs(&self, set: &FrameSet, cx: &Context) -> Result<Vec<Pair>> {
        let (mut pairs, vectors) = (Vec::new(), AtomicUsize::new(0));
        let expand = |picture: &Picture| self.expand(picture, &vectors);
        if let FrameSet::Of(clip, frames) = set
            && frames.len() > 1
        {
            let (video, wished) = (clip.open(cx)?.0, clip.wished(&self.wishes, cx)?);
            let keep = |frame, decoded: &_, _: Option<&_>| {
                if wished.binary_search(&frame).is_ok() {
                    clip.keep(frame, decoded);
                }
            };
            for paired in video.map_pairs(frames, (&wished, &keep), cx, expand, |a, b| self.compare(a, b))? {
                match paired {
                    tamis_media::Paired::Value(pair) => pairs.extend(pair),
                    _ => cx.count("damaged_frames", 1),
                }
            }
        } else {
            let mut before = None;
            set.visit(&self.wishes, cx, |picture| {
                let after = expand(&picture)?;
                pairs.extend(self.compare(before.as_ref(), &after));
                before = Some(after);
                Ok(())
            })?;
        }
        if pairs.is_empty() && set.len() > 1 { Err(no_intact_frame()) } else { Ok(pairs) }
    }
}

impl Measure for Meter {
    const RANK: u8 = 20;

    fn measure(&self, row: &mut Row, _: &[Stat], cx: &Context) -> Result<Vec<Vec<f64>>> {
        let stride = self.config.original_fps.map_or(1, |fps| sampling::stride(fps, self.config.sampling_fps));
        let (given, clips) = FrameSet::with_clips(row, self.config.frame_field.as_deref(), &self.settings)?;
        let mut sets: Vec<_> = given.iter().map(|set| set.every(stride)).collect();
        sets.resize_with(sets.len().max(clips.len()), || FrameSet::Images(Vec::new()));
        cx.count("rows_without_video", usize::from(sets.is_empty()));

        let (mut scores, mut flows) = (Vec::new(), Vec::new());
        for (place, set) in sets.into_iter().enumerate() {
            let set = match clips.get(place) {
                _ if set.len() >= 2 => set,
                Some(clip) => self.own_frames(clip, cx)?,
                None => return Err(Error::row("motion needs two frames or the video, and the row has neither")),
            };
            let key = set.key(&self.key, cx)?.filter(|_| !self.config.if_output_optical_flow);
            scores.push(vec![cx.remembered(key, || {
                let pairs = self.pairs(&set, cx)?;
                flows.push(pairs.iter().filter_map(|(_, flow)| flow.as_ref()).map(vectors).collect());
                Ok(pairs.iter().fold(0.0, |sum, (score, _)| sum + score) / pairs.len().max(1) as f64)
            })?]);
        }
        if self.config.if_output_optical_flow {
            row.object(META)?.insert(self.config.optical_flow_key.clone(), flows);
        }
        Ok(scores)
    }
}

fn vectors(flow: &Flow) -> Value {
    let row = |y| flow.row(y).iter().map(|vector| Value::from_iter(vector.map(f64::from))).collect::<Value>();
    (0..flow.height).map(row).collect()
}
