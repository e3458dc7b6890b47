//! Python's objects, as Rust sees them.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use pyo3::exceptions::PyLookupError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use tamis_core::{Effects, Function, Object, Result, Str, Value, Values};

use super::convert::{Crossing, is_container};
use super::{Bridge, helpers, values};

pub struct PythonObject {
    bridge: Bridge,
    object: Py<PyAny>,
    is_callable: bool,
    /// What follows the arguments of each call.
    constants: Option<(Py<PyTuple>, Py<PyDict>)>,
}

impl PythonObject {
    pub fn value(bridge: &Bridge, object: &Bound<PyAny>) -> Value {
        let (is_callable, object) = (object.is_callable(), object.clone().unbind());
        Value::object(Self { bridge: bridge.clone(), object, is_callable, constants: None })
    }

    pub fn bind<'py>(&self, py: Python<'py>) -> &Bound<'py, PyAny> {
        self.object.bind(py)
    }

    fn with<T>(
        &self,
        work: impl for<'py> FnOnce(&Bound<'py, PyAny>, &mut Crossing<'_, 'py>) -> PyResult<T>,
    ) -> Result<T> {
        self.bridge.attach(|crossing| work(self.bind(crossing.py), crossing))
    }

    /// The converted arguments with the constants after them.
    fn complete<'py>(
        &self,
        crossing: &mut Crossing<'_, 'py>,
        arguments: &[Bound<'py, PyAny>],
        keywords: &[(Str, Value)],
    ) -> PyResult<(Bound<'py, PyTuple>, Bound<'py, PyDict>)> {
        let (py, mut arguments, keywords) = (crossing.py, arguments.to_vec(), crossing.keywords(keywords)?);
        if let Some((positional, named)) = &self.constants {
            arguments.extend(positional.bind(py));
            keywords.update_if_missing(named.bind(py).as_mapping())?;
        }
        Ok((PyTuple::new(py, arguments)?, keywords))
    }
}

impl fmt::Debug for PythonObject {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.repr())
    }
}

impl Object for PythonObject {
    fn type_name(&self) -> Cow<'static, str> {
        self.with(|object, _| object.get_type().name()?.extract::<String>()).map_or("object".into(), Cow::Owned)
    }

    fn repr(&self) -> String {
        self.with(|object, _| Ok(object.repr()?.to_string())).unwrap_or_else(|_| format!("<{}>", self.type_name()))
    }

    fn text(&self) -> String {
        self.with(|object, _| Ok(object.str()?.to_string())).unwrap_or_else(|_| self.repr())
    }

    fn effects(&self) -> Effects {
        Effects::PYTHON
    }

    fn is_callable(&self) -> bool {
        self.is_callable
    }

    fn call(&self, arguments: &mut [Value], keywords: &[(Str, Value)]) -> Result<Value> {
        self.with(|function, crossing| {
            let sent = arguments.iter().map(|argument| crossing.send(argument)).collect::<PyResult<Vec<_>>>()?;
            let (positional, named) = self.complete(crossing, &sent, keywords)?;
            let result = function.call(positional, Some(&named));
            // Edits made before an exception count too.
            let written_back = arguments.iter_mut().zip(&sent).try_for_each(|(argument, sent)| {
                if is_container(sent) && !matches!(argument, Value::Object(_)) {
                    *argument = crossing.receive(sent)?;
                }
                Ok(())
            });
            let result = result.and_then(|result| written_back.map(|()| result))?;
            match sent.iter().position(|sent| sent.is(&result)) {
                Some(place) => Ok(arguments[place].clone()),
                None => crossing.receive(&result),
            }
        })
    }

    fn with_constants(&self, arguments: &[Value], keywords: &[(Str, Value)]) -> Option<Result<Function>> {
        self.constants.is_none().then(|| {
            self.with(|function, crossing| {
                let positional = PyTuple::new(crossing.py, crossing.send_all(arguments)?)?;
                let constants = Some((positional.unbind(), crossing.keywords(keywords)?.unbind()));
                let (bridge, object) = (self.bridge.clone(), function.clone().unbind());
                Ok(Arc::new(Self { bridge, object, is_callable: self.is_callable, constants }) as Function)
            })
        })
    }

    fn call_method(
        self: Arc<Self>,
        name: &str,
        arguments: &[Value],
        keywords: &[(Str, Value)],
    ) -> Option<Result<Value>> {
        let call = self.with(|object, crossing| {
            let (py, Some(method)) = (crossing.py, object.getattr_opt(name)?) else { return Ok(None) };
            let result =
                method.call(PyTuple::new(py, crossing.send_all(arguments)?)?, Some(&crossing.keywords(keywords)?))?;
            (!result.is(py.NotImplemented())).then(|| crossing.receive(&result)).transpose()
        });
        call.transpose()
    }

    fn generate(self: Arc<Self>) -> Option<Values> {
        let iterator = self.with(|object, crossing| {
            let iterator = helpers(crossing.py)?.call_method1("iterator", (object,))?;
            (!iterator.is_none()).then(|| iterator.try_iter().map(Bound::unbind)).transpose()
        });
        let mut iterator = Some(iterator.ok()??);
        Some(Box::new(std::iter::from_fn(move || {
            let open = iterator.take()?;
            let item = self.bridge.attach(|crossing| {
                let item = open.bind(crossing.py).clone().next().transpose()?;
                iterator = item.is_some().then_some(open);
                item.map(|item| crossing.receive(&item)).transpose()
            });
            item.transpose()
        })))
    }

    /// A copy of a container as it is now, or the data in an array.
    fn contents(&self) -> Option<Result<Value>> {
        let contents = self.with(|object, crossing| {
            let plain = values(crossing.py)?.call_method1(intern!(crossing.py, "plain"), (object,))?;
            (is_container(object) || !plain.is(object)).then(|| crossing.receive(&plain)).transpose()
        });
        contents.transpose()
    }

    fn is_truthy(&self) -> bool {
        self.with(|object, _| object.is_truthy()).unwrap_or(true)
    }

    fn equals(&self, other: &Value) -> bool {
        self.with(|object, crossing| object.eq(crossing.send(other)?)).unwrap_or(false)
    }

    fn hashed(&self) -> u64 {
        self.with(|object, _| object.hash()).map_or(0, |hash| hash as u64)
    }

    fn compare(&self, other: &Value) -> Option<Result<Option<Ordering>>> {
        Some(self.with(|object, crossing| {
            let other = crossing.send(other)?;
            Ok(match () {
                () if object.lt(&other)? => Some(Ordering::Less),
                () if object.gt(&other)? => Some(Ordering::Greater),
                () => object.eq(&other)?.then_some(Ordering::Equal),
            })
        }))
    }

    fn contains(&self, member: &Value) -> Result<bool> {
        self.with(|object, crossing| object.contains(crossing.send(member)?))
    }

    fn look_up(&self, key: &Value) -> Result<Option<Value>> {
        self.with(|object, crossing| {
            let key = crossing.send(key)?;
            // Indexing would add the key to a `defaultdict`.
            let found = match object.cast::<PyDict>() {
                Ok(dict) => dict.get_item(key)?,
                Err(_) => match object.get_item(key) {
                    Err(absent) if absent.is_instance_of::<PyLookupError>(crossing.py) => None,
                    found => Some(found?),
                },
            };
            found.map(|found| crossing.receive(&found)).transpose()
        })
    }
}
