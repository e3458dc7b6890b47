//! A list in the work folder of the data files that a run has begun, by which the next run removes those of one that
//! was killed. Its first line is the run's signature.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use tamis_core::{Error, Result};

#[derive(Default)]
pub struct Begun {
    list: Mutex<Option<(PathBuf, File)>>,
}

impl Begun {
    /// The signature and the files in the list at `path`.
    pub fn left_in(path: &Path) -> Option<(String, Vec<String>)> {
        let text = fs::read_to_string(path).ok()?;
        let mut lines = text.split_inclusive('\n').filter_map(|line| Some(line.strip_suffix('\n')?.to_owned()));
        Some((lines.next()?, lines.collect()))
    }

    pub fn start(&self, path: PathBuf, signature: &str) -> Result<()> {
        let file = File::create(&path).map_err(Error::writing(&path))?;
        *self.list.lock() = Some((path, file));
        self.add(signature);
        Ok(())
    }

    /// A file that cannot be listed only takes up room, should the run be killed.
    pub fn add(&self, line: &str) {
        self.list.lock().iter_mut().for_each(|(_, file)| _ = file.write_all(format!("{line}\n").as_bytes()));
    }

    /// Must succeed before a snapshot may name the files.
    pub fn end(&self) -> Result<()> {
        let Some((path, file)) = self.list.lock().take() else { return Ok(()) };
        file.set_len(0)
            .and_then(|()| file.sync_all())
            .and_then(|()| fs::remove_file(&path))
            .map_err(Error::writing(&path))
    }
}
