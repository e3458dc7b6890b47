//! What users say about a table: its name, what to read of it, and how to write it.

use std::fmt;
use std::path::{Path, PathBuf};

use paimon::catalog::Identifier;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use tamis_core::params::{OneOrMany, Params};
use tamis_core::{Error, Form, Result};

const SCHEME: &str = "paimon://";

#[derive(Clone, PartialEq)]
pub struct Name(pub(crate) Identifier);

impl Name {
    /// `None` if `path` is not a table's.
    pub fn of(path: &Path) -> Option<Result<Self>> {
        let text = path.to_str()?;
        text.get(..SCHEME.len())?.eq_ignore_ascii_case(SCHEME).then(|| Self::parse(&text[SCHEME.len()..]))
    }

    pub(crate) fn parse(text: &str) -> Result<Self> {
        let is_part = |part: &str| {
            !part.is_empty()
                && part.trim() == part
                && !part.contains(|it: char| it.is_control() || "./\\$".contains(it))
        };
        match text.trim_start_matches(SCHEME).split_once('.') {
            Some((database, table)) if is_part(database) && is_part(table) => {
                Ok(Self(Identifier::new(database, table)))
            }
            _ => Err(Error::usage(format!("`{text}` does not name a table"))
                .hint("write `paimon://DATABASE.TABLE`, and give the warehouse under `paimon_catalog`")),
        }
    }

    pub fn path(&self) -> PathBuf {
        format!("{SCHEME}{self}").into()
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.full_name())
    }
}

/// What is read of a table.
#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Choice {
    pub columns: OneOrMany<String>,
    /// For some partition keys, a value or a list of them.
    pub partitions: Params,
    /// A snapshot's number or a tag.
    pub snapshot: Option<Json>,
}

/// How a table is made if it is missing.
#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Creation {
    pub partition_keys: Option<OneOrMany<String>>,
    pub primary_keys: Option<OneOrMany<String>>,
    pub options: Option<Params>,
    pub comment: Option<String>,
    /// Whether a table that exists is given the columns that it lacks.
    pub add_columns: bool,
}

impl Creation {
    /// The partition keys and the primary keys.
    pub(crate) fn keys(&self) -> [Vec<String>; 2] {
        [&self.partition_keys, &self.primary_keys].map(|keys| keys.clone().unwrap_or_default().into_vec())
    }
}

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    Overwrite,
    Append,
    Update,
}

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TableMedia {
    #[serde(alias = "paths")]
    Path,
    Bytes,
    Descriptor,
}

impl From<TableMedia> for Form {
    fn from(media: TableMedia) -> Self {
        match media {
            TableMedia::Path => Self::Path,
            TableMedia::Bytes => Self::Blob,
            TableMedia::Descriptor => Self::Descriptor,
        }
    }
}

/// How a table is written.
#[derive(Clone, Default)]
pub struct Writing {
    pub mode: Option<Mode>,
    pub media: Option<TableMedia>,
    pub creation: Creation,
    pub incremental: bool,
    pub rebuild: bool,
    /// The columns that the user chose.
    pub columns: Option<Vec<String>>,
}
