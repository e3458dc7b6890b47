//! Keeps the threads busy until the input ends or the run breaks.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};
use rayon::Scope;
use tamis_core::{Error, Result, Split, guarded};

use crate::Watch;
use crate::queues::{Key, Queues};
use crate::task::{READING, Tasks, Work, within};

const PROGRESS_EVERY: Duration = Duration::from_millis(200);
/// The most that packets hold while they wait for their turn.
const WAITING_BYTES: u64 = 32 << 20;

#[derive(Clone, Copy, Debug, Default)]
pub struct Progress {
    /// The finished part of the input, from 0 to 1.
    pub done: f64,
    /// The input records that are finished, counting parts of them.
    pub inputs: f64,
    pub rows_out: u64,
    pub rejects: u64,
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

pub struct Driver<'a> {
    pub tasks: Tasks<'a>,
    state: Mutex<State<'a>>,
    /// Wakes the thread that started the run, which starts the lanes' work and sees the end.
    changed: Condvar,
    /// Twice the threads, so that one that waits for its helpers inside a step finds other work.
    most_workers: usize,
    /// What stops the steps, and what stops the source.
    stop: &'a AtomicBool,
    stop_reading: &'a AtomicBool,
    watch: Option<&'a Watch>,
}

impl<'a> Driver<'a> {
    /// `stops` stop the steps and the source.
    pub fn new(
        tasks: Tasks<'a>,
        splits: Vec<Split>,
        (threads, memory_limit): (usize, u64),
        [stop, stop_reading]: [&'a AtomicBool; 2],
        watch: Option<&'a Watch>,
    ) -> Self {
        let state = State {
            queues: Queues::new(tasks.rules(), 2 * threads, (memory_limit / 16).min(WAITING_BYTES) as usize),
            total_weight: splits.iter().map(|split| split.weight).sum::<u64>().max(1) as f64,
            splits: splits.into_iter(),
            started: 0,
            next_flush: tasks.next_flush(0),
            workers: 0,
            error: None,
        };
        Self {
            tasks,
            state: state.into(),
            changed: Condvar::new(),
            most_workers: 2 * threads,
            stop,
            stop_reading,
            watch,
        }
    }

    pub fn unreadable_share(&self) -> f64 {
        self.tasks.unreadable.load(Relaxed) as f64 / self.state.lock().total_weight
    }

    pub fn outcome(&self) -> Result<()> {
        self.state.lock().error.take().or(self.stop.load(Relaxed).then(Error::interrupted)).map_or(Ok(()), Err)
    }

    pub fn fail(&self, error: Error) {
        self.state.lock().error.get_or_insert(error);
        self.stop.store(true, Relaxed);
        self.stop_reading.store(true, Relaxed);
    }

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
        if self.watch.is_some_and(Watch::is_trying) && state.queues.is_running() {
            return None;
        }
        let work = state.queues.start(on_lane).filter(|_| !self.stop.load(Relaxed))?;
        self.refill(state);
        Some(work)
    }

    /// Runs `work` and queues what it leaves.
    fn perform(&self, (station, key, work): (usize, Key, Work<'a>)) -> MutexGuard<'_, State<'a>> {
        let next = guarded(Error::run, || self.tasks.run(station, key.clone(), work));
        let next = next.map_err(|error| self.fail(error)).unwrap_or_default();
        let mut state = self.state.lock();
        next.into_iter().for_each(|(at, key, work, bytes)| state.queues.push(at, key, work, bytes));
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

    pub fn drive<'s>(&'s self, cores: &Scope<'s>, report: &dyn Fn()) {
        self.hire(self.state.lock(), cores);
        std::thread::scope(|lanes| {
            let (mut state, mut reported) = (self.state.lock(), Instant::now());
            while state.queues.first_busy().is_some() && !self.stop.load(Relaxed) {
                while let Some(work) = self.start(&mut state, true) {
                    lanes.spawn(|| self.hire(self.perform(work), cores));
                }
                self.changed.wait_for(&mut state, PROGRESS_EVERY);
                if reported.elapsed() >= PROGRESS_EVERY {
                    self.watch.iter().for_each(|watch| watch.tick(reported.elapsed()));
                    reported = Instant::now();
                    // A wake-up that comes meanwhile is not needed: the loop looks at the queues again.
                    MutexGuard::unlocked(&mut state, report);
                }
            }
        });
    }
}
