//! How Paimon reaches one table's files. Its own way can lose a commit, and follows any bytes that look like a
//! descriptor.

mod begun;
mod disk;
mod loans;
mod service;

use std::collections::HashMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

pub use begun::Begun;
pub use loans::{Loan, Loans};
use opendal::Operator;
use paimon::SnapshotManager;
use paimon::io::{FileIO, FileIOBuilder, FileIOProvider};
use parking_lot::Mutex;
use service::{Guarded, Place};
use tamis_core::storage;
use tamis_core::{Error, Result};
use tamis_store::Stores;

use crate::errors::{carried, explain};

/// The data files that were begun and are in no snapshot, by their names.
type Written = Arc<Mutex<HashMap<String, String>>>;

pub struct Files {
    /// The table's folder.
    pub location: String,
    /// With the keys for that folder, which a catalog may lend.
    pub stores: Arc<Stores>,
    /// With the user's keys.
    elsewhere: Arc<Stores>,
    disk: Operator,
    /// Whether a store is asked never to replace a snapshot or a schema.
    is_exclusive: bool,
    /// Those of the step that writes it.
    pub loans: OnceLock<Arc<Loans>>,
    pub written: Written,
    /// The snapshot that the commit under way must follow.
    pub fence: Mutex<Option<(SnapshotManager, Option<i64>)>>,
}

impl Files {
    pub fn new(location: String, stores: Arc<Stores>, elsewhere: Arc<Stores>, is_exclusive: bool) -> Result<Arc<Self>> {
        let disk = Operator::new(opendal_service_fs::Fs::default().root("/")).map_err(Error::run)?;
        let (loans, written, fence) = Default::default();
        Ok(Arc::new(Self { location, stores, elsewhere, disk, is_exclusive, loans, written, fence }))
    }

    pub fn io(self: &Arc<Self>) -> Result<FileIO> {
        FileIOBuilder::new("file").with_provider(self.clone()).build().map_err(explain)
    }

    pub fn run<T>(&self, work: impl Future<Output = paimon::Result<T>>) -> Result<T> {
        self.stores.block_on(work).map_err(explain)
    }

    pub fn is_own(&self, path: &Path) -> bool {
        path.starts_with(storage::absolute(self.location.as_ref()))
    }

    pub fn stores_for(&self, path: &Path) -> &Stores {
        if self.is_own(path) { &self.stores } else { &self.elsewhere }
    }

    /// Fails unless commits to the table can be written, and written safely.
    pub fn try_writing(&self, has_server: bool) -> Result<()> {
        let path = storage::absolute(self.location.as_ref()).join("trial");
        if !storage::is_remote(&path) {
            let folder = path.ancestors().find(|folder| folder.exists()).unwrap_or(&path);
            return tempfile::tempfile_in(folder).map(drop).map_err(Error::writing(folder));
        }
        if self.stores.try_writing(&path)? || has_server || !self.is_exclusive {
            return Ok(());
        }
        Err(Error::run("the store cannot refuse to replace an object, so two jobs could lose each other's commits")
            .hint("use a REST catalog, or set `single-writer: true` under `paimon_catalog` if only one job writes"))
    }

    /// Removes data files that no snapshot names. What cannot be removed only takes up room.
    pub fn discard(self: &Arc<Self>, paths: impl IntoIterator<Item = String>) {
        let Ok(io) = self.io() else { return };
        let _ = paths.into_iter().try_for_each(|path| self.run(io.delete_file(&path)));
    }

    fn operator(&self, path: &str) -> Result<(Operator, String)> {
        let full = storage::absolute(path.as_ref());
        let (inner, key, place) = match self.loans.get().and_then(|loans| loans.blob_at(path)) {
            Some(blob) => (self.disk.clone(), "lent".to_owned(), Place::Lent(blob)),
            None if storage::is_remote(&full) => {
                let (operator, key) = self.stores_for(&full).operator(&full)?;
                (operator, key.to_owned(), Place::Store { is_exclusive: self.is_exclusive })
            }
            None => (self.disk.clone(), full.to_string_lossy()[1..].to_owned(), Place::Disk(PathBuf::from(&full))),
        };
        let (context, inner) = inner.into_parts();
        let (written, loans) = (self.written.clone(), self.loans.get().cloned());
        let guarded = Guarded { inner, place, path: path.to_owned(), written, loans };
        Ok((Operator::from_parts(context, Arc::new(guarded)), key))
    }
}

impl fmt::Debug for Files {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.location)
    }
}

#[async_trait::async_trait]
impl FileIOProvider for Files {
    async fn create(&self, path: &str) -> paimon::Result<(Operator, String)> {
        // A commit touches a manifest list once it has chosen the snapshot to follow. If the newest one is still the
        // one that was checked for conflicts, that is the one that it chose.
        let fence = path.contains("/manifest-list-").then(|| self.fence.lock().take()).flatten();
        if let Some((snapshots, expected)) = fence
            && snapshots.get_latest_snapshot_id().await? != expected
        {
            return Err(carried(Error::run("another job committed first")));
        }
        self.operator(path).map_err(carried)
    }

    /// Paimon keeps the footers of files only if they have a name space.
    async fn create_with_cache_namespace(&self, path: &str) -> paimon::Result<(Operator, String, Option<String>)> {
        self.create(path).await.map(|(operator, key)| (operator, key, Some(path.to_owned())))
    }
}
