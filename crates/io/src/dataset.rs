//! Local files as a source of rows.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tamis_core::{Batch, Chunks, Context, Error, Map, Part, Result, Row, RowId, Source, Split, Value};

use crate::listing::{self, Format, InputFile, Outputs};
use crate::{jsonl, parquet};

pub struct Dataset {
    files: Vec<InputFile>,
    /// Files beside the dataset's that are not read.
    pub ignored: Vec<PathBuf>,
    video_key: String,
    text_key: String,
    footer: parquet::read::LastFooter,
}

fn unreadable(path: &Path) -> impl Fn(io::Error) -> Error {
    move |cause| Error::run(format!("cannot read {}: {cause}", path.display()))
}

impl Dataset {
    /// Lists files, folders and globs without opening a file. `outputs` are never read.
    /// A video file becomes the row `{video_key: [path], text_key: ""}`.
    pub fn find(paths: &[PathBuf], outputs: &Outputs, video_key: &str, text_key: &str) -> Result<Self> {
        let (mut files, mut ignored) = (Vec::new(), Vec::new());
        for path in paths {
            let listing = listing::list(path, outputs)?;
            files.extend(listing.files);
            ignored.extend(listing.ignored);
        }
        // Row ids come from the names, so equal names from different paths must differ.
        let mut names = HashSet::new();
        for (index, file) in files.iter_mut().enumerate() {
            if !names.insert(file.name.clone()) {
                file.name = format!("{}#{index}", file.name);
            }
        }
        Ok(Self {
            files,
            ignored,
            video_key: video_key.to_owned(),
            text_key: text_key.to_owned(),
            footer: Default::default(),
        })
    }

    /// The dataset of one file in a known format.
    pub(crate) fn single(path: PathBuf, format: Format) -> Self {
        let files = vec![InputFile { name: path.to_string_lossy().into_owned(), path, format }];
        Self {
            files,
            ignored: Vec::new(),
            video_key: String::new(),
            text_key: String::new(),
            footer: Default::default(),
        }
    }

    pub fn only_videos(&self) -> bool {
        self.files.iter().all(|file| file.format == Format::Video)
    }

    pub fn count(&self, format: Format) -> usize {
        self.files.iter().filter(|file| file.format == format).count()
    }

    fn media_row(&self, split: &Arc<Split>) -> Batch {
        let (id, mut batch) = (RowId::new(split, 0), Batch::default());
        if split.path.to_str().is_some() {
            let videos = (self.video_key.clone(), Value::from_iter([split.path.as_path()]));
            batch.rows.push(Row::new(id, Map::from([videos, (self.text_key.clone(), "".into())]).into()));
        } else {
            batch
                .unreadable
                .push((id, Error::row("the path is not UTF-8, so no export could name it").hint("rename it")));
        }
        batch
    }
}

impl Source for Dataset {
    fn splits(&self) -> Result<Vec<Split>> {
        let mut splits = Vec::new();
        for (input, InputFile { path, name, format }) in self.files.iter().enumerate() {
            let parts = match format {
                Format::Video => vec![Part::Media],
                Format::Jsonl => vec![Part::Lines],
                Format::Parquet => parquet::read::parts(path).map_err(unreadable(path))?,
            };
            let weight = path.metadata().map_or(0, |file| file.len()) / parts.len().max(1) as u64 + 1;
            splits.extend(parts.into_iter().map(|part| Split {
                path: path.clone(),
                name: name.clone(),
                part,
                input,
                weight,
            }));
        }
        Ok(splits)
    }

    fn read(&self, split: Arc<Split>, _: &Context) -> Result<Chunks> {
        match split.part {
            Part::Media => Ok(Box::new(std::iter::once(Ok(self.media_row(&split).into()))) as Chunks),
            Part::RowGroup(group) => parquet::read::chunks(split.clone(), group, &self.footer),
            _ => jsonl::read::chunks(split.clone()),
        }
        .map_err(unreadable(&split.path))
    }

    fn describe(&self) -> Result<String> {
        let kinds = [(Format::Video, "video"), (Format::Jsonl, "JSONL file"), (Format::Parquet, "Parquet file")];
        let found = kinds.iter().map(|(format, kind)| (self.count(*format), kind)).filter(|(count, _)| *count > 0);
        let counted = found.map(|(count, kind)| format!("{count} {kind}{}", if count == 1 { "" } else { "s" }));
        Ok(counted.collect::<Vec<_>>().join(", "))
    }
}
