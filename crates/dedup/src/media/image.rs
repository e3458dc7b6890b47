//! Rows with the same images.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tamis_core::{Build, Config, Context, Operator, Result, Row, Settings, key_of};
use tamis_ops::image;

use super::perceptual::Method;
use super::{TextOptions, signature};
use crate::step::{Signature, Signer, Subject, deduplicator};
use crate::text::exact::TextHash;

/// Keeps the first of the rows whose images have the same perceptual hashes.
///
/// Images are hashed as they are shown, after EXIF rotation. A row without any is kept. The reject of a duplicate names
/// the row that was kept.
#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct Images {
    /// The hash: from the cosine transform, differences between neighbours, wavelets, or the average.
    method: Method,
    #[serde(flatten)]
    text: TextOptions,
}

impl Config for Images {
    fn build(self, build: &mut Build) -> Box<dyn Operator> {
        let signer = Hasher { method: self.method, text: self.text.build(build), settings: build.settings.clone() };
        deduplicator(signer, build)
    }
}

struct Hasher {
    method: Method,
    text: Option<TextHash>,
    settings: Settings,
}

impl Signer for Hasher {
    const SUBJECT: Subject = Subject::Media;

    fn sign(&self, row: &mut Row, cx: &Context) -> Result<Signature> {
        let hashes = image::each(row, &self.settings, cx, |still| {
            let key = key_of(&("image hash", self.method, still.digest()));
            cx.remembered(Some(key), || Ok(self.method.hash(&still.decode()?)))
        })?;
        signature(&hashes, self.text.as_ref(), row)
    }
}
