//! Columns that have had only nulls. Paimon has no type for that, so they are STRING until a run brings values.

use futures::TryStreamExt;
use paimon::spec::{ColumnMove, DataField, DataType, SchemaChange, TableSchema};
use tamis_core::Result;

use crate::catalog::Found;

/// The comment by which they are known.
pub const UNTYPED: &str = "Only nulls so far. Tamis gives it the type of its first values.";

pub fn is_untyped(field: &DataField) -> bool {
    field.description() == Some(UNTYPED)
}

/// What adds a column at `place` among `fields`, where those before it are there.
pub fn addition(fields: &[DataField], place: usize, data_type: DataType, comment: Option<&str>) -> [SchemaChange; 2] {
    let name = fields[place].name().to_owned();
    let position = match place.checked_sub(1) {
        Some(before) => ColumnMove::move_after(name.clone(), fields[before].name().to_owned()),
        None => ColumnMove::move_first(name.clone()),
    };
    [new_column(name, data_type, comment), SchemaChange::update_column_position(position)]
}

pub fn new_column(name: String, data_type: DataType, comment: Option<&str>) -> SchemaChange {
    let comment = comment.map(str::to_owned);
    SchemaChange::AddColumn { field_names: vec![name], data_type, comment, column_move: None }
}

/// Whether it surely has no value. Any program may have written some.
fn is_empty(found: &Found, name: &str) -> Result<bool> {
    let newest = || found.latest().map(|latest| latest.map(|snapshot| snapshot.id()));
    let before = newest()?;
    let has_value = found.files.run(async {
        let mut builder = found.table.new_read_builder();
        builder.with_projection(&[name])?;
        let splits = builder.new_scan().plan().await?.into_splits();
        let batches = builder.new_read()?.to_arrow(&splits)?;
        batches.try_any(|batch| std::future::ready(batch.column(0).null_count() < batch.num_rows())).await
    })?;
    Ok(!has_value && newest()? == before)
}

fn can_drop(schema: &TableSchema, name: &String) -> bool {
    schema.fields().len() > 1 && !schema.partition_keys().contains(name) && !schema.primary_keys().contains(name)
}

/// What gives the column at `place` the type `wanted`, unless it holds values.
pub fn retyping(found: &Found, place: usize, wanted: DataType, is_same: bool) -> Result<Vec<SchemaChange>> {
    let schema = found.table.schema();
    let (field, name) = (&schema.fields()[place], schema.fields()[place].name().to_owned());
    if is_same || !can_drop(schema, &name) || !is_empty(found, &name)? {
        return Ok(Vec::from_iter(is_untyped(field).then(|| SchemaChange::update_column_comment(name, String::new()))));
    }
    Ok([SchemaChange::drop_column(name)].into_iter().chain(addition(schema.fields(), place, wanted, None)).collect())
}
