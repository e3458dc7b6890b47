//! Runs a plan on a sample, and scales what it did to the whole input.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use tamis_core::{Context, Effects, Error, Result};
use tamis_engine::{Progress, StepSummary};
use tamis_ops::DEVICE_TIME;

use crate::plan::is_python;
use crate::sample::Sample;
use crate::{Caller, Ending, Plan};

/// The rows of a sample, where steps decode media or run Python. Otherwise all that was read is taken.
const MEDIA_ROWS: usize = 20;
const PYTHON_ROWS: usize = 2000;

pub struct StepEstimate {
    pub name: String,
    pub rows_in: f64,
    pub rows_out: f64,
    pub cpu_seconds: f64,
    pub device_seconds: f64,
    /// What it would take this machine by itself.
    pub seconds: f64,
}

pub struct Estimate {
    pub sample_rows: usize,
    /// Of the sample.
    pub failed: u64,
    pub steps: Vec<StepEstimate>,
    pub output_bytes: f64,
    pub threads: usize,
    pub start_seconds: f64,
    /// On this machine, after the start.
    pub seconds: f64,
    /// The limit up to which steps that hold rows take more memory than in the sample.
    pub memory_limit: Option<u64>,
}

fn bytes_in(path: &Path) -> u64 {
    match path.read_dir() {
        Ok(entries) => entries.flatten().map(|entry| bytes_in(&entry.path())).sum(),
        Err(_) => path.metadata().map_or(0, |file| file.len()),
    }
}

impl Plan {
    /// It must have been compiled for `sandbox`.
    pub fn estimate(
        mut self,
        rows: Option<usize>,
        sandbox: &Path,
        stop: Arc<AtomicBool>,
        on_progress: &dyn Fn(Progress),
    ) -> Result<Estimate> {
        let traits: Vec<_> = self.steps.iter().map(|step| step.operator.traits()).collect();
        let has_python =
            traits.iter().any(|it| it.effects == Effects::PYTHON || it.note.as_deref().is_some_and(is_python));
        let usual = traits.iter().any(|it| it.heavy).then_some(MEDIA_ROWS).or(has_python.then_some(PYTHON_ROWS));
        let sample = Sample::of(self.input()?, rows.or(usual).unwrap_or(usize::MAX), &Context::new(stop.clone()))?;
        let Sample { rows: sample_rows, all_rows, scale, reading_scale, .. } = sample;
        let (threads, memory) = (self.options.settings.threads, self.options.settings.memory.clone());
        self.source = Some(Arc::new(sample));
        self.job = None;
        let report = self.run(Caller::default(), stop, on_progress)?;
        if let Ending::Broke(error) = report.ending {
            return Err(error);
        }
        let summary = report.summary;
        if let Some(first) = report.first_failures.first().filter(|_| summary.failed_share > 0.95) {
            return Err(Error::run(format!("the sample failed, such as in {}: {}", first.source, first.reason)));
        }

        // Until a step multiplies them, the rows are known by their count and not by their bytes.
        let (mut row_scale, mut steps) = (all_rows / summary.rows_in.max(1) as f64, Vec::new());
        let mut on_cores = summary.unlisted_seconds * scale;
        for (place, step) in summary.operators.iter().enumerate() {
            let StepSummary { rows_in, rows_out, at_once, .. } = *step;
            let busy = step.seconds * if place == 0 { reading_scale } else { scale };
            let device_seconds = step.counters.get(DEVICE_TIME).map_or(0.0, |time| *time as f64 / 1e6 * scale);
            // A step that takes many rows at once waits for a server.
            let cpu_seconds = if at_once > Some(1) { 0.0 } else { (busy - device_seconds).max(0.0) };
            let rows_in = rows_in as f64 * row_scale;
            row_scale = if step.fans_out { scale } else { row_scale };
            let (name, seconds) = (step.name.clone(), busy / at_once.unwrap_or(threads) as f64);
            on_cores += if at_once > Some(1) { 0.0 } else { busy };
            steps.push(StepEstimate {
                name,
                rows_in,
                rows_out: rows_out as f64 * row_scale,
                cpu_seconds,
                device_seconds,
                seconds,
            });
        }
        Ok(Estimate {
            sample_rows,
            failed: summary.failed,
            output_bytes: bytes_in(sandbox) as f64 * scale,
            threads,
            start_seconds: summary.operators.iter().map(|step| step.load_seconds).fold(0.0, f64::max),
            seconds: steps.iter().map(|step| step.seconds).fold(on_cores / threads as f64, f64::max),
            steps,
            memory_limit: (memory.holders.load(Relaxed) > 0).then_some(memory.limit),
        })
    }
}
