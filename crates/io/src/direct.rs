//! Writes the bulk of a large file straight to the disk.
//!
//! It is synced before it is published anyway. Going through the system's cache would take a quarter of a quick job's
//! time, and push the input out of it.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::Path;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::JoinHandle;

use parking_lot::Mutex;
use rustix::fs::{AtFlags, StatxFlags};

/// Of the places in the file and in memory.
const ALIGNMENT: usize = 4096;
const BLOCK_BYTES: usize = 2 << 20;
const MOST_BLOCKS: usize = 6;

struct Block {
    bytes: Vec<u8>,
    /// Where in `bytes` it starts.
    start: usize,
}

impl Block {
    fn new() -> Self {
        let mut bytes = Vec::<u8>::with_capacity(ALIGNMENT + BLOCK_BYTES);
        bytes.resize(bytes.as_ptr().addr().wrapping_neg() % ALIGNMENT, 0);
        Self { start: bytes.len(), bytes }
    }

    fn contents(&self) -> &[u8] {
        &self.bytes[self.start..]
    }
}

pub struct Direct {
    /// What is being filled, and its place in the file.
    block: Block,
    offset: u64,
    blocks: usize,
    full: Option<Sender<(Block, u64)>>,
    empty: Mutex<Receiver<Block>>,
    thread: Option<JoinHandle<io::Result<()>>>,
}

impl Direct {
    /// Goes on at the position of `file`, which is at `path`. `None` where the system does not say that it can.
    pub fn after(mut file: &File, path: &Path) -> Option<Self> {
        let facts = rustix::fs::statx(file, "", AtFlags::EMPTY_PATH, StatxFlags::DIOALIGN).ok()?;
        let suits = |needed: u32| needed > 0 && ALIGNMENT.is_multiple_of(needed as usize);
        (suits(facts.stx_dio_mem_align) && suits(facts.stx_dio_offset_align)).then_some(())?;
        let direct = File::options().write(true).custom_flags(libc::O_DIRECT | libc::O_NOFOLLOW).open(path).ok()?;
        (direct.metadata().ok()?.ino() == facts.stx_ino).then_some(())?;

        let (end, mut block) = (file.stream_position().ok()?, Block::new());
        let offset = end - end % ALIGNMENT as u64;
        block.bytes.resize(block.start + (end - offset) as usize, 0);
        file.read_exact_at(&mut block.bytes[block.start..], offset).ok()?;
        let ((full, to_write), (written, empty)) = (mpsc::channel(), mpsc::channel());
        let write = move |(mut block, offset): (Block, u64)| {
            direct.write_all_at(block.contents(), offset)?;
            block.bytes.truncate(block.start);
            _ = written.send(block);
            Ok(())
        };
        let thread = std::thread::Builder::new().name("tamis-disk".into());
        let thread = Some(thread.spawn(move || to_write.into_iter().try_for_each(write)).ok()?);
        Some(Self { block, offset, blocks: 1, full: Some(full), empty: empty.into(), thread })
    }

    /// Takes some of `bytes`, and says how many.
    pub fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.block.contents().len() == BLOCK_BYTES {
            let next = match self.empty.get_mut().try_recv() {
                Ok(block) => block,
                Err(_) if self.blocks < MOST_BLOCKS => {
                    self.blocks += 1;
                    Block::new()
                }
                Err(_) => self.empty.get_mut().recv().or_else(|ended| self.wait().and(Err(io::Error::other(ended))))?,
            };
            let full = (std::mem::replace(&mut self.block, next), self.offset);
            // If the thread has failed, a later call says so.
            _ = self.full.as_ref().map(|sender| sender.send(full));
            self.offset += BLOCK_BYTES as u64;
        }
        let taken = bytes.len().min(BLOCK_BYTES - self.block.contents().len());
        self.block.bytes.extend_from_slice(&bytes[..taken]);
        Ok(taken)
    }

    fn wait(&mut self) -> io::Result<()> {
        self.full = None;
        let failed = || Err(io::Error::other("an earlier write has failed"));
        self.thread.take().map_or_else(failed, |thread| thread.join().expect("it only writes"))
    }

    /// Writes the rest through `file`, and leaves that at the end. After a failure, it fails again.
    pub fn finish(&mut self, mut file: &File) -> io::Result<()> {
        self.wait()?;
        file.seek(SeekFrom::Start(self.offset))?;
        file.write_all(self.block.contents())
    }
}

impl Drop for Direct {
    /// Nothing may be written once the file's lock is given up.
    fn drop(&mut self) {
        _ = self.wait();
    }
}
