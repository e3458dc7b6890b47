//! The loader and the writer that flows name.

use std::sync::Arc;

use serde::de::DeserializeOwned;
use tamis_core::params::{OneOrMany, plain};
use tamis_core::{Build, Error, Flow, Loader, Map, Processor, Registry, Result, Source, Value, parameters};

use crate::{Choice, Creation, Name, TableSource, Writing, table_step};

pub fn register(registry: &mut Registry) {
    registry.loader::<Paimon>("Paimon");
    registry.processor::<WritePaimon>("WritePaimon");
}

parameters! {
    /// Gives each row of a Paimon table, in the catalog that `paimon_catalog` names. A BLOB is a media reference.
    struct Paimon {
        /// `DATABASE.TABLE`.
        table: String,
        /// The columns to read; by default all.
        columns: Option<Vec<String>>,
        /// For some partition keys, the value or the values to read: `{'month': ['2024-01', '2024-02']}`.
        partitions: Option<Map>,
        /// A snapshot's number or a tag; by default the newest snapshot.
        snapshot: Option<Value>,
    }

    /// Writes each record as a row of a Paimon table, and passes it on.
    ///
    /// All rows appear in one snapshot when the run has finished. The database and the table are made if they are
    /// missing. A record that does not fit the table's types fails.
    struct WritePaimon {
        /// `DATABASE.TABLE`.
        table: String,
        /// `overwrite` or `append`. By default a table is overwritten if only this flow has written it, and refused if not.
        mode: Option<String>,
        /// `bytes`, `descriptor` or `path`: how media are stored. By default as the table has them, or else as bytes.
        media: Option<String>,
        /// For a new table.
        partition_keys: Option<Vec<String>>,
        /// For a new table.
        primary_keys: Option<Vec<String>>,
        /// Paimon's options for a new table.
        options: Option<Map>,
        /// For a new table.
        comment: Option<String>,
        /// Whether a table that exists is given the columns that it lacks.
        add_columns: bool = false,
        /// Whether the flow takes only the records that its earlier runs have not, and appends.
        incremental: bool = false,
        /// With `incremental`: takes every record again, and overwrites.
        rebuild: bool = false,
    }
}

fn choice<T: DeserializeOwned>(given: Option<String>, name: &str, takes: &str) -> Result<Option<T>> {
    let refuse = |text: &str| Error::usage(format!("`{name}` takes {takes}, not '{text}'"));
    given.map(|text| serde_json::from_value(text.as_str().into()).map_err(|_| refuse(&text))).transpose()
}

fn params(map: Map) -> tamis_core::params::Params {
    plain(&map.into()).as_object().cloned().unwrap_or_default()
}

impl Loader for Paimon {
    fn build(self, build: &mut Build) -> Result<Arc<dyn Source>> {
        let choice = Choice {
            columns: OneOrMany::Many(self.columns.unwrap_or_default()),
            partitions: self.partitions.map(params).unwrap_or_default(),
            snapshot: self.snapshot.as_ref().map(plain),
        };
        Ok(Arc::new(TableSource::open(Name::parse(&self.table)?, &choice, build)?))
    }
}

impl Processor for WritePaimon {
    fn build(self, build: &mut Build) -> Result<Flow> {
        const MODES: &str = "'overwrite' or 'append'";
        if self.mode.as_deref() == Some("update") {
            return Err(Error::usage(format!("`mode` takes {MODES}")).hint("a recipe or a pipeline can update a table"));
        }
        let creation = Creation {
            partition_keys: self.partition_keys.map(OneOrMany::Many),
            primary_keys: self.primary_keys.map(OneOrMany::Many),
            options: self.options.map(params),
            comment: self.comment,
            add_columns: self.add_columns,
        };
        let writing = Writing {
            mode: choice(self.mode, "mode", MODES)?,
            media: choice(self.media, "media", "'bytes', 'descriptor' or 'path'")?,
            creation,
            incremental: self.incremental,
            rebuild: self.rebuild,
            columns: None,
        };
        table_step(Name::parse(&self.table)?, writing, Vec::new(), build)
    }
}
