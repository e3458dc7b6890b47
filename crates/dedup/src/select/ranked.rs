//! The rows at the top, or in a range, of the order of a field.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tamis_core::{Build, Config, Context, Error, Operator, Result, Row, Type, Value};
use tamis_spill::{Budget, SortKey, Sorted, Sorter};

use super::{Choice, how_many, keeping_all, require_share, selector};

/// Keeps the rows with the largest or the smallest values of a field, in that order.
///
/// Of equal values, the earlier row comes first. Rows without a value come last.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct Top {
    /// The field, or a path with dots such as `__dj__stats__.text_len`. A list at the end of a path counts as its mean.
    field_key: String,
    /// The share of the rows to keep, rounded down.
    top_ratio: Option<f64>,
    /// The most rows to keep.
    topk: Option<usize>,
    /// Whether the largest values are kept, and not the smallest.
    reverse: bool,
}

impl Default for Top {
    fn default() -> Self {
        Self { field_key: String::new(), top_ratio: None, topk: None, reverse: true }
    }
}

/// Keeps the rows between two ranks, counted from the smallest value of a field. They come out largest first.
///
/// It needs a bound on each side. Of a percentile and a rank, the tighter holds. Rows without a value rank lowest.
#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct Between {
    /// The field, or a path with dots such as `__dj__stats__.text_len`. A list counts as its mean.
    field_key: String,
    /// The share of the rows that is left out at the bottom, from 0 to 1.
    lower_percentile: Option<f64>,
    /// The share of the rows above which all are left out, from 0 to 1.
    upper_percentile: Option<f64>,
    /// The number of rows that are left out at the bottom.
    lower_rank: Option<usize>,
    /// The number of rows above which all are left out.
    upper_rank: Option<usize>,
}

/// A field of that very name comes before a path.
fn field(row: &Row, key: &str) -> Value {
    let found = row.value.field(key).or_else(|| row.value.at(&key.split('.').collect::<Vec<_>>()));
    found.map(|value| value.resolved().into_owned()).unwrap_or_default()
}

/// The sum and the count of the numbers in nested lists.
fn total(value: &Value) -> Option<(f64, f64)> {
    match value {
        Value::List(items) | Value::Tuple(items) => {
            items.iter().try_fold((0.0, 0.0), |(sum, count), item| total(item).map(|it| (sum + it.0, count + it.1)))
        }
        Value::Bool(flag) => Some((f64::from(*flag), 1.0)),
        Value::BigInt(whole) => Some((whole.to_string().parse().ok()?, 1.0)),
        _ => Some((value.as_f64()?, 1.0)),
    }
}

fn number(value: &Value) -> Option<f64> {
    let number =
        value.as_str().map_or_else(|| total(value).map(|(sum, count)| sum / count), |it| it.trim().parse().ok());
    number.filter(|number| !number.is_nan())
}

fn no_values(key: &str) -> Result<()> {
    Err(Error::run(format!("no row has a value to rank by in `{key}`"))
        .hint("check `field_key`; a filter's statistic is `__dj__stats__.` and its name"))
}

impl Config for Top {
    fn build(self, build: &mut Build) -> Box<dyn Operator> {
        require_share(self.top_ratio, "top_ratio", build);
        build.require(self.topk != Some(0), "topk", "at least 1");
        match (self.top_ratio.filter(|&ratio| ratio > 0.0), self.topk) {
            _ if self.field_key.is_empty() => keeping_all("`field_key`", build),
            (None, None) => keeping_all("`topk` or a `top_ratio` above 0", build),
            _ => selector(self, build),
        }
    }
}

impl Choice for Top {
    fn key(&self, row: &Row, out: &mut Vec<u8>) -> Result<bool> {
        let value = field(row, &self.field_key);
        // A column of text or of lists is sorted as it is, but a CSV file has its numbers as text.
        let is_itself = match value.type_of() {
            Type::Int => true,
            Type::Str if value.as_str() == Some("") || number(&value).is_some() => false,
            _ => !self.field_key.contains('.'),
        };
        match SortKey::write(&if is_itself { value } else { number(&value).into() }, self.reverse, out)? {
            SortKey::Foreign(_) => Err(Error::row(format!("`{}` is a Python value", self.field_key))
                .hint("rank by a number, text, or a list of them")),
            key => Ok(!matches!(key, SortKey::Nothing)),
        }
    }

    fn choose(&self, tickets: Sorted, rows: usize, _: &Arc<Budget>, _: &Context) -> Result<(Sorted, usize)> {
        Ok((tickets, how_many(self.top_ratio, self.topk, rows)))
    }

    fn without_values(&self) -> Result<()> {
        no_values(&self.field_key)
    }
}

impl Config for Between {
    fn build(self, build: &mut Build) -> Box<dyn Operator> {
        require_share(self.lower_percentile, "lower_percentile", build);
        require_share(self.upper_percentile, "upper_percentile", build);
        match self {
            _ if self.field_key.is_empty() => keeping_all("`field_key`", build),
            Self { lower_percentile: None, lower_rank: None, .. } => {
                keeping_all("a lower bound, such as `lower_percentile: 0`", build)
            }
            Self { upper_percentile: None, upper_rank: None, .. } => {
                keeping_all("an upper bound, such as `upper_percentile: 1`", build)
            }
            _ => selector(self, build),
        }
    }
}

impl Choice for Between {
    fn key(&self, row: &Row, out: &mut Vec<u8>) -> Result<bool> {
        let number = number(&field(row, &self.field_key));
        SortKey::write(&number.unwrap_or(f64::NEG_INFINITY).into(), false, out).map(|_| number.is_some())
    }

    /// Of those below the upper bound it takes the largest, so that at both bounds the earlier of equal rows stay.
    fn choose(&self, mut tickets: Sorted, rows: usize, budget: &Arc<Budget>, cx: &Context) -> Result<(Sorted, usize)> {
        if rows == 1 {
            return Ok((tickets, rows));
        }
        let rank = |share: f64| (share * rows as f64) as usize;
        let lower = self.lower_percentile.map_or(0, rank).max(self.lower_rank.unwrap_or(0));
        let upper = self.upper_percentile.map_or(rows, rank).min(self.upper_rank.unwrap_or(rows));
        let mut falling = Sorter::new(budget, budget.share() / 4);
        for _ in 0..upper {
            let (key, ticket) = tickets.peek().expect("it has so many");
            falling.push(&key.iter().map(|byte| !byte).collect::<Vec<_>>(), ticket)?;
            tickets.advance()?;
        }
        Ok((falling.finish(cx)?, upper.saturating_sub(lower)))
    }

    fn without_values(&self) -> Result<()> {
        no_values(&self.field_key)
    }
}
