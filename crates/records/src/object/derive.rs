//! Operators that work out a new field.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::sync::Arc;

use tamis_core::{Build, Error, Flow, Outcome, Processor, Registry, Rest, Result, Str, Traits, Value, parameters};
use tamis_core::{Column, Sheet};
use uuid::Uuid;

use crate::map::Mapping;
use crate::path::{Path, Table, named};
use crate::step::{fields_of, for_fields, on_fields, on_objects, on_rows_or_columns};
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

/// The fields to join, with the text around them.
struct Joining {
    keys: Vec<Str>,
    /// What goes before each field, and after the last.
    joints: Vec<String>,
}

impl Joining {
    /// `field` gives the text form of the field with that number.
    #[inline]
    fn join<'a>(&self, text: &mut String, field: impl Fn(usize) -> Cow<'a, str>) {
        for (number, joint) in self.joints.iter().enumerate() {
            if !joint.is_empty() {
                text.push_str(joint);
            }
            if number < self.keys.len() {
                text.push_str(&field(number));
            }
        }
    }

    fn column(&self, sheet: &Sheet) -> Column {
        let constant = |key| sheet.template().get(key).unwrap_or(&Value::Null).text_form();
        let sources: Vec<_> = self.keys.iter().map(|key| sheet.column_of(key).ok_or_else(|| constant(key))).collect();
        let mut text = String::with_capacity(sheet.records * 48);
        let joined = |record| {
            self.join(&mut text, |number| match &sources[number] {
                Ok(column) => column.text_form(record),
                Err(constant) => Cow::Borrowed(&**constant),
            });
            text.len()
        };
        let ends = (0..sheet.records as u64).map(joined).collect();
        Column::of_texts(text, ends)
    }
}

impl Processor for ConcatFields {
    fn build(self, build: &mut Build) -> Result<Flow> {
        let (keys, separator) = (self.source_keys.0, self.separator.unwrap_or_else(|| "_".into()));
        let between = |number| if (1..keys.len()).contains(&number) { separator.to_string() } else { String::new() };
        let mut joints: Vec<_> = (0..=keys.len()).map(between).collect();
        joints[0] = self.prefix.to_string();
        joints[keys.len()] += &self.suffix.to_string();
        let (joining, target) = (Arc::new(Joining { keys, joints }), self.target_key);
        let (all, all_target) = (joining.clone(), target.clone());
        let work = for_fields(move |fields| {
            let mut text = String::with_capacity(48);
            joining.join(&mut text, |number| fields.get(&joining.keys[number]).unwrap_or(&Value::Null).text_form());
            fields.insert(&target, text);
        });
        on_rows_or_columns(build, Traits::default(), work, move |rows, _| {
            Sheet::edit(rows, |sheet, template| template.insert(&all_target, Value::object(all.column(sheet))))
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
