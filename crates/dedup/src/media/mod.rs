//! De-duplicators of images and videos.

pub mod image;
pub mod near;
mod perceptual;
pub mod video;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tamis_core::{Build, Result, Row, key_of};

use crate::step::Signature;
use crate::text::exact::{Exact, TextHash};

#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
struct TextOptions {
    /// Whether duplicates must also have the same text.
    consider_text: bool,
    #[serde(flatten)]
    text: Exact,
}

impl TextOptions {
    fn build(self, build: &Build) -> Option<TextHash> {
        self.consider_text.then(|| TextHash { options: self.text, key: build.settings.text_key.clone() })
    }
}

/// Of a row whose media have these hashes.
fn signature(hashes: &[impl Serialize], text: Option<&TextHash>, row: &Row) -> Result<Signature> {
    let text = text.map(|text| text.of(row)).transpose()?;
    Ok(Signature::exact((text.is_some() || !hashes.is_empty()).then(|| key_of(&(hashes, text)))))
}
