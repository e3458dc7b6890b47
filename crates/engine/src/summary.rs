//! What each step kept, dropped and cost.

use std::collections::BTreeMap;

use serde::Serialize;

#[derive(Clone, Debug, Default, Serialize)]
pub struct StepSummary {
    pub name: String,
    pub rows_in: u64,
    pub rows_out: u64,
    pub dropped: u64,
    pub failed: u64,
    /// Time spent on rows, added over all threads.
    pub seconds: f64,
    /// Time spent loading models.
    pub load_seconds: f64,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub counters: BTreeMap<&'static str, u64>,
    #[serde(skip)]
    pub fans_out: bool,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Summary {
    pub rows_in: u64,
    pub rows_out: u64,
    pub dropped: u64,
    pub failed: u64,
    /// The whole run's, set by whoever publishes it.
    pub seconds: f64,
    /// In the order in which they ran, after the step that reads.
    pub operators: Vec<StepSummary>,
}

impl Summary {
    pub(crate) fn new(operators: Vec<StepSummary>) -> Self {
        Self {
            rows_in: operators.first().map_or(0, |step| step.rows_in),
            rows_out: operators.last().map_or(0, |step| step.rows_out),
            dropped: operators.iter().map(|step| step.dropped).sum(),
            failed: operators.iter().map(|step| step.failed).sum(),
            seconds: 0.0,
            operators,
        }
    }

    /// The share of the input that failed. A row made by splitting counts as its part of an input row, so that
    /// many clips from the good videos cannot hide that half of the videos were lost.
    pub fn failed_share(&self) -> f64 {
        let (mut share, mut weight) = (0.0, 1.0 / self.rows_in.max(1) as f64);
        for step in &self.operators {
            share += weight * step.failed as f64;
            if step.fans_out && step.rows_out > 0 {
                weight *= step.rows_in.saturating_sub(step.failed + step.dropped).max(1) as f64 / step.rows_out as f64;
            }
        }
        share.min(1.0)
    }
}
