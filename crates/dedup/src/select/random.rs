//! A seeded sample of the rows.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tamis_core::{Build, Config, Context, Operator, Result};
use tamis_spill::{Budget, Sorted, Sorter};

use super::permutation::permutation;
use super::{Choice, how_many, keeping_all, require_share, selector};

/// Keeps a random sample of the rows, in random order.
///
/// The same rows and seed give the same sample. If all rows are wanted, they keep their order, and none is repeated.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct Random {
    /// The share of the rows to keep, rounded down.
    select_ratio: Option<f64>,
    /// The most rows to keep.
    select_num: Option<usize>,
    /// Another seed gives another sample.
    seed: u64,
}

impl Default for Random {
    fn default() -> Self {
        Self { select_ratio: None, select_num: None, seed: 42 }
    }
}

impl Config for Random {
    fn build(self, build: &mut Build) -> Box<dyn Operator> {
        require_share(self.select_ratio, "select_ratio", build);
        build.require(self.select_num != Some(0), "select_num", "at least 1");
        match (self.select_ratio, self.select_num) {
            (None, None) => keeping_all("`select_ratio` or `select_num`", build),
            _ => selector(self, build),
        }
    }
}

impl Choice for Random {
    fn choose(&self, mut tickets: Sorted, rows: usize, budget: &Arc<Budget>, cx: &Context) -> Result<(Sorted, usize)> {
        let count = how_many(self.select_ratio, self.select_num, rows);
        if count == rows {
            return Ok((tickets, count));
        }
        let sorter = || Sorter::new(budget, budget.share() / 8);
        let (mut ranks, mut shuffled) = (sorter(), sorter());
        for (row, rank) in permutation(rows as u32, self.seed).into_iter().zip(0..count as u32) {
            ranks.push(&row.to_be_bytes(), &rank.to_be_bytes())?;
        }
        let mut ranks = ranks.finish(cx)?;
        while let Some(((row, rank), (_, ticket))) = ranks.peek().zip(tickets.peek()) {
            if ticket.starts_with(row) {
                shuffled.push(rank, ticket)?;
                ranks.advance()?;
            }
            tickets.advance()?;
        }
        Ok((shuffled.finish(cx)?, count))
    }
}
