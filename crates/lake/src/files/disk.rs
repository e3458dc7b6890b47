//! Reading and writing for Paimon on the thread that asks.

use std::fs::{self, File, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use opendal::raw::{RpRead, oio};
use opendal::{Buffer, BytesRange, ErrorKind, Metadata, Result};
use tamis_core::Error;
use tamis_core::storage::Ranged;
use tamis_io::StagedFile;

fn carried(error: Error) -> opendal::Error {
    opendal::Error::new(ErrorKind::Unexpected, "").set_source(error)
}

pub struct RangedReader(pub Arc<dyn Ranged>);

impl oio::Read for RangedReader {
    async fn open(&self, range: BytesRange) -> Result<(RpRead, Box<dyn oio::ReadStreamDyn>)> {
        self.read(range).await.map(|(reply, bytes)| (reply, Box::new(bytes) as _))
    }

    async fn read(&self, range: BytesRange) -> Result<(RpRead, Buffer)> {
        let size = self.0.size().map_err(carried)?;
        let wanted = range.to_content_range(size as usize)?;
        if range.size().is_some_and(|length| length != wanted.len() as u64) {
            return Err(opendal::Error::new(ErrorKind::RangeNotSatisfied, "a file of the table is cut short"));
        }
        let bytes = self.0.read(wanted.start as u64..wanted.end as u64).map_err(carried)?;
        Ok((RpRead::default(), bytes.into()))
    }
}

/// A file that appears whole.
pub struct DiskWriter {
    path: PathBuf,
    /// `None` for a small one that must replace nothing, which is held until it is complete.
    file: Option<StagedFile>,
    held: Vec<u8>,
}

impl DiskWriter {
    pub fn new(path: &Path, is_contested: bool) -> Result<Self> {
        let file = (!is_contested).then(|| StagedFile::create(path)).transpose().map_err(carried)?;
        Ok(Self { path: path.to_owned(), file, held: Vec::new() })
    }

    fn publish_first(&self) -> std::io::Result<()> {
        let folder = self.path.with_file_name("");
        fs::create_dir_all(&folder)?;
        let mut file = tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(&folder)?;
        file.write_all(&self.held)?;
        file.as_file().sync_data()?;
        file.persist_noclobber(&self.path)?;
        File::open(folder)?.sync_all()
    }
}

impl oio::Write for DiskWriter {
    async fn write(&mut self, mut bytes: Buffer) -> Result<()> {
        let out: &mut (dyn Write + Send) = self.file.as_mut().map_or(&mut self.held, |file| file);
        bytes.try_for_each(|piece| out.write_all(&piece)).map_err(Error::writing(&self.path)).map_err(carried)
    }

    async fn close(&mut self) -> Result<Metadata> {
        let published = match self.file.take() {
            Some(file) => file.publish(),
            None => self.publish_first().map_err(Error::writing(&self.path)),
        };
        published.map(|()| Metadata::default()).map_err(carried)
    }

    async fn abort(&mut self) -> Result<()> {
        self.file = None;
        Ok(())
    }
}
