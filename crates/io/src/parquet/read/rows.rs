//! A batch of rows, which is read by the row or by the column.

use std::fmt::{self, Debug};
use std::sync::{Arc, OnceLock};

use arrow_array::{ArrayRef, RecordBatch};
use tamis_core::{ABSENT, Cells, Glance, Lazy, LazyStore, Map, Str, Type, Value};

use super::on_demand::OnDemand;
use crate::arrow::cell::{Column, index};

/// A place has 15 bits for a column and 16 for a part of it, so wider tables are read by the row.
const MAX_FIELDS: usize = (1 << 15) - 1;

/// Where a cell is. The place of a row is its number, so columns count from one.
#[derive(Clone, Copy)]
struct Place(u64);

impl Place {
    fn new(column: usize, row: u64) -> Self {
        Self((column as u64 + 1) << 48 | row)
    }

    /// `None` for a row, and for what is absent.
    #[inline]
    fn column(self) -> Option<usize> {
        (self.0 as i64 >> 48).checked_sub(1)?.try_into().ok()
    }

    #[inline]
    fn part(self) -> usize {
        (self.0 >> 32) as u16 as usize
    }

    #[inline]
    fn row(self) -> usize {
        self.0 as u32 as usize
    }

    /// The place of `row` in the part that lies so many after this one's.
    #[inline]
    fn inner(self, (part, row): (usize, usize)) -> u64 {
        ((self.0 >> 32) + part as u64) << 32 | row as u64
    }
}

/// What the batches of a row group have in common.
pub struct Heading {
    /// The number of each name's column in the file. As in a `dict`, the last of a name wins.
    pub names: Map,
    row_bytes: usize,
    has_places: bool,
}

impl Heading {
    pub fn new(schema: &arrow_schema::Schema, row_bytes: usize) -> Arc<Self> {
        let names = schema.fields().iter().enumerate().map(|(number, field)| (field.name(), number.into())).collect();
        Arc::new(Self { names, row_bytes, has_places: schema.flattened_fields().len() < MAX_FIELDS })
    }
}

pub struct Rows {
    heading: Arc<Heading>,
    pub(super) columns: Vec<OnceLock<Arc<Column>>>,
    /// What decodes the columns that are not here yet, and which of its batches this is.
    source: Option<(Arc<OnDemand>, usize)>,
}

impl Rows {
    pub(crate) fn of(heading: &Arc<Heading>, batch: &RecordBatch) -> Arc<Self> {
        let column = |number| Column::new(batch.column(index(number)).clone()).into();
        Arc::new(Self { heading: heading.clone(), columns: heading.names.values().map(column).collect(), source: None })
    }

    pub(super) fn awaiting(heading: &Arc<Heading>, source: Arc<OnDemand>, batch: usize) -> Arc<Self> {
        let columns = vec![OnceLock::new(); heading.names.len()];
        Arc::new(Self { heading: heading.clone(), columns, source: Some((source, batch)) })
    }

    /// Every column, with its name.
    pub(crate) fn arrays(&self) -> impl Iterator<Item = (&Value, &ArrayRef)> {
        self.heading.names.keys().enumerate().map(|(column, name)| (name, &self.column(column).array))
    }

    #[inline]
    fn column(&self, column: usize) -> &Arc<Column> {
        self.columns[column].get().unwrap_or_else(|| self.decoded(column))
    }

    #[cold]
    fn decoded(&self, column: usize) -> &Arc<Column> {
        let (source, batch) = self.source.as_ref().expect("the others have all their columns");
        if let Err(error) = source.decode(column, *batch) {
            // Reading a value cannot fail, so this unwinds to the executor, which stops the run.
            std::panic::resume_unwind(Box::new(error));
        }
        self.columns[column].get().expect("this batch is in use")
    }

    /// The array that holds the cell at `place`, and its row there.
    #[inline(always)]
    fn locate(&self, place: u64) -> Option<(&Arc<Column>, usize)> {
        let place = Place(place);
        Some((self.column(place.column()?).part(place.part()), place.row()))
    }
}

impl Debug for Rows {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "rows of {} columns", self.columns.len())
    }
}

impl LazyStore for Rows {
    fn value(&self, lazy: &Lazy) -> Value {
        self.value_with(lazy, |_| true)
    }

    #[inline]
    fn value_with(&self, lazy: &Lazy, wanted: fn(&str) -> bool) -> Value {
        let field = |(column, name): (usize, &Value)| (name.clone(), self.column(column).cell(lazy.place as usize));
        let mut entries = Vec::with_capacity(self.columns.len() + Map::SPARE_FIELDS);
        let names = self.heading.names.keys().enumerate();
        entries.extend(names.filter(|(_, name)| name.as_str().is_some_and(wanted)).map(field));
        Map::from_distinct(entries).into()
    }

    fn preview(&self, lazy: &Lazy) -> Value {
        let Some((source, _)) = &self.source else { return self.value(lazy) };
        let field = |(column, (name, is_slight)): (usize, (&Value, bool))| {
            let cell = if is_slight { self.column(column).cell(lazy.place as usize) } else { "<large column>".into() };
            (name.clone(), cell)
        };
        Map::from_distinct(self.heading.names.keys().zip(source.are_slight()).enumerate().map(field).collect()).into()
    }

    fn type_of(&self, _: u64) -> Type {
        Type::Map
    }

    fn size(&self, place: u64) -> usize {
        self.locate(place).map_or(self.heading.row_bytes, |(column, row)| column.size(row as u64))
    }

    fn field(&self, lazy: &Lazy, key: &str) -> Option<Value> {
        Some(self.column(self.heading.names.place_of(key)?).cell(lazy.place as usize))
    }

    fn length(&self, _: &Lazy) -> Option<usize> {
        Some(self.columns.len())
    }

    fn is_truthy(&self, _: &Lazy) -> bool {
        !self.columns.is_empty()
    }

    fn cells(self: Arc<Self>) -> Option<Arc<dyn Cells>> {
        self.heading.has_places.then_some(self)
    }
}

impl Cells for Rows {
    /// It is lazy in its own array, and so keeps its type.
    fn cell(&self, _: &Arc<dyn Cells>, place: u64) -> Value {
        self.locate(place).map_or(Value::Null, |(column, row)| column.cell(row))
    }

    fn plain(&self, place: u64) -> Option<(Type, &str)> {
        self.locate(place).and_then(|(column, row)| column.plain(row))
    }

    #[inline(always)]
    fn glance(&self, place: u64) -> Glance<'_> {
        self.locate(place).map_or(Glance::Unknown, |(column, row)| column.glance(row))
    }

    fn fields(&self, objects: &[u64], keys: &[&Str]) -> Vec<Vec<u64>> {
        let places = |key: &&Str| {
            let column = self.heading.names.place_of(*key);
            // The last struct that was searched, and the part that holds the field.
            let mut known: Option<(&Arc<Column>, usize)> = None;
            let mut field = |&object: &u64| match self.locate(object) {
                Some((array, row)) => {
                    let part = known.filter(|(last, _)| Arc::ptr_eq(last, array) && !array.is_null(row));
                    let found = part.map(|(_, part)| (part, row)).or_else(|| array.find(row, key))?;
                    known = array.is_struct().then_some((array, found.0));
                    Some(Place(object).inner(found))
                }
                None => column.filter(|_| object != ABSENT).map(|column| Place::new(column, object).0),
            };
            objects.iter().map(|object| field(object).unwrap_or(ABSENT)).collect()
        };
        keys.iter().map(places).collect()
    }

    fn add_elements(&self, place: u64, places: &mut Vec<u64>) -> Option<bool> {
        let (column, row) = self.locate(place)?;
        let Some(items) = column.items(row) else {
            return (column.is_null(row) || column.type_of(row as u64) != Type::Map).then_some(false);
        };
        u32::try_from(items.end).ok()?;
        places.extend(items.map(|item| Place(place).inner((1, item))));
        Some(true)
    }
}
