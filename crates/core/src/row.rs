//! Rows, where they come from, and what is recorded of those that do not reach the output.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::Arc;

use smallvec::SmallVec;

use crate::{Error, Map, Part, Result, Split, Type, Value, key_of};

/// The column that maps a statistic's name to one value per media file.
pub const STATS: &str = "__dj__stats__";
/// The column that holds tags from mappers.
pub const META: &str = "__dj__meta__";

#[derive(Clone, Debug)]
pub struct RowId {
    pub split: Arc<Split>,
    pub ordinal: u64,
    /// The row's place among its parent's children, for each generation.
    pub lineage: SmallVec<[u32; 4]>,
}

impl RowId {
    #[inline]
    pub fn new(split: &Arc<Split>, ordinal: u64) -> Self {
        Self { split: split.clone(), ordinal, lineage: SmallVec::new() }
    }

    /// Equal for the same row in any run, on any number of cores.
    pub fn stable(&self) -> String {
        format!("{}#{}{:?}", self.split.name, self.ordinal, self.lineage)
    }

    /// The file, and the line or row in it.
    pub fn place(&self) -> String {
        let path = self.split.path.display();
        match self.split.part {
            Part::Media | Part::Whole => path.to_string(),
            Part::Unreadable if self.ordinal == 0 => path.to_string(),
            Part::Lines | Part::Unreadable => format!("{path}:{}", self.ordinal + 1),
            Part::Records => format!("{path}, record {}", self.ordinal + 1),
            Part::RowGroup(_) => format!("{path}, row {}", self.ordinal + 1),
        }
    }
}

/// A set of rows, such as the failed ones, with those that they came from.
#[derive(Default)]
pub struct Lineages {
    hashes: HashSet<u64>,
    /// Whether rows were regrouped, so that an id does not tell all that a row held.
    pub is_vague: bool,
}

impl Lineages {
    /// What `has` takes for this row.
    pub fn hash(id: &RowId) -> u64 {
        key_of(&(&id.split.name, id.ordinal, &id.lineage[..])) as u64
    }

    pub fn add(&mut self, id: &RowId) {
        let mut id = id.clone();
        while self.hashes.insert(Self::hash(&id)) && id.lineage.pop().is_some() {}
    }

    /// Whether that row, or one that came from it, may be in the set.
    pub fn has(&self, hash: u64) -> bool {
        self.hashes.contains(&hash) || self.is_vague && !self.hashes.is_empty()
    }
}

/// What the executor keeps on a row while it is inside a branch.
#[derive(Clone, Copy, Debug, Default)]
pub struct Mark {
    /// The place in its packet of the row that entered the branch.
    pub slot: u32,
    /// For how many of the forks around it this is still the record that they were given.
    pub forks: u32,
}

#[derive(Clone, Debug)]
pub struct Row {
    pub id: RowId,
    pub value: Value,
    pub mark: Mark,
}

impl Row {
    #[inline]
    pub fn new(id: RowId, value: Value) -> Self {
        Self { id, value, mark: Mark::default() }
    }

    /// A new record that comes out where this row would have, such as the group that it completes.
    #[inline]
    pub fn gives(&self, id: RowId, value: Value) -> Self {
        Self { id, value, mark: Mark { forks: 0, ..self.mark } }
    }

    /// One of the records that this row gives way to.
    #[inline]
    pub fn child(&self, number: usize, value: Value) -> Self {
        let mut lineage = SmallVec::from_slice(&self.id.lineage);
        lineage.push(number as u32);
        self.gives(RowId { split: self.id.split.clone(), ordinal: self.id.ordinal, lineage }, value)
    }

    /// Goes on as a new record, which the later branches of a fork do not see.
    #[inline]
    pub fn renew(&mut self, value: Value) {
        (self.value, self.mark.forks) = (value, 0);
    }

    /// A field with nothing lazy in it.
    pub fn get(&self, key: &str) -> Option<Cow<'_, Value>> {
        Some(match self.value.field(key)? {
            Cow::Borrowed(field) => field.resolved(),
            Cow::Owned(field) => Cow::Owned(field.resolved().into_owned()),
        })
    }

    pub fn fields(&mut self) -> Result<&mut Map> {
        let kind = self.value.kind();
        self.value.as_map_mut().ok_or_else(|| Error::row(format!("the record is {kind}, not an object with fields")))
    }

    pub fn set(&mut self, key: &str, value: impl Into<Value>) -> Result<()> {
        self.fields()?.insert(key, value);
        Ok(())
    }

    /// The object in column `key`, made if it is absent or null.
    pub fn object(&mut self, key: &str) -> Result<&mut Map> {
        let value = self.fields()?.entry(key);
        if value.is_null() {
            *value = Map::new().into();
        }
        let kind = value.kind();
        value.as_map_mut().ok_or_else(|| Error::row(format!("`{key}` is {kind}, not an object")))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Dropped,
    Failed,
}

/// A line of `rejects.jsonl`.
#[derive(Debug)]
pub struct Reject {
    pub id: RowId,
    pub status: Status,
    pub operator: String,
    pub reason: String,
    pub source: String,
    /// The row's clip fields and statistics.
    pub details: Map,
}

impl Reject {
    pub fn new(status: Status, operator: &str, reason: String, row: &Row) -> Self {
        let is_detail = |key: &str| key == STATS || key.starts_with("clip_");
        let record = match &row.value {
            Value::Lazy(lazy) if row.value.type_of() == Type::Map => Cow::Owned(lazy.store.value_with(lazy, is_detail)),
            other => Cow::Borrowed(other),
        };
        let fields = record.as_map().into_iter().flatten();
        let media = fields.clone().filter_map(|(_, value)| value.first_media()?.label()).next_back();
        let source = match media {
            Some(label) if row.id.split.part == Part::Media => label,
            Some(label) => format!("{} ({label})", row.id.place()),
            None => row.id.place(),
        };
        let details = fields
            .filter(|(key, _)| key.as_str().is_some_and(is_detail))
            .filter(|(_, value)| value.first_media().is_none())
            .map(|(key, value)| (key.clone(), value.resolved().into_owned()))
            .collect();
        Self { id: row.id.clone(), status, operator: operator.to_owned(), reason, source, details }
    }

    pub fn to_value(&self) -> Value {
        let status = if self.status == Status::Failed { "failed" } else { "dropped" };
        let head =
            [("status", status), ("operator", &self.operator), ("reason", &self.reason), ("source", &self.source)];
        let head = head.into_iter().map(|(key, text)| (Value::from(key), Value::from(text)));
        head.chain(self.details.clone()).collect::<Map>().into()
    }
}
