//! Aligned, reusable memory, on huge pages where Linux offers them.

use std::alloc::{Layout, alloc, dealloc, handle_alloc_error};
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;

pub const CACHE_LINE: usize = 64;
const HUGE_PAGE: usize = 2 << 20;

/// Numbers for which all-zero bytes are a value.
pub trait Number: Copy + Send + Sync {}
impl Number for i16 {}
impl Number for i32 {}
impl Number for f32 {}

/// A slice that starts on a cache line.
pub struct Buffer<T: Number> {
    start: NonNull<T>,
    len: usize,
}

// SAFETY: a buffer owns its numbers, as a `Box<[T]>` does.
unsafe impl<T: Number> Send for Buffer<T> {}
// SAFETY: as above; `&self` gives only shared access.
unsafe impl<T: Number> Sync for Buffer<T> {}

impl<T: Number> Buffer<T> {
    /// The first `len` values. They hold whatever was written last, or zeros if the buffer had to grow.
    pub fn take(&mut self, len: usize) -> &mut [T] {
        if len > self.len {
            // Scratch is read with long strides, so a sizeable one is worth whole huge pages.
            let page = HUGE_PAGE / size_of::<T>();
            *self = Self::zeroed(if len > page / 16 { len.next_multiple_of(page) } else { len });
        }
        &mut self[..len]
    }

    /// Exactly `len` zeros.
    pub fn zeroed(len: usize) -> Self {
        if len == 0 {
            return Self::default();
        }
        let layout = Self::layout(len);
        // SAFETY: the size is not zero.
        let start = NonNull::new(unsafe { alloc(layout) }).unwrap_or_else(|| handle_alloc_error(layout));
        #[cfg(target_os = "linux")]
        if layout.align() == HUGE_PAGE {
            unsafe extern "C" {
                fn madvise(start: *mut u8, len: usize, advice: i32) -> i32;
            }
            const MADV_HUGEPAGE: i32 = 14;
            // SAFETY: the range is ours and the advice changes no contents. If refused, the pages stay small.
            unsafe { madvise(start.as_ptr(), layout.size() / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE) };
        }
        // SAFETY: the allocation has exactly this size.
        unsafe { start.write_bytes(0, layout.size()) };
        Self { start: start.cast(), len }
    }

    fn layout(len: usize) -> Layout {
        let array = Layout::array::<T>(len);
        let aligned = array.and_then(|a| a.align_to(if a.size() >= HUGE_PAGE { HUGE_PAGE } else { CACHE_LINE }));
        aligned.expect("a buffer fits the address space")
    }
}

impl<T: Number> Default for Buffer<T> {
    fn default() -> Self {
        Self { start: NonNull::dangling(), len: 0 }
    }
}

impl<T: Number> Deref for Buffer<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: `start` points to `len` initialised values.
        unsafe { std::slice::from_raw_parts(self.start.as_ptr(), self.len) }
    }
}

impl<T: Number> DerefMut for Buffer<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as in `deref`, and `&mut self` makes the access exclusive.
        unsafe { std::slice::from_raw_parts_mut(self.start.as_ptr(), self.len) }
    }
}

impl<T: Number> Drop for Buffer<T> {
    fn drop(&mut self) {
        if self.len > 0 {
            // SAFETY: `zeroed` made the allocation with this layout.
            unsafe { dealloc(self.start.as_ptr().cast(), Self::layout(self.len)) };
        }
    }
}
