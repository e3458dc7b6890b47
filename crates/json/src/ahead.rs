//! Finds the fields that steps are going to ask for in all of a block's records at once.
//!
//! Steps ask each record for the same few keys. One walk finds them all in less time than a search for one takes.

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use tamis_core::{ABSENT, Str};

use crate::keys::Head;
use crate::tape::{Tape, token};

const MOST_KEYS: usize = 16;

/// The keys that the records of earlier blocks were asked for. It never changes a result.
#[derive(Clone, Default)]
pub struct Wanted(Arc<Mutex<Vec<Str>>>);

#[derive(Default)]
pub struct Ahead {
    wanted: Option<Wanted>,
    found: OnceLock<Vec<Found>>,
}

struct Found {
    head: u64,
    key: Str,
    /// For each of the block's objects.
    places: Vec<u64>,
}

/// The place of the block's object with this number, which starts at `token`.
#[inline(always)]
pub fn record_place(number: usize, token: usize) -> u64 {
    (number as u64 + 1) << 32 | token as u64
}

#[inline(always)]
fn record_number(place: u64) -> Option<usize> {
    ((place >> 32) as usize).checked_sub(1).filter(|_| place != ABSENT)
}

impl Ahead {
    pub fn new(wanted: &Wanted) -> Self {
        Self { wanted: Some(wanted.clone()), found: OnceLock::new() }
    }

    /// The places of `key`. If they were not looked for, they will be in later blocks.
    #[inline(always)]
    fn places(&self, key: &str) -> Option<&[u64]> {
        let (found, head) = (self.found.get().map_or(&[][..], Vec::as_slice), Head::new(key).bytes);
        match found.iter().find(|it| it.head == head && it.key.len() == key.len() && (key.len() <= 8 || it.key == key))
        {
            Some(found) => return Some(&found.places),
            None if found.len() < MOST_KEYS => self.want(key),
            None => {}
        }
        None
    }

    #[cold]
    fn want(&self, key: &str) {
        let Some(mut keys) = self.wanted.as_ref().map(|wanted| wanted.0.lock()) else { return };
        if keys.len() < MOST_KEYS && keys.iter().all(|known| known != key) {
            keys.push(key.into());
        }
    }
}

impl Tape {
    /// `records` are all the places that [`record_place`] has given.
    pub fn look_ahead(&self, records: &[u64]) {
        let keys = self.ahead.wanted.as_ref().map(|wanted| wanted.0.lock().clone()).unwrap_or_default();
        if !keys.is_empty() {
            let columns = self.walk(records, &Vec::from_iter(&keys));
            let found =
                keys.into_iter().zip(columns).map(|(key, places)| Found { head: Head::new(&key).bytes, key, places });
            self.ahead.found.get_or_init(|| found.collect());
        }
    }

    /// The first token of the field `key`, if the value at `place` is an object that has it.
    #[inline(always)]
    pub fn find_field(&self, place: u64, key: &str) -> Option<usize> {
        if let Some(number) = record_number(place)
            && let Some(places) = self.ahead.places(key)
        {
            return (places[number] != ABSENT).then_some(token(places[number]));
        }
        self.search(token(place), key)
    }

    #[inline(never)]
    fn search(&self, opener: usize, key: &str) -> Option<usize> {
        if self.kind(opener) == b'{' { Some(self.find_key(opener, key)? + 2) } else { None }
    }

    /// As [`Self::walk`], if all are records of the block and all keys were looked for.
    pub fn found_ahead(&self, places: &[u64], keys: &[&Str]) -> Option<Vec<Vec<u64>>> {
        places.iter().all(|&place| record_number(place).is_some()).then_some(())?;
        (keys.len() <= MOST_KEYS).then_some(())?;
        let columns: Vec<_> = keys.iter().map(|key| self.ahead.places(key)).collect();
        let gather = |column: &[u64]| places.iter().map(|&place| column[(place >> 32) as usize - 1]).collect();
        columns.into_iter().map(|column| column.map(gather)).collect()
    }
}
