//! Finds one column type that holds all of a column's values, and builds such a column.

use std::borrow::Cow;
use std::sync::Arc;

use arrow_array::{
    ArrayRef, BinaryArray, BooleanArray, Float64Array, Int64Array, ListArray, NullArray, StringArray, StructArray,
};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::Field;
use indexmap::IndexMap;
use tamis_core::{Map, Value};

/// Objects with more different keys than this are free-form, and a column for each key would mostly hold nulls.
const MAX_STRUCT_LEAVES: usize = 256;

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Shape {
    #[default]
    Null,
    Bool,
    /// `fits_float` says that none of the integers would be rounded as a float.
    Int {
        fits_float: bool,
    },
    Float,
    Bytes,
    /// Also holds values of clashing types, as JSON.
    Text,
    List(Box<Shape>),
    Struct(IndexMap<String, Shape>),
}

/// Text as it is, and anything else as JSON.
pub fn text(value: &Value) -> Cow<'_, str> {
    let json = || tamis_json::to_string(value, &tamis_json::Style::COMPACT).unwrap_or_else(|_| value.to_string());
    value.as_text().unwrap_or_else(|| json().into())
}

/// The field of the column `name`, whose key need not be text.
pub fn field<'a>(map: &'a Map, name: &str) -> Option<&'a Value> {
    map.get(name).or_else(|| map.iter().find(|(key, _)| text(key) == name).map(|(_, value)| value))
}

impl Shape {
    /// Widens the shape to hold `value` too.
    pub fn admit(&mut self, value: &Value) {
        let value = value.parsed();
        match (&mut *self, &*value) {
            (_, Value::Null) => {}
            (Shape::List(item), _) => value.items().iter().for_each(|value| item.admit(value)),
            // Single values among lists become lists of one.
            (_, Value::List(_) | Value::Tuple(_)) => {
                *self = Shape::List(Box::new(std::mem::take(self)));
                self.admit(&value);
            }
            (Shape::Null, Value::Map(_)) => {
                *self = Shape::Struct(IndexMap::new());
                self.admit(&value);
            }
            (Shape::Struct(fields), Value::Map(map)) => {
                map.iter().for_each(|(key, value)| fields.entry(text(key).into_owned()).or_default().admit(value));
                if self.leaves() > MAX_STRUCT_LEAVES {
                    *self = Shape::Text;
                }
            }
            (Shape::Null | Shape::Bool, Value::Bool(_)) => *self = Shape::Bool,
            (Shape::Null | Shape::Bytes, Value::Bytes(_)) => *self = Shape::Bytes,
            (Shape::Null, &Value::Int(number)) => *self = Shape::Int { fits_float: fits_float(number) },
            (Shape::Int { fits_float: all }, &Value::Int(number)) => *all &= fits_float(number),
            (Shape::Null | Shape::Float | Shape::Int { fits_float: true }, Value::Float(_)) => *self = Shape::Float,
            (Shape::Float, &Value::Int(number)) if fits_float(number) => {}
            _ => *self = Shape::Text,
        }
    }

    fn leaves(&self) -> usize {
        match self {
            Shape::List(item) => item.leaves(),
            Shape::Struct(fields) => fields.values().map(Shape::leaves).sum(),
            _ => 1,
        }
    }

    /// A column of `values`, all of which were admitted and none of which is lazy.
    pub fn build(&self, values: &[&Value]) -> ArrayRef {
        let present = || values.iter().map(|value| (!matches!(value, Value::Null)).then_some(*value));
        let nulls = || Some(NullBuffer::from_iter(present().map(|value| value.is_some())));
        macro_rules! scalars {
            ($array:ty, $pattern:pat => $cell:expr) => {
                Arc::new(
                    values
                        .iter()
                        .map(|value| if let $pattern = value { Some($cell) } else { None })
                        .collect::<$array>(),
                )
            };
        }
        match self {
            Shape::Null => Arc::new(NullArray::new(values.len())),
            Shape::Bool => scalars!(BooleanArray, Value::Bool(flag) => *flag),
            Shape::Int { .. } => scalars!(Int64Array, Value::Int(number) => *number),
            Shape::Bytes => scalars!(BinaryArray, Value::Bytes(bytes) => &bytes[..]),
            Shape::Float => Arc::new(values.iter().map(|value| value.as_f64()).collect::<Float64Array>()),
            Shape::List(item) => {
                let items = item.build(&values.iter().flat_map(|value| value.items()).collect::<Vec<_>>());
                let offsets = OffsetBuffer::from_lengths(values.iter().map(|value| value.items().len()));
                let field = Field::new_list_field(items.data_type().clone(), true);
                Arc::new(ListArray::new(field.into(), offsets, items, nulls()))
            }
            // Parquet has no struct without fields.
            Shape::Struct(fields) if !fields.is_empty() => {
                let column = |(key, shape): (&String, &Shape)| {
                    let cells = values.iter().map(|value| value.as_map().and_then(|map| field(map, key)));
                    let column = shape.build(&cells.map(|cell| cell.unwrap_or(&Value::Null)).collect::<Vec<_>>());
                    (Field::new(key, column.data_type().clone(), true), column)
                };
                let (fields, columns): (Vec<_>, Vec<_>) = fields.iter().map(column).unzip();
                Arc::new(StructArray::new(fields.into(), columns, nulls()))
            }
            Shape::Text | Shape::Struct(_) => Arc::new(present().map(|value| value.map(text)).collect::<StringArray>()),
        }
    }
}

fn fits_float(number: i64) -> bool {
    number.unsigned_abs() <= 1 << f64::MANTISSA_DIGITS
}
