//! Steps that are a function of an object.

use std::borrow::Cow;

use tamis_core::{Build, Context, Effects, Error, Flow, Map, Operator, Outcome, Result, Row, Traits, Type, Value};

struct OnObjects<F>(Traits, F);

impl<F: Fn(&mut Value) -> Result<Outcome> + Send + Sync> Operator for OnObjects<F> {
    fn traits(&self) -> Traits {
        self.0.clone()
    }

    fn process(&self, row: &mut Row, cx: &Context) -> Result<Outcome> {
        if row.value.type_of() == Type::Map {
            return self.1(&mut row.value);
        }
        cx.count("not_objects", 1);
        Ok(Outcome::Keep)
    }
}

pub fn on_objects(
    build: &mut Build,
    traits: Traits,
    work: impl Fn(&mut Value) -> Result<Outcome> + Send + Sync + 'static,
) -> Result<Flow> {
    build.step(OnObjects(traits, work))
}

/// Edits each object in place, perhaps with the help of a look-up `table`.
pub fn editing(
    build: &mut Build,
    table: &Value,
    edit: impl Fn(&mut Map) -> Result<()> + Send + Sync + 'static,
) -> Result<Flow> {
    let work = move |record: &mut Value| edit(record.as_map_mut().expect("an object")).map(|()| Outcome::Keep);
    on_objects(build, looking_in(table), work)
}

pub fn looking_in(table: &Value) -> Traits {
    Traits { effects: if let Value::Object(it) = table { it.effects() } else { Effects::NONE }, ..Traits::default() }
}

/// Null if it is absent.
#[inline]
pub fn get(object: &Value, key: &str) -> Value {
    object.field(key).map(Cow::into_owned).unwrap_or_default()
}

#[inline]
pub fn need(object: &Value, key: &str) -> Result<Value> {
    object.field(key).map(Cow::into_owned).ok_or_else(|| Error::row(format!("the field `{key}` is missing")))
}

/// Of keys that differ.
#[inline]
pub fn object<const N: usize>(fields: [(&str, Value); N]) -> Map {
    Map::from_distinct(fields.into_iter().map(|(key, value)| (key.into(), value)).collect())
}
