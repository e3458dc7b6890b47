//! Finds the files that a `dataset_path` names.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use tamis_core::storage;
use tamis_core::{Error, Result, did_you_mean};
use walkdir::WalkDir;

use crate::format::suffix;
use crate::objects::{self, Found};
use crate::read::Reading;
use crate::read::selection::{FORMATS, is_refused};
use crate::{Compression, Format, INDEX_SUFFIX, PROVENANCE_SUFFIX, location};

#[derive(Debug)]
pub struct InputFile {
    pub path: PathBuf,
    /// The path below the folder that was searched.
    pub name: String,
    pub format: Format,
    /// Of an object, if its listing told.
    pub size: Option<u64>,
}

#[derive(Default)]
pub struct Listing {
    pub files: Vec<InputFile>,
    /// Files in the folder that are not read.
    pub ignored: Vec<PathBuf>,
}

/// What this run writes, which it must neither read nor mistake for a file that may be replaced.
#[derive(Default)]
pub struct Outputs {
    pub paths: Vec<PathBuf>,
    /// Whether the export that is there now came from an earlier run.
    pub export_is_ours: bool,
}

/// `path` with the links in its existing part resolved, so that two spellings of one place are equal.
fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) => real(folder).join(name),
        _ => path.to_owned(),
    })
}

/// Whether it is hidden, or is what macOS adds to an archive.
pub fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".") || name == "__MACOSX")
}

/// Whether `path` is some run's export, which is known by the work folder beside it.
fn is_export(path: &Path) -> bool {
    matches!(Format::of(path), Some(Format::Jsonl | Format::Parquet)) && path.with_added_extension("run").is_dir()
}

/// Whether `path` goes with some run's export: its statistics, records, clips or work folder.
fn is_by_product(path: &Path) -> bool {
    let base = |suffix: &str| Some(Path::new(path.to_str()?.strip_suffix(suffix)?.strip_suffix('.')?));
    let is_written = |base: &Path| matches!(Format::of(base), Some(Format::Jsonl | Format::Parquet | Format::Tar));
    if base(PROVENANCE_SUFFIX).or(base(INDEX_SUFFIX)).is_some_and(is_written) {
        return true;
    }
    match path.to_str().and_then(|path| path.strip_suffix("_stats.jsonl")) {
        Some(stem) => is_export(format!("{stem}.jsonl").as_ref()),
        None => matches!(suffix(path).as_str(), "clips" | "run") && is_export(&path.with_extension("")),
    }
}

fn expand(pattern: &Path, root: &Path, skip: impl Fn(&Path) -> bool) -> Result<Vec<PathBuf>> {
    let below = pattern.strip_prefix(root).unwrap_or(pattern).to_string_lossy();
    let pattern = format!("{}/{below}", glob::Pattern::escape(&root.to_string_lossy()));
    let options = glob::MatchOptions { case_sensitive: false, ..Default::default() };
    let matches = glob::glob_with(&pattern, options).map_err(Error::usage)?;
    let mut found = matches.collect::<Result<Vec<_>, _>>().map_err(Error::usage)?;
    found.retain(|path| !path.is_dir() && !path.ancestors().take_while(|part| *part != root).any(&skip));
    Ok(found)
}

/// The files in `folder`, down to `depth` levels.
pub fn walk(folder: &Path, depth: usize, skip: impl Fn(&Path) -> bool) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    let entries = WalkDir::new(folder).follow_links(true).min_depth(1).max_depth(depth);
    for entry in entries.into_iter().filter_entry(|it| !skip(it.path())) {
        match entry {
            Ok(entry) if entry.file_type().is_dir() => {}
            Ok(entry) => found.push(entry.into_path()),
            Err(cause) if cause.loop_ancestor().is_some() => {}
            // A broken link is listed, and fails as a row.
            Err(cause) => match cause.path().filter(|path| !path.is_dir()) {
                Some(link) => found.extend((!skip(link)).then(|| link.to_owned())),
                None => return Err(Error::usage(cause)),
            },
        }
    }
    Ok(found)
}

/// Lists a file, a folder or a glob, in sorted order. `wanted` is the medium that the steps work on.
pub fn list(given: &Path, outputs: &Outputs, wanted: Option<Format>, reading: &Reading) -> Result<Listing> {
    let path = storage::absolute(given);
    location::supported(&path)?;
    let objects = reading.store_of(&path).map(|store| objects::find(&path, true, &**store)).transpose()?;
    let is_glob = !path.exists() && given.to_string_lossy().contains(['*', '?', '[']);
    let root = match &objects {
        Some(Found::Many(root, _)) => root,
        None if is_glob => path.ancestors().find(|folder| folder.is_dir()).unwrap_or(&path),
        _ => &path,
    };
    let (real_root, real_outputs) = (real(root), outputs.paths.iter().map(|it| real(it)).collect::<Vec<_>>());
    let is_output = |found: &Path| real_outputs.contains(&real_root.join(found.strip_prefix(root).unwrap_or(found)));
    let clash = |path: &Path| {
        Error::usage(format!("`{}` is both the input and an output of this run", path.display()))
            .hint("write the output somewhere else")
    };
    if is_output(root) {
        return Err(clash(given));
    }

    let in_place = |error: Error| error.at(format!("`{}`", given.display()));
    let skip = |found: &Path| is_hidden(found) || is_by_product(found) || is_output(found) && found.is_dir();
    let (mut found, sizes) = match &objects {
        Some(Found::One(size)) => return single_file(path, Some(*size), wanted),
        Some(Found::Many(_, objects)) => {
            let is_input = |path: &&PathBuf| !path.ancestors().skip(1).take_while(|it| *it != root).any(is_output);
            let paths = objects.iter().map(|(path, _)| path).filter(is_input);
            (paths.cloned().collect(), objects.iter().cloned().collect())
        }
        None if is_glob => (expand(&path, root, skip).map_err(in_place)?, HashMap::new()),
        None if path.is_dir() => (walk(root, usize::MAX, skip).map_err(in_place)?, HashMap::new()),
        None => return must_exist(&path).and_then(|()| single_file(path, None, wanted)),
    };
    found.sort();
    let (own, found): (Vec<_>, Vec<_>) = found.into_iter().partition(|path| is_output(path));
    // Other runs' exports are the dataset only where there is no other.
    let (exports, others): (Vec<_>, Vec<_>) = found.into_iter().partition(|path| is_export(path));
    let stills = images_or_sounds(&others, wanted).filter(|_| wanted.is_some() || exports.is_empty());
    let has_other =
        stills.is_some() || others.iter().any(|path| is_prime(path) || table_rank(path).is_some_and(|rank| rank < 2));
    let (candidates, left) = if has_other || exports.is_empty() { (others, exports) } else { (exports, others) };

    let listing = choose(candidates, stills, wanted, root, &sizes);
    let reads_media = listing.as_ref().is_ok_and(|listing| listing.files[0].format.is_media());
    match own.iter().find(|path| is_prime(path)) {
        Some(table) if !reads_media && !outputs.export_is_ours => Err(clash(table)),
        _ => listing.map(|listing| Listing { ignored: [listing.ignored, left].concat(), ..listing }).map_err(in_place),
    }
}

/// Reports a path at which nothing is.
pub fn must_exist(path: &Path) -> Result<()> {
    match path.try_exists() {
        Ok(true) => return Ok(()),
        Ok(false) => {}
        Err(cause) => return Err(Error::usage(format!("cannot read {}: {cause}", path.display()))),
    }
    let whole = std::path::absolute(path).map_err(Error::usage)?;
    let missing = whole.ancestors().take_while(|part| !part.exists()).last().unwrap_or(&whole);
    let siblings = missing.parent().and_then(|folder| folder.read_dir().ok()).into_iter().flatten().flatten();
    let siblings: Vec<_> = siblings.take(10_000).filter_map(|it| it.file_name().into_string().ok()).collect();
    let name = missing.file_name().unwrap_or_default().to_string_lossy();
    let hint = did_you_mean(&name, siblings.iter().map(String::as_str));
    Err(Error::usage(format!("`{}` does not exist", path.display()))
        .hint(hint.as_deref().unwrap_or("a relative path starts at the current folder")))
}

fn single_file(path: PathBuf, size: Option<u64>, wanted: Option<Format>) -> Result<Listing> {
    let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let format = match Format::inside(&path).filter(|format| *format != Format::Raw) {
        Some(format) => format,
        None if Compression::of(&path).is_none() && !is_refused(&suffix(&path)) => Format::Video,
        None => return Err(Error::usage(format!("cannot tell how to read `{}`", path.display())).hint(FORMATS)),
    };
    let format = images_or_sounds(std::slice::from_ref(&path), wanted).unwrap_or(format);
    Ok(Listing { files: vec![InputFile { path, name, format, size }], ignored: Vec::new() })
}

/// Whether `path` makes a dataset even where there are others: a video, or a JSONL or Parquet file.
fn is_prime(path: &Path) -> bool {
    matches!(Format::of(path), Some(Format::Video | Format::Jsonl | Format::Parquet))
}

/// How surely a file in a folder or an archive is one of its tables, 0 being surest.
pub fn table_rank(path: &Path) -> Option<u8> {
    let stem = path.file_stem()?.to_string_lossy().to_lowercase();
    Format::inside(path)?.table_rank().filter(|_| !matches!(stem.as_str(), "readme" | "license" | "licence"))
}

/// Images or sounds are the dataset if the steps work on them and no table seems to list them, or if nothing else
/// could be. Beside them, JSON and text files are taken for their captions.
fn images_or_sounds(found: &[PathBuf], wanted: Option<Format>) -> Option<Format> {
    let depth = |path: &PathBuf| path.components().count();
    match wanted {
        Some(Format::Video) => None,
        Some(medium) => {
            let top = found.iter().filter(|path| medium.is_medium_of(path)).map(depth).min()?;
            let lists_them = |path: &PathBuf| match table_rank(path) {
                Some(0 | 1) => depth(path) <= top,
                rank => rank == Some(2) && depth(path) < top,
            };
            (!found.iter().any(lists_them)).then_some(medium)
        }
        None if found.iter().any(|path| is_prime(path) || table_rank(path).is_some()) => None,
        None => {
            let count = |medium: &Format| found.iter().filter(|path| medium.is_medium_of(path)).count();
            [Format::Sound, Format::Image].into_iter().max_by_key(count).filter(|medium| count(medium) > 0)
        }
    }
}

/// A folder holds videos, or JSONL and Parquet files, whichever stand nearer its top. Other tables often only
/// accompany a dataset, so they are read where there is nothing surer.
fn choose(
    found: Vec<PathBuf>,
    stills: Option<Format>,
    wanted: Option<Format>,
    root: &Path,
    sizes: &HashMap<PathBuf, u64>,
) -> Result<Listing> {
    let is_video = |path: &Path| Format::of(path) == Some(Format::Video);
    let top = |videos: bool| {
        let kind = found.iter().filter(|path| is_prime(path) && is_video(path) == videos);
        kind.min_by_key(|path| path.components().count()).map(|path| (path.components().count(), path))
    };
    let rank = found.iter().filter_map(|path| table_rank(path)).min();
    let videos = match (top(true), top(false)) {
        _ if stills.is_some() => false,
        (None, _) if rank.is_none() => {
            return Err(Error::usage("no video or table is there").hint("check `dataset_path`"));
        }
        (Some((depth, video)), Some((table_depth, table))) if depth == table_depth => {
            let pattern = video.with_file_name(format!("*.{}", suffix(video)));
            return Err(Error::usage("it holds both videos and tables, and either could be the dataset")
                .hint(format!("give `{}` or `{}`", table.display(), pattern.display())));
        }
        (Some((depth, _)), Some((table_depth, _))) => depth < table_depth,
        (video, _) => video.is_some(),
    };
    let mut listing = Listing::default();
    for path in found {
        let is_chosen = match stills.or(videos.then_some(Format::Video)) {
            Some(medium) => medium.is_medium_of(&path),
            None => table_rank(&path) == rank,
        };
        match stills.or(Format::inside(&path)) {
            Some(format) if is_chosen => {
                let name = path.strip_prefix(root).unwrap_or(&path).to_string_lossy().into_owned();
                listing.files.push(InputFile { size: sizes.get(&path).copied(), path, name, format });
            }
            // The tables name these.
            Some(Format::Video) => {}
            _ if !videos && stills.is_none() && wanted.is_some_and(|it| it.is_medium_of(&path)) => {}
            _ => listing.ignored.push(path),
        }
    }
    Ok(listing)
}
