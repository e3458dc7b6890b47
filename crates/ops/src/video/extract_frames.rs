use std::path::PathBuf;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tamis_core::params::NoEffect;
use tamis_core::{Build, Config, Context, Operator, Outcome, Result, Row, Settings, Traits, Value, key_of};

use super::clip::Clip;
use super::column;
use super::frame::{Frame, FrameOutput};
use super::frame_source::no_intact_frame;
use super::sampling::{Method, Sampling, Wishes};
use crate::{Layout, MediaForm};

pub const DEFAULT_FIELD: &str = "video_frames";

/// Chooses frames for later steps, and puts a list of them for each video in `frame_field`.
///
/// Damaged frames are left out and counted. Frames are scored as decoded; they become JPEGs only if `frame_dir` is
/// given or `export_columns` names them. A column that is already filled is left alone.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct ExtractFrames {
    /// Which frames to take.
    frame_sampling_method: Method,
    /// How many frames to take with `uniform`.
    frame_num: usize,
    /// If above 0, `uniform` takes that many from each stretch of this many seconds.
    duration: f64,
    /// The column for the frames.
    frame_field: String,
    /// An older name for `frame_field`.
    frame_key: Option<String>,
    /// Export the frames, to this folder.
    frame_dir: Option<PathBuf>,
    /// Whether exported frames are paths or contents.
    output_format: MediaForm,
    legacy_split_by_text_token: NoEffect,
}

impl Default for ExtractFrames {
    fn default() -> Self {
        Self {
            frame_sampling_method: Method::AllKeyframes,
            frame_num: 3,
            duration: 0.0,
            frame_field: DEFAULT_FIELD.to_owned(),
            frame_key: None,
            frame_dir: None,
            output_format: MediaForm::Path,
            legacy_split_by_text_token: None,
        }
    }
}

impl Config for ExtractFrames {
    fn build(self, build: &mut Build) -> Box<dyn Operator> {
        build.require(self.frame_num > 0, "frame_num", "at least 1");
        build.require(self.duration == 0.0 || self.duration >= 0.001, "duration", "0, or at least 0.001");
        let sampling = Sampling { method: self.frame_sampling_method, count: self.frame_num, window: self.duration };
        let wishes = Wishes::of(build);
        wishes.add(sampling);
        let field = self.frame_key.unwrap_or(self.frame_field);
        let layout = Layout::of(build.shared);
        layout.lock().columns.insert(field.clone());
        layout.lock().frame_columns.insert(field.clone());
        let frame_dir = layout.lock().writes_to(self.frame_dir.map(|folder| build.host.output(folder)));
        let output = Arc::new(FrameOutput { frame_dir, as_bytes: self.output_format == MediaForm::Bytes });
        Box::new(Extract { sampling, field, output, wishes, settings: build.settings.clone() })
    }
}

struct Extract {
    sampling: Sampling,
    field: String,
    output: Arc<FrameOutput>,
    wishes: Arc<Wishes>,
    settings: Settings,
}

impl Extract {
    fn frames(&self, clip: &Arc<Clip>, cx: &Context) -> Result<Value> {
        let (video, frames) = clip.open(cx)?;
        let mut chosen = self.sampling.frames(video, &frames);
        // A splitter has decoded its clips already; any other video is tried here.
        if !clip.is_checked() {
            let intact = cx.remembered(Some(key_of(&("intact", video.contents, &chosen))), || {
                let mut intact = Vec::new();
                clip.visit(&chosen, &self.wishes, cx, |frame, picture| {
                    intact.extend(picture.map(|_| frame));
                    Ok(())
                })?;
                Ok(intact)
            })?;
            cx.count("damaged_frames", chosen.len() - intact.len());
            chosen = intact;
        }
        if chosen.is_empty() {
            return Err(no_intact_frame());
        }
        cx.count("frames", chosen.len());
        let frame = |number| Value::Media(Arc::new(Frame { clip: clip.clone(), number, output: self.output.clone() }));
        Ok(chosen.into_iter().map(frame).collect())
    }
}

impl Operator for Extract {
    fn traits(&self) -> Traits {
        Traits { heavy: true, ..Traits::default() }
    }

    fn process(&self, row: &mut Row, cx: &Context) -> Result<Outcome> {
        if row.get(&self.field).is_none_or(|filled| filled.items().iter().all(|list| list.items().is_empty())) {
            let clips = column::clips(row, &self.settings, cx)?;
            let frames = column::each(&clips, |clip| self.frames(clip, cx)).collect::<Result<Value>>()?;
            row.set(&self.field, frames)?;
        }
        Ok(Outcome::Keep)
    }
}
