//! What the splitters share: checking every frame, and making rows of clips.

mod ahead;
pub mod by_duration;
pub mod by_key_frame;
pub mod by_scene;

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tamis_core::params::NoEffect;
use tamis_core::{
    Build, Context, Error, ErrorKind, Operator, Outcome, Result, Row, STATS, Settings, Traits, Value, key_of,
};
use tamis_media::{InPassing, Paired, Video};

use self::ahead::Ahead;
use super::clip::{Clip, Span};
use super::clip_file::{ClipOutput, cut_options};
use super::sampling::Wishes;
use super::{column, extract_frames};
use crate::{Layout, MediaForm, text};

pub const CLIP_FIELDS: [&str; 6] =
    ["clip_id", "clip_source", "clip_start_frame", "clip_end_frame", "clip_start_s", "clip_end_s"];
pub const SOURCE_FILES: &str = "__dj__source_file__";
/// With more of its frames damaged than this, a video is given up whole.
const MOST_DAMAGED_SHARE: f64 = 0.1;

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct SplitOptions {
    /// Give one row per clip. With false, one row lists them all.
    explode: bool,
    /// Keep the row of the whole video too. By default only when splitting by key frame or duration without `explode`.
    keep_original_sample: Option<bool>,
    /// The folder for the clips; by default `<export>.clips`.
    save_dir: Option<PathBuf>,
    /// Put the clips in this column, and leave the video column as it is.
    save_field: Option<String>,
    /// Whether clips are exported as paths or as contents.
    output_format: MediaForm,
    /// `-an` leaves out the sound. `-c:v libx264`, `-preset` or `-crf` has every frame encoded.
    ffmpeg_extra_args: String,
    legacy_split_by_text_token: NoEffect,
    show_progress: NoEffect,
}

impl Default for SplitOptions {
    fn default() -> Self {
        Self {
            explode: true,
            keep_original_sample: None,
            save_dir: None,
            save_field: None,
            output_format: MediaForm::Path,
            ffmpeg_extra_args: String::new(),
            legacy_split_by_text_token: None,
            show_progress: None,
        }
    }
}

/// Where to cut.
pub trait Rule: Send + Sync + 'static {
    /// Whether `spans` uses the values that `scan` gives.
    const READS_FRAMES: bool;

    /// A hash of all that those values depend on besides the frames.
    fn scan_key(&self) -> u128 {
        0
    }

    /// Decodes `frames` and gives a value for each.
    fn scan(&self, video: &Video, frames: &[usize], more: InPassing<f64>, cx: &Context) -> Result<Vec<Paired<f64>>> {
        video.map_pairs(frames, more, cx, |_| Ok(()), |_, ()| 0.0)
    }

    /// Whether a frame with this value is likely to start a clip, so many frames after the last one did.
    fn likely_starts(&self, _value: f64, _frames_since: usize) -> bool {
        false
    }

    fn spans(&self, video: &Video, frames: &Range<usize>, values: &[f64]) -> Vec<Range<usize>>;
}

/// The spans that start at each of `starts`, the last of them going on to `end`.
fn spans_from(starts: &[usize], end: usize) -> Vec<Range<usize>> {
    starts.iter().zip(starts[1..].iter().chain([&end])).map(|(&start, &end)| start..end).collect()
}

impl SplitOptions {
    pub fn build<R: Rule>(self, rule: R, build: &mut Build) -> Box<dyn Operator> {
        let options = cut_options(&self.ffmpeg_extra_args).map_err(|error| build.refuse("ffmpeg_extra_args", error));
        let field = self.save_field.unwrap_or_else(|| build.settings.video_key.clone());
        let shared_layout = Layout::of(build.shared);
        let mut layout = shared_layout.lock();
        let added = if self.explode { &CLIP_FIELDS[..] } else { &[SOURCE_FILES] };
        layout.columns.extend(added.iter().map(|name| name.to_string()).chain([field.clone()]));
        layout.row_stats.clear();
        layout.row_per_clip = Some(self.explode);
        layout.clip_column = self.explode.then(|| field.clone());
        let output = ClipOutput {
            save_dir: layout.writes_to(self.save_dir.map(|folder| build.host.output(folder))),
            as_bytes: self.output_format == MediaForm::Bytes,
            options: options.unwrap_or_default(),
            store: build.settings.store.clone(),
        };
        Box::new(Splitter {
            rule,
            field,
            explode: self.explode,
            keeps_original: self.keep_original_sample.unwrap_or(!self.explode && !R::READS_FRAMES),
            layout: shared_layout.clone(),
            output: Arc::new(output),
            wishes: Wishes::of(build),
            settings: build.settings.clone(),
        })
    }
}

struct Splitter<R> {
    rule: R,
    field: String,
    explode: bool,
    keeps_original: bool,
    layout: Arc<Mutex<Layout>>,
    output: Arc<ClipOutput>,
    wishes: Arc<Wishes>,
    settings: Settings,
}

/// A video's intact clips, and what is to be said of the others.
type Pieces = (Vec<Arc<Clip>>, Option<Error>);

impl<R: Rule> Splitter<R> {
    fn scan(&self, video: &Video, frames: &Range<usize>, cx: &Context) -> Result<Vec<Paired<f64>>> {
        cx.remembered(Some(key_of(&("scan", self.rule.scan_key(), video.contents, frames))), || {
            let ahead = Ahead::new(video, frames.end, &self.wishes, &self.settings, cx);
            let known = if R::READS_FRAMES { Vec::new() } else { self.rule.spans(video, frames, &[]) };
            let see = |frame, decoded: &_, value: Option<&f64>| {
                let starts_clip = |since| {
                    known.binary_search_by_key(&frame, |span| span.start).is_ok()
                        || value.is_some_and(|value| self.rule.likely_starts(*value, since))
                };
                ahead.iter().for_each(|ahead| ahead.see(frame, decoded, starts_clip));
            };
            let rough = (!R::READS_FRAMES && ahead.is_none()).then(|| video.rough());
            self.rule.scan(rough.as_ref().unwrap_or(video), &frames.clone().collect::<Vec<_>>(), (&[], &see), cx)
        })
    }

    fn split(&self, parent: &Clip, cx: &Context) -> Result<Pieces> {
        let (video, mut frames) = parent.open(cx)?;
        let mut video = video.clone();
        let scan = |video: &Video, frames: &Range<usize>| self.scan(video, frames, cx);
        let mut scanned = if R::READS_FRAMES || !parent.is_checked() { scan(&video, &frames)? } else { Vec::new() };
        // Frames that are missing without any error were never there: the packets did not tell the frames.
        if !parent.is_checked()
            && frames.len() == video.timeline().frames()
            && scanned.iter().any(|frame| matches!(frame, Paired::Absent))
            && !scanned.iter().any(|frame| matches!(frame, Paired::Damaged))
            && let Some(recounted) = video.recounted(cx)?
        {
            (frames, video) = (0..recounted.timeline().frames(), Arc::new(recounted));
            scanned = scan(&video, &frames)?;
        }

        let damaged: Vec<_> =
            frames.clone().zip(&scanned).filter(|(_, it)| it.value().is_none()).map(|it| it.0).collect();
        cx.count("damaged_frames", damaged.len());
        let damage = |consequence: &str| {
            let (count, total, seconds) = (damaged.len(), frames.len(), video.timeline().seconds(damaged[0]));
            Error::row(format!(
                "the video is corrupt: {count} of {total} frames are damaged, the first at {seconds:.2} s{consequence}"
            ))
            .hint("copy or download it again")
        };
        if damaged.len() as f64 > MOST_DAMAGED_SHARE * frames.len() as f64 {
            return Err(damage(""));
        }
        let values: Vec<_> = scanned.iter().map(|frame| frame.value().copied().unwrap_or(0.0)).collect();
        let is_intact = |span: &Range<usize>| {
            damaged.get(damaged.partition_point(|&it| it < span.start)).is_none_or(|&it| it >= span.end)
        };
        let spans = self.rule.spans(&video, &frames, &values);
        cx.count("frames_in_short_last_clips", frames.end - spans.last().map_or(frames.start, |last| last.end));
        cx.count("extra_sound_tracks_left_out", video.sound_tracks.saturating_sub(1));
        let row_mates = if self.explode { 1 } else { spans.len() * parent.row_mates };
        let (intact, lost): (Vec<_>, Vec<_>) = spans.into_iter().partition(is_intact);
        let output = if video.edits().is_some() { self.output.after(parent).into() } else { self.output.clone() };
        let clip = |frames: Range<usize>| {
            let id = parent.id_of_part(&video, &frames);
            Arc::new(parent.part(&video, id, row_mates, Span { frames, is_checked: true, output: output.clone() }))
        };
        let loss = (!lost.is_empty()).then(|| damage(&format!("; the clips of frames {lost:?} are left out")));
        Ok((intact.into_iter().map(clip).collect(), loss))
    }

    fn clip_row(&self, mut row: Row, clip: Arc<Clip>, cx: &Context) -> Result<Row> {
        let (video, frames) = clip.open(cx)?;
        let values = [
            format!("{:016x}", clip.id).into(),
            source_name(&clip, &row),
            frames.start.into(),
            frames.end.into(),
            video.timeline().seconds(frames.start).into(),
            video.timeline().seconds(frames.end).into(),
        ];
        row.set(&self.field, column::list(&[clip]))?;
        row.fields()?.extend(CLIP_FIELDS.map(str::to_owned).into_iter().zip(values));
        Ok(row)
    }

    fn list_row(&self, mut row: Row, videos: &[Vec<Arc<Clip>>]) -> Result<Row> {
        let (clips, counts) = (videos.concat(), videos.iter().map(Vec::len).collect::<Vec<_>>());
        let repeated = text::repeat_tokens(&text::of(&row, &self.settings.text_key), &counts, &self.settings);
        if let Some(text) = repeated.filter(|_| self.field == self.settings.video_key) {
            row.set(&self.settings.text_key, text)?;
        }
        let sources: Value = clips.iter().map(|clip| source_name(clip, &row)).collect();
        row.set(&self.field, column::list(&clips))?;
        row.set(SOURCE_FILES, sources).map(|()| row)
    }
}

/// The row without what was measured on, or taken from, the whole video.
pub fn inherited(row: &Row, layout: &Layout) -> Result<Row> {
    let mut child = row.clone();
    let is_stat = |name: &str| name.starts_with("video_") || layout.stats.contains(name);
    // A clip that was exported as Parquet has its statistics as columns.
    let was_clip = row.get("clip_id").is_some();
    child.fields()?.retain(|key, value| {
        let key = &*key.text_form();
        let holds_frames = key == extract_frames::DEFAULT_FIELD || layout.frame_columns.contains(key);
        !(holds_frames || was_clip && is_stat(key) && value.as_f64().is_some())
    });
    if child.get(STATS).is_some() {
        child.object(STATS)?.retain(|name, _| !is_stat(&name.text_form()));
    }
    Ok(child)
}

pub fn source_name(clip: &Clip, row: &Row) -> Value {
    clip.path().filter(|_| clip.made.is_none()).map_or_else(|| row.id.place().into(), Value::from)
}

impl<R: Rule> Operator for Splitter<R> {
    fn traits(&self) -> Traits {
        Traits { heavy: true, fans_out: true, ..Traits::default() }
    }

    fn process(&self, row: &mut Row, cx: &Context) -> Result<Outcome> {
        let parents = column::clips(row, &self.settings, cx)?;
        if parents.is_empty() {
            return Ok(Outcome::Keep);
        }
        let (mut videos, mut errors) = (Vec::new(), Vec::new());
        for pieces in column::each(&parents, |parent| self.split(parent, cx)) {
            let (clips, loss) = match pieces {
                Err(error) if error.kind == ErrorKind::Row => (Vec::new(), Some(error)),
                other => other?,
            };
            videos.push(clips);
            errors.extend(loss.map(Err));
        }
        let mut rows = Vec::from_iter((self.keeps_original && errors.is_empty()).then(|| Ok(row.clone())));
        let inherited = inherited(row, &self.layout.lock())?;
        if self.explode {
            rows.extend(videos.into_iter().flatten().map(|clip| self.clip_row(inherited.clone(), clip, cx)));
        } else if videos.iter().any(|clips| !clips.is_empty()) {
            rows.push(self.list_row(inherited, &videos));
        }
        rows.extend(errors);
        Ok(Outcome::Replace(rows))
    }
}
