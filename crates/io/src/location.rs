//! What is at a path, on this machine or in an object store.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use tamis_core::stamp::{self, Stamp};
use tamis_core::storage::{self, Ranged, Store};
use tamis_core::{Error, Result};

/// Refuses a URL that no store answers.
pub fn supported(path: &Path) -> Result<()> {
    storage::url(path).map_or(Ok(()), |url| url.service().map(drop))
}

/// Whether writing to `path` would replace something. A store that cannot tell is taken to hold it.
pub fn exists(path: &Path, store: &dyn Store) -> bool {
    if storage::is_remote(path) { !matches!(store.size(path), Ok(None)) } else { path.exists() }
}

/// Whether it gives the same when it is read again, unlike a pipe.
pub fn is_repeatable(path: &Path) -> bool {
    crate::StagedFile::destination(path).is_some()
}

pub fn open(path: &Path, store: &dyn Store) -> Result<Arc<dyn Ranged>> {
    if storage::is_remote(path) {
        return store.open(path);
    }
    store.relied().on_file(path);
    Ok(Arc::new(Named(path.to_owned())))
}

/// A file that is open.
#[derive(Debug)]
pub struct Opened {
    file: File,
    size: u64,
}

impl Opened {
    pub fn new(file: File) -> Result<Self> {
        Ok(Self { size: file.metadata().map_err(Error::row)?.len(), file })
    }

    pub fn at(path: &Path) -> Result<Self> {
        Self::new(File::open(path).map_err(Error::row)?)
    }
}

fn read_range(file: &File, range: Range<u64>) -> std::io::Result<Bytes> {
    let mut bytes = vec![0; (range.end - range.start) as usize];
    file.read_exact_at(&mut bytes, range.start).map(|()| bytes.into())
}

impl Ranged for Opened {
    fn size(&self) -> Result<u64> {
        Ok(self.size)
    }

    fn read(&self, range: Range<u64>) -> Result<Bytes> {
        read_range(&self.file, range).map_err(Error::row)
    }
}

/// A file that is opened for each read, as more rows may refer to files than a process can keep open.
#[derive(Debug)]
struct Named(PathBuf);

impl Named {
    fn unreadable(&self, cause: impl std::fmt::Display) -> Error {
        Error::row(format!("cannot read {}: {cause}", self.0.display()))
    }
}

impl Ranged for Named {
    fn size(&self) -> Result<u64> {
        let found = self.0.metadata().map_err(|cause| self.unreadable(cause))?;
        if !found.is_file() {
            return Err(self.unreadable("it is a folder or a device, not a file"));
        }
        File::open(&self.0).map(|_| found.len()).map_err(|cause| self.unreadable(cause))
    }

    fn stamp(&self) -> Option<Stamp> {
        stamp::of_settled_file(&self.0)
    }

    fn read(&self, range: Range<u64>) -> Result<Bytes> {
        File::open(&self.0).and_then(|file| read_range(&file, range)).map_err(|cause| self.unreadable(cause))
    }
}

#[derive(Debug)]
pub struct InMemory(pub Bytes);

impl Ranged for InMemory {
    fn size(&self) -> Result<u64> {
        Ok(self.0.len() as u64)
    }

    fn read(&self, range: Range<u64>) -> Result<Bytes> {
        Ok(self.0.slice(range.start as usize..range.end as usize))
    }
}
