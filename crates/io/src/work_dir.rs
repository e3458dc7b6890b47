//! The work folder: rejects, the summary and staged parts.

use std::fs::{self, File, TryLockError};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::Serialize;
use tamis_core::{Error, Reject, RejectSink, Result, Status};

use crate::StagedFile;
use crate::jsonl::write::write_line;

const REJECTS: &str = "rejects.jsonl";
const STATE: &str = ".state";
const LOCK: &str = ".lock";
const SUMMARY: &str = "summary.json";
/// A run that was just killed may take this long to let go of the folder.
const DYING: Duration = Duration::from_secs(1);

pub struct WorkDir {
    folder: PathBuf,
    rejects: BufWriter<File>,
    /// Their length, unless more have come since it was asked for.
    marked: Option<u64>,
    /// The first failed rows, for the closing message.
    pub first_failures: Vec<Reject>,
    _lock: File,
}

impl WorkDir {
    /// Takes the folder for this run, and removes an earlier run's summary.
    pub fn open(folder: &Path) -> Result<Self> {
        let lock = fs::create_dir_all(folder).and_then(|()| File::create(folder.join(LOCK)));
        let (lock, began) = (lock.map_err(Error::writing(folder))?, Instant::now());
        while let Err(TryLockError::WouldBlock) = lock.try_lock() {
            if began.elapsed() > DYING {
                return Err(Error::run(format!("another run is using {}", folder.display()))
                    .hint("wait for it to end, or give this one another output or `--work_dir`"));
            }
            std::thread::sleep(Duration::from_millis(10));
        }
        let _ = fs::remove_file(folder.join(SUMMARY));
        let rejects = File::options().append(true).create(true).open(folder.join(REJECTS));
        let rejects = BufWriter::new(rejects.map_err(Error::writing(folder))?);
        Ok(Self { folder: folder.to_owned(), rejects, marked: None, first_failures: Vec::new(), _lock: lock })
    }

    pub fn rejects_file(&self) -> Result<File> {
        self.rejects.get_ref().try_clone().map_err(Error::writing(&self.folder))
    }

    /// Keeps only the first `bytes` of the rejects that earlier runs listed.
    pub fn keep_rejects(&mut self, bytes: u64) -> Result<()> {
        self.marked = None;
        self.rejects.get_ref().set_len(bytes).map_err(Error::writing(&self.folder))
    }

    /// The files that a run replaces in `folder`.
    pub fn files(folder: &Path) -> [PathBuf; 2] {
        [REJECTS, SUMMARY].map(|name| folder.join(name))
    }

    /// Where an unfinished job's state is.
    pub fn state(&self) -> PathBuf {
        self.folder.join(STATE)
    }

    /// Whether `file` is one of the records that some run keeps in its work folder.
    pub(crate) fn holds(file: &Path) -> bool {
        let is_own =
            |path: &&Path| path.file_name().is_some_and(|name| [REJECTS, SUMMARY, STATE].iter().any(|it| name == *it));
        file.ancestors().take(3).filter(is_own).any(|path| path.with_file_name(LOCK).exists())
    }

    fn last_summary(folder: &Path) -> Option<serde_json::Value> {
        serde_json::from_slice(&fs::read(folder.join(SUMMARY)).ok()?).ok()
    }

    /// The export of the last run that ended in `folder`.
    pub fn last_export(folder: &Path) -> Option<PathBuf> {
        Self::last_summary(folder)?["export_path"].as_str().map(PathBuf::from)
    }

    /// What the writers of the last run that ended in `folder` were to write.
    pub fn last_outputs(folder: &Path) -> Vec<PathBuf> {
        let summary = Self::last_summary(folder).unwrap_or_default();
        let steps = summary["operators"].as_array().into_iter().flatten();
        steps.filter_map(|step| step["output"].as_str().map(PathBuf::from)).collect()
    }

    pub fn rejects_path(&self) -> PathBuf {
        self.folder.join(REJECTS)
    }

    pub(crate) fn staging(&self) -> PathBuf {
        self.folder.join(".staging")
    }

    pub fn flush(&mut self) -> Result<()> {
        self.rejects.flush().map_err(Error::writing(&self.folder))
    }

    pub fn write_summary(&self, summary: &impl Serialize) -> Result<()> {
        let mut file = StagedFile::create(&self.folder.join(SUMMARY))?;
        serde_json::to_writer_pretty(&mut file, summary).map_err(Error::writing(&self.folder))?;
        writeln!(file).map_err(Error::writing(&self.folder))?;
        file.publish()
    }
}

impl RejectSink for WorkDir {
    fn mark(&mut self) -> Result<u64> {
        if self.marked.is_none() {
            self.flush()?;
            self.marked = Some(self.rejects.get_ref().metadata().map_err(Error::writing(&self.folder))?.len());
        }
        Ok(self.marked.unwrap_or_default())
    }

    fn write(&mut self, reject: Reject) -> Result<()> {
        self.marked = None;
        write_line(&mut self.rejects, &reject.to_value()).map_err(Error::writing(&self.folder))?;
        if reject.status == Status::Failed && self.first_failures.len() < 5 {
            self.first_failures.push(reject);
        }
        Ok(())
    }
}
