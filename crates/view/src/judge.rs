//! What would become of each row under other thresholds. Where the run cannot tell, that is unknown.

use std::ops::Range;

use rayon::prelude::*;
use tamis_core::Bounds;
use tamis_plan::recording::card::Fate;
use tamis_plan::recording::layout::Stage;

use crate::Index;

/// The lower and the upper threshold of each statistic.
pub type Thresholds = Vec<[Option<f64>; 2]>;

#[derive(Default)]
pub struct Judgement {
    pub thresholds: Thresholds,
    /// For each row, as [`Index::ends`].
    pub ends: Vec<(Fate, u32)>,
}

/// As a filter decides it.
#[inline]
pub fn passes(value: f64, [min, max]: [Option<f64>; 2], bounds: &Bounds) -> bool {
    let (min, max) = (min.unwrap_or(f64::NEG_INFINITY), max.unwrap_or(f64::INFINITY));
    let on_bound = bounds.closed[0] && value == min || bounds.closed[1] && value == max;
    on_bound || if bounds.reversed { value < min || max < value } else { min < value && value < max }
}

/// A stage under the thresholds that are tried.
struct Trial {
    statistics: Range<usize>,
    /// Whether a row that passed it in the run is sure to pass it now.
    is_no_tighter: bool,
    /// Whether it compares rows, and might now be given others.
    has_other_rows: bool,
    /// Whether it is known to let a row through that it has not seen.
    passes_any: bool,
}

impl Index {
    pub(crate) fn own_thresholds(&self) -> Thresholds {
        self.layout.statistics.iter().map(|it| it.bounds.values).collect()
    }

    fn statistics_of(&self, stage: usize) -> Range<usize> {
        let before = |stage| self.layout.statistics.partition_point(|it| it.stage < stage);
        before(stage)..before(stage + 1)
    }

    /// `None` if the row lacks one of the statistics. With `needs_all`, each of its media must pass.
    #[inline]
    fn verdict(&self, row: usize, statistics: &Range<usize>, thresholds: &Thresholds, needs_all: bool) -> Option<bool> {
        let mut media = 0;
        for number in statistics.clone() {
            media = media.max(self.columns[number].of(row)?.len());
        }
        let medium_passes = |place: usize| {
            statistics.clone().all(|number| {
                let value = self.columns[number].of(row).and_then(|values| values.get(place));
                value.is_none_or(|&value| passes(value, thresholds[number], &self.layout.statistics[number].bounds))
            })
        };
        let needs_all = media == 0 || needs_all || self.layout.statistics[statistics.start].bounds.needs_all;
        Some(if needs_all { (0..media).all(medium_passes) } else { (0..media).any(medium_passes) })
    }

    fn trials(&self, thresholds: &Thresholds) -> Vec<Trial> {
        let (own, keeps_all) = (self.own_thresholds(), self.layout.keeps_all);
        let mut has_dropped = vec![false; self.layout.stages.len()];
        self.ends.iter().filter(|it| it.0 == Fate::Dropped).for_each(|it| has_dropped[it.1 as usize] = true);
        let is_no_tighter = |number: usize| {
            let (mut inner, mut outer) = (own[number], thresholds[number]);
            if self.layout.statistics[number].bounds.reversed {
                std::mem::swap(&mut inner, &mut outer);
            }
            outer[0] <= inner[0] && outer[1].unwrap_or(f64::INFINITY) >= inner[1].unwrap_or(f64::INFINITY)
        };
        let trial = |(number, stage): (usize, &Stage)| {
            let statistics = self.statistics_of(number);
            let is_changed = (0..statistics.start).any(|it| keeps_all || own[it] != thresholds[it]);
            Trial {
                is_no_tighter: !keeps_all && statistics.clone().all(is_no_tighter),
                has_other_rows: stage.compares && is_changed,
                passes_any: !(stage.is_filter || stage.fans_out || stage.compares || has_dropped[number]),
                statistics,
            }
        };
        self.layout.stages.iter().enumerate().map(trial).collect()
    }

    fn end_of(&self, row: usize, trials: &[Trial], thresholds: &Thresholds, own: &Thresholds) -> (Fate, u32) {
        let (fate, last) = self.ends[row];
        for (stage, trial) in (0..).zip(trials) {
            let verdict = |thresholds| {
                (!trial.statistics.is_empty()).then(|| self.verdict(row, &trial.statistics, thresholds, false))?
            };
            let ended = match verdict(thresholds) {
                _ if stage > last && fate != Fate::Kept => (!trial.passes_any).then_some(Fate::Unknown),
                _ if stage == last && fate == Fate::Failed => Some(Fate::Failed),
                _ if stage == last && fate == Fate::Dropped && trial.has_other_rows => Some(Fate::Unknown),
                Some(false) => Some(Fate::Dropped),
                // Unless its statistics were the reason, it stays dropped.
                now if stage == last && fate == Fate::Dropped => {
                    (now.is_none() || verdict(own) != Some(false)).then_some(Fate::Dropped)
                }
                None if !trial.statistics.is_empty() && !trial.is_no_tighter => Some(Fate::Unknown),
                _ => None,
            };
            if let Some(ended) = ended {
                return (ended, stage);
            }
        }
        (Fate::Kept, trials.len() as u32 - 1)
    }

    pub(crate) fn judge(&mut self, thresholds: Thresholds) {
        if self.judgement.thresholds != thresholds || self.judgement.ends.len() != self.ends.len() {
            let (trials, own) = (self.trials(&thresholds), self.own_thresholds());
            let ends = (0..self.ends.len()).into_par_iter().map(|row| self.end_of(row, &trials, &thresholds, &own));
            self.judgement = Judgement { ends: ends.collect(), thresholds };
        }
    }

    /// Tells whether a row has passed every safety filter with all its media, under the run's thresholds and these.
    pub(crate) fn safety(&self) -> impl Fn(usize) -> bool + Sync + '_ {
        let stages = self.layout.stages.iter().enumerate().filter(|(_, stage)| stage.is_safety);
        let stages: Vec<_> = stages.map(|(stage, _)| (stage as u32, self.statistics_of(stage))).collect();
        let own = self.own_thresholds();
        move |row| {
            stages.iter().all(|(stage, statistics)| {
                let (fate, last) = self.ends[row];
                let passes = |thresholds| {
                    let verdict = (!statistics.is_empty()).then(|| self.verdict(row, statistics, thresholds, true));
                    verdict.flatten().unwrap_or(!self.layout.keeps_all)
                };
                (fate == Fate::Kept || last > *stage) && passes(&own) && passes(&self.judgement.thresholds)
            })
        }
    }
}
