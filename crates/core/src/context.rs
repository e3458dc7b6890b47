//! What a running operator may ask of the engine: threads, counters and whether to stop.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use parking_lot::Mutex;
use rayon::prelude::*;

use crate::{Error, Result, Results};

/// What a step has from earlier runs.
#[derive(Clone, Default)]
pub struct Past {
    pub results: Option<Arc<dyn Results>>,
    /// The rows that it had before the checkpoint from which this run goes on.
    pub rows: u64,
    /// When the job began, in nanoseconds since 1970, if it may take several runs.
    pub began: Option<u64>,
    /// Whether an earlier run has begun the job.
    pub is_taken_up: bool,
}

/// One step's view of the run.
#[derive(Default)]
pub struct Context {
    pub past: Past,
    /// For a source: whether every step may take records [`crate::Whole`], which pays more in larger chunks.
    pub passes_whole: bool,
    stop: Arc<AtomicBool>,
    nanoseconds: Arc<AtomicU64>,
    counters: Mutex<BTreeMap<&'static str, u64>>,
}

thread_local! {
    /// The clock that this thread is charging, and since when.
    static CHARGING: RefCell<Option<(Arc<AtomicU64>, Instant)>> = const { RefCell::new(None) };
    /// The seconds of media that this thread's row has, by which its time limit grows.
    static MEDIA_SECONDS: RefCell<Option<Arc<AtomicU64>>> = const { RefCell::new(None) };
}

/// Charges this thread's time to `clock` during `work`, pausing the clock that was running. A thread that waits for
/// others takes on unrelated rows meanwhile, so plain start and end times would count those too.
fn charge<T>(clock: Option<Arc<AtomicU64>>, work: impl FnOnce() -> T) -> T {
    struct Resume(Option<Arc<AtomicU64>>);
    impl Drop for Resume {
        fn drop(&mut self) {
            switch(self.0.take());
        }
    }
    fn switch(next: Option<Arc<AtomicU64>>) -> Option<Arc<AtomicU64>> {
        let now = Instant::now();
        let (clock, since) = CHARGING.replace(next.map(|clock| (clock, now)))?;
        clock.fetch_add((now - since).as_nanos() as u64, Relaxed);
        Some(clock)
    }
    let _resume = Resume(switch(clock));
    work()
}

impl Context {
    pub fn new(stop: Arc<AtomicBool>) -> Self {
        Self { stop, ..Self::default() }
    }

    /// The flag that is raised when the run must stop.
    pub fn stop_flag(&self) -> Arc<AtomicBool> {
        self.stop.clone()
    }

    /// Long loops call this, so that Ctrl-C takes effect soon.
    pub fn check_stop(&self) -> Result<()> {
        if self.stop.load(Relaxed) { Err(Error::interrupted()) } else { Ok(()) }
    }

    /// Adds to a figure that the summary shows for this step.
    pub fn count(&self, name: &'static str, amount: usize) {
        if amount > 0 {
            *self.counters.lock().entry(name).or_default() += amount as u64;
        }
    }

    pub fn counters(&self) -> BTreeMap<&'static str, u64> {
        self.counters.lock().clone()
    }

    /// Has `seconds` told what `work` says it has of media.
    pub fn measuring<T>(seconds: &Arc<AtomicU64>, work: impl FnOnce() -> T) -> T {
        let outer = MEDIA_SECONDS.replace(Some(seconds.clone()));
        (work(), MEDIA_SECONDS.set(outer)).0
    }

    /// Starts the row's time limit, or makes it fit this much media.
    pub fn has_media_of(&self, seconds: f64) {
        MEDIA_SECONDS.with_borrow(|most| most.iter().for_each(|most| _ = most.fetch_max(seconds as u64 + 1, Relaxed)));
    }

    pub fn add_seconds(&self, seconds: f64) {
        self.nanoseconds.fetch_add((seconds * 1e9) as u64, Relaxed);
    }

    pub fn threads(&self) -> usize {
        rayon::current_num_threads()
    }

    /// Maps `items` in order, with the help of idle threads. No lock may be held across this call.
    pub fn map<T: Sync, U: Send>(&self, items: &[T], work: impl Fn(&T) -> Result<U> + Sync) -> Result<Vec<U>> {
        let each = |item| self.timed(|| self.check_stop().and_then(|()| work(item)));
        // Every item runs, so that the error reported is the first one whatever the number of threads.
        let results: Vec<_> = charge(None, || items.par_iter().with_max_len(1).map(each).collect());
        results.into_iter().collect()
    }

    /// Counts the time of `work` as this step's.
    pub fn timed<T>(&self, work: impl FnOnce() -> T) -> T {
        charge(Some(self.nanoseconds.clone()), work)
    }

    /// Time spent in this step, added over all threads.
    pub fn seconds(&self) -> f64 {
        self.nanoseconds.load(Relaxed) as f64 / 1e9
    }
}
