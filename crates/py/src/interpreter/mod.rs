//! Users' Python code, for the crates that know nothing of Python.

pub mod convert;
pub mod errors;
pub mod handle;
mod json;
mod object;

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use convert::Crossing;
use object::PythonObject;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::{ffi, intern};
use tamis_core::storage::Store;
use tamis_core::{Error, ErrorKind, Interpreter, Result, Str, Type, Value, did_you_mean};

#[derive(Clone)]
pub struct Bridge(Arc<State>);

#[derive(Default)]
struct State {
    media_folder: Mutex<Option<(PathBuf, Arc<dyn Store>)>>,
    /// The look-up tables that Python has been given, each with its copy there.
    tables: Mutex<Vec<(Value, Py<PyAny>)>>,
}

impl Bridge {
    /// To be called on the main thread. Python takes the thread that first imports `threading` for that, and at exit
    /// it would wait for ever for one of ours.
    pub fn new() -> Self {
        Python::attach(|py| drop(py.import("threading")));
        Self(Arc::default())
    }

    /// Runs `work` attached to the interpreter, and turns its exception into an error.
    pub fn attach<T>(&self, work: impl for<'py> FnOnce(&mut Crossing<'_, 'py>) -> PyResult<T>) -> Result<T> {
        keep_thread_state();
        Python::attach(|py| {
            let result = work(&mut Crossing::new(self, py)).map_err(|exception| errors::from_python(py, &exception));
            flush_output(py).map_err(|cause| Error::run(format!("cannot write to standard output: {cause}")))?;
            result
        })
    }
}

/// Without this, each attachment would make and destroy a thread state, and `threading.local` values with it.
fn keep_thread_state() {
    thread_local!(static IS_KEPT: Cell<bool> = const { Cell::new(false) });
    if !IS_KEPT.replace(true) {
        // SAFETY: the interpreter runs for as long as this extension does. A thread without a state is not attached;
        // it is given one that is never released, and is detached again.
        unsafe {
            if ffi::PyGILState_GetThisThreadState().is_null() {
                ffi::PyGILState_Ensure();
                ffi::PyEval_SaveThread();
            }
        }
    }
}

/// Python buffers what it prints apart from Rust, and the two must come out in order.
fn flush_output(py: Python) -> PyResult<()> {
    static SYS: PyOnceLock<Py<PyModule>> = PyOnceLock::new();
    let sys = SYS.get_or_try_init(py, || py.import("sys").map(Bound::unbind))?;
    let output = sys.bind(py).getattr(intern!(py, "stdout"))?;
    // A stand-in, such as a notebook's, does not write where Rust does.
    if !output.is(sys.bind(py).getattr(intern!(py, "__stdout__"))?) {
        return Ok(());
    }
    output.getattr_opt(intern!(py, "flush"))?.map_or(Ok(()), |flush| flush.call0().map(drop))
}

fn helpers(py: Python<'_>) -> PyResult<&Bound<'_, PyModule>> {
    static HELPERS: PyOnceLock<Py<PyModule>> = PyOnceLock::new();
    Ok(HELPERS.get_or_try_init(py, || py.import("tamis._bridge").map(Bound::unbind))?.bind(py))
}

fn values(py: Python<'_>) -> PyResult<&Bound<'_, PyModule>> {
    static VALUES: PyOnceLock<Py<PyModule>> = PyOnceLock::new();
    Ok(VALUES.get_or_try_init(py, || py.import("tamis._worker.values").map(Bound::unbind))?.bind(py))
}

impl Interpreter for Bridge {
    fn evaluate(&self, source: &str, names: &[(Str, Value)]) -> Result<Value> {
        self.attach(|crossing| {
            let (py, names) = (crossing.py, crossing.keywords(names)?);
            let result = helpers(py)?.call_method1(intern!(py, "evaluate"), (source, names))?;
            Crossing::new(self, py).definition(&result)
        })
    }

    fn import(&self, name: &str) -> Result<Option<Value>> {
        let found = self.attach(|crossing| {
            let found = helpers(crossing.py)?.call_method1("resolve", (name,))?;
            let (value, missing): (Bound<PyAny>, Vec<String>) = found.extract()?;
            Ok(match missing.first() {
                None => Ok(Some(crossing.definition(&value)?)),
                Some(_) if missing.len() == name.split('.').count() => Ok(None),
                Some(part) => {
                    let owner = name.rsplitn(missing.len() + 1, '.').last().unwrap_or(name);
                    let known: Vec<String> = value.dir()?.extract()?;
                    let hint = did_you_mean(part, known.iter().map(String::as_str));
                    Err(Error { hint, ..Error::usage(format!("`{owner}` has no `{part}`")) })
                }
            })
        });
        found.map_err(|error| match error.kind {
            ErrorKind::Row => Error::usage(error.message).at(format!("cannot import `{name}`")),
            _ => error,
        })?
    }

    fn share(&self, value: &Value) -> Result<Value> {
        if !matches!(value.type_of(), Type::List | Type::Map | Type::Set | Type::Tuple) {
            return Ok(value.clone());
        }
        self.attach(|crossing| Ok(PythonObject::value(self, &crossing.send(value)?)))
    }

    fn set_media_folder(&self, folder: &Path, store: &Arc<dyn Store>) {
        *self.0.media_folder.lock().unwrap() = Some((folder.into(), store.clone()));
    }
}
