use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tamis_core::caption::Captioner;
use tamis_core::params::{NoEffect, Params};
use tamis_core::torch::TorchArchitecture;
use tamis_core::{Build, Config, Error, Operator, Result, key_of};
use tamis_llm::{Client, Endpoint};
use tamis_models::SmolVlm;

use super::{Backend, CaptionOptions, Load};
use crate::model::{self, PrecisionChoice};

/// Captions clips with a vision-language model.
///
/// With `api_base`, an OpenAI-compatible server is asked. Otherwise SmolVLM2 runs natively on the CPU, and any other model through
/// the PyTorch extra. Decoding is greedy unless `sampling_params` says otherwise, and the prompt asks for one sentence.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct FromVlm {
    /// A hub id or a folder; with `api_base`, the server's name for the model.
    hf_model: String,
    /// The system message.
    system_prompt: Option<String>,
    /// For SmolVLM2: `fast` uses 16 bits where the CPU gains by it.
    precision: PrecisionChoice,
    /// The server's address, such as `http://localhost:8000/v1`.
    api_base: Option<String>,
    /// The server's key; by default the variable `OPENAI_API_KEY`.
    api_key: Option<String>,
    /// Requests in flight at once.
    concurrency: usize,
    /// Seconds to wait for a reply.
    timeout: f64,
    /// Further tries before an outage stops the run.
    retries: u32,
    /// Must be empty.
    model_params: Option<Params>,
    enable_vllm: NoEffect,
    #[serde(flatten)]
    options: CaptionOptions,
}

impl Default for FromVlm {
    fn default() -> Self {
        Self {
            hf_model: "Qwen/Qwen3-VL-8B-Instruct".to_owned(),
            system_prompt: None,
            precision: PrecisionChoice::Fast,
            api_base: None,
            api_key: None,
            concurrency: 16,
            timeout: 300.0,
            retries: 6,
            model_params: None,
            enable_vllm: None,
            options: CaptionOptions::default(),
        }
    }
}

impl FromVlm {
    fn server(&self, api_base: &str, build: &mut Build) -> Load {
        build.require((1..=1024).contains(&self.concurrency), "concurrency", "from 1 to 1024");
        build.require(0.0 < self.timeout && self.timeout <= 86_400.0, "timeout", "above 0 and at most 86400");
        let endpoint = Endpoint {
            api_base: api_base.to_owned(),
            model: self.hf_model.clone(),
            api_key: self
                .api_key
                .clone()
                .or_else(|| std::env::var("OPENAI_API_KEY").ok())
                .filter(|key| !key.is_empty()),
            timeout: Duration::from_secs_f64(self.timeout.clamp(0.0, 86_400.0)),
            retries: self.retries,
            spacing: Duration::ZERO,
            proxy: None,
        };
        if let Err(error) = Client::new(endpoint.clone(), Arc::default()) {
            build.refuse("api_base", error);
        }
        Box::new(move |stop| Ok(Box::new(Client::new(endpoint.clone(), stop)?)))
    }

    fn local(&self, build: &mut Build) -> Load {
        let (runtime, name, precision) = (model::runtime(build), self.hf_model.clone(), self.precision);
        let torch = self.options.torch(TorchArchitecture::Chat, &name, build);
        Box::new(move |_| -> Result<Box<dyn Captioner>> {
            match runtime.devices()?.is_empty() && SmolVlm::supports(&runtime, &name)? {
                true => Ok(Box::new(SmolVlm::load(&runtime, &name, precision.into())?)),
                false => torch.load(),
            }
        })
    }
}

impl Config for FromVlm {
    fn build(self, build: &mut Build) -> Box<dyn Operator> {
        if self.model_params.as_ref().is_some_and(|params| !params.is_empty()) {
            let error = Error::usage("`model_params` is not supported");
            build.refuse("model_params", error.hint("serve the model with those settings, and give its `api_base`"));
        }
        let (load, note, concurrency) = match &self.api_base {
            Some(api_base) => {
                (self.server(api_base, build), format!("{} on a server", self.hf_model), Some(self.concurrency))
            }
            None => (self.local(build), self.hf_model.clone(), None),
        };
        let Self { hf_model: name, api_base, precision, system_prompt, options, .. } = self;
        let runtime = api_base.is_none().then(|| model::runtime(build));
        let here = runtime.clone();
        // A server tells nothing but the model's name.
        let revision = Box::new(move || match &here {
            None => Ok(key_of(&("server", api_base.as_deref().unwrap_or_default(), &name))),
            Some(runtime) => Ok(key_of(&("chat", runtime.revision(&name)?, precision))),
        });
        options.build(Backend { revision, load, note, runtime, concurrency, system_prompt }, build)
    }
}
