//! Each format, read from a stream of bytes: a file, a pipe or a member of an archive.
//!
//! An error of kind `Row` from a reader means that the rest of its file cannot be read.

mod archive;
mod blocks;
mod bzip;
pub mod csv;
mod encoding;
mod excel;
mod expansion;
pub mod feed;
mod header;
pub mod input;
pub mod json;
mod options;
pub mod selection;
mod text;

use std::sync::Arc;

pub use encoding::Encoding;
use input::Input;
pub use options::{Note, ReadOptions, Reading};
use tamis_core::{Batch, Chunk, Chunks, Error, ErrorKind, Map, Part, Result, RowId, Split, Value};
use tamis_json::Layout;

use crate::Format;

/// Small enough that a block is still in the cache when its rows are written.
const BLOCK_BYTES: usize = 256 << 10;

pub fn chunks(format: Format, input: Input, reading: &Arc<Reading>) -> Result<Chunks> {
    match format {
        Format::Video | Format::Image | Format::Sound => Err(Error::row("a media file holds no records")),
        Format::Text => text::lines(input, reading),
        Format::TextPlain => text::whole(input, reading),
        Format::Raw => text::raw(input),
        Format::Yaml => text::yaml(input, reading),
        Format::Json if reading.text_key.is_some() => json::table(input, reading),
        Format::Json => json::whole(input, reading),
        Format::JsonArray => json::values(input, Layout::Array, reading),
        Format::JsonFree => json::values(input, Layout::Free, reading),
        Format::Jsonl => json::lines(input, reading),
        Format::Csv => csv::chunks(input, None, reading),
        Format::Tsv => csv::chunks(input, Some("\t"), reading),
        Format::Parquet => crate::parquet::read::chunks(input),
        Format::Excel => excel::chunks(input, reading),
        Format::Zip | Format::Tar | Format::SevenZip => archive::chunks(format, input, reading),
    }
}

/// For `guarded`, around a library that panics on some damaged files.
pub fn broke_down(_: String) -> Error {
    Error::row("its reader broke down on the data")
}

pub fn only(chunk: Result<Chunk>) -> Chunks {
    Box::new(std::iter::once(chunk))
}

/// The chunks of each part, which is opened when the one before has ended.
pub fn in_turn(parts: impl Iterator<Item = Result<Chunks>> + Send + 'static) -> Chunks {
    Box::new(parts.flat_map(|part| part.unwrap_or_else(|error| only(Err(error)))))
}

/// One failed row.
fn failed(split: Split, ordinal: u64, error: Error) -> Chunk {
    Batch { rows: Vec::new(), unreadable: vec![(RowId::new(&Arc::new(split), ordinal), error)] }.into()
}

/// Makes the failure of `file` a failed row, so that other files go on.
pub fn failing_alone(chunks: Result<Chunks>, file: Split) -> Chunks {
    let (mut chunks, mut file) = (chunks.unwrap_or_else(|error| only(Err(error))), Some(file));
    Box::new(std::iter::from_fn(move || {
        file.as_ref()?;
        match chunks.next()? {
            Err(error) if error.kind == ErrorKind::Row => {
                Some(Ok(failed(Split { part: Part::Unreadable, ..file.take()? }, 0, error)))
            }
            other => Some(other),
        }
    }))
}

/// Puts each record in an object that names its file.
pub fn labelled(chunks: Chunks, filename: Value) -> Chunks {
    Box::new(chunks.map(move |chunk| {
        let (Chunk { parse, bytes, done, .. }, filename) = (chunk?, filename.clone());
        let parse = move || {
            let mut batch = parse()?;
            for row in &mut batch.rows {
                let data = ("data".into(), std::mem::take(&mut row.value));
                row.value = Map::from_distinct(vec![("filename".into(), filename.clone()), data]).into();
            }
            Ok(batch)
        };
        Ok(Chunk::new(parse, 2 * bytes, done))
    }))
}

/// Joins the chunks of small files, as each chunk has a cost of its own further on.
pub fn gathered(chunks: Chunks) -> Chunks {
    let mut chunks = chunks.fuse().peekable();
    Box::new(std::iter::from_fn(move || {
        let (mut parsers, mut bytes, mut done) = (Vec::new(), 0, 0.0);
        while bytes < BLOCK_BYTES
            && let Some(Ok(chunk)) = chunks.next_if(Result::is_ok)
        {
            parsers.push(chunk.parse);
            (bytes, done) = (bytes + chunk.bytes + size_of::<Split>(), chunk.done);
        }
        if parsers.is_empty() {
            return chunks.next();
        }
        let parse = move || {
            let mut batches = parsers.into_iter().map(|parse| parse());
            let first = batches.next().expect("at least one chunk")?;
            batches.try_fold(first, |mut all, batch| {
                let batch = batch?;
                all.rows.extend(batch.rows);
                all.unreadable.extend(batch.unreadable);
                Ok(all)
            })
        };
        Some(Ok(Chunk::new(parse, bytes, done)))
    }))
}
