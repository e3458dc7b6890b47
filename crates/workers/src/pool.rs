//! The workers of one home. They start when they are first needed, and a thread has one to itself for each request.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use tamis_core::{Context, Error, ErrorKind, Result, Value};
use tempfile::TempDir;

use crate::loan::Loan;
use crate::process::Process;
use crate::{Engine, Local, Message, Tag, parts};

/// How long idle workers get to close their files and run their exit handlers.
const TIME_TO_EXIT: Duration = Duration::from_secs(10);

/// How a request ended.
pub enum End {
    Done(Value),
    Raised(Error),
    /// The worker is gone.
    Lost(Error),
}

impl End {
    fn of((tag, value): Message) -> Result<Self> {
        match tag {
            Tag::Done => Ok(End::Done(value)),
            Tag::Raised => Ok(End::Raised(Error::row(value))),
            _ => {
                let [message, hint] = parts(&value);
                Err(Error { hint: hint.as_str().map(str::to_owned), ..Error::run(message) })
            }
        }
    }

    /// For a request that is about no row, so that its failure stops the run.
    pub fn done(self) -> Result<Value> {
        match self {
            End::Done(value) => Ok(value),
            End::Raised(error) | End::Lost(error) => Err(Error { kind: ErrorKind::Run, ..error }),
        }
    }
}

enum Host {
    /// With the threads that its libraries may use.
    Process(Box<Process>, usize),
    Local(Value),
}

struct Worker {
    host: Host,
    /// The steps that were made in it.
    steps: Vec<usize>,
}

#[derive(Default)]
struct Slot {
    worker: Option<Worker>,
    is_taken: bool,
}

pub struct Pool {
    /// The command of a worker process, or the server in this one.
    start: Value,
    prepare: Value,
    scratch: Arc<TempDir>,
    /// The most workers that any of its steps uses. They share the cores.
    pub most_used: AtomicUsize,
    pub has_unordered_steps: AtomicBool,
    /// How many workers serve a step, at most.
    pub size: usize,
    slots: Mutex<Vec<Slot>>,
    freed: Condvar,
}

impl Pool {
    pub fn new(start: Value, prepare: Value, threads: usize, scratch: Arc<TempDir>) -> Self {
        let size = if start.as_object::<Local>().is_some() { 1 } else { threads };
        let slots = Mutex::new((0..size).map(|_| Slot::default()).collect());
        Self {
            start,
            prepare,
            scratch,
            most_used: 0.into(),
            has_unordered_steps: false.into(),
            size,
            slots,
            freed: Condvar::new(),
        }
    }

    pub fn is_local(&self) -> bool {
        self.start.as_object::<Local>().is_some()
    }

    /// Adds a place after the first `size`, and returns its number among those.
    pub fn add_place(&self) -> usize {
        let mut slots = self.slots.lock();
        slots.push(Slot::default());
        slots.len() - 1 - self.size
    }

    fn threads_each(&self) -> usize {
        self.size.checked_div(self.most_used.load(Relaxed)).unwrap_or(1)
    }

    /// Waits for one of `places`. The last that has a worker is taken, as the first ones are some steps' only ones.
    pub fn lease(&self, places: Range<usize>) -> Lease<'_> {
        let mut slots = self.slots.lock();
        loop {
            let mut free = places.clone().filter(|&place| !slots[place].is_taken);
            if let Some(place) = free.clone().rfind(|&place| slots[place].worker.is_some()).or_else(|| free.next()) {
                slots[place].is_taken = true;
                let mut worker = slots[place].worker.take();
                drop(slots);
                // One that only answered the planner was started before its share of the cores was known.
                worker.take_if(|Worker { host, steps }| match host {
                    Host::Process(process, threads) => {
                        !process.is_alive() || steps.is_empty() && *threads != self.threads_each()
                    }
                    Host::Local(_) => false,
                });
                return Lease { pool: self, place, worker };
            }
            self.freed.wait(&mut slots);
        }
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        let hosts = self.slots.get_mut().drain(..).filter_map(|slot| Some(slot.worker?.host));
        let mut processes: Vec<_> =
            hosts.filter_map(|host| if let Host::Process(process, _) = host { Some(process) } else { None }).collect();
        processes.iter_mut().for_each(|process| _ = process.send(&(Tag::Exit, Value::Null)));
        let began = Instant::now();
        while processes.iter_mut().any(|process| process.is_alive()) && began.elapsed() < TIME_TO_EXIT {
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

pub struct Lease<'a> {
    pool: &'a Pool,
    place: usize,
    worker: Option<Worker>,
}

impl Lease<'_> {
    pub fn has(&self, step: usize) -> bool {
        self.worker.as_ref().is_some_and(|worker| worker.steps.contains(&step))
    }

    /// Makes `step` in the worker, from its `source`, and returns what the worker says of it.
    pub fn make(&mut self, step: usize, source: &Value, cx: &Context) -> Result<Value> {
        let made = match self.exchange((Tag::Make, Value::tuple(vec![step.into(), source.clone()])), None, None, cx)?.1
        {
            End::Lost(loss) => End::Lost(loss.at("while it was constructed")).done()?,
            end => end.done()?,
        };
        self.worker.iter_mut().for_each(|worker| worker.steps.push(step));
        Ok(made)
    }

    /// A request that is about no row.
    pub fn call(&mut self, tag: Tag, value: Value, cx: &Context) -> Result<Value> {
        self.exchange((tag, value), None, None, cx)?.1.done()
    }

    fn start(&mut self, cx: &Context) -> Result<()> {
        let Pool { start, prepare, scratch, .. } = self.pool;
        let host = if self.pool.is_local() {
            Host::Local(start.clone())
        } else {
            let (command, threads) = (start.items().iter().map(Value::to_string), self.pool.threads_each());
            Host::Process(Process::start(&command.collect::<Vec<_>>(), scratch.path(), threads)?.into(), threads)
        };
        self.worker = Some(Worker { host, steps: Vec::new() });
        self.call(Tag::Call, prepare.clone(), cx).map(drop).inspect_err(|_| self.worker = None)
    }

    pub fn exchange(
        &mut self,
        request: Message,
        limit: Option<Duration>,
        loan: Option<&Arc<Loan>>,
        cx: &Context,
    ) -> Result<(Vec<Message>, End)> {
        cx.check_stop()?;
        if self.worker.is_none() {
            self.start(cx)?;
        }
        // A worker that is left in the middle of a request is not put back.
        let (mut worker, mut replies) = (self.worker.take().expect("it was started"), Vec::new());
        let end = match &mut worker.host {
            Host::Process(process, _) => process.exchange(&request, &mut replies, limit, loan.map(|it| &**it), cx)?,
            Host::Local(server) => {
                let cx = Context::new(cx.stop_flag());
                let engine = Arc::new(Direct { replies: Mutex::default(), loan: loan.cloned(), cx });
                server.as_object::<Local>().expect("it is local").0.lock().serve(request, &(engine.clone() as _))?;
                replies = std::mem::take(&mut engine.replies.lock());
                Ok(replies.pop().expect("a request has an end"))
            }
        };
        self.worker = end.as_ref().is_ok().then_some(worker);
        Ok((replies, end.map_or_else(|loss| Ok(End::Lost(loss)), End::of)?))
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        self.pool.slots.lock()[self.place] = Slot { worker: self.worker.take(), is_taken: false };
        self.pool.freed.notify_all();
    }
}

/// The engine, for a server in its own process.
struct Direct {
    replies: Mutex<Vec<Message>>,
    loan: Option<Arc<Loan>>,
    cx: Context,
}

impl Engine for Direct {
    fn tell(&self, reply: Message) -> Result<()> {
        self.replies.lock().push(reply);
        self.cx.check_stop()
    }

    fn ask(&self, question: Value) -> Result<Value> {
        Loan::answer(self.loan.as_deref(), &question, &self.cx)
    }
}
