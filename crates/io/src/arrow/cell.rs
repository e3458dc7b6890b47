//! Arrow cells as values.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type, UInt64Type};
use arrow_array::{Array, ArrayRef, LargeBinaryArray, LargeStringArray, StringArray, make_array};
use arrow_buffer::{BooleanBuffer, NullBuffer, OffsetBuffer, ScalarBuffer};
use arrow_schema::DataType;
use bytes::Bytes;
use tamis_core::{BigInt, Glance, Lazy, LazyStore, Map, Type, Value};

/// A column of the input; a lazy value's place is its row. A cell that no operator reads keeps its exact type on the
/// way to a Parquet file.
#[derive(Debug)]
pub struct Column {
    pub array: ArrayRef,
    cells: Cells,
    nulls: Option<NullBuffer>,
    cell_bytes: usize,
    /// The columns inside it at any depth, each followed by those inside that one.
    parts: Vec<Arc<Column>>,
    /// The text of integers, once it is asked for.
    digits: OnceLock<StringArray>,
    pub(super) type_number: OnceLock<Option<usize>>,
}

/// The array, widened to one of few types so that reading a cell needs no downcast.
#[derive(Debug)]
enum Cells {
    Bool(BooleanBuffer),
    Int(ScalarBuffer<i64>),
    Unsigned(ScalarBuffer<u64>),
    Float(ScalarBuffer<f64>),
    Text(StringArray),
    LargeText(LargeStringArray),
    Bytes(LargeBinaryArray),
    List(Offsets, Arc<Column>),
    Struct(Map, Vec<Arc<Column>>),
    Map(Offsets, [Arc<Column>; 2]),
    /// Whole ones read as integers, and others as floats unless that would lose a digit.
    Decimal,
    /// Times and dates, which read as their usual text.
    Shown,
}

#[derive(Debug)]
enum Offsets {
    Small(OffsetBuffer<i32>),
    Large(OffsetBuffer<i64>),
    Every(usize),
}

impl Offsets {
    fn of(&self, row: usize) -> Range<usize> {
        match self {
            Offsets::Small(offsets) => offsets[row] as usize..offsets[row + 1] as usize,
            Offsets::Large(offsets) => offsets[row] as usize..offsets[row + 1] as usize,
            Offsets::Every(length) => row * length..(row + 1) * length,
        }
    }
}

impl Cells {
    fn of(array: &dyn Array) -> Self {
        use DataType::*;
        let cast = |to: DataType| Cells::of(&arrow_cast::cast(array, &to).expect("a widening cast"));
        let list = |offsets, items: &ArrayRef| Cells::List(offsets, Column::new(items.clone()));
        match array.data_type() {
            Boolean => Cells::Bool(array.as_boolean().values().clone()),
            Int64 => Cells::Int(array.as_primitive::<Int64Type>().values().clone()),
            UInt64 => Cells::Unsigned(array.as_primitive::<UInt64Type>().values().clone()),
            integer if integer.is_integer() => cast(Int64),
            Float64 => Cells::Float(array.as_primitive::<Float64Type>().values().clone()),
            Float16 | Float32 => cast(Float64),
            Utf8 => Cells::Text(array.as_string().clone()),
            LargeUtf8 => Cells::LargeText(array.as_string().clone()),
            Utf8View => cast(LargeUtf8),
            LargeBinary => Cells::Bytes(array.as_binary().clone()),
            Binary | BinaryView | FixedSizeBinary(_) => cast(LargeBinary),
            List(_) => list(Offsets::Small(array.as_list().offsets().clone()), array.as_list::<i32>().values()),
            LargeList(_) => list(Offsets::Large(array.as_list().offsets().clone()), array.as_list::<i64>().values()),
            FixedSizeList(_, length) => list(Offsets::Every(*length as usize), array.as_fixed_size_list().values()),
            ListView(item) | LargeListView(item) => cast(LargeList(item.clone())),
            Dictionary(_, values) => cast((**values).clone()),
            Struct(fields) => {
                // As in a `dict`, the last column of a name wins.
                let places = fields.iter().enumerate().map(|(place, field)| (field.name(), Value::from(place)));
                let places: tamis_core::Map = places.collect();
                let column = |place: &Value| Column::new(array.as_struct().column(index(place)).clone());
                let columns = places.values().map(column).collect();
                Cells::Struct(places, columns)
            }
            Map(..) => {
                let map = array.as_map();
                let columns = [map.keys(), map.values()].map(|part| Column::new(part.clone()));
                Cells::Map(Offsets::Small(map.offsets().clone()), columns)
            }
            Decimal32(..) | Decimal64(..) | Decimal128(..) | Decimal256(..) => Cells::Decimal,
            _ => Cells::Shown,
        }
    }
}

/// Whether a slice of it costs no more than its own cells.
pub fn is_plain(array: &dyn Array) -> bool {
    array.data_type().is_primitive() || *array.data_type() == DataType::Utf8
}

pub fn index(place: &Value) -> usize {
    if let Value::Int(place) = place { *place as usize } else { unreachable!("places are numbers") }
}

impl Column {
    pub fn new(array: ArrayRef) -> Arc<Self> {
        let own = is_plain(&array).then(|| array.to_data().get_slice_memory_size().ok()).flatten();
        let cell_bytes = own.unwrap_or_else(|| array.get_buffer_memory_size()) / array.len().max(1);
        let (cells, nulls) = (Cells::of(&array), array.logical_nulls());
        let children = match &cells {
            Cells::List(_, items) => std::slice::from_ref(items),
            Cells::Struct(_, columns) => &columns[..],
            Cells::Map(_, columns) => columns,
            _ => &[],
        };
        let parts = children.iter().flat_map(|child| [child].into_iter().chain(&child.parts)).cloned().collect();
        Arc::new(Self { cells, nulls, cell_bytes, parts, digits: OnceLock::new(), type_number: OnceLock::new(), array })
    }

    /// Part 0 is the column itself, and the items of a list are its part 1.
    #[inline]
    pub fn part(self: &Arc<Self>, number: usize) -> &Arc<Self> {
        number.checked_sub(1).map_or(self, |number| &self.parts[number])
    }

    #[inline]
    pub fn is_null(&self, row: usize) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row))
    }

    /// The part and the row that hold the field `key` of an object.
    pub fn find(&self, row: usize, key: &str) -> Option<(usize, usize)> {
        let after = |columns: &[Arc<Self>]| 1 + columns.iter().map(|column| 1 + column.parts.len()).sum::<usize>();
        match &self.cells {
            _ if self.is_null(row) => None,
            Cells::Struct(names, columns) => Some((after(&columns[..names.place_of(key)?]), row)),
            Cells::Map(offsets, columns) => {
                let entry =
                    offsets.of(row).rfind(|&entry| columns[0].cell(entry).as_text().is_some_and(|it| it == key))?;
                Some((after(&columns[..1]), entry))
            }
            _ => None,
        }
    }

    /// Whether all its rows have their fields in the same parts.
    pub fn is_struct(&self) -> bool {
        matches!(self.cells, Cells::Struct(..))
    }

    /// The rows of a list's items.
    #[inline]
    pub fn items(&self, row: usize) -> Option<Range<usize>> {
        let Cells::List(offsets, _) = &self.cells else { return None };
        (!self.is_null(row)).then(|| offsets.of(row))
    }

    /// The type and the text form of a string or an integer.
    #[inline]
    pub fn plain(&self, row: usize) -> Option<(Type, &str)> {
        let digits = || arrow_cast::cast(&self.array, &DataType::Utf8).expect("integers have text").as_string().clone();
        match &self.cells {
            _ if self.is_null(row) => None,
            Cells::Text(cells) => Some((Type::Str, cells.value(row))),
            Cells::LargeText(cells) => Some((Type::Str, cells.value(row))),
            Cells::Int(_) => Some((Type::Int, self.digits.get_or_init(digits).value(row))),
            _ => None,
        }
    }

    #[inline(always)]
    pub fn glance(&self, row: usize) -> Glance<'_> {
        match &self.cells {
            _ if self.is_null(row) => Glance::Null,
            Cells::Bool(flags) => Glance::Bool(flags.value(row)),
            Cells::Int(numbers) => Glance::Int(numbers[row]),
            Cells::Float(numbers) => Glance::Float(numbers[row]),
            Cells::Text(cells) => Glance::Text(cells.value(row)),
            Cells::LargeText(cells) => Glance::Text(cells.value(row)),
            _ => Glance::Unknown,
        }
    }

    fn shown(&self, row: usize) -> String {
        arrow_cast::display::array_value_to_string(&self.array, row).unwrap_or_else(|error| error.to_string())
    }

    fn decimal(&self, row: usize) -> Value {
        let text = self.shown(row);
        let digits = text.trim_matches(['-', '0', '.']).bytes().filter(u8::is_ascii_digit).count();
        let float = || text.parse().ok().filter(|_| digits <= f64::DIGITS as usize).map(Value::Float);
        text.parse::<BigInt>().ok().map(Value::from).or_else(float).unwrap_or_else(|| text.into())
    }

    /// Lazy, unless it is null, a boolean or an `Int`.
    #[inline]
    pub fn cell(self: &Arc<Self>, row: usize) -> Value {
        match &self.cells {
            _ if self.is_null(row) => Value::Null,
            Cells::Bool(flags) => Value::Bool(flags.value(row)),
            Cells::Int(numbers) => Value::Int(numbers[row]),
            Cells::Unsigned(numbers) if numbers[row] <= i64::MAX as u64 => Value::Int(numbers[row] as i64),
            _ => Value::Lazy(Lazy { store: self.clone(), place: row as u64 }),
        }
    }
}

impl LazyStore for Column {
    fn value(&self, lazy: &Lazy) -> Value {
        let row = lazy.place as usize;
        match &self.cells {
            Cells::Bool(_) | Cells::Int(_) => unreachable!("never lazy"),
            Cells::Unsigned(numbers) => BigInt::from(numbers[row]).into(),
            Cells::Float(numbers) => Value::Float(numbers[row]),
            Cells::Text(_) | Cells::LargeText(_) | Cells::Shown => self.text(lazy).into(),
            Cells::Decimal => self.decimal(row),
            Cells::Bytes(cells) => Bytes::copy_from_slice(cells.value(row)).into(),
            Cells::List(offsets, items) => offsets.of(row).map(|item| items.cell(item)).collect(),
            Cells::Struct(names, columns) => {
                let cells = columns.iter().map(|column| column.cell(row));
                Map::from_distinct(names.keys().cloned().zip(cells).collect()).into()
            }
            Cells::Map(offsets, [keys, values]) => {
                let entry = |entry| (keys.cell(entry).resolved().into_owned(), values.cell(entry));
                offsets.of(row).map(entry).collect::<Map>().into()
            }
        }
    }

    fn type_of(&self, row: u64) -> Type {
        match self.cells {
            Cells::Bool(_) => Type::Bool,
            Cells::Int(_) | Cells::Unsigned(_) => Type::Int,
            Cells::Float(_) => Type::Float,
            Cells::Text(_) | Cells::LargeText(_) | Cells::Shown => Type::Str,
            Cells::Decimal => self.decimal(row as usize).type_of(),
            Cells::Bytes(_) => Type::Bytes,
            Cells::List(..) => Type::List,
            Cells::Struct(..) | Cells::Map(..) => Type::Map,
        }
    }

    fn size(&self, _: u64) -> usize {
        self.cell_bytes
    }

    fn field(&self, lazy: &Lazy, key: &str) -> Option<Value> {
        match &self.cells {
            Cells::Struct(names, columns) => Some(columns[names.place_of(key)?].cell(lazy.place as usize)),
            Cells::Map(..) => self.value(lazy).as_map()?.get(key).cloned(),
            _ => None,
        }
    }

    fn text(&self, lazy: &Lazy) -> Option<Cow<'_, str>> {
        let row = lazy.place as usize;
        Some(match &self.cells {
            Cells::Text(cells) => cells.value(row).into(),
            Cells::LargeText(cells) => cells.value(row).into(),
            Cells::Shown => self.shown(row).into(),
            Cells::Decimal => self.decimal(row).as_str()?.to_owned().into(),
            _ => return None,
        })
    }

    fn length(&self, lazy: &Lazy) -> Option<usize> {
        match &self.cells {
            Cells::List(offsets, _) => Some(offsets.of(lazy.place as usize).len()),
            Cells::Struct(names, _) => Some(names.len()),
            _ => self.text(lazy).map(|text| text.chars().count()).or_else(|| self.value(lazy).length()),
        }
    }

    fn is_truthy(&self, lazy: &Lazy) -> bool {
        match &self.cells {
            Cells::List(..) | Cells::Struct(..) => self.length(lazy) != Some(0),
            _ => self.text(lazy).map_or_else(|| self.value(lazy).is_truthy(), |text| !text.is_empty()),
        }
    }
}

/// Every cell of `array`, with nothing lazy in it.
pub fn values(array: &dyn Array) -> Vec<Value> {
    let column = Column::new(make_array(array.to_data()));
    (0..array.len()).map(|row| column.cell(row).resolved().into_owned()).collect()
}
