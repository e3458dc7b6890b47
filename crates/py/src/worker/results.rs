//! The reply for a result. It says no more than what users' code changed.

use pyo3::exceptions::{PyException, PyTypeError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBytes, PyDict, PyString, PyType};
use tamis_core::{Type, Value};
use tamis_workers::{Gives, Message, Tag};

use super::sent::Sent;
use super::server::calls;
use crate::interpreter::convert::{Any, Crossing};

pub struct Reader<'a, 'b, 'py> {
    pub crossing: &'a mut Crossing<'b, 'py>,
    pub sent: &'a Sent<'py>,
    /// The patch of the record that was sent, if that came back.
    pub edit: Option<Value>,
}

fn is_drop(result: &Any) -> PyResult<bool> {
    static DROP: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    Ok(result.get_type().is(DROP.import(result.py(), "tamis._worker.contract", "Drop")?))
}

fn dropped(reason: &str) -> Message {
    (Tag::Drop, Value::tuple(vec![reason.into(), Value::Null]))
}

fn unfit(result: &Any, wanted: &str) -> PyErr {
    let name = result.get_type().name().map_or_else(|_| String::new(), |name| name.to_string());
    PyTypeError::new_err(format!("the result is of type `{name}`, but must be {wanted}"))
}

impl<'py> Reader<'_, '_, 'py> {
    pub fn reply(&mut self, gives: Gives, result: &Any<'py>) -> PyResult<Message> {
        let py = result.py();
        Ok(match gives {
            _ if is_drop(result)? => {
                let reason = result.getattr(intern!(py, "reason"))?.str()?.to_string();
                (Tag::Drop, Value::tuple(vec![reason.into(), self.fields(&result.getattr(intern!(py, "fields"))?)?]))
            }
            Gives::Verdict if result.is_truthy()? => (Tag::Keep, Value::Null),
            Gives::Verdict => dropped("the filter does not keep it"),
            Gives::Fields => (Tag::Fields, self.fields(result)?),
            Gives::Records => return self.records(result),
            _ if result.is_none() => dropped("the result is None"),
            _ if self.sent.is(result) => {
                self.edit = Some(self.patch(result)?);
                (Tag::Keep, Value::Null)
            }
            _ => (Tag::Become, self.patch(result)?),
        })
    }

    /// What the code changed in the record that it was given, if that goes on or `is_watched` by a fork.
    pub fn edit(mut self, is_watched: bool) -> Option<Value> {
        let watched = self.sent.object.as_ref().filter(|_| is_watched);
        let patch = self.edit.take().or_else(|| self.patch(watched?).ok())?;
        let is_in_place = |(place, field): (usize, &Value)| matches!(field, Value::Int(it) if *it == place as i64);
        let is_whole = patch.type_of() == Type::List && self.sent.width() == Some(patch.items().len());
        (!is_whole || !patch.items().iter().enumerate().all(is_in_place)).then_some(patch)
    }

    fn fields(&mut self, result: &Any<'py>) -> PyResult<Value> {
        let fields = self.crossing.receive(result)?;
        if matches!(fields, Value::Map(_) | Value::Null) { Ok(fields) } else { Err(unfit(result, "a dict of fields")) }
    }

    fn records(&mut self, result: &Any<'py>) -> PyResult<Message> {
        let (mut patches, mut is_itself) = (Vec::new(), false);
        if result.is_instance_of::<PyDict>()
            || result.is_instance_of::<PyString>()
            || result.is_instance_of::<PyBytes>()
        {
            return Err(unfit(result, "a list of records"));
        }
        // Each is read at once, as a generator may go on to edit it and give it again.
        for record in (!result.is_none()).then(|| result.try_iter()).transpose()?.into_iter().flatten() {
            let record = record?;
            if is_drop(&record)? {
                return Err(unfit(&record, "a record"));
            }
            if record.is_instance_of::<PyException>() {
                is_itself = false;
                patches.push(self.crossing.receive(&calls(result.py())?.call_method1("failure", (record,))?)?);
            } else if !record.is_none() {
                is_itself = patches.is_empty() && self.sent.is(&record);
                patches.push(self.patch(&record)?);
            }
        }
        if is_itself {
            self.edit = patches.pop();
            return Ok((Tag::Keep, Value::Null));
        }
        Ok((Tag::Expand, patches.into()))
    }

    fn patch(&mut self, record: &Any<'py>) -> PyResult<Value> {
        let (Some(width), Ok(dict)) = (self.sent.width(), record.cast_exact::<PyDict>()) else {
            return match self.crossing.receive(record)? {
                Value::Null => Err(unfit(record, "a record")),
                value => Ok(Value::tuple(vec![value])),
            };
        };
        let (mut patch, mut next, mut found) = (Vec::with_capacity(dict.len()), 0, 0);
        for (key, value) in dict {
            let place = if found < width { self.sent.place_of(&key, next)? } else { None };
            (next, found) = place.map_or((next, found), |place| (place + 1, found + 1));
            match place {
                Some(place) if self.sent.had(place, &value) => patch.push(place.into()),
                None if value.is_none() && self.sent.was_filled_with(&key)? => {}
                _ => patch.push(Value::tuple(vec![self.crossing.receive(&key)?, self.crossing.receive(&value)?])),
            }
        }
        Ok(patch.into())
    }
}
