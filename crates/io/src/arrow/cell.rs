//! Arrow cells as values.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type, UInt64Type};
use arrow_array::{Array, ArrayRef};
use arrow_schema::DataType;
use bytes::Bytes;
use tamis_core::{LazyStore, Value};

/// A column of the input. A cell that no operator reads keeps its exact type on the way to a Parquet file.
#[derive(Debug)]
pub struct Column {
    pub array: ArrayRef,
    cell_bytes: usize,
}

impl Column {
    pub fn new(array: ArrayRef) -> Self {
        Self { cell_bytes: array.get_buffer_memory_size() / array.len().max(1), array }
    }
}

impl LazyStore for Column {
    fn value(&self, place: Range<usize>) -> Value {
        values(&self.array.slice(place.start, 1)).swap_remove(0)
    }

    fn size(&self, _: Range<usize>) -> usize {
        self.cell_bytes
    }
}

/// Every cell of `array`. Times, dates and decimals become their usual text.
pub fn values(array: &dyn Array) -> Vec<Value> {
    use DataType::*;
    let cast = |to: DataType| arrow_cast::cast(array, &to).expect("a widening cast");
    let nulls = array.logical_nulls();
    let each = |value: &dyn Fn(usize) -> Value| {
        let valid = |row| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row));
        (0..array.len()).map(|row| if valid(row) { value(row) } else { Value::Null }).collect()
    };
    let bytes = |bytes: &[u8]| Value::Bytes(Bytes::copy_from_slice(bytes));
    match array.data_type() {
        Null => vec![Value::Null; array.len()],
        Boolean => each(&|row| Value::Bool(array.as_boolean().value(row))),
        Int64 => each(&|row| Value::Int(array.as_primitive::<Int64Type>().value(row))),
        UInt64 => each(&|row| {
            let number = array.as_primitive::<UInt64Type>().value(row);
            number.try_into().map_or_else(|_| Value::BigInt(number.to_string().into()), Value::Int)
        }),
        Float64 => each(&|row| Value::Float(array.as_primitive::<Float64Type>().value(row))),
        integer if integer.is_integer() => values(&cast(Int64)),
        Float16 | Float32 => values(&cast(Float64)),
        Utf8 => each(&|row| array.as_string::<i32>().value(row).into()),
        Binary => each(&|row| bytes(array.as_binary::<i32>().value(row))),
        LargeBinary => each(&|row| bytes(array.as_binary::<i64>().value(row))),
        BinaryView => each(&|row| bytes(array.as_binary_view().value(row))),
        FixedSizeBinary(_) => each(&|row| bytes(array.as_fixed_size_binary().value(row))),
        List(_) => each(&|row| Value::List(values(&array.as_list::<i32>().value(row)))),
        LargeList(_) => each(&|row| Value::List(values(&array.as_list::<i64>().value(row)))),
        FixedSizeList(..) => each(&|row| Value::List(values(&array.as_fixed_size_list().value(row)))),
        Dictionary(_, values_type) => values(&cast((**values_type).clone())),
        Struct(fields) => {
            let columns: Vec<_> = array.as_struct().columns().iter().map(|column| values(column)).collect();
            let cells = |row: usize| columns.iter().map(move |column| column[row].clone());
            each(&|row| {
                fields.iter().map(|field| field.name().clone()).zip(cells(row)).collect::<tamis_core::Map>().into()
            })
        }
        Map(..) => each(&|row| {
            let entries = array.as_map().value(row);
            let keys = values(entries.column(0)).into_iter().map(|key| super::shape::text(&key).into_owned());
            keys.zip(values(entries.column(1))).collect::<tamis_core::Map>().into()
        }),
        _ => each(&|row| {
            arrow_cast::display::array_value_to_string(array, row).unwrap_or_else(|error| error.to_string()).into()
        }),
    }
}
