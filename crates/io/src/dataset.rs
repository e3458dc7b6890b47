//! Files and objects as a source of rows.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;
use tamis_core::{
    Batch, Bookmark, Chunk, Chunks, Context, Error, ErrorKind, Map, Part, Result, Row, RowId, Source, Split, Value,
    Values, counted, key_of,
};

use crate::listing::{self, InputFile, Outputs};
use crate::objects::{self, Found};
use crate::read::input::{Input, Reader};
use crate::read::{self, Reading};
use crate::{Compression, Format, ReadOptions, location, parquet};

/// How media files become rows.
#[derive(Clone, Default)]
pub struct MediaRows {
    pub video_key: String,
    pub image_key: String,
    pub audio_key: String,
    /// The medium that the steps work on, if any.
    pub wanted: Option<Format>,
}

pub struct Dataset {
    files: Vec<InputFile>,
    /// Files beside the dataset's that are not read.
    pub ignored: Vec<PathBuf>,
    media: MediaRows,
    reading: Arc<Reading>,
    footer: parquet::read::LastFooter,
}

impl Dataset {
    /// Lists files, folders and globs without opening a file. `outputs` are never read.
    /// A media file becomes the row `{its key: [path], text_key: ""}`, and a line of text `{text_key: line}`.
    pub fn find(
        paths: &[PathBuf],
        outputs: &Outputs,
        media: MediaRows,
        text_key: &str,
        options: ReadOptions,
    ) -> Result<Self> {
        let mut reading = Reading::new(options)?;
        reading.text_key = Some(text_key.into());
        let (mut files, mut ignored) = (Vec::new(), Vec::new());
        for path in paths {
            let listing = listing::list(path, outputs, media.wanted, &reading)?;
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
        Ok(Self { files, ignored, media, ..Self::of(Vec::new(), Format::Video, reading) })
    }

    /// Files in a known format, which need not exist yet.
    pub(crate) fn of(paths: Vec<PathBuf>, format: Format, reading: Reading) -> Self {
        let is_alone = paths.len() == 1;
        let file = |path: PathBuf| {
            let name = path.file_name().filter(|_| is_alone).unwrap_or(path.as_os_str());
            InputFile { name: name.to_string_lossy().into_owned(), path, format, size: None }
        };
        let (files, reading) = (paths.into_iter().map(file).collect(), Arc::new(reading));
        Self { files, ignored: Vec::new(), media: MediaRows::default(), reading, footer: Default::default() }
    }

    /// One file or object in a known format.
    pub fn of_file(path: PathBuf, format: Format, options: ReadOptions) -> Result<Self> {
        Ok(Self::of(vec![path], format, Reading::new(options)?))
    }

    /// The decompressed bytes of a split, for a reader of another format, and what tells how much of them is read.
    pub fn bytes(&self, split: &Split, cx: &Context) -> Result<(Reader, impl Fn() -> f64 + Send + use<>)> {
        let mut input = Input::open(split.path.clone(), split.name.clone(), &self.reading, &cx.stop_flag())?;
        self.reading.encoding.apply(&mut input).map(|_| (input.take_reader(), input.progress()))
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
            let key = match self.files[split.input].format {
                Format::Image => &self.media.image_key,
                Format::Sound => &self.media.audio_key,
                _ => &self.media.video_key,
            };
            let files = (key.as_str(), Value::from_iter([split.path.as_path()]));
            let text = (self.reading.text_key.as_deref().unwrap_or_default(), "".into());
            batch.rows.push(Row::new(id, Map::from([files, text]).into()));
        } else {
            batch
                .unreadable
                .push((id, Error::row("the path is not UTF-8, so no export could name it").hint("rename it")));
        }
        batch
    }

    /// Of several files, one that is missing only fails as a row.
    fn check(&self) -> Result<()> {
        let [InputFile { path, size: None, .. }] = &self.files[..] else { return Ok(()) };
        let is_folder = match self.reading.store_of(path) {
            Some(store) => matches!(objects::find(path, false, &**store)?, Found::Many(..)),
            None => listing::must_exist(path).map(|()| path.is_dir())?,
        };
        if is_folder {
            return Err(Error::usage(format!("`{}` is a folder", path.display())).hint("read it with `Directory`"));
        }
        Ok(())
    }

    fn open(&self, split: &Arc<Split>, cx: &Context) -> Result<Chunks> {
        if split.part != Part::Lines {
            self.reading.rely_on(&split.path);
        }
        match split.part {
            Part::Media => Ok(read::only(Ok(Chunk { done: 1.0, ..self.media_row(split).into() }))),
            Part::RowGroup(group) => self.footer.row_group(split, group),
            _ => {
                let input = Input::open(split.path.clone(), split.name.clone(), &self.reading, &cx.stop_flag())?;
                read::chunks(self.files[split.input].format, input, &self.reading)
            }
        }
    }
}

impl Source for Dataset {
    fn splits(&self) -> Result<Vec<Split>> {
        self.check()?;
        self.footer.forget();
        let mut splits = Vec::new();
        for (input, InputFile { path, name, format, size: listed }) in self.files.iter().enumerate() {
            let size = path.metadata().ok().filter(|file| file.is_file()).map(|file| file.len());
            let parts = match format {
                _ if format.is_media() => Some(vec![Part::Media]),
                // A fault in the footer is met again when the file is read.
                Format::Parquet if size.is_some() && Compression::of(path).is_none() => parquet::read::parts(path).ok(),
                _ => None,
            };
            let parts = parts.unwrap_or_else(|| vec![Part::Lines]);
            let weight = size.or(*listed).unwrap_or(0) / parts.len().max(1) as u64 + 1;
            let split = |part| Split { path: path.clone(), name: name.clone(), part, input, weight };
            splits.extend(parts.into_iter().map(split));
        }
        Ok(splits)
    }

    fn read(&self, split: Arc<Split>, cx: &Context) -> Result<Chunks> {
        let chunks = self.open(&split, cx);
        if self.files.len() > 1 {
            return Ok(read::failing_alone(chunks, (*split).clone()));
        }
        // If nothing can be read of the only file, there is no run.
        let path = split.path.clone();
        let fatal = move |error: Error| match error.kind {
            ErrorKind::Row => Error { kind: ErrorKind::Run, ..error }.at(format!("cannot read {}", path.display())),
            _ => error,
        };
        let mut chunks = Some(chunks.map_err(&fatal)?);
        let start = move || {
            let mut chunks = chunks.take().expect("started once").fuse();
            let first = chunks.next().transpose().map_err(&fatal)?;
            Ok(read::failing_alone(Ok(Box::new(first.map(Ok).into_iter().chain(chunks))), (*split).clone()))
        };
        Ok(read::in_turn(std::iter::once_with(start)))
    }

    fn read_from(&self, split: &Arc<Split>, start: Bookmark, cx: &Context) -> Option<Result<Chunks>> {
        (self.files[split.input].format == Format::Jsonl).then(|| {
            let input = Input::open(split.path.clone(), split.name.clone(), &self.reading, &cx.stop_flag());
            let chunks = input.and_then(|input| read::json::lines_from(input, start, &self.reading));
            Ok(read::failing_alone(chunks, (**split).clone()))
        })
    }

    fn version(&self) -> Option<u128> {
        listing_version(self.files.iter().map(|file| &*file.path))
    }

    fn describe(&self) -> Result<String> {
        self.check()?;
        if let ([file], "") = (&self.files[..], self.media.video_key.as_str()) {
            return Ok(format!("the {} {}", file.format.noun(), file.path.display()));
        }
        let mut counts = IndexMap::<_, usize>::new();
        self.files.iter().for_each(|file| *counts.entry(file.format.noun()).or_default() += 1);
        Ok(counts.into_iter().map(|(noun, count)| counted(count, noun)).collect::<Vec<_>>().join(", "))
    }
}

pub(crate) fn listing_version<'a>(mut paths: impl Iterator<Item = &'a Path>) -> Option<u128> {
    paths.try_fold(0, |hash, path| location::is_repeatable(path).then(|| key_of(&(hash, path.as_os_str()))))
}

/// All chunks of a source, one split after another.
pub fn all_chunks(source: Arc<dyn Source>, cx: &Context) -> Result<Chunks> {
    let (splits, cx) = (source.splits()?, Context::new(cx.stop_flag()));
    Ok(read::in_turn(splits.into_iter().map(move |split| source.read(Arc::new(split), &cx))))
}

/// The records of one file in order, as the loader of `format` gives them; they may be lazy. A record that cannot be
/// read is an error of kind `Row` that names its file and line, and the others follow it.
pub fn records(path: &Path, format: Format, options: ReadOptions) -> Result<Values> {
    let file = Dataset::of_file(path.to_owned(), format, options)?;
    let mut has_stopped = false;
    let batches = all_chunks(Arc::new(file), &Context::default())?.map(|chunk| (chunk?.parse)());
    let batches = batches.take_while(move |batch| !std::mem::replace(&mut has_stopped, batch.is_err()));
    Ok(Box::new(batches.flat_map(|batch| {
        let Batch { rows, unreadable } = match batch {
            Ok(batch) => batch,
            Err(error) => return vec![Err(error)],
        };
        let failures = unreadable.into_iter().map(|(id, error)| (id.ordinal, Err(error.at(id.place()))));
        let mut records: Vec<_> = rows.into_iter().map(|row| (row.id.ordinal, Ok(row.value))).collect();
        if failures.len() > 0 {
            records.extend(failures);
            records.sort_by_key(|(ordinal, _)| *ordinal);
        }
        records.into_iter().map(|(_, record)| record).collect()
    })))
}
