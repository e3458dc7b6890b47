//! What one plan does with tables, as far as its readers and writers must know of each other.

use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use arrow_schema::DataType;
use parking_lot::Mutex;
use tamis_core::storage::Store;
use tamis_core::{Build, Error, Flow, Result};
use tamis_io::Blob;

use crate::Name;
use crate::files::Files;
use crate::sources::{NewSources, Sources};
use crate::write::{Elsewhere, Target};

/// Hashes of what a plan does and of what it reads.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Identity {
    pub recipe: u64,
    pub input: u64,
}

pub(crate) struct Input {
    pub name: Name,
    pub columns: Vec<String>,
    /// Those of them that hold bytes.
    pub binary: Vec<String>,
    pub is_latest: bool,
    pub files: Arc<Files>,
}

#[derive(Default)]
pub struct Usage {
    /// The first table that is read.
    pub(crate) input: OnceLock<Input>,
    pub(crate) targets: Mutex<Vec<Arc<Target>>>,
    /// Whether a table that is read has BLOBs.
    pub reads_blobs: AtomicBool,
    /// Whether every row that is read is kept in memory.
    pub is_gathered: AtomicBool,
    /// Whether rows must be known by their ids in the table.
    pub(crate) needs_row_ids: AtomicBool,
    /// The columns that video steps read, where plain bytes may be a descriptor.
    pub video_columns: OnceLock<Vec<String>>,
}

impl Usage {
    pub fn of(build: &mut Build) -> Arc<Self> {
        build.shared.get_or(Self::default)
    }

    pub fn writes_table(&self) -> bool {
        !self.targets.lock().is_empty()
    }

    /// All of the file at `path`, which is opened with the keys of the table that is read if it is one of its own.
    pub fn open(&self, path: &Path, store: &dyn Store) -> Result<Blob> {
        Blob::at(path, self.input.get().map_or(store, |input| input.files.stores_for(path)))
    }

    /// Has the data files that hold BLOBs written by other machines.
    pub fn write_with(&self, elsewhere: &Arc<dyn Elsewhere>) {
        for (place, target) in self.targets.lock().iter().enumerate() {
            target.elsewhere.get_or_init(|| (place, Arc::downgrade(elsewhere)));
        }
    }

    /// Does, as such a machine, one of the tasks that [`Elsewhere`] was given.
    pub fn write_for_another(&self, task: &[u8], store: &dyn Store) -> Result<Vec<u8>> {
        crate::write::perform(task, &self.targets.lock(), &|path| self.open(path, store))
    }

    /// Without its column, a video filter would pass every row.
    pub fn check_video_column(&self, column: &str) -> Result<()> {
        let Some(input) = self.input.get().filter(|input| !input.columns.iter().any(|it| it == column)) else {
            return Ok(());
        };
        let likely = if input.binary.is_empty() { &input.columns } else { &input.binary };
        Err(Error::usage(format!("the table `{}` has no video column `{column}`", input.name))
            .hint(format!("set `video_key` to one of {}", likely.join(", "))))
    }

    /// Checks the columns that the last table to be written will get, with their types where those are known.
    pub fn check_columns(&self, columns: &[(String, Option<DataType>)], are_all: bool) -> Result<()> {
        self.targets.lock().last().map_or(Ok(()), |target| target.check_columns(columns, are_all))
    }

    /// Decides what is done to each table, once the whole plan is known. If the plan's sources are to be recorded,
    /// gives the step that goes before all others.
    pub fn settle(
        &self,
        identity: Identity,
        has_media: bool,
        build: &mut Build,
    ) -> Result<Option<(Flow, Arc<Sources>)>> {
        let targets = self.targets.lock().clone();
        let mut first = None;
        for target in &targets {
            let sources = target.settle(identity, has_media, targets.len() == 1, self.input.get());
            first = first.or(sources.map_err(|error| error.at(format!("the table `{}`", target.name)))?);
        }
        let Some(sources) = first else { return Ok(None) };
        build.name = if targets[0].writing.incremental { "new sources" } else { "" }.to_owned();
        Ok(Some((build.step(NewSources(sources.clone()))?, sources)))
    }
}
