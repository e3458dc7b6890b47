//! Lines of text, and files that are read whole.

use std::sync::Arc;

use bytes::Bytes;
use tamis_core::{Batch, Chunk, Chunks, Error, ErrorKind, Map, Part, Result, Row, RowId, Split, Value};

use super::blocks::{Block, Blocks, cut_lines, mend_returns};
use super::encoding::Encoding;
use super::input::Input;
use super::{Reading, only};
use crate::yaml;

/// Adds a record, or its failure.
#[inline]
pub fn add(batch: &mut Batch, id: RowId, record: Result<Value>) {
    match record {
        Ok(value) => batch.rows.push(Row::new(id, value)),
        Err(error) => batch.unreadable.push((id, error)),
    }
}

fn record(text: &str, reading: &Reading) -> Value {
    match &reading.text_key {
        Some(key) => Map::from([(key, text.into())]).into(),
        None => text.into(),
    }
}

/// Python's `str.strip`.
fn strip(text: &str) -> &str {
    text.trim_matches(|it: char| it.is_whitespace() || matches!(it, '\x1c'..='\x1f'))
}

pub fn lines(mut input: Input, reading: &Arc<Reading>) -> Result<Chunks> {
    let (encoding, reading) = (reading.encoding.apply(&mut input)?, reading.clone());
    let mut blocks = Blocks::new(input);
    let cut = |text: &mut [u8], is_all| {
        mend_returns(text);
        cut_lines(text, is_all)
    };
    Ok(Box::new(std::iter::from_fn(move || {
        let reading = reading.clone();
        let parse = move |block: Block, batch: &mut Batch| {
            let (text, mut start) = (block.text.strip_suffix(b"\n").unwrap_or(&block.text), 0);
            for (ordinal, end) in (block.first_line..).zip(memchr::memchr_iter(b'\n', text).chain([text.len()])) {
                let line = simdutf8::basic::from_utf8(&text[start..end]).map(strip).map_err(|_| encoding.misfit());
                start = end + 1;
                if reading.text_key.is_none() || !matches!(line, Ok("")) {
                    add(batch, RowId::new(&block.split, ordinal), line.map(|line| record(line, &reading)));
                }
            }
        };
        blocks.next(cut, |block| Ok(block.chunk(size_of::<Map>(), parse)))
    })))
}

/// The one chunk of a file that is read whole.
pub fn at_once(
    mut input: Input,
    part: Part,
    parse: impl FnOnce(Vec<u8>, &Arc<Split>, &mut Batch) + Send + 'static,
) -> Result<Chunks> {
    let (contents, split) = (input.whole()?, Arc::new(input.split(part)));
    let bytes = contents.len() + size_of::<Row>();
    let parse = move || {
        let mut batch = Batch::default();
        parse(contents, &split, &mut batch);
        Ok(batch)
    };
    Ok(only(Ok(Chunk::new(parse, bytes, 1.0))))
}

pub fn raw(input: Input) -> Result<Chunks> {
    at_once(input, Part::Whole, |bytes, split, batch| add(batch, RowId::new(split, 0), Ok(Bytes::from(bytes).into())))
}

/// The text, or the line on which it cannot be decoded, from 0.
fn decoded(bytes: &[u8]) -> Result<&str, u64> {
    let line = |valid: usize| memchr::memchr_iter(b'\n', &bytes[..valid]).count() as u64;
    simdutf8::compat::from_utf8(bytes).map_err(|error| line(error.valid_up_to()))
}

fn misfit(encoding: Encoding, line: u64) -> Error {
    encoding.misfit().at(format!("line {}", line + 1))
}

/// Line ends become line feeds, as in Python.
pub fn whole(mut input: Input, reading: &Arc<Reading>) -> Result<Chunks> {
    let (encoding, reading) = (reading.encoding.apply(&mut input)?, reading.clone());
    at_once(input, Part::Whole, move |bytes, split, batch| {
        let value = decoded(&bytes).map_err(|line| misfit(encoding, line)).map(|text| match text.contains('\r') {
            true => record(&text.replace("\r\n", "\n").replace('\r', "\n"), &reading),
            false => record(text, &reading),
        });
        add(batch, RowId::new(split, 0), value);
    })
}

/// Each document is a record. In a table, so is each item of a document that is a list.
pub fn yaml(mut input: Input, reading: &Arc<Reading>) -> Result<Chunks> {
    let (encoding, is_table) = (reading.encoding.apply(&mut input)?, reading.text_key.is_some());
    at_once(input, if is_table { Part::Records } else { Part::Lines }, move |bytes, split, batch| {
        let lines = Arc::new(Split { part: Part::Lines, ..(**split).clone() });
        let text = match decoded(&bytes) {
            Ok(text) => text,
            Err(line) => return add(batch, RowId::new(&lines, line), Err(encoding.misfit())),
        };
        for document in yaml::documents(text) {
            match document {
                Ok((_, value)) if is_table => {
                    for item in value.items() {
                        add(batch, RowId::new(split, batch.rows.len() as u64), Ok(item.clone()));
                    }
                }
                Ok((line, value)) => add(batch, RowId::new(split, line.saturating_sub(1) as u64), Ok(value)),
                Err(yaml::Fault { line, error }) => {
                    let error = Error { kind: ErrorKind::Row, ..error };
                    return add(batch, RowId::new(&lines, line.saturating_sub(1) as u64), Err(error));
                }
            }
        }
    })
}
