//! A file that appears whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use tamis_core::{Error, Result};

/// Written under a hidden name beside its target, and removed unless it is published.
pub struct StagedFile {
    target: PathBuf,
    staging: PathBuf,
    file: BufWriter<File>,
    published: bool,
}

impl StagedFile {
    /// The hidden name is always the same, so the next run takes over what a killed one left. While another live
    /// process writes the same file, this waits for it.
    pub fn create(target: &Path) -> Result<Self> {
        let name = target.file_name().unwrap_or_default().to_string_lossy();
        let staging = target.with_file_name(format!(".{name}.partial"));
        let claim = || loop {
            fs::create_dir_all(target.parent().unwrap_or(target))?;
            let file = File::options().write(true).create(true).truncate(false).open(&staging)?;
            // Some network file systems have no locks.
            let locked = file.lock().is_ok();
            let inode = file.metadata()?.ino();
            if !locked || staging.metadata().is_ok_and(|named| named.ino() == inode) {
                return file.set_len(0).map(|()| file);
            }
        };
        let file = BufWriter::with_capacity(256 << 10, claim().map_err(Error::writing(target))?);
        Ok(Self { target: target.to_owned(), staging, file, published: false })
    }

    pub fn target(&self) -> &Path {
        &self.target
    }

    /// The file under its hidden name, for a writer that must own it or seek in it.
    pub fn handle(&self) -> Result<File> {
        self.file.get_ref().try_clone().map_err(Error::writing(&self.target))
    }

    /// Puts all of it on disk, so that `publish` has only the rename left to fail.
    pub fn sync(&mut self) -> Result<()> {
        self.file.flush().and_then(|()| self.file.get_ref().sync_data()).map_err(Error::writing(&self.target))
    }

    pub fn publish(mut self) -> Result<()> {
        self.sync()?;
        fs::rename(&self.staging, &self.target).map_err(Error::writing(&self.target))?;
        self.published = true;
        Ok(())
    }
}

impl Write for StagedFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

impl Drop for StagedFile {
    fn drop(&mut self) {
        if !self.published {
            let _ = fs::remove_file(&self.staging);
        }
    }
}
