//! Values to Arrow columns. Each lazy value is parsed once, one level at a time.

use std::any::Any;
use std::borrow::Cow;
use std::sync::Arc;

use arrow_array::builder::{BinaryBuilder, StringBuilder};
use arrow_array::{
    Array, ArrayRef, BooleanArray, Float64Array, Int64Array, ListArray, NullArray, StructArray, UInt64Array,
    new_null_array,
};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::{DataType, Field};
use indexmap::{IndexMap, IndexSet};
use tamis_core::{ABSENT, Result, Str, Type, Value};

use super::kept::column_of;
use super::packed::gather;
use super::shape::{Kind, MAX_STRUCT_LEAVES, Shape, fits_float, text};
use crate::parquet::read::Rows;

/// What lies deeper is JSON text, since readers of Parquet limit the depth of a schema.
const MAX_DEPTH: usize = 24;
/// For the cells of a new column.
const FIRST_ROOM: usize = 64;

pub struct Built {
    pub array: ArrayRef,
    pub shape: Shape,
    /// Whether it holds objects that were taken apart, as records are, perhaps in lists.
    pub holds_records: bool,
}

impl Built {
    fn new(array: impl Array + 'static, kind: Kind) -> Self {
        let shape = Shape { kind, data_type: array.data_type().clone() };
        Self { array: Arc::new(array), shape, holds_records: false }
    }

    pub fn of_input(array: ArrayRef) -> Option<Self> {
        Some(Self { shape: Shape::of(&array).ok()?, array, holds_records: false })
    }

    pub fn of_cells(cells: &[&Value]) -> Result<Self> {
        build(cells, 0)
    }

    pub fn of_constant(value: &Value, rows: usize) -> Result<Self> {
        build(&vec![value; rows], 0)
    }

    /// The cells that these records of a sheet have in `column`, which hold about so many bytes.
    pub fn of_column(column: &tamis_core::Column, records: &[u64], bytes: usize) -> Result<Self> {
        // Cells from Arrow keep their own type.
        if !(&*column.store as &dyn Any).is::<Rows>()
            && let Some(built) = only_texts(column, records, bytes)
        {
            return Ok(built);
        }
        let cells: Vec<_> = records.iter().map(|&record| column.cell(record)).collect();
        build(&cells.iter().collect::<Vec<_>>(), 0)
    }
}

/// The fields of a row of objects, by column.
#[derive(Default)]
pub struct Spread<'a> {
    names: IndexSet<Str, foldhash::fast::RandomState>,
    /// Each ends with its last value.
    columns: Vec<Vec<&'a Value>>,
    pub rows: usize,
}

impl<'a> Spread<'a> {
    pub fn width(&self) -> usize {
        self.columns.len()
    }

    /// Returns false if two keys, such as `1` and `"1"`, name one column.
    pub fn add(&mut self, row: &'a Value) -> bool {
        let (mut next, mut distinct) = (0, true);
        for (key, value) in row.as_map().into_iter().flatten() {
            let place = match (self.names.get_index(next), key) {
                // Most rows have their keys in the same order.
                (Some(expected), Value::Str(key)) if expected == key => next,
                (_, Value::Str(key)) if let Some(place) = self.names.get_index_of(key) => place,
                _ => self.names.insert_full(text(key).into()).0,
            };
            if place == self.columns.len() {
                self.columns.push(Vec::with_capacity(FIRST_ROOM));
            }
            let column = &mut self.columns[place];
            if column.len() != self.rows {
                distinct &= column.len() < self.rows;
                column.resize(self.rows, &Value::Null);
            }
            column.push(value);
            next = place + 1;
        }
        self.rows += 1;
        distinct
    }

    pub fn build(self, depth: usize) -> impl Iterator<Item = Result<(String, Built)>> {
        self.names.into_iter().zip(self.columns).map(move |(name, mut cells)| {
            cells.resize(self.rows, &Value::Null);
            Ok((name.into(), build(&cells, depth)?))
        })
    }
}

/// The cells as one array of their own type, if they all come from Arrow columns of one type.
fn copy_input(cells: &[&Value]) -> Option<ArrayRef> {
    let (mut arrays, mut places): (Vec<&dyn Array>, _) = (Vec::new(), Vec::new());
    for cell in cells {
        if cell.is_null() {
            places.push(None);
            continue;
        }
        let Value::Lazy(lazy) = cell else { return None };
        let array = &*column_of(lazy)?.array;
        if arrays.last().is_none_or(|last| !std::ptr::addr_eq(*last, array)) {
            arrays.push(array);
        }
        places.push(Some((arrays.len() - 1, lazy.place as usize)));
    }
    if let [array] = arrays[..] {
        let rows: UInt64Array = places.iter().map(|place| place.map(|(_, row)| row as u64)).collect();
        return arrow_select::take::take(array, &rows, None).ok();
    }
    let absent = new_null_array(arrays.first()?.data_type(), 1);
    let places: Vec<_> = places.into_iter().map(|place| place.unwrap_or((arrays.len(), 0))).collect();
    arrays.push(&absent);
    // Several dictionaries together may have more values than their keys can count.
    arrow_select::interleave::interleave(&arrays, &places).ok().or_else(|| gather(&arrays, &places))
}

fn nulls(cells: &[&Value]) -> Option<NullBuffer> {
    let present = arrow_buffer::BooleanBuffer::collect_bool(cells.len(), |row| !cells[row].is_null());
    Some(NullBuffer::new(present)).filter(|nulls| nulls.null_count() > 0)
}

const fn bit(of: Type) -> u16 {
    1 << of as u16
}

fn build(cells: &[&Value], depth: usize) -> Result<Built> {
    const LISTS: u16 = bit(Type::List) | bit(Type::Tuple) | bit(Type::Set);
    const NUMBERS: u16 = bit(Type::Int) | bit(Type::Float);
    if let Some(built) = copy_input(cells).and_then(Built::of_input) {
        return Ok(built);
    }
    let types = cells.iter().fold(0, |types, cell| types | bit(cell.type_of())) & !bit(Type::Null);
    let typed = match types {
        0 => Some(Built::new(NullArray::new(cells.len()), Kind::Null)),
        _ if types & (bit(Type::Object) | bit(Type::Media)) != 0 => {
            let plain = cells.iter().map(|cell| plain(cell)).collect::<Result<Vec<_>>>()?;
            Some(build(&plain.iter().collect::<Vec<_>>(), depth)?)
        }
        _ if types == bit(Type::Bool) => {
            let flags = cells.iter().map(|cell| cell.is_truthy()).collect();
            Some(Built::new(BooleanArray::new(flags, nulls(cells)), Kind::Bool))
        }
        _ if types == bit(Type::Bytes) => Some(bytes(cells)),
        _ if types == bit(Type::Int) => integers(cells),
        _ if types & !NUMBERS == 0 => floats(cells),
        _ if depth >= MAX_DEPTH => None,
        _ if types & LISTS != 0 => Some(lists(cells, depth + 1)?),
        _ if types == bit(Type::Map) => objects(cells, depth + 1)?,
        _ => None,
    };
    Ok(typed.unwrap_or_else(|| texts(cells, Kind::Text)))
}

/// The data that a value from Python stands for, or else its text.
fn plain(cell: &Value) -> Result<Value> {
    let contents = if let Value::Object(object) = cell { object.contents().transpose()? } else { None };
    Ok(match contents.unwrap_or_else(|| cell.clone()) {
        opaque @ (Value::Object(_) | Value::Media(_)) => opaque.to_string().into(),
        data => data,
    })
}

fn texts(cells: &[&Value], kind: Kind) -> Built {
    let texts: Vec<_> = cells.iter().map(|cell| (!cell.is_null()).then(|| text(cell))).collect();
    let mut column = StringBuilder::with_capacity(cells.len(), texts.iter().flatten().map(|text| text.len()).sum());
    column.extend(texts);
    Built::new(column.finish(), kind)
}

/// Copies text straight from its store. `None` unless there is some, and nothing else but nulls.
fn only_texts(column: &tamis_core::Column, records: &[u64], bytes: usize) -> Option<Built> {
    let mut texts = StringBuilder::with_capacity(records.len(), bytes);
    for &record in records {
        let place = Some(column.places[record as usize]).filter(|&place| place != ABSENT);
        match place.and_then(|place| column.store.plain(place)) {
            Some((Type::Str, text)) => texts.append_value(text),
            _ => match column.cell(record) {
                Value::Null => texts.append_null(),
                cell => texts.append_value(cell.as_text()?),
            },
        }
    }
    let texts = texts.finish();
    (texts.null_count() < texts.len()).then(|| Built::new(texts, Kind::Text))
}

fn bytes(cells: &[&Value]) -> Built {
    let mut column = BinaryBuilder::with_capacity(cells.len(), cells.iter().map(|cell| cell.size()).sum());
    for cell in cells {
        match &*cell.parsed() {
            Value::Bytes(bytes) => column.append_value(&**bytes),
            _ => column.append_null(),
        }
    }
    Built::new(column.finish(), Kind::Bytes)
}

/// `None` if no type of 64 bits holds them all.
fn integers(cells: &[&Value]) -> Option<Built> {
    let number = |cell: &&Value| match &*cell.parsed() {
        Value::Int(number) => Some(i128::from(*number)),
        Value::BigInt(number) => u64::try_from(&**number).ok().map(i128::from),
        _ => Some(0),
    };
    let numbers: Vec<_> = cells.iter().map(number).collect::<Option<_>>()?;
    let Shape { kind, data_type } = Kind::integers(numbers.iter().copied()).into();
    let (numbers, nulls) = (numbers.into_iter(), nulls(cells));
    match data_type {
        DataType::Int64 => Some(Built::new(Int64Array::new(numbers.map(|it| it as i64).collect(), nulls), kind)),
        DataType::UInt64 => Some(Built::new(UInt64Array::new(numbers.map(|it| it as u64).collect(), nulls), kind)),
        _ => None,
    }
}

/// `None` if one of them would not stay exact.
fn floats(cells: &[&Value]) -> Option<Built> {
    let number = |cell: &&Value| match cell {
        Value::Null => Some(0.0),
        Value::Int(number) if !fits_float(*number) => None,
        _ => cell.as_f64(),
    };
    let numbers: Vec<_> = cells.iter().map(number).collect::<Option<_>>()?;
    Some(Built::new(Float64Array::new(numbers.into(), nulls(cells)), Kind::Float))
}

fn lists(cells: &[&Value], depth: usize) -> Result<Built> {
    let (mut items, mut offsets) = (Vec::new(), vec![0]);
    for &cell in cells {
        match cell {
            // Reading from a disk may fail.
            Value::Lazy(_) | Value::Set(_)
                if tamis_json::raw(cell).is_none()
                    && let Some(elements) = cell.elements() =>
            {
                elements.into_iter().try_for_each(|item| item.map(|item| items.push(Cow::Owned(item))))?;
            }
            Value::Lazy(_) if cell.type_of() == Type::List => {
                let Value::List(parsed) = cell.parsed().into_owned() else { unreachable!("its type is list") };
                items.extend(Arc::unwrap_or_clone(parsed).into_iter().map(Cow::Owned));
            }
            _ => items.extend(cell.items().iter().map(Cow::Borrowed)),
        }
        offsets.push(items.len() as i32);
    }
    let Built { array, shape, holds_records } = build(&items.iter().map(|item| &**item).collect::<Vec<_>>(), depth)?;
    let field = Field::new_list_field(shape.data_type.clone(), true).into();
    let array = ListArray::new(field, OffsetBuffer::new(offsets.into()), array, nulls(cells));
    Ok(Built { holds_records, ..Built::new(array, Kind::List(shape.into())) })
}

/// `None` if they are too free in form for a struct.
fn objects(cells: &[&Value], depth: usize) -> Result<Option<Built>> {
    let (maps, mut spread) = (cells.iter().map(|cell| cell.parsed()).collect::<Vec<_>>(), Spread::default());
    if !maps.iter().all(|map| spread.add(map) && spread.width() <= MAX_STRUCT_LEAVES) {
        return Ok(None);
    }
    let (mut shapes, mut columns, mut leaves) = (IndexMap::new(), Vec::new(), 0);
    for column in spread.build(depth) {
        let (name, Built { array, shape, .. }) = column?;
        leaves += shape.leaves();
        if leaves > MAX_STRUCT_LEAVES {
            return Ok(None);
        }
        shapes.insert(name, shape);
        columns.push(array);
    }
    Ok(Some(match Shape::from(Kind::Struct(shapes)) {
        Shape { kind, data_type: DataType::Struct(fields) } => {
            Built { holds_records: true, ..Built::new(StructArray::new(fields, columns, nulls(cells)), kind) }
        }
        without_fields => texts(cells, without_fields.kind),
    }))
}
