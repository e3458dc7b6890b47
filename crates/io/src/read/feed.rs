//! Brings items over from a thread of their own, for readers that block or that only push.

use std::collections::VecDeque;
use std::io::{self, Cursor, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use tamis_core::{Error, Result, guarded};

use super::{BLOCK_BYTES, broke_down};

pub type Stop = Arc<AtomicBool>;

/// How far the thread may run ahead.
const WAITING_BYTES: usize = 2 * BLOCK_BYTES;
/// How soon a wait notices that the run must stop.
const PATIENCE: Duration = Duration::from_millis(50);
/// Python code runs on these threads too, and expects the stack of a main thread.
const STACK_BYTES: usize = 8 << 20;

struct State<T> {
    items: VecDeque<T>,
    bytes: usize,
    end: Option<Result<()>>,
    abandoned: bool,
}

struct Shared<T> {
    state: Mutex<State<T>>,
    changed: Condvar,
}

pub struct Feeder<T>(Arc<Shared<T>>);

/// Gives the items in order, and then the error that ended them, if any.
pub struct Feed<T> {
    shared: Arc<Shared<T>>,
    taken: VecDeque<T>,
    stop: Stop,
}

pub fn pair<T>(stop: &Stop) -> (Feeder<T>, Feed<T>) {
    let state = State { items: VecDeque::new(), bytes: 0, end: None, abandoned: false };
    let shared = Arc::new(Shared { state: Mutex::new(state), changed: Condvar::new() });
    (Feeder(shared.clone()), Feed { shared, taken: VecDeque::new(), stop: stop.clone() })
}

pub fn spawn<T: Send + 'static>(
    stop: &Stop,
    produce: impl FnOnce(&Feeder<T>) -> Result<()> + Send + 'static,
) -> Result<Feed<T>> {
    let (feeder, feed) = pair(stop);
    let thread = std::thread::Builder::new().name("tamis-reader".to_owned()).stack_size(STACK_BYTES);
    let started = thread.spawn(move || feeder.finish(guarded(broke_down, || produce(&feeder))));
    started.map(|_| feed).map_err(|cause| Error::run(format!("cannot start a thread: {cause}")))
}

impl<T> Feeder<T> {
    /// Waits for room. Fails once nobody takes the items.
    pub fn send(&self, item: T, bytes: usize) -> Result<()> {
        let mut state = self.0.state.lock();
        self.0.changed.wait_while(&mut state, |state| state.bytes >= WAITING_BYTES && !state.abandoned);
        if state.abandoned {
            return Err(Error::interrupted());
        }
        state.items.push_back(item);
        state.bytes += bytes + 256;
        self.0.changed.notify_all();
        Ok(())
    }

    pub fn finish(&self, end: Result<()>) {
        self.0.state.lock().end.get_or_insert(end);
        self.0.changed.notify_all();
    }
}

impl<T> Drop for Feeder<T> {
    fn drop(&mut self) {
        self.finish(Err(Error::row("its reader stopped early")));
    }
}

impl<T> Feed<T> {
    /// Waits for an item, and gives all that have come.
    pub fn next_batch(&mut self) -> Option<Result<VecDeque<T>>> {
        let mut state = self.shared.state.lock();
        while state.items.is_empty() {
            if let Some(end) = &mut state.end {
                return std::mem::replace(end, Ok(())).err().map(Err);
            }
            if self.stop.load(Relaxed) {
                return Some(Err(Error::interrupted()));
            }
            self.shared.changed.wait_for(&mut state, PATIENCE);
        }
        state.bytes = 0;
        self.shared.changed.notify_all();
        Some(Ok(std::mem::take(&mut state.items)))
    }
}

impl<T> Iterator for Feed<T> {
    type Item = Result<T>;

    fn next(&mut self) -> Option<Result<T>> {
        if self.taken.is_empty() {
            match self.next_batch()? {
                Ok(items) => self.taken = items,
                Err(error) => return Some(Err(error)),
            }
        }
        self.taken.pop_front().map(Ok)
    }
}

impl<T> Drop for Feed<T> {
    /// Gives the thread a moment to end, so that a generator can clean up. One that is blocked is left behind.
    fn drop(&mut self) {
        let mut state = self.shared.state.lock();
        state.abandoned = true;
        self.shared.changed.notify_all();
        self.shared.changed.wait_while_for(&mut state, |state| state.end.is_none(), PATIENCE);
    }
}

/// A feed of bytes as a stream.
pub struct Piped {
    feed: Feed<Vec<u8>>,
    block: Cursor<Vec<u8>>,
}

impl Piped {
    pub fn new(feed: Feed<Vec<u8>>) -> Self {
        Self { feed, block: Cursor::default() }
    }
}

impl Read for Piped {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while self.block.position() == self.block.get_ref().len() as u64 {
            let Some(block) = self.feed.next() else { break };
            self.block = Cursor::new(block.map_err(io::Error::other)?);
        }
        self.block.read(out)
    }
}
