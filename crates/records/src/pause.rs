//! Operators that slow the stream down.

use std::time::{Duration, Instant};

use tamis_core::{Build, Effects, Error, Flow, Outcome, Processor, Registry, Result, Traits, parameters};

use crate::step::on_rows;

/// How soon a pause notices Ctrl-C.
const NAP: Duration = Duration::from_millis(50);

pub fn register(registry: &mut Registry) {
    crate::processors!(registry, ["base"]: Wait, Sleep);
}

parameters! {
    /// Waits before it passes each record on, one record at a time.
    struct Wait {
        /// How long.
        seconds: f64 = 1,
    }

    /// Waits for a random time before it passes each record on, one record at a time.
    struct Sleep {
        /// The shortest wait.
        seconds: f64 = 1,
        /// The longest wait; by default `seconds`.
        max_seconds: Option<f64>,
    }
}

fn duration(name: &str, seconds: f64) -> Result<Duration> {
    Duration::try_from_secs_f64(seconds).map_err(|_| Error::usage(format!("`{name}` cannot be {seconds} seconds")))
}

impl Processor for Wait {
    fn build(self, build: &mut Build) -> Result<Flow> {
        Sleep { seconds: self.seconds, max_seconds: None }.build(build)
    }
}

impl Processor for Sleep {
    fn build(self, build: &mut Build) -> Result<Flow> {
        let shortest = duration("seconds", self.seconds)?;
        let spread = duration("max_seconds", self.max_seconds.unwrap_or(0.0))?.saturating_sub(shortest);
        on_rows(
            build,
            Traits { heavy: true, effects: Effects::STATE, resumes: true, ..Traits::default() },
            move |_, cx| {
                let (start, pause) = (Instant::now(), shortest + spread.mul_f64(fastrand::f64()));
                while let Some(left) = pause.checked_sub(start.elapsed()) {
                    cx.check_stop()?;
                    std::thread::sleep(left.min(NAP));
                }
                Ok(Outcome::Keep)
            },
        )
    }
}
