//! Values that stay in their input's form until something reads them.

use std::any::Any;
use std::borrow::Cow;
use std::fmt::Debug;
use std::sync::Arc;

use super::{Cells, Type, Value, Values};
use crate::Row;

/// A writer of the same form copies it without parsing it.
#[derive(Clone, Debug)]
pub struct Lazy {
    pub store: Arc<dyn LazyStore>,
    /// Which of the store's values it is, in the store's own numbering.
    pub place: u64,
}

impl Lazy {
    #[inline]
    pub fn store<T: LazyStore>(&self) -> Option<&T> {
        (&*self.store as &dyn Any).downcast_ref()
    }

    /// If all of `rows` are lazy in one store that `accept` takes, what that gives, and their places.
    pub fn of_all<T>(rows: &[Row], accept: impl FnOnce(&Arc<dyn LazyStore>) -> Option<T>) -> Option<(T, Vec<u64>)> {
        let Value::Lazy(first) = &rows.first()?.value else { return None };
        let (accepted, mut places) = (accept(&first.store)?, Vec::with_capacity(rows.len()));
        for row in rows {
            match &row.value {
                Value::Lazy(lazy) if Arc::ptr_eq(&lazy.store, &first.store) => places.push(lazy.place),
                _ => return None,
            }
        }
        Some((accepted, places))
    }
}

/// Validated input that values are parsed from on demand. The provided methods parse the value; a store overrides
/// those that it can answer more cheaply.
pub trait LazyStore: Any + Debug + Send + Sync {
    /// Never lazy itself, though what it holds may be.
    fn value(&self, lazy: &Lazy) -> Value;

    fn type_of(&self, place: u64) -> Type;

    /// Roughly the bytes of memory that `place` holds.
    fn size(&self, place: u64) -> usize;

    /// `None` unless it is an object with that key.
    fn field(&self, lazy: &Lazy, key: &str) -> Option<Value> {
        self.value(lazy).as_map()?.get(key).cloned()
    }

    /// As `value`, but a store that holds no media may leave out the fields that are not `wanted`.
    fn value_with(&self, lazy: &Lazy, _wanted: fn(&str) -> bool) -> Value {
        self.value(lazy)
    }

    /// As `value`, but only to be shown: a field that would be costly to read may be a remark instead.
    fn preview(&self, lazy: &Lazy) -> Value {
        self.value(lazy)
    }

    /// [`Self::field`] in the form that [`Value::field`] gives. Moving a value that has just been built stalls the
    /// processor, and this is compiled for each store, so it builds it in place.
    fn owned_field(&self, lazy: &Lazy, key: &str) -> Option<Cow<'static, Value>> {
        self.field(lazy, key).map(Cow::Owned)
    }

    /// `None` unless it is a string.
    fn text(&self, lazy: &Lazy) -> Option<Cow<'_, str>> {
        (self.type_of(lazy.place) == Type::Str).then(|| self.value(lazy).to_string().into())
    }

    fn length(&self, lazy: &Lazy) -> Option<usize> {
        self.value(lazy).length()
    }

    fn is_truthy(&self, lazy: &Lazy) -> bool {
        self.value(lazy).is_truthy()
    }

    /// Itself, if its records can be taken as columns.
    fn cells(self: Arc<Self>) -> Option<Arc<dyn Cells>> {
        None
    }

    /// Only asked of a list.
    fn elements(&self, lazy: &Lazy) -> Values {
        self.value(lazy).elements().expect("a list")
    }
}
