//! A file or a folder that users' code wrote. It is kept in the run's temporary folder until it is exported or dropped.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tamis_core::storage::{self, Store};
use tamis_core::{Context, Error, Exporting, Form, Media, Result, Value};
use tamis_io::{Blob, StagedFile};
use tamis_media::Source;
use tempfile::TempDir;
use xxhash_rust::xxh3::Xxh3;

/// A path in a folder of its own, which goes when this does.
#[derive(Debug)]
pub struct Temporary {
    pub path: PathBuf,
    _folder: TempDir,
}

impl Temporary {
    /// `write` fills a new folder in `scratch`, and returns the path of what it made.
    pub fn new(scratch: &Path, write: impl FnOnce(&Path) -> Result<PathBuf>) -> Result<Self> {
        let folder = TempDir::new_in(scratch).map_err(Error::writing(scratch))?;
        Ok(Self { path: write(folder.path())?, _folder: folder })
    }

    /// Puts a lasting copy, of the same name, in `folder`.
    pub fn publish(&self, folder: &Path, store: &Arc<dyn Store>) -> Result<PathBuf> {
        let target = folder.join(self.path.file_name().unwrap_or_default());
        each_file(&self.path, &target, &mut |from, to| {
            let mut file = StagedFile::at(to, store)?;
            io::copy(&mut File::open(from).map_err(unreadable(from))?, &mut file).map_err(Error::writing(to))?;
            file.publish()
        })?;
        Ok(target)
    }

    pub fn blob(&self) -> Result<Blob> {
        Blob::of_temporary(File::open(&self.path).map_err(unreadable(&self.path))?)
    }
}

/// What the lasting file at `path` is exported as.
pub fn export_file(path: &Path, to: &Exporting, cx: &Context) -> Result<Value> {
    if to.form == Form::Path { Ok(path.into()) } else { Blob::at(path, &**to.store)?.export(to, cx) }
}

pub fn unreadable(path: &Path) -> impl Fn(io::Error) -> Error {
    move |cause| Error::row(format!("cannot read {}: {cause}", path.display()))
}

/// Gives `copy` each file that `from` is or holds, in the order of their names, with its place in `to`.
pub fn each_file(from: &Path, to: &Path, copy: &mut impl FnMut(&Path, &Path) -> Result<()>) -> Result<()> {
    if !from.is_dir() {
        return if from.is_file() { copy(from, to) } else { Ok(()) };
    }
    if !storage::is_remote(to) {
        fs::create_dir_all(to).map_err(Error::writing(to))?;
    }
    let names = fs::read_dir(from).and_then(|entries| entries.map(|it| Ok(it?.file_name())).collect());
    let mut names: Vec<_> = names.map_err(unreadable(from))?;
    names.sort();
    names.iter().try_for_each(|name| each_file(&from.join(name), &to.join(name), copy))
}

#[derive(Debug)]
pub struct Made(pub Temporary);

impl Made {
    /// A copy, as the code may write over its file or remove it. It is named after its contents, so that its name is
    /// the same in every run, and never that of another file which an earlier export names.
    pub fn copy_of(path: &Path, scratch: &Path) -> Result<Self> {
        let copy = |folder: &Path| {
            let (unnamed, mut hash) = (folder.join("copy"), Xxh3::new());
            each_file(path, &unnamed, &mut |from, to| {
                hash.update(to.strip_prefix(folder).unwrap_or(to).as_os_str().as_encoded_bytes());
                let mut file = BufReader::with_capacity(1 << 16, File::open(from).map_err(unreadable(from))?);
                while let block @ [_, ..] = file.fill_buf().map_err(unreadable(from))? {
                    let length = block.len();
                    hash.update(block);
                    file.consume(length);
                }
                fs::copy(from, to).map(drop).map_err(Error::writing(to))
            })?;
            let named =
                folder.join(format!("{:032x}", hash.digest128())).with_extension(path.extension().unwrap_or_default());
            fs::rename(&unnamed, &named).map_err(Error::writing(&named)).map(|()| named)
        };
        Temporary::new(scratch, copy).map(Self)
    }

    pub fn source(&self) -> Source {
        Source::File(self.0.path.clone())
    }
}

impl Media for Made {
    fn label(&self) -> Option<String> {
        Some(self.0.path.display().to_string())
    }

    fn exported_by_default(&self) -> bool {
        true
    }

    fn export(&self, to: &Exporting, cx: &Context) -> Result<Value> {
        match to.form {
            _ if !self.0.path.is_file() => Ok(self.0.publish(to.folder, to.store)?.as_path().into()),
            Form::Bytes | Form::Blob => self.0.blob()?.export(to, cx),
            Form::Path | Form::Descriptor => export_file(&self.0.publish(to.folder, to.store)?, to, cx),
        }
    }
}
