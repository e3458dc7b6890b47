//! Dynamic, ordered values with Python's semantics.

use std::any::Any;
use std::borrow::Cow;
use std::fmt::Debug;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use indexmap::IndexMap;

use crate::{Context, Result};

pub type Map = IndexMap<String, Value>;

#[derive(Clone, Debug, Default)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Int(i64),
    /// The digits of an integer outside the range of `i64`.
    BigInt(Box<str>),
    Float(f64),
    Str(String),
    Bytes(Bytes),
    List(Vec<Value>),
    Map(Box<Map>),
    Media(Arc<dyn Media>),
    Lazy(Lazy),
}

/// A value still in its input's form. A writer of the same form copies it without parsing it.
#[derive(Clone, Debug)]
pub struct Lazy {
    pub store: Arc<dyn LazyStore>,
    /// Bytes of a text, or one cell of a column.
    pub place: Range<usize>,
}

/// Validated input that values are parsed from on demand.
pub trait LazyStore: Any + Debug + Send + Sync {
    fn value(&self, place: Range<usize>) -> Value;

    /// Roughly the bytes that `place` holds.
    fn size(&self, place: Range<usize>) -> usize;
}

impl Lazy {
    pub fn store<T: LazyStore>(&self) -> Option<&T> {
        (&*self.store as &dyn Any).downcast_ref()
    }
}

/// A reference to a video, a clip or a frame. No file is made for it until it is exported.
pub trait Media: Any + Debug + Send + Sync {
    /// How a reject names it; `None` for what only accompanies other media.
    fn label(&self) -> Option<String>;

    /// Whether it is exported even when `export_columns` does not name it.
    fn exported_by_default(&self) -> bool;

    /// Returns its contents or its path. A new file goes in `folder`, unless its operator named another.
    fn export(&self, folder: &Path, as_bytes: bool, cx: &Context) -> Result<Value>;
}

impl Value {
    /// The value itself, parsed if it was lazy.
    pub fn parsed(&self) -> Cow<'_, Value> {
        match self {
            Value::Lazy(lazy) => Cow::Owned(lazy.store.value(lazy.place.clone())),
            other => Cow::Borrowed(other),
        }
    }

    pub fn parse_in_place(&mut self) -> &mut Self {
        if let Cow::Owned(value) = self.parsed() {
            *self = value;
        }
        self
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Value::Str(text) = self { Some(text) } else { None }
    }

    pub fn as_f64(&self) -> Option<f64> {
        match *self {
            Value::Int(number) => Some(number as f64),
            Value::Float(number) => Some(number),
            _ => None,
        }
    }

    pub fn as_map(&self) -> Option<&Map> {
        if let Value::Map(map) = self { Some(map) } else { None }
    }

    /// A list's items. Null has none, and any other value stands for a list of one.
    pub fn items(&self) -> &[Value] {
        match self {
            Value::Null => &[],
            Value::List(items) => items,
            single => std::slice::from_ref(single),
        }
    }

    pub fn as_media<T: Media>(&self) -> Option<Arc<T>> {
        let Value::Media(media) = self else { return None };
        (media.clone() as Arc<dyn Any + Send + Sync>).downcast().ok()
    }

    /// The first media reference in this value or in its nested lists.
    pub fn first_media(&self) -> Option<&dyn Media> {
        match self {
            Value::Media(media) => Some(&**media),
            Value::List(items) => items.iter().find_map(Value::first_media),
            _ => None,
        }
    }

    /// The kind of value, for messages.
    pub fn kind(&self) -> &'static str {
        match self {
            Value::Null => "null",
            Value::Bool(_) => "true or false",
            Value::Int(_) | Value::BigInt(_) | Value::Float(_) => "a number",
            Value::Str(_) => "text",
            Value::Bytes(_) => "bytes",
            Value::List(_) => "a list",
            Value::Map(_) => "an object",
            Value::Media(_) => "media",
            Value::Lazy(_) => self.parsed().kind(),
        }
    }

    /// Roughly the bytes that the value holds, for bounding queues.
    pub fn size(&self) -> usize {
        size_of::<Value>()
            + match self {
                Value::Str(text) => text.len(),
                Value::Bytes(bytes) => bytes.len(),
                Value::List(items) => items.iter().map(Value::size).sum(),
                Value::Map(map) => map.iter().map(|(key, value)| key.len() + value.size()).sum(),
                Value::Lazy(lazy) => lazy.store.size(lazy.place.clone()),
                _ => 0,
            }
    }
}

macro_rules! value_from {
    ($($type:ty => $convert:expr),* $(,)?) => {$(
        impl From<$type> for Value {
            fn from(value: $type) -> Self {
                $convert(value)
            }
        }
    )*};
}

value_from! {
    i64 => Value::Int,
    usize => |count| Value::Int(count as i64),
    f64 => Value::Float,
    String => Value::Str,
    &str => |text: &str| Value::Str(text.to_owned()),
    &Path => |path: &Path| Value::Str(path.to_string_lossy().into_owned()),
    Map => |map| Value::Map(Box::new(map)),
}

impl<T: Into<Value>> FromIterator<T> for Value {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Value::List(items.into_iter().map(Into::into).collect())
    }
}
