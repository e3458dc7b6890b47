//! Rust's objects, as Python sees them.

use std::sync::Mutex;

use pyo3::exceptions::{PyAttributeError, PyKeyError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use tamis_core::{Error, Key, Keywords, Result, Str, Value, Values};

use super::convert::Crossing;
use super::{Bridge, errors};

/// Runs Rust's side detached, since it may wait for a thread that needs the interpreter.
fn detached<T: Send>(py: Python, work: impl FnOnce() -> Result<T> + Send) -> PyResult<T> {
    py.detach(work).map_err(|error| errors::to_python(py, error))
}

#[pyclass(frozen, module = "tamis")]
pub struct Handle {
    bridge: Bridge,
    pub value: Value,
    /// Set if it stands for a method of the value.
    method: Option<Str>,
}

impl Handle {
    pub fn new(bridge: &Bridge, value: &Value) -> Self {
        Self { bridge: bridge.clone(), value: value.clone(), method: None }
    }

    fn call(&self, arguments: &mut [Value], keywords: &Keywords) -> Result<Value> {
        let refuse =
            |exception, why| Err(Error::row(format!("{exception}: '{}' object {why}", self.value.type_name())));
        match (&self.value, &self.method) {
            (Value::Object(object), None) => object.call(arguments, keywords),
            (Value::Object(object), Some(name)) => (object.clone().call_method(name, arguments, keywords))
                .unwrap_or_else(|| refuse("AttributeError", format!("has no attribute '{name}'"))),
            _ => refuse("TypeError", "is not callable".into()),
        }
    }
}

#[pymethods]
impl Handle {
    #[pyo3(signature = (*given, **named))]
    fn __call__<'py>(
        &self,
        given: &Bound<'py, PyTuple>,
        named: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let mut crossing = Crossing::new(&self.bridge, given.py());
        let mut arguments = given.iter().map(|it| crossing.receive(&it)).collect::<PyResult<Vec<_>>>()?;
        let keyword =
            |(name, value): (Bound<PyAny>, _)| Ok((name.extract::<&str>()?.into(), crossing.receive(&value)?));
        let keywords = named.into_iter().flatten().map(keyword).collect::<PyResult<_>>()?;
        let result = detached(given.py(), || self.call(&mut arguments, &keywords))?;
        match arguments.iter().position(|argument| argument.is(&result)) {
            Some(place) => given.get_item(place),
            None => crossing.send(&result),
        }
    }

    /// Whether a method exists shows only when it is called.
    fn __getattr__(&self, name: &str) -> PyResult<Self> {
        if name.starts_with("__") || self.method.is_some() || !matches!(self.value, Value::Object(_)) {
            return Err(PyAttributeError::new_err(format!(
                "'{}' object has no attribute '{name}'",
                self.value.type_name()
            )));
        }
        Ok(Self { method: Some(name.into()), ..Self::new(&self.bridge, &self.value) })
    }

    fn __contains__(&self, member: &Bound<PyAny>) -> PyResult<bool> {
        let wanted = Crossing::new(&self.bridge, member.py()).receive(member)?;
        detached(member.py(), || self.value.contains(&wanted))
    }

    fn __getitem__<'py>(&self, key: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let mut crossing = Crossing::new(&self.bridge, key.py());
        let wanted = crossing.receive(key)?;
        let found = detached(key.py(), || self.value.look_up(&wanted))?;
        crossing.send(&found.ok_or_else(|| PyKeyError::new_err((key.clone().unbind(),)))?)
    }

    fn __repr__(&self) -> String {
        self.value.repr().to_string()
    }

    fn __str__(&self) -> String {
        self.value.to_string()
    }

    fn __bool__(&self) -> bool {
        self.value.is_truthy()
    }

    fn __eq__(&self, other: &Self) -> bool {
        self.value == other.value && self.method == other.method
    }

    fn __hash__(&self) -> u64 {
        self.value.hashed()
    }
}

#[pyclass(frozen, module = "tamis")]
pub struct Generator {
    bridge: Bridge,
    pub value: Value,
    items: Mutex<Values>,
}

impl Generator {
    pub fn new(bridge: &Bridge, value: &Value, items: Values) -> Self {
        Self { bridge: bridge.clone(), value: value.clone(), items: Mutex::new(items) }
    }
}

#[pymethods]
impl Generator {
    fn __iter__(this: Py<Self>) -> Py<Self> {
        this
    }

    fn __next__<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        let item = detached(py, || self.items.lock().unwrap().next().transpose())?;
        item.map(|item| Crossing::new(&self.bridge, py).send(&item)).transpose()
    }
}
