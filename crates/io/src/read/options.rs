//! The choices in reading a file.

use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use tamis_core::storage::{self, Store};
use tamis_core::{Build, Error, Host, Result, Str, Value};
use tamis_json::Wanted;

use super::encoding::Encoding;
use super::selection::Selection;

/// Of each kind of note, the user is shown this many.
const NOTES_SHOWN: usize = 3;

#[derive(Clone)]
pub struct ReadOptions {
    /// Under Python's name for it; by default UTF-8. A byte-order mark wins.
    pub encoding: Option<String>,
    /// What parts the cells of a CSV file; by default the file shows it.
    pub sep: Option<String>,
    /// Whether the first row of a CSV file or a sheet names the columns. If not, records are lists.
    pub header: bool,
    /// The rows above the header; by default a title is passed over.
    pub skip_rows: Option<usize>,
    /// Names of sheets, or positions from 0; by default all.
    pub sheets: Vec<Value>,
    pub password: Option<String>,
    /// Whether JSON lines may be the objects of an array.
    pub lines_are_array: bool,
    /// Tells the user how a file was understood, where that is not plain.
    pub notify: Arc<dyn Fn(&str) + Send + Sync>,
    /// Without it, only files on this machine can be read.
    pub store: Option<Arc<dyn Store>>,
}

impl ReadOptions {
    #[must_use]
    pub fn in_plan(self, build: &Build) -> Self {
        Self { notify: build.host.notify.clone(), store: Some(build.settings.store.clone()), ..self }
    }
}

impl Default for ReadOptions {
    fn default() -> Self {
        let notify = Host::default().notify;
        Self {
            encoding: None,
            sep: None,
            header: true,
            skip_rows: None,
            sheets: Vec::new(),
            password: None,
            lines_are_array: false,
            notify,
            store: None,
        }
    }
}

#[derive(Clone, Copy)]
pub enum Note {
    Title,
    Renamed,
    Surplus,
    Ignored,
}

/// Checked options, shared by all files of a source.
pub struct Reading {
    pub options: ReadOptions,
    pub encoding: Encoding,
    /// Where a text goes, if records are wanted as the rows of a table and not as SmartETL's loaders give them.
    pub text_key: Option<Str>,
    /// Which members of an archive are read, and as what.
    pub members: Selection,
    pub wanted: Wanted,
    notes: [AtomicUsize; 4],
}

impl Reading {
    pub fn new(mut options: ReadOptions) -> Result<Self> {
        // A shell passes `\t` on as two characters.
        options.sep = options.sep.map(|sep| sep.replace("\\t", "\t"));
        if options.sep.as_ref().is_some_and(|sep| sep.is_empty() || sep.contains(['"', '\n', '\r'])) {
            return Err(Error::usage("`sep` cannot be empty, a quote or a line end").hint("give one such as `;`"));
        }
        let encoding = options.encoding.as_deref().map_or(Ok(Encoding::UTF_8), Encoding::named)?;
        let (wanted, notes) = Default::default();
        Ok(Self { options, encoding, text_key: None, members: Selection::all(), wanted, notes })
    }

    /// The store that holds `path`, unless that is on this machine.
    pub fn store_of(&self, path: &Path) -> Option<&Arc<dyn Store>> {
        self.options.store.as_ref().filter(|_| storage::is_remote(path))
    }

    pub fn rely_on(&self, file: &Path) {
        self.options.store.iter().for_each(|store| store.relied().on_file(file));
    }

    pub fn note(&self, kind: Note, place: impl Display, message: impl Display) {
        match self.notes[kind as usize].fetch_add(1, Relaxed) {
            0..NOTES_SHOWN => (self.options.notify)(&format!("{place}: {message}")),
            NOTES_SHOWN => (self.options.notify)(&format!("{place}: {message} (further such notes are not shown)")),
            _ => {}
        }
    }
}
