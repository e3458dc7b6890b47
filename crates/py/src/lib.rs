//! The Python extension and the command line.

mod api;
mod cli;
mod direct;
mod interpreter;
mod progress;
mod show;
mod torch;
mod worker;

use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use pyo3::prelude::*;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// How long an interrupted run may take to wind down. A model's download or a single long call does not stop sooner.
const GRACE: Duration = Duration::from_secs(3);

/// Runs the command line and returns its exit status. The run has its own thread, so that this one can see Ctrl-C.
#[pyfunction]
fn main(py: Python, arguments: Vec<String>, openvino_libs: Option<PathBuf>) -> PyResult<u8> {
    let stop = Arc::new(cli::Stop::default());
    let host = api::host(&interpreter::Bridge::new(), openvino_libs);
    let (done, status) = mpsc::channel();
    let flag = stop.clone();
    std::thread::Builder::new()
        .stack_size(tamis_engine::STACK_BYTES)
        .spawn(move || done.send(cli::main(arguments, host, &flag)))?;
    Ok(py.detach(move || {
        let mut interrupted = None;
        while interrupted.is_none_or(|since: Instant| since.elapsed() < GRACE) {
            match status.recv_timeout(Duration::from_millis(100)) {
                Ok(status) => return status,
                Err(mpsc::RecvTimeoutError::Disconnected) => return cli::BROKE,
                Err(mpsc::RecvTimeoutError::Timeout) => {}
            }
            if Python::attach(|py| py.check_signals()).is_err() {
                stop.asked.store(true, Relaxed);
                if stop.is_gentle.swap(false, Relaxed) {
                    show::message("interrupted: finishing what was read; interrupt again to give it up");
                } else {
                    interrupted.get_or_insert_with(Instant::now);
                }
            }
        }
        show::error(&tamis_core::Error::interrupted());
        cli::INTERRUPTED
    }))
}

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    api::register(module)?;
    direct::register(module)?;
    worker::register(module)?;
    module.add_function(wrap_pyfunction!(main, module)?)
}
