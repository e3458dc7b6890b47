//! Stamps, which change when a file or an object does, and the list of those that a run has relied on.

use std::collections::HashSet;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use parking_lot::Mutex;

use crate::storage::{self, Store};
use crate::{ErrorKind, Result, key_of};

pub type Stamp = u64;

/// The coarsest clock that a file system has.
const TICK_SECONDS: i64 = 2;

fn of_metadata(file: &Metadata) -> Stamp {
    key_of(&(file.len(), file.mtime(), file.mtime_nsec(), file.ctime(), file.ctime_nsec())) as Stamp
}

pub fn of_file(path: &Path) -> Option<Stamp> {
    path.metadata().ok().filter(Metadata::is_file).map(|file| of_metadata(&file))
}

/// A stamp that also tells the file from others. A file that has just been written has none, as it could change
/// again within one tick of the clock.
pub fn of_settled_file(path: &Path) -> Option<Stamp> {
    let (file, now) = (path.metadata().ok()?, SystemTime::UNIX_EPOCH.elapsed().ok()?.as_secs() as i64);
    (now - file.ctime() > TICK_SECONDS).then(|| key_of(&(path.as_os_str(), of_metadata(&file))) as Stamp)
}

/// Of a file or an object; 0 if there is none.
pub fn of(path: &Path, store: &dyn Store) -> Result<Stamp> {
    if !storage::is_remote(path) {
        return Ok(of_file(path).unwrap_or(path.exists().into()));
    }
    let object = store.open(path)?;
    match object.size() {
        Err(error) if error.kind != ErrorKind::Row => Err(error),
        _ => Ok(object.stamp().unwrap_or(0)),
    }
}

/// Files that results depend on, until they are written down.
#[derive(Debug, Default)]
pub struct Relied {
    /// `None` unless the run can be resumed.
    pending: Mutex<Option<Vec<(PathBuf, Stamp)>>>,
    /// Hashes of those that `on_once` was given.
    seen: Mutex<HashSet<u64>>,
}

impl Relied {
    pub fn keep_list(&self, keeps: bool) {
        let mut pending = self.pending.lock();
        *pending = keeps.then(|| pending.take().unwrap_or_default());
    }

    pub fn on(&self, path: &Path, stamp: Stamp) {
        if let Some(pending) = &mut *self.pending.lock() {
            pending.push((path.to_owned(), stamp));
        }
    }

    pub fn on_file(&self, path: &Path) {
        let is_listing = self.pending.lock().is_some();
        is_listing.then(|| of_file(path)).flatten().into_iter().for_each(|stamp| self.on(path, stamp));
    }

    /// For a file or an object that may be missing, and may be asked for again and again.
    pub fn on_once(&self, path: &Path, store: &dyn Store) -> Result<()> {
        let is_listing = self.pending.lock().is_some();
        if is_listing && self.seen.lock().insert(key_of(&path.as_os_str()) as u64) {
            self.on(path, of(path, store)?);
        }
        Ok(())
    }

    /// Those since the last call.
    pub fn take(&self) -> Vec<(PathBuf, Stamp)> {
        let mut taken = self.pending.lock().as_mut().map(std::mem::take).unwrap_or_default();
        taken.dedup();
        taken
    }
}
