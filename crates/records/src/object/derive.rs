//! Operators that work out a new field.

use std::cmp::Ordering;

use tamis_core::{Build, Error, Flow, Outcome, Processor, Registry, Rest, Result, Str, Traits, Value, parameters};
use uuid::Uuid;

use crate::map::Mapping;
use crate::path::{Path, Table, named};
use crate::step::{fields_of, on_fields, on_objects};
use crate::util::timestamp;

pub fn register(registry: &mut Registry) {
    crate::processors!(registry, ["edit", "field_based"]: ConcatFields, InjectField);
    crate::processors!(registry, ["edit"]: ConcatArray);
    crate::processors!(registry, ["mapper"]: MapFill);
    crate::processors!(registry, ["base", "common"]: AddTS, MinValue, MaxValue);
    registry.processor::<AddUuid>("UUID").also(&["base.UUID", "common.UUID"]);
}

parameters! {
    /// Joins fields into one text. A field that is absent or null gives `None`.
    struct ConcatFields {
        /// The field that takes the text.
        target_key: Str,
        /// The fields to join.
        source_keys: Rest<Str>,
        /// What goes between them.
        separator: Option<Str> = "_",
        /// What goes before them.
        prefix: Value = "",
        /// What goes after them.
        suffix: Value = "",
    }

    /// Joins the lists in several fields into one. Any other value counts as a list of one.
    struct ConcatArray {
        /// The fields to join. Those that are absent are skipped.
        source_keys: Rest<Str>,
        /// The field that takes the list. Without it, the list is the new record.
        target_key: Option<Str>,
    }

    /// Looks a field up in a table, and stores the entry if there is one.
    struct InjectField {
        /// The table.
        kv: Table,
        /// Where the entry goes. Objects on the way are made.
        inject_path: Path,
        /// The field to look up, unless it is empty, zero or false; by default `inject_path`.
        reference_path: Option<Path>,
    }

    /// Looks a field up in a table, and stores the entry, or the field's own value if there is none.
    struct MapFill {
        /// The table.
        cache: Table,
        /// The field that takes the result.
        target_key: Str,
        /// The field to look up; by default `target_key`. A record that lacks it passes unchanged.
        source_key: Option<Str>,
    }

    /// Stores the current time, counted from 1970.
    struct AddTS {
        /// The field that takes it.
        key: Str,
        /// Counts milliseconds, not seconds.
        millis: bool = true,
        /// Also replaces a field that is there.
        upsert: bool = false,
    }

    /// Stores a random UUID.
    struct AddUuid {
        /// The field that takes it.
        key: Str = "_id",
        /// Also replaces a field that is there.
        upsert: bool = false,
    }

    /// Stores the least of several fields. Those that are absent, empty, zero or false do not count.
    struct MinValue {
        /// The field that takes it.
        target_key: Str,
        /// The fields to compare. If none counts, the row fails.
        source_keys: Rest<Str>,
    }

    /// Stores the greatest of several fields. Those that are absent, empty, zero or false do not count.
    struct MaxValue {
        /// The field that takes it.
        target_key: Str,
        /// The fields to compare. If none counts, the row fails.
        source_keys: Rest<Str>,
    }
}

impl Processor for ConcatFields {
    fn build(self, build: &mut Build) -> Result<Flow> {
        let separator = self.separator.unwrap_or_else(|| "_".into());
        let (prefix, suffix) = (self.prefix.to_string(), self.suffix.to_string());
        on_fields(build, move |fields| {
            let mut text = Str::from(&prefix);
            for (place, key) in self.source_keys.0.iter().enumerate() {
                if place > 0 {
                    text.push_str(&separator);
                }
                match fields.get(key).unwrap_or(&Value::Null) {
                    Value::Int(number) => text.push_str(itoa::Buffer::new().format(*number)),
                    other => text.push_str(&other.text_form()),
                }
            }
            text.push_str(&suffix);
            fields.insert(&self.target_key, text);
        })
    }
}

impl Processor for ConcatArray {
    fn build(self, build: &mut Build) -> Result<Flow> {
        let target = named(self.target_key);
        on_objects(build, Traits::default(), move |record, _| {
            let mut items = Vec::new();
            for field in self.source_keys.0.iter().filter_map(|key| record.field(key)) {
                match field.elements() {
                    Some(mut elements) => elements.try_for_each(|element| element.map(|it| items.push(it)))?,
                    None => items.push(field.into_owned()),
                }
            }
            let Some(target) = &target else { return Ok(Outcome::Become(items.into())) };
            fields_of(record).insert(target, items);
            Ok(Outcome::Keep)
        })
    }
}

impl Processor for InjectField {
    fn build(self, build: &mut Build) -> Result<Flow> {
        on_objects(build, Traits { effects: self.kv.effects(), ..Traits::default() }, move |record, _| {
            let reference = self.reference_path.as_ref().unwrap_or(&self.inject_path).find(record);
            if let Some(entry) = reference.filter(|key| key.is_truthy()).map_or(Ok(None), |key| self.kv.get(&key))? {
                self.inject_path.set(record, entry)?;
            }
            Ok(Outcome::Keep)
        })
    }
}

impl Processor for MapFill {
    fn build(self, build: &mut Build) -> Result<Flow> {
        let source = named(self.source_key).unwrap_or_else(|| self.target_key.clone());
        let traits = Traits { effects: self.cache.effects(), ..Traits::default() };
        Mapping::of(Some(source), Some(self.target_key))
            .step(build, traits, move |key| Ok(self.cache.get(&key[0])?.unwrap_or_else(|| key[0].clone())))
    }
}

fn stamp(build: &mut Build, key: Str, upsert: bool, make: impl Fn() -> Value + Send + Sync + 'static) -> Result<Flow> {
    on_fields(build, move |fields| {
        if upsert || !fields.contains_key(&key) {
            fields.insert(&key, make());
        }
    })
}

impl Processor for AddTS {
    fn build(self, build: &mut Build) -> Result<Flow> {
        stamp(build, self.key, self.upsert, move || timestamp(self.millis).into())
    }
}

impl Processor for AddUuid {
    fn build(self, build: &mut Build) -> Result<Flow> {
        stamp(build, self.key, self.upsert, || (&*Uuid::new_v4().hyphenated().encode_lower(&mut [0; 36])).into())
    }
}

fn extreme(build: &mut Build, target: Str, sources: Vec<Str>, wanted: Ordering) -> Result<Flow> {
    on_objects(build, Traits::default(), move |record, _| {
        let fields = fields_of(record);
        let mut values = sources.iter().filter_map(|key| fields.get(key)).filter(|value| value.is_truthy());
        let none =
            || Error::row(format!("there is nothing to compare: `{}` are absent, empty or zero", sources.join("`, `")));
        let mut best = values.next().ok_or_else(none)?;
        for value in values {
            if value.compare(best)? == Some(wanted) {
                best = value;
            }
        }
        fields.insert(&target, best.clone());
        Ok(Outcome::Keep)
    })
}

impl Processor for MinValue {
    fn build(self, build: &mut Build) -> Result<Flow> {
        extreme(build, self.target_key, self.source_keys.0, Ordering::Less)
    }
}

impl Processor for MaxValue {
    fn build(self, build: &mut Build) -> Result<Flow> {
        extreme(build, self.target_key, self.source_keys.0, Ordering::Greater)
    }
}
