//! Operators that make a new record of the old one.

use std::borrow::Cow;
use std::sync::Arc;

use tamis_core::{Build, Error, Flow, Map, Outcome, Processor, Registry, Rest, Result, Str, Traits, Type, Value};
use tamis_core::{arguments::Param, parameters};

use crate::columns;
use crate::path::Path;
use crate::step::{for_objects, inherit, on_objects, on_rows, on_rows_or_columns};

pub fn register(registry: &mut Registry) {
    crate::processors!(registry, ["edit", "field_based"]: Select, SelectVal, RemoveEmptyOrNullFields);
    crate::processors!(registry, ["mapper"]: MapRules, MapKV);
    crate::processors!(registry, ["base"]: ToDict, ToArray);
}

parameters! {
    /// Makes a new object of these fields, in this order. A field that is absent gives null.
    struct Select {
        /// The fields. Dots lead into nested objects, as in `user.name`.
        keys: Rest<Vec<Str>>,
        /// Names each field by the last part of its path, not by all of it.
        short_key: bool = false,
    }

    /// Replaces the record with one of its fields. If that is absent or null, the record is dropped.
    struct SelectVal {
        /// The field. Dots lead into nested objects.
        key: Path,
        /// Writes the record's other fields over the value, if it is an object.
        inherit_props: bool = false,
    }

    /// Removes what is null or empty from an object or a list. Zero and false stay.
    struct RemoveEmptyOrNullFields {}

    /// Makes a new object by rules. Fields that would be null are left out.
    struct MapRules {
        /// Each rule names a new field and its source: `@x` is the record's field `x`, and anything else a constant.
        /// In text, `x` alone means `x:@x`.
        rules: Rules,
    }

    /// Swaps the keys and the values of an object. Of equal values, the last wins.
    struct MapKV {}

    /// Puts each record in a new object.
    struct ToDict {
        /// The field that holds it.
        key: Str = "d",
    }

    /// Puts each record in a list of one.
    struct ToArray {}
}

impl Processor for Select {
    fn build(self, build: &mut Build) -> Result<Flow> {
        let name = |path: &Str| if self.short_key { Value::from(path.rsplit('.').next()) } else { path.into() };
        let paths: Map = self.keys.0.iter().flatten().map(|path| (name(path), path.into())).collect();
        if paths.is_empty() {
            return Err(Error::usage("no field is named").hint("write Select('a', 'b')"));
        }
        let paths: Arc<[_]> = paths.into_iter().map(|(name, path)| (name, Path::dotted(&path.text_form()))).collect();
        let columns = paths.clone();
        let work = for_objects(move |record, _| {
            let mut entries = Vec::with_capacity(paths.len() + Map::SPARE_FIELDS);
            entries.extend(paths.iter().map(|(name, path)| (name.clone(), path.get(record))));
            Ok(Outcome::Become(Map::from_distinct(entries).into()))
        });
        on_rows_or_columns(build, Traits::default(), work, move |rows, _| columns::select(rows, &columns))
    }
}

impl Processor for SelectVal {
    fn build(self, build: &mut Build) -> Result<Flow> {
        let except = [Value::from(self.key.0.join("."))];
        on_objects(build, Traits::default(), move |record, cx| {
            let mut value = self.key.get(record);
            if value.is_null() {
                return Ok(Outcome::Drop("the field is absent or null".into()));
            }
            if self.inherit_props {
                inherit(&mut value, record, &except, cx);
            }
            Ok(Outcome::Become(value))
        })
    }
}

impl Processor for RemoveEmptyOrNullFields {
    fn build(self, build: &mut Build) -> Result<Flow> {
        let stays =
            |value: &Value| matches!(value.type_of(), Type::Bool | Type::Int | Type::Float) || value.is_truthy();
        on_rows(build, Traits::default(), move |row, _| {
            let items = |items: &[Value]| items.iter().filter(|item| stays(item)).cloned().collect::<Vec<_>>();
            Ok(Outcome::Become(match &*row.value.parsed() {
                Value::Map(map) => Map::from_distinct(map.iter().filter(|it| stays(&it.1)).cloned().collect()).into(),
                Value::List(list) => items(list).into(),
                Value::Tuple(tuple) => Value::tuple(items(tuple)),
                _ => return Ok(Outcome::Keep),
            }))
        })
    }
}

/// From each new field to its source.
struct Rules(Map);

impl Param for Rules {
    fn takes() -> String {
        "a map, a list of 'target:source', or those joined by commas".to_owned()
    }

    fn read(value: Value) -> Option<Self> {
        let rule = |rule: &str| match rule.split_once(':').unwrap_or((rule, "")) {
            (target, "") => (Value::from(target), Value::from(format!("@{target}"))),
            (target, source) => (target.into(), source.into()),
        };
        if let Some(text) = value.as_str() {
            return Some(Self(text.split(',').map(rule).collect()));
        }
        let listed = |value| Some(Vec::<Str>::read(value)?.iter().map(|text| rule(text)).collect());
        Map::read(value.clone()).or_else(|| listed(value)).map(Self)
    }
}

impl Processor for MapRules {
    fn build(self, build: &mut Build) -> Result<Flow> {
        on_objects(build, Traits::default(), move |record, _| {
            let mut entries = Vec::with_capacity(self.rules.0.len() + Map::SPARE_FIELDS);
            entries.extend(self.rules.0.iter().filter_map(|(target, source)| {
                let key = source.as_str().and_then(|text| text.strip_prefix('@'));
                let value = key.map_or(Some(Cow::Borrowed(source)), |key| record.field(key))?;
                (!value.is_null()).then(|| (target.clone(), value.into_owned()))
            }));
            Ok(Outcome::Become(Map::from_distinct(entries).into()))
        })
    }
}

impl Processor for MapKV {
    fn build(self, build: &mut Build) -> Result<Flow> {
        let swap = |(key, value): &(Value, Value)| match value.type_of() {
            Type::List | Type::Set | Type::Map => {
                Err(Error::row(format!("`{key}` is {}, which cannot be a key", value.kind())))
            }
            _ => Ok((value.parsed().into_owned(), key.clone())),
        };
        on_objects(build, Traits::default(), move |record, _| {
            let swapped: Result<Map> = record.parsed().as_map().into_iter().flatten().map(swap).collect();
            Ok(Outcome::Become(swapped?.into()))
        })
    }
}

impl Processor for ToDict {
    fn build(self, build: &mut Build) -> Result<Flow> {
        on_rows(build, Traits::default(), move |row, _| {
            let mut fields = Map::with_capacity(1 + Map::SPARE_FIELDS);
            fields.push((&self.key).into(), row.value.clone());
            Ok(Outcome::Become(fields.into()))
        })
    }
}

impl Processor for ToArray {
    fn build(self, build: &mut Build) -> Result<Flow> {
        on_rows(build, Traits::default(), |row, _| Ok(Outcome::Become(vec![row.value.clone()].into())))
    }
}
