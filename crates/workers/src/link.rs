//! A worker's end of the channel to the engine.
//!
//! Replies are gathered in memory that both processes share, and go through the socket in bulk. So a row's result costs
//! no system call, and yet the engine has every result that a worker gave before it died.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Acquire, Ordering::Release};

use memmap2::MmapRaw;
use parking_lot::Mutex;
use tamis_core::{Error, Result, Value};

use crate::message::{self, LENGTH_BYTES};
use crate::{Engine, Message, Tag};

const RING_BYTES: usize = 64 << 10;
const HEAD_BYTES: usize = 2 * size_of::<AtomicUsize>();

/// Two counters, and a ring of the latest bytes of the replies.
pub struct Outbox(MmapRaw);

impl Outbox {
    pub fn map(file: &File) -> io::Result<Self> {
        file.set_len((HEAD_BYTES + RING_BYTES) as u64)?;
        MmapRaw::map_raw(file).map(Self)
    }

    fn counter(&self, number: usize) -> &AtomicUsize {
        // SAFETY: the mapping starts on a page, and its head is only ever used as these counters.
        unsafe { AtomicUsize::from_ptr(self.0.as_mut_ptr().cast::<usize>().add(number)) }
    }

    /// The bytes of all replies so far.
    fn written(&self) -> &AtomicUsize {
        self.counter(0)
    }

    pub fn replies(&self) -> usize {
        self.counter(1).load(Acquire)
    }

    /// What was written after the first `sent` bytes. Only for the worker itself, or once it is dead.
    pub fn after(&self, sent: usize) -> &[u8] {
        let start = sent % RING_BYTES;
        let length = self.written().load(Acquire).saturating_sub(sent).min(RING_BYTES - start);
        // SAFETY: the range lies in the ring, and nothing writes there meanwhile.
        unsafe { std::slice::from_raw_parts(self.0.as_ptr().add(HEAD_BYTES + start), length) }
    }

    /// Takes what fits before the end of the ring, and returns the rest.
    fn put<'a>(&mut self, bytes: &'a [u8]) -> &'a [u8] {
        let written = self.written().load(Acquire);
        let (taken, rest) = bytes.split_at(bytes.len().min(RING_BYTES - written % RING_BYTES));
        // SAFETY: the range lies in the ring, which the engine reads only once this process is dead.
        unsafe { self.0.as_mut_ptr().add(HEAD_BYTES + written % RING_BYTES).copy_from(taken.as_ptr(), taken.len()) };
        self.written().store(written + taken.len(), Release);
        rest
    }
}

struct Channel {
    socket: UnixStream,
    outbox: Outbox,
    sent: usize,
    frame: Vec<u8>,
}

impl Channel {
    fn send(&mut self, reply: &Message) -> Result<()> {
        message::encode(reply, &mut self.frame)?;
        let mut rest = &self.frame[..];
        while !rest.is_empty() {
            rest = self.outbox.put(rest);
            let is_full = self.outbox.written().load(Acquire).is_multiple_of(RING_BYTES);
            if is_full || reply.0 == Tag::Ask || reply.0.is_end() {
                let unsent = self.outbox.after(self.sent);
                self.socket.write_all(unsent).map_err(Error::run)?;
                self.sent += unsent.len();
            }
        }
        Ok(())
    }

    fn receive(&mut self) -> Result<Message> {
        let mut length = [0; LENGTH_BYTES];
        self.socket.read_exact(&mut length).map_err(Error::run)?;
        self.frame.resize(u64::from_le_bytes(length) as usize, 0);
        self.socket.read_exact(&mut self.frame).map_err(Error::run)?;
        message::decode(&self.frame)
    }
}

pub struct Link {
    channel: Mutex<Channel>,
    /// The run's temporary folder.
    scratch: PathBuf,
}

impl Link {
    pub fn open(socket: OwnedFd, outbox: &Path) -> io::Result<Self> {
        let (scratch, watched) = (outbox.with_file_name(""), socket.try_clone()?);
        let outbox = Outbox::map(&File::options().read(true).write(true).open(outbox)?)?;
        let channel = Mutex::new(Channel { socket: socket.into(), outbox, sent: 0, frame: Vec::new() });
        let link = Self { channel, scratch: scratch.clone() };
        std::thread::Builder::new().spawn(move || {
            // A hang-up is reported whatever is asked for.
            let mut wanted = libc::pollfd { fd: watched.as_raw_fd(), events: 0, revents: 0 };
            // SAFETY: it is one valid entry, whose descriptor stays open.
            while unsafe { libc::poll(&mut wanted, 1, -1) } < 1 {}
            die(&scratch)
        })?;
        Ok(link)
    }

    pub fn request(&self) -> Message {
        self.channel.lock().receive().unwrap_or_else(|_| die(&self.scratch))
    }
}

/// The engine outlives its workers unless it is killed. Then they clear up for it, and take their children with them.
fn die(scratch: &Path) -> ! {
    let _ = std::fs::remove_dir_all(scratch);
    // SAFETY: the signal goes to this worker's own process group.
    unsafe { libc::kill(0, libc::SIGKILL) };
    std::process::abort()
}

impl Engine for Link {
    fn tell(&self, reply: Message) -> Result<()> {
        let mut channel = self.channel.lock();
        channel.send(&reply).unwrap_or_else(|_| die(&self.scratch));
        channel.outbox.counter(1).store(channel.outbox.replies() + 1, Release);
        Ok(())
    }

    fn ask(&self, question: Value) -> Result<Value> {
        let mut channel = self.channel.lock();
        channel.send(&(Tag::Ask, question))?;
        match channel.receive()? {
            (Tag::Answer, answer) => Ok(answer),
            (_, refusal) => Err(Error::row(refusal)),
        }
    }
}
