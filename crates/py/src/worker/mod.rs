//! A worker's side of the host: runs users' steps, in a process of its own or in the engine's.

mod results;
mod sent;
mod server;

use std::os::fd::{FromRawFd, OwnedFd, RawFd};
use std::path::PathBuf;
use std::sync::Arc;

use pyo3::prelude::*;
use server::Steps;
use tamis_workers::{Engine, Link, Local, Server, Tag};

use crate::interpreter::handle::Handle;
use crate::interpreter::{Bridge, errors};

/// Serves the engine until it says to exit. It takes over `socket`.
#[pyfunction]
fn _serve(py: Python, socket: RawFd, outbox: PathBuf) -> PyResult<()> {
    // SAFETY: the caller made the descriptor for this.
    let link = Arc::new(Link::open(unsafe { OwnedFd::from_raw_fd(socket) }, &outbox)?);
    let (engine, mut steps) = (link.clone() as Arc<dyn Engine>, Steps::new(Bridge::new(), true));
    let served = py.detach(|| {
        std::iter::repeat_with(|| link.request())
            .take_while(|(tag, _)| *tag != Tag::Exit)
            .try_for_each(|request| steps.serve(request, &engine))
    });
    served.map_err(|error| errors::to_python(py, error))
}

/// A server for steps that run in the engine's process.
#[pyfunction]
fn _local_server() -> Handle {
    let bridge = Bridge::new();
    Handle::new(&bridge, &Local::value(Steps::new(bridge.clone(), false)))
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(_serve, module)?)?;
    module.add_function(wrap_pyfunction!(_local_server, module)?)
}
