//! An exact map from bytes to bytes, of any size.

use std::sync::Arc;

use tamis_core::Result;

use super::index::Index;
use super::{Budget, Tape};

/// So much is in the processor's cache anyway.
const CACHED_BYTES: usize = 1 << 20;

pub struct Table {
    budget: Arc<Budget>,
    /// What of its allowance the entries may take.
    for_entries: usize,
    entries: Tape,
    index: Index,
}

impl Table {
    pub fn new(budget: &Arc<Budget>, allowance: usize) -> Self {
        let for_entries = allowance / 3;
        Self { budget: budget.clone(), for_entries, entries: Tape::default(), index: Index::new(for_entries * 2) }
    }

    /// Every entry that was inserted, the replaced ones too.
    pub fn entries(&self) -> &Tape {
        &self.entries
    }

    /// The memory that it takes before it has spilled.
    pub fn held(&self) -> usize {
        self.entries.held() + self.index.held()
    }

    #[inline]
    pub fn prefetch(&self, hash: u64) {
        self.index.prefetch(hash);
    }

    /// Asks for the entry too, some time after `prefetch`.
    #[inline]
    pub fn prefetch_entry(&self, hash: u64) {
        if self.entries.held() > CACHED_BYTES && !self.entries.has_spilled() {
            self.index.likely(hash).into_iter().for_each(|place| self.entries.prefetch_held(place));
        }
    }

    /// What `read` makes of the place and the value of the latest entry for `key`.
    #[inline]
    pub fn find<T>(&self, hash: u64, key: &[u8], read: impl Fn(u64, &[u8]) -> T) -> Result<Option<T>> {
        self.index.find(hash, |place| {
            let mut buffer = Vec::new();
            let (known, value) = self.entries.get(place, &mut buffer)?;
            Ok((known == key).then(|| read(place, value)))
        })
    }

    /// The place of the latest entry for `key`.
    #[inline]
    pub fn place_of(&self, hash: u64, key: &[u8]) -> Result<Option<u64>> {
        self.find(hash, key, |place, _| place)
    }

    /// `replaced` is what [`Table::place_of`] gives for the key.
    #[inline]
    pub fn insert(&mut self, hash: u64, key: &[u8], value: &[u8], replaced: Option<u64>) -> Result<()> {
        let place = self.entries.push(&self.budget, key, value);
        self.entries.shrink_to(&self.budget, self.for_entries)?;
        self.index.insert(&self.budget, hash, place, replaced)
    }

    /// Adds `key` if it is new, and says whether it was.
    #[inline]
    pub fn add(&mut self, hash: u64, key: &[u8]) -> Result<bool> {
        let is_new = self.place_of(hash, key)?.is_none();
        if is_new {
            self.insert(hash, key, &[], None)?;
        }
        Ok(is_new)
    }
}
