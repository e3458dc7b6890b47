//! Rows as columns, made on any thread before they join a file.

use std::any::Any;
use std::collections::HashSet;
use std::sync::Arc;

use arrow_array::{ArrayRef, UInt64Array};
use arrow_select::take::take;
use indexmap::IndexSet;
use tamis_core::{ABSENT, Error, Lazy, LazyStore, Part, Result, Row, Sheet, Split, Type, Value, Whole};

use super::read::Rows;
use crate::arrow::build::{Built, Spread};
use crate::arrow::cell::is_plain;
use crate::arrow::shape::text;

/// Arrow and Parquet count the bytes of a column's cells in 31 bits, and JSON text may be longer than its value.
const MAX_ROW_BYTES: usize = 1 << 30;
const PIECE_BYTES: usize = 8 << 20;
/// A piece ends where it has this many absent cells for each present one, so rows with few keys in common cost little.
const MAX_SPARSENESS: usize = 16;

pub struct Piece {
    pub rows: usize,
    pub(super) columns: Vec<(String, Built)>,
    /// The Parquet file that its first row came from.
    pub(super) input: Option<Arc<Split>>,
}

impl Piece {
    pub fn arrays(&self) -> impl Iterator<Item = (&String, &ArrayRef)> {
        self.columns.iter().map(|(name, built)| (name, &built.array))
    }

    /// Whether `record` can be a row of a table.
    pub fn check(record: &Value) -> Result<()> {
        if record.type_of() != Type::Map {
            return Err(Error::row(format!("the record is {}, and a table needs an object", record.kind())));
        }
        if record.size() > MAX_ROW_BYTES {
            return Err(Error::row("the record is over 1 GB, which is too large for Parquet"));
        }
        let fields = match record {
            Value::Lazy(lazy) => lazy.store().map(Sheet::template),
            _ => record.as_map(),
        };
        let Some(map) = fields.filter(|map| map.keys().any(|key| key.as_str().is_none())) else {
            return Ok(());
        };
        let mut names = HashSet::new();
        match map.keys().map(text).find(|name| !names.insert(name.clone())) {
            Some(name) => Err(Error::row(format!("two of the record's keys would both be the column `{name}`"))),
            None => Ok(()),
        }
    }

    /// The pieces of rows that passed [`Piece::check`].
    pub fn of(rows: &[Row]) -> Result<Vec<Self>> {
        let records: Vec<_> = rows.iter().map(|row| row.value.parsed()).collect();
        let (mut pieces, mut start) = (Vec::new(), 0);
        while let Some(first) = rows.get(start) {
            let (mut spread, mut cells, mut bytes) = (Spread::default(), 256, 0);
            for (row, record) in rows[start..].iter().zip(&records[start..]) {
                spread.add(record);
                (cells, bytes) = (cells + record.length().unwrap_or(0), bytes + row.value.size());
                if bytes > PIECE_BYTES || spread.rows * spread.width() > MAX_SPARSENESS * cells {
                    break;
                }
            }
            start += spread.rows;
            pieces.push(Self {
                rows: spread.rows,
                columns: spread.build(0).collect::<Result<_>>()?,
                input: input(&first.id.split),
            });
        }
        Ok(pieces)
    }

    /// Whether the rows are still as one batch of an Arrow input has them, and so all have the same keys.
    pub fn is_batch(rows: &[Row]) -> bool {
        in_batch(rows).is_some()
    }

    /// One piece of such rows. If it `shares`, plain columns refer to the batch's own memory where they can.
    pub fn of_batch(rows: &[Row], shares: bool) -> Option<Self> {
        let (batch, places) = in_batch(rows)?;
        if places.windows(2).all(|pair| pair[0] + 1 == pair[1]) {
            let (places, split) = (places[0]..places[0] + rows.len() as u64, rows[0].id.split.clone());
            return Self::of_whole(&Whole { store: batch, places, split }, shares);
        }
        let places = UInt64Array::from(places);
        Self::of_arrays(&batch, rows.len(), &rows[0].id.split, |array| take(array, &places, None).ok())
    }

    /// As [`Piece::of_batch`].
    pub fn of_whole(records: &Whole, shares: bool) -> Option<Self> {
        let (batch, count) = ((&*records.store as &dyn Any).downcast_ref()?, records.count());
        Self::of_arrays(batch, count, &records.split, |array| match shares {
            true if is_plain(array) => Some(array.slice(records.places.start as usize, count)),
            _ => take(array, &UInt64Array::from_iter_values(records.places.clone()), None).ok(),
        })
    }

    fn of_arrays(
        batch: &Rows,
        rows: usize,
        split: &Arc<Split>,
        cells: impl Fn(&ArrayRef) -> Option<ArrayRef>,
    ) -> Option<Self> {
        PIECE_BYTES.checked_sub(batch.size(0) * rows)?;
        let column = |(name, array): (&Value, _)| Some((name.to_string(), Built::of_input(cells(array)?)?));
        Some(Self { rows, columns: batch.arrays().map(column).collect::<Option<_>>()?, input: input(split) })
    }

    /// One piece with the fields `keys` of rows that are a sheet's, or all fields if there are no keys. `None` if the
    /// rows must be checked one by one.
    pub fn of_sheet(rows: &[Row], keys: &[Value]) -> Option<Self> {
        let (sheet, records) = Sheet::of(rows)?;
        let template = sheet.template();
        let keys: IndexSet<_> = match keys {
            [] => template.keys().map(Value::as_str).collect::<Option<_>>()?,
            _ => keys.iter().map(Value::as_str).collect::<Option<_>>()?,
        };
        let (mut columns, mut room) = (Vec::with_capacity(keys.len()), PIECE_BYTES);
        for key in keys {
            let built = match sheet.column_of(key) {
                Some(column) => {
                    let places = records.iter().map(|&record| column.places[record as usize]);
                    let bytes = places.filter(|&place| place != ABSENT).map(|place| column.store.size(place)).sum();
                    room = room.checked_sub(bytes)?;
                    Built::of_column(column, &records, bytes)
                }
                None => {
                    let constant = template.get(key).unwrap_or(&Value::Null);
                    room = room.checked_sub(constant.size() * rows.len())?;
                    Built::of_constant(constant, rows.len())
                }
            };
            columns.push((key.to_owned(), built.ok()?));
        }
        Some(Self { rows: rows.len(), columns, input: input(&rows[0].id.split) })
    }
}

fn in_batch(rows: &[Row]) -> Option<(Arc<Rows>, Vec<u64>)> {
    Lazy::of_all(rows, |store: &Arc<dyn LazyStore>| (store.clone() as Arc<dyn Any + Send + Sync>).downcast().ok())
}

fn input(split: &Arc<Split>) -> Option<Arc<Split>> {
    matches!(split.part, Part::RowGroup(_)).then(|| split.clone())
}
