//! The engine's end of the channel to a worker process.

use std::io::{ErrorKind::*, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use tamis_core::{Context, Error, ErrorKind, Result};
use tempfile::NamedTempFile;

use crate::link::Outbox;
use crate::loan::Loan;
use crate::message::{self, split_sized};
use crate::{Message, Tag};

/// How often the engine looks whether a busy worker is alive and on time, and whether the run goes on.
const TICK: Duration = Duration::from_millis(50);
const READ_BYTES: usize = 64 << 10;
const THREAD_LIMITS: [&str; 6] = [
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "OPENCV_FOR_THREADS_NUM",
    "RAYON_NUM_THREADS",
];

pub struct Process {
    child: Child,
    socket: UnixStream,
    outbox: Outbox,
    _outbox_file: NamedTempFile,
    /// The bytes that came through the socket so far.
    received: usize,
    buffer: Vec<u8>,
}

impl Process {
    /// Libraries in it use so many `threads`, unless the user has set another limit.
    pub fn start(command: &[String], scratch: &Path, threads: usize) -> Result<Self> {
        let start = || {
            let ((socket, theirs), file) = (UnixStream::pair()?, NamedTempFile::new_in(scratch)?);
            socket.set_read_timeout(Some(TICK))?;
            let outbox = Outbox::map(file.as_file())?;
            let limits = THREAD_LIMITS.iter().filter(|name| std::env::var_os(name).is_none());
            // In a process group of its own it gets no Ctrl-C from the terminal, and can be killed with its children.
            let child = (Command::new(&command[0]).args(&command[1..]).arg(file.path()))
                .envs(limits.map(|name| (name, threads.to_string())))
                .env("TMPDIR", scratch.join(crate::planner::TEMPORARY))
                .stdin(OwnedFd::from(theirs))
                .process_group(0)
                .spawn()?;
            std::io::Result::Ok(Self { child, socket, outbox, _outbox_file: file, received: 0, buffer: Vec::new() })
        };
        start().map_err(|cause| Error::run(format!("cannot start a Python worker with `{}`: {cause}", command[0])))
    }

    pub fn is_alive(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
    }

    /// That the worker is dead shows when its reply is read.
    pub fn send(&mut self, message: &Message) -> Result<()> {
        message::encode(message, &mut self.buffer)?;
        let _ = self.socket.write_all(&self.buffer);
        Ok(())
    }

    /// Sends `request` and gathers its replies, each of which may take as long as `limit`. Returns the reply that
    /// ends it, or how the worker was lost.
    pub fn exchange(
        &mut self,
        request: &Message,
        replies: &mut Vec<Message>,
        limit: Option<Duration>,
        loan: Option<&Loan>,
        cx: &Context,
    ) -> Result<Result<Message>> {
        self.send(request)?;
        let (mut inbox, mut loss) = (Vec::new(), None);
        let (mut progress, mut since) = (self.outbox.replies(), Instant::now());
        loop {
            let mut unread = &inbox[..];
            while let Some((frame, rest)) = split_sized(unread) {
                unread = rest;
                match message::decode(frame)? {
                    (Tag::Ask, question) => self.send(&match Loan::answer(loan, &question, cx) {
                        Err(error) if error.kind == ErrorKind::Row => (Tag::Refusal, error.to_string().into()),
                        answer => (Tag::Answer, answer?),
                    })?,
                    end if end.0.is_end() => return Ok(Ok(end)),
                    reply => replies.push(reply),
                }
            }
            inbox.drain(..inbox.len() - unread.len());
            if let Some(loss) = loss {
                return Ok(Err(loss));
            }
            cx.check_stop()?;
            let read = self.read(&mut inbox);
            if self.outbox.replies() != progress {
                (progress, since) = (self.outbox.replies(), Instant::now());
            }
            // A child of the worker may keep the socket open.
            let is_gone = read.map_or_else(|| !self.is_alive(), |bytes| bytes == 0);
            let passed = limit.filter(|&limit| since.elapsed() > limit);
            if is_gone || passed.is_some() {
                let status = self.kill();
                while self.read(&mut inbox).is_some_and(|bytes| bytes > 0) {}
                inbox.extend_from_slice(self.outbox.after(self.received));
                loss = Some(passed.filter(|_| !is_gone).map_or_else(|| death(status), too_slow));
            }
        }
    }

    /// How many bytes came; none if the socket is closed. `None` if nothing came within a tick.
    fn read(&mut self, inbox: &mut Vec<u8>) -> Option<usize> {
        self.buffer.resize(READ_BYTES, 0);
        let count = match self.socket.read(&mut self.buffer) {
            Err(error) if matches!(error.kind(), WouldBlock | TimedOut | Interrupted) => return None,
            other => other.unwrap_or(0),
        };
        inbox.extend_from_slice(&self.buffer[..count]);
        self.received += count;
        Some(count)
    }

    /// One that is already on its way out keeps its own status.
    fn kill(&mut self) -> Option<ExitStatus> {
        // SAFETY: the group is the worker's own, and its number is not used again while any process is in it.
        unsafe { libc::killpg(self.child.id() as i32, libc::SIGKILL) };
        let _ = self.child.kill();
        self.child.wait().ok()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

fn too_slow(limit: Duration) -> Error {
    Error::row(format!("the Python code passed its time limit of {} s", limit.as_secs_f64()))
        .hint("if it needs longer, raise the step's `timeout` or the run's `python_timeout`")
}

fn death(status: Option<ExitStatus>) -> Error {
    match status.map(|status| (status, status.code(), status.signal())) {
        Some((_, Some(code), _)) => Error::row(format!("the Python worker exited with status {code}")),
        Some((_, _, Some(libc::SIGKILL))) => Error::row("the Python worker was killed (SIGKILL)")
            .hint("most often it ran out of memory; try a lower `np`"),
        Some((status, ..)) => Error::row(format!("the Python worker crashed with {status}")),
        None => Error::row("the Python worker ended"),
    }
}
