//! Finds the objects that a URL names: one, those under a prefix, or those that match a glob.

use std::path::{Path, PathBuf};

use tamis_core::storage::Store;
use tamis_core::{Error, Result};

use crate::Format;
use crate::format::suffix;
use crate::listing::is_hidden;

pub enum Found {
    One(u64),
    /// The folder that was searched, and the objects with their sizes.
    Many(PathBuf, Vec<(PathBuf, u64)>),
}

/// A store holds no work folders, so another run's clips are known by their folder's name alone.
fn holds_clips(folder: &Path) -> bool {
    suffix(folder) == "clips" && matches!(Format::of(&folder.with_extension("")), Some(Format::Jsonl | Format::Parquet))
}

pub fn find(path: &Path, deep: bool, store: &dyn Store) -> Result<Found> {
    if let Some(size) = store.size(path)? {
        return Ok(Found::One(size));
    }
    let text = path.to_string_lossy();
    let (mut root, mut found) = (path.to_owned(), store.list(path, deep)?);
    if let Some(wild) = text.find(['*', '?', '[']).filter(|_| found.is_empty()) {
        let (folder, below) = text.split_at(text[..wild].rfind('/').map_or(0, |slash| slash + 1));
        let pattern = glob::Pattern::new(below).map_err(Error::usage)?;
        let options =
            glob::MatchOptions { case_sensitive: false, require_literal_separator: true, ..Default::default() };
        (root, found) = (folder.into(), store.list(folder.as_ref(), below.contains('/') || below == "**")?);
        found.retain(|(path, _)| path.strip_prefix(folder).is_ok_and(|it| pattern.matches_path_with(it, options)));
    }
    if found.is_empty() && (deep || store.list(path, true)?.is_empty()) {
        return Err(Error::usage(format!("`{text}` does not exist")).hint("check the bucket's name and the key"));
    }
    let is_no_data = |part: &Path| is_hidden(part) || holds_clips(part);
    found.retain(|(path, _)| !path.ancestors().take_while(|part| *part != root).any(is_no_data));
    Ok(Found::Many(root, found))
}
