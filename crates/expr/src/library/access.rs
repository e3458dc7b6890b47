//! Indexing and slicing, and what may be a key.

use std::borrow::Cow;
use std::sync::Arc;

use bytes::Bytes;
use tamis_core::{Map, Result, Str, Type, Value};

use super::arithmetic::small;
use super::iterate::{Range, View};
use crate::runtime::{Fault, Handled, Native, Operand, Runtime, is_foreign, is_python, only_if, raise};

#[inline]
pub fn hashable(key: &Value) -> Native<()> {
    match (key, key.type_of()) {
        (Value::Tuple(items), _) => items.iter().try_for_each(hashable),
        (_, Type::List | Type::Map | Type::Set) => {
            raise(format_args!("TypeError: unhashable type: '{}'", key.type_name()))
        }
        _ => only_if(!is_foreign(key)),
    }
}

#[inline]
pub fn check_key(runtime: &Runtime, key: &Value) -> Native<()> {
    match hashable(key) {
        Err(Fault::Unhandled) => runtime.ask("hash(a)", &[key]).map(drop),
        settled => settled,
    }
}

pub fn set_of(runtime: &Runtime, members: impl Iterator<Item = Result<Value>>) -> Native {
    let mut set = Map::new();
    for member in members {
        let member = member?;
        check_key(runtime, &member)?;
        set.entry(member);
    }
    Ok(Value::Set(Arc::new(set)))
}

/// The place that an index names, counted from the end if it is negative.
fn place(index: i64, length: usize) -> Option<usize> {
    usize::try_from(if index < 0 { index + length as i64 } else { index }).ok().filter(|&place| place < length)
}

/// The item, in the common cases where it is there and need not be copied.
#[inline]
pub fn find<'a>(subject: &'a Value, key: &Value) -> Option<Operand<'a>> {
    match (subject, key) {
        (Value::List(items) | Value::Tuple(items), Value::Int(index)) => {
            Some(Cow::Borrowed(&items[place(*index, items.len())?]))
        }
        (Value::Map(map), Value::Int(_)) => map.get(key).map(Cow::Borrowed),
        _ => subject.field(&key.as_text()?),
    }
}

/// The entry for `key` in a dict or a look-up table.
pub fn entry(subject: &Value, key: &Value) -> Native<Option<Value>> {
    only_if(!is_python(subject) && subject.as_object::<View>().is_none())?;
    hashable(key)?;
    match key.as_text().filter(|_| subject.type_of() == Type::Map) {
        Some(name) => Ok(subject.field(&name).map(Cow::into_owned)),
        None => Ok(subject.look_up(key)?),
    }
}

#[inline(never)]
pub fn index(runtime: &Runtime, subject: &Value, key: &Value) -> Native {
    runtime.settle(index_natively(subject, key), "a[b]", &[subject, key])
}

fn index_natively(subject: &Value, key: &Value) -> Native {
    let name = subject.type_name();
    match subject.type_of() {
        Type::Map | Type::Object => {
            return entry(subject, key)?.map_or_else(|| raise(format_args!("KeyError: {}", key.brief())), Ok);
        }
        Type::Str | Type::Bytes | Type::List | Type::Tuple => {}
        _ => return not_subscriptable(subject),
    }
    only_if(!is_foreign(key))?;
    if !matches!(key.type_of(), Type::Int | Type::Bool) {
        return raise(format_args!("TypeError: {name} indices must be integers or slices, not {}", key.type_name()));
    }
    let index = small(key).handled()?;
    let item = match subject.as_text() {
        Some(text) if index < 0 => text.chars().nth_back(!index as usize).map(letter),
        Some(text) => text.chars().nth(index as usize).map(letter),
        // It may lie on disk, and be too long to hold.
        None if matches!(subject, Value::Lazy(_)) && subject.type_of() == Type::List => {
            let place = subject.length().and_then(|length| place(index, length));
            place.and_then(|place| subject.elements()?.nth(place)).transpose()?
        }
        None => match &*subject.parsed() {
            Value::Bytes(bytes) => place(index, bytes.len()).map(|place| Value::Int(bytes[place].into())),
            list => place(index, list.items().len()).map(|place| list.items()[place].clone()),
        },
    };
    item.map_or_else(|| raise(format_args!("IndexError: {name} index out of range")), Ok)
}

fn not_subscriptable(subject: &Value) -> Native {
    only_if(!is_foreign(subject))?;
    raise(format_args!("TypeError: '{}' object is not subscriptable", subject.type_name()))
}

pub fn letter(letter: char) -> Value {
    (&*letter.encode_utf8(&mut [0; 4])).into()
}

/// A bound of a slice, where `None` is an open end.
pub fn bound(value: &Value) -> Native<Option<i64>> {
    if value.is_null() { Ok(None) } else { small(value).handled().map(Some) }
}

/// The byte at which the letter at `index` starts, or the nearer end.
pub fn offset(text: &str, index: i64) -> usize {
    let count = (index.unsigned_abs() as usize).min(text.len());
    let mut starts = text.char_indices().map(|(start, _)| start);
    match index {
        0.. if text.as_bytes()[..count].is_ascii() => count,
        0.. => starts.nth(count).unwrap_or(text.len()),
        _ => starts.nth_back(count.saturating_sub(1)).unwrap_or(0),
    }
}

fn pick<T: Clone>(items: &[T], start: Option<i64>, stop: Option<i64>, step: i64) -> impl Iterator<Item = T> {
    let length = items.len() as i64;
    let (lowest, highest) = if step < 0 { (-1, length - 1) } else { (0, length) };
    let clamp = |index: i64| if index < 0 { index + length } else { index }.clamp(lowest, highest);
    let (first, last) = if step < 0 { (highest, lowest) } else { (lowest, highest) };
    let range = Range { start: start.map_or(first, clamp), stop: stop.map_or(last, clamp), step };
    range.numbers().map(|place| items[place as usize].clone())
}

pub fn slice(subject: &Value, [start, stop, step]: [&Value; 3]) -> Native {
    if subject.is_null() {
        return not_subscriptable(subject);
    }
    let (start, stop, step) = (bound(start)?, bound(stop)?, bound(step)?.unwrap_or(1));
    only_if(step != 0)?;
    if let Some(text) = subject.as_text() {
        if step != 1 {
            return Ok(pick(&text.chars().collect::<Vec<_>>(), start, stop, step).collect::<Str>().into());
        }
        let (start, stop) = (start.map_or(0, |it| offset(&text, it)), stop.map_or(text.len(), |it| offset(&text, it)));
        return Ok(text[start..stop.max(start)].into());
    }
    match &*subject.parsed() {
        Value::List(items) => Ok(pick(items, start, stop, step).collect()),
        Value::Tuple(items) => Ok(Value::tuple(pick(items, start, stop, step).collect())),
        Value::Bytes(bytes) => Ok(pick(bytes, start, stop, step).collect::<Bytes>().into()),
        Value::Map(_) => Err(Fault::Unhandled),
        other => not_subscriptable(other),
    }
}
