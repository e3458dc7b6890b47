//! Finds a key in an object on a tape, and tells whether one occurs twice.

use std::collections::HashMap;
use std::hash::BuildHasher;

use foldhash::fast::{FixedState, RandomState};
use hashbrown::HashTable;
use parking_lot::Mutex;

use crate::tape::Tape;

/// Up to this many keys, looking at each is quicker than a table.
const FEW_KEYS: usize = 64;
/// A table of an object's keys costs about as much as this many searches without one.
const FEW_SEARCHES: u32 = 16;

/// The objects with many keys that have been searched. Without them, reading every field of an object by name would
/// take time that grows with the square of their number.
#[derive(Default)]
pub struct WideObjects(Mutex<HashMap<usize, Searched, RandomState>>);

#[derive(Default)]
struct Searched {
    times: u32,
    table: Option<KeyTable>,
}

/// The token of each key's last occurrence.
struct KeyTable {
    tokens: HashTable<u32>,
    hasher: RandomState,
}

impl KeyTable {
    fn new(tape: &Tape, opener: usize) -> Self {
        let (mut tokens, hasher) = (HashTable::with_capacity(tape.members(opener).count()), RandomState::default());
        let text = |&token: &u32| tape.string(token as usize);
        for token in tape.members(opener) {
            let key = tape.string(token);
            tokens
                .entry(hasher.hash_one(&*key), |it| text(it) == key, |it| hasher.hash_one(&*text(it)))
                .insert(token as u32);
        }
        Self { tokens, hasher }
    }

    fn find(&self, tape: &Tape, key: &str) -> Option<usize> {
        self.tokens.find(self.hasher.hash_one(key), |&it| tape.string(it as usize) == key).map(|&it| it as usize)
    }
}

/// The first bytes of a key and its closing quote, which rule most other keys out in one comparison.
struct Head {
    bytes: u64,
    mask: u64,
}

impl Head {
    #[inline(always)]
    fn new(key: &[u8]) -> Self {
        if let Some(first) = key.first_chunk() {
            return Self { bytes: u64::from_le_bytes(*first), mask: u64::MAX };
        }
        let bytes = key.iter().rfold(u64::from(b'"'), |bytes, &byte| bytes << 8 | u64::from(byte));
        Self { bytes, mask: u64::MAX >> (56 - 8 * key.len()) }
    }

    #[inline(always)]
    fn may_start(&self, text: &[u8]) -> bool {
        text.first_chunk::<9>().is_none_or(|[_quote, first @ ..]| u64::from_le_bytes(*first) & self.mask == self.bytes)
    }
}

impl Tape {
    /// The token of `key` in the object at `opener`. The search runs backwards, as the last occurrence counts.
    #[inline(always)]
    pub fn find_key(&self, opener: usize, key: &str) -> Option<usize> {
        let head = Head::new(key.as_bytes());
        let (mut end, mut seen) = (opener + self.span(opener), 0);
        while end > opener + 1 {
            let token = end - 3 - self.span(end - 1);
            if (head.may_start(&self.text[self.start(token)..]) || self.kind(token) != b'"')
                && self.string(token) == key
            {
                return Some(token);
            }
            (end, seen) = (token - 1, seen + 1);
            if seen == FEW_KEYS
                && let Some(found) = self.find_in_table(opener, key)
            {
                return found;
            }
        }
        None
    }

    /// `None` until the object has been searched often enough to earn a table.
    #[cold]
    fn find_in_table(&self, opener: usize, key: &str) -> Option<Option<usize>> {
        let mut objects = self.wide.0.lock();
        let searched = objects.entry(opener).or_default();
        if searched.times < FEW_SEARCHES {
            searched.times += 1;
            return None;
        }
        Some(searched.table.get_or_insert_with(|| KeyTable::new(self, opener)).find(self, key))
    }

    /// How many keys the object at `opener` has, unless one occurs twice.
    pub fn distinct_keys(&self, opener: usize) -> Option<usize> {
        let (mut hashes, mut count) = ([0_u64; 16], 0);
        for token in self.members(opener) {
            if count == FEW_KEYS {
                let count = self.members(opener).count();
                return (KeyTable::new(self, opener).tokens.len() == count).then_some(count);
            }
            let key = self.string(token);
            let hash = FixedState::default().hash_one(&*key) as usize;
            let (word, bit) = (&mut hashes[hash / 64 % 16], 1 << (hash % 64));
            if *word & bit != 0 && self.members(opener).take(count).any(|earlier| self.string(earlier) == key) {
                return None;
            }
            *word |= bit;
            count += 1;
        }
        Some(count)
    }
}
