//! Captions from a chat model that takes pictures.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use tamis_core::caption::{CaptionRequest, Captioner, DEFAULT_PROMPT};
use tamis_core::{Image, Result};

use crate::{Chat, Client};

const JPEG_QUALITY: u8 = 90;

impl Captioner for Client {
    fn caption(&self, request: &CaptionRequest) -> Result<Vec<String>> {
        let mut content = request.frames.iter().map(|frame| image_part(frame)).collect::<Result<Vec<_>>>()?;
        content.push(json!({"type": "text", "text": request.prompt.unwrap_or(DEFAULT_PROMPT)}));
        let system = request.system_prompt.map(|text| json!({"role": "system", "content": text}));
        let messages: Vec<_> = system.into_iter().chain([json!({"role": "user", "content": content})]).collect();
        let ask = |seed| self.chat(&Chat { messages: &messages, seed, decoding: request.decoding });
        if !request.decoding.is_random() {
            return Ok(vec![ask(request.seed)?; request.count]);
        }
        // One request for each caption, since some servers ignore the API's `n` and others refuse it.
        (0..request.count as u64).map(|index| ask(request.seed.wrapping_add(index))).collect()
    }
}

fn image_part(frame: &Image) -> Result<Value> {
    let url = format!("data:image/jpeg;base64,{}", BASE64_STANDARD.encode(frame.to_jpeg(JPEG_QUALITY)?));
    Ok(json!({"type": "image_url", "image_url": {"url": url}}))
}
