//! The list of the files and objects that a checkpoint's rows were made from.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use tamis_core::stamp::{self, Stamp};
use tamis_core::storage::{self, Store};
use tamis_core::{ErrorKind, Result};

/// A store is asked about this many objects at once.
const THREADS: usize = 16;

/// Adds to the first `length` bytes of the list, durably, and returns its new length.
pub fn extend(list: &Path, length: u64, files: &[(PathBuf, Stamp)]) -> io::Result<u64> {
    if files.is_empty() {
        return Ok(length);
    }
    let mut bytes = Vec::new();
    for (path, stamp) in files {
        let path = storage::absolute(path).into_os_string();
        bytes = postcard::to_extend(&(path, stamp), bytes).map_err(io::Error::other)?;
    }
    let mut file = File::options().append(true).create(true).open(list)?;
    file.set_len(length)?;
    file.write_all(&bytes)?;
    file.sync_data().map(|()| length + bytes.len() as u64)
}

fn stamp_now(path: &Path, store: &dyn Store) -> Result<Option<Stamp>> {
    if !storage::is_remote(path) {
        return Ok(stamp::of_file(path));
    }
    let object = store.open(path)?;
    match object.size() {
        Err(error) if error.kind != ErrorKind::Row => Err(error),
        _ => Ok(object.stamp()),
    }
}

/// One of those in the first `length` bytes that is no longer as it was, or the list if that cannot be read.
pub fn changed(list: &Path, length: u64, store: &dyn Store) -> Result<Option<PathBuf>> {
    let Ok(file) = File::open(list) else { return Ok((length > 0).then(|| list.to_owned())) };
    let reader = Mutex::new(BufReader::new(file.take(length)));
    let check = || loop {
        let (mut reader, mut room) = (reader.lock(), [0; 0]);
        if reader.fill_buf().is_ok_and(<[u8]>::is_empty) {
            return Ok((reader.get_ref().limit() > 0).then(|| list.to_owned()));
        }
        let Ok(((path, stamp), _)) = postcard::from_io::<(OsString, Stamp), _>((&mut *reader, &mut room)) else {
            return Ok(Some(list.to_owned()));
        };
        drop(reader);
        if stamp_now(path.as_ref(), store)? != Some(stamp) {
            return Ok(Some(path.into()));
        }
    };
    std::thread::scope(|threads| {
        let checks: Vec<_> = (0..THREADS).map(|_| threads.spawn(check)).collect();
        checks
            .into_iter()
            .map(|check| check.join().expect("it only looks"))
            .try_fold(None, |a, b: Result<_>| Ok(a.or(b?)))
    })
}
