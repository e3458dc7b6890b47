//! The progress bar, or a line now and then where there is no terminal.

use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use indicatif::{HumanCount, HumanDuration, ProgressBar, ProgressStyle};
use tamis_engine::Progress;

use crate::show;

const STEPS: u64 = 10_000;
const LOG_EVERY: Duration = Duration::from_secs(30);

/// Appears with the first progress, so that loading models does not count towards the time left.
#[derive(Default)]
pub struct Bar(OnceLock<(ProgressBar, Mutex<Instant>)>);

impl Bar {
    pub fn update(&self, progress: Progress) {
        let (bar, logged) = self.0.get_or_init(|| {
            let style = ProgressStyle::with_template("{elapsed_precise} {wide_bar} {msg}").expect("a valid template");
            let bar = ProgressBar::new(STEPS).with_style(style);
            bar.enable_steady_tick(Duration::from_millis(500));
            (bar, Mutex::new(Instant::now()))
        });
        let (done, seconds) = (progress.done.min(1.0), bar.elapsed().as_secs_f64());
        let rate = progress.inputs / seconds.max(1e-3);
        let rate = if rate < 1.0 { format!("{:.1} inputs/min", rate * 60.0) } else { format!("{rate:.1} inputs/s") };
        let mut line =
            format!("{} kept, {} rejected, {rate}", HumanCount(progress.rows_out), HumanCount(progress.rejects));
        if let Ok(left) = Duration::try_from_secs_f64(seconds * (1.0 - done) / done) {
            line = format!("{:.0}%, {line}, {} left", done * 100.0, HumanDuration(left));
        }
        let mut logged = logged.lock().expect("nothing panics while it is held");
        if bar.is_hidden() && logged.elapsed() >= LOG_EVERY {
            *logged = Instant::now();
            show::message(&line);
        }
        bar.set_position((done * STEPS as f64) as u64);
        bar.set_message(line);
    }

    pub fn say(&self, message: &str) {
        match self.0.get() {
            Some((bar, _)) => bar.suspend(|| show::message(message)),
            None => show::message(message),
        }
    }

    pub fn clear(&self) {
        self.0.get().inspect(|(bar, _)| bar.finish_and_clear());
    }
}
