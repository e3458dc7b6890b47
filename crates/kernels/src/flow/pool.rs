//! Reuse of large buffers. Fresh ones would cost a page fault every 4 KiB.

use std::ops::{Deref, DerefMut, Range};
use std::sync::{Mutex, MutexGuard, PoisonError};

const CACHE_LINE_BYTES: usize = 64;

/// Keeps returned buffers, so never more than were once in use at the same time.
pub struct Pool(Mutex<Vec<Vec<f32>>>);

/// Floats that start on a cache line, and go back to their pool when dropped.
pub struct Buffer {
    pool: &'static Pool,
    floats: Vec<f32>,
    used: Range<usize>,
}

impl Pool {
    pub const fn new() -> Self {
        Self(Mutex::new(Vec::new()))
    }

    /// A buffer that holds whatever its last user left in it.
    pub fn take(&'static self, len: usize) -> Buffer {
        let needed = len + CACHE_LINE_BYTES / size_of::<f32>();
        let recycled = self.idle().pop();
        // Letting go of oversized buffers keeps one huge video from holding memory for the rest of a run.
        let suitable = recycled.filter(|floats| (needed..needed.max(1 << 20) * 8).contains(&floats.len()));
        let floats = suitable.unwrap_or_else(|| vec![0.0; needed]);
        let start = floats.as_ptr().addr().wrapping_neg() % CACHE_LINE_BYTES / size_of::<f32>();
        Buffer { pool: self, floats, used: start..start + len }
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Vec<f32>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        self.pool.idle().push(std::mem::take(&mut self.floats));
    }
}

impl Deref for Buffer {
    type Target = [f32];
    fn deref(&self) -> &[f32] {
        &self.floats[self.used.clone()]
    }
}

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut [f32] {
        &mut self.floats[self.used.clone()]
    }
}

/// Zeroed floats for the rows that a kernel works on.
pub fn scratch(len: usize) -> Buffer {
    static POOL: Pool = Pool::new();
    let mut buffer = POOL.take(len);
    buffer.fill(0.0);
    buffer
}
