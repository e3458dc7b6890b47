//! Sets and dicts that are read from a file.

mod file;
mod table;

use std::path::PathBuf;

use file::{File, Layout};
use table::LookUp;
use tamis_core::{Effects, Error, Registry, Result, Settings, Str, Utility, Value, parameters};

parameters! {
    /// A set of the lines of a text file, without the space around them.
    ///
    /// The file is read when the set is first used. What does not fit in memory goes to disk.
    struct SetFromText {
        /// The file.
        file: PathBuf,
        /// Its encoding.
        encoding: String = "utf8",
        /// Whether a file that does not exist gives an empty set.
        missing_ok: bool = false,
    }

    /// A set of the texts in one column of a CSV file.
    ///
    /// The first row counts like any other. Lines of one cell are passed over, unless the file has no others. The file
    /// is read when the set is first used. What does not fit in memory goes to disk.
    struct SetFromCsv {
        /// The file.
        file: PathBuf,
        /// The column, from 0. A negative one counts from the end.
        key_col: i64 = 0,
        /// The file's encoding.
        encoding: String = "utf8",
        /// What parts the cells.
        sep: String = ",",
        /// Whether a file that does not exist gives an empty set.
        missing_ok: bool = false,
    }

    /// A set of the values of one field in a JSONL file.
    ///
    /// Records without the field are passed over. The file is read when the set is first used. What does not fit in
    /// memory goes to disk.
    struct SetFromJson {
        /// The file.
        file: PathBuf,
        /// The field.
        key_key: Str = "id",
        /// The file's encoding.
        encoding: String = "utf8",
        /// Whether a file that does not exist gives an empty set.
        missing_ok: bool = false,
    }

    /// A dict from one column of a CSV file to another.
    ///
    /// The first row counts like any other, lines of one cell are passed over, and the last row with a key wins. The
    /// file is read when the dict is first used. What does not fit in memory goes to disk.
    struct DictFromCsv {
        /// The file.
        file: PathBuf,
        /// The column of the keys, from 0. A negative one counts from the end.
        key_col: i64 = 0,
        /// The column of the values.
        val_col: i64 = 1,
        /// What parts the cells.
        sep: String = ",",
        /// The file's encoding.
        encoding: String = "utf8",
    }

    /// A dict from one field of a JSONL file to another.
    ///
    /// Records without both fields are passed over, and the last record with a key wins. The file is read when the
    /// dict is first used. What does not fit in memory goes to disk.
    struct DictFromJson {
        /// The file.
        file: PathBuf,
        /// The field of the keys.
        key_key: Str = "id",
        /// The field of the values.
        val_key: Str = "name",
        /// The file's encoding.
        encoding: String = "utf8",
    }
}

/// `missing_ok` is `None` for a dict, which has no such option.
fn table(file: File, missing_ok: Option<bool>, settings: &Settings) -> Result<Value> {
    let path = file.path.display();
    let is_folder = match tamis_core::storage::is_remote(&file.path) {
        true => file.store.size(&file.path)?.map(|_| false).ok_or(std::io::ErrorKind::NotFound.into()),
        false => std::fs::metadata(&file.path).map(|found| found.is_dir()),
    };
    match is_folder {
        Ok(true) => Err(Error::usage(format!("`{path}` is a folder, not a file"))),
        Ok(false) => Ok(Value::object(LookUp::new(file, &settings.memory))),
        Err(cause) => match (cause.kind(), missing_ok) {
            (std::io::ErrorKind::NotFound, Some(true)) => Ok(Value::set([])),
            (std::io::ErrorKind::NotFound, Some(false)) => Err(Error::usage(format!("there is no file `{path}`"))
                .hint("check the path, or give `missing_ok=True` for an empty set")),
            _ => Err(Error::usage(format!("cannot read `{path}`: {cause}")).hint("check the path")),
        },
    }
}

macro_rules! tables {
    ($($name:literal: $type:ty => |$this:ident| $layout:expr, $missing_ok:expr;)*) => {
        $(impl Utility for $type {
            const EFFECTS: Effects = Effects::READS_FILES;

            fn call(self, settings: &Settings) -> Result<Value> {
                let $this = self;
                let store = settings.store.clone();
                store.looked_up().on_once(&$this.file, &*store)?;
                table(File { path: $this.file, encoding: $this.encoding, layout: $layout, store }, $missing_ok, settings)
            }
        })*

        pub fn register(registry: &mut Registry) {
            $(registry.utility::<$type>($name);)*
        }
    };
}

tables! {
    "util.sets.from_text": SetFromText => |it| Layout::Lines, Some(it.missing_ok);
    "util.sets.from_csv": SetFromCsv => |it| Layout::Csv { key: it.key_col, value: None, sep: it.sep }, Some(it.missing_ok);
    "util.sets.from_json": SetFromJson => |it| Layout::Json { key: it.key_key, value: None }, Some(it.missing_ok);
    "util.dicts.from_csv": DictFromCsv => |it| Layout::Csv { key: it.key_col, value: Some(it.val_col), sep: it.sep }, None;
    "util.dicts.from_json": DictFromJson => |it| Layout::Json { key: it.key_key, value: Some(it.val_key) }, None;
}
