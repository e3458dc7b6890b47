//! Sets rows aside for validation, with all the clips of a video on one side.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tamis_core::{Build, Config, Context, Error, Operator, Outcome, Result, Row, Settings};
use tamis_media::Source;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::video::clip::Clip;
use crate::video::column;
use crate::{Layout, files};

/// Marks each row `train` or `validation`, so that rows from one source are on the same side.
///
/// The source is the video that a clip was cut from, or else the row's first video, image or sound, or else the
/// input row. The side follows from a hash of it, so it stays the same when the dataset grows. A recipe's WebDataset
/// has shards for each side.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct TrainValidationSplit {
    /// The share of the sources that is for validation, on average.
    validation_ratio: f64,
    /// A column that names the source, such as a channel. A row without it fails.
    source_key: Option<String>,
    /// The column for the side.
    split_field: String,
    /// Another number gives another split.
    seed: u64,
}

impl Default for TrainValidationSplit {
    fn default() -> Self {
        Self { validation_ratio: 0.1, source_key: None, split_field: "split".to_owned(), seed: 0 }
    }
}

impl Config for TrainValidationSplit {
    fn build(self, build: &mut Build) -> Box<dyn Operator> {
        build.require((0.0..=1.0).contains(&self.validation_ratio), "validation_ratio", "from 0 to 1");
        let layout = Layout::of(build.shared);
        layout.lock().columns.insert(self.split_field.clone());
        layout.lock().split_column = Some(self.split_field.clone());
        Box::new(Sides(self, build.settings.clone()))
    }
}

struct Sides(TrainValidationSplit, Settings);

impl Sides {
    fn source(&self, row: &Row, cx: &Context) -> Result<String> {
        let (Self(options, settings), given) = (self, |key: &str| row.get(key).filter(|value| !value.is_null()));
        if let Some(key) = &options.source_key {
            let source = given(key).ok_or_else(|| Error::row(format!("the row has no `{key}` to name its source")))?;
            return Ok(source.to_string());
        }
        if let Some(source) = given("clip_source") {
            return Ok(source.to_string());
        }
        for key in [&settings.video_key, &settings.image_key, &settings.audio_key] {
            let column = row.get(key).unwrap_or_default();
            let Some(first) = column::items(&column).first() else { continue };
            let source = match (first.as_media::<Clip>(), first.as_str()) {
                (Some(clip), _) => clip.source.clone(),
                (_, Some(url)) if url.starts_with("http://") || url.starts_with("https://") => {
                    return Ok(url.to_owned());
                }
                _ => files::source(first, key, row, settings, cx)?,
            };
            let is_made = first.as_media::<crate::made::Made>().is_some()
                || first.as_media::<Clip>().is_some_and(|clip| clip.made.is_some());
            return Ok(match source {
                // Its path is that of a temporary file.
                _ if is_made => break,
                Source::File(path) => path.display().to_string(),
                Source::Ranged(blob) => format!("{blob:?}"),
                Source::Bytes(bytes) => xxh3_64(&bytes).to_string(),
            });
        }
        Ok(row.id.place())
    }
}

impl Operator for Sides {
    fn process(&self, row: &mut Row, cx: &Context) -> Result<Outcome> {
        let draw =
            (xxh3_64_with_seed(self.source(row, cx)?.as_bytes(), self.0.seed) >> 11) as f64 / (1u64 << 53) as f64;
        let side = if draw < self.0.validation_ratio { "validation" } else { "train" };
        cx.count(side, 1);
        row.set(&self.0.split_field, side).map(|()| Outcome::Keep)
    }
}
