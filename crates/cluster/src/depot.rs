//! The folder that the driver and the workers share, whose files are made of blocks with checksums.

use std::ffi::OsString;
use std::fs;
use std::io::{Read, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tamis_core::storage::{self, Cursor, Ranged};
use tamis_core::{Error, ErrorKind, Interpreter, Result, Settings};
use tamis_io::{Blob, Place, StagedFile, location};
use tamis_lake::Usage;
use xxhash_rust::xxh3::xxh3_128;

/// A block's length and checksum.
const HEAD_BYTES: u64 = 24;
const READ_BYTES: usize = 512 << 10;

#[derive(Clone)]
pub struct Depot {
    pub folder: PathBuf,
    pub settings: Settings,
    pub tables: Arc<Usage>,
    pub python: Option<Arc<dyn Interpreter>>,
}

/// Some blocks of a file.
#[derive(Clone, Deserialize, Serialize)]
pub struct Span {
    /// Within the folder.
    pub file: String,
    pub bytes: Range<u64>,
}

pub struct Writer(StagedFile);

impl Writer {
    pub fn length(&self) -> u64 {
        self.0.length
    }

    /// Gives its checksum.
    pub fn add(&mut self, block: &[u8]) -> Result<u128> {
        let sum = xxh3_128(block);
        let head = [&(block.len() as u64).to_le_bytes()[..], &sum.to_le_bytes()].concat();
        let written = self.0.write_all(&head).and_then(|()| self.0.write_all(block));
        written.map(|()| sum).map_err(Error::writing(self.0.target()))
    }

    /// Ends it with a block that can be found from the end.
    pub fn publish(mut self, last: &[u8]) -> Result<()> {
        let start = self.length();
        self.add(last)?;
        self.0.write_all(&start.to_le_bytes()).map_err(Error::writing(self.0.target()))?;
        self.0.publish()
    }
}

fn damaged(path: &Path) -> Error {
    Error::run(format!("{} is damaged", path.display())).hint("run it again with `--restart`")
}

/// For a failure that no row is to blame for.
pub fn of_run(error: Error) -> Error {
    if error.kind == ErrorKind::Row { Error { kind: ErrorKind::Run, ..error } } else { error }
}

impl Depot {
    pub fn has(&self, file: &str) -> bool {
        location::exists(&self.folder.join(file), &*self.settings.store)
    }

    pub fn create(&self, file: &str) -> Result<Writer> {
        StagedFile::at(&self.folder.join(file), &self.settings.store).map(Writer)
    }

    pub fn open(&self, path: &Path) -> Result<Blob> {
        self.tables.open(path, &*self.settings.store)
    }

    pub fn blocks(&self, span: &Span) -> Result<impl Iterator<Item = Result<Vec<u8>>> + Send + use<>> {
        let (path, mut left) = (self.folder.join(&span.file), span.bytes.end - span.bytes.start);
        let blob = self.open(&path).map_err(of_run)?.part(span.bytes.start, Some(left));
        let mut reader = Cursor::new(Arc::new(blob), 0, READ_BYTES).map_err(of_run)?;
        Ok(std::iter::from_fn(move || {
            if left == 0 {
                return None;
            }
            let mut read = |length: u64| {
                left = left.checked_sub(length).ok_or_else(|| damaged(&path))?;
                let mut bytes = vec![0; length as usize];
                let read = reader.read_exact(&mut bytes);
                read.map(|()| bytes).map_err(|cause| Error::run(format!("cannot read {}: {cause}", path.display())))
            };
            let mut next = || {
                let head = read(HEAD_BYTES)?;
                let (length, sum) = head.split_first_chunk().expect("it has both");
                let block = read(u64::from_le_bytes(*length))?;
                if xxh3_128(&block).to_le_bytes() == sum { Ok(block) } else { Err(damaged(&path)) }
            };
            Some(next())
        }))
    }

    /// The block that the file was published with.
    pub fn last_block(&self, file: &str) -> Result<Vec<u8>> {
        let path = self.folder.join(file);
        let blob = self.open(&path).map_err(of_run)?;
        let end = blob.size().map_err(of_run)?.checked_sub(8).ok_or_else(|| damaged(&path))?;
        let start = u64::from_le_bytes(blob.read(end..end + 8).map_err(of_run)?[..].try_into().map_err(Error::run)?);
        let span = Span { file: file.to_owned(), bytes: start.min(end)..end };
        self.blocks(&span)?.next().ok_or_else(|| damaged(&path))?
    }

    /// Keeps bytes that only this process could reach.
    pub fn attach(&self, blob: &Blob) -> Result<Place> {
        let path = self.folder.join(format!("bytes/{:032x}", blob.digest()?));
        if storage::is_remote(&path) || !path.exists() {
            let mut file = StagedFile::at(&path, &self.settings.store)?;
            blob.copy_to(&mut file, &path)?;
            file.publish()?;
        }
        Ok(Place::passing(&path, 0..blob.size()?))
    }

    /// Removes a folder within it, or with an empty name all.
    pub fn remove(&self, inside: &str) -> Result<()> {
        let path = self.folder.join(inside);
        if storage::is_remote(&path) {
            return self.settings.store.remove_all(&path);
        }
        // The workers of a driver that was killed may still add a last part.
        let remove = |_| fs::remove_dir_all(&path).err().filter(|_| path.exists());
        let failures: Vec<_> = (0..3).map_while(remove).collect();
        failures.into_iter().nth(2).map_or(Ok(()), |cause| Err(Error::writing(&path)(cause)))
    }

    /// The files that were read since it was last asked, but for the job's own, with their stamps.
    pub fn relied(&self) -> Vec<(OsString, u64)> {
        let mut files = self.settings.store.relied().take();
        files.retain(|(path, _)| !path.starts_with(&self.folder));
        files.into_iter().map(|(path, stamp)| (storage::absolute(&path).into(), stamp)).collect()
    }
}
