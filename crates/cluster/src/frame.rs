//! Rows as a block that another machine can read.

use std::collections::HashMap;
use std::ffi::OsString;
use std::sync::Arc;

use indexmap::IndexMap;
use memchr::memchr;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tamis_core::{Error, Part, Result, Row, RowId, Split, Value};
use tamis_io::arrow::typed::{self, typed};
use tamis_io::{Blob, Place};
use tamis_json::Wanted;
use tamis_ops::travel::{self, Item, Packer};
use tamis_spill::Codec;
use tamis_workers::Pickled;

use crate::Depot;

pub const FRAME_BYTES: usize = 256 << 10;
pub const FRAME_ROWS: usize = 1024;
/// A video's index of this size is stored once, and not in each frame that has a clip of it.
const LARGE_INDEX: usize = 32 << 10;

/// A split, whose path need not be UTF-8.
type Origin = (OsString, String, Part, usize, u64);

/// What has no form in the codec's bytes.
#[derive(Deserialize, Serialize)]
enum Aside {
    /// The number of its item.
    Media(usize),
    /// A Python object's description.
    Object(Vec<u8>),
    /// The numbers of its array and of its row there.
    Cell(usize, usize),
    /// One that was on this machine's disk.
    List(Vec<u8>, Vec<Aside>),
}

/// A row's split, ordinal and lineage, and whether its value is among the lines.
type Entry = (usize, u64, Vec<u32>, bool);

/// The lines follow it, and then the other rows' values.
#[derive(Deserialize, Serialize)]
struct Head {
    splits: Vec<Origin>,
    ids: Vec<Entry>,
    line_bytes: usize,
    items: Vec<Item>,
    /// The items that are large indexes, and where their bytes are.
    indexes: Vec<(usize, Place)>,
    aside: Vec<Aside>,
    arrays: Vec<Vec<u8>>,
}

pub struct Frame {
    splits: Vec<(Arc<Split>, usize)>,
    ids: Vec<Entry>,
    /// The records that are still a line of JSON, which are read back together as a file's are.
    lines: Vec<u8>,
    codec: Codec,
    values: Vec<u8>,
    /// The bytes and the number of the values that are set aside.
    aside: (usize, usize),
}

impl Default for Frame {
    fn default() -> Self {
        let (splits, ids, lines, values, aside) = Default::default();
        Self { splits, ids, lines, codec: Codec::keeping(|cell| typed(cell).is_some()), values, aside }
    }
}

#[derive(Default)]
struct Held {
    /// It keeps alive what is known by its address.
    values: Vec<Value>,
    /// By the address of an array, one of its cells and the rows of all.
    cells: IndexMap<usize, (Value, Vec<u64>)>,
}

fn set_aside(codec: Codec, packer: &mut Packer, held: &mut Held, depot: &Depot) -> Result<Vec<Aside>> {
    let pack = |value: Value| {
        if let Some((array, row)) = typed(&value) {
            let entry = held.cells.entry(Arc::as_ptr(array).addr());
            let (number, (_, rows)) = (entry.index(), entry.or_insert_with(|| (value.clone(), Vec::new())));
            rows.push(row);
            return Ok(Aside::Cell(number, rows.len() - 1));
        }
        held.values.push(value.clone());
        let (codec, mut bytes) = (Codec::default(), Vec::new());
        match (&value, &depot.python) {
            (Value::Media(_), _) => packer.pack(&value).map(Aside::Media),
            (Value::Object(_), python) => {
                let description = tamis_workers::describe(&value).or_else(|error| {
                    match python.as_ref().map(|it| it.import("tamis._worker.values.pickled")).transpose()? {
                        Some(Some(Value::Object(pickle))) => pickle.call(&mut [value.clone()], &[]),
                        _ => Err(error),
                    }
                });
                let unsent = |error| Error::run(error).at("a record cannot go to another machine");
                codec.encode(&description.map_err(unsent)?, &mut bytes).map(|()| Aside::Object(bytes))
            }
            _ => {
                codec.encode(&value.elements().into_iter().flatten().collect::<Result<_>>()?, &mut bytes)?;
                Ok(Aside::List(bytes, set_aside(codec, packer, held, depot)?))
            }
        }
    };
    codec.into_aside().into_iter().map(pack).collect()
}

fn taken_back(aside: &[Aside], media: &[Value], arrays: &[Vec<Value>]) -> Result<Codec> {
    let value = |aside: &Aside| match aside {
        Aside::Media(number) => Ok(media[*number].clone()),
        Aside::Cell(array, row) => Ok(arrays[*array][*row].clone()),
        Aside::Object(bytes) => Codec::default().decode(&mut &bytes[..]).map(|it| Pickled::value(&it)),
        Aside::List(bytes, aside) => taken_back(aside, media, arrays)?.decode(&mut &bytes[..]),
    };
    aside.iter().map(value).collect::<Result<_>>().map(Codec::holding)
}

impl Frame {
    pub fn rows(&self) -> usize {
        self.ids.len()
    }

    pub fn is_full(&self) -> bool {
        self.lines.len() + self.values.len() + self.aside.0 >= FRAME_BYTES || self.rows() >= FRAME_ROWS
    }

    /// `input` takes the place of its split's.
    pub fn add(&mut self, id: &RowId, input: usize, value: &Value) -> Result<()> {
        let is_same = |(split, own): &(Arc<Split>, usize)| *own == input && is_same_split(split, &id.split);
        if !self.splits.last().is_some_and(is_same) {
            self.splits.push((id.split.clone(), input));
        }
        let line = tamis_json::raw(value).filter(|text| text.starts_with(b"{") && memchr(b'\n', text).is_none());
        self.ids.push((self.splits.len() - 1, id.ordinal, id.lineage.to_vec(), line.is_some()));
        if let Some(line) = line {
            self.lines.extend_from_slice(line);
            self.lines.push(b'\n');
            return Ok(());
        }
        self.codec.encode(value, &mut self.values)?;
        let (more, count) = self.codec.size_aside(self.aside.1);
        // The size of media changes with what has been decoded, and frames must be the same in every run.
        self.aside = (self.aside.0 + if value.holds_media() { 0 } else { more }, count);
        Ok(())
    }

    /// Leaves it empty.
    pub fn take(&mut self, depot: &Depot) -> Result<Vec<u8>> {
        let Self { splits, ids, lines, codec, values, .. } = std::mem::take(self);
        let mut attach = |blob: &Blob| depot.attach(blob);
        let mut packer = Packer::new(&mut attach);
        let mut held = Held::default();
        let aside = set_aside(codec, &mut packer, &mut held, depot)?;
        let pack = |(cell, rows): (Value, _)| typed::pack(typed(&cell).expect("it was before").0, rows);
        let arrays = held.cells.into_values().map(pack).collect::<Result<_>>()?;
        let origin =
            |(it, input): (Arc<Split>, _)| (it.path.clone().into(), it.name.clone(), it.part.clone(), input, it.weight);
        let (mut items, mut indexes) = (packer.items, Vec::new());
        for (number, item) in items.iter_mut().enumerate() {
            if let Item::Video(index) = item
                && index.len() >= LARGE_INDEX
            {
                indexes.push((number, depot.attach(&Blob::of_bytes(std::mem::take(index).into()))?));
            }
        }
        let splits = splits.into_iter().map(origin).collect();
        let head = Head { splits, ids, line_bytes: lines.len(), items, indexes, aside, arrays };
        Ok([postcard::to_stdvec(&head).map_err(Error::run)?, lines, values].concat())
    }

    pub fn read(block: &[u8], depot: &Depot) -> Result<Vec<Row>> {
        Self::read_for(&Wanted::default(), block, depot)
    }

    /// For steps that will ask these rows for the same fields as others.
    pub fn read_for(wanted: &Wanted, block: &[u8], depot: &Depot) -> Result<Vec<Row>> {
        let (Head { splits, ids, line_bytes, mut items, indexes, aside, arrays }, rest) =
            postcard::take_from_bytes(block).map_err(Error::run)?;
        let ((lines, mut values), mut records) = (rest.split_at(line_bytes), Vec::with_capacity(ids.len()));
        if !lines.is_empty() {
            tamis_json::parse_lines(lines.to_vec(), wanted, |_, record| records.push(record));
        }
        let mut records = records.into_iter();
        let files = Mutex::new(HashMap::new());
        let open = |place: &Place| {
            let mut files = files.lock();
            let file = files.entry(place.path().to_owned()).or_insert_with(|| depot.open(place.path()));
            file.as_ref().map(|file| place.within(file)).map_err(Clone::clone)
        };
        for (number, place) in indexes {
            items[number] = Item::Video(open(&place)?.contents()?.into());
        }
        let arrays = arrays.iter().map(|array| typed::unpack(array)).collect::<Result<Vec<_>>>()?;
        let codec = taken_back(&aside, &travel::unpack(&items, &open, &depot.settings)?, &arrays)?;
        let split = |(path, name, part, input, weight): Origin| Split { path: path.into(), name, part, input, weight };
        let splits: Vec<_> = splits.into_iter().map(split).map(Arc::new).collect();
        let row = |(split, ordinal, lineage, is_line): Entry| {
            let id = RowId { split: splits[split].clone(), ordinal, lineage: lineage.into() };
            let value = if is_line { records.next().expect("each has a line") } else { codec.decode(&mut values) };
            Ok(Row::new(id, value?))
        };
        ids.into_iter().map(row).collect()
    }
}

/// Each block of a file has a copy of its split.
pub fn is_same_split(one: &Arc<Split>, other: &Arc<Split>) -> bool {
    Arc::ptr_eq(one, other) || one == other
}
