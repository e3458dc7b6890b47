//! Python's `dict`: keys of any type, in the order in which they were first set.

use std::hash::BuildHasher;
use std::sync::LazyLock;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::{Str, Value};

/// Up to this many keys, looking at each is quicker than hashing.
const SCANNED: usize = 24;

static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::default);

/// What a map can be searched by.
pub trait Key {
    fn is(&self, key: &Value) -> bool;

    fn hashed(&self) -> u64;
}

impl Key for str {
    #[inline]
    fn is(&self, key: &Value) -> bool {
        matches!(key, Value::Str(key) if key.as_str() == self)
    }

    #[inline]
    fn hashed(&self) -> u64 {
        HASHER.hash_one(self)
    }
}

macro_rules! text_key {
    ($($type:ty),*) => {$(
        impl Key for $type {
            #[inline]
            fn is(&self, key: &Value) -> bool {
                self.as_str().is(key)
            }

            #[inline]
            fn hashed(&self) -> u64 {
                self.as_str().hashed()
            }
        }
    )*};
}

text_key!(Str, String);

impl Key for Value {
    #[inline]
    fn is(&self, key: &Value) -> bool {
        match self {
            Value::Str(text) => text.is(key),
            other => other.matches(key),
        }
    }

    #[inline]
    fn hashed(&self) -> u64 {
        HASHER.hash_one(self)
    }
}

/// No key is lazy.
#[derive(Clone, Debug, Default)]
pub struct Map {
    entries: Vec<(Value, Value)>,
    /// Places in `entries`, once there are many.
    index: Option<Box<HashTable<u32>>>,
}

impl Map {
    /// Room in a new record for the fields that later steps tend to add.
    pub const SPARE_FIELDS: usize = 3;

    pub fn new() -> Self {
        Self::default()
    }

    #[inline]
    pub fn with_capacity(keys: usize) -> Self {
        Self { entries: Vec::with_capacity(keys), index: None }
    }

    /// From entries whose keys are known to differ and not to be lazy.
    #[inline]
    pub fn from_distinct(entries: Vec<(Value, Value)>) -> Self {
        let mut map = Self { entries, index: None };
        if map.len() > SCANNED {
            map.build_index();
        }
        map
    }

    fn build_index(&mut self) {
        let (mut index, entries) = (HashTable::with_capacity(self.entries.capacity()), &self.entries);
        for (place, (key, _)) in (0..).zip(entries) {
            index.insert_unique(key.hashed(), place, |&place: &u32| entries[place as usize].0.hashed());
        }
        self.index = Some(Box::new(index));
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    #[inline]
    pub fn entries(&self) -> &[(Value, Value)] {
        &self.entries
    }

    #[inline]
    pub fn place_of(&self, key: &(impl Key + ?Sized)) -> Option<usize> {
        match &self.index {
            None => self.entries.iter().position(|(known, _)| key.is(known)),
            Some(index) => {
                index.find(key.hashed(), |&place| key.is(&self.entries[place as usize].0)).map(|&place| place as usize)
            }
        }
    }

    #[inline]
    pub fn contains_key(&self, key: &(impl Key + ?Sized)) -> bool {
        self.place_of(key).is_some()
    }

    #[inline]
    pub fn get(&self, key: &(impl Key + ?Sized)) -> Option<&Value> {
        self.place_of(key).map(|place| &self.entries[place].1)
    }

    #[inline]
    pub fn get_mut(&mut self, key: &(impl Key + ?Sized)) -> Option<&mut Value> {
        self.place_of(key).map(|place| &mut self.entries[place].1)
    }

    /// The value at `key`, which is added as null if it is absent.
    #[inline]
    pub fn entry(&mut self, key: impl Into<Value>) -> &mut Value {
        let key = key.into();
        let place = self.place_of(&key).unwrap_or_else(|| {
            self.push(key, Value::Null);
            self.len() - 1
        });
        &mut self.entries[place].1
    }

    /// A key that is there keeps its place, and a new one goes last.
    #[inline]
    pub fn insert(&mut self, key: impl Into<Value>, value: impl Into<Value>) {
        *self.entry(key) = value.into();
    }

    /// Adds a key that is known to be absent.
    #[inline]
    pub fn push(&mut self, key: Value, value: Value) {
        let key = if matches!(key, Value::Str(_)) { key } else { key.resolved().into_owned() };
        self.entries.push((key, value));
        let (entries, last) = (&self.entries, self.entries.len() - 1);
        let hash = |&place: &u32| entries[place as usize].0.hashed();
        match &mut self.index {
            Some(index) => drop(index.insert_unique(hash(&(last as u32)), last as u32, hash)),
            None if last >= SCANNED => self.build_index(),
            None => {}
        }
    }

    /// The other keys keep their order.
    #[inline]
    pub fn remove(&mut self, key: &(impl Key + ?Sized)) -> Option<Value> {
        let removed = self.place_of(key)?;
        if let Some(index) = &mut self.index {
            index.retain(|place| {
                let stays = *place as usize != removed;
                *place -= u32::from(*place as usize > removed);
                stays
            });
        }
        Some(self.entries.remove(removed).1)
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&Value, &mut Value) -> bool) {
        self.entries.retain_mut(|(key, value)| keep(key, value));
        *self = Self::from_distinct(std::mem::take(&mut self.entries));
    }

    #[inline]
    pub fn iter(&self) -> std::slice::Iter<'_, (Value, Value)> {
        self.entries.iter()
    }

    pub fn keys(&self) -> impl DoubleEndedIterator<Item = &Value> + ExactSizeIterator + Clone {
        self.iter().map(|(key, _)| key)
    }

    pub fn values(&self) -> impl DoubleEndedIterator<Item = &Value> + ExactSizeIterator + Clone {
        self.iter().map(|(_, value)| value)
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        self.entries.iter_mut().map(|(_, value)| value)
    }
}

impl<K: Into<Value>> Extend<(K, Value)> for Map {
    fn extend<I: IntoIterator<Item = (K, Value)>>(&mut self, entries: I) {
        entries.into_iter().for_each(|(key, value)| self.insert(key, value));
    }
}

impl<K: Into<Value>> FromIterator<(K, Value)> for Map {
    fn from_iter<I: IntoIterator<Item = (K, Value)>>(entries: I) -> Self {
        let entries = entries.into_iter();
        let mut map = Self::with_capacity(entries.size_hint().0);
        map.extend(entries);
        map
    }
}

impl<K: Into<Value>, const N: usize> From<[(K, Value); N]> for Map {
    fn from(entries: [(K, Value); N]) -> Self {
        entries.into_iter().collect()
    }
}

impl IntoIterator for Map {
    type Item = (Value, Value);
    type IntoIter = std::vec::IntoIter<(Value, Value)>;

    fn into_iter(self) -> Self::IntoIter {
        self.entries.into_iter()
    }
}

impl<'a> IntoIterator for &'a Map {
    type Item = &'a (Value, Value);
    type IntoIter = std::slice::Iter<'a, (Value, Value)>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}
