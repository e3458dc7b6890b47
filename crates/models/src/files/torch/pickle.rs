//! Python's pickle format, as far as state dicts use it, read as data: an import or a call is only written down.
//!
//! Objects refer to each other by index, so no nesting makes reading or dropping them recurse.

use std::collections::HashMap;

use tamis_core::{Error, Result};

use super::unsupported;
use crate::files::damaged;

/// Bounds memory, since an instruction makes at most one object. A tensor takes about 35.
const MAX_INSTRUCTIONS: usize = 2_000_000;
const MAX_TEXT_BYTES: usize = 1024;

#[derive(Clone, Copy)]
pub(super) struct Id(usize);

pub(super) enum Object<'a> {
    /// `None` or a boolean.
    Flag,
    Int(i64),
    Text(&'a str),
    Tuple(Vec<Id>),
    /// A `dict` or an `OrderedDict`.
    Dict(Vec<(Id, Id)>),
    /// A module and a name in it.
    Global(&'a str, &'a str),
    /// A function and its arguments.
    Call(Id, Id),
    /// The description of something that is stored outside the pickle.
    Persistent(Id),
}

pub(super) struct Pickle<'a> {
    objects: Vec<Object<'a>>,
    pub root: Id,
}

impl<'a> Pickle<'a> {
    /// Refuses any global but `OrderedDict` and those that `is_known` accepts.
    pub fn read(bytes: &'a [u8], is_known: fn(&str, &str) -> bool) -> Result<Self> {
        let mut reader =
            Reader { rest: bytes, is_known, objects: vec![], stack: vec![], marks: vec![], memo: HashMap::new() };
        for _ in 0..MAX_INSTRUCTIONS {
            match reader.bytes()? {
                [op::STOP] => return Ok(Self { root: reader.pop()?, objects: reader.objects }),
                [code] => reader.step(code)?,
            }
        }
        Err(unsupported(format!("its pickle has more than {MAX_INSTRUCTIONS} instructions")))
    }

    pub fn get(&self, id: Id) -> &Object<'a> {
        &self.objects[id.0]
    }
}

/// The instructions, under the names that Python's `pickle` module gives them.
mod op {
    pub const MARK: u8 = b'(';
    pub const EMPTY_TUPLE: u8 = b')';
    pub const STOP: u8 = b'.';
    pub const BININT: u8 = b'J';
    pub const BININT1: u8 = b'K';
    pub const BININT2: u8 = b'M';
    pub const NONE: u8 = b'N';
    pub const BINPERSID: u8 = b'Q';
    pub const REDUCE: u8 = b'R';
    pub const BINUNICODE: u8 = b'X';
    pub const BUILD: u8 = b'b';
    pub const GLOBAL: u8 = b'c';
    pub const BINGET: u8 = b'h';
    pub const LONG_BINGET: u8 = b'j';
    pub const BINPUT: u8 = b'q';
    pub const LONG_BINPUT: u8 = b'r';
    pub const SETITEM: u8 = b's';
    pub const TUPLE: u8 = b't';
    pub const SETITEMS: u8 = b'u';
    pub const EMPTY_DICT: u8 = b'}';
    pub const PROTO: u8 = 0x80;
    pub const TUPLE1: u8 = 0x85;
    pub const TUPLE3: u8 = 0x87;
    pub const NEWTRUE: u8 = 0x88;
    pub const NEWFALSE: u8 = 0x89;
    pub const LONG1: u8 = 0x8a;
    pub const SHORT_BINUNICODE: u8 = 0x8c;
    pub const STACK_GLOBAL: u8 = 0x93;
    pub const MEMOIZE: u8 = 0x94;
    pub const FRAME: u8 = 0x95;
}

struct Reader<'a> {
    rest: &'a [u8],
    is_known: fn(&str, &str) -> bool,
    objects: Vec<Object<'a>>,
    stack: Vec<Id>,
    /// The height of the stack at each open `MARK`.
    marks: Vec<usize>,
    memo: HashMap<usize, Id>,
}

impl<'a> Reader<'a> {
    fn step(&mut self, code: u8) -> Result<()> {
        match code {
            op::PROTO => _ = self.take(1)?,
            op::FRAME => _ = self.take(8)?,
            op::MARK => self.marks.push(self.stack.len()),
            op::BINPUT | op::LONG_BINPUT | op::MEMOIZE => {
                let key = match code {
                    op::BINPUT => self.unsigned(1)?,
                    op::LONG_BINPUT => self.unsigned(4)?,
                    _ => self.memo.len(),
                };
                self.memo.insert(key, self.top()?);
            }
            op::BINGET | op::LONG_BINGET => {
                let key = self.unsigned(if code == op::BINGET { 1 } else { 4 })?;
                self.stack.push(*self.memo.get(&key).ok_or_else(malformed)?);
            }
            op::SETITEM | op::SETITEMS => {
                let items = if code == op::SETITEM { self.pop_many(2)? } else { self.pop_to_mark()? };
                let (pairs, []) = items.as_chunks() else { return Err(malformed()) };
                self.top_dict()?.extend(pairs.iter().map(|&[key, value]| (key, value)));
            }
            // Sets a state dict's `_metadata`, the versions of its modules, which nothing here needs.
            op::BUILD => {
                self.pop()?;
                self.top_dict()?;
            }
            _ => {
                let object = self.object(code)?;
                self.stack.push(Id(self.objects.len()));
                self.objects.push(object);
            }
        }
        Ok(())
    }

    /// Follows an instruction that makes an object.
    fn object(&mut self, code: u8) -> Result<Object<'a>> {
        Ok(match code {
            op::NONE | op::NEWTRUE | op::NEWFALSE => Object::Flag,
            op::BININT1 => Object::Int(self.unsigned(1)? as i64),
            op::BININT2 => Object::Int(self.unsigned(2)? as i64),
            op::BININT => Object::Int(i32::from_le_bytes(self.bytes()?).into()),
            op::LONG1 => {
                let digits = self.counted(1)?;
                let sign = digits.last().map_or(0, |&digit| digit.cast_signed() >> 7);
                let mut bytes = [sign.cast_unsigned(); 8];
                bytes.get_mut(..digits.len()).ok_or_else(malformed)?.copy_from_slice(digits);
                Object::Int(i64::from_le_bytes(bytes))
            }
            op::SHORT_BINUNICODE => Object::Text(text(self.counted(1)?)?),
            op::BINUNICODE => Object::Text(text(self.counted(4)?)?),
            op::EMPTY_TUPLE => Object::Tuple(vec![]),
            op::TUPLE1..=op::TUPLE3 => Object::Tuple(self.pop_many(usize::from(code - op::TUPLE1) + 1)?),
            op::TUPLE => Object::Tuple(self.pop_to_mark()?),
            op::EMPTY_DICT => Object::Dict(vec![]),
            op::BINPERSID => Object::Persistent(self.pop()?),
            op::GLOBAL => {
                let (module, name) = (self.line()?, self.line()?);
                self.global(module, name)?
            }
            op::STACK_GLOBAL => {
                let (name, module) = (self.pop()?, self.pop()?);
                match (&self.objects[module.0], &self.objects[name.0]) {
                    (Object::Text(module), Object::Text(name)) => self.global(module, name)?,
                    _ => return Err(malformed()),
                }
            }
            op::REDUCE => {
                let (arguments, function) = (self.pop()?, self.pop()?);
                match (&self.objects[function.0], &self.objects[arguments.0]) {
                    (Object::Global("collections", "OrderedDict"), Object::Tuple(items)) if items.is_empty() => {
                        Object::Dict(vec![])
                    }
                    _ => Object::Call(function, arguments),
                }
            }
            _ => return Err(foreign(&format!("the instruction {code:#04x}"))),
        })
    }

    fn global(&self, module: &'a str, name: &'a str) -> Result<Object<'a>> {
        if (module, name) == ("collections", "OrderedDict") || (self.is_known)(module, name) {
            return Ok(Object::Global(module, name));
        }
        Err(foreign(&format!("`{}.{}`", module.escape_debug(), name.escape_debug())))
    }

    fn take(&mut self, count: usize) -> Result<&'a [u8]> {
        self.rest.split_off(..count).ok_or_else(malformed)
    }

    fn bytes<const N: usize>(&mut self) -> Result<[u8; N]> {
        self.take(N)?.try_into().map_err(|_| malformed())
    }

    fn unsigned(&mut self, width: usize) -> Result<usize> {
        Ok(self.take(width)?.iter().rfold(0, |number, &byte| (number << 8) | usize::from(byte)))
    }

    /// Bytes that follow their count, which is `width` bytes wide.
    fn counted(&mut self, width: usize) -> Result<&'a [u8]> {
        let count = self.unsigned(width)?;
        self.take(count)
    }

    fn line(&mut self) -> Result<&'a str> {
        let length = self.rest.iter().position(|&byte| byte == b'\n').ok_or_else(malformed)?;
        text(&self.take(length + 1)?[..length])
    }

    fn top(&self) -> Result<Id> {
        self.stack.last().copied().ok_or_else(malformed)
    }

    fn top_dict(&mut self) -> Result<&mut Vec<(Id, Id)>> {
        let top = self.top()?;
        match &mut self.objects[top.0] {
            Object::Dict(items) => Ok(items),
            _ => Err(malformed()),
        }
    }

    fn pop(&mut self) -> Result<Id> {
        self.stack.pop().ok_or_else(malformed)
    }

    fn pop_many(&mut self, count: usize) -> Result<Vec<Id>> {
        let height = self.stack.len().checked_sub(count).ok_or_else(malformed)?;
        Ok(self.stack.drain(height..).collect())
    }

    fn pop_to_mark(&mut self) -> Result<Vec<Id>> {
        let count = self.marks.pop().and_then(|height| self.stack.len().checked_sub(height));
        self.pop_many(count.ok_or_else(malformed)?)
    }
}

fn text(bytes: &[u8]) -> Result<&str> {
    if bytes.len() > MAX_TEXT_BYTES {
        return Err(foreign(&format!("a text of more than {MAX_TEXT_BYTES} bytes")));
    }
    str::from_utf8(bytes).map_err(|_| malformed())
}

fn malformed() -> Error {
    damaged("its pickle is malformed")
}

fn foreign(what: &str) -> Error {
    unsupported(format!("its pickle holds {what}, which is no part of a plain state dict"))
}
