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

fn suffix(path: &Path) -> String {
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

/// `path` with the links in its existing part resolved, so that two spellings of one place are equal.
pub fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) => real(folder).join(name),
        _ => path.to_owned(),
    })
}

/// Whether this is a hidden file, or a part of some run's output, which is known by its work folder.
fn is_not_input(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let has_run = |export: &str| path.with_file_name(format!("{export}.run")).join(crate::work_dir::REJECTS).exists();
    let export = match suffix(path).as_str() {
        "clips" | "frames" | "run" => path.file_stem().map(|stem| stem.to_string_lossy().into_owned()),
        "jsonl" | "parquet" => Some(name.replace("_stats.jsonl", ".jsonl")),
        _ => None,
    };
    name.starts_with('.') || export.is_some_and(|export| Format::of(export.as_ref()).is_some() && has_run(&export))
}

/// Lists a file, a folder or a glob, in sorted order. `outputs` are this run's own, and are never listed.
pub fn list(given: &Path, outputs: &[PathBuf]) -> Result<Listing> {
    let text = given.to_string_lossy();
    if let Some((scheme, _)) = text.split_once("://") {
        return Err(Error::usage(format!("`{scheme}://` paths are not supported")).hint("use a local or mounted path"));
    }
    let path = std::path::absolute(given).map_err(|cause| Error::usage(format!("`{text}`: {cause}")))?;
    let outputs: Vec<_> = outputs.iter().map(|output| real(output)).collect();
    let is_glob = !path.exists() && text.contains(['*', '?', '[']);
    let root = match is_glob {
        true => path.ancestors().find(|folder| folder.is_dir()).unwrap_or(&path),
        false => &path,
    };
    let real_root = real(root);
    if outputs.contains(&real_root) {
        let error = Error::usage(format!("`{text}` is both the input and an output of this run"));
        return Err(error.hint("write the output somewhere else"));
    }
    let is_output = |found: &Path| outputs.contains(&real_root.join(found.strip_prefix(root).unwrap_or(found)));
    let unreadable = |cause: &dyn std::fmt::Display| Error::usage(format!("cannot list `{text}`: {cause}"));

    let mut found = Vec::new();
    if is_glob {
        let options = glob::MatchOptions { case_sensitive: false, ..Default::default() };
        let below = path.strip_prefix(root).unwrap_or(&path).to_string_lossy();
        let pattern = format!("{}/{below}", glob::Pattern::escape(&root.to_string_lossy()));
        for entry in glob::glob_with(&pattern, options).map_err(|cause| unreadable(&cause))? {
            let entry = entry.map_err(|cause| unreadable(&cause))?;
            // A table that the glob asks for is read even if a run wrote it; a run's clips are not.
            let mut folders = entry.ancestors().skip(1).take_while(|folder| *folder != root);
            let hidden = entry.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
            if !(entry.is_dir() || hidden || is_output(&entry) || folders.any(|it| is_not_input(it) || is_output(it))) {
                found.push(entry);
            }
        }
    } else if path.is_dir() {
        let wanted = |entry: &walkdir::DirEntry| !is_not_input(entry.path()) && !is_output(entry.path());
        for entry in WalkDir::new(&path).follow_links(true).min_depth(1).into_iter().filter_entry(wanted) {
            match entry {
                Ok(entry) if entry.file_type().is_dir() => {}
                Ok(entry) => found.push(entry.into_path()),
                Err(cause) if cause.loop_ancestor().is_some() => {}
                // A broken link is listed, and fails as a row.
                Err(cause) => match cause.path().filter(|path| !path.is_dir()) {
                    Some(link) => found.push(link.to_owned()),
                    None => return Err(unreadable(&cause)),
                },
            }
        }
    } else {
        return single_file(path);
    }
    found.sort();
    choose(found, root).map_err(|error| error.at(format!("`{text}`")))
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
