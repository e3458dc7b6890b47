//! The Python extension and the command line.

mod api;
mod cli;
mod cluster;
mod direct;
mod estimate;
mod interpreter;
mod progress;
mod show;
mod torch;
mod view;
mod worker;

use std::fs::File;
use std::os::fd::{FromRawFd, RawFd};
use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use pyo3::prelude::*;
use tamis_plan::Supervision;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// How long an interrupted run may take to wind down. A model's download or a single long call does not stop sooner.
const GRACE: Duration = Duration::from_secs(3);

const ECHO: Duration = Duration::from_millis(150);

/// Runs the command line and returns its exit status. The run has its own thread, so that this one can see Ctrl-C.
/// `supervised` is the number of the supervisor's file, and how the last process ended.
#[pyfunction]
fn main(
    py: Python,
    arguments: Vec<String>,
    openvino_libs: Option<PathBuf>,
    supervised: Option<(RawFd, Option<String>)>,
) -> PyResult<u8> {
    // SAFETY: the caller gives the file up.
    let supervision = supervised.map(|(file, crash)| Supervision { file: unsafe { File::from_raw_fd(file) }, crash });
    let stop = Arc::new(cli::Stop::default());
    let host = api::host(&interpreter::Bridge::new(), openvino_libs);
    let (done, status) = mpsc::channel();
    let flag = stop.clone();
    std::thread::Builder::new()
        .stack_size(tamis_engine::STACK_BYTES)
        .spawn(move || done.send(cli::main(arguments, host, &flag, supervision)))?;
    Ok(py.detach(move || {
        let (mut interrupted, mut last) = (None, None);
        while interrupted.is_none_or(|since: Instant| since.elapsed() < GRACE) {
            match status.recv_timeout(Duration::from_millis(100)) {
                Ok(status) => return status,
                Err(mpsc::RecvTimeoutError::Disconnected) => return cli::BROKE,
                Err(mpsc::RecvTimeoutError::Timeout) => {}
            }
            // One that is sent to the whole group also comes through the supervisor.
            if Python::attach(|py| py.check_signals()).is_err() && last.is_none_or(|it: Instant| it.elapsed() > ECHO) {
                last = Some(Instant::now());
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

/// Has this process killed when its parent ends.
#[pyfunction]
fn _end_with_parent() {
    // SAFETY: it takes no pointer.
    unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL) };
}

/// Whether a parameter of this name may hold a secret.
#[pyfunction]
fn names_secret(name: &str) -> bool {
    tamis_plan::secrets::names_secret(name)
}

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    api::register(module)?;
    module.add_class::<cluster::ClusterWorker>()?;
    direct::register(module)?;
    view::register(module)?;
    worker::register(module)?;
    module.add_function(wrap_pyfunction!(names_secret, module)?)?;
    module.add_function(wrap_pyfunction!(_end_with_parent, module)?)?;
    module.add_function(wrap_pyfunction!(main, module)?)
}
