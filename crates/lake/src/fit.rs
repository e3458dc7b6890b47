//! Columns in the types that a table has for them. No value is changed to make it fit.

use std::borrow::Cow;
use std::sync::Arc;

use arrow_array::builder::LargeBinaryBuilder;
use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{
    Array, ArrayRef, ListArray, MapArray, RecordBatch, RecordBatchOptions, StringArray, StructArray, UInt32Array,
    new_null_array,
};
use arrow_buffer::OffsetBuffer;
use arrow_cast::{CastOptions, cast, cast_with_options};
use arrow_schema::{DataType, FieldRef, Fields, TimeUnit};
use paimon::spec::{BlobDescriptor, DataField};
use tamis_core::storage::Ranged;
use tamis_core::{Error, ErrorKind, Result};
use tamis_io::Blob;
use tamis_io::arrow::cell::values;
use tamis_io::arrow::shape::{Kind, Shape};

use crate::errors::explain;
use crate::files::{Loan, Loans};

fn is_text(data_type: &DataType) -> bool {
    matches!(data_type, DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View)
}

fn is_binary(data_type: &DataType) -> bool {
    matches!(data_type, DataType::Binary | DataType::LargeBinary | DataType::BinaryView | DataType::FixedSizeBinary(_))
}

/// Plain cells as another plain type. Text is read as that type, and an empty text as null.
pub fn scalars(array: &ArrayRef, to: &DataType) -> Option<ArrayRef> {
    let (from, strict) = (array.data_type(), CastOptions { safe: false, ..Default::default() });
    if is_text(from) && !is_text(to) {
        let texts = cast(array, &DataType::Utf8).ok()?;
        let filled = texts.as_string::<i32>().iter().map(|text| text.map(str::trim).filter(|text| !text.is_empty()));
        let filled = filled.collect::<StringArray>();
        // Reading it straight as `to` would round it.
        let finest = match to {
            DataType::Decimal128(..) => DataType::Decimal256(76, 38),
            DataType::Date32 => DataType::Timestamp(TimeUnit::Microsecond, None),
            DataType::Float32 => DataType::Float64,
            _ => return cast_with_options(&filled, to, &strict).ok(),
        };
        return scalars(&cast_with_options(&filled, &finest, &strict).ok()?, to);
    }
    let is_akin = is_text(from) || from.is_numeric() && to.is_numeric() || from.is_temporal() && to.is_temporal();
    let converted = is_akin.then(|| cast_with_options(array, to, &strict).ok())??;
    let is_kept = match from {
        _ if is_text(from) => true,
        // A column of FLOAT asks for fewer digits.
        _ if from.is_floating() && to.is_floating() => infinities(array) == infinities(&converted),
        _ => cast(&converted, from).is_ok_and(|back| *back == **array),
    };
    is_kept.then_some(converted)
}

fn infinities(floats: &ArrayRef) -> Option<usize> {
    let floats = cast(floats, &DataType::Float64).ok()?;
    Some(floats.as_primitive::<Float64Type>().iter().flatten().filter(|it| it.is_infinite()).count())
}

/// Whether any value of the type `from` could fit a column of the type `to`.
pub fn could_fit(from: &DataType, to: &DataType) -> bool {
    match (from, to) {
        (DataType::List(item), _) => could_fit(item.data_type(), to),
        (_, DataType::List(item) | DataType::FixedSizeList(item, _)) => could_fit(from, item.data_type()),
        _ if is_binary(from) || is_binary(to) => is_binary(from) == is_binary(to),
        _ if is_text(to) || from == to => true,
        _ if is_text(from) => !to.is_nested(),
        _ if from.is_floating() => to.is_numeric() && !to.is_integer(),
        _ => from.is_numeric() == to.is_numeric() && from.is_nested() == to.is_nested(),
    }
}

pub struct Fitter<'a> {
    pub loans: &'a Arc<Loans>,
    /// The loans of the cells.
    pub held: &'a mut Vec<Loan>,
}

/// An error of kind `Row` without words says only that some cell does not fit.
fn misfit<E>(_: E) -> Error {
    Error::row("")
}

impl Fitter<'_> {
    /// The table's columns `fields`, null where `columns` has none. `described` are those that only name their media.
    pub fn batch(
        &mut self,
        columns: &[(String, ArrayRef)],
        rows: usize,
        fields: &[DataField],
        described: impl Fn(&str) -> bool,
    ) -> Result<RecordBatch> {
        let schema = paimon::arrow::build_target_arrow_schema(fields).map_err(explain)?;
        let column = |(field, target): (&DataField, &FieldRef)| {
            let (name, data_type) = (field.name(), field.data_type());
            let given = columns.iter().find(|(known, _)| known == name).map(|(_, array)| array.clone());
            let given = given.unwrap_or_else(|| new_null_array(&DataType::Null, rows));
            let fitted = self.array(&given, target.data_type(), described(name)).map_err(|error| {
                if error.kind != ErrorKind::Row || !error.message.is_empty() {
                    return error.at(format!("`{name}`"));
                }
                let is_media = !self.held.is_empty() && could_fit(given.data_type(), &DataType::Binary);
                let shown = if is_media { "media".to_owned() } else { values(&given.slice(0, 1))[0].brief() };
                Error::row(format!("the column `{name}` is {data_type}, which cannot hold {shown}"))
            })?;
            match fitted.null_count() > 0 && !data_type.is_nullable() {
                true => Err(Error::row(format!("the column `{name}` cannot be null"))),
                false => Ok(fitted),
            }
        };
        let arrays = fields.iter().zip(schema.fields()).map(column).collect::<Result<_>>()?;
        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        RecordBatch::try_new_with_options(schema, arrays, &options).map_err(Error::row)
    }

    fn array(&mut self, array: &ArrayRef, to: &DataType, described: bool) -> Result<ArrayRef> {
        use DataType::*;
        let nulls = array.logical_nulls();
        if nulls.as_ref().map_or(0, |nulls| nulls.null_count()) == array.len() {
            return Ok(new_null_array(to, array.len()));
        }
        let via = |plain: DataType| cast(array, &plain).map_err(misfit);
        match (array.data_type(), to) {
            (Dictionary(_, plain), _) => self.array(&via((**plain).clone())?, to, described),
            (LargeList(item) | FixedSizeList(item, _) | ListView(item) | LargeListView(item), _) => {
                self.array(&via(List(item.clone()))?, to, described)
            }
            (from, Binary | LargeBinary) if is_binary(from) => self.bytes(array, to, described),
            (from, _) if from == to && !to.is_nested() => Ok(array.clone()),
            (_, FixedSizeList(item, _)) => {
                let strict = CastOptions { safe: false, ..Default::default() };
                cast_with_options(&self.array(array, &List(item.clone()), false)?, to, &strict).map_err(misfit)
            }
            (_, List(item)) => {
                let (offsets, items) = match array.as_list_opt::<i32>() {
                    Some(list) => (list.offsets().clone(), list.values()),
                    None => (OffsetBuffer::from_repeated_length(1, array.len()), array),
                };
                let items = self.array(items, item.data_type(), described)?;
                Ok(Arc::new(ListArray::try_new(item.clone(), offsets, items, nulls).map_err(misfit)?))
            }
            (from, Utf8) if !is_text(from) && !could_fit(from, &Binary) => {
                Shape::from(Kind::Text).convert(array).map_err(misfit)
            }
            // A row's one video, or its one score.
            (List(_), _) => {
                let list = array.as_list::<i32>();
                let only = |row| match list.value_length(row) {
                    _ if list.is_null(row) => Ok(None),
                    length @ (0 | 1) => Ok((length == 1).then(|| list.value_offsets()[row] as u32)),
                    _ => Err(misfit(())),
                };
                let places: UInt32Array = (0..list.len()).map(only).collect::<Result<_>>()?;
                self.array(&arrow_select::take::take(list.values(), &places, None).map_err(misfit)?, to, described)
            }
            (Struct(_), Struct(fields)) => Ok(Arc::new(self.object(array.as_struct(), fields)?)),
            (Struct(_) | Map(..), Map(entry, is_sorted)) => {
                let (offsets, entries) = match array.as_map_opt() {
                    Some(map) => (map.offsets().clone(), map.entries().columns().to_vec()),
                    None => entries(array.as_struct())?,
                };
                let Struct(parts) = entry.data_type() else { unreachable!("a map's entries are structs") };
                let fitted = entries.iter().zip(parts).map(|(part, field)| self.array(part, field.data_type(), false));
                let entries =
                    StructArray::try_new(parts.clone(), fitted.collect::<Result<_>>()?, None).map_err(misfit)?;
                Ok(Arc::new(MapArray::try_new(entry.clone(), offsets, entries, nulls, *is_sorted).map_err(misfit)?))
            }
            // Objects without keys are gathered as text.
            (Utf8, Struct(_) | Map(..)) if array.as_string::<i32>().iter().flatten().all(|text| text == "{}") => {
                self.array(&(Arc::new(StructArray::new_empty_fields(array.len(), nulls)) as _), to, false)
            }
            (_, Binary | LargeBinary) => Err(misfit(())),
            _ => scalars(array, to).ok_or_else(|| misfit(())),
        }
    }

    fn object(&mut self, given: &StructArray, fields: &Fields) -> Result<StructArray> {
        let mut present =
            given.fields().iter().zip(given.columns()).filter(|(_, it)| it.logical_null_count() < it.len());
        if let Some((extra, _)) = present.find(|(field, _)| fields.find(field.name()).is_none()) {
            return Err(Error::row(format!("the column's objects have no field `{}`", extra.name())));
        }
        let column = |field: &FieldRef| match given.column_by_name(field.name()) {
            Some(column) => self.array(column, field.data_type(), false),
            None => Ok(new_null_array(field.data_type(), given.len())),
        };
        let columns = fields.iter().map(column).collect::<Result<_>>()?;
        StructArray::try_new(fields.clone(), columns, given.nulls().cloned()).map_err(misfit)
    }

    fn bytes(&mut self, array: &ArrayRef, to: &DataType, described: bool) -> Result<ArrayRef> {
        let cells = cast(array, &DataType::LargeBinary).map_err(misfit)?;
        let cells = cells.as_binary::<i64>();
        if !described && !cells.iter().flatten().any(BlobDescriptor::is_blob_descriptor) {
            return cast(array, to).map_err(misfit);
        }
        let mut fitted = LargeBinaryBuilder::new();
        for cell in cells {
            fitted.append_option(cell.map(|cell| self.cell(cell, to, described)).transpose()?);
        }
        cast(&fitted.finish(), to).map_err(misfit)
    }

    fn cell<'a>(&mut self, cell: &'a [u8], to: &DataType, described: bool) -> Result<Cow<'a, [u8]>> {
        let looks_like_one = BlobDescriptor::is_blob_descriptor(cell);
        let nowhere =
            || Error::row("it holds descriptors, and these bytes are in no file").hint("export them as `descriptor`");
        Ok(match self.loans.blob_of(cell) {
            Some(blob) if *to == DataType::Binary => Vec::from(blob.contents()?).into(),
            Some(blob) if described => {
                let address = blob.path.as_ref().and_then(|path| path.to_str()).ok_or_else(nowhere)?;
                BlobDescriptor::new(address.to_owned(), blob.offset as i64, blob.size()? as i64).serialize().into()
            }
            None if described && !(looks_like_one && BlobDescriptor::deserialize(cell).is_ok()) => {
                return Err(nowhere());
            }
            // Paimon would follow it.
            None if looks_like_one && !described && *to == DataType::LargeBinary => {
                self.loans.lend(Arc::new(Blob::of_bytes(cell.to_vec().into())), self.held)?.into()
            }
            _ => cell.into(),
        })
    }
}

/// The keys and the values of objects' fields that are not null, as a map has them.
fn entries(objects: &StructArray) -> Result<(OffsetBuffer<i32>, Vec<ArrayRef>)> {
    let (mut lengths, mut keys, mut items) = (Vec::new(), Vec::new(), Vec::new());
    for object in values(objects) {
        let before = keys.len();
        for (key, item) in object.as_map().into_iter().flatten().filter(|(_, item)| !item.is_null()) {
            keys.push(key.to_string());
            items.push(item.clone());
        }
        lengths.push(keys.len() - before);
    }
    let items = tamis_io::arrow::build::Built::of_cells(&items.iter().collect::<Vec<_>>())?.array;
    Ok((OffsetBuffer::from_lengths(lengths), vec![Arc::new(StringArray::from(keys)), items]))
}
