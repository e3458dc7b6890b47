//! Finds the files that a `dataset_path` names.

use std::path::{Path, PathBuf};

use tamis_core::{Error, Result, did_you_mean};
use walkdir::WalkDir;

const VIDEO_SUFFIXES: &[&str] = &[
    "264", "265", "3g2", "3gp", "asf", "avi", "divx", "dv", "f4v", "flv", "gif", "h264", "h265", "hevc", "ivf", "m2t",
    "m2ts", "m2v", "m4v", "mjpeg", "mkv", "mov", "mp4", "mpeg", "mpg", "mts", "mxf", "nut", "ogv", "qt", "rm", "rmvb",
    "ts", "vob", "webm", "wmv", "wtv", "y4m",
];
const UNREAD_TABLE_SUFFIXES: &[&str] = &["bz2", "csv", "gz", "json", "tsv", "txt", "xls", "xlsx", "xz", "zip", "zst"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Video,
    Jsonl,
    Parquet,
}

pub fn suffix(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

impl Format {
    pub fn of(path: &Path) -> Option<Self> {
        match suffix(path).as_str() {
            "jsonl" | "ndjson" => Some(Format::Jsonl),
            "parquet" => Some(Format::Parquet),
            other => VIDEO_SUFFIXES.contains(&other).then_some(Format::Video),
        }
    }
}

#[derive(Debug)]
pub struct InputFile {
    pub path: PathBuf,
    /// The path below the folder that was searched.
    pub name: String,
    pub format: Format,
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

fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

/// Whether `path` is some run's export, which is known by the work folder beside it.
fn is_export(path: &Path) -> bool {
    Format::of(path).is_some_and(|format| format != Format::Video) && path.with_added_extension("run").is_dir()
}

/// Whether `path` goes with some run's export: its statistics, clips or work folder.
fn is_by_product(path: &Path) -> bool {
    match path.to_str().and_then(|path| path.strip_suffix("_stats.jsonl")) {
        Some(stem) => is_export(format!("{stem}.jsonl").as_ref()),
        None => matches!(suffix(path).as_str(), "clips" | "run") && is_export(&path.with_extension("")),
    }
}

pub fn local_only(path: &Path) -> Result<()> {
    let refuse = |(scheme, _)| {
        Err(Error::usage(format!("`{scheme}://` paths are not supported")).hint("use a local or mounted path"))
    };
    path.to_string_lossy().split_once("://").map_or(Ok(()), refuse)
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

fn walk(folder: &Path, skip: impl Fn(&Path) -> bool) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for entry in WalkDir::new(folder).follow_links(true).min_depth(1).into_iter().filter_entry(|it| !skip(it.path())) {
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

/// Lists a file, a folder or a glob, in sorted order.
pub fn list(given: &Path, outputs: &Outputs) -> Result<Listing> {
    local_only(given)?;
    let path = std::path::absolute(given).map_err(|cause| Error::usage(format!("`{}`: {cause}", given.display())))?;
    let is_glob = !path.exists() && given.to_string_lossy().contains(['*', '?', '[']);
    let root = if is_glob { path.ancestors().find(|folder| folder.is_dir()).unwrap_or(&path) } else { &path };
    let (real_root, real_outputs) = (real(root), outputs.paths.iter().map(|it| real(it)).collect::<Vec<_>>());
    let is_output = |found: &Path| real_outputs.contains(&real_root.join(found.strip_prefix(root).unwrap_or(found)));
    let clash = |path: &Path| {
        Error::usage(format!("`{}` is both the input and an output of this run", path.display()))
            .hint("write the output somewhere else")
    };
    if is_output(root) {
        return Err(clash(given));
    }
    if !is_glob && !path.is_dir() {
        return single_file(path);
    }

    let in_place = |error: Error| error.at(format!("`{}`", given.display()));
    let skip = |found: &Path| is_hidden(found) || is_by_product(found) || is_output(found) && found.is_dir();
    let mut found = if is_glob { expand(&path, root, skip) } else { walk(root, skip) }.map_err(in_place)?;
    found.sort();
    let (own, found): (Vec<_>, Vec<_>) = found.into_iter().partition(|path| is_output(path));
    // Other runs' exports are the dataset only where there is no other.
    let (exports, others): (Vec<_>, Vec<_>) = found.into_iter().partition(|path| is_export(path));
    let has_other = others.iter().any(|path| Format::of(path).is_some());
    let (candidates, left) = if has_other { (others, exports) } else { (exports, others) };

    let listing = choose(candidates, root);
    let reads_videos = listing.as_ref().is_ok_and(|listing| listing.files[0].format == Format::Video);
    match own.iter().find(|path| Format::of(path).is_some()) {
        Some(table) if !reads_videos && !outputs.export_is_ours => Err(clash(table)),
        _ => listing.map(|listing| Listing { ignored: [listing.ignored, left].concat(), ..listing }).map_err(in_place),
    }
}

fn single_file(path: PathBuf) -> Result<Listing> {
    let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    if !path.exists() {
        let siblings = path.parent().and_then(|folder| folder.read_dir().ok()).into_iter().flatten().flatten();
        let siblings: Vec<_> = siblings.take(10_000).filter_map(|it| it.file_name().into_string().ok()).collect();
        let hint = did_you_mean(&name, siblings.iter().map(String::as_str));
        return Err(Error::usage(format!("`{}` does not exist", path.display()))
            .hint(hint.as_deref().unwrap_or("a relative path starts at the current folder")));
    }
    if UNREAD_TABLE_SUFFIXES.contains(&suffix(&path).as_str()) {
        return Err(Error::usage(format!("`.{}` datasets are not supported", suffix(&path)))
            .hint("give a `.jsonl` or `.parquet` file, or a folder of videos"));
    }
    let format = Format::of(&path).unwrap_or(Format::Video);
    Ok(Listing { files: vec![InputFile { path, name, format }], ignored: Vec::new() })
}

/// A folder holds a dataset of tables or one of videos: whichever stands nearer its top.
fn choose(found: Vec<PathBuf>, root: &Path) -> Result<Listing> {
    let top = |videos: bool| {
        let kind = found.iter().filter(|path| Format::of(path).is_some_and(|it| (it == Format::Video) == videos));
        kind.min_by_key(|path| path.components().count()).map(|path| (path.components().count(), path))
    };
    let videos = match (top(true), top(false)) {
        (None, None) => {
            return Err(Error::usage("no video, `.jsonl` or `.parquet` file is there").hint("check `dataset_path`"));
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
        match Format::of(&path) {
            Some(format) if (format == Format::Video) == videos => {
                let name = path.strip_prefix(root).unwrap_or(&path).to_string_lossy().into_owned();
                listing.files.push(InputFile { path, name, format });
            }
            // The tables name these.
            Some(Format::Video) => {}
            _ => listing.ignored.push(path),
        }
    }
    Ok(listing)
}
