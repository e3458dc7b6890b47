//! A pipeline's description in Python, as values.

use std::collections::HashMap;

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyTuple};
use tamis_core::{Arguments, Value};
use tamis_plan::pipeline::{Call, Stage};

use crate::interpreter::convert::Crossing;

/// Operators may nest this deep. The plan's own limit is lower, and says so better.
const MAX_DEPTH: usize = 300;

/// Arguments by position and by name.
type Given<'py> = (Bound<'py, PyAny>, Bound<'py, PyDict>);

pub struct Describer<'a, 'py> {
    pub crossing: Crossing<'a, 'py>,
    /// By the object's address, so that one that stands at several places stays one.
    known: HashMap<usize, Value>,
}

impl<'a, 'py> Describer<'a, 'py> {
    pub fn new(crossing: Crossing<'a, 'py>) -> Self {
        Self { crossing, known: HashMap::new() }
    }

    pub fn stage(&mut self, step: &Bound<'py, PyAny>) -> PyResult<Stage> {
        let stage = if step.hasattr("__tamis_steps__")? { Stage::Own } else { Stage::Node };
        self.value(step, 0).map(stage)
    }

    fn all(&mut self, items: &Bound<'py, PyAny>, depth: usize) -> PyResult<Vec<Value>> {
        items.try_iter()?.map(|item| self.value(&item?, depth + 1)).collect()
    }

    /// An operator, or the bare function that makes one, becomes a [`Call`] wherever it stands in the arguments.
    pub fn value(&mut self, object: &Bound<'py, PyAny>, depth: usize) -> PyResult<Value> {
        if depth > MAX_DEPTH {
            return Err(pyo3::exceptions::PyRecursionError::new_err("an operator's arguments nest too deep"));
        } else if object.is_exact_instance_of::<PyList>() {
            return Ok(self.all(object, depth)?.into());
        } else if object.is_exact_instance_of::<PyTuple>() {
            return Ok(Value::tuple(self.all(object, depth)?));
        } else if let Some(known) = self.known.get(&(object.as_ptr() as usize)) {
            return Ok(known.clone());
        }
        let Some(call) = object.getattr_opt(pyo3::intern!(object.py(), "__tamis_call__"))? else {
            return self.crossing.definition(object);
        };
        let (name, given): (String, Option<Given>) = call.extract()?;
        let mut arguments = None;
        if let Some((positional, named)) = given {
            let positional = self.all(&positional, depth)?;
            let keyword =
                |(name, value): (Bound<PyAny>, _)| Ok((name.to_string().into(), self.value(&value, depth + 1)?));
            let keywords = named.into_iter().map(keyword).collect::<PyResult<_>>()?;
            arguments = Some(Arguments { positional, keywords, overrides: Vec::new() });
        }
        let call = Value::object(Call { name, arguments });
        self.known.insert(object.as_ptr() as usize, call.clone());
        Ok(call)
    }
}
