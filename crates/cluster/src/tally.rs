//! Adds up what the legs have done, and lists the workers' rejects.

use std::collections::BTreeMap;

use tamis_core::Result;
use tamis_engine::{Counts, Job, Progress};

use crate::Depot;
use crate::merge::place_of;
use crate::part::Trailer;

#[derive(Default)]
pub struct Tally {
    pub counts: Counts,
    /// The share of the job that is done.
    pub done: f64,
}

impl Tally {
    pub fn progress(&self) -> Progress {
        let inputs = self.done * self.counts.reading.rows_in as f64;
        Progress { done: self.done, inputs, rows_out: 0, rejects: self.counts.rejects() }
    }

    /// Takes in all parts of a leg.
    pub fn add_parts<'a>(&mut self, parts: impl Iterator<Item = &'a u128>, depot: &Depot, job: &mut Job) -> Result<()> {
        // Where only each step's first dropped rows are listed, any bucket of a shuffle may have some of them.
        let mut first = BTreeMap::<usize, BTreeMap<_, _>>::new();
        let mut arrivals = 0..;
        for &part in parts {
            let trailer = Trailer::read(part, depot)?;
            self.counts.add(&trailer.counts());
            for ((step, reject), arrival) in trailer.rejects(depot)?.zip(&mut arrivals) {
                let Some(first) = step.filter(|_| job.drops_to_list < u64::MAX).map(|it| first.entry(it).or_default())
                else {
                    job.rejects.write(reject)?;
                    continue;
                };
                first.insert((place_of(&reject.id), arrival), reject);
                (first.len() as u64 > job.drops_to_list).then(|| first.pop_last());
            }
        }
        first.into_values().flat_map(BTreeMap::into_values).try_for_each(|reject| job.rejects.write(reject))
    }
}
