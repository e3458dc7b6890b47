//! How operators reach models, and when they trust the fast path.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tamis_core::torch::Accelerator;
use tamis_core::{Build, Context, Error, ErrorKind, Result, Settings};
use tamis_models::{Devices, FastPath, Precision, Runtime};

/// The counter of the time that a step's model has spent on a GPU or an NPU.
pub const DEVICE_TIME: &str = "device_microseconds";
/// Room for the interpreter.
const LOADING_STACK_BYTES: usize = 16 << 20;

#[derive(Clone, Copy, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum PrecisionChoice {
    #[default]
    Fast,
    Float32,
}

impl From<PrecisionChoice> for Precision {
    fn from(choice: PrecisionChoice) -> Self {
        match choice {
            PrecisionChoice::Fast => Precision::Fast,
            PrecisionChoice::Float32 => Precision::Float32,
        }
    }
}

/// The plan's runtime for the step's accelerator.
pub fn runtime(build: &mut Build) -> Arc<Runtime> {
    build.settings.demand.has_model = true;
    build.settings.demand.on_device = build.settings.accelerator.map(|it| it != Accelerator::Cpu);
    let (host, Settings { threads, accelerator, .. }) = (build.host, &build.settings);
    let make = || {
        let devices = Devices::new(host.torch.clone(), *accelerator, host.notify.clone());
        let runtime = Runtime::new(host.openvino_libs.clone(), *threads, host.notify.clone());
        Arc::new(runtime.with_devices(Some(devices.into())))
    };
    build
        .shared
        .get_or(Mutex::<HashMap<_, Arc<Runtime>>>::default)
        .lock()
        .entry(*accelerator)
        .or_insert_with(make)
        .clone()
}

/// A model that is named when the plan is built and loaded when it runs.
pub struct Model<T> {
    pub name: String,
    runtime: Arc<Runtime>,
    loaded: OnceLock<Result<T>>,
}

impl<T> Model<T> {
    /// `key` is the parameter that gave `name`.
    pub fn new(key: &str, name: &str, build: &mut Build) -> Self {
        if let Err(error) = tamis_models::check_name(name) {
            build.refuse(key, error);
        }
        Self { name: name.to_owned(), runtime: runtime(build), loaded: OnceLock::new() }
    }

    /// Loads it, unless another step that shares it has.
    pub fn load(&self, load: impl FnOnce(&Runtime, &str) -> Result<T>) -> Result<()> {
        self.loaded.get_or_init(|| load(&self.runtime, &self.name)).as_ref().map(drop).map_err(Clone::clone)
    }

    pub fn revision(&self) -> Result<u128> {
        self.runtime.revision(&self.name)
    }

    pub fn get(&self) -> &T {
        self.loaded.get().and_then(|loaded| loaded.as_ref().ok()).expect("it is loaded before it is used")
    }
}

/// A model that earlier runs have used, and so may not be needed at all, is loaded only when it is.
pub struct OnDemand<T> {
    /// A hash of the model's revision and of how it is used.
    pub key: u128,
    loaded: OnceLock<Result<T>>,
}

impl<T> Default for OnDemand<T> {
    fn default() -> Self {
        Self { key: 0, loaded: OnceLock::new() }
    }
}

impl<T: Send> OnDemand<T> {
    pub fn open(&mut self, key: u128, cx: &Context, load: impl FnOnce() -> Result<T> + Send) -> Result<()> {
        self.key = key;
        if cx.recall::<()>(key)?.is_some() { Ok(()) } else { self.get(load).and_then(|_| cx.remember(key, &())) }
    }

    pub fn get(&self, load: impl FnOnce() -> Result<T> + Send) -> Result<&T> {
        // On a thread of the pool, waiting for helpers would mean taking up rows that wait for this.
        let apart = || {
            std::thread::scope(|threads| {
                let thread = std::thread::Builder::new().stack_size(LOADING_STACK_BYTES).spawn_scoped(threads, load);
                thread
                    .map_err(Error::run)?
                    .join()
                    .unwrap_or_else(|_| Err(Error::run("internal error in loading a model")))
            })
        };
        // No row is to blame.
        let of_run = |error: &Error| if error.kind == ErrorKind::Row { Error::run(error) } else { error.clone() };
        self.loaded.get_or_init(apart).as_ref().map_err(of_run)
    }
}

/// How far the fast path may move a score from its float32 value, with room to spare.
#[derive(Clone, Copy)]
pub enum Margin {
    /// For a probability: a distance between log-odds.
    Odds { bfloat16: f64, int16: f64 },
    /// A distance between scores, which grows with a score above 1.
    Plain { bfloat16: f64, int16: f64 },
}

impl Margin {
    /// Whether float32 might put `score` on the other side of `bound`.
    pub fn covers(self, fast_path: FastPath, score: f64, bound: f64) -> bool {
        let log_odds = |probability: f64| (probability / (1.0 - probability)).ln();
        let (distance, bfloat16, int16) = match self {
            Margin::Odds { bfloat16, int16 } => (log_odds(score) - log_odds(bound), bfloat16, int16),
            Margin::Plain { bfloat16, int16 } => ((score - bound) / score.abs().max(1.0), bfloat16, int16),
        };
        match fast_path {
            FastPath::Bfloat16 | FastPath::Float16 => distance.abs() < bfloat16,
            FastPath::WideInt16 => distance.abs() < bfloat16 / 2.0,
            FastPath::Int8 => distance.abs() < 2.0 * bfloat16,
            FastPath::Int16 => distance.abs() < int16,
            FastPath::None => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bounds_that_no_probability_can_cross_cost_nothing() {
        let margin = Margin::Odds { bfloat16: 0.3, int16: 0.1 };
        assert!(margin.covers(FastPath::Bfloat16, 0.55, 0.5) && !margin.covers(FastPath::Int16, 0.55, 0.5));
        for (score, bound) in [(1e-9, 0.0), (0.999_999, 1.0), (0.001, -1.0), (0.9, f64::INFINITY), (1.0, 1.0)] {
            assert!(!margin.covers(FastPath::Bfloat16, score, bound));
        }
    }
}
