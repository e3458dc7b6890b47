//! Values on their way into Python and back.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyDict, PyFloat, PyInt, PyList, PySet, PyString, PyTuple};
use pyo3::{IntoPyObjectExt, intern};
use tamis_core::{BigInt, Context, Error, Exporting, Form, Function, Map, Media, Str, Type, Value};
use tamis_workers::{Pickled, Reference};

use super::handle::{Generator, Handle};
use super::object::PythonObject;
use super::{Bridge, errors, helpers, values};

const MAX_DEPTH: usize = 500;
const KEYS_KEPT: usize = 512;

pub type Any<'py> = Bound<'py, PyAny>;

/// The conversions for one call.
pub struct Crossing<'a, 'py> {
    pub bridge: &'a Bridge,
    pub py: Python<'py>,
    /// Media that went as paths, and that are media again if those very objects come back.
    exported: Vec<(Any<'py>, Value)>,
    depth: usize,
    /// Keys that were sent lately, by their hashes.
    keys: Vec<Option<(Box<[u8]>, Any<'py>)>>,
    /// Set for the records of a Python step.
    pub border: Option<Border<'py>>,
}

pub struct Border<'py> {
    /// What a clip calls to have the engine work for it.
    pub ask: Any<'py>,
    /// Whether the engine is another process, where no Python object can follow.
    pub is_remote: bool,
}

pub fn is_container(object: &Any) -> bool {
    object.is_instance_of::<PyDict>()
        || object.is_instance_of::<PyList>()
        || object.is_instance_of::<PyTuple>()
        || object.is_instance_of::<PySet>()
}

impl<'a, 'py> Crossing<'a, 'py> {
    pub fn new(bridge: &'a Bridge, py: Python<'py>) -> Self {
        Self { bridge, py, exported: Vec::new(), depth: 0, keys: Vec::new(), border: None }
    }

    /// Makes each key's string once, which pays when many records are sent.
    pub fn keep_keys(&mut self) {
        self.keys.resize(KEYS_KEPT, None);
    }

    pub(super) fn key(&mut self, text: &[u8]) -> PyResult<Any<'py>> {
        let new = || PyString::from_bytes(self.py, text).map(Bound::into_any);
        let hash = text.iter().fold(0, |hash: usize, &byte| hash.wrapping_mul(31).wrapping_add(byte.into()));
        match self.keys.get_mut(hash % KEYS_KEPT) {
            Some(Some((known, sent))) if **known == *text => Ok(sent.clone()),
            Some(slot) => Ok(slot.insert((text.into(), new()?)).1.clone()),
            None => new(),
        }
    }

    fn deeper<T>(&mut self, convert: impl FnOnce(&mut Self) -> PyResult<T>) -> PyResult<T> {
        if self.depth == MAX_DEPTH {
            return Err(PyValueError::new_err(format!("a value holds itself, or nests more than {MAX_DEPTH} deep")));
        }
        self.depth += 1;
        let converted = convert(self);
        self.depth -= 1;
        converted
    }

    pub fn send_all<'v>(&mut self, values: impl IntoIterator<Item = &'v Value>) -> PyResult<Vec<Any<'py>>> {
        self.deeper(|inner| values.into_iter().map(|value| inner.send(value)).collect())
    }

    pub fn keywords(&mut self, keywords: &[(Str, Value)]) -> PyResult<Bound<'py, PyDict>> {
        let dict = PyDict::new(self.py);
        keywords.iter().try_for_each(|(name, value)| dict.set_item(name.as_str(), self.send(value)?))?;
        Ok(dict)
    }

    pub fn send(&mut self, value: &Value) -> PyResult<Any<'py>> {
        let py = self.py;
        match value {
            Value::Null => Ok(py.None().into_bound(py)),
            Value::Bool(flag) => flag.into_bound_py_any(py),
            Value::Int(number) => number.into_bound_py_any(py),
            // Python limits the length of decimal numerals, but not of hexadecimal ones.
            Value::BigInt(number) => py.get_type::<PyInt>().call1((number.to_str_radix(16), 16)),
            Value::Float(number) => number.into_bound_py_any(py),
            Value::Str(text) => text.as_str().into_bound_py_any(py),
            Value::Bytes(bytes) => Ok(PyBytes::new(py, bytes).into_any()),
            Value::List(items) => Ok(PyList::new(py, self.send_all(items.iter())?)?.into_any()),
            Value::Tuple(items) => Ok(PyTuple::new(py, self.send_all(items.iter())?)?.into_any()),
            Value::Set(set) => Ok(PySet::new(py, self.send_all(set.keys())?)?.into_any()),
            Value::Map(map) => self.deeper(|inner| {
                let dict = PyDict::new(py);
                for (key, value) in map.iter() {
                    let key = if let Value::Str(text) = key { inner.key(text.as_bytes())? } else { inner.send(key)? };
                    dict.set_item(key, inner.send(value)?)?;
                }
                Ok(dict.into_any())
            }),
            Value::Media(media) if media.exported_by_default() => self.export(&**media, value),
            Value::Media(_) => Handle::new(self.bridge, value).into_bound_py_any(py),
            Value::Object(object) => self.send_object(object, value),
            Value::Lazy(_) => match value.as_text() {
                Some(text) => text.into_bound_py_any(py),
                None if let Some(mut json) = tamis_json::raw(value) => self.send_json(&mut json),
                None => self.send(&value.parsed()),
            },
        }
    }

    fn export(&mut self, media: &dyn Media, value: &Value) -> PyResult<Any<'py>> {
        let folder = self.bridge.0.media_folder.lock().unwrap().clone();
        let folder = folder.ok_or_else(|| Error::run("there is no folder in which to write a clip for Python code"));
        let path = folder.and_then(|(folder, store)| {
            let to = Exporting { form: Form::Path, folder: &folder, store: &store };
            self.py.detach(|| media.export(&to, &Context::default()))
        });
        let path = self.send(&path.map_err(|error| errors::to_python(self.py, error))?)?;
        self.exported.push((path.clone(), value.clone()));
        Ok(path)
    }

    fn send_object(&mut self, object: &Function, value: &Value) -> PyResult<Any<'py>> {
        let (py, tables) = (self.py, &self.bridge.0.tables);
        if let Some(object) = value.as_object::<PythonObject>() {
            return Ok(object.bind(py).clone());
        }
        if let Some(Pickled { pickle, .. }) = value.as_object() {
            return values(py)?.call_method1(intern!(py, "loaded"), (self.send(pickle)?,));
        }
        if let Some((Reference { number, class, label }, border)) = value.as_object().zip(self.border.as_ref()) {
            let (class, ask) = (py.import(intern!(py, "tamis.clip"))?.getattr(class.to_string())?, border.ask.clone());
            return class.call1((self.send(label)?, self.send(number)?, ask));
        }
        if let Some((_, copy)) = tables.lock().unwrap().iter().find(|(table, _)| table.is(value)) {
            return Ok(copy.bind(py).clone());
        }
        let Some(contents) = py.detach(|| object.contents()) else {
            return match object.clone().generate() {
                Some(items) => Generator::new(self.bridge, value, items).into_bound_py_any(py),
                None => Handle::new(self.bridge, value).into_bound_py_any(py),
            };
        };
        let contents = contents.map_err(|error| errors::to_python(py, error))?;
        let copy = self.send(&contents)?;
        if contents.type_of() != Type::Object {
            tables.lock().unwrap().push((value.clone(), copy.clone().unbind()));
        }
        Ok(copy)
    }

    /// The value of a const or a node. A `Counter` or a `defaultdict` stays in Python, as it is more than its data.
    pub fn definition(&mut self, object: &Any<'py>) -> PyResult<Value> {
        if is_container(object) && object.get_type().module()? != "builtins" {
            return Ok(PythonObject::value(self.bridge, object));
        }
        self.receive(object)
    }

    fn receive_all(&mut self, items: &Any<'py>) -> PyResult<Vec<Value>> {
        self.deeper(|inner| items.try_iter()?.map(|item| inner.receive(&item?)).collect())
    }

    pub fn receive(&mut self, object: &Any<'py>) -> PyResult<Value> {
        if let Some((_, media)) = self.exported.iter().find(|(path, _)| path.is(object)) {
            return Ok(media.clone());
        }
        Ok(if let Ok(text) = object.cast::<PyString>() {
            text.to_str()?.into()
        } else if object.is_none() {
            Value::Null
        } else if let Ok(flag) = object.cast::<PyBool>() {
            flag.is_true().into()
        } else if object.is_instance_of::<PyInt>() {
            object.extract().map(Value::Int).or_else(|_| big_integer(object))?
        } else if let Ok(dict) = object.cast::<PyDict>() {
            self.deeper(|inner| inner.receive_dict(dict))?.into()
        } else if object.is_instance_of::<PyList>() {
            self.receive_all(object)?.into()
        } else if let Ok(number) = object.cast::<PyFloat>() {
            number.value().into()
        } else if object.is_instance_of::<PyTuple>() {
            Value::tuple(self.receive_all(object)?)
        } else if object.is_instance_of::<PySet>() {
            Value::set(self.receive_all(object)?)
        } else if let Ok(bytes) = object.cast::<PyBytes>() {
            Value::Bytes(std::sync::Arc::new(bytes.as_bytes().to_vec().into()))
        } else if let Ok(handle) = object.cast::<Handle>() {
            handle.get().value.clone()
        } else if let Ok(generator) = object.cast::<Generator>() {
            generator.get().value.clone()
        } else {
            let plain = helpers(self.py)?.call_method1(intern!(self.py, "plain_number"), (object,))?;
            if plain.is_none() { self.receive_object(object)? } else { self.receive(&plain)? }
        })
    }

    fn receive_object(&mut self, object: &Any<'py>) -> PyResult<Value> {
        let (py, Some(is_remote)) = (self.py, self.border.as_ref().map(|border| border.is_remote)) else {
            return Ok(PythonObject::value(self.bridge, object));
        };
        if object.is_instance(&py.import(intern!(py, "tamis.clip"))?.getattr(intern!(py, "Reference"))?)? {
            let number = self.receive(&object.getattr(intern!(py, "_number"))?)?;
            return Ok(Value::object(Reference { number, class: Value::Null, label: Value::Null }));
        }
        if !is_remote {
            return Ok(PythonObject::value(self.bridge, object));
        }
        let plain = values(py)?.call_method1(intern!(py, "plain"), (object,))?;
        if !plain.is(object) {
            return self.deeper(|inner| inner.receive(&plain));
        }
        Ok(Pickled::value(&self.receive(&values(py)?.call_method1(intern!(py, "returned"), (object,))?)?))
    }

    fn receive_dict(&mut self, dict: &Bound<'py, PyDict>) -> PyResult<Map> {
        // An `OrderedDict` keeps its order apart from the dict that it is.
        let in_order = match dict.is_exact_instance_of::<PyDict>() {
            true => dict.clone(),
            false => PyDict::from_sequence(&dict.call_method0("items")?)?,
        };
        let mut map = Map::with_capacity(in_order.len());
        for (key, value) in in_order {
            map.insert(self.receive(&key)?, self.receive(&value)?);
        }
        Ok(map)
    }
}

fn big_integer(number: &Any) -> PyResult<Value> {
    let digits: String = number.py().get_type::<PyInt>().call_method1("__format__", (number, "x"))?.extract()?;
    Ok(BigInt::parse_bytes(digits.as_bytes(), 16).into())
}
