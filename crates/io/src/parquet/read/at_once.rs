//! All of a file, with each column of each row group on a thread of its own.

use std::path::Path;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::SchemaRef;
use parquet::arrow::ProjectionMask;
use tamis_core::{Context, Error, Result, guarded};

use super::group::Group;
use super::{footer, open};
use crate::read::broke_down;
use crate::table::chunk_rows;

/// Opening one column takes time for each of the others.
const MOST_LEAVES: usize = 256;

/// The columns `schema` of a file on this machine. `None` unless it has them in just these types.
pub fn parquet_at_once(path: &Path, schema: &SchemaRef, cx: &Context) -> Result<Option<Vec<RecordBatch>>> {
    let file = open(path)?;
    let footer = footer(&file)?;
    let roots = schema.fields().iter().map(|wanted| {
        let (root, found) = footer.schema().column_with_name(wanted.name())?;
        (found.data_type() == wanted.data_type()).then_some(root)
    });
    let is_narrow = footer.parquet_schema().num_columns() <= MOST_LEAVES;
    let Some(roots) = roots.collect::<Option<Vec<_>>>().filter(|roots| is_narrow && !roots.is_empty()) else {
        return Ok(None);
    };
    let group = |index| Group { file: file.clone(), footer: footer.clone(), index };
    let groups: Vec<_> = (0..footer.metadata().num_row_groups()).map(group).collect();
    let parts: Vec<_> = groups.iter().flat_map(|group| roots.iter().map(move |root| (group, *root))).collect();
    let decoded = cx.map(&parts, |(group, root)| {
        let only = ProjectionMask::roots(footer.parquet_schema(), [*root]);
        let arrays = group.open(only, chunk_rows(group.row_bytes(), true))?.map(|batch| Ok(batch?.column(0).clone()));
        guarded(broke_down, || arrays.collect::<Result<Vec<_>, arrow_schema::ArrowError>>().map_err(Error::row))
    })?;
    let batches = decoded.chunks(roots.len()).flat_map(|columns: &[Vec<ArrayRef>]| {
        let arrays = |number| columns.iter().filter_map(|column| column.get(number)).cloned().collect();
        (0..columns[0].len()).map(move |number| RecordBatch::try_new(schema.clone(), arrays(number)))
    });
    batches.collect::<Result<_, _>>().map(Some).map_err(Error::row)
}
