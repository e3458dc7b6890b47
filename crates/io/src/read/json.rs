//! JSON in its four forms.

use std::iter::once_with;
use std::mem::ManuallyDrop;
use std::sync::Arc;

use tamis_core::{Batch, Bookmark, Chunk, Chunks, Error, Part, Result, Row, RowId};
use tamis_json::{Layout, Splitter, Wanted};

use super::blocks::{Block, Blocks, cut_lines};
use super::encoding::Encoding;
use super::input::Input;
use super::text::{add, at_once};
use super::{BLOCK_BYTES, Reading};

/// Roughly what the parser keeps for a record besides its text.
const RECORD_BYTES: usize = 128;

/// The parser knows nothing of the encoding that its text came from.
#[cold]
fn explained(error: Error, encoding: Encoding) -> Error {
    if error.message.contains("not UTF-8") { encoding.misfit() } else { error }
}

pub fn whole(mut input: Input, reading: &Reading) -> Result<Chunks> {
    let encoding = reading.encoding.apply(&mut input)?;
    at_once(input, Part::Whole, move |text, split, batch| {
        add(batch, RowId::new(split, 0), tamis_json::parse_owned(text).map_err(|error| explained(error, encoding)));
    })
}

pub fn lines(mut input: Input, reading: &Reading) -> Result<Chunks> {
    let encoding = reading.encoding.apply(&mut input)?;
    Ok(decoded_lines(Blocks::new(input), encoding, reading))
}

pub fn lines_from(mut input: Input, start: Bookmark, reading: &Reading) -> Result<Chunks> {
    let encoding = reading.encoding.apply(&mut input)?;
    Ok(decoded_lines(Blocks::starting_at(input, start)?, encoding, reading))
}

/// Blanks what makes an array of objects that have a line each: the brackets, and the commas between them.
fn blank_punctuation(text: &mut [u8]) {
    let mut start = if text.starts_with(b"\xEF\xBB\xBF") { 3 } else { 0 };
    while start < text.len() {
        let end = memchr::memchr(b'\n', &text[start..]).map_or(text.len(), |length| start + length);
        let (line, is_mark) = (&mut text[start..end], |byte: &&mut u8| b"[], \t\r".contains(byte));
        line.iter_mut().take_while(is_mark).for_each(|byte| *byte = b' ');
        line.iter_mut().rev().take_while(is_mark).for_each(|byte| *byte = b' ');
        start = end + 1;
    }
}

fn decoded_lines(mut blocks: Blocks, encoding: Encoding, reading: &Reading) -> Chunks {
    let (wanted, is_array) = (reading.wanted.clone(), reading.options.lines_are_array);
    let parse = move |Block { mut text, split, first_line, .. }, batch: &mut Batch| {
        if is_array {
            blank_punctuation(&mut text);
        }
        let id =
            |line| RowId { split: split.clone(), ordinal: first_line + u64::from(line), lineage: Default::default() };
        tamis_json::parse_lines(
            text,
            &wanted,
            #[inline(always)]
            |line, value| match value {
                Ok(value) => {
                    // With nothing to drop if the list cannot grow, the row is built in its place. Moving one that has
                    // just been built stalls the processor.
                    let value = ManuallyDrop::new(value);
                    batch.rows.extend(once_with(|| Row::new(id(line), ManuallyDrop::into_inner(value))));
                }
                Err(error) => add(batch, id(line), Err(explained(error, encoding))),
            },
        );
    };
    Box::new(std::iter::from_fn(move || blocks.next(cut_lines, |block| Ok(block.chunk(RECORD_BYTES, parse.clone())))))
}

pub fn values(mut input: Input, layout: Layout, reading: &Reading) -> Result<Chunks> {
    let encoding = reading.encoding.apply(&mut input)?;
    Ok(decoded_values(input, layout, encoding, reading.wanted.clone()))
}

fn decoded_values(mut input: Input, layout: Layout, encoding: Encoding, wanted: Wanted) -> Chunks {
    let (mut splitter, mut text, progress) = (Some(Splitter::new(layout)), Vec::new(), input.progress());
    // How the input ended, once it has.
    let mut end: Option<Result<()>> = None;
    Box::new(std::iter::from_fn(move || {
        let block = loop {
            let Some(unfinished) = &mut splitter else { return end.take()?.err().map(Err) };
            if end.is_some() {
                break splitter.take()?.finish();
            }
            text.clear();
            end = input.fill(&mut text, BLOCK_BYTES).map(|ended| ended.then_some(())).transpose();
            match unfinished.feed(&text) {
                Ok(Some(block)) => break block,
                Ok(None) => {}
                Err(error) => (splitter, end) = (None, Some(Err(error))),
            }
        };
        let (split, count) = (Arc::new(input.split(Part::Lines)), block.count());
        let bytes = block.size() + count * (size_of::<Row>() + RECORD_BYTES);
        let (wanted, rest) = (wanted.clone(), block.is_cut_short.then(|| Arc::new(input.split(Part::Unreadable))));
        let parse = move || {
            let mut batch = Batch { rows: Vec::with_capacity(count), unreadable: Vec::new() };
            tamis_json::parse_values(block, &wanted, |line, value| {
                add(&mut batch, RowId::new(&split, line - 1), value.map_err(|error| explained(error, encoding)));
            });
            if let Some(((id, _), rest)) = batch.unreadable.last_mut().zip(rest) {
                id.split = rest;
            }
            Ok(batch)
        };
        Some(Ok(Chunk::new(parse, bytes, progress())))
    }))
}

/// A `.json` file as a table: an array, a value on each line, or values that take several lines.
pub fn table(mut input: Input, reading: &Reading) -> Result<Chunks> {
    let encoding = reading.encoding.apply(&mut input)?;
    let head = input.peek(BLOCK_BYTES)?;
    let is_whole = |line: &[u8]| line.starts_with(b"{") && line.trim_ascii_end().ends_with(b"}");
    let mut lines = head.trim_ascii_start().split(|&byte| byte == b'\n');
    Ok(match lines.next().unwrap_or_default() {
        [b'[', ..] => decoded_values(input, Layout::Array, encoding, reading.wanted.clone()),
        first if is_whole(first) && tamis_json::parse(first).is_ok() => {
            decoded_lines(Blocks::new(input), encoding, reading)
        }
        _ => decoded_values(input, Layout::Free, encoding, reading.wanted.clone()),
    })
}
