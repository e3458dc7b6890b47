//! How a statistic's values are spread, by what becomes of their rows.

use serde::Serialize;
use tamis_plan::recording::card::Fate;

use crate::Index;

const MOST_BINS: usize = 48;
const FEWEST_BINS: usize = 16;
/// The range is taken from so many values, less the outermost, which count in the first bin and the last.
const SAMPLED: usize = 20_000;
const OUTLIERS: f64 = 0.002;

#[derive(Serialize)]
pub struct Histogram {
    /// One more than there are bins. They are not evenly spaced if most values are small and some are large.
    edges: Vec<f64>,
    /// By bin, in the order of [`Fate`].
    counts: Vec<[u32; 4]>,
    /// The rows that have no value.
    unmeasured: usize,
}

/// Bins that are even in `ln(x - low + knee)`, or in `x` without a knee.
struct Scale {
    low: f64,
    high: f64,
    knee: Option<f64>,
    bins: usize,
}

impl Scale {
    fn of(values: &[f64], thresholds: [Option<f64>; 2], is_whole: bool) -> Self {
        let mut sample: Vec<_> = values.iter().step_by(values.len() / SAMPLED + 1).copied().collect();
        sample.sort_unstable_by(f64::total_cmp);
        let at = |share: f64| sample.get(((sample.len().max(1) - 1) as f64 * share).round() as usize).copied();
        let (mut low, mut high) = (at(OUTLIERS).unwrap_or(0.0), at(1.0 - OUTLIERS).unwrap_or(1.0));
        let reach = 2.0 * (high - low).max(high.abs());
        for near in thresholds.into_iter().flatten() {
            (low, high) =
                if low - reach <= near && near <= high + reach { (low.min(near), high.max(near)) } else { (low, high) };
        }
        let mut bins = (2 * values.len().isqrt()).clamp(FEWEST_BINS, MOST_BINS);
        let middle = at(0.5).unwrap_or(low) - low;
        let knee = (high - low > 6.0 * middle && high > low).then(|| (middle / 2.0).max((high - low) / 500.0));
        if is_whole && (knee.is_none() || high - low < MOST_BINS as f64) {
            // Each bin holds as many whole numbers as the others.
            let width = ((high + 1.0 - low) / MOST_BINS as f64).ceil();
            bins = (((high + 1.0 - low) / width).ceil() as usize).clamp(1, MOST_BINS);
            return Self { low, high: low + width * bins as f64, knee: None, bins };
        }
        let margin = if high > low { (high - low) / 200.0 } else { high.abs().max(1.0) };
        Self { low, high: high + margin, knee, bins }
    }

    fn edges(&self) -> Vec<f64> {
        let span = self.high - self.low;
        let above = |share: f64| self.knee.map_or(span * share, |knee| knee * ((span / knee).ln_1p() * share).exp_m1());
        (0..=self.bins).map(|bin| self.low + above(bin as f64 / self.bins as f64)).collect()
    }
}

impl Index {
    pub(crate) fn histogram(&self, number: usize) -> Histogram {
        let (column, bounds) = (&self.columns[number], &self.layout.statistics[number].bounds);
        let edges = Scale::of(&column.values, bounds.values, bounds.whole).edges();
        let (mut counts, mut unmeasured) = (vec![[0; 4]; edges.len() - 1], 0);
        let inner = &edges[1..edges.len() - 1];
        for (row, &(fate, _)) in self.judgement.ends.iter().enumerate() {
            let values = column.of(row);
            unmeasured += usize::from(values.is_none() && fate != Fate::Failed);
            for value in values.unwrap_or_default() {
                counts[inner.partition_point(|edge| edge <= value)][fate as usize] += 1;
            }
        }
        Histogram { edges, counts, unmeasured }
    }
}
