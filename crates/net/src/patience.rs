//! Waiting, in ways that an interruption ends.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use tamis_core::{Error, Result};
use ureq::http::HeaderMap;

const FIRST_BACKOFF: Duration = Duration::from_millis(500);
const MAX_BACKOFF: Duration = Duration::from_secs(30);
/// A server that asks for a longer pause is treated as down.
pub const MAX_RETRY_AFTER: Duration = Duration::from_secs(600);
const STOP_POLL: Duration = Duration::from_millis(50);

/// The pauses between attempts.
pub struct Backoff {
    left: usize,
    next: Duration,
}

impl Backoff {
    pub fn new(retries: usize) -> Self {
        Self { left: retries, next: FIRST_BACKOFF }
    }

    /// `None` if there is to be no further attempt.
    pub fn pause(&mut self, asked: Option<Duration>) -> Option<Duration> {
        self.left = self.left.checked_sub(1).filter(|_| asked <= Some(MAX_RETRY_AFTER))?;
        let pause = asked.unwrap_or(self.next);
        self.next = MAX_BACKOFF.min(self.next * 2);
        // The random part keeps threads that failed together from returning together.
        Some(pause.mul_f64(1.0 + fastrand::f64() / 4.0))
    }
}

fn check(stop: &AtomicBool) -> Result<()> {
    if stop.load(Relaxed) { Err(Error::interrupted()) } else { Ok(()) }
}

pub fn sleep(duration: Duration, stop: &AtomicBool) -> Result<()> {
    let start = Instant::now();
    while let Some(left) = duration.checked_sub(start.elapsed()) {
        check(stop)?;
        thread::sleep(left.min(STOP_POLL));
    }
    Ok(())
}

/// A blocked socket cannot be interrupted, so `work` has its own thread, which a stop abandons.
pub fn apart<T: Send + 'static>(stop: &AtomicBool, work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    check(stop)?;
    let (sender, receiver) = mpsc::channel();
    thread::Builder::new()
        .spawn(move || drop(sender.send(work())))
        .map_err(|cause| Error::run(format!("cannot start a request: {cause}")))?;
    loop {
        match receiver.recv_timeout(STOP_POLL) {
            Ok(outcome) => return Ok(outcome),
            Err(mpsc::RecvTimeoutError::Timeout) => check(stop)?,
            Err(mpsc::RecvTimeoutError::Disconnected) => return Err(Error::run("a request's thread panicked")),
        }
    }
}

pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let header = |name| headers.get(name)?.to_str().ok();
    let seconds = |text: &str| Duration::try_from_secs_f64(text.parse().ok()?).ok();
    if let Some(wait) = header("retry-after-ms").and_then(seconds) {
        return Some(wait / 1000);
    }
    let text = header("retry-after")?;
    seconds(text).or_else(|| httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).ok())
}
