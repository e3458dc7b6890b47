//! Work that mostly waits, such as syncing a file, done while its thread goes on to the next row.

use std::sync::mpsc::{self, SyncSender, TrySendError};
use std::sync::{Arc, OnceLock};

use crate::{Error, Result};

/// Each may hold a file open.
const MOST_WAITING: usize = 64;

type Task = Box<dyn FnOnce() -> Result<()> + Send>;

#[derive(Default)]
pub struct Backlog {
    tasks: OnceLock<SyncSender<Task>>,
    failure: Arc<OnceLock<Error>>,
}

impl Backlog {
    /// Until now each task was done at once. The caller must `wait` before it makes lasting what counts on one.
    pub fn start(&self) -> Result<()> {
        let ((tasks, queue), failure) = (mpsc::sync_channel::<Task>(MOST_WAITING), self.failure.clone());
        let work = move || queue.into_iter().filter_map(|task| task().err()).for_each(|error| _ = failure.set(error));
        std::thread::Builder::new().name("tamis-backlog".into()).spawn(work).map_err(Error::run)?;
        let _ = self.tasks.set(tasks);
        Ok(())
    }

    /// When the backlog is full the caller does the task, so that many threads are no slower with it than without.
    pub fn add(&self, task: impl FnOnce() -> Result<()> + Send + 'static) -> Result<()> {
        let Some(tasks) = self.tasks.get() else { return task() };
        self.check()?;
        tasks.try_send(Box::new(task)).or_else(|(TrySendError::Full(task) | TrySendError::Disconnected(task))| task())
    }

    /// Waits for the tasks that were added so far. Once one has failed, this always does.
    pub fn wait(&self) -> Result<()> {
        let Some(tasks) = self.tasks.get() else { return Ok(()) };
        let (reached, end) = mpsc::channel();
        tasks.send(Box::new(move || reached.send(()).map_err(Error::run))).map_err(Error::run)?;
        end.recv().map_err(Error::run).and_then(|()| self.check())
    }

    fn check(&self) -> Result<()> {
        self.failure.get().cloned().map_or(Ok(()), Err)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

    use super::*;

    #[test]
    fn all_tasks_are_done_after_a_wait_although_the_first_held_up_the_rest() {
        let (backlog, done, (release, held)) = (Backlog::default(), Arc::new(AtomicUsize::new(0)), mpsc::channel());
        backlog.start().unwrap();
        backlog.add(move || held.recv().map_err(Error::run)).unwrap();
        for done in std::iter::repeat_n(done.clone(), 3 * MOST_WAITING) {
            backlog.add(move || Ok(_ = done.fetch_add(1, Relaxed))).unwrap();
        }
        assert!((2 * MOST_WAITING..3 * MOST_WAITING).contains(&done.load(Relaxed)));
        release.send(()).unwrap();
        backlog.wait().unwrap();
        assert_eq!(done.load(Relaxed), 3 * MOST_WAITING);
    }

    #[test]
    fn a_failure_is_never_missed() {
        let (backlog, fail) = (Backlog::default(), || Err(Error::run("the disk is full")));
        assert!(backlog.add(fail).is_err());
        backlog.start().unwrap();
        backlog.add(fail).unwrap();
        for result in [backlog.wait(), backlog.wait(), backlog.add(|| Ok(()))] {
            assert_eq!(result.unwrap_err().message, "the disk is full");
        }
    }
}
