//! Rows, where they come from, and what is recorded of those that do not reach the output.

use std::borrow::Cow;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Error, Map, Result, Value};

/// The column that maps a statistic's name to one value per media file.
pub const STATS: &str = "__dj__stats__";
/// The column that holds tags from mappers.
pub const META: &str = "__dj__meta__";

/// The unit of input. The same files always give the same splits.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Split {
    pub path: PathBuf,
    /// The path below the dataset's folder, so ids survive moving the dataset.
    pub name: String,
    pub part: Part,
    /// The ordinals of its rows in the file: lines or table rows, from 0.
    pub rows: Range<u64>,
    /// Its share of the whole job, for the progress bar.
    pub weight: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Part {
    /// The file is itself a row.
    Media,
    Lines {
        bytes: Range<u64>,
    },
    RowGroup(usize),
}

#[derive(Clone, Debug)]
pub struct RowId {
    pub split: Arc<Split>,
    pub ordinal: u64,
    /// The row's place among its parent's children, for each generation.
    pub lineage: Vec<u32>,
}

impl RowId {
    pub fn new(split: &Arc<Split>, ordinal: u64) -> Self {
        Self { split: split.clone(), ordinal, lineage: Vec::new() }
    }

    /// Equal for the same row in any run, on any number of cores.
    pub fn stable(&self) -> String {
        format!("{}#{}{:?}", self.split.name, self.ordinal, self.lineage)
    }

    /// The file, and the line or row in it.
    pub fn place(&self) -> String {
        let path = self.split.path.display();
        match self.split.part {
            Part::Media => path.to_string(),
            Part::Lines { .. } => format!("{path}:{}", self.ordinal + 1),
            Part::RowGroup(_) => format!("{path}, row {}", self.ordinal + 1),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Row {
    pub id: RowId,
    pub value: Value,
}

impl Row {
    pub fn get(&self, key: &str) -> Option<Cow<'_, Value>> {
        self.value.as_map()?.get(key).map(Value::parsed)
    }

    pub fn fields(&mut self) -> Result<&mut Map> {
        match self.value.parse_in_place() {
            Value::Map(fields) => Ok(fields),
            other => Err(Error::row(format!("the record is {}, not an object with fields", other.kind()))),
        }
    }

    pub fn set(&mut self, key: &str, value: impl Into<Value>) -> Result<()> {
        self.fields()?.insert(key.to_owned(), value.into());
        Ok(())
    }

    /// The object in column `key`, made if it is absent or null.
    pub fn object(&mut self, key: &str) -> Result<&mut Map> {
        let value = self.fields()?.entry(key.to_owned()).or_default().parse_in_place();
        if matches!(value, Value::Null) {
            *value = Map::new().into();
        }
        match value {
            Value::Map(map) => Ok(map),
            other => Err(Error::row(format!("`{key}` is {}, not an object", other.kind()))),
        }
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
    pub status: Status,
    pub operator: String,
    pub reason: String,
    pub source: String,
    /// The row's clip fields and statistics.
    pub details: Map,
}

impl Reject {
    pub fn new(status: Status, operator: &str, reason: String, row: &Row) -> Self {
        let fields = row.value.as_map().into_iter().flatten();
        let media = fields.clone().filter_map(|(_, value)| value.first_media()?.label()).next_back();
        let source = match media {
            Some(label) if row.id.split.part == Part::Media => label,
            Some(label) => format!("{} ({label})", row.id.place()),
            None => row.id.place(),
        };
        let details = fields
            .filter(|(key, value)| *key == STATS || key.starts_with("clip_") && value.first_media().is_none())
            .map(|(key, value)| (key.clone(), value.clone()))
            .collect();
        Self { status, operator: operator.to_owned(), reason, source, details }
    }

    pub fn to_value(&self) -> Value {
        let status = if self.status == Status::Failed { "failed" } else { "dropped" };
        let head =
            [("status", status), ("operator", &self.operator), ("reason", &self.reason), ("source", &self.source)];
        let head = head.into_iter().map(|(key, text)| (key.to_owned(), Value::from(text)));
        head.chain(self.details.clone()).collect::<Map>().into()
    }
}
