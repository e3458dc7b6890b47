//! Filters that go by where a record stands, not by what it holds.

use std::ops::Range;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use tamis_core::{Build, Context, Effects, Error, Flow, Function, Operator, Outcome, Processor, Registry, Result};
use tamis_core::{Row, RowId, parameters};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Test;

const NOT_DRAWN: &str = "it was not drawn";

pub fn register(registry: &mut Registry) {
    crate::processors!(registry, ["filter"]: TakeN, SkipN, Limit, Sample);
}

parameters! {
    /// Keeps the first records. The loader still reads the rest; `--limit` stops it.
    struct TakeN {
        /// How many.
        n: i64 = 10,
    }

    /// Drops the first records.
    struct SkipN {
        /// How many.
        n: i64 = 0,
    }

    /// Keeps a stretch of records: `Limit(n)`, or `Limit(skip, n)`.
    struct Limit {
        /// How many to drop first. Without an `n` above zero, it is how many to keep.
        skip: i64 = 0,
        /// How many to keep.
        n: Option<i64>,
    }

    /// Keeps each record by chance.
    struct Sample {
        /// The chance, from 0 to 1.
        rate: f64 = 0.1,
        /// With a seed, every run on the same files keeps the same records, on any number of cores.
        seed: Option<i64>,
    }
}

/// A test of each record's place, counted from 0.
fn by_place(reason: &'static str, keeps: impl Fn(i64) -> bool + Send + Sync + 'static) -> Test {
    let seen = AtomicI64::new(0);
    Test { effects: Effects::STATE, ..Test::reading(reason, move |_| Ok(keeps(seen.fetch_add(1, Relaxed)))) }
}

fn stretch(build: &mut Build, kept: Range<i64>) -> Result<Flow> {
    build.step(by_place("it is outside the records to keep", move |place| kept.contains(&place)))
}

impl Processor for TakeN {
    fn build(self, build: &mut Build) -> Result<Flow> {
        stretch(build, 0..self.n)
    }
}

impl Processor for SkipN {
    fn build(self, build: &mut Build) -> Result<Flow> {
        stretch(build, self.n..i64::MAX)
    }
}

impl Processor for Limit {
    fn build(self, build: &mut Build) -> Result<Flow> {
        let skip = self.skip.max(0);
        stretch(build, self.n.filter(|&n| n > 0).map_or(0..skip, |n| skip..skip.saturating_add(n)))
    }
}

impl Processor for Sample {
    fn build(self, build: &mut Build) -> Result<Flow> {
        let rate = self.rate;
        if !(0.0..=1.0).contains(&rate) {
            return Err(Error::usage(format!("`rate` must be from 0 to 1, not {rate}")).hint("a tenth is 0.1"));
        }
        match self.seed {
            Some(seed) => build.step(Seeded { rate, seed: seed as u64 }),
            None => build.step(Test::reading(NOT_DRAWN, move |_| Ok(fastrand::f64() < rate))),
        }
    }
}

#[derive(Clone, Copy)]
struct Seeded {
    rate: f64,
    seed: u64,
}

fn mix(hash: u64, number: u64) -> u64 {
    xxh3_64_with_seed(&number.to_le_bytes(), hash)
}

impl Seeded {
    fn hash(self, id: &RowId) -> u64 {
        let row = mix(xxh3_64_with_seed(id.split.name.as_bytes(), self.seed), id.ordinal);
        id.lineage.iter().fold(row, |hash, &child| mix(hash, child.into()))
    }

    fn draws(self, hash: u64) -> bool {
        ((hash >> 11) as f64) < self.rate * (1u64 << 53) as f64
    }
}

impl Operator for Seeded {
    fn process(&self, row: &mut Row, _: &Context) -> Result<Outcome> {
        Ok(if self.draws(self.hash(&row.id)) { Outcome::Keep } else { Outcome::Drop(NOT_DRAWN.into()) })
    }

    /// A function sees no row's id, so it counts its calls.
    fn predicate(&self) -> Option<Function> {
        let (sample, start) = (*self, mix(0, self.seed));
        by_place(NOT_DRAWN, move |place| sample.draws(mix(start, place as u64))).predicate()
    }
}
