//! What is asked of PyTorch.

use std::any::Any;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::caption::{CaptionRequest, Captioner};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Accelerator {
    Cpu,
    #[serde(alias = "gpu")]
    Cuda,
    Npu,
}

/// A stack of pre-norm encoder layers.
#[derive(Serialize)]
pub struct LayerForm {
    pub layers: usize,
    pub tokens: usize,
    pub width: usize,
    pub heads: usize,
    pub activation: &'static str,
    pub norm_eps: f32,
    /// Whether only the first token comes out.
    pub first_only: bool,
}

pub trait Layers: Send {
    /// Takes the tokens of several pictures, end to end. `None` if the device's memory does not hold them.
    fn forward(&self, tokens: &[f32]) -> Result<Option<Vec<f32>>>;
}

pub type Prepared = Box<dyn Any + Send + Sync>;

pub trait BatchCaptioner: Captioner {
    /// Does the part that needs no device. Any copy of the model can go on from there.
    fn prepare(&self, request: &CaptionRequest) -> Result<Prepared>;

    /// The captions of each. `None` if the device's memory does not hold them.
    fn write(&self, clips: &[Prepared]) -> Result<Option<Vec<Vec<String>>>>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TorchArchitecture {
    /// BLIP-2 with the vision tokens of all frames joined.
    VideoBlip,
    /// Any image-text-to-text model with a chat template.
    Chat,
}

#[derive(Clone, Debug)]
pub struct TorchModel {
    pub architecture: TorchArchitecture,
    /// A hub id or a folder.
    pub name: String,
    pub trust_remote_code: bool,
    /// CPU threads that one call may use.
    pub threads: usize,
    pub device: String,
}

/// PyTorch, which only the Python package can supply.
pub trait TorchRuntime: Send + Sync {
    /// Fails, naming what to install, when PyTorch is missing. Imports nothing heavy.
    fn check(&self) -> Result<()>;

    /// The names of the visible devices of a kind, such as `cuda:0` of `cuda`.
    fn devices(&self, kind: &str) -> Result<Vec<String>>;

    /// `weights` gives a layer's tensors. With `is_half`, it multiplies in 16 bits.
    fn load_layers(
        &self,
        form: &LayerForm,
        weights: &dyn Fn(usize) -> Result<Vec<Vec<f32>>>,
        device: &str,
        is_half: bool,
    ) -> Result<Box<dyn Layers>>;

    fn load_captioner(&self, model: &TorchModel) -> Result<Box<dyn BatchCaptioner>>;
}
