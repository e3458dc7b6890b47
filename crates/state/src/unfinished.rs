//! The state of a job until it has finished, in the work folder's `.state/<identity>/`.
//!
//! `job.json` has the latest checkpoint, `inputs` the files that its rows come from, `notes.db` the notes, and
//! `looked-up` the files that both depend on. After a job with failed rows the last two stay, in `<identity>-failed/`.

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

use crate::relied::List;
use crate::{Database, FORMAT, Notes};

const JOB: &str = "job.json";
const FAILED: &str = "-failed";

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
}

pub struct Unfinished {
    folder: PathBuf,
    job: Mutex<JobFile>,
    earlier: Option<Checkpoint>,
    notes: Arc<Database>,
    inputs: List,
    looked_up: Arc<List>,
    /// The rejects, which a checkpoint counts on.
    rejects: File,
    /// Has the backlog of the media files that it counts on.
    store: Arc<dyn Store>,
    /// Why an unfinished job's checkpoint is not used.
    pub obstacle: Option<String>,
    /// Whether an earlier run has begun the job.
    pub is_taken_up: bool,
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
        let paths: Vec<_> = state.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
        for path in paths {
            if start == Start::RetryFailed && path == Self::failed(&folder) {
                fs::rename(&path, &folder).map_err(Error::writing(&folder))?;
            } else if path != folder || start == Start::Afresh {
                let is_finished = path.as_os_str().as_encoded_bytes().ends_with(FAILED.as_bytes());
                let was_wanted = start == Start::RetryFailed || start == Start::Resume && !is_finished;
                obstacle = was_wanted.then(|| "a step, its code or its model has changed".to_owned());
                remove(&path)?;
            }
        }
        let has_changed = |path: PathBuf| format!("{} has changed", path.display());
        let inputs = List::new(folder.join("inputs"), &store, |store| store.relied());
        let looked_up = Arc::new(List::new(folder.join("looked-up"), &store, |store| store.looked_up()));
        if let Some(path) = looked_up.changed()? {
            obstacle = Some(has_changed(path));
            remove(&folder)?;
        }
        let found = fs::read(folder.join(JOB)).ok().and_then(|text| serde_json::from_slice::<JobFile>(&text).ok());
        let (mut job, input) = (found.filter(|job| job.format == FORMAT).unwrap_or_default(), format!("{input:032x}"));
        if job.checkpoint.is_some() {
            obstacle =
                if job.input == input { inputs.changed()? } else { Some("the list of inputs".into()) }.map(has_changed);
        }
        let is_taken_up = job.format == FORMAT;
        if job.input != input || obstacle.is_some() {
            let began = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64;
            job = JobFile { format: FORMAT, input, began, ..JobFile::default() };
            remove(&folder.join(JOB)).and_then(|()| remove(&inputs.path))?;
        }
        let (notes, earlier) = (Arc::new(Database::new(folder.join("notes.db"), false, true)), job.checkpoint.clone());
        Ok(Self { earlier, job: job.into(), folder, notes, inputs, looked_up, rejects, store, obstacle, is_taken_up })
    }

    fn failed(folder: &Path) -> PathBuf {
        folder.with_file_name(format!("{}{FAILED}", folder.file_name().unwrap_or_default().display()))
    }

    pub fn lend_notes(&self, notes: &Notes) {
        notes.open(self.notes.clone(), self.looked_up.clone());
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
        self.has_checkpoint().then(|| self.change(|job| job.checkpoint = None)).transpose()?;
        remove(&self.inputs.path)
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
        remove(&self.folder.join(JOB)).and_then(|()| remove(&self.inputs.path))?;
        if has_failed_rows && self.notes.path().exists() {
            fs::rename(&self.folder, Self::failed(&self.folder)).map_err(Error::writing(&self.folder))?;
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
        self.store.backlog().wait()?;
        self.rejects.sync_data().map_err(Error::writing(&self.folder))?;
        self.inputs.update().and_then(|()| self.looked_up.update())?;
        self.change(|job| job.checkpoint = Some(checkpoint))
    }
}
