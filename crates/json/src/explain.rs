//! Puts into words what is wrong with a record, and where.

use tamis_core::Error;

use crate::grammar::Fault;
use crate::scalar::{self, Form};
use crate::split::Place;
use crate::strings::{escape, unit};
use crate::tape::Tape;
use crate::{MAX_DEPTH, MAX_DIGITS};

/// Where a record's text comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Text,
    Line,
    /// A part of a file, starting here.
    Part(Place),
}

impl Origin {
    fn subject(self) -> &'static str {
        match self {
            Origin::Text => "the text",
            Origin::Line => "the line",
            Origin::Part(..) => "the value",
        }
    }

    /// Names the place that follows `before`, in characters.
    fn place(self, before: &[u8]) -> String {
        let Place { line, column } = if let Origin::Part(place) = self { place } else { Place { line: 1, column: 1 } };
        let letters = |text: &[u8]| text.iter().filter(|&&byte| byte & 0xC0 != 0x80).count() as u64;
        match memchr::memrchr(b'\n', before) {
            None => format!("column {}", column + letters(before)),
            Some(last) => {
                let line = line + memchr::memchr_iter(b'\n', before).count() as u64;
                format!("line {line}, column {}", letters(&before[last..]))
            }
        }
    }
}

pub fn not_utf8(record: &[u8], origin: Origin) -> Option<Error> {
    let valid = simdutf8::compat::from_utf8(record).err()?.valid_up_to();
    let error = Error::row(format!("{} is not UTF-8 at {}", origin.subject(), origin.place(&record[..valid])));
    Some(if origin == Origin::Text { error } else { error.hint("save the file as UTF-8") })
}

/// The record starts at the byte `begin` of the tape and is UTF-8.
pub fn not_json(tape: &Tape, begin: usize, fault: Fault, origin: Origin) -> Error {
    let (start, subject) = (tape.start(fault.wrong), origin.subject());
    let place = |at| origin.place(&tape.text[begin..at]);
    let token = &tape.text[start..tape.index.starts.get(fault.wrong + 1).map_or(start, |&next| next as usize)];
    let is_end = fault.wrong == fault.separator && (origin != Origin::Text || token.is_empty());
    let (open, due) = context(tape, fault);
    let (at, cause) = match token {
        [b'[' | b'{', ..] if due == VALUE && open == MAX_DEPTH => {
            return Error::row(format!("{subject} is nested more than {MAX_DEPTH} levels deep at {}", place(start)));
        }
        _ if due == VALUE && scalar::form(scalar::without_trailing_space(token)) == Form::TooManyDigits => {
            let message = format!("{subject} has an integer of more than {MAX_DIGITS} digits at {}", place(start));
            return Error::row(message).hint("put it in quotes");
        }
        _ if is_end => (start, format!("expected {due}, but {subject} ends")),
        [b'"', ..] if due == VALUE || due == KEY => {
            let (offset, cause) = string_fault(&tape.text[start..tape.start(fault.separator)]);
            (start + offset, cause)
        }
        _ => (start, format!("expected {due}, found `{}`", excerpt(token))),
    };
    let error = Error::row(format!("{subject} is not valid JSON: {cause} at {}", place(at)));
    let record = tape.text[begin..tape.start(fault.separator)].trim_ascii();
    match origin {
        Origin::Line | Origin::Part(..) if record.contains(&0) => error.hint("save the file as UTF-8, not UTF-16"),
        Origin::Line if record.contains(&b'\r') => error.hint("save the file with LF or CRLF line ends, not CR alone"),
        Origin::Line => error.hint("each line must hold one whole record"),
        _ => error,
    }
}

const VALUE: &str = "a value";
const KEY: &str = "a key in double quotes";

/// How many brackets are open before the wrong token, and what may come there.
fn context(tape: &Tape, fault: Fault) -> (usize, &'static str) {
    let (mut open, mut due) = (Vec::new(), VALUE);
    for &kind in &tape.index.kinds[fault.first..fault.wrong] {
        match kind {
            b'[' | b'{' => open.push(kind),
            b']' | b'}' => drop(open.pop()),
            _ => {}
        }
        due = match (kind, open.last()) {
            (b'{' | b',', Some(b'{')) => KEY,
            (b'[' | b',' | b':', _) => VALUE,
            _ if due == KEY && kind != b'}' => "`:`",
            (_, Some(b'{')) => "`,` or `}`",
            (_, Some(_)) => "`,` or `]`",
            (_, None) => "nothing more",
        };
    }
    (open.len(), due)
}

fn string_fault(string: &[u8]) -> (usize, String) {
    let mut at = 1;
    loop {
        at += match &string[at..] {
            [] | [b'\r'] | [b'\n', ..] | [b'\r', b'\n', ..] => {
                return (0, "no closing quote on its line for the string".into());
            }
            [control @ ..b' ', ..] => return (at, format!("the control character U+{control:04X} is not escaped")),
            rest @ [b'\\', ..] => match (escape(rest), unit(rest)) {
                (Some((_, length)), _) => length,
                (None, Some(half)) => return (at, format!("`\\u{half:04x}` is only half of a surrogate pair")),
                (None, None) => return (at, "a backslash starts no valid escape".into()),
            },
            _ => 1,
        };
    }
}

/// The start of a token, with what cannot be seen spelled out.
fn excerpt(token: &[u8]) -> String {
    const LETTERS: usize = 20;
    let text = String::from_utf8_lossy(scalar::without_trailing_space(&token[..token.len().min(4 * LETTERS)]));
    let shown =
        |letter: char| if letter.is_ascii_graphic() { letter.into() } else { letter.escape_debug().to_string() };
    text.chars().take(LETTERS).map(shown).collect()
}
