//! One field of all a packet's records, as far as it can be seen without making values.

use std::sync::Arc;

use super::{Cells, Lazy, Sheet, Str, Type, Value};
use crate::Row;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Glance<'a> {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(&'a str),
    /// It may be anything, and only its value can tell.
    Unknown,
}

impl<'a> Glance<'a> {
    #[inline]
    pub fn of(value: &'a Value) -> Self {
        match value {
            Value::Str(text) => Self::Text(text),
            other => Glance::of_number(other),
        }
    }

    /// Null and booleans count too.
    #[inline]
    pub fn of_number(value: &Value) -> Self {
        match *value {
            Value::Null => Self::Null,
            Value::Bool(flag) => Self::Bool(flag),
            Value::Int(number) => Self::Int(number),
            Value::Float(number) => Self::Float(number),
            _ => Self::Unknown,
        }
    }

    #[inline]
    pub fn value(self) -> Option<Value> {
        Some(match self {
            Self::Null => Value::Null,
            Self::Bool(flag) => flag.into(),
            Self::Int(number) => number.into(),
            Self::Float(number) => number.into(),
            Self::Text(text) => text.into(),
            Self::Unknown => return None,
        })
    }

    #[inline]
    pub fn is_truthy(self) -> Option<bool> {
        match self {
            Self::Null => Some(false),
            Self::Bool(flag) => Some(flag),
            Self::Int(number) => Some(number != 0),
            Self::Float(number) => Some(number != 0.0),
            Self::Text(text) => Some(!text.is_empty()),
            Self::Unknown => None,
        }
    }
}

/// For each record, whether a filter keeps it; `None` where the record itself must be tested.
pub type Verdicts = Vec<Option<bool>>;

/// Records that are all objects of one store or one sheet.
pub struct Records {
    holder: Holder,
    places: Vec<u64>,
}

enum Holder {
    Store(Arc<dyn Cells>),
    Sheet(Arc<Sheet>),
}

impl Records {
    pub fn of(rows: &[Row]) -> Option<Self> {
        if let Some((sheet, places)) = Sheet::of(rows) {
            return Some(Self { holder: Holder::Sheet(sheet), places });
        }
        let (store, places) = Lazy::of_all(rows, |store| store.clone().cells())?;
        let are_objects = places.iter().all(|&place| store.type_of(place) == Type::Map);
        are_objects.then_some(Self { holder: Holder::Store(store), places })
    }

    pub fn count(&self) -> usize {
        self.places.len()
    }

    /// The field `key` of each, or `absent` where there is none.
    pub fn field<'a>(&'a self, key: &Str, absent: Glance<'a>) -> Vec<Glance<'a>> {
        match &self.holder {
            Holder::Store(store) => store.glances(&store.fields(&self.places, &[key])[0], absent),
            Holder::Sheet(sheet) => match sheet.column_of(key) {
                Some(column) => column.glances(&self.places),
                None => vec![sheet.template().get(key).map_or(absent, Glance::of); self.count()],
            },
        }
    }
}
