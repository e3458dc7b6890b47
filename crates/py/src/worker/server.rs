//! Answers the engine's requests.

use std::collections::HashMap;
use std::sync::Arc;

use pyo3::exceptions::PyException;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyIterator, PyList, PyTuple};
use tamis_core::{ErrorKind, Result, Type, Value};
use tamis_workers::{Engine, Gives, Message, Server, Tag, Takes, parts, read};

use super::results::Reader;
use super::sent::Sent;
use crate::interpreter::convert::{Any, Border, Crossing};
use crate::interpreter::{Bridge, errors};

/// How many held records go in one packet.
const HELD_AT_ONCE: usize = 1024;

/// With less in a request, keeping its keys costs more than it saves.
const FEW_BYTES: usize = 4096;

/// What clips and columns call to ask the engine.
#[pyclass(frozen)]
struct Ask(Bridge, Arc<dyn Engine>);

#[pymethods]
impl Ask {
    #[pyo3(signature = (*question))]
    fn __call__<'py>(&self, question: &Bound<'py, PyTuple>) -> PyResult<Any<'py>> {
        let (py, mut crossing) = (question.py(), Crossing::new(&self.0, question.py()));
        let question = crossing.receive(question)?;
        crossing.send(&py.detach(|| self.1.ask(question)).map_err(|error| errors::to_python(py, error))?)
    }
}

struct Made {
    /// A `tamis._worker.calls.Made`.
    made: Py<PyAny>,
    takes: Takes,
    gives: Gives,
    /// What is left of a flush.
    held: Option<Py<PyIterator>>,
}

pub struct Steps {
    bridge: Bridge,
    is_remote: bool,
    made: HashMap<i64, Made>,
}

pub(super) fn calls(py: Python<'_>) -> PyResult<&Bound<'_, PyModule>> {
    static CALLS: PyOnceLock<Py<PyModule>> = PyOnceLock::new();
    Ok(CALLS.get_or_try_init(py, || py.import("tamis._worker.calls").map(Bound::unbind))?.bind(py))
}

impl Steps {
    pub fn new(bridge: Bridge, is_remote: bool) -> Self {
        Self { bridge, is_remote, made: HashMap::new() }
    }

    fn work<'py>(&mut self, (tag, value): &Message, call: &mut Call<'_, '_, 'py>) -> PyResult<Value> {
        let (py, crossing) = (call.crossing.py, &mut *call.crossing);
        match (tag, value.items()) {
            (Tag::Call, _) => {
                let result = calls(py)?.call_method1("call", (crossing.send(value)?,))?;
                return crossing.receive(&result);
            }
            (Tag::Make, [Value::Int(number), step]) => {
                let made = calls(py)?.call_method1("Made", (crossing.send(step)?,))?;
                let facts = crossing.receive(&made.call_method0("facts")?)?;
                let [kind, told] = parts(&facts);
                let (takes, gives) = read(kind).map_err(|error| errors::to_python(py, error))?;
                self.made.insert(*number, Made { made: made.unbind(), takes, gives, held: None });
                return Ok(told.clone());
            }
            (Tag::Rows, [Value::Int(number), records, columns, is_watched]) => {
                call.rows(&self.made[number], records, columns, is_watched.is_truthy())?;
            }
            (Tag::Arrow, [Value::Int(number), Value::Int(count), columns]) => {
                let ask = crossing.border.as_ref().map(|border| border.ask.clone());
                let batch = calls(py)?.call_method1("Columns", (crossing.send(columns)?, ask))?;
                call.batch(&self.made[number], batch, &vec![Sent::default(); *count as usize], false)?;
            }
            (Tag::Flush, [Value::Int(number)]) => call.flush(self.made.get_mut(number).expect("it was made"))?,
            (Tag::Close, [Value::Int(number)]) => drop(self.made[number].made.call_method0(py, "close")?),
            _ => unreachable!("both sides speak one protocol"),
        }
        Ok(Value::Null)
    }
}

impl Server for Steps {
    fn serve(&mut self, request: Message, engine: &Arc<dyn Engine>) -> Result<()> {
        let bridge = self.bridge.clone();
        let end = bridge.attach(|crossing| {
            let (py, is_remote) = (crossing.py, self.is_remote);
            crossing.border =
                Some(Border { ask: Bound::new(py, Ask(bridge.clone(), engine.clone()))?.into_any(), is_remote });
            let mut call = Call { crossing, engine: &**engine };
            match self.work(&request, &mut call) {
                Ok(value) => Ok((Tag::Done, value)),
                Err(exception) => call.failure(exception),
            }
        })?;
        engine.tell(end)
    }
}

/// One request.
struct Call<'a, 'b, 'py> {
    crossing: &'a mut Crossing<'b, 'py>,
    engine: &'a dyn Engine,
}

impl<'py> Call<'_, '_, 'py> {
    fn tell(&self, reply: Message) -> PyResult<()> {
        self.engine.tell(reply).map_err(|error| errors::to_python(self.crossing.py, error))
    }

    /// `Raised` or `Fault`. An error of the whole run stays one.
    fn failure(&mut self, exception: PyErr) -> PyResult<Message> {
        let py = self.crossing.py;
        if errors::carried(py, &exception).is_some_and(|error| error.kind != ErrorKind::Row) {
            return Err(exception);
        }
        let described = calls(py)?.call_method1("failure", (exception.into_value(py),))?;
        Ok((
            if described.is_instance_of::<PyTuple>() { Tag::Fault } else { Tag::Raised },
            self.crossing.receive(&described)?,
        ))
    }

    /// The text of an exception that costs one row.
    fn row_failure(&mut self, exception: PyErr) -> PyResult<Value> {
        match self.failure(exception.clone_ref(self.crossing.py))? {
            (Tag::Raised, text) => Ok(text),
            _ => Err(exception),
        }
    }

    fn rows(&mut self, step: &Made, records: &Value, columns: &Value, is_watched: bool) -> PyResult<()> {
        let (py, come_back) = (self.crossing.py, step.gives.has_records());
        if records.size() > FEW_BYTES {
            self.crossing.keep_keys();
        }
        let columns =
            (!columns.is_null()).then(|| PyResult::Ok(self.crossing.send(columns)?.cast_into()?)).transpose()?;
        let (mut json, mut values) = match records {
            Value::Bytes(json) => (&json[..], [].iter()),
            _ => (&[][..], records.items().iter()),
        };
        let mut next = |crossing: &mut Crossing<'_, 'py>| {
            let (object, is_map) = match values.next() {
                Some(record) => (crossing.send(record), record.type_of() == Type::Map),
                None if json.is_empty() => return None,
                None => (crossing.send_json(&mut json), true),
            };
            Some(object.and_then(|object| Sent::new(object, come_back && is_map, columns.as_ref())))
        };
        if step.takes != Takes::Row {
            let sent = std::iter::from_fn(|| next(self.crossing)).collect::<PyResult<Vec<_>>>()?;
            let batch = PyList::new(py, sent.iter().map(|sent| &sent.object))?;
            return self.batch(step, batch.into_any(), &sent, is_watched);
        }
        // Each record is made just before its call, in the memory that the last one had.
        let function = step.made.bind(py).getattr(intern!(py, "function"))?;
        while let Some(sent) = next(self.crossing).transpose()? {
            self.result(step.gives, &sent, function.call1((&sent.object,)), is_watched)?;
        }
        Ok(())
    }

    fn result(&mut self, gives: Gives, sent: &Sent<'py>, result: PyResult<Any<'py>>, is_watched: bool) -> PyResult<()> {
        let mut reader = Reader { crossing: self.crossing, sent, edit: None };
        let reply = result.and_then(|result| reader.reply(gives, &result));
        let edit = reader.edit(is_watched && gives.has_records());
        let reply = reply.or_else(|exception| self.row_failure(exception).map(|text| (Tag::Failed, text)))?;
        edit.into_iter().try_for_each(|patch| self.tell((Tag::Edit, patch)))?;
        self.tell(reply)
    }

    fn batch(&mut self, step: &Made, batch: Any<'py>, sent: &[Sent<'py>], is_watched: bool) -> PyResult<()> {
        let results = step.made.bind(self.crossing.py).call_method1("batch", (batch, sent.len()))?;
        let whole = if results.is_instance_of::<PyDict>() { Tag::Columns } else { Tag::Records };
        if whole == Tag::Columns || results.is_instance_of::<PyTuple>() {
            let results = self.crossing.receive(&results)?;
            return self.tell((whole, results));
        }
        sent.iter()
            .zip(results.try_iter()?)
            .try_for_each(|(sent, result)| self.result(step.gives, sent, result, is_watched))
    }

    fn flush(&mut self, step: &mut Made) -> PyResult<()> {
        let py = self.crossing.py;
        let held = match step.held.take() {
            Some(held) => held.into_bound(py),
            None => step.made.bind(py).call_method0("flush")?.try_iter()?,
        };
        for item in held.clone().take(HELD_AT_ONCE) {
            step.held.get_or_insert_with(|| held.clone().unbind());
            let (place, record, dropped): (Option<usize>, Any, Option<String>) = item?.extract()?;
            let raised = record.is_instance_of::<PyException>().then(|| PyErr::from_value(record.clone()));
            let (record, failed) = match raised.map_or_else(|| self.crossing.receive(&record), Err) {
                Ok(record) => (record, Value::Null),
                Err(exception) => (Value::Null, self.row_failure(exception)?),
            };
            self.tell((Tag::Held, Value::tuple(vec![place.into(), record, dropped.into(), failed])))?;
        }
        Ok(())
    }
}
