//! Keeps a work folder that is in a store in step with the one that stands in for it on this machine.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tamis_core::storage::Store;
use tamis_core::{Error, Result};
use tamis_io::{StagedFile, WorkDir};

use crate::options::Checked;

/// Of a job's state, only this is needed on another machine.
const JOB: &str = "job.json";

/// It does nothing for a work folder on this machine.
pub struct Mirror {
    here: PathBuf,
    there: Option<PathBuf>,
    state: PathBuf,
    store: Arc<dyn Store>,
}

impl Mirror {
    /// Replaces the state here with that in the store.
    pub fn fetch(options: &Checked, work: &WorkDir) -> Result<Self> {
        let (here, there) = (options.work_dir.clone(), options.remote_work_dir.clone());
        let mirror = Self { here, there, state: work.state(), store: options.settings.store.clone() };
        if mirror.there.is_some() {
            let _ = fs::remove_dir_all(&mirror.state);
            for (object, _) in mirror.store.list(&mirror.lasting(&mirror.state), true)? {
                let Some(job) = object.parent().and_then(Path::file_name).filter(|_| object.ends_with(JOB)) else {
                    continue;
                };
                let mut file = StagedFile::create(&mirror.state.join(job).join(JOB))?;
                io::copy(&mut mirror.store.stream(&object)?.1, &mut file).map_err(Error::writing(&mirror.state))?;
                file.publish()?;
            }
        }
        Ok(mirror)
    }

    /// Where a file of the work folder is in the end.
    pub fn lasting(&self, file: &Path) -> PathBuf {
        self.there.as_ref().zip(file.strip_prefix(&self.here).ok()).map_or(file.to_owned(), |(to, name)| to.join(name))
    }

    fn send(&self, files: impl IntoIterator<Item = PathBuf>) -> Result<()> {
        files.into_iter().filter(|file| self.there.is_some() && file.is_file()).try_for_each(|file| {
            let mut object = StagedFile::at(&self.lasting(&file), &self.store)?;
            File::open(&file)
                .and_then(|mut it| io::copy(&mut it, &mut object))
                .map_err(Error::writing(object.target()))?;
            object.publish()
        })
    }

    pub fn send_state(&self) -> Result<()> {
        self.send(self.state.read_dir().into_iter().flatten().flatten().map(|job| job.path().join(JOB)))
    }

    /// The summary and the rejects.
    pub fn send_records(&self) -> Result<()> {
        self.send(WorkDir::files(&self.here))
    }

    pub fn forget_state(&self) -> Result<()> {
        self.there.as_ref().map_or(Ok(()), |_| self.store.remove_all(&self.lasting(&self.state)))
    }
}
