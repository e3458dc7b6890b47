//! What comparing a row's text with its pictures takes, whether those are images or frames.

use std::ops::Range;
use std::sync::Arc;

use tamis_core::{Build, Error, Result, Row, Settings, Value};
use tamis_models::Notify;

use crate::model::Margin;
use crate::video::encoder::Encoder;

pub const CLIP: &str = "openai/clip-vit-base-patch32";
pub const MARGIN: Margin = Margin::Plain { bfloat16: 0.01, int16: 0.002 };
pub const DEFAULT_MIN: f64 = 0.1;

pub struct Matching {
    pub encoder: Arc<Encoder>,
    /// Set if the lower bound suits only CLIP.
    warn: Option<Notify>,
}

impl Matching {
    pub fn new(name: &str, min_score: f64, build: &mut Build) -> Self {
        let warn = (min_score >= DEFAULT_MIN).then(|| build.host.notify.clone());
        Self { encoder: Encoder::of("hf_clip", name, build), warn }
    }

    /// `nouns` are what it scores.
    pub fn load(&self, nouns: &str) -> Result<()> {
        self.encoder.load()?;
        if let Some(warn) = self.warn.as_ref().filter(|_| self.encoder.get().is_sigmoid()) {
            let name = &self.encoder.model.name;
            warn(&format!(
                "warning: `{name}` scores a fitting text near 0, so few {nouns} reach `min_score`; try -0.05"
            ));
        }
        Ok(())
    }
}

/// Each text of the row, and which of its `count` files that is about. `token` stands for one, and `noun` names it.
pub fn pairs(
    row: &Row,
    count: usize,
    (token, noun): (&str, &str),
    settings: &Settings,
) -> Result<Vec<(String, Range<usize>)>> {
    let Settings { text_key, video_token, image_token, audio_token, chunk_end_token, .. } = settings;
    let tokens = [video_token, image_token, audio_token, chunk_end_token];
    let plain = |text: &str| tokens.iter().fold(text.to_owned(), |text, it| text.replace(*it, "")).trim().to_owned();
    let column = row.get(text_key).unwrap_or_default();
    let of_file = |place: usize| {
        let text = match &*column {
            Value::List(texts) => texts.get(place).filter(|_| texts.len() == count),
            text => Some(text),
        };
        let text = text.and_then(Value::as_str).map(plain).filter(|text| !text.is_empty());
        text.map(|text| (text, place..place + 1)).ok_or_else(|| {
            Error::row(format!("`{text_key}` holds no text for the {noun}"))
                .hint("name the column that does in `text_key`, such as `caption`")
        })
    };
    let Some(text) = column.as_str().filter(|text| text.matches(token).count() == count) else {
        return (0..count).map(of_file).collect();
    };
    let mut end = 0;
    let of_chunk = |chunk: &str| {
        let start = end;
        end += chunk.matches(token).count();
        (start < end).then(|| (plain(chunk), start..end))
    };
    Ok(text.split(&**chunk_end_token).filter_map(of_chunk).collect())
}
