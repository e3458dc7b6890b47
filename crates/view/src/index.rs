//! The entries of a run's cards, as columns in memory.

use std::fs::{self, File};
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use regex::RegexBuilder;
use serde::Deserialize;
use tamis_core::{Error, Result};
use tamis_engine::GUILTY;
use tamis_plan::recording::FOLDER;
use tamis_plan::recording::card::{Entry, Fate, Medium, Words};
use tamis_plan::recording::card_files::{self, FACES, Position};
use tamis_plan::recording::layout::{self, Layout};

use crate::judge::Judgement;

/// Faces are searched so many at a time.
const BLOCK_ROWS: usize = 4096;

/// One statistic.
pub struct Column {
    /// Where each row's values start, and the last one's end.
    starts: Vec<u32>,
    is_measured: Vec<bool>,
    pub values: Vec<f64>,
}

impl Column {
    #[inline]
    pub fn of(&self, row: usize) -> Option<&[f64]> {
        self.is_measured[row].then(|| &self.values[self.starts[row] as usize..self.starts[row + 1] as usize])
    }
}

pub struct Index {
    folder: PathBuf,
    read: Position,
    pub(crate) layout: Layout,
    /// What became of each row in the run, and at which stage.
    pub(crate) ends: Vec<(Fate, u32)>,
    pub(crate) columns: Vec<Column>,
    /// The rows that are clips, each with its [`Entry::cut`].
    pub(crate) cuts: Vec<(usize, u64, [f32; 2])>,
    /// Where each row's face starts.
    faces: Vec<u64>,
    /// The last of each that was asked for.
    pub(crate) judgement: Judgement,
    search: (String, Vec<bool>),
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::run(format!("the viewer's files in the work folder cannot be read: {cause}")).hint("run the job again")
}

impl Index {
    /// It has no rows until `refresh`.
    pub fn open(work: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Run {
            format: u32,
            layout: Layout,
        }

        let folder = work.join(FOLDER);
        let text = fs::read(folder.join(layout::FILE)).map_err(damaged)?;
        let Run { format, layout } = serde_json::from_slice(&text).map_err(damaged)?;
        if format != layout::FORMAT || layout.statistics.iter().any(|it| it.stage >= layout.stages.len()) {
            return Err(damaged("another version of Tamis wrote them"));
        }
        let column = |_| Column { starts: vec![0], is_measured: Vec::new(), values: Vec::new() };
        let columns = layout.statistics.iter().map(column).collect();
        let (read, ends, cuts, faces, judgement, search) = Default::default();
        Ok(Self { folder, layout, columns, read, ends, cuts, faces, judgement, search })
    }

    /// Takes in the cards that have come since, and says how many it has.
    pub fn refresh(&mut self) -> Result<usize> {
        let Self { ends, columns, cuts, faces, layout, .. } = self;
        let add = |Entry { fate, stage, cut, counts, values, .. }, face| {
            let count: u64 = counts.iter().flatten().copied().map(u64::from).sum();
            if counts.len() != columns.len() || count != values.len() as u64 || stage as usize >= layout.stages.len() {
                return false;
            }
            cuts.extend(cut.map(|(source, seconds)| (ends.len(), source, seconds)));
            ends.push((fate, stage));
            faces.push(face);
            let mut values = values.into_iter();
            for (column, count) in columns.iter_mut().zip(counts) {
                column.values.extend(values.by_ref().take(count.unwrap_or(0) as usize));
                column.starts.push(column.values.len() as u32);
                column.is_measured.push(count.is_some());
            }
            true
        };
        match card_files::read(&self.folder, &mut self.read, add) {
            Err(cause) if cause.kind() != io::ErrorKind::NotFound => Err(damaged(cause)),
            _ => Ok(self.ends.len()),
        }
    }

    /// Maps the words of `rows`, and the bytes of their media.
    pub(crate) fn with_faces<T>(&self, rows: Range<usize>, each: impl Fn(Words, &[u8]) -> T) -> Result<Vec<T>> {
        let start = |row: usize| self.faces.get(row).copied().unwrap_or(self.read.faces);
        let first = start(rows.start);
        let mut bytes = vec![0; (start(rows.end) - first) as usize];
        File::open(self.folder.join(FACES)).and_then(|file| file.read_exact_at(&mut bytes, first)).map_err(damaged)?;
        let face = |row| postcard::take_from_bytes(&bytes[(start(row) - first) as usize..]).map_err(damaged);
        rows.map(|row| face(row).map(|(words, media)| each(words, media))).collect()
    }

    /// One of a row's media.
    pub fn medium(&self, row: usize, place: usize) -> Result<Option<Medium>> {
        if row >= self.ends.len() {
            return Ok(None);
        }
        let read =
            |words: Words, media: &[u8]| (words.reason.contains(GUILTY), postcard::from_bytes::<Vec<Medium>>(media));
        let (is_guilty, media) = self.with_faces(row..row + 1, read)?.remove(0);
        if is_guilty {
            return Err(Error::row("it crashed or hung the run, so it is not opened again"));
        }
        Ok(media.map_err(damaged)?.into_iter().nth(place))
    }

    /// For each row, whether its words have `text`, in any case.
    pub(crate) fn matches(&mut self, text: &str) -> Result<&[bool]> {
        if self.search.0 != text {
            self.search = (text.to_owned(), Vec::new());
        }
        let pattern = RegexBuilder::new(&regex::escape(text)).case_insensitive(true).build().map_err(Error::usage)?;
        let rows = self.ends.len();
        let blocks: Vec<_> = (self.search.1.len()..rows).step_by(BLOCK_ROWS).collect();
        let block = |&start: &usize| {
            let pattern = pattern.clone();
            self.with_faces(start..rows.min(start + BLOCK_ROWS), |words, _| {
                words.all().iter().any(|words| pattern.is_match(words))
            })
        };
        let found = blocks.par_iter().map(block).collect::<Result<Vec<_>>>()?;
        self.search.1.extend(found.concat());
        Ok(&self.search.1)
    }
}
