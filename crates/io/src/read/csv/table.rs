//! The rows of a block of CSV, which become values only as they are read.

use std::borrow::Cow;
use std::sync::Arc;

use tamis_core::{ABSENT, Cells, Lazy, LazyStore, Map, Str, Type, Value};

use super::scan::Cell;

/// Marks a place as a row: where its cells start, and how many they are. Any other place is a [`Cell`].
const ROW: u64 = 1 << 63;

#[derive(Debug)]
pub struct Table {
    pub text: String,
    pub cells: Vec<Cell>,
    /// Its keys name the columns. Without it rows are lists.
    pub header: Option<Arc<Map>>,
}

impl Table {
    pub fn row_place(first_cell: usize, count: usize) -> u64 {
        ROW | ((first_cell as u64) << 31) | count as u64
    }

    #[inline]
    fn row(&self, place: u64) -> Option<&[Cell]> {
        (place & ROW != 0).then(|| &self.cells[Cell(place).start()..][..Cell(place).bytes()])
    }

    /// A short text needs no allocation, so it is cheaper than a lazy one.
    #[inline]
    fn text_value(&self, cell: Cell, this: impl FnOnce() -> Arc<dyn LazyStore>) -> Value {
        if cell.bytes() <= size_of::<Str>() {
            Value::Str(Str::new(cell.text(&self.text)))
        } else {
            Value::Lazy(Lazy { store: this(), place: cell.0 })
        }
    }
}

impl LazyStore for Table {
    fn value(&self, lazy: &Lazy) -> Value {
        let Some(row) = self.row(lazy.place) else { return Cell(lazy.place).text(&self.text).into() };
        let cells = row.iter().map(|&cell| self.text_value(cell, || lazy.store.clone()));
        match &self.header {
            Some(header) => Map::from_distinct(header.keys().cloned().zip(cells).collect()).into(),
            None => cells.collect(),
        }
    }

    fn type_of(&self, place: u64) -> Type {
        match (place & ROW, &self.header) {
            (0, _) => Type::Str,
            (_, Some(_)) => Type::Map,
            (_, None) => Type::List,
        }
    }

    fn size(&self, place: u64) -> usize {
        match self.row(place) {
            Some(row @ [first, .., last]) => last.start() + last.bytes() - first.start() + size_of_val(row),
            Some(row) => row.iter().map(|cell| cell.bytes()).sum(),
            None => Cell(place).bytes(),
        }
    }

    fn field(&self, lazy: &Lazy, key: &str) -> Option<Value> {
        let cell = self.row(lazy.place)?.get(self.header.as_ref()?.place_of(key)?)?;
        Some(self.text_value(*cell, || lazy.store.clone()))
    }

    fn text(&self, lazy: &Lazy) -> Option<Cow<'_, str>> {
        (lazy.place & ROW == 0).then(|| Cell(lazy.place).text(&self.text))
    }

    fn length(&self, lazy: &Lazy) -> Option<usize> {
        self.row(lazy.place).map(<[Cell]>::len).or_else(|| Some(self.text(lazy)?.chars().count()))
    }

    /// No row is empty, and only long cells are lazy.
    fn is_truthy(&self, _: &Lazy) -> bool {
        true
    }

    fn cells(self: Arc<Self>) -> Option<Arc<dyn Cells>> {
        Some(self)
    }
}

impl Cells for Table {
    fn cell(&self, this: &Arc<dyn Cells>, place: u64) -> Value {
        self.text_value(Cell(place), || this.clone())
    }

    fn plain(&self, place: u64) -> Option<(Type, &str)> {
        Some((Type::Str, Cell(place).plain(&self.text)?))
    }

    fn fields(&self, objects: &[u64], keys: &[&Str]) -> Vec<Vec<u64>> {
        let places = |key: &&Str| {
            let column = self.header.as_ref().and_then(|header| header.place_of(*key));
            let field = |object| self.row(Some(object).filter(|&object| object != ABSENT)?)?.get(column?);
            objects.iter().map(|&object| field(object).map_or(ABSENT, |cell| cell.0)).collect()
        };
        keys.iter().map(places).collect()
    }

    fn add_elements(&self, _: u64, _: &mut Vec<u64>) -> Option<bool> {
        Some(false)
    }
}
