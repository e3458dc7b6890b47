//! Values and row ids to bytes and back.

use std::sync::Arc;

use bytes::Bytes;
use foldhash::HashMap;
use parking_lot::Mutex;
use tamis_core::{BigInt, Map, Result, RowId, Split, Type, Value};
use tamis_io::arrow::kept;

use super::{list, put_bytes, put_number, take, take_bytes, take_number, text};

const NULL: u8 = 0;
const FALSE: u8 = 1;
const TRUE: u8 = 2;
const INT: u8 = 3;
const BIG_INT: u8 = 4;
const FLOAT: u8 = 5;
const TEXT: u8 = 6;
const BYTES: u8 = 7;
const LIST: u8 = 8;
const TUPLE: u8 = 9;
const SET: u8 = 10;
const MAP: u8 = 11;
const JSON: u8 = 12;
const ASIDE: u8 = 13;
const CELL: u8 = 14;

/// Keeps what has no form in bytes, which the bytes then name by its number.
#[derive(Debug, Default)]
pub struct Codec {
    aside: Mutex<Vec<Value>>,
    splits: Mutex<Splits>,
    /// Tells the lazy values that are kept too.
    keeps: Option<fn(&Value) -> bool>,
    /// Whether cells from Arrow keep their types, which only this process can decode.
    is_local: bool,
}

#[derive(Debug, Default)]
struct Splits {
    by_number: Vec<Arc<Split>>,
    by_address: HashMap<usize, usize>,
}

impl Codec {
    /// For a step that holds values and gives them back as they came.
    pub fn local() -> Self {
        Self { is_local: true, ..Self::default() }
    }

    /// For decoding in another process, with what stands there for the values that were set aside.
    pub fn holding(aside: Vec<Value>) -> Self {
        Self { aside: aside.into(), ..Self::default() }
    }

    pub fn keeping(keeps: fn(&Value) -> bool) -> Self {
        Self { keeps: Some(keeps), ..Self::default() }
    }

    /// The bytes of what it has set aside after the first `known` values, and the number of all.
    pub fn size_aside(&self, known: usize) -> (usize, usize) {
        let aside = self.aside.lock();
        (aside[known..].iter().map(Value::size).sum(), aside.len())
    }

    pub fn into_aside(self) -> Vec<Value> {
        self.aside.into_inner()
    }

    /// The bytes keep no block of the input alive.
    pub fn encode(&self, value: &Value, out: &mut Vec<u8>) -> Result<()> {
        let mut number = |tag, number| {
            out.push(tag);
            put_number(out, number);
        };
        let sized = |out: &mut Vec<u8>, tag, bytes: &[u8]| {
            out.push(tag);
            put_bytes(out, bytes);
        };
        match value {
            Value::Null => out.push(NULL),
            Value::Bool(flag) => out.push(if *flag { TRUE } else { FALSE }),
            Value::Int(whole) => number(INT, ((whole << 1) ^ (whole >> 63)) as u64),
            Value::BigInt(whole) => sized(out, BIG_INT, &whole.to_signed_bytes_le()),
            Value::Float(float) => {
                out.push(FLOAT);
                out.extend(float.to_le_bytes());
            }
            Value::Str(text) => sized(out, TEXT, text.as_bytes()),
            Value::Bytes(bytes) => sized(out, BYTES, bytes),
            Value::List(items) | Value::Tuple(items) => {
                number(if value.type_of() == Type::List { LIST } else { TUPLE }, items.len() as u64);
                items.iter().try_for_each(|item| self.encode(item, out))?;
            }
            Value::Map(map) | Value::Set(map) => {
                number(if value.type_of() == Type::Map { MAP } else { SET }, map.len() as u64);
                for (key, item) in map.iter() {
                    self.encode(key, out)?;
                    self.encode(item, out)?;
                }
            }
            Value::Lazy(lazy)
                if self.is_local
                    && let Some(type_number) = kept::type_number(lazy) =>
            {
                number(CELL, type_number as u64);
                kept::pack(lazy, out);
            }
            Value::Lazy(_) if !list::is_on_disk(value) && !self.keeps.is_some_and(|keeps| keeps(value)) => {
                match (value.type_of(), tamis_json::raw(value)) {
                    (Type::Map | Type::List, Some(json)) => sized(out, JSON, json),
                    (Type::Str, _) => sized(out, TEXT, value.text_form().as_bytes()),
                    (Type::List, _) => {
                        number(LIST, value.length().unwrap_or(0) as u64);
                        value.elements().into_iter().flatten().try_for_each(|item| self.encode(&item?, out))?;
                    }
                    _ => self.encode(&value.parsed(), out)?,
                }
            }
            Value::Lazy(_) | Value::Media(_) | Value::Object(_) => {
                let mut aside = self.aside.lock();
                number(ASIDE, aside.len() as u64);
                aside.push(value.clone());
            }
        }
        Ok(())
    }

    /// Takes one value from the front of `bytes`.
    pub fn decode(&self, bytes: &mut &[u8]) -> Result<Value> {
        Ok(match take(bytes, 1)[0] {
            NULL => Value::Null,
            tag @ (FALSE | TRUE) => Value::Bool(tag == TRUE),
            INT => {
                let folded = take_number(bytes);
                Value::Int((folded >> 1) as i64 ^ -((folded & 1) as i64))
            }
            BIG_INT => BigInt::from_signed_bytes_le(take_bytes(bytes)).into(),
            FLOAT => Value::Float(bytemuck::pod_read_unaligned(take(bytes, 8))),
            TEXT => text(take_bytes(bytes)).into(),
            BYTES => Bytes::copy_from_slice(take_bytes(bytes)).into(),
            tag @ (LIST | TUPLE) => {
                let mut items = vec![Value::Null; take_number(bytes) as usize];
                for item in &mut items {
                    *item = self.decode(bytes)?;
                }
                if tag == LIST { items.into() } else { Value::tuple(items) }
            }
            tag @ (MAP | SET) => {
                let length = take_number(bytes) as usize;
                let mut entries = Vec::with_capacity(length);
                for _ in 0..length {
                    entries.push((self.decode(bytes)?, self.decode(bytes)?));
                }
                let map = Arc::new(Map::from_distinct(entries));
                if tag == MAP { Value::Map(map) } else { Value::Set(map) }
            }
            JSON => tamis_json::parse(take_bytes(bytes))?,
            CELL => kept::unpack(take_number(bytes) as usize, bytes),
            _ => self.aside.lock()[take_number(bytes) as usize].clone(),
        })
    }

    pub fn id_writer(&self) -> IdWriter<'_> {
        IdWriter { codec: self, last: (0, 0) }
    }

    pub fn decode_id(&self, bytes: &mut &[u8]) -> RowId {
        let mut id = RowId::new(&self.splits.lock().by_number[take_number(bytes) as usize], take_number(bytes));
        id.lineage.extend((0..take_number(bytes)).map(|_| take_number(bytes) as u32));
        id
    }
}

pub struct IdWriter<'a> {
    codec: &'a Codec,
    /// The address and the number of the last split, which is nearly always the next one too.
    last: (usize, usize),
}

impl IdWriter<'_> {
    #[inline]
    pub fn encode(&mut self, id: &RowId, out: &mut Vec<u8>) {
        let address = Arc::as_ptr(&id.split).addr();
        if address != self.last.0 {
            let Splits { by_number, by_address } = &mut *self.codec.splits.lock();
            // Each block of a file has a copy of its split.
            let same = by_number.last().filter(|last| **last == id.split).map(|_| by_number.len() - 1);
            let number = same.unwrap_or_else(|| {
                *by_address.entry(address).or_insert_with(|| {
                    by_number.push(id.split.clone());
                    by_number.len() - 1
                })
            });
            self.last = (address, number);
        }
        put_number(out, self.last.1 as u64);
        put_number(out, id.ordinal);
        put_number(out, id.lineage.len() as u64);
        id.lineage.iter().for_each(|&place| put_number(out, place.into()));
    }
}
