//! Exceptions as errors, and errors as exceptions that become the same errors again.

use pyo3::exceptions::{PyKeyboardInterrupt, PyMemoryError, PySystemExit};
use pyo3::prelude::*;
use tamis_core::{Error, ErrorKind};

use super::helpers;

const CARRIED: &str = "_tamis_error";

#[pyclass(frozen)]
struct Carried(Error);

/// The error that `exception` was made from.
pub fn carried(py: Python, exception: &PyErr) -> Option<Error> {
    Some(exception.value(py).getattr(CARRIED).ok()?.cast_into::<Carried>().ok()?.get().0.clone())
}

pub fn from_python(py: Python, exception: &PyErr) -> Error {
    if let Some(error) = carried(py, exception) {
        return error;
    }
    if exception.is_instance_of::<PyKeyboardInterrupt>(py) {
        return Error::interrupted();
    }
    let described =
        helpers(py).and_then(|it| it.call_method1("describe", (exception.value(py), exception.traceback(py))));
    let message = described.map_or_else(|_| exception.to_string(), |text| text.to_string());
    if exception.is_instance_of::<PySystemExit>(py) || exception.is_instance_of::<PyMemoryError>(py) {
        return Error::run(message).at("Python code stopped the run");
    }
    Error::row(message)
}

pub fn to_python(py: Python, error: Error) -> PyErr {
    let raise = || {
        let exception = helpers(py)?.call_method1("exception", (&error.message, error.kind == ErrorKind::Row))?;
        exception.setattr(CARRIED, Carried(error))?;
        Ok(PyErr::from_value(exception))
    };
    raise().unwrap_or_else(|failure| failure)
}
