//! Reads back files that are in no snapshot yet, once a column of a new table has outgrown its type.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, BinaryArray, ListArray, RecordBatch};
use arrow_schema::{DataType, Field};
use futures::StreamExt;
use paimon::spec::BinaryRow;
use paimon::{CommitMessage, DataSplit};
use tamis_core::{Error, Result};

use super::packet::Cells;
use super::stretches::Finished;
use crate::catalog::Found;
use crate::errors::explain;
use crate::files::Loan;
use crate::read::blobs::{References, holds_blobs};

fn split(found: &Found, message: &CommitMessage) -> Result<Option<DataSplit>> {
    let (mut files, schema) = (message.new_files.clone(), found.table.schema());
    let Some(path) = files.first().and_then(|file| found.files.written.lock().get(&file.file_name).cloned()) else {
        return Ok(None);
    };
    // A commit would number the rows, and BLOBs find theirs by those numbers.
    let mut next = HashMap::<_, i64>::new();
    for file in files.iter_mut().filter(|_| schema.core_options().row_tracking_enabled()) {
        let next = next.entry(file.write_cols.clone()).or_default();
        file.first_row_id = Some(std::mem::replace(next, *next + file.row_count));
    }
    let split = DataSplit::builder()
        .with_snapshot(0)
        .with_partition(BinaryRow::from_serialized_bytes(&message.partition).unwrap_or_else(|_| BinaryRow::new(0)))
        .with_bucket(message.bucket)
        .with_bucket_path(path.rsplit_once('/').unwrap_or_default().0.to_owned())
        .with_total_buckets(schema.core_options().bucket())
        .with_raw_convertible(schema.primary_keys().is_empty() && next.len() < 2)
        .with_data_files(files);
    split.build().map(Some).map_err(explain)
}

/// The descriptors in `column` as loans.
fn lent(column: &ArrayRef, found: &Found, references: &References, held: &mut Vec<Loan>) -> Result<ArrayRef> {
    if let Some(list) = column.as_list_opt::<i32>() {
        let (item, items) =
            (Field::new_list_field(DataType::Binary, true), lent(list.values(), found, references, held)?);
        return Ok(Arc::new(ListArray::new(item.into(), list.offsets().clone(), items, column.nulls().cloned())));
    }
    let mut lend =
        |cell| found.files.loans.get().expect("it is being written").lend(Arc::new(references.blob(cell)?), held);
    let cells = column.as_binary::<i64>().iter().map(|cell| cell.map(&mut lend).transpose());
    Ok(Arc::new(cells.collect::<Result<BinaryArray>>()?))
}

fn cells(batch: &RecordBatch, found: &Found) -> Result<Cells> {
    let (references, mut held) = (References::of(batch.schema_ref(), &[], found), Vec::new());
    let column = |(field, column): (&Arc<Field>, &ArrayRef)| match &references {
        Some(all) if holds_blobs(field.data_type()) => Ok((field.name().clone(), lent(column, found, all, &mut held)?)),
        _ => Ok((field.name().clone(), column.clone())),
    };
    let columns = batch.schema_ref().fields().iter().zip(batch.columns()).map(column).collect::<Result<_, Error>>()?;
    Ok(Cells { rows: batch.num_rows(), columns, held })
}

/// Gives `take` all rows of `written`, in order.
pub fn read_back(written: &[Finished], mut take: impl FnMut(Cells) -> Result<()>) -> Result<()> {
    for (found, message) in written.iter().flat_map(|(found, messages)| messages.iter().map(move |it| (found, it))) {
        let (table, splits) = (found.with(&[("blob-as-descriptor", "true")]), Vec::from_iter(split(found, message)?));
        let mut batches = found.files.run(async { table.new_read_builder().new_read()?.to_arrow(&splits) })?;
        while let Some(batch) = found.files.run(async { batches.next().await.transpose() })? {
            take(cells(&batch, found)?)?;
        }
    }
    Ok(())
}
