//! Dynamic, ordered values with Python's semantics.
//!
//! Containers are shared until they are edited, so a clone is cheap and independent.

mod compare;
mod glance;
mod lazy;
mod map;
mod object;
mod sheet;
mod text;

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
pub use compact_str::CompactString as Str;
pub use glance::{Glance, Records, Verdicts};
pub use lazy::{Lazy, LazyStore};
pub use map::{Key, Map};
pub use num_bigint::BigInt;
pub use object::{Effects, Exporting, Form, Function, Keywords, Media, Object};
pub use sheet::{ABSENT, Cells, Column, Sheet};
pub use text::push_float;

use crate::Result;

/// Values that come one at a time, perhaps from a disk or a generator.
pub type Values = Box<dyn Iterator<Item = Result<Value>> + Send>;

#[derive(Clone, Debug, Default)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Int(i64),
    /// Always outside the range of `i64`.
    BigInt(Arc<BigInt>),
    Float(f64),
    Str(Str),
    Bytes(Arc<Bytes>),
    List(Arc<Vec<Value>>),
    Tuple(Arc<Vec<Value>>),
    /// Its members are the keys.
    Set(Arc<Map>),
    Map(Arc<Map>),
    Media(Arc<dyn Media>),
    /// A function, a node of a flow, a look-up table, or anything that lives in Python.
    Object(Arc<dyn Object>),
    /// Text, a float, a big integer, bytes or a container, still in its input's form. Never null, a boolean or an
    /// `Int`.
    Lazy(Lazy),
}

/// What a value is, whether or not it is lazy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Null,
    Bool,
    Int,
    Float,
    Str,
    Bytes,
    List,
    Tuple,
    Set,
    Map,
    Media,
    Object,
}

impl Value {
    pub fn tuple(items: Vec<Value>) -> Self {
        Value::Tuple(Arc::new(items))
    }

    pub fn set(members: impl IntoIterator<Item = Value>) -> Self {
        Value::Set(Arc::new(members.into_iter().map(|member| (member, Value::Null)).collect()))
    }

    pub fn object(object: impl Object) -> Self {
        Value::Object(Arc::new(object))
    }

    #[inline]
    pub fn is_null(&self) -> bool {
        matches!(self, Value::Null)
    }

    #[inline]
    pub fn type_of(&self) -> Type {
        match self {
            Value::Null => Type::Null,
            Value::Bool(_) => Type::Bool,
            Value::Int(_) | Value::BigInt(_) => Type::Int,
            Value::Float(_) => Type::Float,
            Value::Str(_) => Type::Str,
            Value::Bytes(_) => Type::Bytes,
            Value::List(_) => Type::List,
            Value::Tuple(_) => Type::Tuple,
            Value::Set(_) => Type::Set,
            Value::Map(_) => Type::Map,
            Value::Media(_) => Type::Media,
            Value::Object(_) => Type::Object,
            Value::Lazy(lazy) => lazy.store.type_of(lazy.place),
        }
    }

    /// The value itself, parsed one level deep if it was lazy. What it holds may still be lazy.
    #[inline]
    pub fn parsed(&self) -> Cow<'_, Value> {
        match self {
            Value::Lazy(lazy) => Cow::Owned(lazy.store.value(lazy)),
            other => Cow::Borrowed(other),
        }
    }

    #[inline]
    pub fn parse_in_place(&mut self) -> &mut Self {
        if let Value::Lazy(lazy) = self {
            *self = lazy.store.value(lazy);
        }
        self
    }

    /// The value with nothing lazy at any depth. A lazy value keeps a whole block of the input alive, so whatever
    /// outlives its batch must go through this.
    pub fn resolved(&self) -> Cow<'_, Value> {
        if !self.holds_lazy() {
            return Cow::Borrowed(self);
        }
        let each = |items: &[Value]| items.iter().map(|item| item.resolved().into_owned()).collect::<Vec<_>>();
        Cow::Owned(match self.parsed().into_owned() {
            Value::List(items) => each(&items).into(),
            Value::Tuple(items) => Value::tuple(each(&items)),
            Value::Map(mut map) => {
                for value in Arc::make_mut(&mut map).values_mut().filter(|value| value.holds_lazy()) {
                    *value = value.resolved().into_owned();
                }
                Value::Map(map)
            }
            scalar => scalar,
        })
    }

    fn holds_lazy(&self) -> bool {
        match self {
            Value::Lazy(_) => true,
            Value::List(items) | Value::Tuple(items) => items.iter().any(Value::holds_lazy),
            Value::Map(map) => map.values().any(Value::holds_lazy),
            _ => false,
        }
    }

    /// The text of a string, lazy or not.
    #[inline]
    pub fn as_text(&self) -> Option<Cow<'_, str>> {
        match self {
            Value::Str(text) => Some(Cow::Borrowed(text)),
            Value::Lazy(lazy) => lazy.store.text(lazy),
            _ => None,
        }
    }

    /// The text of a string that is not lazy.
    #[inline]
    pub fn as_str(&self) -> Option<&str> {
        if let Value::Str(text) = self { Some(text) } else { None }
    }

    pub fn as_f64(&self) -> Option<f64> {
        match self {
            Value::Int(number) => Some(*number as f64),
            Value::Float(number) => Some(*number),
            Value::Lazy(_) if self.type_of() == Type::Float => self.parsed().as_f64(),
            _ => None,
        }
    }

    /// The fields of an object that is not lazy.
    #[inline]
    pub fn as_map(&self) -> Option<&Map> {
        if let Value::Map(map) = self { Some(map) } else { None }
    }

    /// The fields of an object, lazy or not, to edit.
    #[inline]
    pub fn as_map_mut(&mut self) -> Option<&mut Map> {
        if self.type_of() != Type::Map {
            return None;
        }
        if let Value::Map(map) = self.parse_in_place() { Some(Arc::make_mut(map)) } else { None }
    }

    /// The field `key` of an object, without parsing the others. It may be lazy.
    #[inline]
    pub fn field(&self, key: &str) -> Option<Cow<'_, Value>> {
        match self {
            Value::Map(map) => map.get(key).map(Cow::Borrowed),
            Value::Lazy(lazy) => lazy.store.owned_field(lazy, key),
            _ => None,
        }
    }

    /// What a path of keys leads to through objects.
    pub fn at(&self, path: &[impl AsRef<str>]) -> Option<Cow<'_, Value>> {
        path.iter().try_fold(Cow::Borrowed(self), |value, key| match value {
            Cow::Borrowed(value) => value.field(key.as_ref()),
            Cow::Owned(value) => value.field(key.as_ref()).map(|field| Cow::Owned(field.into_owned())),
        })
    }

    /// The items of a list that is not lazy. Null has none, and any other value stands for a list of one.
    pub fn items(&self) -> &[Value] {
        match self {
            Value::Null => &[],
            Value::List(items) | Value::Tuple(items) => items,
            single => std::slice::from_ref(single),
        }
    }

    /// The elements of a list, tuple or set, lazy or not. One that lies on disk is never held whole.
    pub fn elements(&self) -> Option<Values> {
        match self.clone() {
            Value::List(items) | Value::Tuple(items) => {
                Some(Box::new((0..items.len()).map(move |place| Ok(items[place].clone()))))
            }
            Value::Set(set) => Some(Box::new((0..set.len()).map(move |place| Ok(set.entries()[place].0.clone())))),
            Value::Lazy(lazy) if self.type_of() == Type::List => Some(lazy.store.elements(&lazy)),
            _ => None,
        }
    }

    /// Python's `len`.
    pub fn length(&self) -> Option<usize> {
        match self {
            Value::Str(text) => Some(text.chars().count()),
            Value::Bytes(bytes) => Some(bytes.len()),
            Value::List(items) | Value::Tuple(items) => Some(items.len()),
            Value::Map(map) | Value::Set(map) => Some(map.len()),
            Value::Lazy(lazy) => lazy.store.length(lazy),
            _ => None,
        }
    }

    #[inline]
    pub fn is_truthy(&self) -> bool {
        match self {
            Value::Null => false,
            Value::Bool(flag) => *flag,
            Value::Int(number) => *number != 0,
            Value::Float(number) => *number != 0.0,
            Value::Str(text) => !text.is_empty(),
            Value::BigInt(_) | Value::Media(_) => true,
            Value::Object(object) => object.is_truthy(),
            Value::Lazy(lazy) => lazy.store.is_truthy(lazy),
            container => container.length() != Some(0),
        }
    }

    pub fn as_media<T: Media>(&self) -> Option<Arc<T>> {
        let Value::Media(media) = self else { return None };
        (media.clone() as Arc<dyn std::any::Any + Send + Sync>).downcast().ok()
    }

    pub fn as_object<T: Object>(&self) -> Option<&T> {
        let Value::Object(object) = self else { return None };
        (&**object as &dyn std::any::Any).downcast_ref()
    }

    /// The first media reference in this value or in its nested lists.
    pub fn first_media(&self) -> Option<&dyn Media> {
        match self {
            Value::Media(media) => Some(&**media),
            Value::List(items) => items.iter().find_map(Value::first_media),
            _ => None,
        }
    }

    /// Whether there is a media reference anywhere in it.
    pub fn holds_media(&self) -> bool {
        match self {
            Value::List(items) | Value::Tuple(items) => items.iter().any(Value::holds_media),
            Value::Map(fields) => fields.values().any(Value::holds_media),
            other => matches!(other, Value::Media(_)),
        }
    }

    /// The kind of value, for messages.
    pub fn kind(&self) -> &'static str {
        match self.type_of() {
            Type::Null => "null",
            Type::Bool => "true or false",
            Type::Int | Type::Float => "a number",
            Type::Str => "text",
            Type::Bytes => "bytes",
            Type::List | Type::Tuple => "a list",
            Type::Set => "a set",
            Type::Map => "an object",
            Type::Media => "media",
            Type::Object => "a Python value",
        }
    }

    /// The name of its Python type.
    pub fn type_name(&self) -> Cow<'static, str> {
        Cow::Borrowed(match (self, self.type_of()) {
            (Value::Object(object), _) => return object.type_name(),
            (_, Type::Null) => "NoneType",
            (_, Type::Bool) => "bool",
            (_, Type::Int) => "int",
            (_, Type::Float) => "float",
            (_, Type::Str) => "str",
            (_, Type::Bytes) => "bytes",
            (_, Type::List) => "list",
            (_, Type::Tuple) => "tuple",
            (_, Type::Set) => "set",
            (_, Type::Map) => "dict",
            (_, Type::Media | Type::Object) => "media",
        })
    }

    /// Roughly the bytes that the value holds, for bounding queues.
    pub fn size(&self) -> usize {
        size_of::<Value>()
            + match self {
                Value::Str(text) => text.len(),
                Value::Bytes(bytes) => bytes.len(),
                Value::List(items) | Value::Tuple(items) => items.iter().map(Value::size).sum(),
                Value::Map(map) | Value::Set(map) => map.iter().map(|(key, value)| key.size() + value.size()).sum(),
                Value::Lazy(lazy) => lazy.store.size(lazy.place),
                _ => 0,
            }
    }
}

macro_rules! value_from {
    ($($type:ty => $convert:expr),* $(,)?) => {$(
        impl From<$type> for Value {
            #[inline]
            fn from(value: $type) -> Self {
                $convert(value)
            }
        }
    )*};
}

value_from! {
    bool => Value::Bool,
    i64 => Value::Int,
    i32 => |number| Value::Int(i64::from(number)),
    usize => |count| Value::Int(count as i64),
    BigInt => |number: BigInt| i64::try_from(&number).map_or_else(|_| Value::BigInt(number.into()), Value::Int),
    f64 => Value::Float,
    Str => Value::Str,
    &Str => |text: &Str| Value::Str(text.clone()),
    String => |text: String| Value::Str(text.into()),
    &String => |text: &String| Value::Str(text.into()),
    &str => |text: &str| Value::Str(text.into()),
    Cow<'_, str> => |text: Cow<str>| Value::Str(text.into()),
    &Path => |path: &Path| Value::Str(path.to_string_lossy().into()),
    Bytes => |bytes| Value::Bytes(Arc::new(bytes)),
    Vec<Value> => |items| Value::List(Arc::new(items)),
    Map => |map| Value::Map(Arc::new(map)),
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Value::Null, Into::into)
    }
}

impl<T: Into<Value>> FromIterator<T> for Value {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        items.into_iter().map(Into::into).collect::<Vec<_>>().into()
    }
}
