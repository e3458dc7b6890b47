//! Rows as columns, made on any thread.

use std::sync::Arc;

use arrow_array::ArrayRef;
use paimon::spec::{DataField, TableSchema};
use tamis_core::{Error, ErrorKind, Map, Result, Row, Value};
use tamis_io::{Blob, Piece};

use super::stretches::Fitted;
use crate::files::{Loan, Loans};
use crate::fit::Fitter;

/// Columns by name. A cell that was media is the descriptor of one of the loans.
pub struct Cells {
    pub rows: usize,
    pub columns: Vec<(String, ArrayRef)>,
    pub held: Vec<Loan>,
}

/// How much `columns` and their media count towards the size of a stretch.
pub fn weight<'a>(columns: impl Iterator<Item = &'a ArrayRef>, held: &[Loan]) -> u64 {
    let cells = columns.filter_map(|column| column.to_data().get_slice_memory_size().ok());
    // Media are mostly not in memory.
    cells.sum::<usize>() as u64 + held.iter().map(|loan| loan.size / 4).sum::<u64>()
}

impl Cells {
    pub fn fit(mut self, fields: &[DataField], schema: &TableSchema, loans: &Arc<Loans>) -> Result<Fitted> {
        let described = schema.core_options().blob_descriptor_fields();
        let mut fitter = Fitter { loans, held: &mut self.held };
        let batch = fitter.batch(&self.columns, self.rows, fields, |name| described.contains(name))?;
        Ok(Fitted { batch, held: self.held })
    }
}

pub struct Packet {
    pub piece: Piece,
    /// The columns that hold media.
    pub media: Vec<String>,
    pub held: Vec<Loan>,
}

/// `value` with each of its media as the bytes that `convert` gives.
fn with_bytes(value: &Value, convert: &mut impl FnMut(Arc<Blob>) -> Result<bytes::Bytes>) -> Result<Value> {
    match value {
        Value::Media(_) => {
            convert(value.as_media().ok_or_else(|| Error::run("media were not exported"))?).map(Value::from)
        }
        Value::List(items) | Value::Tuple(items) => items.iter().map(|item| with_bytes(item, convert)).collect(),
        Value::Map(fields) => {
            let fields = fields.iter().map(|(key, field)| Ok((key.clone(), with_bytes(field, convert)?)));
            fields.collect::<Result<Map>>().map(Value::from)
        }
        other => Ok(other.clone()),
    }
}

impl Packet {
    pub fn plain(piece: Piece) -> Self {
        Self { piece, media: Vec::new(), held: Vec::new() }
    }

    /// An error of kind `Row` is the fault of at least one of the rows.
    pub fn of(rows: &[Row], loans: &Arc<Loans>) -> Result<Vec<Self>> {
        if let Some(piece) = Piece::of_sheet(rows, &[]).or_else(|| Piece::of_batch(rows, true)) {
            return Ok(vec![Self::plain(piece)]);
        }
        rows.iter().try_for_each(|row| Piece::check(&row.value))?;
        if !rows.iter().any(|row| row.value.holds_media()) {
            return Ok(Piece::of(rows)?.into_iter().map(Self::plain).collect());
        }
        let with_media = |row: &Row| {
            let (mut row, mut media, mut held) = (row.clone(), Vec::new(), Vec::new());
            let cell = |(name, cell): &(Value, Value)| {
                // A table has BLOBs only as columns and as lists.
                let is_column =
                    cell.holds_media() && cell.items().iter().all(|it| matches!(it, Value::Media(_) | Value::Null));
                media.extend(is_column.then(|| name.to_string()));
                let mut convert = |blob: Arc<Blob>| {
                    if is_column { loans.lend(blob, &mut held).map(Into::into) } else { blob.contents() }
                };
                Ok((name.clone(), with_bytes(cell, &mut convert)?))
            };
            row.value = row.fields()?.iter().map(cell).collect::<Result<Map>>()?.into();
            Ok(Self { piece: Piece::of(&[row])?.pop().expect("of one row"), media, held })
        };
        rows.iter().map(with_media).collect()
    }
}

/// What `make` gives for the rows that it accepts. Each of the others is given to `fail`.
pub fn sifted<T>(
    mut rows: Vec<Row>,
    make: &impl Fn(&[Row]) -> Result<Vec<T>>,
    fail: &mut impl FnMut(&Row, Error) -> Result<()>,
) -> Result<(Vec<Row>, Vec<T>)> {
    match make(&rows) {
        Ok(made) => Ok((rows, made)),
        Err(error) if error.kind != ErrorKind::Row => Err(error),
        Err(error) if rows.len() == 1 => fail(&rows[0], error).map(|()| Default::default()),
        Err(_) => {
            let later = rows.split_off(rows.len() / 2);
            let (mut first, second) = (sifted(rows, make, fail)?, sifted(later, make, fail)?);
            first.0.extend(second.0);
            first.1.extend(second.1);
            Ok(first)
        }
    }
}
