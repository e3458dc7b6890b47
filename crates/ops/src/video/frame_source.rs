//! Gives a model its frames: those in a row's frame column, or else a sample of each clip.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tamis_core::{Build, Context, Error, Image, Result, Row, Settings, Value, key_of};
use tamis_media::{Picture, Source, Video};

use super::clip::Clip;
use super::column;
use super::frame::Frame;
use super::sampling::{Method, Sampling, Wishes};
use crate::Layout;

/// Frames decoded ahead, to be worked on side by side.
const WINDOW: usize = 8;

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default = "FrameOptions::<UNIFORM, COUNT>::default")]
pub struct FrameOptions<const UNIFORM: bool, const COUNT: usize = 3> {
    /// A column of extracted frames, or of image paths or bytes, to use in place of sampling.
    frame_field: Option<String>,
    /// Which frames to take from the clip.
    frame_sampling_method: Method,
    /// How many frames to take with `uniform`, and the most to take from `frame_field`.
    frame_num: usize,
}

impl<const UNIFORM: bool, const COUNT: usize> Default for FrameOptions<UNIFORM, COUNT> {
    fn default() -> Self {
        let frame_sampling_method = if UNIFORM { Method::Uniform } else { Method::AllKeyframes };
        Self { frame_field: None, frame_sampling_method, frame_num: COUNT }
    }
}

impl<const UNIFORM: bool, const COUNT: usize> FrameOptions<UNIFORM, COUNT> {
    /// For a model.
    pub fn build(self, build: &mut Build) -> FrameSource {
        Wishes::of(build).has_model.store(true, Relaxed);
        self.build_without_model(build)
    }

    pub fn build_without_model(self, build: &mut Build) -> FrameSource {
        let sampling = Sampling { method: self.frame_sampling_method, count: self.frame_num, window: 0.0 };
        FrameSource::new(self.frame_field, sampling, build)
    }
}

/// The frames of one video.
pub enum FrameSet {
    Of(Arc<Clip>, Vec<usize>),
    Images(Vec<Source>),
}

impl FrameSet {
    /// What column `key` holds for each video. A flat list is one video's.
    fn in_column(row: &Row, key: Option<&str>, settings: &Settings) -> Result<Vec<Self>> {
        let Some((key, column)) = key.and_then(|key| Some((key, row.get(key)?))) else { return Ok(Vec::new()) };
        let is_nested = column.items().iter().all(|item| matches!(item, Value::List(_) | Value::Null));
        let set = |list: &Value| match list.items().iter().map(Value::as_media).collect::<Option<Vec<Arc<Frame>>>>() {
            Some(frames) if !frames.is_empty() => {
                Ok(Self::Of(frames[0].clip.clone(), frames.iter().map(|frame| frame.number).collect()))
            }
            _ => list
                .items()
                .iter()
                .map(|item| column::source(item, key, row, settings))
                .collect::<Result<_>>()
                .map(Self::Images),
        };
        if is_nested { column.items().iter().map(set).collect() } else { set(&column).map(|set| vec![set]) }
    }

    /// The frames in column `key`, and the clips that they stand for. Extracted frames know their clips, whichever
    /// column those are in; images go with the video column.
    pub fn with_clips(row: &mut Row, key: Option<&str>, settings: &Settings) -> Result<(Vec<Self>, Vec<Arc<Clip>>)> {
        let sets = Self::in_column(row, key, settings)?;
        let own = sets.iter().map(|set| if let Self::Of(clip, _) = set { Some(clip.clone()) } else { None });
        let own = own.collect::<Option<Vec<_>>>().filter(|clips| !clips.is_empty());
        Ok((sets, own.map_or_else(|| column::clips_in(row, &settings.video_key, settings), Ok)?))
    }

    /// The key of what is computed from these frames with `how`. Nothing is remembered of images.
    pub fn key(&self, how: &impl Serialize, cx: &Context) -> Result<Option<u128>> {
        let Self::Of(clip, frames) = self else { return Ok(None) };
        Ok(Some(key_of(&(how, clip.open(cx)?.0.contents, frames))))
    }

    #[allow(clippy::len_without_is_empty)]
    pub fn len(&self) -> usize {
        match self {
            Self::Of(_, frames) => frames.len(),
            Self::Images(images) => images.len(),
        }
    }

    fn select(&self, places: impl Iterator<Item = usize>) -> Self {
        match self {
            Self::Of(clip, frames) => Self::Of(clip.clone(), places.map(|place| frames[place]).collect()),
            Self::Images(images) => Self::Images(places.map(|place| images[place].clone()).collect()),
        }
    }

    pub fn every(&self, stride: usize) -> Self {
        self.select((0..self.len()).step_by(stride))
    }

    /// At most `count` of the frames, evenly spread, with both ends.
    pub fn thinned(&self, count: usize) -> Self {
        let count = count.min(self.len());
        self.select((0..count).map(|place| place * (self.len() - 1) / (count - 1).max(1)))
    }

    /// Shows `visit` the pictures in order. Damaged ones are counted and left out; it is an error if all are.
    pub fn visit(&self, wishes: &Wishes, cx: &Context, mut visit: impl FnMut(Picture) -> Result<()>) -> Result<()> {
        let mut damaged = 0;
        let mut take = |picture: Option<Picture>| {
            damaged += usize::from(picture.is_none());
            picture.map_or(Ok(()), &mut visit)
        };
        match self {
            Self::Of(clip, frames) => clip.visit(frames, wishes, cx, |_, picture| take(picture))?,
            Self::Images(images) => {
                for (place, source) in images.iter().enumerate() {
                    let image =
                        Video::open(source.clone(), cx).map_err(|error| error.at(format!("frame image {place}")))?;
                    image.decode(&[0], cx).try_for_each(|decoded| take(decoded?.1.picture()))?;
                }
            }
        }
        cx.count("damaged_frames", damaged);
        if damaged == self.len() { Err(no_intact_frame()) } else { Ok(()) }
    }
}

pub fn no_intact_frame() -> Error {
    Error::row("the video is corrupt: none of the chosen frames can be decoded").hint("copy or download it again")
}

pub struct FrameSource {
    field: Option<String>,
    sampling: Sampling,
    pub wishes: Arc<Wishes>,
    pub settings: Settings,
}

impl FrameSource {
    pub fn new(field: Option<String>, sampling: Sampling, build: &mut Build) -> Self {
        build.require(sampling.count > 0, "frame_num", "at least 1");
        Layout::of(build.shared).lock().frame_columns.extend(field.clone());
        let wishes = Wishes::of(build);
        if field.is_none() {
            wishes.add(sampling);
        }
        Self { field, sampling, wishes, settings: build.settings.clone() }
    }

    pub fn sample(&self, clip: &Arc<Clip>, cx: &Context) -> Result<FrameSet> {
        let (video, frames) = clip.open(cx)?;
        Ok(FrameSet::Of(clip.clone(), self.sampling.frames(video, &frames)))
    }

    /// The frames for each video of the row.
    pub fn sets(&self, row: &mut Row, cx: &Context) -> Result<Vec<FrameSet>> {
        let (given, clips) = FrameSet::with_clips(row, self.field.as_deref(), &self.settings)?;
        // Frames that do not pair off with the videos would leave some of them unscored.
        if !given.is_empty() && given.len() >= clips.len() && given.iter().all(|set| set.len() > 0) {
            return Ok(given.iter().map(|set| set.thinned(self.sampling.count)).collect());
        }
        cx.count("rows_without_video", usize::from(clips.is_empty()));
        cx.count("rows_without_frame_field", usize::from(self.field.is_some()));
        column::each(&clips, |clip| self.sample(clip, cx)).collect()
    }

    /// `work` for each intact frame, with the help of idle threads.
    pub fn map<T: Send>(
        &self,
        set: &FrameSet,
        cx: &Context,
        work: impl Fn(&Image) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let (mut results, mut window) = (Vec::new(), Vec::new());
        let mut flush = |window: &mut Vec<Picture>| {
            cx.map(&std::mem::take(window), |picture| work(&picture.to_image()?)).map(|done| results.extend(done))
        };
        set.visit(&self.wishes, cx, |picture| {
            window.push(picture);
            if window.len() == WINDOW { flush(&mut window) } else { Ok(()) }
        })?;
        flush(&mut window)?;
        Ok(results)
    }
}
