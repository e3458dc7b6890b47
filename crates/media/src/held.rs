//! Decoded pictures that a video holds on to, so that asking for them again decodes nothing.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::ffmpeg::Raw;
use crate::{Picture, Video};

/// Of all that the process holds.
static BYTES: AtomicUsize = AtomicUsize::new(0);

/// A picture that counts towards a limit for as long as it lives.
pub struct Held(pub(crate) Picture);

impl Picture {
    /// The memory that it keeps in use.
    pub fn bytes(&self) -> usize {
        // SAFETY: each of a live frame's buffers is null or alive.
        self.frame().raw().buf.iter().filter_map(|buffer| unsafe { buffer.as_ref() }).map(|buffer| buffer.size).sum()
    }
}

impl Held {
    /// `None` if the process would then hold more than `limit` bytes.
    pub fn new(picture: &Picture, limit: usize) -> Option<Self> {
        let with_it = |bytes: usize| Some(bytes + picture.bytes()).filter(|bytes| *bytes <= limit);
        BYTES.fetch_update(Relaxed, Relaxed, with_it).ok().map(|_| Self(picture.clone()))
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        BYTES.fetch_sub(self.0.bytes(), Relaxed);
    }
}

impl Video {
    /// Keeps the picture of `frame` for as long as this video, or an edit of it, lives.
    pub fn hold(&self, frame: usize, picture: Held) {
        self.held.lock().insert(frame, picture);
    }
}
