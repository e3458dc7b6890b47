//! Whole objects on their way down and up, several parts at a time.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Buf;
use opendal::{Buffer, Writer};
use tamis_core::storage::{Ranged, Upload};
use tamis_core::{Error, ErrorKind, Result};
use tokio::task::JoinHandle;

use crate::bucket::Bucket;
use crate::net::Net;
use crate::object::Object;

const PART_BYTES: u64 = 8 << 20;
const PARTS_AT_ONCE: usize = 4;
/// A store takes 10,000.
const MOST_PARTS: u64 = 9_000;

pub struct Download {
    object: Object,
    net: Arc<Net>,
    /// Where the parts that were asked for end.
    asked: u64,
    coming: VecDeque<JoinHandle<opendal::Result<Buffer>>>,
    part: Buffer,
}

impl Download {
    pub fn new(object: Object, net: Arc<Net>) -> Self {
        Self { object, net, asked: 0, coming: VecDeque::new(), part: Buffer::new() }
    }

    fn next_part(&mut self) -> Result<Buffer> {
        let size = self.object.size()?;
        while self.asked < size && self.coming.len() < PARTS_AT_ONCE {
            // The first parts are small, so that rows come soon and a reader of only the first fetches little.
            let end = size.min(self.asked + self.asked.clamp(1 << 20, PART_BYTES));
            self.coming.push_back(self.net.runtime().spawn(self.object.get(self.asked..end)?));
            self.asked = end;
        }
        let Some(part) = self.coming.pop_front() else { return Ok(Buffer::new()) };
        self.net.block_on(part).map_err(Error::run)?.map_err(|cause| self.object.blame(&cause))
    }
}

impl Read for Download {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.part.is_empty() {
            self.part = self.next_part().map_err(io::Error::other)?;
        }
        (&mut self.part).reader().read(out)
    }
}

impl Drop for Download {
    fn drop(&mut self) {
        self.coming.iter().for_each(JoinHandle::abort);
    }
}

pub struct Sent {
    bucket: Arc<Bucket>,
    path: PathBuf,
    /// `None` once it is published.
    writer: Option<Writer>,
}

/// What cannot be written stops the run, whatever the cause.
pub fn unwritten(error: Error) -> Error {
    Error { kind: ErrorKind::Run, ..error }
}

impl Sent {
    pub fn new(bucket: Arc<Bucket>, path: &Path, key: &str, draft: &File) -> Result<Self> {
        let size = draft.metadata().map_err(Error::writing(path))?.len();
        let part_bytes = PART_BYTES.max(size / MOST_PARTS);
        let start = async |operator: opendal::Operator| {
            operator.writer_with(key).chunk(part_bytes as usize).concurrent(PARTS_AT_ONCE).await
        };
        let mut sent = Self { writer: Some(bucket.ask(path, start)?), bucket, path: path.to_owned() };
        let writer = sent.writer.as_mut().expect("just made");
        for offset in (0..size).step_by(part_bytes as usize) {
            let mut part = vec![0; part_bytes.min(size - offset) as usize];
            draft.read_exact_at(&mut part, offset).map_err(Error::writing(path))?;
            sent.bucket.ask(path, async |_| writer.write(part).await)?;
        }
        Ok(sent)
    }
}

impl Upload for Sent {
    fn publish(mut self: Box<Self>) -> Result<()> {
        let writer = self.writer.as_mut().expect("published once");
        self.bucket.ask(&self.path, async |_| writer.close().await).map_err(unwritten)?;
        self.writer = None;
        Ok(())
    }
}

impl Drop for Sent {
    fn drop(&mut self) {
        // Parts that stay behind are charged for.
        if let Some(writer) = self.writer.as_mut().filter(|_| self.bucket.net.outage.get().is_none()) {
            let _ = self.bucket.net.block_on(writer.abort());
        }
    }
}
