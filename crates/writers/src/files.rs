//! `WriteFiles`.

use std::collections::HashSet;
use std::fs::{self, Metadata, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use tamis_core::storage::{self, Store};
use tamis_core::{
    Build, Context, Effects, Error, ErrorKind, Exporting, Flow, Form, Operator, Outcome, Processor, Result, Row, Str,
    Traits, Type, Value, parameters,
};
use tamis_io::{StagedFile, location};

use crate::record::Record;

const MAX_NAME_BYTES: usize = 255;

parameters! {
    /// Writes a file for each record, and passes the record on.
    ///
    /// Each file appears whole, as soon as its record arrives. Of records with the same name the last one is kept, and
    /// the summary counts the others. A record whose name would lead out of the folder fails.
    pub struct WriteFiles {
        /// The folder.
        output_dir: PathBuf,
        /// The field with the file's name, which may include sub-folders.
        name_key: Str = "id",
        /// The field with the contents; `None` writes the whole record. No file is written for empty contents.
        content_key: Option<Str> = "content",
        /// What is added to each name, such as `.html`.
        suffix: Option<String>,
        /// `auto` writes objects as JSON and the rest as text; `json` and `str` force one. Bytes stay as they are.
        output_format: String = "auto",
    }
}

impl Processor for WriteFiles {
    fn build(mut self, build: &mut Build) -> Result<Flow> {
        location::supported(&self.output_dir)?;
        if !["auto", "json", "str"].contains(&self.output_format.as_str()) {
            let given = &self.output_format;
            return Err(Error::usage(format!("`output_format` takes 'auto', 'json' or 'str', not '{given}'")));
        }
        self.output_dir = build.host.output(self.output_dir);
        self.content_key.take_if(|key| key.is_empty());
        let (root, store) = (self.output_dir.clone(), build.settings.store.clone());
        build.step(Files { options: self, root, store, written: Mutex::default() })
    }
}

struct Files {
    options: WriteFiles,
    /// The folder, with no link in its path.
    root: PathBuf,
    store: Arc<dyn Store>,
    /// Hashes of the paths that this run has written.
    written: Mutex<HashSet<u64>>,
}

/// A failure that comes from the name fails the row, and any other stops the run.
fn blame(path: &Path) -> impl Fn(io::Error) -> Error {
    use io::ErrorKind::*;
    move |cause| match cause.kind() {
        InvalidFilename | InvalidInput | NotADirectory | IsADirectory | AlreadyExists => {
            Error::row(format!("cannot write {}: {cause}", path.display()))
        }
        _ => Error::writing(path)(cause),
    }
}

impl Files {
    fn name(&self, record: &Value) -> Result<String> {
        let key = &self.options.name_key;
        let name = record.field(key).filter(|name| !name.is_null() && !name.text_form().is_empty());
        let name = name.ok_or_else(|| {
            Error::row(format!("the record has no `{key}` to name its file")).hint("`name_key` says which field does")
        })?;
        Ok(format!("{name}{}", self.options.suffix.as_deref().unwrap_or_default()))
    }

    /// The path for `name`, with no link in it, and what is there now.
    fn locate(&self, name: &str) -> Result<(PathBuf, Option<Metadata>)> {
        let refuse = |why: &str| Error::row(format!("the file name {} {why}", Value::from(name).brief()));
        let outside = || refuse(&format!("leads out of {}", self.options.output_dir.display()));
        if name.contains('\0') {
            return Err(refuse("holds a NUL character"));
        }
        let (mut path, mut found) = (self.root.clone(), None);
        for part in Path::new(name).components() {
            match part {
                Component::Normal(part) if part.len() > MAX_NAME_BYTES => {
                    return Err(refuse(&format!("is longer than {MAX_NAME_BYTES} bytes")));
                }
                Component::Normal(part) => path.push(part),
                Component::CurDir => continue,
                _ => return Err(outside()),
            }
            found = match path.symlink_metadata() {
                Ok(link) if link.is_symlink() => {
                    path = path.canonicalize().ok().filter(|path| path.starts_with(&self.root)).ok_or_else(outside)?;
                    path.metadata().ok()
                }
                Err(cause) if cause.kind() == io::ErrorKind::InvalidFilename => return Err(refuse("is too long")),
                found => found.ok(),
            };
        }
        if matches!(name.rsplit('/').next(), Some("" | ".")) || found.as_ref().is_some_and(|found| !found.is_file()) {
            return Err(refuse("names a folder, or something else that is no file"));
        }
        Ok((path, found))
    }

    fn write(&self, content: &Value, out: &mut impl Write, cx: &Context) -> Result<()> {
        match (content, content.type_of(), self.options.output_format.as_str()) {
            (Value::Media(media), ..) => {
                let to = Exporting { form: Form::Bytes, folder: &self.root, store: &self.store };
                self.write(&media.export(&to, cx)?, out, cx)
            }
            (Value::Bytes(bytes), ..) => out.write_all(bytes).map_err(Error::run),
            (_, Type::Bytes, _) => self.write(&content.parsed(), out, cx),
            (_, _, "json") | (_, Type::Map, "auto") => Record::new(content).write_json(out),
            _ => Record::new(content).write_text(out),
        }
    }

    fn replace(&self, path: &Path, earlier: Option<Metadata>, content: &Value, cx: &Context) -> Result<()> {
        let folder = path.with_file_name("");
        if earlier.is_none() && !folder.is_dir() {
            fs::create_dir_all(&folder).map_err(blame(path))?;
        }
        let mut builder = tempfile::Builder::new();
        builder.prefix(".").suffix(".partial").permissions(Permissions::from_mode(0o666));
        let file = builder.tempfile_in(&folder).map_err(blame(path))?;
        if let Some(earlier) = &earlier {
            // Some file systems have none to set.
            let _ = file.as_file().set_permissions(Permissions::from_mode(earlier.permissions().mode() & 0o777));
        }
        let mut out = BufWriter::new(file.as_file());
        let written = self.write(content, &mut out, cx).and_then(|()| out.flush().map_err(Error::run));
        written.map_err(|error| if error.kind == ErrorKind::Run { Error::writing(path)(error) } else { error })?;
        drop(out);
        file.persist(path).map(drop).map_err(|failure| blame(path)(failure.error))
    }
}

impl Operator for Files {
    fn traits(&self) -> Traits {
        Traits { effects: Effects::WRITES_FILES, output: Some(self.options.output_dir.clone()), ..Traits::default() }
    }

    fn open(&mut self, _: &Context) -> Result<()> {
        let folder = &self.options.output_dir;
        if storage::is_remote(folder) {
            return self.store.draft(&folder.join("file")).map(drop);
        }
        self.root = fs::create_dir_all(folder).and_then(|()| folder.canonicalize()).map_err(Error::writing(folder))?;
        Ok(())
    }

    fn process(&self, row: &mut Row, cx: &Context) -> Result<Outcome> {
        if row.value.type_of() != Type::Map {
            cx.count("records_not_objects", 1);
            return Ok(Outcome::Keep);
        }
        let name = self.name(&row.value)?;
        let content = match &self.options.content_key {
            Some(key) => row.value.field(key).filter(|content| content.is_truthy()).map(|content| content.into_owned()),
            None => Some(row.value.clone()),
        };
        let Some(content) = content else {
            cx.count("empty_contents_skipped", 1);
            return Ok(Outcome::Keep);
        };
        let (path, earlier) = self.locate(&name)?;
        if storage::is_remote(&path) {
            let mut object = StagedFile::at(&path, &self.store)?;
            self.write(&content, &mut object, cx).and_then(|()| object.publish())?;
        } else {
            self.replace(&path, earlier, &content, cx)?;
        }
        let is_new = self.written.lock().insert(xxhash_rust::xxh3::xxh3_64(path.as_os_str().as_encoded_bytes()));
        cx.count(if is_new { "files_written" } else { "files_overwritten_by_a_later_record" }, 1);
        Ok(Outcome::Keep)
    }
}
