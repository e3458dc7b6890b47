//! The files in a column of images or sounds.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tamis_core::{Build, Context, Error, Result, Row, Settings, Type, Value};
use tamis_io::byte_count;
use tamis_media::Source;

use crate::filter::Stat;
use crate::video::clip::Clip;
use crate::video::column;
use crate::video::frame::Frame;

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct SizeRange {
    /// Smallest file to keep, such as `20KB`, where a KB is 1024 bytes.
    min_size: String,
    /// Largest file to keep.
    max_size: String,
}

impl Default for SizeRange {
    fn default() -> Self {
        Self { min_size: "0".to_owned(), max_size: "1TB".to_owned() }
    }
}

impl SizeRange {
    pub fn stat(&self, name: &str, build: &mut Build) -> Stat {
        let [min, max] = [("min_size", &self.min_size), ("max_size", &self.max_size)]
            .map(|(key, text)| byte_count(key, text).map_err(|error| build.refuse(key, error)).ok());
        Stat::whole(name, "size", min.unwrap_or(0.0) as u64, max.map(|max| max as u64), build)
    }
}

pub fn source(item: &Value, key: &str, row: &Row, settings: &Settings, cx: &Context) -> Result<Source> {
    match item {
        _ if let Some(frame) = item.as_media::<Frame>() => Ok(Source::Bytes(frame.jpeg(cx)?.into())),
        _ if let Some(clip) = item.as_media::<Clip>().filter(|clip| clip.span.is_none()) => Ok(clip.source.clone()),
        // Hugging Face's datasets hold a file as its `bytes`, or else its `path`.
        _ if item.type_of() == Type::Map => {
            let inner = ["bytes", "path"].into_iter().filter_map(|name| item.field(name)).find(|it| !it.is_null());
            column::source(&inner.as_deref().unwrap_or(item).resolved(), key, row, settings)
        }
        _ => column::source(item, key, row, settings),
    }
}

/// The files in column `key`, each with what an error calls it.
fn named(row: &Row, key: &str, settings: &Settings, cx: &Context) -> Result<Vec<(String, Source)>> {
    if row.value.type_of() != Type::Map {
        return Err(Error::row(format!("the record is {}, not an object with fields", row.value.kind())));
    }
    let Some(column) = row.get(key) else { return Ok(Vec::new()) };
    let named = |(place, item)| {
        let source = source(item, key, row, settings, cx)?;
        let name = match &source {
            Source::File(path) => path.display().to_string(),
            Source::Ranged(blob) => format!("{blob:?}"),
            Source::Bytes(_) => format!("`{key}`, item {}", place + 1),
        };
        Ok((name, source))
    };
    column::items(&column).iter().enumerate().map(named).collect()
}

/// `work` for each file in column `key`. An error names the file.
pub fn each<T>(
    row: &Row,
    key: &str,
    settings: &Settings,
    cx: &Context,
    work: impl Fn(&Source) -> Result<T>,
) -> Result<Vec<T>> {
    named(row, key, settings, cx)?.iter().map(|(name, source)| work(source).map_err(|error| error.at(name))).collect()
}
