//! The engine's side of the Python API.

mod arrow;
mod describe;
mod ends;
mod job;
mod run;

use std::path::PathBuf;
use std::sync::Arc;

use pyo3::prelude::*;
use tamis_core::{Error, ErrorKind, Host};

pub use self::job::Job;
use crate::interpreter::Bridge;
use crate::torch::Torch;

pub fn host(bridge: &Bridge, openvino_libs: Option<PathBuf>) -> Host {
    Host { torch: Some(Arc::new(Torch)), python: Some(Arc::new(bridge.clone())), openvino_libs, ..Host::default() }
}

/// One exception for all of `errors`, of the class that the first calls for.
pub fn exception(py: Python, errors: &[Error]) -> PyErr {
    let class = match errors[0].kind {
        ErrorKind::Interrupted => return pyo3::exceptions::PyKeyboardInterrupt::new_err(()),
        ErrorKind::Usage => "UsageError",
        ErrorKind::Row | ErrorKind::Run => "RunError",
    };
    let message = errors.iter().map(Error::to_string).collect::<Vec<_>>().join("\n");
    let made = py.import("tamis.errors").and_then(|module| module.call_method1(class, (message,)));
    made.map_or_else(|failure| failure, PyErr::from_value)
}

/// The registry, as JSON.
#[pyfunction]
fn catalog() -> String {
    tamis_plan::manual::catalog().to_string()
}

#[pyfunction]
fn recipe_keys() -> String {
    tamis_plan::manual::recipe_keys().to_string()
}

#[pyfunction]
fn did_you_mean(typed: &str, known: Vec<String>) -> Option<String> {
    tamis_core::did_you_mean(typed, known.iter().map(String::as_str))
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<run::Run>()?;
    module.add_function(wrap_pyfunction!(catalog, module)?)?;
    module.add_function(wrap_pyfunction!(recipe_keys, module)?)?;
    module.add_function(wrap_pyfunction!(did_you_mean, module)?)
}
