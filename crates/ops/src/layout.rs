//! What the steps of a plan, as far as it has been built, do to its rows.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use tamis_core::{Shared, storage};

#[derive(Default)]
pub struct Layout {
    /// The columns that steps add.
    pub columns: BTreeSet<String>,
    /// The statistics that steps compute.
    pub stats: BTreeSet<String>,
    /// Those that the rows have by now, and whether each is a whole number.
    pub row_stats: BTreeMap<String, bool>,
    /// Folders that steps write media to.
    pub folders: Vec<PathBuf>,
    /// Whether the last splitter gives a row per clip; `None` without a splitter.
    pub row_per_clip: Option<bool>,
    /// The column in which a splitter put each row's clip.
    pub clip_column: Option<String>,
    /// The columns that steps fill with frames or take frames from.
    pub frame_columns: BTreeSet<String>,
    /// The column that says whether a row is for training or for validation.
    pub split_column: Option<String>,
    /// Whether a step is in Python, and so may give files that only the export makes last.
    pub has_python: bool,
}

impl Layout {
    pub fn of(shared: &mut Shared) -> Arc<Mutex<Layout>> {
        shared.get_or(Mutex::default)
    }

    /// Records a folder that a step writes to, and returns it in full.
    pub fn writes_to(&mut self, folder: Option<PathBuf>) -> Option<PathBuf> {
        let folder = storage::absolute(&folder?);
        self.folders.push(folder.clone());
        Some(folder)
    }
}
