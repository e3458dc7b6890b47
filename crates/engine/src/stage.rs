//! Runs fused steps on a packet of rows.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use tamis_core::{Context, Error, ErrorKind, Outcome, Reject, Result, Row, Status, Step, Traits, Value};

use crate::StepSummary;

/// Rows in a packet of a stage whose steps are all light.
const LIGHT_ROWS: usize = 4096;

/// Turns a panic into an error of the given kind.
pub fn guarded<T>(as_error: fn(String) -> Error, work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(as_error(format!("internal error: {}", text.unwrap_or("panic"))).hint("please report it with this input"))
    })
}

/// One step's counts, and the rejects that go with them.
#[derive(Default)]
pub struct Tally {
    name: String,
    skip_errors: bool,
    pub cx: Context,
    pub rows_in: AtomicU64,
    pub rows_out: AtomicU64,
    dropped: AtomicU64,
    failed: AtomicU64,
}

impl Tally {
    pub fn new(name: &str, skip_errors: bool, stop: &Arc<AtomicBool>) -> Self {
        Self { name: name.to_owned(), skip_errors, cx: Context::new(stop.clone()), ..Self::default() }
    }

    /// The reject for a failed row, or the error itself if it must stop the run.
    pub fn fail(&self, row: &Row, error: Error) -> Result<Reject> {
        let reject = Reject::new(Status::Failed, &self.name, error.to_string(), row);
        match error.kind {
            ErrorKind::Row if self.skip_errors => {
                self.failed.fetch_add(1, Relaxed);
                Ok(reject)
            }
            ErrorKind::Row => Err(Error::run(format!("{}: {}: {error}", self.name, reject.source))
                .hint("with `skip_op_error: true` the row is listed as failed and the run goes on")),
            _ => Err(error.at(&self.name)),
        }
    }

    pub fn summary(&self) -> StepSummary {
        StepSummary {
            name: self.name.clone(),
            rows_in: self.rows_in.load(Relaxed),
            rows_out: self.rows_out.load(Relaxed),
            dropped: self.dropped.load(Relaxed),
            failed: self.failed.load(Relaxed),
            seconds: self.cx.seconds(),
            counters: self.cx.counters(),
            ..StepSummary::default()
        }
    }
}

pub struct Running {
    step: Step,
    traits: Traits,
    tally: Tally,
    load_seconds: f64,
}

impl Running {
    pub fn new(step: Step, stop: &Arc<AtomicBool>) -> Self {
        let tally = Tally::new(&step.name, step.skip_errors, stop);
        Self { traits: step.operator.traits(), step, tally, load_seconds: 0.0 }
    }

    pub fn open(&mut self) -> Result<()> {
        let began = Instant::now();
        let opened = guarded(Error::run, || self.step.operator.open(&self.tally.cx));
        self.load_seconds = began.elapsed().as_secs_f64();
        opened.map_err(|error| error.at(&self.step.name))
    }

    pub fn summary(&self) -> StepSummary {
        StepSummary { load_seconds: self.load_seconds, fans_out: self.traits.fans_out, ..self.tally.summary() }
    }

    fn apply(&self, rows: Vec<Row>, rejects: &mut Vec<Reject>) -> Result<Vec<Row>> {
        let tally = &self.tally;
        tally.rows_in.fetch_add(rows.len() as u64, Relaxed);
        let mut kept = Vec::with_capacity(rows.len());
        for mut row in rows {
            tally.cx.check_stop()?;
            match guarded(Error::row, || self.step.operator.process(&mut row, &tally.cx)) {
                Ok(Outcome::Keep) => kept.push(row),
                Ok(Outcome::Drop(reason)) => {
                    tally.dropped.fetch_add(1, Relaxed);
                    rejects.push(Reject::new(Status::Dropped, &tally.name, reason, &row));
                }
                Ok(Outcome::Replace(children)) => {
                    for (place, child) in children.into_iter().enumerate() {
                        match child {
                            Ok(mut child) => {
                                child.id.lineage.push(place as u32);
                                kept.push(child);
                            }
                            Err(error) => rejects.push(tally.fail(&row, error)?),
                        }
                    }
                }
                Err(error) => rejects.push(tally.fail(&row, error)?),
            }
        }
        tally.rows_out.fetch_add(kept.len() as u64, Relaxed);
        Ok(kept)
    }
}

/// Steps that one task applies to a packet, so that they share what was decoded for its rows.
pub struct Stage<'a>(&'a [Running]);

impl<'a> Stage<'a> {
    /// A stage ends where rows multiply, and a step that waits for a server stands alone.
    pub fn fuse(steps: &'a [Running]) -> Vec<Self> {
        let together = |a: &Running, b: &Running| {
            !a.traits.fans_out && a.traits.concurrency.is_none() && b.traits.concurrency.is_none()
        };
        steps.chunk_by(together).map(Stage).collect()
    }

    pub fn concurrency(&self) -> Option<usize> {
        self.0[0].traits.concurrency
    }

    pub fn packet_rows(&self) -> usize {
        if self.0.iter().any(|step| step.traits.heavy) { 1 } else { LIGHT_ROWS }
    }

    pub fn apply(&self, rows: Vec<Row>, rejects: &mut Vec<Reject>) -> Result<Vec<Row>> {
        self.0.iter().try_fold(rows, |rows, step| step.tally.cx.timed(|| step.apply(rows, rejects)))
    }
}

/// Roughly the bytes that finished rows and rejects hold while they wait for their turn.
pub fn size(rows: &[Row], rejects: &[Reject]) -> usize {
    let rows = rows.iter().map(|row| size_of::<Row>() + row.value.size());
    let rejects = rejects.iter().map(|reject| 512 + reject.details.values().map(Value::size).sum::<usize>());
    rows.chain(rejects).sum()
}
