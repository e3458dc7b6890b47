//! Paths that name objects in a store, and bytes that are read by range wherever they lie.

use std::any::Any;
use std::fmt::Debug;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;

use crate::stamp::{Relied, Stamp};
use crate::{Backlog, Error, Result};

/// The parts of `scheme://bucket/key`.
#[derive(Clone, Copy)]
pub struct Url<'a> {
    pub scheme: &'a str,
    pub bucket: &'a str,
    pub key: &'a str,
}

impl Url<'_> {
    /// The service whose object it names: `s3` or `oss`.
    pub fn service(&self) -> Result<&'static str> {
        match self.scheme.to_lowercase().as_str() {
            "s3" | "s3a" | "s3n" => Ok("s3"),
            "oss" => Ok("oss"),
            "paimon" => Err(Error::usage("a Paimon table cannot stand here")
                .hint("a flow reads one with `Paimon` and writes one with `WritePaimon`")),
            other => Err(Error::usage(format!("`{other}://` paths are not supported"))
                .hint("use `s3://`, `oss://`, or a local or mounted path")),
        }
    }
}

/// `None` for a path on this machine.
pub fn url(path: &Path) -> Option<Url<'_>> {
    let (scheme, rest) = path.to_str()?.split_once("://")?;
    let (bucket, key) = rest.split_once('/').unwrap_or((rest, ""));
    let is_scheme = !scheme.is_empty() && scheme.chars().all(|it| it.is_ascii_alphanumeric() || "+-".contains(it));
    is_scheme.then_some(Url { scheme, bucket, key })
}

pub fn is_remote(path: &Path) -> bool {
    url(path).is_some()
}

/// `path` as it is from any folder. A `file:` URL becomes a path, and any other stays as it is.
pub fn absolute(path: &Path) -> PathBuf {
    match path.to_str().and_then(|text| text.strip_prefix("file://").or(text.strip_prefix("file:"))) {
        Some(local) if local.starts_with('/') => local.into(),
        _ if is_remote(path) => path.to_owned(),
        _ => std::path::absolute(path).unwrap_or_else(|_| path.to_owned()),
    }
}

/// A file, an object or a part of one. Nothing is opened until it is asked for.
pub trait Ranged: Any + Debug + Send + Sync {
    fn size(&self) -> Result<u64>;

    /// `range` lies within its size.
    fn read(&self, range: Range<u64>) -> Result<Bytes>;

    /// Differs for other bytes, and for the same ones elsewhere.
    fn stamp(&self) -> Option<Stamp> {
        None
    }
}

/// An object whose bytes are in the store, unseen. Dropping it discards them.
pub trait Upload: Send + Sync {
    fn publish(self: Box<Self>) -> Result<()>;
}

/// Object stores. What is wrong with one object is an error of kind `Row`, and what is wrong with the store is not.
pub trait Store: Debug + Send + Sync {
    /// `None` if there is no such object.
    fn size(&self, path: &Path) -> Result<Option<u64>>;

    /// The objects in `folder` with their sizes, at any depth if it is `deep`.
    fn list(&self, folder: &Path, deep: bool) -> Result<Vec<(PathBuf, u64)>>;

    /// For reading here and there, and more than once.
    fn open(&self, path: &Path) -> Result<Arc<dyn Ranged>>;

    /// Its size, and its bytes from first to last.
    fn stream(&self, path: &Path) -> Result<(u64, Box<dyn Read + Send>)>;

    /// A nameless file in which to make the object `path`, once it is known that the store takes objects there.
    fn draft(&self, path: &Path) -> Result<File>;

    fn upload(&self, path: &Path, draft: &File) -> Result<Box<dyn Upload>>;

    /// Removes the objects in `folder`, at any depth.
    fn remove_all(&self, folder: &Path) -> Result<()>;

    /// The first failure of a store itself. FFmpeg and Python may have passed it off as a fault of a row.
    fn outage(&self) -> Result<()>;

    /// Puts the run's media files on this machine's disk.
    fn backlog(&self) -> &Backlog;

    /// Has every object that was opened. Whoever opens a file adds it.
    fn relied(&self) -> &Relied;

    /// What functions have looked at. Unlike an input, a change to one need not show in any row.
    fn looked_up(&self) -> &Relied;
}

/// Reads and seeks in something ranged, a block at a time.
pub struct Cursor {
    source: Arc<dyn Ranged>,
    size: u64,
    position: u64,
    block_bytes: usize,
    /// The last block, and where it starts.
    block: (Bytes, u64),
}

impl Cursor {
    pub fn new(source: Arc<dyn Ranged>, position: u64, block_bytes: usize) -> Result<Self> {
        Ok(Self { size: source.size()?, source, position, block_bytes, block: Default::default() })
    }
}

impl Read for Cursor {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.position >= self.size {
            return Ok(0);
        }
        if !(self.block.1..self.block.1 + self.block.0.len() as u64).contains(&self.position) {
            let end = self.size.min(self.position + self.block_bytes.max(out.len()) as u64);
            self.block = (self.source.read(self.position..end).map_err(io::Error::other)?, self.position);
        }
        let mut rest = &self.block.0[(self.position - self.block.1) as usize..];
        rest.read(out).inspect(|&length| self.position += length as u64)
    }
}

impl Seek for Cursor {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(step) => self.size.checked_add_signed(step),
            SeekFrom::Current(step) => self.position.checked_add_signed(step),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
