//! Files that records name.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use bytes::Bytes;
use tamis_core::arguments::Param;
use tamis_core::storage::{self, Ranged, Store};
use tamis_core::{Effects, Error, Registry, Result, Settings, Str, Utility, Value, parameters};
use tamis_io::{Blob, Encoding};

use super::text_of;

/// A whole file becomes one value.
const MOST_BYTES: u64 = 1 << 30;

pub fn register(registry: &mut Registry) {
    registry.utility::<Content>("util.files.content");
    registry.utility::<Text>("util.files.text");
    registry.utility::<Json>("util.files.json");
    registry.utility::<Exists>("util.files.exists");
    registry.utility::<Size>("util.files.filesize");
    registry.utility::<Basename>("util.files.basename");
    registry.utility::<Dirname>("util.files.dirname");
    registry.utility::<MakeFolder>("util.files.mkdirs");
}

parameters! {
    /// The bytes of a file of up to 1 GiB.
    struct Content {
        /// Its path.
        filename: Value,
    }

    /// The text of a file of up to 1 GiB. Every kind of line end becomes a line feed.
    struct Text {
        /// Its path.
        filename: Value,
        /// Its encoding, such as 'gbk'.
        encoding: Str = "utf8",
    }

    /// The value in a JSON file of up to 1 GiB.
    struct Json {
        /// Its path.
        filename: Value,
        /// Its encoding, such as 'gbk'.
        encoding: Str = "utf8",
    }

    /// Whether a file or a folder exists.
    struct Exists {
        /// Its path.
        filename: Value,
    }

    /// The size of a file, in bytes.
    struct Size {
        /// Its path.
        filename: Value,
    }

    /// What follows the last slash of a path.
    struct Basename {
        /// The path.
        filename: Value,
    }

    /// What comes before the last slash of a path.
    struct Dirname {
        /// The path.
        filename: Value,
    }

    /// Makes a folder and those above it, and gives its path back.
    struct MakeFolder {
        /// The path.
        path: Value,
    }
}

fn path_of(value: &Value) -> Result<PathBuf> {
    PathBuf::read(value.clone()).map_or_else(|| text_of(value).map(|empty| PathBuf::from(&*empty)), Ok)
}

fn unreadable(path: &Path) -> impl Fn(io::Error) -> Error {
    move |cause| Error::row(format!("cannot read {}: {cause}", path.display()))
}

fn read(path: &Path, store: &dyn Store) -> Result<Bytes> {
    store.looked_up().on_once(path, store)?;
    if storage::is_remote(path) {
        return Blob::at(path, store)?.contents();
    }
    let read = || {
        let too_large = || io::Error::other("it is larger than 1 GiB, the most that one value may hold");
        let file = File::open(path)?;
        let size = Some(file.metadata()?.len()).filter(|&size| size <= MOST_BYTES).ok_or_else(too_large)?;
        let mut bytes = Vec::with_capacity(size as usize);
        // A pipe or a device states no size.
        if file.take(MOST_BYTES + 1).read_to_end(&mut bytes)? as u64 > MOST_BYTES {
            Err(too_large())
        } else {
            Ok(bytes.into())
        }
    };
    read().map_err(unreadable(path))
}

/// A byte-order mark wins over `encoding`, as in the loaders.
fn read_text(path: &Path, encoding: &str, store: &dyn Store) -> Result<String> {
    let (given, bytes) = (Encoding::named(encoding)?, read(path, store)?);
    let marked = encoding_rs::Encoding::for_bom(&bytes).map(|(encoding, mark)| (Encoding::Standard(encoding), mark));
    let (encoding, mark) = marked.unwrap_or((given, 0));
    encoding.decode(&bytes[mark..]).ok_or_else(|| encoding.misfit().at(path.display()))
}

impl Utility for Content {
    const EFFECTS: Effects = Effects::READS_FILES;

    fn call(self, settings: &Settings) -> Result<Value> {
        Ok(read(&path_of(&self.filename)?, &*settings.store)?.into())
    }
}

impl Utility for Text {
    const EFFECTS: Effects = Effects::READS_FILES;

    fn call(self, settings: &Settings) -> Result<Value> {
        let text = read_text(&path_of(&self.filename)?, &self.encoding, &*settings.store)?;
        Ok(if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text }.into())
    }
}

impl Utility for Json {
    const EFFECTS: Effects = Effects::READS_FILES;

    fn call(self, settings: &Settings) -> Result<Value> {
        let path = path_of(&self.filename)?;
        tamis_json::parse_owned(read_text(&path, &self.encoding, &*settings.store)?.into())
            .map_err(|error| error.at(path.display()))
    }
}

impl Utility for Exists {
    const EFFECTS: Effects = Effects::READS_FILES;

    fn call(self, settings: &Settings) -> Result<Value> {
        let path = path_of(&self.filename)?;
        settings.store.looked_up().on_once(&path, &*settings.store)?;
        Ok(if storage::is_remote(&path) { settings.store.size(&path)?.is_some() } else { path.exists() }.into())
    }
}

impl Utility for Size {
    const EFFECTS: Effects = Effects::READS_FILES;

    fn call(self, settings: &Settings) -> Result<Value> {
        let path = path_of(&self.filename)?;
        settings.store.looked_up().on_once(&path, &*settings.store)?;
        if storage::is_remote(&path) {
            return Ok(Value::Int(Blob::at(&path, &*settings.store)?.size()? as i64));
        }
        Ok(Value::Int(path.metadata().map_err(unreadable(&path))?.len() as i64))
    }
}

impl Utility for Basename {
    fn call(self, _: &Settings) -> Result<Value> {
        Ok(path_of(&self.filename)?.to_string_lossy().rsplit('/').next().into())
    }
}

impl Utility for Dirname {
    fn call(self, _: &Settings) -> Result<Value> {
        let path = path_of(&self.filename)?;
        let path = path.to_string_lossy();
        let folder = path.trim_end_matches(|letter| letter != '/');
        Ok(Some(folder.trim_end_matches('/')).filter(|bare| !bare.is_empty()).unwrap_or(folder).into())
    }
}

impl Utility for MakeFolder {
    const EFFECTS: Effects = Effects::WRITES_FILES;

    fn call(self, _: &Settings) -> Result<Value> {
        let path = path_of(&self.path)?;
        // A store has no folders.
        if !storage::is_remote(&path) {
            fs::create_dir_all(&path)
                .map_err(|cause| Error::row(format!("cannot make {}: {cause}", path.display())))?;
        }
        Ok(self.path)
    }
}
