//! A file that appears whole or not at all.

use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Seek, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::thread::JoinHandle;

use serde::{Deserialize, Serialize};
use tamis_core::storage::{self, Store, Upload};
use tamis_core::{Backlog, Error, Result, key_of};

use crate::direct::Direct;

/// Writes of this size or more are not copied first.
const BUFFER_BYTES: usize = 32 << 10;
/// The disk is set to work after each such amount, so that the last sync has little left to wait for.
const SYNC_BYTES: usize = 8 << 20;
/// After this much without a flush, which would have to wait for the disk, the rest goes straight there.
const CACHED_BYTES: u64 = 32 << 20;
/// As many as Linux follows.
const MAX_LINKS: usize = 40;
const MAX_NAME_BYTES: usize = 255;

/// Written under a hidden name beside its target, and removed unless it is published. A target that is no regular
/// file, such as a pipe, is written directly, and an object is made in a local file.
pub struct StagedFile {
    target: PathBuf,
    /// The hidden name and the one that it gets, while the file is unpublished.
    rename: Option<(PathBuf, PathBuf)>,
    /// Takes the place of `file` until the next flush.
    direct: Option<Direct>,
    file: BufWriter<File>,
    /// What has come through `write`, with what it went on from.
    pub length: u64,
    /// The length at the last flush.
    flushed: u64,
    /// Bytes written since `syncing` began.
    unsynced: usize,
    syncing: Option<JoinHandle<io::Result<()>>>,
    /// Where an object goes.
    store: Option<Arc<dyn Store>>,
    /// What has gone there.
    upload: Option<Box<dyn Upload>>,
    /// The length of the file when all of it was last put on disk or in the store.
    synced: Option<u64>,
}

/// A staged file that is complete. It keeps no file open, so there may be thousands.
pub struct SealedFile {
    target: PathBuf,
    rename: Option<(PathBuf, PathBuf)>,
    upload: Option<Box<dyn Upload>>,
}

/// The start of a staged file, which a later run can go on from.
#[derive(Clone, Copy, Default, PartialEq, Deserialize, Serialize)]
pub struct Part {
    length: u64,
    /// A hash of its first and last bytes, by which it is told from what another job may have put there.
    ends: u128,
}

impl Part {
    fn of(file: &File, length: u64) -> io::Result<Self> {
        let mut ends = [0, 1].map(|_| vec![0; length.min(4096) as usize]);
        file.read_exact_at(&mut ends[0], 0)?;
        file.read_exact_at(&mut ends[1], length.saturating_sub(4096))?;
        Ok(Self { length, ends: key_of(&ends) })
    }

    /// Puts the first `length` bytes of a staged file's `handle` on disk.
    pub fn secure(handle: &File, length: u64) -> io::Result<Self> {
        handle.sync_data().and_then(|()| Self::of(handle, length))
    }

    pub fn is_there(self, target: &Path) -> bool {
        let file = StagedFile::destination(target).and_then(|path| File::open(hidden_name(&path)).ok());
        self.length == 0 || file.is_some_and(|file| Self::of(&file, self.length).is_ok_and(|found| found == self))
    }
}

/// `path` made absolute, with the links among its folders followed as far as they exist.
fn in_real_folder(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let (Some(folder), Some(last)) = (path.parent(), path.components().next_back()) else { return path };
    let mut real = folder.canonicalize().unwrap_or_else(|_| in_real_folder(folder));
    match last {
        Component::ParentDir => _ = real.pop(),
        _ => real.push(last),
    }
    real
}

/// The number of the open file that `path` stands for, as `/dev/stdout` does. Its link is not a way to that file.
fn descriptor(path: &Path) -> Option<u32> {
    let folder = path.parent()?;
    let lists_descriptors = folder == "/dev/fd" || folder.starts_with("/proc") && folder.ends_with("fd");
    lists_descriptors.then(|| path.file_name()?.to_str()?.parse().ok())?
}

/// Where the links from `path` end, whether or not anything is there.
fn follow(path: &Path) -> PathBuf {
    let mut path = in_real_folder(path);
    for _ in 0..MAX_LINKS {
        match path.read_link() {
            Ok(link) if descriptor(&path).is_none() => path = in_real_folder(&path.with_file_name(link)),
            _ => break,
        }
    }
    path
}

fn open_directly(target: &Path) -> io::Result<File> {
    // Opened again, they would not share their position with what else prints there.
    match descriptor(&follow(target)) {
        Some(1) => io::stdout().as_fd().try_clone_to_owned().map(File::from),
        Some(2) => io::stderr().as_fd().try_clone_to_owned().map(File::from),
        _ => File::options().append(true).open(target),
    }
}

fn hidden_name(destination: &Path) -> PathBuf {
    let name = destination.file_name().unwrap_or_default().to_string_lossy();
    let hidden = format!(".{name}.partial");
    destination.with_file_name(match hidden.len() {
        ..=MAX_NAME_BYTES => hidden,
        _ => format!(".{:032x}.partial", xxhash_rust::xxh3::xxh3_128(name.as_bytes())),
    })
}

fn claim(staging: &Path, destination: &Path, kept: u64) -> io::Result<File> {
    loop {
        fs::create_dir_all(staging.parent().unwrap_or(staging))?;
        let mut options = File::options();
        options.read(true).write(true).create(true).truncate(false).custom_flags(libc::O_NOFOLLOW);
        let mut file = options.open(staging)?;
        // Some network file systems have no locks.
        let locked = file.lock().is_ok();
        let inode = file.metadata()?.ino();
        if !locked || staging.metadata().is_ok_and(|named| named.ino() == inode) {
            // The next run must be able to take it over.
            inherit_permissions(&file, destination, 0o600);
            return file.set_len(kept).and_then(|()| file.seek(io::SeekFrom::End(0))).map(|_| file);
        }
    }
}

fn inherit_permissions(file: &File, earlier: &Path, added: u32) {
    if let Ok(earlier) = earlier.metadata() {
        // Some file systems have none to set.
        let _ = file.set_permissions(Permissions::from_mode(earlier.mode() & 0o777 | added));
    }
}

impl StagedFile {
    /// The one name of the regular file that writing to `target` makes or replaces. `None` for anything else.
    pub fn destination(target: &Path) -> Option<PathBuf> {
        if storage::is_remote(target) {
            return Some(target.to_owned());
        }
        let path = follow(target);
        (descriptor(&path).is_none() && path.symlink_metadata().ok().is_none_or(|found| found.is_file()))
            .then_some(path)
    }

    /// A file or an object.
    pub fn at(target: &Path, store: &Arc<dyn Store>) -> Result<Self> {
        if !storage::is_remote(target) {
            return Self::create(target);
        }
        let mut staged = Self::of(target, None, store.draft(target)?);
        staged.store = Some(store.clone());
        Ok(staged)
    }

    fn of(target: &Path, rename: Option<(PathBuf, PathBuf)>, file: File) -> Self {
        let file = BufWriter::with_capacity(BUFFER_BYTES, file);
        Self {
            target: target.to_owned(),
            rename,
            direct: None,
            file,
            length: 0,
            flushed: 0,
            unsynced: 0,
            syncing: None,
            store: None,
            upload: None,
            synced: None,
        }
    }

    /// A file on this machine. The hidden name is always the same, so the next run takes over what a killed one left. While another live
    /// process writes the same file, this waits for it.
    pub fn create(target: &Path) -> Result<Self> {
        Self::after(Part::default(), target)
    }

    /// Goes on from a part that is there.
    pub fn after(part: Part, target: &Path) -> Result<Self> {
        let rename = Self::destination(target).map(|destination| (hidden_name(&destination), destination));
        let file = match &rename {
            Some((staging, destination)) => claim(staging, destination, part.length),
            None => open_directly(target),
        };
        let mut staged = Self::of(target, rename, file.map_err(Error::writing(target))?);
        (staged.length, staged.flushed) = (part.length, part.length);
        Ok(staged)
    }

    /// Whether a file for `target` could be gone on from.
    pub fn can_resume(target: &Path) -> bool {
        !storage::is_remote(target) && Self::destination(target).is_some()
    }

    /// Removes what a killed run has staged for `target`, which no run will write again.
    pub fn remove_left(target: &Path) {
        Self::take_left(target);
    }

    /// As `remove_left`, and says whether there was anything.
    pub fn take_left(target: &Path) -> bool {
        Self::can_resume(target) && fs::remove_file(hidden_name(target)).is_ok()
    }

    /// Leaves it under its hidden name.
    pub fn suspend(&mut self) {
        self.rename = None;
    }

    /// As `handle`, once it has all that was written.
    pub fn flushed(&mut self) -> Result<File> {
        self.flush().map_err(Error::writing(&self.target)).and_then(|()| self.handle())
    }

    pub fn target(&self) -> &Path {
        &self.target
    }

    /// The file under its hidden name, for a writer that must own it, read it or seek in it.
    pub fn handle(&self) -> Result<File> {
        self.file.get_ref().try_clone().map_err(Error::writing(&self.target))
    }

    /// Puts all of it on disk or in the store, so that `publish` has only the rename left to fail.
    pub fn sync(&mut self) -> Result<()> {
        let facts = self.flush().and(self.end_syncing()).and_then(|()| self.file.get_ref().metadata());
        let length = facts.map_err(Error::writing(&self.target))?.len();
        if self.synced != Some(length) {
            if self.rename.is_some() {
                self.file.get_ref().sync_data().map_err(Error::writing(&self.target))?;
            }
            self.upload = self.store.as_ref().map(|it| it.upload(&self.target, self.file.get_ref())).transpose()?;
            self.synced = Some(length);
        }
        Ok(())
    }

    pub fn publish(mut self) -> Result<()> {
        self.sync()?;
        if let Some((staging, destination)) = &self.rename {
            inherit_permissions(self.file.get_ref(), destination, 0);
            fs::rename(staging, destination).map_err(Error::writing(&self.target))?;
        }
        self.rename = None;
        self.upload.take().map_or(Ok(()), Upload::publish)
    }

    /// As `publish`, but a new file is named at once and put on disk by the `backlog`, which calls `then` after that.
    pub fn publish_soon(mut self, backlog: &Backlog, then: impl FnOnce() -> Result<()> + Send + 'static) -> Result<()> {
        // An earlier result may name the file that this replaces.
        let Some((staging, destination)) = self.rename.clone().filter(|(_, destination)| !destination.exists()) else {
            return self.publish().and_then(|()| then());
        };
        let named = self.flush().and(self.end_syncing()).and_then(|()| fs::rename(staging, destination));
        named.map_err(Error::writing(&self.target))?;
        self.rename = None;
        backlog.add(move || self.file.get_ref().sync_data().map_err(Error::writing(&self.target)).and_then(|()| then()))
    }

    /// Other processes no longer wait for it, so the caller must keep them away.
    pub fn seal(mut self) -> Result<SealedFile> {
        self.sync()?;
        let upload = self.upload.take();
        Ok(SealedFile { target: self.target.clone(), rename: self.rename.take(), upload })
    }

    /// Sets the disk to work on what has been written.
    fn hurry(&mut self) -> io::Result<()> {
        let Some((staging, _)) = &self.rename else { return Ok(()) };
        if self.length - self.flushed >= CACHED_BYTES {
            self.file.flush()?;
            (self.unsynced, self.direct) = (0, Direct::after(self.file.get_ref(), staging));
        }
        if self.syncing.as_ref().is_none_or(JoinHandle::is_finished) {
            self.end_syncing()?;
            let file = self.file.get_ref().try_clone()?;
            (self.unsynced, self.syncing) = (0, Some(std::thread::Builder::new().spawn(move || file.sync_data())?));
        }
        Ok(())
    }

    /// The system reports a failure to only one sync, so each one's result counts.
    fn end_syncing(&mut self) -> io::Result<()> {
        self.syncing.take().map_or(Ok(()), |thread| thread.join().expect("it only syncs"))
    }
}

impl SealedFile {
    pub fn publish(mut self) -> Result<()> {
        if let Some((staging, destination)) = &self.rename {
            fs::rename(staging, destination).map_err(Error::writing(&self.target))?;
        }
        self.rename = None;
        self.upload.take().map_or(Ok(()), Upload::publish)
    }
}

impl Drop for SealedFile {
    fn drop(&mut self) {
        self.rename.iter().for_each(|(staging, _)| _ = fs::remove_file(staging));
    }
}

impl Write for StagedFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.unsynced >= SYNC_BYTES && self.direct.is_none() {
            self.hurry()?;
        }
        let taken = match &mut self.direct {
            Some(direct) => direct.write(bytes)?,
            None => self.file.write(bytes).inspect(|taken| self.unsynced += taken)?,
        };
        (self.length, self.synced) = (self.length + taken as u64, None);
        Ok(taken)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.direct.iter_mut().try_for_each(|direct| direct.finish(self.file.get_ref()))?;
        (self.direct, self.flushed) = (None, self.length);
        self.file.flush()
    }
}

impl Drop for StagedFile {
    fn drop(&mut self) {
        if let Some((staging, _)) = &self.rename {
            let _ = fs::remove_file(staging);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    #[test]
    fn only_a_new_file_is_named_before_it_is_on_disk() {
        let (folder, backlog) = (tempfile::tempdir().unwrap(), Backlog::default());
        let ((release, held), (tell, synced)) = (mpsc::channel(), mpsc::channel());
        backlog.start().unwrap();
        backlog.add(move || held.recv().map_err(Error::run)).unwrap();
        let path = folder.path().join("gone/../clips/a.mp4");
        for contents in ["new", "replacing"] {
            let (mut file, tell) = (StagedFile::create(&path).unwrap(), tell.clone());
            file.write_all(contents.as_bytes()).unwrap();
            file.publish_soon(&backlog, move || tell.send(contents).map_err(Error::run)).unwrap();
            assert_eq!(fs::read_to_string(folder.path().join("clips/a.mp4")).unwrap(), contents);
        }
        assert_eq!(synced.try_iter().collect::<Vec<_>>(), ["replacing"]);
        release.send(()).unwrap();
        backlog.wait().unwrap();
        assert_eq!(synced.try_iter().collect::<Vec<_>>(), ["new"]);
    }
}
