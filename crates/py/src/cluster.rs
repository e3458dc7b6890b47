//! The engine in the process of a cluster's worker.

use std::collections::HashMap;
use std::fs::File;
use std::os::fd::{FromRawFd, RawFd};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use pyo3::prelude::*;
use tamis_cluster::Worker;
use tamis_core::{Error, Host, Result};
use tamis_plan::Supervision;
use tamis_plan::cluster::{self, Post};

use crate::api::{self, Job, exception};
use crate::interpreter::Bridge;
use crate::interpreter::convert::Crossing;
use crate::show;

#[pyclass(frozen, module = "tamis")]
pub struct ClusterWorker(Mutex<Worker>);

fn on_own_thread<T: Send>(py: Python, work: impl FnOnce() -> Result<T> + Send) -> PyResult<T> {
    let result = py.detach(|| {
        std::thread::scope(|threads| {
            let thread = std::thread::Builder::new().stack_size(tamis_engine::STACK_BYTES).spawn_scoped(threads, work);
            thread.map_err(Error::run)?.join().unwrap_or_else(|_| Err(Error::run("internal error")))
        })
    });
    result.map_err(|error| exception(py, &[error]))
}

#[pymethods]
impl ClusterWorker {
    /// `places` are its own folder, and those of the users' code. `supervised` is the number of the supervisor's file, and how the last process ended.
    #[new]
    fn new<'py>(
        py: Python<'py>,
        assignment: &[u8],
        job: Option<Job<'py>>,
        places: (PathBuf, HashMap<PathBuf, PathBuf>),
        supervised: (RawFd, Option<String>),
        openvino_libs: Option<PathBuf>,
    ) -> PyResult<Self> {
        // SAFETY: the caller gives the file up.
        let supervision = Supervision { file: unsafe { File::from_raw_fd(supervised.0) }, crash: supervised.1 };
        let bridge = Bridge::new();
        let pipeline = job.map(|job| job.pipeline(Crossing::new(&bridge, py), &Arc::default())).transpose()?;
        // The driver has shown the warnings about the plan.
        let is_built = Arc::new(AtomicBool::new(false));
        let shows = is_built.clone();
        let notify = Arc::new(move |message: &str| _ = shows.load(Relaxed).then(|| show::message(message)));
        let host = Host { notify, ..api::host(&bridge, openvino_libs) };
        let post = Post { scratch: places.0, copies: places.1, supervision, pipeline };
        let worker = on_own_thread(py, || cluster::worker(assignment, post, host))?;
        is_built.store(true, Relaxed);
        Ok(Self(worker.into()))
    }

    /// Takes a token, or all of one bucket. Gives tokens with their buckets.
    fn perform(&self, py: Python, tokens: Vec<Vec<u8>>) -> PyResult<Vec<(usize, Vec<u8>)>> {
        on_own_thread(py, || self.0.lock().unwrap().perform(&tokens))
    }
}
