//! What is noted of a row: an entry of numbers, which the index holds, and a face, which stays on disk.

use std::borrow::Cow;
use std::ffi::OsString;
use std::ops::Range;
use std::path::Path;

use serde::{Deserialize, Serialize};
use tamis_core::{Part, Row, STATS, Settings, Status, Value, key_of, storage};
use tamis_engine::Card;
use tamis_io::{Blob, Format};
use tamis_media::Source;
use tamis_ops::video::clip::Clip;
use tamis_ops::video::column;

const TEXT_BYTES: usize = 400;
const MOST_MEDIA: usize = 8;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Fate {
    #[default]
    Kept,
    Dropped,
    Failed,
    /// With other thresholds it would reach a step that has not seen it.
    Unknown,
}

impl From<Status> for Fate {
    fn from(status: Status) -> Self {
        if status == Status::Failed { Self::Failed } else { Self::Dropped }
    }
}

#[derive(Default, Deserialize, Serialize)]
pub struct Entry {
    pub fate: Fate,
    /// Where it ended.
    pub stage: u32,
    /// A hash of the video that it was cut from, and its seconds in that.
    pub cut: Option<(u64, [f32; 2])>,
    /// For each statistic, how many of `values` it has, if it was measured.
    pub counts: Vec<Option<u32>>,
    pub values: Vec<f64>,
    pub face_bytes: u32,
}

/// A face is this, and then a list of [`Medium`].
#[derive(Deserialize, Serialize)]
pub struct Words<'a> {
    pub caption: &'a str,
    pub text: &'a str,
    pub source: &'a str,
    pub reason: &'a str,
}

impl Words<'_> {
    pub fn all(&self) -> [&str; 4] {
        [self.caption, self.text, self.source, self.reason]
    }
}

#[derive(Clone, Deserialize, Serialize)]
pub struct Medium {
    pub is_video: bool,
    /// `None` if it was only in memory.
    pub path: Option<OsString>,
    /// The offset and the length, if it is a part of that file.
    pub bytes: Option<(u64, Option<u64>)>,
    pub frames: Option<Range<usize>>,
}

pub fn excerpt(text: &str, bytes: usize) -> Cow<'_, str> {
    if text.len() <= bytes { text.into() } else { [&text[..text.floor_char_boundary(bytes)], "…"].concat().into() }
}

/// A field's text, or the first in a list.
fn text_of(field: Option<&Value>) -> Cow<'_, str> {
    let first = |list: &Value| Some(list.elements()?.next()?.ok()?.as_text()?.into_owned().into());
    field.and_then(|field| field.as_text().or_else(|| first(field))).unwrap_or_default()
}

fn number(row: &Row, key: &str) -> Option<f64> {
    row.value.field(key)?.as_f64()
}

/// What holds a row's statistics. An exported row may have them as columns.
pub fn statistics(row: &Row) -> Cow<'_, Value> {
    row.value.field(STATS).unwrap_or(Cow::Borrowed(&row.value))
}

/// Adds a statistic's values, and says how many they are.
pub fn measured(statistics: &Value, name: &str, values: &mut Vec<f64>) -> Option<u32> {
    let found = statistics.field(name)?;
    if let Some(value) = found.as_f64() {
        return value.is_finite().then(|| values.push(value)).map(|()| 1);
    }
    let found = found.parsed();
    let are_numbers = !found.is_null() && found.items().iter().all(|it| it.as_f64().is_some_and(f64::is_finite));
    are_numbers.then(|| {
        values.extend(found.items().iter().filter_map(Value::as_f64));
        found.items().len() as u32
    })
}

fn medium(item: &Value, is_video: bool, row: &Row, settings: &Settings) -> Medium {
    let mut medium = Medium { is_video, path: None, bytes: None, frames: None };
    let (clip, blob) = (item.as_media::<Clip>(), item.as_media::<Blob>());
    medium.frames = clip.as_ref().and_then(|clip| Some(clip.span.as_ref()?.frames.clone()));
    if let Some(blob) = clip.as_ref().and_then(|clip| clip.blob()).or(blob.as_deref()) {
        (medium.path, medium.bytes) = (blob.path.clone().map(Into::into), Some((blob.offset, blob.length)));
    } else if let Some(Source::File(path)) = clip.as_ref().map(|clip| &clip.source) {
        medium.path = Some(path.into());
    } else if let Some(text) = item.as_str().filter(|text| text.len() <= 4096) {
        let path = Path::new(text.strip_prefix("file://").unwrap_or(text));
        let root = settings.media_root.as_deref().or(row.id.split.path.parent()).filter(|_| path != row.id.split.path);
        medium.path = match root {
            // A URL may hold a secret.
            _ if text.contains("://") && !text.starts_with("file://") => storage::is_remote(path).then(|| path.into()),
            Some(root) => Some(storage::absolute(&root.join(path)).into()),
            None => Some(storage::absolute(path).into()),
        };
    } else {
        let label = item.first_media().and_then(|media| media.label());
        medium.path = label.filter(|label| label.starts_with('/')).map(Into::into);
    }
    medium
}

fn media(row: &Row, settings: &Settings) -> Vec<Medium> {
    // After an export, and in a reject from a cluster, these fields are all that is left of a clip.
    let of_fields = || {
        let frames = number(row, "clip_start_frame")? as usize..number(row, "clip_end_frame")? as usize;
        let path = row.value.field("clip_source")?.as_text()?.into_owned();
        Some(Medium { is_video: true, path: Some(path.into()), bytes: None, frames: Some(frames) })
    };
    let mut found = Vec::new();
    for (key, is_video) in [(&settings.video_key, true), (&settings.image_key, false)] {
        let Some(items) = row.get(key) else { continue };
        found.extend(column::items(&items).iter().take(MOST_MEDIA).map(|item| medium(item, is_video, row, settings)));
    }
    if found.iter().all(|medium| medium.path.is_none()) {
        found = of_fields().map_or(found, |clip| vec![clip]);
    }
    let file = &row.id.split.path;
    if found.is_empty() && row.id.split.part == Part::Media && Format::of(file) != Some(Format::Sound) {
        found.push(medium(&file.as_path().into(), Format::of(file) != Some(Format::Image), row, settings));
    }
    found
}

/// The face, the entry, and the length of the face.
pub fn card(mut entry: Entry, reason: &str, row: &Row, settings: &Settings) -> Option<Card> {
    let media = media(row, settings);
    entry.cut = media.first().and_then(|first| {
        let seconds = [number(row, "clip_start_s")? as f32, number(row, "clip_end_s")? as f32];
        let source = row.value.field("clip_source")?;
        Some((key_of(&(source.as_text()?, first.frames.as_ref().and(first.bytes))) as u64, seconds))
    });
    let fields = ["caption", &settings.text_key].map(|key| row.value.field(key));
    let [caption, text] = fields.each_ref().map(|field| text_of(field.as_deref()));
    let words = Words {
        caption: &excerpt(&caption, TEXT_BYTES),
        text: &excerpt(if text == caption { "" } else { &text }, TEXT_BYTES),
        source: &row.id.place(),
        reason: &excerpt(reason, 2 * TEXT_BYTES),
    };
    let bytes = words.all().map(str::len).iter().sum::<usize>() + 10 * entry.values.len() + 48;
    let face = postcard::to_extend(&(words, media), Vec::with_capacity(bytes)).ok()?;
    entry.face_bytes = face.len() as u32;
    let mut card = postcard::to_extend(&entry, face).ok()?;
    card.extend(entry.face_bytes.to_le_bytes());
    Some(card)
}

/// The bytes of its face and of its entry.
pub fn halves(card: &[u8]) -> Option<(&[u8], &[u8])> {
    let (rest, length) = card.split_last_chunk()?;
    rest.split_at_checked(u32::from_le_bytes(*length) as usize)
}
