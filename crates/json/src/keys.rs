//! Finds a key in an object on a tape, and tells whether one occurs twice.

use std::collections::{HashMap, HashSet};
use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use parking_lot::Mutex;

use crate::strings::{Part, unescape};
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
        self.tokens.find(self.hasher.hash_one(key), |&it| tape.is_string(it as usize, key)).map(|&it| it as usize)
    }
}

/// The first bytes of a key and its closing quote, which rule most other keys out in one comparison.
#[derive(Clone, Copy)]
pub struct Head {
    pub bytes: u64,
    pub mask: u64,
}

impl Head {
    #[inline(always)]
    pub fn new(key: &str) -> Self {
        let half = |bytes: &[u8; 4]| u64::from(u32::from_le_bytes(*bytes));
        let (key, bits) = (&key.as_bytes()[..key.len().min(8)], 8 * key.len().min(8) as u32);
        let bytes = match key.first_chunk().zip(key.last_chunk()) {
            Some((first, last)) => half(first) | half(last) << (bits - 32),
            None => key.iter().rfold(0, |bytes, &byte| bytes << 8 | u64::from(byte)),
        };
        Self { bytes: bytes | u64::from(b'"').unbounded_shl(bits), mask: !u64::MAX.unbounded_shl(bits + 8) }
    }

    #[inline(always)]
    fn may_start(&self, eight: Option<&[u8]>) -> bool {
        eight.and_then(|it| it.first_chunk()).is_none_or(|&it| u64::from_le_bytes(it) & self.mask == self.bytes)
    }
}

impl Tape {
    /// The token of `key` in the object at `opener`. The search runs backwards, as the last occurrence counts.
    #[inline(always)]
    pub fn find_key(&self, opener: usize, key: &str) -> Option<usize> {
        let head = Head::new(key);
        let (mut end, mut seen) = (opener + self.span(opener), 0);
        while end > opener + 1 {
            let token = end - 3 - self.span(end - 1);
            let (start, is_plain) = (self.start(token), self.kind(token) == b'"');
            if head.may_start(self.text.get(start + 1..start + 9)) || !is_plain {
                // The head of a short key is all of it, unless it reaches into the next tokens.
                let is_all =
                    key.len() < 8 && self.start(token + 1) == start + key.len() + 2 && start + 9 <= self.text.len();
                if is_plain && is_all || self.is_string(token, key) {
                    return Some(token);
                }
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

    #[inline(never)]
    fn is_string(&self, token: usize, text: &str) -> bool {
        if self.kind(token) == b'"' {
            return self.spelled_string(token) == text;
        }
        let mut rest = Some(text);
        unescape(self.spelled_string(token), |part| {
            rest = rest.and_then(|rest| match part {
                Part::Plain(plain) => rest.strip_prefix(plain),
                Part::Escaped(letter) => rest.strip_prefix(letter),
            });
        });
        rest == Some("")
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
        let (mut hashes, mut count) = ([0_u64; 32], 0);
        for token in self.members(opener) {
            if count == FEW_KEYS {
                return self.many_distinct_keys(opener);
            }
            let hash = (self.fingerprint(token).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 53) as usize;
            let (word, bit) = (&mut hashes[hash / 64], 1 << (hash % 64));
            if *word & bit != 0 && self.is_repeated(opener, token) {
                return None;
            }
            *word |= bit;
            count += 1;
        }
        Some(count)
    }

    fn many_distinct_keys(&self, opener: usize) -> Option<usize> {
        let count = self.members(opener).count();
        let mut prints = HashSet::with_capacity_and_hasher(count, RandomState::default());
        let all_differ = self.members(opener).all(|token| prints.insert(self.fingerprint(token)));
        (all_differ || KeyTable::new(self, opener).tokens.len() == count).then_some(count)
    }

    #[inline(never)]
    fn is_repeated(&self, opener: usize, token: usize) -> bool {
        let key = self.string(token);
        self.members(opener).take_while(|&it| it < token).any(|earlier| self.is_string(earlier, &key))
    }

    /// Equal keys have equal fingerprints, however they are spelled.
    #[inline(always)]
    fn fingerprint(&self, token: usize) -> u64 {
        match fingerprint(&self.text, self.start(token), self.start(token + 1)) {
            Some(print) if self.kind(token) == b'"' => print,
            _ => self.respelled_fingerprint(token),
        }
    }

    #[inline(never)]
    fn respelled_fingerprint(&self, token: usize) -> u64 {
        let padded = ["        \"", &self.string(token), "\"        "].concat();
        fingerprint(padded.as_bytes(), 8, padded.len() - 8).expect("padded")
    }
}

/// Mixes the first and last eight bytes of a quoted key, unless a space follows it or it is near an end of `text`.
#[inline(always)]
fn fingerprint(text: &[u8], start: usize, end: usize) -> Option<u64> {
    let (first, last) = (*text.get(start..start + 8)?.first_chunk()?, *text.get(..end)?.last_chunk()?);
    let excess = 8 * 8_usize.saturating_sub(end - start) as u32;
    let (head, tail) = (u64::from_le_bytes(first) << excess, u64::from_le_bytes(last) >> excess);
    (last[7] == b'"').then(|| head.rotate_left(29).wrapping_add(tail))
}
