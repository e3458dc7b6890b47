//! One Arrow cell as bytes, and an array of many such cells.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, GenericListViewArray, OffsetSizeTrait, make_array};
use arrow_array::{downcast_dictionary_array, downcast_primitive_array};
use arrow_buffer::{ArrowNativeType, BooleanBuffer, Buffer, MutableBuffer, NullBufferBuilder, ToByteSlice};
use arrow_data::ArrayData;
use arrow_schema::DataType::{self, *};
use arrow_schema::{Field, FieldRef};

/// The same type without dictionaries and views. `None` if its cells cannot be packed.
pub fn plain(data_type: &DataType) -> Option<DataType> {
    let field = |field: &FieldRef| Some(Arc::new(Field::clone(field).with_data_type(plain(field.data_type())?)));
    Some(match data_type {
        Union(..) | RunEndEncoded(..) => return None,
        Dictionary(_, values) => plain(values)?,
        Utf8View => LargeUtf8,
        BinaryView => LargeBinary,
        List(item) | ListView(item) => List(field(item)?),
        LargeList(item) | LargeListView(item) => LargeList(field(item)?),
        FixedSizeList(item, length) => FixedSizeList(field(item)?, *length),
        Map(entry, is_sorted) => Map(field(entry)?, *is_sorted),
        Struct(fields) => Struct(fields.iter().map(field).collect::<Option<_>>()?),
        other => other.clone(),
    })
}

/// Seven bits to a byte, lowest first. A cell starts with 0 if it is null, and otherwise with 1 more than its length.
fn put_head(out: &mut Vec<u8>, length: usize) {
    let mut head = length + 1;
    while head >= 0x80 {
        out.push(head as u8 | 0x80);
        head >>= 7;
    }
    out.push(head as u8);
}

fn take_head(bytes: &mut &[u8]) -> Option<usize> {
    let last = bytes.iter().position(|byte| *byte < 0x80).expect("packed so");
    take(bytes, last + 1).iter().rfold(0usize, |head, byte| head << 7 | usize::from(byte & 0x7f)).checked_sub(1)
}

fn take<'a>(bytes: &mut &'a [u8], length: usize) -> &'a [u8] {
    bytes.split_off(..length).expect("packed so")
}

fn between<O: OffsetSizeTrait>(offsets: &[O], row: usize) -> Range<usize> {
    offsets[row].as_usize()..offsets[row + 1].as_usize()
}

fn viewed<O: OffsetSizeTrait>(lists: &GenericListViewArray<O>, row: usize) -> (&dyn Array, Range<usize>) {
    let start = lists.value_offset(row).as_usize();
    (lists.values(), start..start + lists.value_size(row).as_usize())
}

/// For a type that has a [`plain`] one.
pub fn pack(array: &dyn Array, row: usize, out: &mut Vec<u8>) {
    let mut sized = |bytes: &[u8]| {
        put_head(out, bytes.len());
        out.extend_from_slice(bytes);
    };
    let (items, rows): (&dyn Array, _) = match array.data_type() {
        Null => return out.push(0),
        _ if array.is_null(row) => return out.push(0),
        Boolean => return sized(&[array.as_boolean().value(row).into()]),
        Utf8 => return sized(array.as_string::<i32>().value(row).as_bytes()),
        LargeUtf8 => return sized(array.as_string::<i64>().value(row).as_bytes()),
        Utf8View => return sized(array.as_string_view().value(row).as_bytes()),
        Binary => return sized(array.as_binary::<i32>().value(row)),
        LargeBinary => return sized(array.as_binary::<i64>().value(row)),
        BinaryView => return sized(array.as_binary_view().value(row)),
        FixedSizeBinary(_) => return sized(array.as_fixed_size_binary().value(row)),
        List(_) => (array.as_list::<i32>().values(), between(array.as_list::<i32>().offsets(), row)),
        LargeList(_) => (array.as_list::<i64>().values(), between(array.as_list::<i64>().offsets(), row)),
        ListView(_) => viewed(array.as_list_view::<i32>(), row),
        LargeListView(_) => viewed(array.as_list_view::<i64>(), row),
        FixedSizeList(_, length) => {
            (array.as_fixed_size_list().values(), row * length.as_usize()..(row + 1) * length.as_usize())
        }
        Map(..) => (array.as_map().entries(), between(array.as_map().offsets(), row)),
        Struct(_) => {
            put_head(out, 0);
            return array.as_struct().columns().iter().for_each(|column| pack(column.as_ref(), row, out));
        }
        Dictionary(..) => downcast_dictionary_array!(
            array => return pack(array.values().as_ref(), array.keys().value(row).as_usize(), out),
            _ => unreachable!("it is a dictionary")
        ),
        _ => downcast_primitive_array!(
            array => return sized(array.value(row).to_byte_slice()),
            other => unreachable!("{other} has no plain type")
        ),
    };
    put_head(out, rows.len());
    rows.for_each(|item| pack(items, item, out));
}

/// Makes an array of packed cells.
#[derive(Debug)]
pub struct Unpacker {
    data_type: DataType,
    /// The bytes or items of each cell, if they all have as many.
    width: Option<usize>,
    nulls: NullBufferBuilder,
    ends: Vec<i64>,
    bytes: MutableBuffer,
    children: Vec<Unpacker>,
}

impl Unpacker {
    /// For a [`plain`] type.
    pub fn new(data_type: &DataType) -> Self {
        let width = match data_type {
            Null | Struct(_) => Some(0),
            Boolean => Some(1),
            FixedSizeBinary(length) | FixedSizeList(_, length) => Some(length.as_usize()),
            other => other.primitive_width(),
        };
        let fields = match data_type {
            List(item) | LargeList(item) | FixedSizeList(item, _) | Map(item, _) => std::slice::from_ref(item),
            Struct(fields) => fields,
            _ => &[],
        };
        let children = fields.iter().map(|field| Self::new(field.data_type())).collect();
        let (nulls, ends) = (NullBufferBuilder::new(0), width.map_or_else(|| vec![0], |_| Vec::new()));
        Self { data_type: data_type.clone(), width, nulls, ends, bytes: MutableBuffer::new(0), children }
    }

    pub fn cells(&self) -> usize {
        self.nulls.len()
    }

    /// Takes one cell from the front of `bytes`.
    pub fn push(&mut self, bytes: &mut &[u8]) {
        let Some(length) = take_head(bytes) else { return self.push_null() };
        self.nulls.append_non_null();
        self.ends.extend(self.ends.last().map(|end| end + length as i64));
        match (&self.data_type, &mut self.children[..]) {
            (Struct(_), fields) => fields.iter_mut().for_each(|field| field.push(bytes)),
            (_, [items]) => (0..length).for_each(|_| items.push(bytes)),
            _ => self.bytes.extend_from_slice(take(bytes, length)),
        }
    }

    fn push_null(&mut self) {
        self.nulls.append_null();
        self.ends.extend(self.ends.last().copied());
        let width = self.width.unwrap_or(0);
        match (&self.data_type, &mut self.children[..]) {
            (Struct(_), fields) => fields.iter_mut().for_each(Self::push_null),
            (_, [items]) => (0..width).for_each(|_| items.push_null()),
            _ => self.bytes.extend_zeros(width),
        }
    }

    fn data(mut self) -> ArrayData {
        let length = self.cells();
        let data = ArrayData::builder(self.data_type.clone()).len(length).align_buffers(true);
        let nulls = self.nulls.finish().filter(|_| self.data_type != Null);
        let small = || self.ends.iter().map(|end| *end as i32).collect::<Buffer>();
        let buffers = match self.data_type {
            Null | Struct(_) | FixedSizeList(..) => Vec::new(),
            Boolean => vec![BooleanBuffer::collect_bool(length, |row| self.bytes[row] != 0).into_inner()],
            Utf8 | Binary => vec![small(), self.bytes.into()],
            LargeUtf8 | LargeBinary => vec![self.ends.into(), self.bytes.into()],
            List(_) | Map(..) => vec![small()],
            LargeList(_) => vec![self.ends.into()],
            _ => vec![self.bytes.into()],
        };
        let children = self.children.into_iter().map(Self::data).collect();
        data.nulls(nulls).buffers(buffers).child_data(children).build().expect("its cells come from such arrays")
    }

    /// The array in the type that its cells had, unless a dictionary's keys are too small for them all.
    pub fn finish(self, original: &DataType) -> ArrayRef {
        let array = make_array(self.data());
        arrow_cast::cast(&array, original).unwrap_or(array)
    }
}

/// The cells at these arrays and rows, if the arrays have one type. Each value of a dictionary is then in it once.
pub fn gather(arrays: &[&dyn Array], places: &[(usize, usize)]) -> Option<ArrayRef> {
    let data_type = Some(arrays[0].data_type()).filter(|first| arrays.iter().all(|it| it.data_type() == *first))?;
    let (mut cells, mut bytes) = (Unpacker::new(&plain(data_type)?), Vec::new());
    for &(array, row) in places {
        bytes.clear();
        pack(arrays[array], row, &mut bytes);
        cells.push(&mut &bytes[..]);
    }
    Some(cells.finish(data_type))
}
