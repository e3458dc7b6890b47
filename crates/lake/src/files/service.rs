//! The storage behind one path, as Paimon sees it.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use opendal::raw::*;
use opendal::{Capability, Error, ErrorKind, OperationContext, Result};
use tamis_io::Blob;
use tamis_io::location::Opened;

use super::Written;
use super::disk::{DiskWriter, RangedReader};

const PARTS_AT_ONCE: usize = 3;

pub enum Place {
    Disk(PathBuf),
    Store { is_exclusive: bool },
    Lent(Arc<Blob>),
}

pub struct Guarded {
    pub inner: Servicer,
    pub place: Place,
    pub path: String,
    pub written: Written,
    pub loans: Option<Arc<super::Loans>>,
}

/// Whether two jobs may race to write the file, which only one must win.
fn is_contested(name: &str) -> bool {
    name.split_once('-').is_some_and(|(kind, id)| matches!(kind, "snapshot" | "schema") && id.parse::<u64>().is_ok())
}

impl fmt::Debug for Guarded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.path)
    }
}

impl Service for Guarded {
    type Reader = oio::Reader;
    type Writer = oio::Writer;
    type Lister = oio::Lister;
    type Deleter = oio::Deleter;
    type Copier = oio::Copier;

    fn info(&self) -> ServiceInfo {
        self.inner.info()
    }

    fn capability(&self) -> Capability {
        self.inner.capability()
    }

    async fn create_dir(&self, cx: &OperationContext, path: &str, args: OpCreateDir) -> Result<RpCreateDir> {
        self.inner.create_dir(cx, path, args).await
    }

    async fn stat(&self, cx: &OperationContext, path: &str, args: OpStat) -> Result<RpStat> {
        self.inner.stat(cx, path, args).await
    }

    fn read(&self, cx: &OperationContext, path: &str, args: OpRead) -> Result<Self::Reader> {
        match &self.place {
            Place::Lent(blob) => Ok(Box::new(RangedReader(blob.clone()))),
            // OpenDAL would hand each piece to another thread and back.
            Place::Disk(file) if let Ok(file) = Opened::at(file) => Ok(Box::new(RangedReader(Arc::new(file)))),
            _ => self.inner.read(cx, path, args),
        }
    }

    fn write(&self, cx: &OperationContext, path: &str, args: OpWrite) -> Result<Self::Writer> {
        let (folder, name) = self.path.rsplit_once('/').unwrap_or_default();
        if !matches!(folder.rsplit('/').next(), Some("snapshot" | "schema" | "manifest" | "tamis")) {
            self.written.lock().insert(name.to_owned(), self.path.clone());
            self.loans.iter().for_each(|loans| loans.begun.add(&self.path));
        }
        match &self.place {
            Place::Disk(file) => Ok(Box::new(DiskWriter::new(file, is_contested(name))?)),
            Place::Store { is_exclusive } => {
                let args = args.with_concurrent(PARTS_AT_ONCE).with_if_not_exists(*is_exclusive && is_contested(name));
                self.inner.write(cx, path, args)
            }
            Place::Lent(_) => Err(Error::new(ErrorKind::Unsupported, "it is only lent")),
        }
    }

    fn delete(&self, cx: &OperationContext) -> Result<Self::Deleter> {
        self.inner.delete(cx)
    }

    fn list(&self, cx: &OperationContext, path: &str, args: OpList) -> Result<Self::Lister> {
        self.inner.list(cx, path, args)
    }

    fn copy(&self, cx: &OperationContext, from: &str, to: &str, args: OpCopy, how: OpCopier) -> Result<Self::Copier> {
        self.inner.copy(cx, from, to, args, how)
    }

    /// A rename would replace another job's snapshot. Without it, Paimon writes the snapshot under its own name.
    async fn rename(&self, _: &OperationContext, _: &str, _: &str, _: OpRename) -> Result<RpRename> {
        Err(Error::new(ErrorKind::Unsupported, "a table's files are not renamed"))
    }

    async fn presign(&self, cx: &OperationContext, path: &str, args: OpPresign) -> Result<RpPresign> {
        self.inner.presign(cx, path, args).await
    }
}
