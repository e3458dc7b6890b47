//! The records of a packet as columns, while they all have the same keys.
//!
//! A step that picks, renames or adds fields then works once for the packet and not once for each record. To anything
//! else, each record is a lazy object.

use std::any::Any;
use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::{Ordering, fence};

use super::{Glance, Lazy, LazyStore, Map, Object, Str, Type, Value};
use crate::Row;

/// The place of a field that is absent, which reads as null.
pub const ABSENT: u64 = u64::MAX;

/// A store that can name the places of its values without making them. Any value has a place, lazy or not.
pub trait Cells: LazyStore {
    /// `this` is the store itself.
    fn cell(&self, this: &Arc<dyn Cells>, place: u64) -> Value;

    /// The type and the text form of a string or an integer, if it is stored as that very text.
    fn plain(&self, place: u64) -> Option<(Type, &str)>;

    fn glance(&self, place: u64) -> Glance<'_> {
        if let Some((Type::Str, text)) = self.plain(place) { Glance::Text(text) } else { Glance::Unknown }
    }

    /// This is compiled for each store, so a column takes one call.
    fn glances<'a>(&'a self, places: &[u64], absent: Glance<'a>) -> Vec<Glance<'a>> {
        places.iter().map(|&place| if place == ABSENT { absent } else { self.glance(place) }).collect()
    }

    /// For each of `keys`, which differ, the place of that field in each of `objects`. Other values have no fields.
    fn fields(&self, objects: &[u64], keys: &[&Str]) -> Vec<Vec<u64>> {
        vec![vec![ABSENT; objects.len()]; keys.len()]
    }

    /// Adds the places of a list's elements, and says whether it is a list. `None` for an object, or if it cannot.
    fn add_elements(&self, _place: u64, _places: &mut Vec<u64>) -> Option<bool> {
        None
    }
}

/// A cell for each record of a sheet.
#[derive(Debug)]
pub struct Column {
    pub store: Arc<dyn Cells>,
    pub places: Vec<u64>,
}

impl Column {
    #[inline]
    pub fn cell(&self, record: u64) -> Value {
        match self.places[record as usize] {
            ABSENT => Value::Null,
            place => self.store.cell(&self.store, place),
        }
    }

    pub fn glances(&self, records: &[u64]) -> Vec<Glance<'_>> {
        let places: Vec<_> = records.iter().map(|&record| self.places[record as usize]).collect();
        self.store.glances(&places, Glance::Null)
    }

    #[inline]
    pub fn text_form(&self, record: u64) -> Cow<'_, str> {
        let place = Some(self.places[record as usize]).filter(|&place| place != ABSENT);
        match place.and_then(|place| self.store.plain(place)) {
            Some((_, text)) => text.into(),
            None => self.cell(record).to_string().into(),
        }
    }

    /// A column of the strings that lie end to end in `text`.
    pub fn of_texts(text: String, ends: Vec<usize>) -> Self {
        Self { places: (0..ends.len() as u64).collect(), store: Arc::new(Texts { text, ends }) }
    }
}

impl Object for Column {
    fn type_name(&self) -> Cow<'static, str> {
        "column".into()
    }
}

#[derive(Debug)]
pub struct Sheet {
    /// What every record is like. A value is a constant, or an object that is a [`Column`].
    template: Map,
    /// The column at each place of the template.
    columns: Vec<Option<Arc<Column>>>,
    pub records: usize,
}

impl Sheet {
    pub fn new(template: Map, records: usize) -> Arc<Self> {
        let column = |value: &Value| match value {
            Value::Object(object) => (object.clone() as Arc<dyn Any + Send + Sync>).downcast().ok(),
            _ => None,
        };
        Arc::new(Self { columns: template.values().map(column).collect(), template, records })
    }

    /// The sheet that all of `rows` are records of, and which record each is.
    pub fn of(rows: &[Row]) -> Option<(Arc<Self>, Vec<u64>)> {
        Lazy::of_all(rows, |store| (store.clone() as Arc<dyn Any + Send + Sync>).downcast().ok())
    }

    /// Gives all of `rows`, if they are one sheet's, the template that `edit` makes of that sheet's.
    pub fn edit(rows: &mut [Row], edit: impl FnOnce(&Self, &mut Map)) -> Option<()> {
        let (sheet, records) = Self::of(rows)?;
        let mut template = sheet.template.clone();
        edit(&sheet, &mut template);
        let mut edited = Self::new(template, sheet.records);
        if Arc::strong_count(&sheet) == rows.len() + 1 && Arc::weak_count(&sheet) == 0 {
            fence(Ordering::Acquire);
            // SAFETY: as in `Arc::get_mut`. Every share of the sheet is in `sheet` or in `rows`, which are borrowed
            // mutably, so nothing else can reach it. Nothing makes weak shares of a sheet.
            std::mem::swap(unsafe { &mut *Arc::as_ptr(&sheet).cast_mut() }, Arc::get_mut(&mut edited).expect("new"));
        } else {
            rows.iter_mut().zip(records).for_each(|(row, record)| row.value = edited.record(record));
        }
        Some(())
    }

    pub fn template(&self) -> &Map {
        &self.template
    }

    pub fn column_of(&self, key: &str) -> Option<&Column> {
        self.column(self.template.place_of(key)?)
    }

    /// The column at a place of the template, unless a constant stands there.
    #[inline]
    pub fn column(&self, place: usize) -> Option<&Column> {
        self.columns[place].as_deref()
    }

    #[inline]
    fn cell(&self, place: usize, record: u64) -> Value {
        self.column(place).map_or_else(|| self.template.entries()[place].1.clone(), |column| column.cell(record))
    }

    #[inline]
    pub fn record(self: &Arc<Self>, record: u64) -> Value {
        Value::Lazy(Lazy { store: self.clone(), place: record })
    }

    /// The template of a sheet whose records are these of this one's.
    pub fn gathered(&self, records: &[u64]) -> Map {
        let mut template = self.template.clone();
        for (value, column) in template.values_mut().zip(&self.columns) {
            if let Some(Column { store, places }) = column.as_deref() {
                let places = records.iter().map(|&record| places[record as usize]).collect();
                *value = Value::object(Column { store: store.clone(), places });
            }
        }
        template
    }
}

impl LazyStore for Sheet {
    fn value(&self, lazy: &Lazy) -> Value {
        let entry = |(place, key): (usize, &Value)| (key.clone(), self.cell(place, lazy.place));
        let mut entries = Vec::with_capacity(self.columns.len() + Map::SPARE_FIELDS);
        entries.extend(self.template.keys().enumerate().map(entry));
        Map::from_distinct(entries).into()
    }

    fn type_of(&self, _: u64) -> Type {
        Type::Map
    }

    fn size(&self, record: u64) -> usize {
        (0..self.columns.len()).map(|place| self.cell(place, record).size()).sum()
    }

    fn field(&self, lazy: &Lazy, key: &str) -> Option<Value> {
        Some(self.cell(self.template.place_of(key)?, lazy.place))
    }

    fn length(&self, _: &Lazy) -> Option<usize> {
        Some(self.columns.len())
    }
}

#[derive(Debug)]
struct Texts {
    text: String,
    ends: Vec<usize>,
}

impl Texts {
    fn get(&self, place: u64) -> &str {
        let start = place.checked_sub(1).map_or(0, |before| self.ends[before as usize]);
        &self.text[start..self.ends[place as usize]]
    }
}

impl LazyStore for Texts {
    fn value(&self, lazy: &Lazy) -> Value {
        self.get(lazy.place).into()
    }

    fn type_of(&self, _: u64) -> Type {
        Type::Str
    }

    fn size(&self, place: u64) -> usize {
        self.get(place).len()
    }
}

impl Cells for Texts {
    fn cell(&self, _: &Arc<dyn Cells>, place: u64) -> Value {
        self.get(place).into()
    }

    fn plain(&self, place: u64) -> Option<(Type, &str)> {
        Some((Type::Str, self.get(place)))
    }
}
