//! Aggregates that make a list from a list, either of which may lie on disk.

use std::sync::Arc;

use tamis_core::{Context, Result, RowId, Str, Value};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::items;
use crate::field::{Field, literal};
use crate::store::{Budget, Codec, Identities, ListBuilder, Ranking, SortKey, Table, hash};

pub enum Selection {
    /// Python's `[:end]`.
    Before(i64),
    /// The last so many; or, if negative, all but the first so many.
    Last(i64),
    Sample {
        rate: f64,
        seed: u64,
    },
    Sorted {
        field: Str,
        descending: bool,
    },
    Distinct(Field),
    Values {
        field: Field,
        keep_empty: bool,
    },
}

impl Selection {
    pub fn apply(&self, list: &Value, row: &RowId, budget: &Arc<Budget>, cx: &Context) -> Result<Value> {
        let (items, length) = items(list)?;
        let mut items = items.map(|item| cx.check_stop().and(item));
        // Each thread may be at a list of its own.
        let allowance = || budget.share() / cx.threads();
        let how_many =
            |count: i64| if count < 0 { length.saturating_add_signed(count as isize) } else { count as usize };
        let mut result = ListBuilder::default();
        let mut keep = |item| result.push(budget, item);
        match self {
            Self::Before(end) => items.take(how_many(*end)).try_for_each(|item| keep(item?))?,
            Self::Last(count) => {
                items.skip(length.saturating_sub(how_many(*count))).try_for_each(|item| keep(item?))?
            }
            Self::Sample { rate, seed } => {
                let mut random = fastrand::Rng::with_seed(xxh3_64_with_seed(row.stable().as_bytes(), *seed));
                items.filter(|item| item.is_err() || random.f64() < *rate).try_for_each(|item| keep(item?))?;
            }
            Self::Sorted { field, descending } => {
                let (codec, mut bytes) = (Arc::new(Codec::local()), Vec::new());
                let mut ranking = Ranking::new(budget, allowance(), *descending);
                for item in items {
                    let item = item?;
                    bytes.clear();
                    let (key, key_end) =
                        (SortKey::write(&*literal(&item, field)?, *descending, &mut bytes)?, bytes.len());
                    codec.encode(&item, &mut bytes)?;
                    ranking.push(key, &bytes[..key_end], &bytes[key_end..])?;
                }
                let mut sorted = ranking.finish(cx)?;
                result = ListBuilder::of(&codec);
                while let Some((_, item)) = sorted.peek() {
                    result.push_encoded(budget, item)?;
                    sorted.advance()?;
                }
            }
            Self::Distinct(field) => {
                let (identities, mut seen, mut key) =
                    (Identities::default(), Table::new(budget, allowance()), Vec::new());
                for item in items {
                    let value = field.of(&item?)?.into_owned();
                    key.clear();
                    identities.write(&value, &mut key);
                    if seen.add(hash(&key), &key)? {
                        keep(value)?;
                    }
                }
            }
            Self::Values { field, keep_empty } => items.try_for_each(|item| {
                let value = field.of(&item?)?.into_owned();
                if *keep_empty || value.is_truthy() { keep(value) } else { Ok(()) }
            })?,
        }
        result.finish(budget)
    }
}
