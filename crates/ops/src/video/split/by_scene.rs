use std::cell::RefCell;
use std::ops::Range;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tamis_core::{Build, Config, Context, Error, Image, Operator, Result, key_of};
use tamis_kernels::scene::{ContentScorer, Detector, Features, Thumbnail, rows_read};
use tamis_media::{InPassing, Paired, Picture, Video};

use super::{Rule, SplitOptions, spans_from};

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[allow(clippy::enum_variant_names, reason = "recipes spell them so")]
enum Kind {
    #[default]
    ContentDetector,
    AdaptiveDetector,
    ThresholdDetector,
}

/// Splits videos into one clip per shot, with PySceneDetect's detectors.
///
/// `ContentDetector` cuts where hue, saturation and brightness jump. `AdaptiveDetector` compares that jump with the
/// frames around it, which suits fast camera moves. `ThresholdDetector` cuts at fades through black.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct ByScene {
    /// How cuts are found.
    detector: Kind,
    /// By default 27 for Content, 3 for Adaptive and 12 for Threshold.
    threshold: Option<f64>,
    /// The fewest frames between two cuts.
    min_scene_len: usize,
    /// Content and Adaptive: the weights of hue, saturation, brightness and edges; by default `[1, 1, 1, 0]`.
    weights: Option<[f64; 4]>,
    /// Content and Adaptive: weigh brightness alone.
    luma_only: Option<bool>,
    /// Content and Adaptive: how far edges are thickened; odd, and by default from the frame's size.
    kernel_size: Option<usize>,
    /// Adaptive: the frames on each side to compare with; by default 2.
    window_width: Option<usize>,
    /// Adaptive: the least jump that can be a cut; by default 15.
    min_content_val: Option<f64>,
    /// Threshold: moves the cut from the middle of a fade to its start (-1) or end (1).
    fade_bias: Option<f64>,
    /// Threshold: cut where a video that ends faded out began to fade.
    add_final_scene: Option<bool>,
    /// Threshold: 0 for fades to black, 1 for fades to white.
    method: Option<u8>,
    #[serde(flatten)]
    options: SplitOptions,
}

impl Default for ByScene {
    fn default() -> Self {
        Self {
            detector: Kind::default(),
            threshold: None,
            min_scene_len: 15,
            weights: None,
            luma_only: None,
            kernel_size: None,
            window_width: None,
            min_content_val: None,
            fade_bias: None,
            add_final_scene: None,
            method: None,
            options: SplitOptions::default(),
        }
    }
}

impl ByScene {
    fn check(&self, build: &mut Build) {
        let (adaptive, fades) = (self.detector == Kind::AdaptiveDetector, self.detector == Kind::ThresholdDetector);
        for (key, is_given, applies) in [
            ("weights", self.weights.is_some(), !fades),
            ("luma_only", self.luma_only.is_some(), !fades),
            ("kernel_size", self.kernel_size.is_some(), !fades),
            ("window_width", self.window_width.is_some(), adaptive),
            ("min_content_val", self.min_content_val.is_some(), adaptive),
            ("fade_bias", self.fade_bias.is_some(), fades),
            ("add_final_scene", self.add_final_scene.is_some(), fades),
            ("method", self.method.is_some(), fades),
        ] {
            if is_given && !applies {
                let error = Error::usage(format!("{:?} has no option `{key}`", self.detector));
                build.refuse(key, error.hint("remove it, or choose the `detector` that it belongs to"));
            }
        }
        build.require(self.threshold.is_none_or(|threshold| threshold >= 0.0), "threshold", "at least 0");
        let are_sound = |weights: [f64; 4]| weights != [0.0; 4] && weights.iter().all(|weight| *weight >= 0.0);
        build.require(self.weights.is_none_or(are_sound), "weights", "at least 0 each, and not all 0");
        let is_odd_side = |size: usize| size % 2 == 1 && (3..=255).contains(&size);
        build.require(self.kernel_size.is_none_or(is_odd_side), "kernel_size", "an odd number from 3 to 255");
        build.require(self.window_width.is_none_or(|it| (1..=1000).contains(&it)), "window_width", "from 1 to 1000");
        build.require(self.fade_bias.is_none_or(|bias| bias.abs() <= 1.0), "fade_bias", "from -1 to 1");
        build.require(self.method.is_none_or(|method| method <= 1), "method", "0 or 1");
    }
}

impl Config for ByScene {
    fn build(self, build: &mut Build) -> Box<dyn Operator> {
        self.check(build);
        let detector = match self.detector {
            Kind::ContentDetector => Detector::Content { threshold: self.threshold.unwrap_or(27.0) },
            Kind::AdaptiveDetector => Detector::Adaptive {
                threshold: self.threshold.unwrap_or(3.0),
                window_width: self.window_width.unwrap_or(2),
                min_content_val: self.min_content_val.unwrap_or(15.0),
            },
            Kind::ThresholdDetector => Detector::Threshold {
                threshold: self.threshold.unwrap_or(12.0),
                fade_bias: self.fade_bias.unwrap_or(0.0),
                add_final_scene: self.add_final_scene.unwrap_or(false),
                ceiling: self.method == Some(1),
            },
        };
        let luma = (self.luma_only == Some(true)).then_some([0.0, 0.0, 1.0, 0.0]);
        let weights = luma.or(self.weights).unwrap_or([1.0, 1.0, 1.0, 0.0]);
        let scorer = ContentScorer::new(weights, self.kernel_size);
        let scan_key = key_of(&(self.detector == Kind::ThresholdDetector, weights, self.kernel_size));
        self.options.build(Scenes { detector, scorer, scan_key, min_scene_len: self.min_scene_len }, build)
    }
}

struct Scenes {
    detector: Detector,
    scorer: ContentScorer,
    scan_key: u128,
    min_scene_len: usize,
}

impl Rule for Scenes {
    const READS_FRAMES: bool = true;

    fn scan_key(&self) -> u128 {
        self.scan_key
    }

    fn scan(&self, video: &Video, frames: &[usize], more: InPassing<f64>, cx: &Context) -> Result<Vec<Paired<f64>>> {
        thread_local! {
            static CANVAS: RefCell<Image> = const { RefCell::new(Image { width: 0, height: 0, rgb: Vec::new() }) };
        }
        let rows = rows_read(video.size().0, video.size().1);
        let thumbnail = |picture: &Picture| {
            CANVAS.with_borrow_mut(|image| picture.paint_rows(&rows, image).map(|()| Thumbnail::new(image)))
        };
        if matches!(self.detector, Detector::Threshold { .. }) {
            return video.map_pairs(frames, more, cx, thumbnail, |_, frame| frame.brightness());
        }
        let features = |picture: &Picture| thumbnail(picture).map(|thumbnail| self.scorer.features(thumbnail));
        let score = |before: Option<&Features>, after: &Features| before.map_or(0.0, |it| self.scorer.score(it, after));
        video.map_pairs(frames, more, cx, features, score)
    }

    fn likely_starts(&self, value: f64, frames_since: usize) -> bool {
        let least = match self.detector {
            Detector::Content { threshold } => threshold,
            Detector::Adaptive { min_content_val, .. } => min_content_val,
            Detector::Threshold { .. } => f64::INFINITY,
        };
        value >= least && frames_since >= self.min_scene_len
    }

    fn spans(&self, video: &Video, frames: &Range<usize>, values: &[f64]) -> Vec<Range<usize>> {
        let timeline = video.timeline();
        let position = |frame| (timeline.duration(&(frames.start..frame)) * timeline.fps()).round_ties_even() as i64;
        let cuts = self.detector.cuts(values, &frames.clone().map(position).collect::<Vec<_>>(), self.min_scene_len);
        spans_from(&[0].into_iter().chain(cuts).map(|cut| frames.start + cut).collect::<Vec<_>>(), frames.end)
    }
}
