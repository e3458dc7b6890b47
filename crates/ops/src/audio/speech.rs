//! Speech to text, by Whisper on PyTorch.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tamis_core::torch::TorchRuntime;
use tamis_core::{
    Build, Config, Context, Error, ErrorKind, Interpreter, Operator, Outcome, Result, Row, Settings, Traits, Value,
    key_of,
};
use tamis_media::audio;
use tamis_models::Runtime;
use xxhash_rust::xxh3::xxh3_128;

use super::stretches::Stretches;
use crate::Layout;
use crate::model::{self, OnDemand};
use crate::video::column;

/// A model may take as long over a sound as other steps over this many seconds of video, and this many times its length.
const WORK: (f64, f64) = (600.0, 10.0);

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default)]
struct SpeechOptions {
    /// A Whisper model: a hub id or a folder.
    hf_model: String,
    /// The column for the text.
    transcript_field: String,
    /// The language that is spoken, such as `en` or `zh`. By default the model tells.
    language: Option<String>,
    /// Write English, whatever is spoken.
    translate: bool,
}

impl Default for SpeechOptions {
    fn default() -> Self {
        let (hf_model, transcript_field) = ("openai/whisper-small".to_owned(), "transcript".to_owned());
        Self { hf_model, transcript_field, language: None, translate: false }
    }
}

/// Writes down what is said in each clip, with Whisper. It needs the `torch` extra.
///
/// A clip that is silent or has no sound gets an empty text, and a row with several clips a list of texts.
#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct OfClips {
    #[serde(flatten)]
    options: SpeechOptions,
}

/// Writes down what is said in each sound, with Whisper. It needs the `torch` extra.
///
/// A silent sound gets an empty text, and a row with several sounds a list of texts.
#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct OfSounds {
    #[serde(flatten)]
    options: SpeechOptions,
}

impl Config for OfClips {
    fn build(self, build: &mut Build) -> Box<dyn Operator> {
        self.options.build(true, build)
    }
}

impl Config for OfSounds {
    fn build(self, build: &mut Build) -> Box<dyn Operator> {
        self.options.build(false, build)
    }
}

impl SpeechOptions {
    fn build(self, of_clips: bool, build: &mut Build) -> Box<dyn Operator> {
        if let Err(error) = tamis_models::check_name(&self.hf_model) {
            build.refuse("hf_model", error);
        }
        let layout = Layout::of(build.shared);
        layout.lock().columns.insert(self.transcript_field.clone());
        let lists = of_clips && layout.lock().row_per_clip == Some(false);
        let (runtime, host) = (model::runtime(build), build.host.torch.clone().zip(build.host.python.clone()));
        let settings = build.settings.clone();
        Box::new(Speech { options: self, of_clips, lists, settings, runtime, host, model: OnDemand::default() })
    }
}

struct Speech {
    options: SpeechOptions,
    of_clips: bool,
    /// Whether rows may hold several clips, so that the column is a list.
    lists: bool,
    settings: Settings,
    runtime: Arc<Runtime>,
    host: Option<(Arc<dyn TorchRuntime>, Arc<dyn Interpreter>)>,
    model: OnDemand<Value>,
}

/// No row is to blame for an exception.
fn call(function: &Value, arguments: &mut [Value]) -> Result<Value> {
    let Value::Object(function) = function else { return Err(Error::run("the package `tamis` is incomplete")) };
    function.call(arguments, &[]).map_err(|it| if it.kind == ErrorKind::Row { Error::run(it) } else { it })
}

impl Speech {
    fn python(&self) -> Result<&dyn Interpreter> {
        let (torch, python) =
            self.host.as_ref().ok_or_else(|| Error::run("PyTorch can be reached only from Python"))?;
        torch.check().map(|()| &**python).map_err(|error| error.at("Whisper runs on PyTorch"))
    }

    fn load(&self) -> Result<Value> {
        let SpeechOptions { hf_model, language, translate, .. } = &self.options;
        let class = self.python()?.import("tamis._torch.whisper.Whisper")?.unwrap_or_default();
        let device = self.runtime.devices()?.first().map_or("cpu", String::as_str).into();
        let threads = self.settings.threads.into();
        call(&class, &mut [hf_model.into(), language.as_ref().into(), (*translate).into(), threads, device])
            .map_err(|error| error.at(format!("cannot load `{hf_model}`")))
    }

    /// The text of the sound that `listen` gives, piece by piece, to its argument.
    fn text(
        &self,
        cx: &Context,
        listen: impl FnOnce(&mut dyn FnMut(&[f32]) -> Result<()>) -> Result<()>,
    ) -> Result<String> {
        let (mut texts, mut heard) = (Vec::new(), 0.0);
        let mut stretches = Stretches::new(|samples: &[f32]| {
            heard += samples.len() as f64 / audio::RATE as f64;
            cx.has_media_of(WORK.0 + WORK.1 * heard);
            let bytes: Vec<u8> = samples.iter().flat_map(|sample| sample.to_ne_bytes()).collect();
            let text = cx.remembered(Some(key_of(&(self.model.key, xxh3_128(&bytes)))), || {
                let text = call(self.model.get(|| self.load())?, &mut [bytes::Bytes::from(bytes).into()])?;
                Ok(text.as_str().unwrap_or_default().trim().to_owned())
            })?;
            texts.extend(Some(text).filter(|text| text.contains(char::is_alphanumeric)));
            Ok(())
        });
        listen(&mut |samples| stretches.add(samples))?;
        stretches.finish()?;
        cx.count("without_speech", usize::from(texts.is_empty()));
        Ok(texts.join(" "))
    }
}

impl Operator for Speech {
    fn traits(&self) -> Traits {
        let missing = if self.python().is_ok() { "" } else { ", which is not installed" };
        Traits {
            heavy: true,
            note: Some(format!("{} on PyTorch{missing}", self.options.hf_model)),
            ..Traits::default()
        }
    }

    fn version(&self) -> Result<u128> {
        self.python()?;
        let SpeechOptions { hf_model, language, translate, .. } = &self.options;
        Ok(key_of(&("speech", self.runtime.revision(hf_model)?, language, translate)))
    }

    fn open(&mut self, cx: &Context) -> Result<()> {
        let mut model = OnDemand::default();
        model.open(self.version()?, cx, || self.load()).map(|()| self.model = model)
    }

    fn process(&self, row: &mut Row, cx: &Context) -> Result<Outcome> {
        let texts = if self.of_clips {
            let clips = column::clips(row, &self.settings, cx)?;
            let texts = column::each(&clips, |clip| {
                let (video, frames) = clip.open(cx)?;
                self.text(cx, |take| audio::of_clip(video, &frames, cx, take))
            });
            texts.collect::<Result<_>>()?
        } else {
            super::each(row, &self.settings, cx, |source| self.text(cx, |take| audio::of_file(source, cx, take)))?
        };
        match &texts[..] {
            [] => {}
            [text] if !self.lists => row.set(&self.options.transcript_field, text)?,
            _ => row.set(&self.options.transcript_field, texts.iter().collect::<Value>())?,
        }
        Ok(Outcome::Keep)
    }
}
