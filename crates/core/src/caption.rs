//! What a captioning operator asks of a model, whichever runtime holds it.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Image, Result};

/// What a chat model is asked when the request has no prompt.
pub const DEFAULT_PROMPT: &str = "Describe this video in one sentence.";

/// How words are chosen. An unset field keeps the model's own default.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Decoding {
    /// Most tokens to write.
    #[serde(alias = "max_tokens")]
    pub max_new_tokens: Option<u32>,
    /// Whether to draw words at random. Unset, a `temperature` above 0 turns it on.
    pub do_sample: Option<bool>,
    /// Randomness; 0 always takes the likeliest word.
    pub temperature: Option<f64>,
    /// Draw from the likeliest words that together have this probability.
    pub top_p: Option<f64>,
    /// Draw from this many of the likeliest words.
    pub top_k: Option<u32>,
    /// Above 1, discourages words that are already there.
    pub repetition_penalty: Option<f64>,
}

impl Decoding {
    pub fn is_random(&self) -> bool {
        self.temperature != Some(0.0) && self.do_sample.unwrap_or(self.temperature.is_some())
    }
}

pub struct CaptionRequest<'a> {
    /// The clip's frames, in order. Never empty.
    pub frames: &'a [Arc<Image>],
    pub prompt: Option<&'a str>,
    pub system_prompt: Option<&'a str>,
    /// How many captions to write.
    pub count: usize,
    /// The same seed gives the same captions.
    pub seed: u64,
    pub decoding: &'a Decoding,
}

/// Called from many threads at once.
pub trait Captioner: Send + Sync {
    /// Returns `request.count` captions as plain, trimmed text.
    fn caption(&self, request: &CaptionRequest) -> Result<Vec<String>>;
}
