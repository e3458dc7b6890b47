//! A reference to bytes: a table's BLOB, an object, or media on their way into a table.

use std::ffi::OsString;
use std::fmt;
use std::fs::File;
use std::io::Write;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use tamis_core::stamp::Stamp;
use tamis_core::storage::{Ranged, Store};
use tamis_core::{Context, Error, Exporting, Form, Media, Result, Value, key_of};
use xxhash_rust::xxh3::Xxh3;

use crate::StagedFile;
use crate::location::{self, InMemory, Opened};

const BLOCK_BYTES: u64 = 4 << 20;
/// The most that becomes one value.
const MAX_VALUE_BYTES: u64 = 1 << 30;

#[derive(Clone)]
pub struct Blob {
    file: Arc<dyn Ranged>,
    /// The file or object that holds it, unless that ends with the run.
    pub path: Option<PathBuf>,
    pub offset: u64,
    /// `None` for all that follows the offset.
    pub length: Option<u64>,
    /// Whether it lies in one of a table's own files, which hold many.
    pub is_packed: bool,
    /// A file that holds it until the job ends, and that other machines can read.
    pub passing: Option<PathBuf>,
    size: OnceLock<u64>,
}

/// Where a blob is, for another process.
#[derive(Clone, Deserialize, Serialize)]
pub struct Place {
    path: OsString,
    offset: u64,
    length: Option<u64>,
    is_packed: bool,
    is_passing: bool,
}

impl Place {
    /// A range of a file that ends with the job.
    pub fn passing(path: &Path, range: Range<u64>) -> Self {
        let (offset, length) = (range.start, Some(range.end - range.start));
        Self { path: path.into(), offset, length, is_packed: false, is_passing: true }
    }

    pub fn path(&self) -> &Path {
        self.path.as_ref()
    }

    /// `file` is all that is at its path.
    pub fn within(&self, file: &Blob) -> Blob {
        let (path, passing) = if self.is_passing { (None, file.path.clone()) } else { (file.path.clone(), None) };
        Blob { path, passing, is_packed: self.is_packed, ..file.part(self.offset, self.length) }
    }
}

impl Blob {
    fn all_of(file: Arc<dyn Ranged>, path: Option<PathBuf>) -> Self {
        Self { file, path, offset: 0, length: None, is_packed: false, passing: None, size: OnceLock::new() }
    }

    pub fn at(path: &Path, store: &dyn Store) -> Result<Self> {
        Ok(Self::all_of(location::open(path, store)?, Some(path.to_owned())))
    }

    pub fn of_bytes(bytes: Bytes) -> Self {
        Self::all_of(Arc::new(InMemory(bytes)), None)
    }

    /// Only a large file is kept open, so that there are never many.
    pub fn of_temporary(file: File) -> Result<Self> {
        let blob = Self::all_of(Arc::new(Opened::new(file)?), None);
        if blob.size()? > BLOCK_BYTES { Ok(blob) } else { blob.contents().map(Self::of_bytes) }
    }

    /// Another range of the same file, which shares what is fetched of it.
    pub fn part(&self, offset: u64, length: Option<u64>) -> Self {
        Self { offset, length, size: OnceLock::new(), ..self.clone() }
    }

    /// `None` if only this process can reach it.
    pub fn place(&self) -> Option<Place> {
        let (path, is_passing) = (self.path.as_ref().or(self.passing.as_ref())?.into(), self.path.is_none());
        Some(Place { path, offset: self.offset, length: self.length, is_packed: self.is_packed, is_passing })
    }

    /// The file or object that is just this.
    pub fn whole_file(&self) -> Option<&Path> {
        let is_all = || self.length.is_none_or(|length| self.file.size().is_ok_and(|size| size == length));
        self.path.as_deref().filter(|_| !self.is_packed && self.offset == 0 && is_all())
    }

    pub fn contents(&self) -> Result<Bytes> {
        match self.size()? {
            size @ ..=MAX_VALUE_BYTES => self.read(0..size),
            _ => Err(Error::row("it is over the limit of 1 GiB for one value").hint("export it as a path or a BLOB")),
        }
    }

    fn each_block(&self, mut take: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let size = self.size()?;
        (0..size).step_by(BLOCK_BYTES as usize).try_for_each(|at| take(&self.read(at..size.min(at + BLOCK_BYTES))?))
    }

    pub fn copy_to(&self, out: &mut impl Write, path: &Path) -> Result<()> {
        self.each_block(|block| out.write_all(block).map_err(Error::writing(path)))
    }

    pub fn digest(&self) -> Result<u128> {
        let mut hash = Xxh3::new();
        self.each_block(|block| {
            hash.update(block);
            Ok(())
        })?;
        Ok(hash.digest128())
    }

    /// The usual suffix of what it holds.
    pub fn suffix(&self) -> Result<&'static str> {
        Ok(infer::get(&self.read(0..self.size()?.min(8 << 10))?).map_or("bin", |kind| kind.extension()))
    }

    /// A file with just this in it. A new one is named after its contents, so it never replaces another.
    fn file(&self, to: &Exporting) -> Result<PathBuf> {
        if let Some(path) = self.whole_file() {
            return Ok(path.to_owned());
        }
        let path = to.folder.join(format!("{:032x}.{}", self.digest()?, self.suffix()?));
        let mut file = StagedFile::at(&path, to.store)?;
        self.copy_to(&mut file, &path)?;
        file.publish_soon(to.store.backlog(), || Ok(())).map(|()| path)
    }
}

impl fmt::Debug for Blob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.path {
            Some(path) if self.offset > 0 => write!(f, "{} from byte {}", path.display(), self.offset),
            Some(path) => write!(f, "{}", path.display()),
            None => f.write_str("bytes"),
        }
    }
}

impl Ranged for Blob {
    /// Fails unless all of it is there.
    fn size(&self) -> Result<u64> {
        if let Some(size) = self.size.get() {
            return Ok(*size);
        }
        let (all, end) = (self.file.size()?, self.offset.saturating_add(self.length.unwrap_or(0)));
        if end > all {
            return Err(Error::row(format!("the descriptor ends at byte {end}, and its file has {all}"))
                .hint("the file has changed since the table was written; ingest it again"));
        }
        Ok(*self.size.get_or_init(|| self.length.unwrap_or(all - self.offset)))
    }

    fn stamp(&self) -> Option<Stamp> {
        self.file.stamp().map(|file| key_of(&(file, self.offset, self.length)) as Stamp)
    }

    fn read(&self, range: Range<u64>) -> Result<Bytes> {
        self.file.read(self.offset + range.start..self.offset + range.end)
    }
}

impl Media for Blob {
    fn label(&self) -> Option<String> {
        Some(format!("{self:?}"))
    }

    fn exported_by_default(&self) -> bool {
        true
    }

    fn export(&self, to: &Exporting, _: &Context) -> Result<Value> {
        let checked = |blob: Self| blob.size().map(|_| Value::Media(Arc::new(blob)));
        match to.form {
            Form::Bytes => self.contents().map(Value::from),
            Form::Path => Ok(self.file(to)?.as_path().into()),
            Form::Descriptor if self.path.is_none() => checked(Self::at(&self.file(to)?, &**to.store)?),
            Form::Blob | Form::Descriptor => checked(self.clone()),
        }
    }
}
