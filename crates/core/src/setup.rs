//! What an operator is given while it is built: the recipe's settings, the host, and a place for mistakes.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::fmt::Display;
use std::path::PathBuf;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::caption::TorchRuntime;
use crate::params::{Mistake, NoEffect};

/// What only the embedding program can supply.
#[derive(Clone)]
pub struct Host {
    pub torch: Option<Arc<dyn TorchRuntime>>,
    /// The folder of OpenVINO's shared libraries.
    pub openvino_libs: Option<PathBuf>,
    /// Shows the user a message, such as that a download has begun.
    pub notify: Arc<dyn Fn(&str) + Send + Sync>,
}

impl Default for Host {
    fn default() -> Self {
        Self { torch: None, openvino_libs: None, notify: Arc::new(|_| ()) }
    }
}

/// Options that every operator takes.
#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct Common {
    /// The text column; by default the recipe's.
    pub text_key: Option<String>,
    /// The video column; by default the recipe's.
    pub video_key: Option<String>,
    /// Whether the run goes on after a row fails in this step; by default the recipe's.
    pub skip_op_error: Option<bool>,
    image_key: NoEffect,
    audio_key: NoEffect,
    batch_size: NoEffect,
    batch_mode: NoEffect,
    num_proc: NoEffect,
    accelerator: NoEffect,
    num_cpus: NoEffect,
    num_gpus: NoEffect,
    memory: NoEffect,
    cpu_required: NoEffect,
    gpu_required: NoEffect,
    mem_required: NoEffect,
    turbo: NoEffect,
    video_backend: NoEffect,
}

/// The recipe's settings that operators follow.
#[derive(Clone)]
pub struct Settings {
    pub threads: usize,
    pub text_key: String,
    pub video_key: String,
    pub skip_op_error: bool,
    /// Where relative media paths start; by default the folder of the row's file.
    pub media_root: Option<PathBuf>,
    /// Stands for a video in a text.
    pub video_token: String,
    /// Ends a chunk of text.
    pub chunk_end_token: String,
}

/// One value of each type, shared by the operators of a plan: loaded models, frames wanted later.
#[derive(Default)]
pub struct Shared(HashMap<TypeId, Arc<dyn Any + Send + Sync>>);

impl Shared {
    pub fn get_or<T: Any + Send + Sync>(&mut self, make: impl FnOnce() -> T) -> Arc<T> {
        let value = self.0.entry(TypeId::of::<T>()).or_insert_with(|| Arc::new(make()));
        value.clone().downcast().expect("stored under its own type")
    }
}

pub struct Build<'a> {
    /// With this operator's own `text_key`, `video_key` and `skip_op_error` applied.
    pub settings: Settings,
    pub host: &'a Host,
    pub shared: &'a mut Shared,
    pub mistakes: Vec<Mistake>,
}

impl Build<'_> {
    pub fn refuse(&mut self, key: &str, error: Error) {
        self.mistakes.push(Mistake::new(key, error));
    }

    /// Records that `key` must be as `rule` says, unless it `holds`.
    pub fn require(&mut self, holds: bool, key: &str, rule: impl Display) {
        if !holds {
            self.refuse(key, Error::usage(format!("`{key}` must be {rule}")));
        }
    }
}
