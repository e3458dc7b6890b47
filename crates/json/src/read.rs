//! JSON text to values.

use std::sync::Arc;

use tamis_core::{Error, Lazy, Result, Value};

use crate::ahead::{Ahead, Wanted, record_place};
use crate::explain::{self, Origin};
use crate::grammar::{Fault, Validate};
use crate::simd::dispatch;
use crate::tape::{Tape, token};
use crate::{BOM, Block, MAX_BYTES, is_space};

/// Ends a record where a line feed does not. JSON has no place for it.
pub const END: u8 = 0;

/// One JSON text, as Python's `json.loads` reads it. The value may be lazy.
pub fn parse(text: &[u8]) -> Result<Value> {
    parse_owned(text.to_vec())
}

pub fn parse_owned(text: Vec<u8>) -> Result<Value> {
    parse_one(text, Origin::Text)
}

pub fn parse_one(mut text: Vec<u8>, origin: Origin) -> Result<Value> {
    if text.len() > MAX_BYTES {
        return Err(too_long());
    }
    strip_bom(&mut text);
    let (tape, faults) = validate(text, END, Ahead::default());
    if !tape.index.is_utf8 {
        return Err(explain::not_utf8(&tape.text, origin).expect("a fault"));
    }
    let last = tape.index.kinds.len() - 1;
    let wrong = match faults.first() {
        Some(fault) if fault.first == 0 => fault.wrong,
        _ if tape.kind(0) == END => 0,
        _ if tape.after(0) != last => tape.after(0),
        _ => return tape.with_value(0, || tape.clone(), Ok),
    };
    Err(explain::not_json(&tape, 0, Fault { first: 0, wrong, separator: last }, origin))
}

pub fn too_long() -> Error {
    Error::row(format!("the JSON value takes more than {} GiB", MAX_BYTES >> 30)).hint("split it into several records")
}

/// Calls `each` for every line of `block` that is not blank, with its number in the block, from 0. Returns the
/// number of line feeds in the block.
pub fn parse_lines(mut block: Vec<u8>, wanted: &Wanted, mut each: impl FnMut(u32, Result<Value>)) -> u32 {
    strip_bom(&mut block);
    parse_records(
        block,
        b'\n',
        wanted,
        |_| Origin::Line,
        #[inline(always)]
        |number, value| each(number as u32, value),
    ) as u32
}

/// Calls `each` for every value of `block`, with the line of the file on which it starts, from 1.
pub fn parse_values(block: Block, wanted: &Wanted, mut each: impl FnMut(u64, Result<Value>)) {
    let pieces = block.pieces;
    let origin = |number: usize| Origin::Part(pieces[number].place);
    parse_records(block.text, END, wanted, origin, |number, value| {
        each(pieces[number].place.line, pieces[number].fault.as_deref().cloned().map_or(value, Err));
    });
}

/// The text that a lazy JSON value was read from. It may hold line ends if its file had a value on several lines.
#[inline]
pub fn raw(value: &Value) -> Option<&[u8]> {
    let Value::Lazy(lazy) = value else { return None };
    let (tape, token) = (lazy.store::<Tape>()?, token(lazy.place));
    Some(tape.between(token, tape.after(token)))
}

fn strip_bom(text: &mut Vec<u8>) {
    if text.starts_with(BOM) {
        text.drain(..BOM.len());
    }
}

fn validate(text: Vec<u8>, separator: u8, ahead: Ahead) -> (Arc<Tape>, Vec<Fault>) {
    let (index, faults) = dispatch(Validate { text: &text, separator });
    (Arc::new(Tape { text, index, wide: Default::default(), ahead }), faults)
}

/// Gives each record that is not blank with its number, and returns the number of separators.
fn parse_records(
    text: Vec<u8>,
    separator: u8,
    wanted: &Wanted,
    origin: impl Fn(usize) -> Origin,
    mut each: impl FnMut(usize, Result<Value>),
) -> usize {
    // A tape counts bytes in 32 bits.
    if text.len() > 2 * MAX_BYTES {
        let records = text.split(|&byte| byte == separator).enumerate();
        records
            .filter(|(_, it)| !is_blank(it))
            .for_each(|(number, it)| each(number, parse_one(it.into(), origin(number))));
        return memchr::memchr_iter(separator, &text).count();
    }
    let (tape, faults) = validate(text, separator, Ahead::new(wanted));
    let (mut faults, mut objects) = (faults.into_iter().peekable(), Vec::with_capacity(tape.index.kinds.len() / 32));
    let (mut first, mut begin, mut number) = (0, 0, 0);
    loop {
        let fault = faults.next_if(|fault| fault.first == first);
        let last = match fault {
            Some(fault) => fault.separator,
            None if tape.kind(first) == separator => first,
            None => tape.after(first),
        };
        let record = &tape.text[begin..tape.start(last)];
        let miscoded =
            if tape.index.is_utf8 || first == last { None } else { explain::not_utf8(record, origin(number)) };
        match (miscoded, fault) {
            (None, None) if first == last => {}
            (None, None) if tape.kind(first) == b'{' => {
                let place = record_place(objects.len(), first);
                objects.push(place);
                each(number, Ok(Value::Lazy(Lazy { store: tape.clone(), place })));
            }
            (None, None) => tape.with_value(first, || tape.clone(), |value| each(number, Ok(value))),
            (Some(error), _) => each(number, Err(error)),
            _ if is_blank(record) => {}
            // Files that each began with one were joined.
            _ if record.starts_with(BOM) => each(number, parse_one(record.into(), origin(number))),
            (_, Some(fault)) => each(number, Err(explain::not_json(&tape, begin, fault, origin(number)))),
        }
        if last + 1 == tape.index.kinds.len() {
            tape.look_ahead(&objects);
            return number;
        }
        (first, begin, number) = (last + 1, tape.start(last) + 1, number + 1);
    }
}

fn is_blank(record: &[u8]) -> bool {
    record.strip_prefix(BOM).unwrap_or(record).iter().all(|&byte| is_space(byte))
}
