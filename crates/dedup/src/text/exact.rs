//! Rows with the same text.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tamis_core::params::NoEffect;
use tamis_core::{Build, Config, Context, Operator, Result, Row};
use unicode_general_category::{GeneralCategory, get_general_category};
use xxhash_rust::xxh3::xxh3_128;

use super::{lowered, with_text};
use crate::step::{Signature, Signer, Subject, deduplicator};

/// Keeps the first row with each text.
///
/// Space at the ends of a text does not count. The reject of a duplicate names the row that was kept.
#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct Exact {
    /// Whether texts are compared in lower case.
    lowercase: bool,
    /// Whether texts are compared without their spaces, digits and ASCII punctuation.
    ignore_non_character: bool,
    backend: NoEffect,
    redis_address: NoEffect,
    dedup_set_num: NoEffect,
}

impl Config for Exact {
    fn build(self, build: &mut Build) -> Box<dyn Operator> {
        let signer = TextHash { options: self, key: build.settings.text_key.clone() };
        deduplicator(signer, build)
    }
}

pub struct TextHash {
    pub options: Exact,
    pub key: String,
}

fn is_non_character(c: char) -> bool {
    match c.is_ascii() {
        true => c.is_ascii_punctuation() || c.is_ascii_digit() || c.is_whitespace(),
        false => c.is_whitespace() || get_general_category(c) == GeneralCategory::DecimalNumber,
    }
}

impl TextHash {
    pub fn of(&self, row: &Row) -> Result<u128> {
        with_text(row, &self.key, |text| {
            let mut text = lowered(text, self.options.lowercase);
            if self.options.ignore_non_character {
                text.to_mut().retain(|c| !is_non_character(c));
            }
            // Python also trims the four separator characters.
            Ok(xxh3_128(text.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\x1c'..='\x1f')).as_bytes()))
        })
    }
}

impl Signer for TextHash {
    const SUBJECT: Subject = Subject::Text;

    fn sign(&self, row: &mut Row, _: &Context) -> Result<Signature> {
        self.of(row).map(Some).map(Signature::exact)
    }
}
