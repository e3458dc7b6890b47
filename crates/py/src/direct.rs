//! Single operators and videos, called from Python outside any run.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use tamis_core::{Context, Error, ErrorKind, Map, Result};
use tamis_io::StagedFile;
use tamis_media::{Cut, CutOptions, Source, Video};
use tamis_plan::direct;

use crate::api;
use crate::interpreter::Bridge;
use crate::interpreter::convert::Crossing;

const SIGNALS_EVERY: Duration = Duration::from_millis(100);

type Any<'py> = Bound<'py, PyAny>;

fn raise<T>(py: Python, result: Result<T>) -> PyResult<T> {
    result.map_err(|error| match error.kind {
        ErrorKind::Row => PyValueError::new_err(error.to_string()),
        _ => api::exception(py, &[error]),
    })
}

/// Does `work` on a thread of its own, so that this one can see Ctrl-C. A second Ctrl-C does not wait for it to stop.
fn interruptibly<T: Send + 'static>(
    py: Python,
    work: impl FnOnce(Arc<AtomicBool>) -> Result<T> + Send + 'static,
) -> PyResult<T> {
    let ((done, result), stop) = (mpsc::channel(), Arc::new(AtomicBool::new(false)));
    let flag = stop.clone();
    std::thread::Builder::new().stack_size(tamis_engine::STACK_BYTES).spawn(move || done.send(work(flag)))?;
    let finished = py.detach(move || {
        let mut interruption = None;
        loop {
            match result.recv_timeout(SIGNALS_EVERY) {
                Ok(result) => return interruption.map_or(Ok(result), Err),
                Err(mpsc::RecvTimeoutError::Disconnected) => return Err(PyRuntimeError::new_err("internal error")),
                Err(mpsc::RecvTimeoutError::Timeout) => {}
            }
            match Python::attach(|py| py.check_signals()) {
                Err(exception) if stop.swap(true, Relaxed) => return Err(exception),
                checked => interruption = checked.err().or(interruption),
            }
        }
    });
    raise(py, finished?)
}

#[pyclass(frozen)]
struct Direct {
    operator: Arc<direct::Direct>,
    bridge: Bridge,
}

fn map(bridge: &Bridge, dict: &Any) -> PyResult<Map> {
    Ok(Crossing::new(bridge, dict.py()).receive(dict)?.as_map().cloned().unwrap_or_default())
}

#[pymethods]
impl Direct {
    #[new]
    fn new(name: &str, given: &Any, options: &Any, folder: PathBuf, openvino_libs: Option<PathBuf>) -> PyResult<Self> {
        let bridge = Bridge::new();
        let host = api::host(&bridge, openvino_libs);
        let operator = direct::Direct::new(name, &map(&bridge, given)?, &map(&bridge, options)?, folder, &host);
        Ok(Self { operator: raise(given.py(), operator)?.into(), bridge })
    }

    #[getter]
    fn stats(&self) -> Vec<String> {
        self.operator.stats.clone()
    }

    fn keeps(&self, stats: &Any) -> PyResult<bool> {
        raise(stats.py(), self.operator.keeps(&map(&self.bridge, stats)?))
    }

    /// For each record: those that it gives way to, and why any part of it failed.
    fn call<'py>(&self, py: Python<'py>, records: Vec<Any<'py>>) -> PyResult<Vec<(Vec<Any<'py>>, Vec<String>)>> {
        let (mut crossing, operator) = (Crossing::new(&self.bridge, py), self.operator.clone());
        let records = records.iter().map(|record| crossing.receive(record)).collect::<PyResult<_>>()?;
        let results = interruptibly(py, move |stop| operator.call(records, stop))?;
        let send = |parts: direct::Parts| {
            let failures = parts.iter().filter_map(|part| part.as_ref().err()).map(Error::to_string).collect();
            Ok((crossing.send_all(parts.iter().flatten())?, failures))
        };
        results.into_iter().map(send).collect()
    }
}

/// A video whose frames are known by their numbers.
#[pyclass(frozen)]
struct VideoFile(Video);

#[pymethods]
impl VideoFile {
    #[new]
    fn new(py: Python, source: &Any) -> PyResult<Self> {
        let source = match source.cast::<PyBytes>() {
            Ok(bytes) => Source::Bytes(bytes.as_bytes().to_vec().into()),
            Err(_) => Source::File(source.extract()?),
        };
        interruptibly(py, |stop| Video::open(source, &Context::new(stop))).map(Self)
    }

    /// Width, height, frame rate and the number of frames.
    fn facts(&self) -> (usize, usize, f64, usize) {
        let ((width, height), timeline) = (self.0.size(), self.0.timeline());
        (width, height, timeline.fps(), timeline.frames())
    }

    fn seconds(&self, frame: usize) -> f64 {
        self.0.timeline().seconds(frame)
    }

    fn first_at(&self, seconds: f64) -> usize {
        self.0.timeline().first_at(&(0..self.0.timeline().frames()), seconds)
    }

    fn key_frames(&self) -> Vec<usize> {
        self.0.key_frames(&(0..self.0.timeline().frames()))
    }

    fn uniform(&self, count: usize) -> Vec<usize> {
        self.0.timeline().uniform(&(0..self.0.timeline().frames()), count)
    }

    /// The width, height and RGB bytes of each of `frames`, which must rise.
    fn pictures(&self, py: Python, frames: Vec<usize>) -> PyResult<Vec<(usize, usize, Vec<u8>)>> {
        let decode = || {
            let cx = Context::default();
            let pictures = self.0.decode(&frames, &cx).map(|decoded| {
                let (frame, decoded) = decoded?;
                let image =
                    decoded.picture().ok_or_else(|| Error::row(format!("frame {frame} is damaged")))?.to_image()?;
                Ok((image.width, image.height, image.rgb))
            });
            pictures.collect()
        };
        raise(py, py.detach(decode))
    }

    fn cut(&self, py: Python, start: usize, end: usize, path: PathBuf) -> PyResult<()> {
        let cut = || {
            if start >= end {
                return Err(Error::row("the video has no frame in that span"));
            }
            let file = StagedFile::create(&path)?;
            Cut::plan(&self.0, start..end, &CutOptions::default())?.write(file.handle()?, &Context::default())?;
            file.publish()
        };
        raise(py, py.detach(cut))
    }
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<Direct>()?;
    module.add_class::<VideoFile>()
}
