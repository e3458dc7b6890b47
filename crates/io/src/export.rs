//! Where a run's result goes.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tamis_core::storage::{self, Store};
use tamis_core::{Error, Result, Sink};

use crate::jsonl::write::stats_path;
use crate::parquet::write::{Codec, ParquetSink};
use crate::{Expected, Format, WorkDir};

/// What is added to an export's name for the file that says how it was made.
pub const PROVENANCE_SUFFIX: &str = "provenance.json";
/// The same for the list of a WebDataset's shards.
pub const INDEX_SUFFIX: &str = "shards.json";

pub struct Export {
    pub path: PathBuf,
    pub format: Format,
    /// Whether JSONL rows hold their statistics too.
    pub keep_stats: bool,
    pub expected: Expected,
}

impl Export {
    /// `format` wins over the path's suffix.
    pub fn new(path: &Path, format: Option<Format>) -> Result<Self> {
        let (text, path) = (path.to_string_lossy(), storage::absolute(path));
        crate::location::supported(&path)?;
        if path.is_dir() || text.ends_with('/') {
            return Err(Error::usage(format!("`{text}` is a folder")).hint("name a file in it, such as `clips.jsonl`"));
        }
        let Some(format @ (Format::Jsonl | Format::Parquet)) = format.or(Format::of(&path)) else {
            return Err(Error::usage(format!("cannot tell how to write `{text}`"))
                .hint("end it in `.jsonl`, `.parquet` or `.tar`"));
        };
        Ok(Self { path, format, keep_stats: false, expected: Expected::default() })
    }

    /// The export's path with one more suffix, for the folders that belong to it.
    pub fn beside(&self, suffix: &str) -> PathBuf {
        self.path.with_added_extension(suffix)
    }

    /// The files that publishing replaces.
    pub fn files(&self) -> Vec<PathBuf> {
        let stats = (self.format == Format::Jsonl).then(|| stats_path(&self.path));
        [self.path.clone()].into_iter().chain(stats).collect()
    }

    /// For Parquet. JSONL is written by a step.
    pub fn sink(self, work: &WorkDir, store: &Arc<dyn Store>) -> Result<Box<dyn Sink>> {
        Ok(Box::new(ParquetSink::create(&self.path, &work.staging(), Codec::default(), self.expected, store)?))
    }
}
