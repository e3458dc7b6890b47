//! One step's share of the memory limit, and the files for what does not fit in it.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tamis_core::{Context, Error, Memory, Result};

/// What the interpreter, the libraries and the packets in flight take.
const RESERVED: u64 = 88 << 20;
/// Below this limit, the tens of megabytes that the allocator holds unused matter more than the speed that they bring.
const FRUGAL_BELOW: u64 = 512 << 20;
/// A new file is begun after this, so that the space of what is no longer needed comes back.
const FILE_BYTES: usize = 256 << 20;

#[derive(Debug)]
pub struct Budget {
    memory: Arc<Memory>,
    /// The file that is being filled, and its length. It is gone with its last extent.
    file: Mutex<(Weak<File>, usize)>,
    spilled: AtomicUsize,
}

/// Bytes in a file that has no name.
#[derive(Debug)]
pub struct Extent {
    file: Arc<File>,
    start: usize,
    pub length: usize,
}

/// Has the process do without huge pages, and give freed memory back at once.
fn be_frugal() {
    /// `mi_option_purge_delay` in `mimalloc.h`, which the bindings do not name.
    const PURGE_DELAY: libmimalloc_sys::mi_option_t = 15;
    // SAFETY: neither call takes a pointer, and both settings may change at any time.
    unsafe {
        libc::prctl(libc::PR_SET_THP_DISABLE, 1_u64, 0_u64, 0_u64, 0_u64);
        libmimalloc_sys::mi_option_set(PURGE_DELAY, 0);
    }
}

impl Budget {
    pub fn new(memory: &Arc<Memory>) -> Arc<Self> {
        memory.holders.fetch_add(1, Relaxed);
        if memory.limit < FRUGAL_BELOW {
            be_frugal();
        }
        Arc::new(Self { memory: memory.clone(), file: Mutex::default(), spilled: AtomicUsize::new(0) })
    }

    /// The bytes that the step may hold. It is settled once the whole plan is built.
    #[inline]
    pub fn share(&self) -> usize {
        let limit = self.memory.limit;
        // The allocator keeps some of what is freed, so not all of the rest can be given out.
        let for_all = (limit.saturating_sub(RESERVED) / 2).max(limit / 16);
        for_all as usize / self.memory.holders.load(Relaxed)
    }

    /// The bytes that are written and read at a time.
    pub fn block(&self) -> usize {
        (self.share() / 512).next_power_of_two().clamp(256, 64 << 10)
    }

    pub fn write(&self, bytes: &[u8]) -> Result<Extent> {
        let folder = &self.memory.spill_folder;
        let failed = |cause| {
            Error::run(format!("cannot write a temporary file in {}: {cause}", folder.display()))
                .hint("free some space there, choose another `--work_dir`, or raise `--memory_limit`")
        };
        let spilled = self.spilled.fetch_add(bytes.len(), Relaxed);
        let mut current = self.file.lock();
        // Later files are larger, so that few are open however much is written.
        let file = match current.0.upgrade().filter(|_| current.1 < FILE_BYTES.max(spilled / 16)) {
            Some(file) => file,
            None => {
                std::fs::create_dir_all(folder).map_err(failed)?;
                let file = Arc::new(tempfile::tempfile_in(folder).map_err(failed)?);
                *current = (Arc::downgrade(&file), 0);
                file
            }
        };
        let start = current.1;
        current.1 += bytes.len();
        drop(current);
        file.write_all_at(bytes, start as u64).map_err(failed)?;
        Ok(Extent { file, start, length: bytes.len() })
    }

    pub fn report(&self, cx: &Context) -> Result<()> {
        cx.count("spilled_bytes", self.spilled.load(Relaxed));
        Ok(())
    }
}

impl Drop for Budget {
    fn drop(&mut self) {
        self.memory.holders.fetch_sub(1, Relaxed);
    }
}

impl Extent {
    pub fn read(&self, offset: usize, into: &mut [u8]) -> Result<()> {
        self.file.read_exact_at(into, (self.start + offset) as u64).map_err(|cause| {
            Error::run(format!("cannot read a temporary file back: {cause}")).hint("check the disk of `--work_dir`")
        })
    }
}
