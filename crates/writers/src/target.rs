//! The file that a writer is told to write, and how.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use tamis_core::storage::{self, Store};
use tamis_core::{Build, Error, Result};
use tamis_io::{Compression, StagedFile, location};

use crate::charset::Charset;

#[derive(Clone)]
pub struct Target {
    pub path: PathBuf,
    pub append: bool,
    pub compression: Option<Compression>,
    pub charset: Charset,
    /// What follows each record, in `charset`.
    pub line_end: Vec<u8>,
    /// The file's first line in `charset`, if it is no record.
    pub header: Vec<u8>,
    /// Whether records must reach the file as they come.
    pub endless: bool,
    /// Where a record that is too large for memory is put together.
    pub spill_folder: PathBuf,
    pub store: Arc<dyn Store>,
}

pub fn is_gzip(mode: Option<&str>) -> Result<bool> {
    match mode {
        None | Some("") => Ok(false),
        Some("gzip") => Ok(true),
        Some(other) => Err(Error::usage(format!("`mode` takes 'gzip' or None, not '{other}'"))
            .hint("a name that ends in `.bz2`, `.xz` or `.zst` is compressed too, and `append=True` adds to a file")),
    }
}

impl Target {
    /// Lines of UTF-8 that replace the file.
    pub fn new(path: PathBuf, mode: Option<&str>, build: &Build) -> Result<Self> {
        let (mut path, gzip) = (build.host.output(path), is_gzip(mode)?);
        if gzip && Compression::of(&path) != Some(Compression::Gzip) && !names_folder(&path) && is_regular(&path) {
            path.add_extension("gz");
        }
        Ok(Self {
            compression: if gzip { Some(Compression::Gzip) } else { Compression::of(&path) },
            path,
            append: false,
            charset: Charset::UTF8,
            line_end: b"\n".into(),
            header: Vec::new(),
            endless: build.settings.endless,
            spill_folder: build.settings.memory.spill_folder.clone(),
            store: build.settings.store.clone(),
        })
    }

    pub fn with_text(self, encoding: &str, header: &str, line_end: &str) -> Result<Self> {
        let charset = Charset::named(encoding)?;
        let encode = |text: &str| {
            let mut bytes = Vec::new();
            charset.encode(text, &mut bytes).map(|()| bytes).map_err(Error::usage)
        };
        Ok(Self { charset, header: encode(header)?, line_end: encode(line_end)?, ..self })
    }

    /// What a new file starts with.
    pub fn beginning(&self) -> Vec<u8> {
        [self.charset.mark, &self.header].concat()
    }

    pub fn claim(self, build: &mut Build) -> Result<Self> {
        if storage::is_remote(&self.path) && (self.append || self.endless) {
            return Err(Error::usage(format!("records cannot be added to the object `{}`", self.path.display()))
                .hint("`WriteJsonScroll` writes a row of objects"));
        }
        claim(&self.path, self.append.then(|| self.beginning()), build).map(|()| self)
    }
}

/// Whether it is a regular file or may become one, unlike a pipe or a device.
pub fn is_regular(path: &Path) -> bool {
    StagedFile::destination(path).is_some()
}

pub fn holds_result(path: &Path, store: &dyn Store) -> bool {
    StagedFile::destination(path).is_some_and(|destination| location::exists(&destination, store))
}

fn names_folder(path: &Path) -> bool {
    path.is_dir() || path.as_os_str().as_encoded_bytes().ends_with(b"/")
}

/// The files of a plan's writers. Those that are appended to have the beginning that their writers expect.
#[derive(Default)]
struct Claims(Mutex<HashMap<PathBuf, Option<Vec<u8>>>>);

/// Checks that `path` can be a file, and that no other writer would undo this one's work there.
pub fn claim(path: &Path, appending: Option<Vec<u8>>, build: &mut Build) -> Result<()> {
    location::supported(path)?;
    let shown = path.display();
    if names_folder(path) {
        return Err(Error::usage(format!("`{shown}` is a folder")).hint("name a file in it"));
    }
    let Some(destination) = StagedFile::destination(path) else { return Ok(()) };
    let earlier = build.shared.get_or(Claims::default).0.lock().insert(destination, appending.clone());
    match (earlier, appending) {
        (None, _) => Ok(()),
        (Some(Some(theirs)), Some(ours)) if theirs == ours => Ok(()),
        (Some(Some(_)), Some(_)) => Err(Error::usage(format!("two writers add to `{shown}` in different forms"))
            .hint("give both the same columns and encoding, or give each a file")),
        _ => Err(Error::usage(format!("two writers write `{shown}`, and one would replace the other's records"))
            .hint("name one writer under `nodes` and use it in both places, or give each a file")),
    }
}
