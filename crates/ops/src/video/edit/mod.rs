//! What the steps that change a clip share. The change stays with the reference, and the export encodes once.

pub mod crop_borders;
pub mod ffmpeg_filter;
pub mod normalize;
pub mod resize_aspect_ratio;
pub mod resize_resolution;
pub mod trim_fades;

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tamis_core::{Build, Context, Operator, Outcome, Result, Row, STATS, Settings, Traits, Value};
use tamis_media::{CutOptions, Edit, Source, Video};

use super::clip::{Clip, Span};
use super::clip_file::ClipOutput;
use super::column;
use super::split::{CLIP_FIELDS, SOURCE_FILES, source_name};
use crate::Layout;

#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct EditOptions {
    /// The folder for the changed clips; by default an earlier step's, or `<export>.clips`.
    save_dir: Option<PathBuf>,
}

pub trait Change: Send + Sync + 'static {
    /// The new clip; `None` if this one is as it should be.
    fn apply(&self, draft: Draft, cx: &Context) -> Result<Option<Clip>>;
}

/// A clip, and the ways to make another of it.
pub struct Draft<'a> {
    pub clip: &'a Arc<Clip>,
    pub video: &'a Arc<Video>,
    pub frames: Range<usize>,
    /// How the new one is to be written.
    pub output: ClipOutput,
}

impl Draft<'_> {
    pub fn edited(self, edit: &Edit, cx: &Context) -> Result<Clip> {
        let (video, frames) = (self.video.edit(edit, cx)?.into(), self.frames.clone());
        Ok(self.finish(&video, frames))
    }

    pub fn trimmed(self, frames: Range<usize>) -> Clip {
        let video = self.video;
        self.finish(video, frames)
    }

    fn finish(self, video: &Arc<Video>, frames: Range<usize>) -> Clip {
        let is_same_span = self.clip.span.is_some() && frames == self.frames;
        let id = if is_same_span { self.clip.id } else { self.clip.id_of_part(self.video, &frames) };
        let span = Span { frames, is_checked: self.clip.is_checked(), output: self.output.into() };
        let clip = self.clip.part(video, id, self.clip.row_mates, span);
        clip.keep_frames_of(self.clip);
        clip
    }
}

impl EditOptions {
    pub fn build(self, change: impl Change, build: &mut Build) -> Box<dyn Operator> {
        self.build_with(change, CutOptions::default(), build)
    }

    pub fn build_with(self, change: impl Change, options: CutOptions, build: &mut Build) -> Box<dyn Operator> {
        let (layout, settings) = (Layout::of(build.shared), build.settings.clone());
        let mut layout = layout.lock();
        let added = (layout.row_per_clip != Some(true)).then(|| SOURCE_FILES.to_owned());
        layout.columns.extend(added.into_iter().chain([settings.video_key.clone()]));
        let save_dir = layout.writes_to(self.save_dir.map(|folder| build.host.output(folder)));
        let output = ClipOutput { save_dir, as_bytes: false, options, store: settings.store.clone() };
        Box::new(Editor { change, output, measured: layout.stats.clone(), settings })
    }
}

struct Editor<C> {
    change: C,
    output: ClipOutput,
    /// The statistics of earlier steps.
    measured: BTreeSet<String>,
    settings: Settings,
}

impl<C: Change> Editor<C> {
    fn changed(&self, clip: &Arc<Clip>, cx: &Context) -> Result<Arc<Clip>> {
        let ((video, frames), mut output) = (clip.open(cx)?, self.output.after(clip));
        output.as_bytes |= clip.span.is_none() && matches!(clip.source, Source::Bytes(_));
        let changed = self.change.apply(Draft { clip, video, frames, output }, cx)?;
        cx.count("clips_changed", usize::from(changed.is_some()));
        Ok(changed.map_or_else(|| clip.clone(), Arc::new))
    }
}

/// Moves the ends that a clip's row names by what was trimmed off.
fn follow_trim(row: &mut Row, old: &Clip, new: &Clip, cx: &Context) -> Result<()> {
    let ((video, before), (_, after)) = (old.open(cx)?, new.open(cx)?);
    let [id, _, start, end, start_s, end_s] = CLIP_FIELDS;
    if new.made.is_some() || before == after {
        return Ok(());
    }
    if row.get(id).is_some_and(|id| id.as_str() == Some(&format!("{:016x}", old.id))) {
        row.set(id, format!("{:016x}", new.id))?;
    }
    for (frame, seconds, from, to) in [(start, start_s, before.start, after.start), (end, end_s, before.end, after.end)]
    {
        let number = |key| row.get(key).and_then(|value| value.as_f64());
        if let (Some(old_frame), Some(old_seconds)) = (number(frame), number(seconds)) {
            row.set(frame, old_frame as i64 - from as i64 + to as i64)?;
            row.set(seconds, old_seconds - video.timeline().seconds(from) + video.timeline().seconds(to))?;
        }
    }
    Ok(())
}

impl<C: Change> Operator for Editor<C> {
    fn traits(&self) -> Traits {
        Traits { heavy: true, ..Traits::default() }
    }

    fn process(&self, row: &mut Row, cx: &Context) -> Result<Outcome> {
        let old = column::clips(row, &self.settings, cx)?;
        let new = column::each(&old, |clip| self.changed(clip, cx)).collect::<Result<Vec<_>>>()?;
        let is_clip = row.get("clip_id").is_some();
        if !is_clip && row.get(SOURCE_FILES).is_none_or(|sources| sources.items().is_empty()) {
            let sources: Value = old.iter().map(|clip| source_name(clip, row)).collect();
            row.set(SOURCE_FILES, sources)?;
        }
        if old.iter().zip(&new).all(|(old, new)| Arc::ptr_eq(old, new)) {
            return Ok(Outcome::Keep);
        }
        if let ([old], [new], true) = (&old[..], &new[..], is_clip) {
            follow_trim(row, old, new, cx)?;
        }
        // A later filter would take a statistic that came with the input for one of the new clip.
        if row.get(STATS).is_some() {
            let is_stale = |name: &str| name.starts_with("video_") && !self.measured.contains(name);
            row.object(STATS)?.retain(|name, _| !is_stale(&name.text_form()));
        }
        column::put(row, &self.settings.video_key, &new).map(|()| Outcome::Keep)
    }
}
