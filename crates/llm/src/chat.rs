//! One chat completion: the request's fields and the reply's text.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use serde_json::{Value, json};
use tamis_core::Result;
use tamis_core::caption::Decoding;

use crate::Client;
use crate::reply::{Cause, Fault};

pub struct Chat<'a> {
    /// In the API's form: `{"role": …, "content": …}`.
    pub messages: &'a [Value],
    pub seed: u64,
    pub decoding: &'a Decoding,
}

/// What the server's refusals have shown about its model. OpenAI's reasoning models need both.
#[derive(Default)]
pub(crate) struct Dialect {
    /// The limit is named `max_completion_tokens`, which some other servers silently ignore.
    renames_max_tokens: AtomicBool,
    /// No `temperature` can be given, so the model cannot be made greedy.
    fixes_temperature: AtomicBool,
}

impl Dialect {
    /// Takes note of a refused field. True when the next request will not have it.
    fn avoid(&self, field: &str, decoding: &Decoding) -> bool {
        match field {
            "max_tokens" => self.renames_max_tokens.store(true, Relaxed),
            "temperature" if decoding.temperature.is_none() && decoding.do_sample.is_none() => {
                self.fixes_temperature.store(true, Relaxed)
            }
            _ => return false,
        }
        true
    }
}

impl Client {
    /// Returns the reply's trimmed text, which is never empty.
    pub fn chat(&self, chat: &Chat) -> Result<String> {
        loop {
            let body = self.request_body(chat);
            match self.post("chat/completions", &body)?.and_then(|reply| text_of(&reply)) {
                Err(Fault { cause: Cause::Parameter(field), .. })
                    if body.get(&field).is_some() && self.dialect.avoid(&field, chat.decoding) => {}
                outcome => return outcome.map_err(|fault| self.error(fault)),
            }
        }
    }

    /// The trimmed text of a chat completion, which is never empty.
    pub fn text_of(&self, reply: &Value) -> Result<String> {
        text_of(reply).map_err(|fault| self.error(fault))
    }

    fn request_body(&self, &Chat { messages, seed, decoding }: &Chat) -> Value {
        let limit = if self.dialect.renames_max_tokens.load(Relaxed) { "max_completion_tokens" } else { "max_tokens" };
        let mut fields = vec![
            ("model", json!(self.endpoint.model)),
            ("messages", json!(messages)),
            // llama.cpp keeps 32 bits of a seed and reads all ones as "random"; others want it signed.
            ("seed", json!(seed % (1 << 31))),
            (limit, json!(decoding.max_new_tokens)),
            // vLLM's name and llama.cpp's. Each ignores the other's.
            ("repetition_penalty", json!(decoding.repetition_penalty)),
            ("repeat_penalty", json!(decoding.repetition_penalty)),
        ];
        if decoding.is_random() {
            fields.push(("temperature", json!(decoding.temperature)));
            fields.push(("top_p", json!(decoding.top_p)));
            fields.push(("top_k", json!(decoding.top_k)));
        } else if !self.dialect.fixes_temperature.load(Relaxed) {
            fields.push(("temperature", json!(0)));
        }
        fields.into_iter().filter(|(_, value)| !value.is_null()).collect()
    }
}

fn text_of(reply: &Value) -> Result<String, Fault> {
    if !reply["choices"].is_array() {
        let cause = Cause::Setup("check that `api_base` names an OpenAI-compatible server");
        return Err(Fault { cause, detail: format!("the reply is not a chat completion: {reply}") });
    }
    let choice = &reply["choices"][0];
    let text: String = match &choice["message"]["content"] {
        Value::Array(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect(),
        content => content.as_str().unwrap_or_default().to_owned(),
    };
    let detail = match (choice["finish_reason"].as_str(), choice["message"]["refusal"].as_str()) {
        (Some("content_filter"), _) => "the server's content filter stopped the reply".to_owned(),
        (Some("abort" | "error"), _) => "the server broke off the reply".to_owned(),
        _ if !text.trim().is_empty() => return Ok(text.trim().to_owned()),
        (_, Some(refusal)) => format!("the model refused: {refusal}"),
        (Some("length"), _) => {
            "the reply reached `max_tokens` (for captions, `max_new_tokens`) before any text".to_owned()
        }
        _ => "the reply is empty".to_owned(),
    };
    Err(Fault { cause: Cause::Input, detail })
}
