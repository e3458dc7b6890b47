//! Turns the paths and bytes in a row's video column into references.

use std::path::Path;
use std::sync::Arc;

use tamis_core::{Context, Error, Result, Row, Settings, Value};
use tamis_media::Source;
use xxhash_rust::xxh3::xxh3_64;

use super::clip::Clip;
use crate::made::Made;

const MAX_PATH_BYTES: usize = 4096;

/// The local path that `text` names.
fn local(text: &str) -> Option<&Path> {
    let text = text.strip_prefix("file://").unwrap_or(text);
    let is_url = text.split_once("://").is_some_and(|(scheme, _)| scheme.chars().all(char::is_alphanumeric));
    (!is_url && text.len() <= MAX_PATH_BYTES).then_some(Path::new(text))
}

/// The items of a media column. An empty string, as a spreadsheet leaves it, is no item.
pub fn items(column: &Value) -> &[Value] {
    if column.as_str() == Some("") { &[] } else { column.items() }
}

/// Whether column `key` holds local paths only, of which one `matches`.
pub fn names_files(row: &Row, key: &str, matches: impl Fn(&Path) -> bool) -> bool {
    let Some(column) = row.get(key) else { return false };
    let paths: Option<Vec<_>> = items(&column).iter().map(|item| local(item.as_str()?)).collect();
    paths.is_some_and(|paths| paths.into_iter().any(matches))
}

/// The file or bytes that `item` of column `key` stands for.
pub fn source(item: &Value, key: &str, row: &Row, settings: &Settings) -> Result<Source> {
    match item {
        Value::Bytes(bytes) => Ok(Source::Bytes((**bytes).clone())),
        Value::Str(text) if text.len() > MAX_PATH_BYTES => {
            Err(Error::row(format!("`{key}` holds text that is too long for a path")).hint("for contents, use Parquet"))
        }
        Value::Str(text) => {
            // A URL may hold a secret, so it is not repeated.
            let path =
                local(text).ok_or_else(|| Error::row(format!("`{key}` holds a URL")).hint("download it first"))?;
            // A row that names its own file, as a listing's does, gives the path by which that was found.
            let root = settings.media_root.as_deref().or(row.id.split.path.parent());
            let path = root.filter(|_| path != row.id.split.path).unwrap_or(Path::new("")).join(path);
            Ok(Source::File(std::path::absolute(&path).unwrap_or(path).components().collect()))
        }
        _ if let Some(made) = item.as_media::<Made>() => Ok(made.source()),
        other => Err(Error::row(format!("`{key}` holds {}, not a path or bytes", other.kind()))),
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
    match (&*column, &clips[..]) {
        (_, []) => {}
        (Value::List(_), _) => row.set(key, list(&clips))?,
        (_, [single, ..]) => row.set(key, Value::Media(single.clone()))?,
    }
    Ok(clips)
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
