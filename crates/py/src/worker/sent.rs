//! A record as users' code gets it, and which of its fields are still as they were.

use std::cell::OnceCell;
use std::ops::Range;

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyFloat, PyInt, PyList, PyString};

use crate::interpreter::convert::Any;

/// One of the objects that a value is made of, with its length if it is a container.
type Piece<'py> = (Any<'py>, Option<usize>);

/// What lies deeper counts as changed.
const MAX_DEPTH: usize = 32;

/// Shows `visit` the pieces of `object`, outer ones first, for as long as it agrees.
fn walk<'py>(object: Any<'py>, depth: usize, visit: &mut impl FnMut(Piece<'py>) -> bool) -> bool {
    if let Ok(dict) = object.cast_exact::<PyDict>() {
        let mut entries = dict.iter();
        depth < MAX_DEPTH
            && visit((object, Some(entries.len())))
            && entries.all(|(key, value)| visit((key, None)) && walk(value, depth + 1, visit))
    } else if let Ok(list) = object.cast_exact::<PyList>() {
        let mut items = list.iter();
        depth < MAX_DEPTH && visit((object, Some(items.len()))) && items.all(|item| walk(item, depth + 1, visit))
    } else {
        // Anything else may have been changed within.
        let is_fixed = object.is_instance_of::<PyString>()
            || object.is_instance_of::<PyInt>()
            || object.is_none()
            || object.is_instance_of::<PyFloat>()
            || object.is_instance_of::<PyBytes>();
        is_fixed && visit((object, None))
    }
}

#[derive(Clone, Default)]
pub struct Sent<'py> {
    /// `None` for a row of an Arrow batch.
    pub object: Option<Any<'py>>,
    /// Each key, and the pieces of its value if they are all known. `None` unless it is an object that may come back.
    fields: Option<Vec<(Any<'py>, Option<Range<usize>>)>>,
    pieces: Vec<Piece<'py>>,
    places: OnceCell<Bound<'py, PyDict>>,
    /// The keys that were set to `None` where it lacked them.
    blanks: Option<Bound<'py, PyDict>>,
}

impl<'py> Sent<'py> {
    /// It is given those of `columns` that it lacks.
    pub fn new(object: Any<'py>, may_come_back: bool, columns: Option<&Bound<'py, PyDict>>) -> PyResult<Self> {
        let (mut pieces, dict) = (Vec::new(), object.cast::<PyDict>().ok());
        let fields = dict.filter(|_| may_come_back).map(|dict| {
            pieces.reserve(4 * dict.len());
            let field = |(key, value)| {
                let start = pieces.len();
                let is_known = walk(value, 0, &mut |piece| {
                    pieces.push(piece);
                    true
                });
                (key, is_known.then_some(start..pieces.len()))
            };
            dict.iter().map(field).collect()
        });
        let blanks = dict.zip(columns).filter(|(dict, columns)| dict.len() < columns.len());
        let blanks =
            blanks.map(|(dict, columns)| dict.update_if_missing(columns.as_mapping()).map(|()| columns.clone()));
        Ok(Self { blanks: blanks.transpose()?, object: Some(object), fields, pieces, places: OnceCell::new() })
    }

    pub fn is(&self, object: &Any) -> bool {
        self.object.as_ref().is_some_and(|own| own.is(object))
    }

    pub fn was_filled_with(&self, key: &Any<'py>) -> PyResult<bool> {
        self.blanks.as_ref().map_or(Ok(false), |blanks| blanks.contains(key))
    }

    /// How many fields it had, if they are known.
    pub fn width(&self) -> Option<usize> {
        self.fields.as_ref().map(Vec::len)
    }

    /// The place that `key` had. It is likely `expected`.
    pub fn place_of(&self, key: &Any<'py>, expected: usize) -> PyResult<Option<usize>> {
        let fields = self.fields.as_deref().unwrap_or_default();
        if fields.get(expected).is_some_and(|(known, _)| known.is(key)) {
            return Ok(Some(expected));
        }
        if self.places.get().is_none() {
            let places = self.places.get_or_init(|| PyDict::new(key.py()));
            fields.iter().enumerate().try_for_each(|(place, (key, _))| places.set_item(key, place))?;
        }
        self.places.get().expect("just made").get_item(key)?.map(|place| place.extract()).transpose()
    }

    /// Whether `value` is the field at `place` as it was sent, or a copy of that.
    pub fn had(&self, place: usize, value: &Any<'py>) -> bool {
        let Some(range) = self.fields.as_ref().and_then(|fields| fields[place].1.clone()) else { return false };
        let mut pieces = self.pieces[range].iter();
        walk(value.clone(), 0, &mut |(object, length)| {
            pieces.next().is_some_and(|(old, old_length)| {
                *old_length == length && (old.is(&object) || length.is_some() && old.get_type().is(object.get_type()))
            })
        })
    }
}
