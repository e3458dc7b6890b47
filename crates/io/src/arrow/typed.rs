//! Cells whose Arrow type their values do not show, as bytes for another process.

use std::io::Cursor;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, RecordBatch, UInt64Array};
use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::StreamWriter;
use arrow_schema::DataType::{BinaryView, Dictionary, Float64, Utf8, Utf8View};
use arrow_schema::{ArrowError, DataType};
use arrow_select::dictionary::garbage_collect_any_dictionary;
use tamis_core::{Error, Result, Value};

use super::cell::Column;
use super::kept::column_of;

/// Whether a column of this type is what its lazy cells' values would make.
pub fn shows_type(data_type: &DataType) -> bool {
    matches!(data_type, Utf8 | Float64)
}

/// Its array and its row there.
pub fn typed(cell: &Value) -> Option<(&ArrayRef, u64)> {
    let Value::Lazy(lazy) = cell else { return None };
    let array = &column_of(lazy)?.array;
    (!shows_type(array.data_type())).then_some((array, lazy.place))
}

pub fn pack(array: &ArrayRef, rows: Vec<u64>) -> Result<Vec<u8>> {
    let packed = || -> Result<_, ArrowError> {
        let taken = arrow_select::take::take(array, &UInt64Array::from(rows), None)?;
        // A few rows of these would bring the text of all.
        let cells: ArrayRef = match taken.data_type() {
            Dictionary(..) => garbage_collect_any_dictionary(taken.as_any_dictionary())?,
            Utf8View => Arc::new(taken.as_string_view().gc()),
            BinaryView => Arc::new(taken.as_binary_view().gc()),
            _ => taken,
        };
        let batch = RecordBatch::try_from_iter([("", cells)])?;
        let mut stream = StreamWriter::try_new(Vec::new(), batch.schema_ref())?;
        stream.write(&batch).and_then(|()| stream.into_inner())
    };
    packed().map_err(Error::run)
}

pub fn unpack(bytes: &[u8]) -> Result<Vec<Value>> {
    let batch = StreamReader::try_new(Cursor::new(bytes), None).and_then(|mut stream| stream.next().transpose());
    let column = batch.map_err(Error::run)?.map(|batch| Column::new(batch.column(0).clone()));
    Ok(column.iter().flat_map(|column| (0..column.array.len()).map(|row| column.cell(row))).collect())
}
