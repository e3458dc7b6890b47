//! What users' code gave for each row, kept until the job has finished. Such code may depend on anything, so no other
//! job is given its results.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use tamis_core::{Build, Result, Results, Row, Value, key_of};
use tamis_spill::Codec;

use crate::Database;
use crate::relied::List;

/// This many rows are always noted. After them, only work that takes ten times as long as noting it.
const FIRST_ROWS: usize = 5000;
const COST_OF_A_ROW: Duration = Duration::from_micros(5);
const COST_OF_A_WRITE: Duration = Duration::from_micros(50);

#[derive(Default)]
pub struct Notes {
    /// With whether an earlier run has written it.
    database: OnceLock<(Arc<Database>, bool)>,
    looked_up: OnceLock<Arc<List>>,
    rows: AtomicUsize,
}

impl Notes {
    /// They are off until the plan runs as a job that can be resumed.
    pub fn of(build: &mut Build) -> Arc<Self> {
        build.shared.get_or(Self::default)
    }

    pub(crate) fn open(&self, database: Arc<Database>, looked_up: Arc<List>) {
        self.looked_up.get_or_init(|| looked_up);
        self.database.get_or_init(|| (database.clone(), database.path().exists()));
    }

    pub fn has_earlier(&self) -> bool {
        self.database.get().is_some_and(|(_, has_earlier)| *has_earlier)
    }

    /// Whether to note rows that `took` this long together.
    pub fn wants(&self, rows: usize, took: Duration) -> bool {
        let is_slow = took > 10 * (COST_OF_A_WRITE + COST_OF_A_ROW * rows as u32);
        self.database.get().is_some() && (is_slow || self.rows.fetch_add(rows, Relaxed) < FIRST_ROWS)
    }

    /// `step` tells the plan's steps apart, and `more` is whatever else the result depends on.
    pub fn key(step: usize, row: &Row, more: u128) -> Result<u128> {
        let (codec, mut bytes) = (Codec::default(), Vec::new());
        codec.encode(&row.value, &mut bytes)?;
        let describe = |value: &Value| match value {
            Value::Media(media) => media.identity(),
            other => other.repr().to_string(),
        };
        let aside: Vec<_> = codec.into_aside().iter().map(describe).collect();
        Ok(key_of(&(step, row.id.stable(), more, bytes, aside)))
    }

    pub fn get(&self, key: u128) -> Result<Option<Value>> {
        let Some((database, true)) = self.database.get() else { return Ok(None) };
        database.get(key)?.map(|bytes| Codec::default().decode(&mut &bytes[..])).transpose()
    }

    /// Passes over the results that are more than plain data.
    pub fn put(&self, results: impl IntoIterator<Item = (u128, Value)>) -> Result<()> {
        let mut encoded = Vec::new();
        for (key, result) in results {
            let (codec, mut bytes) = (Codec::default(), Vec::new());
            codec.encode(&result, &mut bytes)?;
            encoded.extend(codec.into_aside().is_empty().then_some((key, bytes)));
        }
        self.looked_up.get().map_or(Ok(()), |list| list.update())?;
        self.database.get().filter(|_| !encoded.is_empty()).map_or(Ok(()), |(database, _)| database.put(&encoded))
    }
}
