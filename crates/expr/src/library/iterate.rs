//! Iteration, and the objects that exist to be iterated: ranges, views of dicts and iterators.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use parking_lot::Mutex;
use tamis_core::{Effects, Map, Object, Result, Type, Value, Values};

use super::access::letter;
use super::arithmetic::MAX_LENGTH;
use crate::runtime::{Fault, Handled, Native, Runtime, is_foreign, only_if, raise};

pub fn iterate(runtime: &Runtime, value: &Value) -> Native<Values> {
    if let Some(elements) = value.elements() {
        return Ok(elements);
    }
    let generate = |value: &Value| if let Value::Object(object) = value { object.clone().generate() } else { None };
    Ok(match value.parsed().into_owned() {
        Value::Str(text) => Box::new(text.chars().collect::<Vec<_>>().into_iter().map(|it| Ok(letter(it)))),
        Value::Bytes(bytes) => Box::new((0..bytes.len()).map(move |place| Ok(Value::Int(bytes[place].into())))),
        Value::Map(map) => Box::new(Viewed::Keys(map).items().map(Ok)),
        _ if is_foreign(value) => match generate(value) {
            Some(items) => items,
            None => generate(&runtime.ask("iter(a)", &[value])?).handled()?,
        },
        _ => return raise(format_args!("TypeError: '{}' object is not iterable", value.type_name())),
    })
}

pub fn list(runtime: &Runtime, value: &Value) -> Native<Vec<Value>> {
    match value {
        Value::List(items) | Value::Tuple(items) => Ok(items.to_vec()),
        _ if value.as_object::<View>().is_some_and(|view| view.kind.len() > MAX_LENGTH) => Err(Fault::Unhandled),
        _ => Ok(iterate(runtime, value)?.collect::<Result<_>>()?),
    }
}

/// The items of a value that must have `count` of them.
pub fn exactly(runtime: &Runtime, value: &Value, count: usize) -> Native<Vec<Value>> {
    let items = iterate(runtime, value)?.take(count + 1).collect::<Result<Vec<_>>>()?;
    if items.len() == count {
        return Ok(items);
    }
    let fault = if items.len() > count { "too many" } else { "not enough" };
    raise(format_args!("ValueError: {fault} values to unpack (expected {count})"))
}

/// What `**value` gives.
pub fn entries(runtime: &Runtime, value: &Value) -> Native<Arc<Map>> {
    let plain = if is_foreign(value) { runtime.ask("{**a}", &[value])? } else { value.parsed().into_owned() };
    match plain {
        Value::Map(map) => Ok(map),
        _ => raise(format_args!("TypeError: '{}' object is not a mapping", value.type_name())),
    }
}

/// What `reversed` gives, for the values that it takes.
pub fn backwards(runtime: &Runtime, value: &Value) -> Native<Values> {
    if let Some(view) = value.as_object::<View>() {
        return Ok(Box::new(view.kind.clone().items().rev().map(Ok)));
    }
    only_if(matches!(value.type_of(), Type::Str | Type::Bytes | Type::List | Type::Tuple | Type::Map))?;
    Ok(Box::new(list(runtime, value)?.into_iter().rev().map(Ok)))
}

/// Its step is not zero.
#[derive(Clone, Copy, Debug)]
pub struct Range {
    pub start: i64,
    pub stop: i64,
    pub step: i64,
}

impl Range {
    fn len(self) -> usize {
        let is_empty = if self.step < 0 { self.start <= self.stop } else { self.start >= self.stop };
        if is_empty { 0 } else { self.start.abs_diff(self.stop).div_ceil(self.step.unsigned_abs()) as usize }
    }

    fn number(self, place: usize) -> i64 {
        self.start.wrapping_add(self.step.wrapping_mul(place as i64))
    }

    pub fn numbers(self) -> impl Iterator<Item = i64> {
        (0..self.len()).map(move |place| self.number(place))
    }

    pub fn has(self, number: i64) -> bool {
        let (distance, step) = (i128::from(number) - i128::from(self.start), i128::from(self.step));
        distance % step == 0 && (0..self.len() as i128).contains(&(distance / step))
    }
}

#[derive(Clone, Debug)]
pub enum Viewed {
    Range(Range),
    Keys(Arc<Map>),
    Values(Arc<Map>),
    Items(Arc<Map>),
}

impl Viewed {
    pub fn len(&self) -> usize {
        match self {
            Viewed::Range(range) => range.len(),
            Viewed::Keys(map) | Viewed::Values(map) | Viewed::Items(map) => map.len(),
        }
    }

    fn items(self) -> impl DoubleEndedIterator<Item = Value> {
        (0..self.len()).map(move |place| match &self {
            Viewed::Range(range) => Value::Int(range.number(place)),
            Viewed::Keys(map) => map.entries()[place].0.clone(),
            Viewed::Values(map) => map.entries()[place].1.clone(),
            Viewed::Items(map) => Value::tuple(<[Value; 2]>::from(map.entries()[place].clone()).into()),
        })
    }

    pub fn value(self, runtime: &Runtime) -> Value {
        Value::object(View { kind: self, runtime: runtime.clone() })
    }
}

/// Items that can be gone through any number of times.
#[derive(Debug)]
pub struct View {
    pub kind: Viewed,
    runtime: Runtime,
}

impl Object for View {
    fn type_name(&self) -> Cow<'static, str> {
        Cow::Borrowed(match self.kind {
            Viewed::Range(_) => "range",
            Viewed::Keys(_) => "dict_keys",
            Viewed::Values(_) => "dict_values",
            Viewed::Items(_) => "dict_items",
        })
    }

    fn repr(&self) -> String {
        match self.kind {
            Viewed::Range(Range { start, stop, step: 1 }) => format!("range({start}, {stop})"),
            Viewed::Range(Range { start, stop, step }) => format!("range({start}, {stop}, {step})"),
            _ => format!("{}({})", self.type_name(), self.kind.clone().items().collect::<Value>()),
        }
    }

    fn generate(self: Arc<Self>) -> Option<Values> {
        Some(Box::new(self.kind.clone().items().map(Ok)))
    }

    /// Python is given its own kind of range or view.
    fn contents(&self) -> Option<Result<Value>> {
        let of = |source, map: &Arc<Map>| self.runtime.ask(source, &[&Value::Map(map.clone())]);
        let twin = match &self.kind {
            Viewed::Range(it) => {
                self.runtime.ask("range(a, b, c)", &[&it.start.into(), &it.stop.into(), &it.step.into()])
            }
            Viewed::Keys(map) => of("a.keys()", map),
            Viewed::Values(map) => of("a.values()", map),
            Viewed::Items(map) => of("a.items()", map),
        };
        Some(twin.map_err(Into::into))
    }

    fn is_truthy(&self) -> bool {
        self.kind.len() > 0
    }

    fn contains(&self, member: &Value) -> Result<bool> {
        match (&self.kind, member) {
            (Viewed::Range(range), Value::Int(number)) => Ok(range.has(*number)),
            (Viewed::Keys(map), _) => Ok(map.contains_key(member)),
            _ => Ok(self.kind.clone().items().any(|item| item.matches(member))),
        }
    }
}

/// Items that come once, to whoever asks first.
pub struct OneShot {
    type_name: &'static str,
    items: Mutex<Values>,
}

impl OneShot {
    pub fn value(type_name: &'static str, items: impl Iterator<Item = Result<Value>> + Send + 'static) -> Value {
        Value::object(Self { type_name, items: Mutex::new(Box::new(items)) })
    }
}

impl fmt::Debug for OneShot {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.type_name)
    }
}

impl Object for OneShot {
    fn type_name(&self) -> Cow<'static, str> {
        self.type_name.into()
    }

    fn effects(&self) -> Effects {
        Effects::STATE
    }

    fn generate(self: Arc<Self>) -> Option<Values> {
        Some(Box::new(std::iter::from_fn(move || self.items.lock().next())))
    }
}
