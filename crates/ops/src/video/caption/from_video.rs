use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tamis_core::torch::TorchArchitecture;
use tamis_core::{Build, Config, Operator, key_of};

use super::{Backend, CaptionOptions};
use crate::model;

/// Captions clips with VideoBLIP. Needs the PyTorch extra.
///
/// Words are drawn at random, seeded from the row's id: 4 beams, temperature 0.7, top-p 0.9, repetition penalty 1.5
/// and up to 128 tokens.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct FromVideo {
    /// A VideoBLIP model: a hub id or a folder.
    hf_video_blip: String,
    #[serde(flatten)]
    options: CaptionOptions,
}

impl Default for FromVideo {
    fn default() -> Self {
        Self { hf_video_blip: "kpyu/video-blip-opt-2.7b-ego4d".to_owned(), options: CaptionOptions::default() }
    }
}

impl Config for FromVideo {
    fn build(self, build: &mut Build) -> Box<dyn Operator> {
        let torch = self.options.torch(TorchArchitecture::VideoBlip, &self.hf_video_blip, build);
        // A missing package does not make the recipe wrong, so `check` only mentions it.
        let missing = torch.check().map_or(", which is not installed", |_| "");
        let note = format!("{} on PyTorch{missing}", self.hf_video_blip);
        let (checked, load) = (torch.check().map(drop), Box::new(move |_| torch.load()));
        let (runtime, name) = (model::runtime(build), self.hf_video_blip);
        let here = Some(runtime.clone());
        let revision =
            Box::new(move || checked.clone().and_then(|()| Ok(key_of(&("VideoBLIP", runtime.revision(&name)?)))));
        self.options
            .build(Backend { revision, load, note, runtime: here, concurrency: None, system_prompt: None }, build)
    }
}
