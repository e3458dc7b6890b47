//! Opens the steps, and keeps the threads busy until the input ends or the run breaks.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};
use rayon::Scope;
use tamis_core::{Error, Flow, RejectSink, Result, Sink, Source, Split, Step};

use crate::machine::Machine;
use crate::program::Program;
use crate::queues::{Key, Queues};
use crate::step::{Running, Tally, guarded};
use crate::summary::Totals;
use crate::task::{Outlet, READING, Tasks, Work, within};
use crate::{StepSummary, Summary};

const PROGRESS_EVERY: Duration = Duration::from_millis(200);
/// The most that packets hold while they wait for their turn.
const WAITING_BYTES: u64 = 32 << 20;
/// Room for deeply nested records and for the interpreter.
pub const STACK_BYTES: usize = 16 << 20;

#[derive(Clone, Copy, Debug, Default)]
pub struct Progress {
    /// The finished part of the input, from 0 to 1.
    pub done: f64,
    /// The input records that are finished, counting parts of them.
    pub inputs: f64,
    pub rows_out: u64,
    pub rejects: u64,
}

pub struct Job<'a> {
    pub source: &'a dyn Source,
    pub steps: &'a mut [Step],
    pub flow: &'a Flow,
    /// Whether steps share state in a way that their traits do not show, so that all must run record by record.
    pub serial: bool,
    /// Takes what comes out of the flow.
    pub sink: Option<&'a mut dyn Sink>,
    pub rejects: &'a mut dyn RejectSink,
    /// How many of each step's dropped rows go to `rejects`: the first.
    pub drops_to_list: u64,
    pub threads: usize,
    /// For the whole process, in bytes.
    pub memory_limit: u64,
    /// Whether the run goes on after a record that cannot be read.
    pub skip_errors: bool,
    /// Raised from outside to interrupt the run, and by the run itself when it breaks. With an open-ended source it
    /// only ends the input, and the steps finish.
    pub stop: Arc<AtomicBool>,
    pub on_progress: &'a dyn Fn(Progress),
}

struct State<'a> {
    queues: Queues<Work<'a>>,
    splits: std::vec::IntoIter<Split>,
    total_weight: f64,
    /// The first number of the next key.
    started: u32,
    next_flush: Option<usize>,
    /// Workers that were spawned on the pool and have not ended.
    workers: usize,
    error: Option<Error>,
}

struct Driver<'a> {
    tasks: Tasks<'a>,
    state: Mutex<State<'a>>,
    /// Wakes the thread that started the run, which starts the lanes' work and sees the end.
    changed: Condvar,
    /// Twice the threads, so that one that waits for its helpers inside a step finds other work.
    most_workers: usize,
    /// What stops the steps, and what stops the source.
    stop: &'a AtomicBool,
    stop_reading: &'a AtomicBool,
}

impl<'a> Driver<'a> {
    /// Queues the next split, or the next flush once nothing is left before its step.
    fn refill(&self, state: &mut State<'a>) {
        if state.queues.waiting(READING) > 0 {
            return;
        }
        let (station, work) = match (state.splits.next(), state.next_flush) {
            (Some(split), _) => {
                let share = split.weight as f64 / state.total_weight;
                (READING, Work::Read { split: Arc::new(split), chunks: None, share, done: 0.0 })
            }
            (None, Some(at)) if state.queues.first_busy().is_none_or(|busy| busy > within(at)) => {
                state.next_flush = self.tasks.next_flush(at + 1);
                (within(at), Work::Flush(None))
            }
            _ => return,
        };
        state.queues.push(station, Key::from_slice(&[state.started, 0]), work, 0);
        state.started += 1;
    }

    fn start(&self, state: &mut State<'a>, on_lane: bool) -> Option<(usize, Key, Work<'a>)> {
        let work = state.queues.start(on_lane).filter(|_| !self.stop.load(Relaxed))?;
        self.refill(state);
        Some(work)
    }

    /// Runs `work` and queues what it leaves.
    fn perform(&self, (station, key, work): (usize, Key, Work<'a>)) -> MutexGuard<'_, State<'a>> {
        let next = guarded(Error::run, || self.tasks.run(station, key.clone(), work));
        let mut state = self.state.lock();
        match next {
            Ok(next) => next.into_iter().for_each(|(at, key, work, bytes)| state.queues.push(at, key, work, bytes)),
            Err(error) => {
                state.error.get_or_insert(error);
                self.stop.store(true, Relaxed);
                self.stop_reading.store(true, Relaxed);
            }
        }
        state.queues.end(station, &key);
        state
    }

    /// Spawns workers for what is waiting. Each does one piece of work, which it chooses when it runs; a thread takes
    /// the worker that it spawned last, and so mostly goes on with its own packet.
    fn hire<'s>(&'s self, mut state: MutexGuard<State<'a>>, cores: &Scope<'s>) {
        self.refill(&mut state);
        let (for_cores, for_lanes) = state.queues.demand();
        let count = for_cores.min(self.most_workers - state.workers);
        state.workers += count;
        if for_lanes > 0 || state.queues.first_busy().is_none() || state.error.is_some() {
            self.changed.notify_one();
        }
        drop(state);
        for _ in 0..count {
            cores.spawn(|cores| {
                let mut state = self.state.lock();
                let Some(work) = self.start(&mut state, false) else { return state.workers -= 1 };
                drop(state);
                let mut state = self.perform(work);
                state.workers -= 1;
                self.hire(state, cores);
            });
        }
    }

    fn drive<'s>(&'s self, cores: &Scope<'s>, report: &dyn Fn()) {
        self.hire(self.state.lock(), cores);
        std::thread::scope(|lanes| {
            let (mut state, mut reported) = (self.state.lock(), Instant::now());
            while state.queues.first_busy().is_some() && !self.stop.load(Relaxed) {
                while let Some(work) = self.start(&mut state, true) {
                    lanes.spawn(|| self.hire(self.perform(work), cores));
                }
                self.changed.wait_for(&mut state, PROGRESS_EVERY);
                if reported.elapsed() >= PROGRESS_EVERY {
                    reported = Instant::now();
                    // A wake-up that comes meanwhile is not needed: the loop looks at the queues again.
                    MutexGuard::unlocked(&mut state, report);
                }
            }
        });
    }
}

impl Job<'_> {
    /// Runs to the end and closes the steps, without publishing. The summary is that of the work done, even if the
    /// run broke.
    pub fn run(mut self) -> (Summary, Result<()>) {
        let program = Program::new(self.flow, self.steps, self.serial);
        let stop = if self.source.is_open_ended() { Arc::default() } else { self.stop.clone() };
        let tally =
            |(at, step): (usize, &Step)| Tally::new(at, &step.name, step.skip_errors, self.drops_to_list, &stop);
        let tallies: Vec<_> = self.steps.iter().enumerate().map(tally).collect();
        let reading = Tally::new(tallies.len(), "read", self.skip_errors, self.drops_to_list, &self.stop);

        let (mut load_seconds, mut totals) = (vec![0.0; tallies.len()], Totals::default());
        let result = self.source.splits().and_then(|splits| {
            self.open(&program, &tallies, &mut load_seconds)?;
            self.stream(&program, &reading, &tallies, splits, &stop, &mut totals)?;
            program.steps.iter().rev().try_for_each(|&step| {
                let (operator, tally) = (&mut self.steps[step].operator, &tallies[step]);
                guarded(Error::run, || tally.cx.timed(|| operator.close(&tally.cx))).map_err(|it| tally.blame(it))
            })
        });
        let summary = |&step: &usize| {
            let traits = self.steps[step].operator.traits();
            let (load_seconds, fans_out, output) = (load_seconds[step], traits.fans_out, traits.output);
            (step, StepSummary { load_seconds, fans_out, output, ..tallies[step].summary() })
        };
        (Summary::new(reading.summary(), program.steps.iter().map(summary).collect(), self.flow, totals), result)
    }

    /// Not on the pool: steps that share a model wait for each other, and a waiting pool thread can deadlock.
    fn open(&mut self, program: &Program, tallies: &[Tally], seconds: &mut [f64]) -> Result<()> {
        let steps = self.steps.iter_mut().zip(tallies).zip(seconds).enumerate();
        std::thread::scope(|threads| {
            let opening =
                steps.filter(|(place, _)| program.steps.contains(place)).map(|(_, ((step, tally), seconds))| {
                    std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(threads, move || {
                        let began = Instant::now();
                        let opened = guarded(Error::run, || step.operator.open(&tally.cx));
                        *seconds = began.elapsed().as_secs_f64();
                        opened.map_err(|error| tally.blame(error))
                    })
                });
            let opening = opening.collect::<Result<Vec<_>, _>>().map_err(Error::run)?;
            opening.into_iter().try_for_each(|thread| thread.join().expect("panics are caught"))
        })
    }

    fn stream(
        &mut self,
        program: &Program,
        reading: &Tally,
        tallies: &[Tally],
        splits: Vec<Split>,
        stop: &AtomicBool,
        totals: &mut Totals,
    ) -> Result<()> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(self.threads).stack_size(STACK_BYTES);
        let pool = pool.thread_name(|index| format!("tamis-{index}")).build().map_err(Error::run)?;
        let steps = self.steps.iter().zip(tallies);
        let steps = steps.map(|(it, tally)| Running { operator: &*it.operator, traits: it.operator.traits(), tally });
        let sink = self.sink.as_mut().map(|sink| &mut **sink as &mut dyn Sink);
        let tasks = Tasks {
            source: self.source,
            reading,
            machine: Machine { program, steps: steps.collect() },
            has_sink: sink.is_some(),
            outlet: Mutex::new(Outlet { sink, rejects: self.rejects }),
            progress: Mutex::default(),
            unreadable: 0.into(),
        };
        let state = State {
            queues: Queues::new(tasks.rules(), 2 * self.threads, (self.memory_limit / 16).min(WAITING_BYTES) as usize),
            total_weight: splits.iter().map(|split| split.weight).sum::<u64>().max(1) as f64,
            splits: splits.into_iter(),
            started: 0,
            next_flush: tasks.next_flush(0),
            workers: 0,
            error: None,
        };
        let (state, most_workers) = (Mutex::new(state), 2 * self.threads);
        let driver = Driver { tasks, state, changed: Condvar::new(), most_workers, stop, stop_reading: &self.stop };
        let report = || {
            let rejects = tallies.iter().chain([reading]).map(Tally::summary).map(|it| it.dropped + it.failed).sum();
            let progress = *driver.tasks.progress.lock();
            (self.on_progress)(Progress { rejects, ..progress });
        };
        report();
        pool.in_place_scope(|cores| driver.drive(cores, &report));
        report();
        totals.rows_out = driver.tasks.progress.lock().rows_out;
        totals.unreadable_share = driver.tasks.unreadable.load(Relaxed) as f64 / driver.state.lock().total_weight;
        driver.state.lock().error.take().or(stop.load(Relaxed).then(Error::interrupted)).map_or(Ok(()), Err)
    }
}
