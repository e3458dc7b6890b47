//! Turns the paths, URLs, BLOBs and bytes in a row's video column into references.

use std::path::Path;
use std::sync::Arc;

use tamis_core::{Context, Error, Result, Row, Settings, Value, storage};
use tamis_io::{Blob, location};
use tamis_media::Source;
use xxhash_rust::xxh3::xxh3_64;

use super::clip::Clip;
use crate::made::Made;

const MAX_PATH_BYTES: usize = 4096;

/// The file or object that `text` names.
fn named(text: &str) -> Option<&Path> {
    let path = Path::new(text.strip_prefix("file://").unwrap_or(text));
    (text.len() <= MAX_PATH_BYTES && location::supported(path).is_ok()).then_some(path)
}

/// The items of a media column. An empty string, as a spreadsheet leaves it, is no item.
pub fn items(column: &Value) -> &[Value] {
    if column.as_str() == Some("") { &[] } else { column.items() }
}

/// Whether column `key` holds only paths of files or objects, of which one `matches`.
pub fn names_files(row: &Row, key: &str, matches: impl Fn(&Path) -> bool) -> bool {
    let Some(column) = row.get(key) else { return false };
    let paths: Option<Vec<_>> = items(&column).iter().map(|item| named(item.as_str()?)).collect();
    paths.is_some_and(|paths| paths.into_iter().any(matches))
}

/// The file or bytes that `item` of column `key` stands for.
pub fn source(item: &Value, key: &str, row: &Row, settings: &Settings) -> Result<Source> {
    match item {
        Value::Str(text) if text.len() > MAX_PATH_BYTES => {
            Err(Error::row(format!("`{key}` holds text that is too long for a path")).hint("for contents, use Parquet"))
        }
        Value::Str(text) => {
            // A URL may hold a secret, so it is not repeated.
            let path =
                named(text).ok_or_else(|| Error::row(format!("`{key}` holds a URL")).hint("download it first"))?;
            // A row that names its own file, as a listing's does, gives the path by which that was found.
            let beside = location::supported(&row.id.split.path).ok().and(row.id.split.path.parent());
            let root = settings.media_root.as_deref().or(beside).filter(|_| path != row.id.split.path);
            let path = match root.filter(|_| !storage::is_remote(path)) {
                Some(root) => root.join(path.strip_prefix(".").unwrap_or(path)),
                None => path.to_owned(),
            };
            if storage::is_remote(&path) {
                return Ok(Source::Ranged(Arc::new(Blob::at(&path, &*settings.store)?)));
            }
            settings.store.relied().on_file(&path);
            Ok(Source::File(storage::absolute(&path).components().collect()))
        }
        other => held(other).ok_or_else(|| Error::row(format!("`{key}` holds {}, not a path or bytes", other.kind()))),
    }
}

/// The bytes that `item` is or refers to.
pub fn held(item: &Value) -> Option<Source> {
    match item {
        Value::Bytes(bytes) => Some(Source::Bytes((**bytes).clone())),
        _ if let Some(blob) = item.as_media::<Blob>() => Some(Source::Ranged(blob)),
        _ => item.as_media::<Made>().map(|made| made.source()),
    }
}

/// The clips in column `key`. They replace its paths, so that later steps share what is opened and decoded.
pub fn clips_in(row: &mut Row, key: &str, settings: &Settings) -> Result<Vec<Arc<Clip>>> {
    row.fields()?;
    let Some(column) = row.get(key) else { return Ok(Vec::new()) };
    let clip = |(place, item): (usize, &Value)| match item.as_media() {
        Some(clip) => Ok(clip),
        None => {
            let id = xxh3_64(format!("{} {key} {place}", row.id.stable()).as_bytes());
            let mut clip = Clip::whole(source(item, key, row, settings)?, id, items(&column).len());
            clip.made = item.as_media();
            Ok(Arc::new(clip))
        }
    };
    let clips: Vec<Arc<Clip>> = items(&column).iter().enumerate().map(clip).collect::<Result<_>>()?;
    put(row, key, &clips).map(|()| clips)
}

/// Puts `clips` in place of those in column `key`, which stays a list or a single value.
pub fn put(row: &mut Row, key: &str, clips: &[Arc<Clip>]) -> Result<()> {
    match clips {
        [] => Ok(()),
        [single] if row.get(key).is_some_and(|column| !matches!(*column, Value::List(_))) => {
            row.set(key, Value::Media(single.clone()))
        }
        _ => row.set(key, list(clips)),
    }
}

/// The clips in the video column. A row without any is counted, since it passes every step untouched.
pub fn clips(row: &mut Row, settings: &Settings, cx: &Context) -> Result<Vec<Arc<Clip>>> {
    let clips = clips_in(row, &settings.video_key, settings)?;
    cx.count("rows_without_video", usize::from(clips.is_empty()));
    Ok(clips)
}

/// `work` for each clip. Where a row has several, an error says which.
pub fn each<T>(clips: &[Arc<Clip>], work: impl Fn(&Arc<Clip>) -> Result<T>) -> impl Iterator<Item = Result<T>> {
    clips.iter().map(move |clip| {
        work(clip).map_err(|error| if clips.len() > 1 { error.at(format!("{clip:?}")) } else { error })
    })
}

pub fn list(clips: &[Arc<Clip>]) -> Value {
    clips.iter().map(|clip| Value::Media(clip.clone())).collect()
}
