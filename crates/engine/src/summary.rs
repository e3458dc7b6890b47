//! What each step kept, dropped and cost.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use tamis_core::{Effects, Flow, Step};

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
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
    pub counters: BTreeMap<String, u64>,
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

/// What a job, or several parts of one, have done.
#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Counts {
    pub reading: StepSummary,
    /// By their places in the plan.
    pub steps: BTreeMap<usize, StepSummary>,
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

impl Counts {
    /// Adds what the steps did in another part of the job.
    pub fn add(&mut self, other: &Self) {
        for (place, more) in &other.steps {
            let step = self.steps.entry(*place).or_default();
            (step.rows_in, step.rows_out) = (step.rows_in + more.rows_in, step.rows_out + more.rows_out);
            (step.dropped, step.failed) = (step.dropped + more.dropped, step.failed + more.failed);
            (step.seconds, step.load_seconds) = (step.seconds + more.seconds, step.load_seconds.max(more.load_seconds));
            more.counters.iter().for_each(|(name, count)| *step.counters.entry(name.clone()).or_default() += count);
        }
    }

    pub fn rejects(&self) -> u64 {
        self.steps.values().chain([&self.reading]).map(|step| step.dropped + step.failed).sum()
    }

    pub fn summary(mut self, plan: &[Step], flow: &Flow) -> Summary {
        let mut listed = std::collections::HashSet::new();
        let mut describe = |place: usize| {
            let (name, traits) = (plan[place].name.clone(), plan[place].operator.traits());
            let at_once = traits.effects.has(Effects::STATE).then_some(1).or(traits.concurrency);
            let counted = self.steps.remove(&place).unwrap_or_default();
            (place, StepSummary { name, fans_out: traits.fans_out, output: traits.output, at_once, ..counted })
        };
        let steps: Vec<_> = flow.uses().iter().filter(|it| listed.insert(it.0)).map(|it| describe(it.0)).collect();
        let reading = StepSummary { name: "read".to_owned(), ..self.reading };
        let (rows_in, weight) = (reading.rows_in, 1.0 / reading.rows_in.max(1) as f64);
        // Such a file is one failed row, and nobody knows how many it held.
        let mut share = (weight * reading.failed as f64).max(self.unreadable_share);
        weigh(flow, weight, &mut steps.iter().map(|(place, step)| (*place, step)).collect(), &mut share);
        // A step without a name only serves another.
        let unlisted_seconds =
            steps.iter().filter(|(_, step)| step.name.is_empty()).map(|(_, step)| step.seconds).sum();
        let named = steps.into_iter().map(|(_, step)| step).filter(|step| !step.name.is_empty());
        let operators: Vec<_> = [reading].into_iter().chain(named).collect();
        Summary {
            rows_in,
            rows_out: self.rows_out,
            dropped: operators.iter().map(|step| step.dropped).sum(),
            failed: operators.iter().map(|step| step.failed).sum(),
            seconds: 0.0,
            operators,
            unlisted_seconds,
            failed_share: share.min(1.0),
        }
    }
}
