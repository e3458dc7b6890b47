//! Sorting by values: keys become bytes in Python's order.

use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::sync::Arc;

use foldhash::HashMap;
use num_traits::{FromPrimitive, ToPrimitive};
use tamis_core::{BigInt, Context, Error, Result, Type, Value};
use tamis_io::arrow::order::{Order, order};

use super::{Budget, Cursor, Sorted, Sorter, Tape};

/// The first byte of a key says what it can be compared with.
const END: u8 = 0;
const NUMBER: u8 = 1;
const TEXT: u8 = 2;
const BYTES: u8 = 3;
const LIST: u8 = 4;
const TUPLE: u8 = 5;
const OBJECT: u8 = 6;
const UNORDERED: u8 = 7;
const NOTHING: u8 = 0xff;

/// What [`SortKey::write`] leaves beside the bytes.
pub enum SortKey {
    /// Null or NaN, which go last in either direction.
    Nothing,
    /// The bytes say it all. Its type is kept for messages.
    Plain(Type),
    /// It holds Python values such as dates, whose bytes are known only once all have been seen.
    Foreign(Box<Value>),
}

impl SortKey {
    pub fn write(key: &Value, descending: bool, out: &mut Vec<u8>) -> Result<Self> {
        let (start, mut foreign) = (out.len(), false);
        write(key, descending, out, &mut |_| {
            foreign = true;
            0
        });
        match out[start] {
            NOTHING => Ok(Self::Nothing),
            UNORDERED => Err(Error::row(format!("TypeError: a '{}' cannot be put in order", key.type_name()))
                .hint("sort by a number, text, or a list of them")),
            _ if foreign => Ok(Self::Foreign(Box::new(key.resolved().into_owned()))),
            NUMBER => Ok(Self::Plain(Type::Int)),
            _ => Ok(Self::Plain(key.type_of())),
        }
    }
}

fn write(key: &Value, descending: bool, out: &mut Vec<u8>, rank: &mut dyn FnMut(&Value) -> u64) {
    let start = out.len() + 1;
    let own = if let Value::Lazy(lazy) = key { order(lazy) } else { None };
    match (own.is_none().then(|| key.as_text()).flatten(), key) {
        _ if let Some(Order::Text(text)) = &own => write_bytes(TEXT, text.as_bytes(), out),
        _ if let Some(Order::Number(digits)) = &own => write_decimal(digits, out),
        (Some(text), _) => write_bytes(TEXT, text.as_bytes(), out),
        (_, Value::Lazy(_)) => return write(&key.parsed(), descending, out, rank),
        (_, Value::Null) => out.push(NOTHING),
        (_, Value::Float(float)) if float.is_nan() => out.push(NOTHING),
        (_, Value::Float(float)) => write_number(*float, 0, out),
        (_, Value::Bool(flag)) => write_number(f64::from(*flag), 0, out),
        (_, Value::Int(whole)) => {
            let near = *whole as f64;
            write_number(near, (i128::from(*whole) - near as i128) as i64, out);
        }
        (_, Value::BigInt(whole)) => {
            let near = whole.to_f64().unwrap_or_default().clamp(f64::MIN, f64::MAX);
            write_number(near, &**whole - BigInt::from_f64(near).unwrap_or_default(), out);
        }
        (_, Value::Bytes(bytes)) => write_bytes(BYTES, bytes, out),
        (_, Value::List(items) | Value::Tuple(items)) => {
            out.push(if key.type_of() == Type::List { LIST } else { TUPLE });
            items.iter().for_each(|item| write(item, descending, out, rank));
            // Descending, a list comes after all that start with it.
            return out.extend(if descending { [NOTHING, 1] } else { [END, END] });
        }
        (_, Value::Object(_)) => {
            out.push(OBJECT);
            out.extend(rank(key).to_be_bytes());
        }
        _ => out.push(UNORDERED),
    }
    if out[start - 1] == NOTHING {
        out.push(0);
    } else if descending {
        invert(&mut out[start..]);
    }
}

fn invert(bytes: &mut [u8]) {
    bytes.iter_mut().for_each(|byte| *byte = !*byte);
}

fn write_bytes(tag: u8, bytes: &[u8], out: &mut Vec<u8>) {
    out.push(tag);
    for part in bytes.split_inclusive(|&byte| byte == 0) {
        out.extend_from_slice(part);
        out.extend(part.ends_with(&[0]).then_some(1));
    }
    out.extend([0, 0]);
}

/// A decimal of few digits reads as a float, so one of many is set against that float's own digits.
fn write_decimal(digits: &str, out: &mut Vec<u8>) {
    let scaled = |digits: &str| {
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        format!("{whole}{fraction:0<100}").parse::<BigInt>().unwrap_or_default()
    };
    let near: f64 = digits.parse().unwrap_or_default();
    let own = near.to_string();
    write_number(near, if own == digits { BigInt::ZERO } else { scaled(digits) - scaled(&own) }, out);
}

/// The nearest float, then by how much an integer differs from it.
fn write_number(near: f64, rest: impl Into<BigInt>, out: &mut Vec<u8>) {
    // Adding zero turns -0.0 into 0.0.
    let (bits, rest) = ((near + 0.0).to_bits(), rest.into());
    let side = rest.cmp(&BigInt::ZERO);
    out.push(NUMBER);
    out.extend((if bits >> 63 == 1 { !bits } else { bits | 1 << 63 }).to_be_bytes());
    out.push((side as i8 + 1) as u8);
    if side.is_ne() {
        let (start, digits) = (out.len(), rest.magnitude().to_bytes_be());
        out.extend((digits.len() as u32).to_be_bytes());
        out.extend(digits);
        if side.is_lt() {
            invert(&mut out[start..]);
        }
    }
}

/// A stable sort of bytes by values. The first key decides what kind the others must be.
pub struct Ranking {
    budget: Arc<Budget>,
    allowance: usize,
    descending: bool,
    sorter: Sorter,
    first_kind: Option<Type>,
    foreign_keys: Vec<Value>,
    foreign_entries: Tape,
}

fn in_words(kind: Type) -> &'static str {
    match kind {
        Type::Int => "a number",
        Type::Str => "text",
        Type::Bytes => "bytes",
        Type::List => "a list",
        Type::Tuple => "a tuple",
        _ => "a Python value",
    }
}

impl Ranking {
    pub fn new(budget: &Arc<Budget>, allowance: usize, descending: bool) -> Self {
        Self {
            budget: budget.clone(),
            allowance,
            descending,
            sorter: Sorter::new(budget, allowance),
            first_kind: None,
            foreign_keys: Vec::new(),
            foreign_entries: Tape::default(),
        }
    }

    /// `key` and `bytes` are from [`SortKey::write`].
    pub fn push(&mut self, key: SortKey, bytes: &[u8], value: &[u8]) -> Result<()> {
        let kind = match &key {
            SortKey::Nothing => return self.sorter.push(bytes, value),
            SortKey::Plain(kind) => *kind,
            SortKey::Foreign(key) => key.type_of(),
        };
        if let Some(first) = self.first_kind.filter(|&first| first != kind) {
            let (kind, first) = (in_words(kind), in_words(first));
            return Err(Error::row(format!("TypeError: the key is {kind}, but the first key was {first}"))
                .hint("make the keys one kind before sorting by them"));
        }
        if let (SortKey::Foreign(key), Type::Object) = (&key, kind) {
            key.compare(self.foreign_keys.first().unwrap_or(key))?;
        }
        self.first_kind = Some(kind);
        let SortKey::Foreign(key) = key else { return self.sorter.push(bytes, value) };
        self.foreign_keys.push(*key);
        self.foreign_entries.push(&self.budget, &[], value);
        self.foreign_entries.shrink_to(&self.budget, self.allowance / 8)
    }

    pub fn finish(mut self, cx: &Context) -> Result<Sorted> {
        let (ranks, mut bytes, mut cursor) = (ranks(&self.foreign_keys), Vec::new(), Cursor::default());
        for key in &self.foreign_keys {
            bytes.clear();
            write(key, self.descending, &mut bytes, &mut |object| ranks[&address(object)]);
            cursor.advance(&self.foreign_entries)?;
            self.sorter.push(&bytes, cursor.value())?;
        }
        self.sorter.finish(cx)
    }
}

fn address(value: &Value) -> usize {
    if let Value::Object(object) = value { Arc::as_ptr(object).addr() } else { 0 }
}

/// A Python value in its own order, or by its type's name beside one that it has no order with.
struct Foreign(Value);

impl Ord for Foreign {
    fn cmp(&self, Self(other): &Self) -> Ordering {
        let by_type = |_| self.0.type_name().cmp(&other.type_name());
        self.0.compare(other).map_or_else(by_type, |order| order.unwrap_or(Ordering::Equal))
    }
}

impl PartialOrd for Foreign {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Foreign {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Foreign {}

/// The place of each Python value in `keys` among all of them, by its address.
fn ranks(keys: &[Value]) -> HashMap<usize, u64> {
    // Unlike `sort`, a heap does not panic when the order contradicts itself.
    let mut heap = BinaryHeap::new();
    for key in keys {
        write(key, false, &mut Vec::new(), &mut |object| {
            heap.push(Foreign(object.clone()));
            0
        });
    }
    let sorted = heap.into_sorted_vec();
    let ties = sorted.chunk_by(|a, b| a == b).zip(0..);
    ties.flat_map(|(equal, rank)| equal.iter().map(move |object| (address(&object.0), rank))).collect()
}
