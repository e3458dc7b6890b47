//! What an operator is given while it is built: the recipe's settings, the host, and a place for mistakes.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::params::{Mistake, NoEffect};
use crate::storage::Store;
use crate::torch::{Accelerator, TorchRuntime};
use crate::{Callable, Demand, Error, Flow, Function, Interpreter, Memory, NodeRef, Operator, Result, Source, Step};

/// What only the embedding program can supply.
#[derive(Clone)]
pub struct Host {
    pub torch: Option<Arc<dyn TorchRuntime>>,
    pub python: Option<Arc<dyn Interpreter>>,
    /// The folder of OpenVINO's shared libraries.
    pub openvino_libs: Option<PathBuf>,
    /// Shows the user a message, such as that a download has begun.
    pub notify: Arc<dyn Fn(&str) + Send + Sync>,
    /// A folder that takes everything that the plan would write, so that a trial leaves no trace.
    pub sandbox: Option<PathBuf>,
    /// Set if the plan is built again, for a worker of a cluster to run some of its steps.
    pub worker: Option<Worker>,
}

#[derive(Clone)]
pub struct Worker {
    pub threads: usize,
    /// The driver's.
    pub work_dir: PathBuf,
    /// A folder of its own.
    pub scratch: PathBuf,
    /// Whether the input, which it does not list, is of video files.
    pub only_videos: bool,
    /// The paths of users' code as the plan has them, and where the copies are that the driver sent.
    pub copies: HashMap<PathBuf, PathBuf>,
}

impl Host {
    /// Where the users' code is that the plan says is at `path`.
    pub fn code(&self, path: &Path) -> PathBuf {
        self.worker.as_ref().and_then(|worker| worker.copies.get(path)).map_or(path, PathBuf::as_path).to_owned()
    }

    /// Where what is meant for `path` is written.
    pub fn output(&self, path: PathBuf) -> PathBuf {
        let Some(sandbox) = self.sandbox.as_ref().filter(|sandbox| !path.starts_with(sandbox)) else { return path };
        let folder = format!("{:x}", crate::key_of(&path.as_os_str()));
        sandbox.join(folder).join(path.file_name().unwrap_or("output".as_ref()))
    }
}

impl Default for Host {
    fn default() -> Self {
        Self { torch: None, python: None, openvino_libs: None, notify: Arc::new(|_| ()), sandbox: None, worker: None }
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
    /// The image column; by default the recipe's.
    pub image_key: Option<String>,
    /// The audio column; by default the recipe's.
    pub audio_key: Option<String>,
    /// Whether the run goes on after a row fails in this step; by default the recipe's.
    pub skip_op_error: Option<bool>,
    /// Where its model runs; by default on a GPU or an NPU if there is one and PyTorch is installed.
    pub accelerator: Option<Accelerator>,
    /// On a cluster, the cores of each of its workers.
    num_cpus: Option<Json>,
    /// On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
    num_gpus: Option<Json>,
    /// On a cluster, the memory that each of its workers needs, such as `2GB`.
    memory: Option<Json>,
    /// On a cluster, the number of its workers, or `[least, most]`.
    num_proc: Option<Json>,
    batch_size: NoEffect,
    batch_mode: NoEffect,
    cpu_required: NoEffect,
    gpu_required: NoEffect,
    mem_required: NoEffect,
    turbo: NoEffect,
    video_backend: NoEffect,
}

/// The run's settings that operators follow.
#[derive(Clone)]
pub struct Settings {
    pub threads: usize,
    pub text_key: String,
    pub video_key: String,
    pub image_key: String,
    pub audio_key: String,
    pub skip_op_error: bool,
    pub accelerator: Option<Accelerator>,
    /// Where relative media paths start; by default the folder of the row's file.
    pub media_root: Option<PathBuf>,
    /// Stands for a video in a text.
    pub video_token: String,
    pub image_token: String,
    pub audio_token: String,
    /// Ends a chunk of text.
    pub chunk_end_token: String,
    pub memory: Arc<Memory>,
    /// Whether the input never ends, so that writers must publish as they go.
    pub endless: bool,
    /// Whether filters only measure, and drop no row.
    pub keep_all: bool,
    pub store: Arc<dyn Store>,
    /// That of the step that is being built.
    pub demand: Demand,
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

/// Builds what arguments refer to. A node that is used twice is built once.
pub trait Nodes {
    fn flow(&self, node: &NodeRef, build: &mut Build) -> Result<Flow>;

    /// The nodes one after another.
    fn chain(&self, nodes: &[NodeRef], build: &mut Build) -> Result<Flow>;

    fn source(&self, node: &NodeRef, build: &mut Build) -> Result<Arc<dyn Source>>;

    fn function(&self, function: &Callable, build: &mut Build) -> Result<Function>;
}

pub struct Build<'a> {
    /// With this operator's own `text_key`, `video_key` and `skip_op_error` applied.
    pub settings: Settings,
    pub host: &'a Host,
    pub nodes: &'a dyn Nodes,
    pub shared: &'a mut Shared,
    pub mistakes: Vec<Mistake>,
    /// The plan's steps so far.
    pub steps: Vec<Step>,
    /// What the steps that are now added are called.
    pub name: String,
}

impl Build<'_> {
    /// Adds a step to the plan, and returns its place.
    pub fn add(&mut self, operator: Box<dyn Operator>) -> usize {
        let (skip_errors, demand) = (self.settings.skip_op_error, self.settings.demand.clone());
        self.steps.push(Step { name: self.name.clone(), operator, skip_errors, demand });
        self.steps.len() - 1
    }

    /// The flow of one new step.
    pub fn step(&mut self, operator: impl Operator + 'static) -> Result<Flow> {
        Ok(Flow::Step(self.add(Box::new(operator))))
    }

    pub fn flow(&mut self, node: &NodeRef) -> Result<Flow> {
        self.nodes.flow(node, self)
    }

    pub fn source(&mut self, node: &NodeRef) -> Result<Arc<dyn Source>> {
        self.nodes.source(node, self)
    }

    /// A lambda, a built-in, a filter, or a dotted name of a function of Tamis or of the user's.
    pub fn function(&mut self, function: &Callable) -> Result<Function> {
        self.nodes.function(function, self)
    }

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
