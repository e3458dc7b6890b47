//! Loaders that pick each file's format by its suffix.

use std::path::PathBuf;
use std::sync::Arc;

use tamis_core::{Build, Error, ErrorKind, Loader, Map, Rest, Result, Source, Value, parameters};

use crate::folder::Folder;
use crate::format::inner_suffix;
use crate::read::Reading;
use crate::read::selection::{Selection, format_named};
use crate::{Dataset, Format, ReadOptions};

/// Declares a loader that takes the options of every format after its own.
macro_rules! any_format {
    ($(#[doc = $doc:literal])* $name:ident { $($own:tt)* }) => {
        parameters! {
            $(#[doc = $doc])*
            pub struct $name {
                $($own)*
                /// Python's name for the encoding of texts, such as `gbk`. A byte-order mark wins.
                encoding: Option<String> = "utf8",
                /// What parts the cells of CSV. By default a comma, a tab or a semicolon, whichever fits.
                sep: Option<String>,
                /// Whether the first row of CSV or of a sheet names the columns.
                header: bool = true,
                /// The same as `header`.
                with_header: bool = true,
                /// The rows before the header. By default a title is passed over, with a note.
                skip_rows: Option<usize>,
                /// Names of a workbook's sheets, or positions from 0. By default all.
                sheets: Option<Vec<Value>>,
                /// The password of zip and 7z archives.
                password: Option<String>,
            }
        }

        impl $name {
            fn reading(&self, build: &Build) -> Result<Reading> {
                Reading::new(ReadOptions {
                    encoding: self.encoding.clone(),
                    sep: self.sep.clone(),
                    header: self.header && self.with_header,
                    skip_rows: self.skip_rows,
                    sheets: self.sheets.clone().unwrap_or_default(),
                    password: self.password.clone(),
                    ..ReadOptions::default().in_plan(build)
                })
            }
        }
    };
}

any_format! {
    /// Gives the rows of a table in any format, which its suffix tells, as a recipe's `dataset_path` reads it.
    ///
    /// A `.json` file may hold an array, a value on each line, or one object. A line of a `.txt` file gives
    /// `{'text': line}`. An archive gives the rows of the tables in it.
    File {
        /// The file. One that ends in `.gz`, `.bz2`, `.xz` or `.zst` is decompressed.
        path: PathBuf,
        /// The suffix to read it by, such as `.csv`, if its own does not tell.
        format: Option<String>,
    }
}

impl Loader for File {
    fn build(self, build: &mut Build) -> Result<Arc<dyn Source>> {
        let mut reading = self.reading(build)?;
        reading.text_key = Some(build.settings.text_key.as_str().into());
        let suffix =
            self.format.map_or_else(|| inner_suffix(&self.path), |it| it.trim_start_matches('.').to_lowercase());
        let unknown = |error: Error| Error { kind: ErrorKind::Usage, ..error }.at(self.path.display());
        let format = format_named(&suffix).map_err(unknown)?;
        Ok(Arc::new(Dataset::of(vec![self.path], format, reading)))
    }
}

any_format! {
    /// Reads the files of a folder in sorted order, and gives `{'filename': name, 'data': record}` for each record.
    ///
    /// The suffix picks the loader: `.txt` Text, `.json` Json, `.jsonl` JsonLine, `.jsona` JsonArray, `.jsonf` JsonFree,
    /// `.html`, `.md` and `.plain` TextPlain, `.raw` bytes, and the usual ones for CSV, YAML, Parquet, workbooks and
    /// archives. A file that cannot be read is a failed row. Hidden files are passed over.
    Directory {
        /// A folder or a file, or a list of them.
        path: Vec<PathBuf>,
        /// How the names end that are read, in any letter case; `all` for every name. Without any, nothing is read.
        suffix: Rest<String>,
        /// Whether the folders inside it are read too.
        recursive: bool = false,
        /// Reads one suffix as another: `{'.json': '.jsonl'}`. The key `all` is every file, and `other` the rest.
        type_mapping: Option<Map>,
        /// Gives `{'filename': name, 'filepath': path}` for each file, and opens none.
        filename_only: bool = false,
        data_format: Option<Value>,
    }
}

impl Loader for Directory {
    fn build(self, build: &mut Build) -> Result<Arc<dyn Source>> {
        let mut reading = self.reading(build)?;
        // The mapping has no effect on names alone, whatever it holds.
        let selection = Selection::new(self.suffix.0, self.type_mapping.filter(|_| !self.filename_only))?;
        reading.members = selection.inside();
        Ok(Arc::new(Folder::new(
            self.path,
            selection,
            self.recursive,
            self.filename_only,
            reading,
            build.shared.get_or(Default::default),
        )))
    }
}

macro_rules! archives {
    ($($(#[doc = $doc:literal])* $name:ident;)*) => {$(
        any_format! {
            $(#[doc = $doc])*
            ///
            /// Each record comes as `{'filename': member, 'data': record}`, in the archive's order. Members are chosen
            /// and read as `Directory` does with files.
            $name {
                /// The archive, or a list of them.
                path: Vec<PathBuf>,
                /// How the names end that are read; `all` for every name. Without any, nothing is read.
                suffix: Rest<String>,
                /// Reads one suffix as another: `{'.json': '.jsonl'}`. The key `all` is every member.
                type_mapping: Option<Map>,
                /// The whole name of the only member to read.
                inner_file: Option<String>,
                recursive: Option<Value>,
            }
        }

        impl Loader for $name {
            fn build(self, build: &mut Build) -> Result<Arc<dyn Source>> {
                let mut reading = self.reading(build)?;
                reading.members = Selection::new(self.suffix.0, self.type_mapping)?;
                reading.members.only = self.inner_file;
                Ok(Arc::new(Dataset::of(self.path, Format::$name, reading)))
            }
        }
    )*};
}

archives! {
    /// Reads the members of a zip archive.
    Zip;
    /// Reads the members of a tar archive, which may end in `.gz`, `.bz2`, `.xz`, `.zst` or `.tgz`.
    Tar;
    /// Reads the members of a 7z archive.
    SevenZip;
}
