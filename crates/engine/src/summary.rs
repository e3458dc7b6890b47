//! What each step kept, dropped and cost.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Serialize;
use tamis_core::Flow;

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
    /// The file or folder that it writes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<PathBuf>,
    #[serde(skip)]
    pub fans_out: bool,
    /// How many rows it takes at once, unless that is as many as there are cores.
    #[serde(skip)]
    pub at_once: Option<usize>,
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
    /// The share of the input that failed. A row made by splitting counts as its part of an input row, so that
    /// many clips from the good videos cannot hide that half of the videos were lost.
    #[serde(skip)]
    pub failed_share: f64,
    /// The time of the steps that are not listed.
    #[serde(skip)]
    pub unlisted_seconds: f64,
}

/// What no step counts.
#[derive(Default)]
pub struct Totals {
    pub rows_out: u64,
    /// The files that could not be read to their end, as a share of the input's bytes.
    pub unreadable_share: f64,
}

/// Adds the failures in `flow` to `share`, where a row that comes to it is `weight` of the input. Returns the weight of
/// a row that leaves it. A step is taken out of `steps` once it is counted.
fn weigh(flow: &Flow, weight: f64, steps: &mut BTreeMap<usize, &StepSummary>, share: &mut f64) -> f64 {
    let mut weigh = |flow: &Flow, weight| weigh(flow, weight, steps, share);
    match flow {
        Flow::Chain(flows) => flows.iter().fold(weight, |weight, flow| weigh(flow, weight)),
        Flow::Fork { branches, .. } => branches.iter().map(|branch| weigh(branch, weight)).fold(weight, f64::min),
        Flow::If { test, then, otherwise } => {
            let weight = weigh(&Flow::Step(*test), weight);
            weigh(then, weight).min(weigh(otherwise, weight))
        }
        Flow::While { test, body, .. } => weigh(&Flow::Step(*test), weight).min(weigh(body, weight)),
        Flow::Step(place) => steps.remove(place).map_or(weight, |step| {
            *share += weight * step.failed as f64;
            let parents = step.rows_in.saturating_sub(step.failed + step.dropped).max(1);
            if step.fans_out && step.rows_out > 0 { weight * parents as f64 / step.rows_out as f64 } else { weight }
        }),
    }
}

impl Summary {
    /// `steps` come with their places in the plan.
    pub(crate) fn new(reading: StepSummary, steps: Vec<(usize, StepSummary)>, flow: &Flow, totals: Totals) -> Self {
        let (rows_in, weight) = (reading.rows_in, 1.0 / reading.rows_in.max(1) as f64);
        // Such a file is one failed row, and nobody knows how many it held.
        let mut share = (weight * reading.failed as f64).max(totals.unreadable_share);
        weigh(flow, weight, &mut steps.iter().map(|(place, step)| (*place, step)).collect(), &mut share);
        // A step without a name only serves another.
        let unlisted_seconds =
            steps.iter().filter(|(_, step)| step.name.is_empty()).map(|(_, step)| step.seconds).sum();
        let named = steps.into_iter().map(|(_, step)| step).filter(|step| !step.name.is_empty());
        let operators: Vec<_> = [reading].into_iter().chain(named).collect();
        Self {
            rows_in,
            rows_out: totals.rows_out,
            dropped: operators.iter().map(|step| step.dropped).sum(),
            failed: operators.iter().map(|step| step.failed).sum(),
            seconds: 0.0,
            operators,
            unlisted_seconds,
            failed_share: share.min(1.0),
        }
    }
}
