//! A list on disk of the files and objects that finished work depends on.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use tamis_core::stamp::{self, Relied, Stamp};
use tamis_core::storage::{self, Store};
use tamis_core::{Error, Result};

/// A store is asked about this many objects at once.
const THREADS: usize = 16;

pub struct List {
    pub path: PathBuf,
    store: Arc<dyn Store>,
    /// Which of the store's it is.
    of: fn(&dyn Store) -> &Relied,
    writing: Mutex<()>,
}

impl List {
    pub fn new(path: PathBuf, store: &Arc<dyn Store>, of: fn(&dyn Store) -> &Relied) -> Self {
        Self { path, store: store.clone(), of, writing: Mutex::default() }
    }

    fn add(&self, files: &[(PathBuf, Stamp)]) -> io::Result<()> {
        let mut bytes = Vec::new();
        for (path, stamp) in files {
            bytes =
                postcard::to_extend(&(storage::absolute(path).as_os_str(), stamp), bytes).map_err(io::Error::other)?;
        }
        fs::create_dir_all(self.path.with_file_name(""))?;
        let mut file = File::options().append(true).create(true).open(&self.path)?;
        let length = file.metadata()?.len();
        file.write_all(&bytes).and_then(|()| file.sync_data()).inspect_err(|_| _ = file.set_len(length))
    }

    /// Adds, durably, what the run has come to rely on.
    pub fn update(&self) -> Result<()> {
        let (_writing, relied) = (self.writing.lock(), (self.of)(&*self.store));
        let files = relied.take();
        let added = if files.is_empty() { Ok(()) } else { self.add(&files) };
        added.map_err(Error::writing(&self.path)).inspect_err(|_| files.iter().for_each(|it| relied.on(&it.0, it.1)))
    }

    /// One that is no longer as it was, or the list itself if that is damaged.
    pub fn changed(&self) -> Result<Option<PathBuf>> {
        let Ok(reader) = File::open(&self.path).map(BufReader::new).map(Mutex::new) else { return Ok(None) };
        let check = || loop {
            let (mut reader, mut room) = (reader.lock(), [0; 0]);
            if reader.fill_buf().is_ok_and(<[u8]>::is_empty) {
                return Ok(None);
            }
            let Ok(((path, stamp), _)) = postcard::from_io::<(OsString, Stamp), _>((&mut *reader, &mut room)) else {
                return Ok(Some(self.path.clone()));
            };
            drop(reader);
            if stamp::of(path.as_ref(), &*self.store)? != stamp {
                return Ok(Some(path.into()));
            }
        };
        std::thread::scope(|threads| {
            let checks: Vec<_> = (0..THREADS).map(|_| threads.spawn(check)).collect();
            let mut found = checks.into_iter().map(|check| check.join().expect("it only looks"));
            found.try_fold(None, |first, next: Result<_>| Ok(first.or(next?)))
        })
    }
}
