//! A record on its way into users' code, and the reply that says no more than what the code made of it.

use pyo3::exceptions::PyTypeError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBytes, PyDict, PyList, PyString, PyType};
use tamis_core::{Map, Type, Value};
use tamis_workers::{Gives, Message, Tag, are_same};

use crate::interpreter::convert::{Crossing, is_container};

pub type Any<'py> = Bound<'py, PyAny>;

#[derive(Clone, Default)]
pub struct Sent<'a, 'py> {
    /// `None` for a row of an Arrow batch.
    pub object: Option<Any<'py>>,
    /// The record, if it is an object and may come back.
    fields: Option<(&'a Map, Bound<'py, PyList>)>,
    /// The keys that were set to `None` where it lacked them.
    blanks: &'a [Any<'py>],
    comes_back: bool,
}

impl<'a, 'py> Sent<'a, 'py> {
    pub fn new(
        crossing: &mut Crossing<'_, 'py>,
        record: &'a Value,
        blanks: &'a [Any<'py>],
        gives: Gives,
    ) -> PyResult<Self> {
        let (object, comes_back) = (crossing.send(record)?, !matches!(gives, Gives::Fields | Gives::Verdict));
        let mut fields = None;
        if let Some((map, dict)) = record.as_map().zip(object.cast::<PyDict>().ok()) {
            fields = comes_back.then(|| (map, dict.values()));
            for key in blanks.iter().filter(|_| map.len() < blanks.len()) {
                if !dict.contains(key)? {
                    dict.set_item(key, crossing.py.None())?;
                }
            }
        }
        Ok(Self { object: Some(object), fields, blanks, comes_back })
    }

    fn is(&self, object: &Any) -> bool {
        self.object.as_ref().is_some_and(|own| own.is(object))
    }
}

pub struct Reader<'a, 'b, 'py> {
    pub crossing: &'a mut Crossing<'b, 'py>,
    pub sent: &'a Sent<'a, 'py>,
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
        let watched = self.sent.object.as_ref().filter(|_| is_watched && self.sent.comes_back);
        let patch = self.edit.take().or_else(|| self.patch(watched?).ok())?;
        let is_in_place = |(place, field): (usize, &Value)| matches!(field, Value::Int(it) if *it == place as i64);
        let is_unchanged = |(map, _): &(&Map, _)| {
            patch.type_of() == Type::List
                && patch.items().len() == map.len()
                && patch.items().iter().enumerate().all(is_in_place)
        };
        (!self.sent.fields.as_ref().is_some_and(is_unchanged)).then_some(patch)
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
            if !record.is_none() {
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
        let (Some((map, objects)), Ok(dict)) = (&self.sent.fields, record.cast_exact::<PyDict>()) else {
            return match self.crossing.receive(record)? {
                Value::Null => Err(unfit(record, "a record")),
                value => Ok(Value::tuple(vec![value])),
            };
        };
        let mut patch = Vec::with_capacity(dict.len());
        for (name, object) in dict {
            let key = self.crossing.receive(&name)?;
            let is_expected = map.entries().get(patch.len()).is_some_and(|(expected, _)| *expected == key);
            let place = if is_expected { Some(patch.len()) } else { map.place_of(&key) };
            match place {
                Some(place) if objects.get_item(place)?.is(&object) && !is_container(&object) => {
                    patch.push(place.into())
                }
                None if object.is_none() && self.sent.blanks.iter().any(|blank| blank.is(&name)) => {}
                _ => {
                    let value = self.crossing.receive(&object)?;
                    let same = place.filter(|&place| are_same(&map.entries()[place].1, &value));
                    patch.push(same.map_or_else(|| Value::tuple(vec![key, value]), Value::from));
                }
            }
        }
        Ok(patch.into())
    }
}
