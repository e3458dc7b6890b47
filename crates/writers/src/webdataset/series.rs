//! The tar files of one split, staged one after another.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tamis_core::storage::Store;
use tamis_core::{Error, ErrorKind, Map, Result, Value};
use tamis_io::{SealedFile, StagedFile};

use super::sample::{Member, Sample};

const BLOCK: u64 = 512;
pub const END: [u8; 1024] = [0; 1024];

pub struct Shard {
    pub path: PathBuf,
    pub file: SealedFile,
    split: String,
    samples: usize,
    bytes: u64,
}

impl Shard {
    /// Its entry in the index.
    pub fn listed(&self) -> Value {
        let name = Value::from(Path::new(self.path.file_name().unwrap_or_default()));
        let split = Some(&self.split).filter(|split| !split.is_empty()).into();
        let bytes = (self.bytes as i64).into();
        Map::from([("name", name), ("split", split), ("samples", self.samples.into()), ("bytes", bytes)]).into()
    }
}

pub struct Series {
    named_after: PathBuf,
    split: String,
    limit: Option<u64>,
    /// The shard that is being written, and how many samples it has.
    current: Option<(StagedFile, usize)>,
    done: Vec<Shard>,
}

/// It has no time or owner, so that the same rows give the same bytes.
fn write_member(key: u64, member: &Member, file: &mut StagedFile) -> Result<()> {
    let (mut header, path) = (tar::Header::new_ustar(), file.target().to_owned());
    header.set_path(format!("{key:09}.{}", member.name)).map_err(Error::writing(&path))?;
    header.set_entry_type(tar::EntryType::Regular);
    header.set_size(member.size);
    header.set_mode(0o644);
    header.set_uid(0);
    header.set_gid(0);
    header.set_cksum();
    file.write_all(header.as_bytes()).map_err(Error::writing(&path))?;
    // The file could be read a moment ago, and a part of the sample is written.
    let of_run =
        |error: Error| if error.kind == ErrorKind::Row { Error { kind: ErrorKind::Run, ..error } } else { error };
    member.contents.copy_to(file, &path).map_err(of_run)?;
    file.write_all(&END[..(member.size.next_multiple_of(BLOCK) - member.size) as usize]).map_err(Error::writing(&path))
}

impl Series {
    pub fn new(named_after: &Path, split: &str, limit: Option<u64>) -> Self {
        Self { named_after: named_after.to_owned(), split: split.to_owned(), limit, current: None, done: Vec::new() }
    }

    fn path(&self, number: usize) -> PathBuf {
        let mut name = self.named_after.file_stem().unwrap_or_default().to_owned();
        name.push(if self.split.is_empty() { String::new() } else { format!("-{}", self.split) });
        name.push(self.limit.map(|_| format!("-{number:06}")).unwrap_or_default());
        self.named_after.with_file_name(name).with_added_extension(self.named_after.extension().unwrap_or_default())
    }

    fn take_current(&mut self, store: &Arc<dyn Store>) -> Result<(StagedFile, usize)> {
        self.current.take().map_or_else(|| Ok((StagedFile::at(&self.path(self.done.len()), store)?, 0)), Ok)
    }

    fn end_shard(&mut self, store: &Arc<dyn Store>) -> Result<()> {
        let (mut file, samples) = self.take_current(store)?;
        let path = file.target().to_owned();
        file.write_all(&END).map_err(Error::writing(&path))?;
        self.done.push(Shard { path, split: self.split.clone(), samples, bytes: file.length, file: file.seal()? });
        Ok(())
    }

    /// A sample that is larger than the limit gets a shard of its own.
    pub fn add(&mut self, key: u64, sample: &Sample, store: &Arc<dyn Store>) -> Result<()> {
        let bytes: u64 = sample.members.iter().map(|member| BLOCK + member.size.next_multiple_of(BLOCK)).sum();
        if let (Some((file, _)), Some(limit)) = (&self.current, self.limit)
            && file.length + bytes + END.len() as u64 > limit
        {
            self.end_shard(store)?;
        }
        let (mut file, samples) = self.take_current(store)?;
        sample.members.iter().try_for_each(|member| write_member(key, member, &mut file))?;
        self.current = Some((file, samples + 1));
        Ok(())
    }

    /// There is always one, though it may be empty.
    pub fn finish(mut self, store: &Arc<dyn Store>) -> Result<Vec<Shard>> {
        self.end_shard(store)?;
        // A run that was killed may have staged more.
        let further = (self.done.len()..).map(|number| self.path(number));
        further.take_while(|path| self.limit.is_some() && StagedFile::take_left(path)).for_each(drop);
        Ok(self.done)
    }
}
