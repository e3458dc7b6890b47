//! The one column type that holds all of a column's values, and the conversion of arrays to it.

use std::borrow::Cow;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Int64Type, UInt64Type};
use arrow_array::{Array, ArrayRef, ListArray, StringArray, StructArray, new_null_array};
use arrow_buffer::OffsetBuffer;
use arrow_cast::cast;
use arrow_schema::{ArrowError, DataType, Field, Fields};
use indexmap::IndexMap;
use tamis_core::Value;

use super::cell;

/// Objects with more different keys than this are free-form, and a column for each key would mostly hold nulls.
pub const MAX_STRUCT_LEAVES: usize = 256;

#[derive(Clone, Debug, Default)]
pub enum Kind {
    #[default]
    Null,
    Bool,
    /// The least and the greatest, taking in zero.
    Int(i128, i128),
    Float,
    Bytes,
    /// Also holds values of clashing types, as JSON.
    Text,
    List(Box<Shape>),
    Struct(IndexMap<String, Shape>),
}

#[derive(Clone, Debug)]
pub struct Shape {
    pub kind: Kind,
    /// The usual type for `kind`, or the type that all cells had in their input.
    pub data_type: DataType,
}

/// Text as it is, and anything else as JSON.
#[inline]
pub fn text(value: &Value) -> Cow<'_, str> {
    let json = || tamis_json::to_string(value, &tamis_json::Style::COMPACT).unwrap_or_else(|_| value.to_string());
    value.as_text().unwrap_or_else(|| json().into())
}

pub fn fits_float(number: impl Into<i128>) -> bool {
    number.into().unsigned_abs() <= 1 << f64::MANTISSA_DIGITS
}

impl Kind {
    /// For numbers that each fit in 64 bits, signed or not.
    pub fn integers(numbers: impl Iterator<Item: Into<i128>>) -> Self {
        let (least, most) = numbers.map(Into::into).fold((0, 0), |(least, most), it| (it.min(least), it.max(most)));
        if least < 0 && most > i64::MAX.into() { Kind::Text } else { Kind::Int(least, most) }
    }
}

impl From<Kind> for Shape {
    fn from(kind: Kind) -> Self {
        let field = |(name, shape): (&String, &Shape)| Field::new(name, shape.data_type.clone(), true);
        let data_type = match &kind {
            Kind::Null => DataType::Null,
            Kind::Bool => DataType::Boolean,
            Kind::Int(_, most) if *most > i64::MAX.into() => DataType::UInt64,
            Kind::Int(..) => DataType::Int64,
            Kind::Float => DataType::Float64,
            Kind::Bytes => DataType::Binary,
            Kind::List(item) => DataType::new_list(item.data_type.clone(), true),
            // Parquet has no struct without fields, so those are `{}` as text.
            Kind::Struct(fields) if !fields.is_empty() => DataType::Struct(fields.iter().map(field).collect()),
            Kind::Text | Kind::Struct(_) => DataType::Utf8,
        };
        Self { kind, data_type }
    }
}

impl Default for Shape {
    fn default() -> Self {
        Kind::Null.into()
    }
}

/// The same cells without a dictionary, and as a plain list if they are lists.
fn plain(array: &ArrayRef) -> Result<ArrayRef, ArrowError> {
    use DataType::*;
    match array.data_type() {
        Dictionary(_, values) => plain(&cast(array, values)?),
        LargeList(item) | FixedSizeList(item, _) | ListView(item) | LargeListView(item) => {
            cast(array, &List(item.clone()))
        }
        _ => Ok(array.clone()),
    }
}

impl Shape {
    /// The shape of an array from Arrow input.
    pub fn of(array: &ArrayRef) -> Result<Self, ArrowError> {
        use DataType::*;
        let (data_type, array) = (array.data_type().clone(), plain(array)?);
        let kind = match array.data_type() {
            Null => Kind::Null,
            Boolean => Kind::Bool,
            UInt64 => Kind::integers(array.as_primitive::<UInt64Type>().iter().flatten()),
            integer if integer.is_integer() => {
                Kind::integers(cast(&array, &Int64)?.as_primitive::<Int64Type>().iter().flatten())
            }
            Float16 | Float32 | Float64 => Kind::Float,
            Binary | LargeBinary | BinaryView | FixedSizeBinary(_) => Kind::Bytes,
            List(_) => Kind::List(Self::of(array.as_list::<i32>().values())?.into()),
            Struct(fields) => {
                let columns = fields.iter().zip(array.as_struct().columns());
                let shapes = columns.map(|(field, column)| Ok((field.name().clone(), Self::of(column)?)));
                Kind::Struct(shapes.collect::<Result<_, ArrowError>>()?)
            }
            _ => Kind::Text,
        };
        Ok(Self { kind, data_type })
    }

    pub fn leaves(&self) -> usize {
        match &self.kind {
            Kind::List(item) => item.leaves(),
            Kind::Struct(fields) => fields.values().map(Shape::leaves).sum(),
            _ => 1,
        }
    }

    /// Widens the shape to hold the values of `other` too.
    pub fn admit(&mut self, other: Shape) {
        let Shape { kind, data_type } = std::mem::take(self);
        let common = (data_type == other.data_type).then(|| data_type.clone());
        let list = |mut item: Shape, other| {
            item.admit(other);
            Kind::List(item.into())
        };
        let kind = match (kind, other.kind) {
            (Kind::Null, kind) => return *self = Shape { kind, ..other },
            (kind, Kind::Null) => return *self = Shape { kind, data_type },
            (Kind::List(item), Kind::List(other)) => list(*item, *other),
            // Single values among lists become lists of one.
            (Kind::List(item), kind) => list(*item, Shape { kind, ..other }),
            (kind, Kind::List(other)) => list(Shape { kind, data_type }, *other),
            (Kind::Struct(mut fields), Kind::Struct(others)) => {
                others.into_iter().for_each(|(name, other)| fields.entry(name).or_default().admit(other));
                let leaves: usize = fields.values().map(Shape::leaves).sum();
                if leaves > MAX_STRUCT_LEAVES && common.is_none() { Kind::Text } else { Kind::Struct(fields) }
            }
            (Kind::Bool, Kind::Bool) => Kind::Bool,
            (Kind::Bytes, Kind::Bytes) => Kind::Bytes,
            (Kind::Int(a, b), Kind::Int(c, d)) => Kind::integers([a, b, c, d].into_iter()),
            (Kind::Float, Kind::Float) => Kind::Float,
            (Kind::Float, Kind::Int(a, b)) | (Kind::Int(a, b), Kind::Float) if fits_float(a) && fits_float(b) => {
                Kind::Float
            }
            _ => Kind::Text,
        };
        *self = match common {
            Some(data_type) => Shape { kind, data_type },
            None => kind.into(),
        };
    }

    /// `array`, whose shape was admitted, in this shape's type.
    pub fn convert(&self, array: &ArrayRef) -> Result<ArrayRef, ArrowError> {
        if *array.data_type() == self.data_type {
            return Ok(array.clone());
        }
        let (array, nulls) = (plain(array)?, array.logical_nulls());
        if nulls.as_ref().map_or(0, |nulls| nulls.null_count()) == array.len() {
            return Ok(new_null_array(&self.data_type, array.len()));
        }
        Ok(match (&self.kind, &self.data_type) {
            (Kind::List(item), DataType::List(field)) => {
                let (offsets, items) = match array.as_list_opt() {
                    Some(list) => (list.offsets().clone(), list.values()),
                    None => (OffsetBuffer::from_repeated_length(1, array.len()), &array),
                };
                Arc::new(ListArray::try_new(field.clone(), offsets, item.convert(items)?, nulls)?)
            }
            (Kind::Struct(shapes), DataType::Struct(fields)) => {
                let column = |(name, shape): (&String, &Shape)| match array
                    .as_struct_opt()
                    .and_then(|array| array.column_by_name(name))
                {
                    Some(column) => shape.convert(column),
                    None => Ok(new_null_array(&shape.data_type, array.len())),
                };
                let columns = shapes.iter().map(column).collect::<Result<_, _>>()?;
                Arc::new(StructArray::try_new(Fields::clone(fields), columns, nulls)?)
            }
            (Kind::Text, _) => {
                let is_struct = array.as_struct_opt().is_some();
                let cells = cell::values(&array).into_iter().map(|cell| Some(cell).filter(|cell| !cell.is_null()));
                let cells = cells.map(|cell| cell.map(|cell| if is_struct { without_nulls(&cell) } else { cell }));
                Arc::new(cells.map(|cell| Some(text(&cell?).into_owned())).collect::<StringArray>())
            }
            _ => cast(&array, &self.data_type)?,
        })
    }
}

/// Most nulls in a struct stand for the keys of other rows.
fn without_nulls(value: &Value) -> Value {
    match value.parsed().into_owned() {
        Value::Map(map) => {
            let present = map.iter().filter(|(_, value)| !value.is_null());
            present.map(|(key, value)| (key.clone(), without_nulls(value))).collect::<tamis_core::Map>().into()
        }
        Value::List(items) => items.iter().map(without_nulls).collect(),
        scalar => scalar,
    }
}
