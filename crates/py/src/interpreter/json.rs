//! Python's objects straight from JSON text that the engine has found valid.

use memchr::memchr2;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString};

use super::convert::{Any, Crossing};
use super::errors;

/// Moves past white space, commas and colons, which tell nothing in a valid text, and gives the byte there.
#[inline]
fn next(text: &mut &[u8]) -> u8 {
    while let [b' ' | b',' | b':' | b'\n' | b'\r' | b'\t', rest @ ..] = text {
        *text = rest;
    }
    text[0]
}

#[inline]
fn take<'t>(text: &mut &'t [u8], length: usize) -> &'t [u8] {
    text.split_off(..length).expect("the text is valid")
}

/// The next quote or backslash, from `start` on.
#[inline]
fn mark(text: &[u8], start: usize) -> usize {
    start + memchr2(b'"', b'\\', &text[start..]).expect("a string ends")
}

impl<'py> Crossing<'_, 'py> {
    /// Takes one value from the front of `text`.
    pub fn send_json(&mut self, text: &mut &[u8]) -> PyResult<Any<'py>> {
        let py = self.py;
        let container = match next(text) {
            b'"' => return self.string(text, false),
            b'{' => {
                let (dict, _) = (PyDict::new(py), take(text, 1));
                while next(text) != b'}' {
                    dict.set_item(self.string(text, true)?, self.send_json(text)?)?;
                }
                dict.into_any()
            }
            b'[' => {
                let (list, _) = (PyList::empty(py), take(text, 1));
                while next(text) != b']' {
                    list.append(self.send_json(text)?)?;
                }
                list.into_any()
            }
            _ => {
                let end = text.iter().position(|byte| matches!(byte, b',' | b'}' | b']' | ..=b' '));
                return self.scalar(take(text, end.unwrap_or(text.len())));
            }
        };
        take(text, 1);
        Ok(container)
    }

    fn scalar(&mut self, word: &[u8]) -> PyResult<Any<'py>> {
        let digits = || str::from_utf8(word).unwrap_or_default();
        match word[0] {
            b'n' => Ok(self.py.None().into_bound(self.py)),
            letter @ (b't' | b'f') => (letter == b't').into_bound_py_any(self.py),
            _ if word.contains(&b'.')
                && let Ok(number) = digits().parse::<f64>() =>
            {
                number.into_bound_py_any(self.py)
            }
            _ if let Ok(number) = digits().parse::<i64>() => number.into_bound_py_any(self.py),
            _ => self.by_reader(word),
        }
    }

    fn string(&mut self, text: &mut &[u8], is_key: bool) -> PyResult<Any<'py>> {
        let (mut end, mut plain, mut copied) = (mark(text, 1), Vec::new(), 1);
        let mut has_codes = false;
        while text[end] == b'\\' {
            plain.reserve(text.len().min(2048).saturating_sub(plain.len()));
            plain.extend_from_slice(&text[copied..end]);
            has_codes |= text[end + 1] == b'u';
            plain.push(match text[end + 1] {
                b'n' => b'\n',
                b't' => b'\t',
                b'r' => b'\r',
                b'b' => 8,
                b'f' => 12,
                itself => itself,
            });
            (copied, end) = (end + 2, mark(text, end + 2));
        }
        let quoted = take(text, end + 1);
        let inside = match &quoted[copied..end] {
            _ if has_codes => return self.by_reader(quoted),
            whole if copied == 1 => whole,
            last => {
                plain.extend_from_slice(last);
                &plain
            }
        };
        if is_key { self.key(inside) } else { PyString::from_bytes(self.py, inside).map(Bound::into_any) }
    }

    /// For what has rules of its own: big integers, exponents, and letters by their codes.
    fn by_reader(&mut self, scalar: &[u8]) -> PyResult<Any<'py>> {
        self.send(&tamis_json::parse(scalar).map_err(|error| errors::to_python(self.py, error))?)
    }
}
