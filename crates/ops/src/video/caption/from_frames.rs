use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tamis_core::caption::{CaptionRequest, Captioner, Decoding};
use tamis_core::{Build, Config, Operator, Result, Value, key_of};
use tamis_models::{Precision, SmolVlm};

use super::{Backend, CaptionOptions};
use crate::video::torch_model::{Loader, TorchObject, frame};

/// What a chat model is asked when there is no prompt.
const PICTURE_PROMPT: &str = "Describe this picture in one sentence.";

/// Captions each sampled frame of a clip with an image captioner, and joins the captions with `. `.
///
/// SmolVLM2 runs natively on the CPU. Any other model, such as BLIP-2, BLIP or a chat model, needs the PyTorch extra.
/// Chat models take the likeliest words; others draw up to 128 tokens at random, seeded from the row's id.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct FromFrames {
    /// An image-to-text model: a hub id or a folder.
    hf_img2seq: String,
    #[serde(flatten)]
    options: CaptionOptions,
}

impl Default for FromFrames {
    fn default() -> Self {
        Self { hf_img2seq: "Salesforce/blip2-opt-2.7b".to_owned(), options: CaptionOptions::default() }
    }
}

impl Config for FromFrames {
    fn build(self, build: &mut Build) -> Box<dyn Operator> {
        let loader = Loader::new(&self.hf_img2seq, self.options.trust_remote_code, build);
        let (runtime, name, note) = (loader.runtime.clone(), loader.name.clone(), self.hf_img2seq);
        let revision = Box::new(move || Ok(key_of(&("each frame", runtime.revision(&name)?))));
        let load = Box::new(move |_| -> Result<Box<dyn Captioner>> {
            let Loader { runtime, name, .. } = &loader;
            Ok(Box::new(match runtime.devices()?.is_empty() && SmolVlm::supports(runtime, name)? {
                true => EachFrame::Native(SmolVlm::load(runtime, name, Precision::Fast)?.into()),
                false => EachFrame::Torch(loader.load("load_captioner")?),
            }))
        });
        self.options
            .build(Backend { revision, load, note, runtime: None, concurrency: None, system_prompt: None }, build)
    }
}

enum EachFrame {
    Native(Box<SmolVlm>),
    Torch(TorchObject),
}

fn as_map(decoding: &Decoding) -> Value {
    let Decoding { max_new_tokens, do_sample, temperature, top_p, top_k, repetition_penalty } = *decoding;
    Value::from(tamis_core::Map::from([
        ("max_new_tokens", Value::from(max_new_tokens.map(i64::from))),
        ("do_sample", do_sample.into()),
        ("temperature", temperature.into()),
        ("top_p", top_p.into()),
        ("top_k", top_k.map(i64::from).into()),
        ("repetition_penalty", repetition_penalty.into()),
    ]))
}

impl Captioner for EachFrame {
    fn caption(&self, request: &CaptionRequest) -> Result<Vec<String>> {
        let mut joined = vec![String::new(); request.count];
        for (place, frames) in request.frames.chunks(1).enumerate() {
            let seed = key_of(&(request.seed, place)) as u64 >> 33;
            let captions = match self {
                Self::Native(model) => {
                    let prompt = request.prompt.or(Some(PICTURE_PROMPT));
                    model.caption(&CaptionRequest { frames, seed, prompt, ..*request })?
                }
                Self::Torch(model) => {
                    let (prompts, count) = ([request.prompt, Some(PICTURE_PROMPT)].map(Value::from), request.count);
                    let rest = [count.into(), (seed as i64).into(), as_map(request.decoding)];
                    let arguments = [frame(&frames[0])].into_iter().chain(prompts).chain(rest).collect();
                    model.call("describe", arguments)?.items().iter().map(Value::to_string).collect()
                }
            };
            for (joined, caption) in joined.iter_mut().zip(captions).filter(|(_, caption)| !caption.is_empty()) {
                if !joined.is_empty() {
                    joined.push_str(if joined.ends_with(['.', '!', '?', '。']) { " " } else { ". " });
                }
                joined.push_str(&caption);
            }
        }
        Ok(joined)
    }
}
