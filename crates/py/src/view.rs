//! A run's index, for the viewer's server.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use tamis_core::{Error, Result};
use tamis_view::{Index, Medium, Screen};

#[pyclass(frozen)]
struct RunIndex {
    index: Mutex<Index>,
    screen: Screen,
}

fn detached<T: Send>(py: Python, work: impl FnOnce() -> Result<T> + Send) -> PyResult<T> {
    py.detach(work).map_err(|error| PyValueError::new_err(error.to_string()))
}

impl RunIndex {
    fn with<T>(&self, work: impl FnOnce(&mut Index) -> Result<T>) -> Result<T> {
        work(&mut self.index.lock().unwrap_or_else(PoisonError::into_inner))
    }

    fn medium(&self, row: usize, place: usize) -> Result<Medium> {
        self.with(|index| index.medium(row, place))?.ok_or_else(|| Error::usage("this run has no such media"))
    }
}

#[pymethods]
impl RunIndex {
    #[new]
    fn new(py: Python, work_dir: PathBuf) -> PyResult<Self> {
        detached(py, || Index::open(&work_dir)).map(|index| Self { index: index.into(), screen: Screen::default() })
    }

    fn refresh(&self, py: Python) -> PyResult<usize> {
        detached(py, || self.with(Index::refresh))
    }

    fn answer(&self, py: Python, question: &str, query: &str) -> PyResult<String> {
        detached(py, || self.with(|index| index.answer(question, query)).map(|answer| answer.to_string()))
    }

    fn picture(&self, py: Python, row: usize, place: usize, side: usize) -> PyResult<Vec<u8>> {
        detached(py, || self.screen.picture(&self.medium(row, place)?, side))
    }

    fn clip(&self, py: Python, row: usize, place: usize) -> PyResult<Vec<u8>> {
        detached(py, || self.screen.clip(&self.medium(row, place)?))
    }
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<RunIndex>()
}
