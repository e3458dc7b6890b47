//! The state of a job until it has finished, in the work folder's `.state/<identity>/`.
//!
//! `job.json` has the latest checkpoint, `files` what that relies on, and `notes.db` the notes. After a job with failed
//! rows only the notes stay, as `.state/<identity>-failed.db`.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tamis_core::storage::Store;
use tamis_core::{Error, Result};
use tamis_engine::{Checkpoint, Journal};
use tamis_io::StagedFile;

use crate::{Database, FORMAT, Notes, relied};

const JOB: &str = "job.json";
const FILES: &str = "files";
const NOTES: &str = "notes.db";

/// What is taken over from earlier runs.
#[derive(Clone, Copy, PartialEq)]
pub enum Start {
    /// The work of an unfinished job.
    Resume,
    /// That, or else the rows of a finished job that did not fail.
    RetryFailed,
    Afresh,
}

#[derive(Clone, Default, Deserialize, Serialize)]
struct JobFile {
    format: u32,
    /// A hash of the input's listing.
    input: String,
    began: u64,
    /// By step, of the runs that began to publish.
    receipts: BTreeMap<usize, Vec<String>>,
    checkpoint: Option<Checkpoint>,
    files_bytes: u64,
}

pub struct Unfinished {
    folder: PathBuf,
    job: Mutex<JobFile>,
    earlier: Option<Checkpoint>,
    notes: Arc<Database>,
    store: Arc<dyn Store>,
    /// The rejects, which a checkpoint counts on.
    rejects: File,
    /// Why an unfinished job's checkpoint is not used.
    pub obstacle: Option<String>,
}

fn remove(path: &Path) -> Result<()> {
    let removed = if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) };
    removed.or_else(|cause| if path.exists() { Err(Error::writing(path)(cause)) } else { Ok(()) })
}

impl Unfinished {
    /// `identity` is a hash of all that the job does, and `input` of what it reads. The state of any other job goes.
    pub fn open(
        state: &Path,
        [identity, input]: [u128; 2],
        start: Start,
        store: Arc<dyn Store>,
        rejects: File,
    ) -> Result<Self> {
        let (folder, mut obstacle) = (state.join(format!("{identity:032x}")), None);
        for path in state.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()) {
            if start == Start::RetryFailed && path == Self::failed_notes(&folder) {
                let moved = fs::create_dir_all(&folder).and_then(|()| fs::rename(&path, folder.join(NOTES)));
                moved.map_err(Error::writing(&folder))?;
            } else if path != folder || start == Start::Afresh {
                let was_wanted = start == Start::RetryFailed || start == Start::Resume && path.is_dir();
                obstacle = was_wanted.then(|| "a step, its code or its model has changed".to_owned());
                remove(&path)?;
            }
        }
        let input = format!("{input:032x}");
        let found = fs::read(folder.join(JOB)).ok().and_then(|text| serde_json::from_slice::<JobFile>(&text).ok());
        let mut job = found.filter(|job| job.format == FORMAT).unwrap_or_default();
        if job.checkpoint.is_some() {
            let listing = (job.input != input).then(|| Ok("the list of inputs".into()));
            let changed =
                listing.or_else(|| relied::changed(&folder.join(FILES), job.files_bytes, &*store).transpose());
            obstacle = changed.transpose()?.map(|path: PathBuf| format!("{} has changed", path.display()));
        }
        if job.input != input || obstacle.is_some() {
            let began = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64;
            job = JobFile { format: FORMAT, input, began, ..JobFile::default() };
            remove(&folder.join(JOB))?;
        }
        let notes = Arc::new(Database::new(folder.join(NOTES), false, true));
        Ok(Self { earlier: job.checkpoint.clone(), job: job.into(), folder, notes, store, rejects, obstacle })
    }

    fn failed_notes(folder: &Path) -> PathBuf {
        folder.with_file_name(format!("{}-failed.db", folder.file_name().unwrap_or_default().display()))
    }

    pub fn lend_notes(&self, notes: &Notes) {
        notes.open(self.notes.clone());
    }

    pub fn began(&self) -> u64 {
        self.job.lock().began
    }

    pub fn has_checkpoint(&self) -> bool {
        self.job.lock().checkpoint.is_some()
    }

    /// Whether a later run would find any work done.
    pub fn holds_work(&self) -> bool {
        self.has_checkpoint() || self.notes.path().exists()
    }

    /// Must come before the run writes over what the checkpoint names.
    pub fn drop_checkpoint(&mut self) -> Result<()> {
        self.earlier = None;
        if self.has_checkpoint() { self.change(|job| (job.checkpoint, job.files_bytes) = (None, 0)) } else { Ok(()) }
    }

    fn change(&self, change: impl FnOnce(&mut JobFile)) -> Result<()> {
        let (mut job, path) = (self.job.lock(), self.folder.join(JOB));
        let (mut changed, mut file) = (job.clone(), StagedFile::create(&path)?);
        change(&mut changed);
        serde_json::to_writer(&mut file, &changed).map_err(Error::writing(&path))?;
        file.publish().map(|()| *job = changed)
    }

    /// Records that steps are about to publish, and returns the receipts of the runs before.
    pub fn add_receipts(&self, receipts: Vec<(usize, String)>) -> Result<BTreeMap<usize, Vec<String>>> {
        let earlier = self.job.lock().receipts.clone();
        self.change(|job| receipts.into_iter().for_each(|(step, it)| job.receipts.entry(step).or_default().push(it)))?;
        Ok(earlier)
    }

    /// No run goes on from this one.
    pub fn finish(self, has_failed_rows: bool) -> Result<()> {
        self.notes.close();
        remove(&self.folder.join(JOB))?;
        if has_failed_rows && self.notes.path().exists() {
            fs::rename(self.notes.path(), Self::failed_notes(&self.folder)).map_err(Error::writing(&self.folder))?;
        }
        remove(&self.folder)?;
        // It stays if it is not empty.
        let _ = fs::remove_dir(self.folder.with_file_name(""));
        Ok(())
    }
}

impl Journal for Unfinished {
    fn earlier(&self) -> Option<&Checkpoint> {
        self.earlier.as_ref()
    }

    fn save(&self, checkpoint: Checkpoint) -> Result<()> {
        let (files, list) = (self.store.relied().take(), self.folder.join(FILES));
        let synced = fs::create_dir_all(&self.folder).and_then(|()| self.rejects.sync_data());
        let length = synced.and_then(|()| relied::extend(&list, self.job.lock().files_bytes, &files));
        let saved = length
            .map_err(Error::writing(&self.folder))
            .and_then(|length| self.change(|job| (job.checkpoint, job.files_bytes) = (Some(checkpoint), length)));
        saved.inspect_err(|_| files.iter().for_each(|(path, stamp)| self.store.relied().on(path, *stamp)))
    }
}
