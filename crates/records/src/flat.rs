//! Operators that turn one record into many.

use std::borrow::Cow;

use tamis_core::arguments::Param;
use tamis_core::{Build, Callable, Error, Flow, Map, Outcome, Processor, Registry, Rest, Result, Str};
use tamis_core::{Context, Row, Traits, Type, Value, Values, parameters};

use crate::call::{Call, calling, lend, storable};
use crate::columns;
use crate::path::named;
use crate::step::{inherit, on_rows, on_rows_or_columns};

pub const NOTHING_TO_TAKE_APART: &str = "there is no list or object to take apart";
/// A longer list is taken apart bit by bit, as it may lie on disk.
const MOST_AT_ONCE: usize = 256;
/// Inside a branch, one record's copies are all held at once.
const MOST_REPEATS: i64 = 10_000_000;

pub fn register(registry: &mut Registry) {
    crate::processors!(registry, ["mapper"]: Flat, FlatMap, FlatProperty);
    crate::processors!(registry, ["base"]: Repeat);
}

parameters! {
    /// Emits each element of a list, or each entry of an object. Any other value gives nothing.
    struct Flat {
        /// The field to take apart; by default the whole record.
        key: Option<Str>,
        /// With `inherit_props`, the field that holds the element; by default `key`.
        target_key: Option<Str>,
        /// What an object gives: its pairs, its keys, or its values, where objects gain `_key`.
        flat_mode: Mode = "kv",
        /// Emits a copy of the record for each element of a list. Needs `key`.
        inherit_props: bool = false,
    }

    /// Applies a function, and takes its result apart as `Flat` does.
    struct FlatMap {
        /// The function.
        mapper: Callable,
        /// The field that the function is given, null if it is absent; by default the whole record.
        key: Option<Str>,
        /// What an object gives: its pairs, its keys, or its values, where objects gain `_key`.
        flat_mode: Mode = "value",
        /// With `inherit_props`, the field that holds the element; by default `key`.
        target_key: Option<Str>,
        /// Emits a copy of the record for each element of a list. Needs `key` or `target_key`.
        inherit_props: bool = false,
    }

    /// Emits the value of each of these fields that is there.
    struct FlatProperty {
        /// The fields.
        keys: Rest<Vec<Str>>,
        /// Writes the record's other fields over each value that is an object.
        inherit_props: bool = false,
    }

    /// Emits each record several times. The copies are independent.
    struct Repeat {
        /// How many times, up to 10,000,000.
        num_of_repeats: i64,
    }
}

#[derive(Clone, Copy)]
enum Mode {
    Pairs,
    Keys,
    Values,
}

impl Param for Mode {
    fn takes() -> String {
        "'kv', 'key' or 'value'".to_owned()
    }

    fn read(value: Value) -> Option<Self> {
        match value.as_str()? {
            "kv" => Some(Self::Pairs),
            "key" => Some(Self::Keys),
            "value" => Some(Self::Values),
            _ => None,
        }
    }
}

impl Mode {
    fn record(self, (key, value): &(Value, Value)) -> Value {
        match self {
            Self::Pairs => Value::tuple(vec![key.clone(), value.clone()]),
            Self::Keys => key.clone(),
            Self::Values => {
                let mut value = value.clone();
                if let Some(fields) = value.as_map_mut() {
                    fields.insert("_key", key.clone());
                }
                value
            }
        }
    }
}

struct Flattening {
    mode: Mode,
    /// Where a copy of the parent holds the element.
    inherit_at: Option<Value>,
}

impl Flattening {
    fn new(mode: Mode, inherit_props: bool, target: Option<Str>) -> Result<Self> {
        if inherit_props && target.is_none() {
            return Err(Error::usage("`inherit_props` needs `key`").hint("name the field that holds the list"));
        }
        Ok(Self { mode, inherit_at: target.filter(|_| inherit_props).map(Value::from) })
    }

    fn apply(&self, parent: &Value, whole: &Value) -> Result<Outcome> {
        let gather = |records: Values| match whole.length() {
            Some(..MOST_AT_ONCE) => records.collect::<Result<_>>().map(Outcome::Expand),
            _ => Ok(Outcome::Stream(records)),
        };
        let records = match (whole.elements(), &self.inherit_at) {
            (Some(elements), Some(target)) if parent.type_of() == Type::Map => {
                return gather(copies(parent.parsed().into_owned(), target.clone(), elements));
            }
            (Some(elements), _) => return gather(elements),
            (None, _) if whole.type_of() == Type::Map => {
                whole.parsed().as_map().into_iter().flatten().map(|entry| self.mode.record(entry)).collect()
            }
            (None, _) => return Ok(Outcome::Drop(NOTHING_TO_TAKE_APART.into())),
        };
        Ok(Outcome::Expand(records))
    }
}

/// A copy of `parent` for each element, which it holds at `target`.
fn copies(parent: Value, target: Value, elements: Values) -> Values {
    let place = parent.as_map().and_then(|fields| fields.place_of(&target));
    Box::new(elements.map(move |element| {
        let fields = parent.as_map().expect("an object").entries();
        let (before, after) = place.map_or((fields, &[][..]), |place| (&fields[..place], &fields[place + 1..]));
        let mut entries = Vec::with_capacity(before.len() + 1 + after.len() + Map::SPARE_FIELDS);
        entries.extend_from_slice(before);
        entries.push((target.clone(), element?));
        entries.extend_from_slice(after);
        Ok(Map::from_distinct(entries).into())
    }))
}

fn fanning_out() -> Traits {
    Traits { fans_out: true, ..Traits::default() }
}

impl Processor for Flat {
    fn build(self, build: &mut Build) -> Result<Flow> {
        let key = named(self.key);
        let target = key.clone().map(|key| named(self.target_key).unwrap_or(key));
        let flattening = Flattening::new(self.flat_mode, self.inherit_props, target)?;
        let inheriting = key.clone().zip(flattening.inherit_at.clone());
        let work = move |row: &mut Row, _: &Context| {
            let whole = key.as_ref().map_or(Some(Cow::Borrowed(&row.value)), |key| row.value.field(key));
            flattening.apply(&row.value, whole.as_deref().unwrap_or(&Value::Null))
        };
        on_rows_or_columns(build, fanning_out(), work, move |rows, rejects| {
            inheriting.as_ref().and_then(|(key, target)| columns::flatten(rows, key, target, rejects))
        })
    }
}

impl Processor for FlatMap {
    fn build(self, build: &mut Build) -> Result<Flow> {
        let (call, key) = (Call::new(build, &self.mapper)?, named(self.key));
        let flattening = Flattening::new(self.flat_mode, self.inherit_props, named(self.target_key).or(key.clone()))?;
        on_rows(build, calling(call.effects, true), move |row, cx| {
            let record = &mut row.value;
            let whole = match &key {
                None => call.on(record),
                Some(_) if record.type_of() != Type::Map => return Ok(Outcome::Drop("it is not an object".into())),
                Some(key) => lend(record, key, call.effects, |field| call.on(field.unwrap_or(&mut Value::Null))),
            };
            flattening.apply(record, &storable(whole?, cx)?)
        })
    }
}

impl Processor for FlatProperty {
    fn build(self, build: &mut Build) -> Result<Flow> {
        let keys = self.keys.0.concat();
        if keys.is_empty() {
            return Err(Error::usage("no field is named").hint("write FlatProperty('a', 'b')"));
        }
        let except: Vec<Value> = keys.iter().map(Value::from).collect();
        on_rows(build, fanning_out(), move |row, cx| {
            let mut records: Vec<_> = keys.iter().filter_map(|key| row.value.field(key)).map(Cow::into_owned).collect();
            if self.inherit_props {
                records.iter_mut().for_each(|record| inherit(record, &row.value, &except, cx));
            }
            Ok(Outcome::Expand(records))
        })
    }
}

impl Processor for Repeat {
    fn build(self, build: &mut Build) -> Result<Flow> {
        if self.num_of_repeats > MOST_REPEATS {
            return Err(Error::usage("`num_of_repeats` must be at most 10,000,000"));
        }
        let times = self.num_of_repeats.max(0) as usize;
        on_rows(build, fanning_out(), move |row, _| {
            Ok(Outcome::Stream(Box::new(std::iter::repeat_n(row.value.clone(), times).map(Ok))))
        })
    }
}
