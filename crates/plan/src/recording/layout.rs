//! A run's steps and thresholds, as the viewer knows them.

use serde::{Deserialize, Serialize};
use tamis_core::Bounds;

/// The file that holds it, with what else the page says about the run.
pub const FILE: &str = "run.json";
pub const FORMAT: u32 = 1;

/// A step that the summary lists.
#[derive(Default, Deserialize, Serialize)]
pub struct Stage {
    pub name: String,
    /// Its place in the plan. The one that reads has none.
    pub place: Option<usize>,
    pub is_filter: bool,
    pub is_safety: bool,
    pub fans_out: bool,
    /// Whether what it does with a row depends on the other rows.
    pub compares: bool,
}

#[derive(Deserialize, Serialize)]
pub struct Statistic {
    pub stage: usize,
    /// The entry of the recipe's `process` that has its parameters.
    pub entry: Option<usize>,
    pub bounds: Bounds,
}

#[derive(Default, Deserialize, Serialize)]
pub struct Layout {
    /// In the order in which they run.
    pub stages: Vec<Stage>,
    /// In the order of their stages.
    pub statistics: Vec<Statistic>,
    /// By the place in the plan, and last for the step that reads.
    pub stage_of: Vec<usize>,
    pub keeps_all: bool,
    /// Of each fate.
    pub most_cards: u64,
}

impl Layout {
    /// Whether a later step measures this statistic again, or makes new rows, which do not have it.
    pub(crate) fn loses(&self, number: usize) -> bool {
        let Statistic { stage, bounds, .. } = &self.statistics[number];
        self.stages[stage + 1..].iter().any(|later| later.fans_out)
            || self.statistics[number + 1..].iter().any(|later| later.bounds.statistic == bounds.statistic)
    }
}
