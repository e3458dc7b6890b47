//! Records as a batch of columns, and back.

use arrow_array::{RecordBatch, RecordBatchOptions};
use arrow_schema::{Field, Schema};
use tamis_core::{Error, Map, Result, Value};

use super::build::{Built, Spread};
use super::cell::Column;
use crate::Piece;

/// A column for each key that any of `records` has. One whose values have clashing types is text.
pub fn of_records(records: &[Value]) -> Result<RecordBatch> {
    records.iter().try_for_each(Piece::check)?;
    let (parsed, mut spread) = (records.iter().map(Value::parsed).collect::<Vec<_>>(), Spread::default());
    parsed.iter().for_each(|record| _ = spread.add(record));
    let column = |(name, built): (String, Built)| (Field::new(name, built.shape.data_type, true), built.array);
    let (fields, arrays): (Vec<_>, _) = spread.build(0).map(|built| built.map(column)).collect::<Result<_>>()?;
    let options = RecordBatchOptions::new().with_row_count(Some(records.len()));
    RecordBatch::try_new_with_options(Schema::new(fields).into(), arrays, &options).map_err(Error::run)
}

/// Their fields are lazy, and so keep their types on the way to another table.
pub fn records(batch: &RecordBatch) -> Vec<Value> {
    let names = batch.schema_ref().fields().iter().map(|field| Value::from(field.name()));
    let columns: Vec<_> = names.zip(batch.columns().iter().cloned().map(Column::new)).collect();
    let record = |row| columns.iter().map(|(name, column)| (name.clone(), column.cell(row))).collect::<Map>().into();
    (0..batch.num_rows()).map(record).collect()
}
