//! A run on a thread of its own, which the caller's thread feeds, empties and interrupts.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, SyncSender};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyIterator, PyList};
use serde_json::json;
use tamis_core::{Error, Host, Value, params};
use tamis_io::Table;
use tamis_plan::pipeline::{Input, Output};
use tamis_plan::{Caller, Ending, Plan, Report};

use super::arrow::Batches;
use super::ends::{Handover, Items, Taken};
use super::{Job, exception, host};
use crate::interpreter::Bridge;
use crate::interpreter::convert::Crossing;
use crate::progress::Bar;
use crate::{GRACE, show};

/// How soon a wait notices Ctrl-C.
const SIGNALS_EVERY: Duration = Duration::from_millis(50);

pub enum Event {
    /// The source waits for items.
    Hungry,
    Rows(Vec<Value>),
    Ended(Result<End, Vec<Error>>),
}

pub enum End {
    Outline(String),
    Report(Box<Report>),
}

/// What is done with a plan.
enum Purpose {
    Check,
    Run { caller: Caller, shows_progress: bool },
}

#[pyclass(frozen, module = "tamis")]
pub struct Run {
    bridge: Bridge,
    stop: Arc<AtomicBool>,
    events: Mutex<Receiver<Event>>,
    /// The iterator of the input, and where its items go.
    feed: Mutex<Option<(Py<PyIterator>, Sender<Taken>)>>,
    table: Arc<Table>,
    end: Mutex<Option<Result<End, Vec<Error>>>>,
}

fn perform(plan: Plan, purpose: Purpose, stop: Arc<AtomicBool>, bar: &Bar) -> Result<End, Error> {
    let Purpose::Run { caller, shows_progress } = purpose else { return plan.outline().map(End::Outline) };
    if stop.load(Relaxed) {
        return Err(Error::interrupted());
    }
    show::ignored_files(&plan);
    let on_progress = |progress| {
        if shows_progress {
            bar.update(progress);
        }
    };
    let report = plan.run(Caller { stops_at_once: true, ..caller }, stop, &on_progress);
    bar.clear();
    report.map(|report| End::Report(report.into()))
}

/// New records hold no cycles, and the collector would otherwise go through all the earlier ones again and again.
fn without_collection<T>(_: Python, work: impl FnOnce() -> T) -> T {
    // SAFETY: the thread is attached.
    let was_on = unsafe { ffi::PyGC_Disable() } != 0;
    let result = work();
    // SAFETY: it still is.
    was_on.then(|| unsafe { ffi::PyGC_Enable() });
    result
}

impl Run {
    fn new() -> (Self, SyncSender<Event>) {
        let (sender, events) = mpsc::sync_channel(1);
        let (stop, feed, table, end) = Default::default();
        (Self { bridge: Bridge::new(), stop, events: events.into(), feed, table, end }, sender)
    }

    fn start(
        self,
        events: SyncSender<Event>,
        openvino_libs: Option<PathBuf>,
        purpose: Purpose,
        compile: impl FnOnce(&Host) -> Result<Plan, Vec<Error>> + Send + 'static,
    ) -> PyResult<Self> {
        let (mut host, stop, bar) = (host(&self.bridge, openvino_libs), self.stop.clone(), Arc::new(Bar::default()));
        if let (Purpose::Run { .. }, bar) = (&purpose, bar.clone()) {
            host.notify = Arc::new(move |message| bar.say(message));
        }
        let work = move || compile(&host).and_then(|plan| perform(plan, purpose, stop, &bar).map_err(|it| vec![it]));
        let thread = std::thread::Builder::new().stack_size(tamis_engine::STACK_BYTES);
        thread.spawn(move || _ = events.send(Event::Ended(work())))?;
        Ok(self)
    }

    /// `None` if nothing came in that time.
    fn wait(&self, py: Python, time: Duration) -> Option<Event> {
        match py.detach(|| self.events.lock().unwrap().recv_timeout(time)) {
            Ok(event) => Some(event),
            Err(RecvTimeoutError::Timeout) => None,
            Err(RecvTimeoutError::Disconnected) => Some(Event::Ended(Err(vec![Error::run("internal error")]))),
        }
    }

    fn has_ended(&self) -> bool {
        self.end.lock().unwrap().is_some()
    }
}

#[pymethods]
impl Run {
    /// Runs a recipe or a flow, with the words that would follow it on the command line.
    #[staticmethod]
    fn of_file(file: String, words: Vec<String>, openvino_libs: Option<PathBuf>) -> PyResult<Self> {
        let (run, events) = Self::new();
        let purpose = Purpose::Run { caller: Caller::default(), shows_progress: true };
        run.start(events, openvino_libs, purpose, move |host| tamis_plan::compile(&file, &words, host))
    }

    /// Runs a pipeline. Without a `scratch` folder it is only checked.
    #[staticmethod]
    fn of_pipeline(py: Python, job: Job, scratch: Option<PathBuf>, openvino_libs: Option<PathBuf>) -> PyResult<Self> {
        let (run, events) = Self::new();
        let mut pipeline = job.pipeline(Crossing::new(&run.bridge, py), &run.table)?;
        if job.source_kind == "items" {
            let (feed, taken) = mpsc::channel();
            *run.feed.lock().unwrap() = Some((job.source.try_iter()?.unbind(), feed));
            pipeline.input = Input::Rows(Arc::new(Items { events: events.clone(), taken: Some(taken).into() }));
        }
        let mut caller = Caller { is_pipeline: true, takes_sample: job.limit.is_some(), ..Caller::default() };
        if matches!(pipeline.output, Output::Rows) {
            caller.sink = Some(Box::new(Handover { events: events.clone(), wanted: job.limit.unwrap_or(usize::MAX) }));
        }
        let shows_progress = job.shows_progress;
        let purpose = if scratch.is_some() { Purpose::Run { caller, shows_progress } } else { Purpose::Check };
        pipeline.scratch = scratch.unwrap_or_default();
        run.start(events, openvino_libs, purpose, |host| pipeline.compile(host))
    }

    /// The next rows, or `None` once the run has ended. Meanwhile it feeds the run, and raises what a signal's handler
    /// or the input's iterator does.
    fn rows<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyList>>> {
        let mut crossing = Crossing::new(&self.bridge, py);
        crossing.keep_keys();
        while !self.has_ended() {
            py.check_signals()?;
            match self.wait(py, SIGNALS_EVERY) {
                Some(Event::Hungry) => {
                    let feed =
                        self.feed.lock().unwrap().as_ref().map(|(items, to)| (items.bind(py).clone(), to.clone()));
                    if let Some((items, to)) = feed {
                        _ = to.send(Taken::from(&items, &mut crossing)?);
                    }
                }
                Some(Event::Rows(records)) => {
                    return PyList::new(py, without_collection(py, || crossing.send_all(&records))?).map(Some);
                }
                Some(Event::Ended(end)) => *self.end.lock().unwrap() = Some(end),
                None => {}
            }
        }
        Ok(None)
    }

    /// Interrupts the run, and gives it some time to end. It publishes nothing after this.
    fn stop(&self, py: Python) {
        self.stop.store(true, Relaxed);
        let (feed, began) = (self.feed.lock().unwrap().take(), Instant::now());
        drop(feed);
        while !self.has_ended() && began.elapsed() < GRACE {
            if let Some(Event::Ended(end)) = self.wait(py, SIGNALS_EVERY) {
                *self.end.lock().unwrap() = Some(end);
            }
        }
    }

    /// How it ended, as JSON, with the exception that stands for a run that broke or did not start.
    fn end(&self, py: Python) -> (String, Option<PyErr>) {
        let end = self.end.lock().unwrap().take();
        let (facts, errors) = match &end {
            None => (json!({}), Vec::new()),
            Some(Err(errors)) => (json!({}), errors.clone()),
            Some(Ok(End::Outline(outline))) => (json!({"outline": outline}), Vec::new()),
            Some(Ok(End::Report(report))) => {
                let failures: Vec<_> = report.first_failures.iter().map(|it| params::plain(&it.to_value())).collect();
                let facts = json!({
                    "summary": report.summary,
                    "failures": failures,
                    "allowed": report.allowed,
                    "kept_earlier": report.kept_earlier,
                    "rejects_path": report.rejects_path.to_string_lossy(),
                });
                (facts, if let Ending::Broke(error) = &report.ending { vec![error.clone()] } else { Vec::new() })
            }
        };
        *self.end.lock().unwrap() = end;
        (facts.to_string(), (!errors.is_empty()).then(|| exception(py, &errors)))
    }

    /// The table that it gathered.
    fn table(&self, py: Python) -> PyResult<Batches> {
        let (schema, batches) = py.detach(|| self.table.finish()).map_err(|error| exception(py, &[error]))?;
        Ok(Batches(schema, batches))
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        self.stop.store(true, Relaxed);
    }
}
