//! Wikidata's JSON dump: an array with an entity on each line, unless it has been written again.

use std::io::Read;
use std::path::PathBuf;
use std::sync::Arc;

use tamis_core::{Bookmark, Build, Chunks, Context, Loader, Result, Source, Split, parameters};
use tamis_io::{Dataset, Format, ReadOptions};

/// How much of a file shows its form.
const HEAD_BYTES: u64 = 256;

parameters! {
    /// Gives each entity of a Wikidata JSON dump, or of any part of its lines.
    pub struct Dump {
        /// The file. One that ends in `.gz`, `.bz2`, `.xz` or `.zst` is decompressed.
        input_file: PathBuf,
    }
}

impl Loader for Dump {
    fn build(self, build: &mut Build) -> Result<Arc<dyn Source>> {
        let options = ReadOptions::default().in_plan(build);
        let array = Dataset::of_file(self.input_file.clone(), Format::JsonArray, options.clone())?;
        let lines = Dataset::of_file(self.input_file, Format::Jsonl, ReadOptions { lines_are_array: true, ..options })?;
        Ok(Arc::new(Entities { lines, array }))
    }
}

/// One file, in its two forms. By lines it is quicker, needs no closing bracket, and can go on from a checkpoint.
struct Entities {
    lines: Dataset,
    array: Dataset,
}

impl Entities {
    /// Whether its first entity shares the bracket's line, or takes several. A pipe cannot be looked into.
    fn is_written_again(&self, split: &Split, cx: &Context) -> Option<bool> {
        let mut head = Vec::new();
        self.version()?;
        self.lines.bytes(split, cx).ok()?.0.take(HEAD_BYTES).read_to_end(&mut head).ok()?;
        let head = String::from_utf8_lossy(&head);
        let (gap, entity) = head.trim_start_matches('\u{feff}').trim_start().strip_prefix('[')?.split_once('{')?;
        Some(!gap.contains('\n') || entity.trim_start_matches([' ', '\t']).starts_with(['\r', '\n']))
    }
}

impl Source for Entities {
    fn splits(&self) -> Result<Vec<Split>> {
        self.lines.splits()
    }

    fn read(&self, split: Arc<Split>, cx: &Context) -> Result<Chunks> {
        if self.is_written_again(&split, cx) == Some(true) { &self.array } else { &self.lines }.read(split, cx)
    }

    fn read_from(&self, split: &Arc<Split>, start: Bookmark, cx: &Context) -> Option<Result<Chunks>> {
        (self.is_written_again(split, cx) != Some(true)).then(|| self.lines.read_from(split, start, cx))?
    }

    fn describe(&self) -> Result<String> {
        self.lines.describe()
    }

    fn version(&self) -> Option<u128> {
        self.lines.version()
    }
}
