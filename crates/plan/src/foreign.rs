//! Operators that are written in Python.

mod classes;

use std::path::PathBuf;

pub use classes::join;
use tamis_core::params;
use tamis_core::{
    Build, Common, Error, Flow, Interpreter, Map, Processor, Registry, Result, Shared, Value, parameters,
};
use tamis_ops::Layout;
pub use tamis_workers::steps;

use crate::assemble::plain;

/// The folders and tars of the plan's custom operators.
#[derive(Default)]
pub struct OperatorFiles(pub parking_lot::Mutex<Vec<PathBuf>>);

pub fn register(registry: &mut Registry) {
    registry.processor::<CustomOperator>("custom_operator");
}

/// Whether the plan so far has Python steps, which may make any column and put clips in it.
pub fn is_in_plan(shared: &mut Shared) -> bool {
    Layout::of(shared).lock().has_python
}

/// Calls a function of the package `tamis`.
pub fn call(python: &dyn Interpreter, function: &str, arguments: &[Value]) -> Result<Value> {
    let function = python.import(&format!("tamis.{function}"))?.unwrap_or_default();
    python.evaluate("f(*a)", &[("f".into(), function), ("a".into(), arguments.iter().cloned().collect())])
}

parameters! {
    /// Runs an operator in ModelArts' form: the classes `PreProcess`, `Process` and `PostProcess` of its `process.py`.
    struct CustomOperator {
        /// The operator's folder, or its tar.
        path: PathBuf,
        /// Its own parameters, which each class is given.
        op_args: Option<Map>,
        /// The kind of dataset that it is told that it has.
        content_type: Option<String>,
        /// The columns that it is told to work on.
        input_columns: Option<Vec<String>>,
        /// The most rows in one call of a `BatchMapper` or a `BatchFilter`.
        batch_size: usize = 1024,
        /// The seconds that one call may take; by default the run's limit.
        timeout: Option<f64>,
        /// On a cluster, the cores of each of its workers.
        num_cpus: Option<Value>,
        /// On a cluster, the GPUs or NPUs of each of its workers, such as 0.25.
        num_gpus: Option<Value>,
        /// On a cluster, the memory that each of its workers needs, such as `2GB`.
        memory: Option<Value>,
        /// On a cluster, the number of its workers, or `[least, most]`.
        num_proc: Option<Value>,
    }
}

impl Processor for CustomOperator {
    fn build(self, build: &mut Build) -> Result<Flow> {
        if self.batch_size == 0 {
            return Err(Error::usage("`batch_size` must be at least 1"));
        }
        if self.timeout.is_some_and(|seconds| !(seconds > 0.0 && seconds.is_finite())) {
            return Err(Error::usage("`timeout` must be a number of seconds above 0"));
        }
        build.shared.get_or(OperatorFiles::default).0.lock().push(self.path.clone());
        let Self { num_cpus, num_gpus, memory, num_proc, .. } = self;
        let resources = [("num_cpus", num_cpus), ("num_gpus", num_gpus), ("memory", memory), ("num_proc", num_proc)];
        let keywords = [
            ("path", build.host.code(&self.path).to_string_lossy().into_owned().into()),
            ("op_args", self.op_args.unwrap_or_default().into()),
            ("content_type", self.content_type.into()),
            ("input_columns", self.input_columns.map(Value::from_iter).into()),
            ("batch_size", self.batch_size.into()),
            ("timeout", self.timeout.into()),
            ("resources", Map::from(resources.map(|(key, it)| (key, it.unwrap_or_default()))).into()),
        ];
        steps("tamis._modelarts.steps", &[], &keywords.map(|(name, value)| (name.into(), value)), build)
    }
}

/// An operator of Data-Juicer's own, or of the files at `paths`.
pub fn juicer(name: &str, given: Map, paths: Value, build: &mut Build) -> Result<Flow> {
    let Common { text_key, video_key, skip_op_error, .. } = params::read(&plain(&given), &mut build.mistakes);
    let (outer, settings) = (build.settings.clone(), &mut build.settings);
    settings.text_key = text_key.unwrap_or_else(|| outer.text_key.clone());
    settings.video_key = video_key.unwrap_or_else(|| outer.video_key.clone());
    settings.skip_op_error = skip_op_error.unwrap_or(outer.skip_op_error);
    // Data-Juicer's classes take only a number.
    let mut given = given;
    settings.demand.read(&plain(&given), &mut build.mistakes);
    given.extend(settings.demand.workers.map(|[_, most]| ("num_proc", Value::from(most))));
    let flow = steps("tamis._juicer.steps", &[name.into(), given.into(), paths], &[], build);
    build.settings = outer;
    flow
}
