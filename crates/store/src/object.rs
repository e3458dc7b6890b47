//! An object that is read by range. A video is read several times over, so its blocks are kept on disk meanwhile.

use std::collections::hash_map::{Entry, HashMap};
use std::fmt;
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use futures::future::{BoxFuture, FutureExt, Shared};
use opendal::options::ReadOptions;
use opendal::{Buffer, ErrorKind, Metadata};
use parking_lot::Mutex;
use tamis_core::stamp::{Relied, Stamp};
use tamis_core::storage::Ranged;
use tamis_core::{Error, Result, key_of};

use crate::bucket::Bucket;

const BLOCK_BYTES: u64 = 2 << 20;
/// The most blocks that are fetched ahead of a reader who goes straight on.
const MOST_AHEAD: u64 = 8;
/// A read of this size is a copy, which comes only once.
const UNCACHED_BYTES: u64 = 4 << 20;

type Block = Shared<BoxFuture<'static, Result<(), Arc<opendal::Error>>>>;

/// A sparse file, and those of its blocks that have come or are on their way.
pub struct Fetched {
    file: Arc<File>,
    blocks: Mutex<HashMap<u64, Block>>,
}

pub struct Object {
    bucket: Arc<Bucket>,
    path: PathBuf,
    key: String,
    metadata: OnceLock<Result<Metadata>>,
    fetched: Arc<Mutex<Option<Arc<Fetched>>>>,
    relied: Arc<Relied>,
}

impl Object {
    pub fn new(bucket: Arc<Bucket>, path: PathBuf, key: String, relied: Arc<Relied>) -> Self {
        Self { bucket, path, key, metadata: OnceLock::new(), fetched: Arc::default(), relied }
    }

    fn metadata(&self) -> Result<&Metadata> {
        let missing = || Error::row(format!("{} does not exist", self.path.display()));
        let stat = || {
            let metadata = self.bucket.stat(&self.path, &self.key)?.ok_or_else(missing)?;
            self.relied.on(&self.path, self.stamp_of(&metadata));
            Ok(metadata)
        };
        self.metadata.get_or_init(stat).as_ref().map_err(Clone::clone)
    }

    fn stamp_of(&self, metadata: &Metadata) -> Stamp {
        let changed = metadata.last_modified().filter(|_| metadata.etag().is_none()).map(|time| time.to_string());
        key_of(&(self.path.as_os_str(), metadata.content_length(), metadata.etag(), changed)) as Stamp
    }

    pub fn blame(&self, cause: &opendal::Error) -> Error {
        self.bucket.blame(&self.path, cause)
    }

    /// A request for `range` of the version that was first seen.
    pub fn get(&self, range: Range<u64>) -> Result<impl Future<Output = opendal::Result<Buffer>> + use<>> {
        let (if_match, operator) = (self.metadata()?.etag().map(str::to_owned), self.bucket.operator());
        let (key, options) = (self.key.clone(), ReadOptions { range: range.into(), if_match, ..Default::default() });
        Ok(async move { operator.read_options(&key, options).await })
    }

    fn fetched(&self) -> Result<Arc<Fetched>> {
        let mut slot = self.fetched.lock();
        if let Some(fetched) = &*slot {
            return Ok(fetched.clone());
        }
        let file = self.bucket.net.scratch_file()?.into();
        let fetched = slot.insert(Arc::new(Fetched { file, blocks: Mutex::default() })).clone();
        drop(slot);
        self.bucket.net.now_cached(Arc::downgrade(&self.fetched));
        Ok(fetched)
    }

    fn start(&self, number: u64, file: Arc<File>) -> Result<Block> {
        let offset = number * BLOCK_BYTES;
        let request = self.get(offset..self.size()?.min(offset + BLOCK_BYTES))?;
        let task = self.bucket.net.runtime().spawn(async move {
            let mut at = offset;
            request.await?.try_for_each(|piece| {
                at += piece.len() as u64;
                file.write_all_at(&piece, at - piece.len() as u64).map_err(|cause| {
                    let message = "cannot keep it in the work folder";
                    opendal::Error::new(ErrorKind::Unexpected, message).set_source(cause).set_persistent()
                })
            })
        });
        let lost = |_| Err(opendal::Error::new(ErrorKind::Unexpected, "internal error"));
        Ok(task.map(move |done| done.unwrap_or_else(lost).map_err(Arc::new)).boxed().shared())
    }
}

impl fmt::Debug for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path.display().fmt(f)
    }
}

impl Ranged for Object {
    fn size(&self) -> Result<u64> {
        Ok(self.metadata()?.content_length())
    }

    fn stamp(&self) -> Option<Stamp> {
        self.metadata().ok().map(|metadata| self.stamp_of(metadata))
    }

    fn read(&self, range: Range<u64>) -> Result<Bytes> {
        let (net, length) = (&self.bucket.net, range.end - range.start);
        if length == 0 {
            return Ok(Bytes::new());
        }
        if length >= UNCACHED_BYTES {
            return net.block_on(self.get(range)?).map(|all| all.to_bytes()).map_err(|cause| self.blame(&cause));
        }
        let (fetched, first, last) = (self.fetched()?, range.start / BLOCK_BYTES, (range.end - 1) / BLOCK_BYTES);
        let mut blocks = fetched.blocks.lock();
        let behind = (0..first).rev().take(MOST_AHEAD as usize).take_while(|it| blocks.contains_key(it)).count() as u64;
        for number in first..(last + 2 + behind).min(self.size()?.div_ceil(BLOCK_BYTES)) {
            if let Entry::Vacant(place) = blocks.entry(number) {
                place.insert(self.start(number, fetched.file.clone())?);
            }
        }
        let needed: Vec<_> = (first..=last).map(|number| blocks[&number].clone()).collect();
        drop(blocks);
        needed.into_iter().try_for_each(|block| net.block_on(block)).map_err(|cause| self.blame(&cause))?;
        let mut bytes = vec![0; length as usize];
        fetched.file.read_exact_at(&mut bytes, range.start).map(|()| bytes.into()).map_err(Error::run)
    }
}
