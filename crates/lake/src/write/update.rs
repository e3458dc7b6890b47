//! New values for some columns of a table's rows. They go into small files beside the rows' own, BLOBs untouched.

use std::sync::Arc;

use paimon::CommitMessage;
use paimon::spec::{BigIntType, DataField, DataType, ROW_ID_FIELD_NAME};
use tamis_core::{Error, ErrorKind, Map, Result, Row, Value};

use super::packet::Cells;
use crate::catalog::Found;
use crate::files::Loans;

/// The row as an update: its id, and the fields that `is_updated`.
pub fn shown(row: &Row, is_updated: impl Fn(&str) -> bool) -> Result<Row> {
    if !row.id.lineage.is_empty() {
        return Err(crate::row_ids::several_rows());
    }
    let mut shown = row.clone();
    let fields = shown.fields()?.iter().filter(|(name, _)| is_updated(&name.text_form()));
    let id = (Value::from(ROW_ID_FIELD_NAME), Value::Int(row.id.ordinal as i64));
    shown.value = fields.map(|(name, cell)| (name.clone(), cell.clone())).chain([id]).collect::<Map>().into();
    Ok(shown)
}

pub fn messages<'a>(
    found: &Found,
    columns: impl Iterator<Item = &'a String>,
    all: Vec<Cells>,
    loans: &Arc<Loans>,
) -> Result<Vec<CommitMessage>> {
    let (schema, columns): (_, Vec<_>) =
        (found.table.schema(), columns.filter(|it| *it != ROW_ID_FIELD_NAME).cloned().collect());
    match (&all[..], &columns[..]) {
        ([], _) => return Ok(Vec::new()),
        (_, []) => {
            return Err(Error::run("no step gives a new column").hint("name those to update in `export_columns`"));
        }
        _ => {}
    }
    let id = DataField::new(i32::MAX, ROW_ID_FIELD_NAME.to_owned(), DataType::BigInt(BigIntType::new()));
    let updated = schema.fields().iter().filter(|field| columns.iter().any(|name| name == field.name()));
    let fields: Vec<_> = updated.cloned().chain([id]).collect();
    let mut writer = found.files.run(async { found.table.new_write_builder().new_data_evolution_writer(columns) })?;
    for cells in all {
        let fitted = cells.fit(&fields, schema, loans).map_err(|error| Error { kind: ErrorKind::Run, ..error })?;
        writer.add_matched_batch(fitted.batch).map_err(crate::errors::explain)?;
    }
    found.files.run(writer.prepare_commit())
}
