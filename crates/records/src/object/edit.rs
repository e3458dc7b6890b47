//! Operators that set, move and remove fields in place.

use tamis_core::{Build, Flow, Map, Pairs, Processor, Registry, Rest, Result, Value, parameters};

use crate::step::{on_fields, on_keys};

pub fn register(registry: &mut Registry) {
    crate::processors!(
        registry, ["edit", "field_based"]: AddFields, ReplaceFields, RenameFields, CopyFields, MergeFields, RemoveFields
    );
}

parameters! {
    /// Sets fields to constants where they are absent. A field that is null stays null.
    struct AddFields {
        /// A map from fields to their values.
        tmp: Option<Map>,
        /// More of them, as `field=value`.
        kwargs: Pairs,
    }

    /// Sets fields to constants, whether or not they are there.
    struct ReplaceFields {
        /// A map from fields to their values.
        tmp: Option<Map>,
        /// More of them, as `field=value`.
        kwargs: Pairs,
    }

    /// Renames fields, one after another. A renamed field goes last, unless it replaces another.
    struct RenameFields {
        /// A map from old names to new ones.
        tmp: Option<Map>,
        /// More of them, as `old='new'`.
        kwargs: Pairs,
    }

    /// Copies fields, one after another. A source that is absent gives null.
    struct CopyFields {
        /// A map from sources to targets.
        tmp: Option<Map>,
        /// More of them, as `source='target'`.
        kwargs: Pairs,
    }

    /// Fills fields that are absent, empty, zero or false from other fields.
    struct MergeFields {
        /// A map from sources to targets.
        tmp: Option<Map>,
        /// More of them, as `source='target'`.
        kwargs: Pairs,
    }

    /// Removes fields.
    struct RemoveFields {
        /// A field, or a list of fields.
        key: Vec<Value>,
        /// More fields.
        keys: Rest<Value>,
    }
}

/// The map, then the keywords.
pub fn pairs(map: Option<Map>, keywords: Pairs) -> Map {
    let mut pairs = map.unwrap_or_default();
    pairs.extend(keywords.0);
    pairs
}

macro_rules! for_each_pair {
    ($($name:ident: $on:ident, |$fields:ident, $left:ident, $right:ident| $edit:expr;)*) => {$(
        impl Processor for $name {
            fn build(self, build: &mut Build) -> Result<Flow> {
                let pairs = pairs(self.tmp, self.kwargs);
                $on(build, move |$fields| pairs.iter().for_each(|($left, $right)| $edit))
            }
        }
    )*};
}

for_each_pair! {
    AddFields: on_keys, |fields, key, value| if !fields.contains_key(key) {
        fields.push(key.clone(), value.clone());
    };
    ReplaceFields: on_keys, |fields, key, value| fields.insert(key.clone(), value.clone());
    RenameFields: on_keys, |fields, old, new| if let Some(value) = fields.remove(old) {
        fields.insert(new.clone(), value);
    };
    CopyFields: on_keys, |fields, source, target| copy(fields, source, target);
    MergeFields: on_fields, |fields, source, target| if !fields.get(target).is_some_and(Value::is_truthy) {
        copy(fields, source, target);
    };
}

fn copy(fields: &mut Map, source: &Value, target: &Value) {
    fields.insert(target.clone(), fields.get(source).cloned());
}

impl Processor for RemoveFields {
    fn build(self, build: &mut Build) -> Result<Flow> {
        let keys = [self.key, self.keys.0].concat();
        on_keys(build, move |fields| keys.iter().for_each(|key| drop(fields.remove(key))))
    }
}
