//! Operators made of a closure.

use tamis_core::{Build, Context, Flow, Map, Operator, Outcome, Result, Row, Traits, Type, Value};

/// Room in a new object for the fields that later steps tend to add.
pub const SPARE_FIELDS: usize = 3;

struct Closure<F>(Traits, F);

impl<F: Fn(&mut Row, &Context) -> Result<Outcome> + Send + Sync> Operator for Closure<F> {
    fn traits(&self) -> Traits {
        self.0.clone()
    }

    fn process(&self, row: &mut Row, cx: &Context) -> Result<Outcome> {
        self.1(row, cx)
    }
}

pub fn on_rows(
    build: &mut Build,
    traits: Traits,
    work: impl Fn(&mut Row, &Context) -> Result<Outcome> + Send + Sync + 'static,
) -> Result<Flow> {
    build.step(Closure(traits, work))
}

/// Lets a record pass that the step cannot work on, and counts it.
#[cold]
pub fn not_an_object(cx: &Context) -> Result<Outcome> {
    cx.count("not_objects", 1);
    Ok(Outcome::Keep)
}

/// A step that is given objects only, which may be lazy.
pub fn on_objects(
    build: &mut Build,
    traits: Traits,
    work: impl Fn(&mut Value, &Context) -> Result<Outcome> + Send + Sync + 'static,
) -> Result<Flow> {
    on_rows(build, traits, move |row, cx| match row.value.type_of() {
        Type::Map => work(&mut row.value, cx),
        _ => not_an_object(cx),
    })
}

/// A step that edits objects in place.
pub fn on_fields(build: &mut Build, edit: impl Fn(&mut Map) + Send + Sync + 'static) -> Result<Flow> {
    on_rows(build, Traits::default(), move |row, cx| match row.value.as_map_mut() {
        Some(fields) => {
            edit(fields);
            Ok(Outcome::Keep)
        }
        None => not_an_object(cx),
    })
}

/// The fields of a record that is known to be an object.
#[inline]
pub fn fields_of(record: &mut Value) -> &mut Map {
    record.as_map_mut().expect("an object")
}

/// Writes the fields of `parent`, but for `except`, over `child`.
pub fn inherit(child: &mut Value, parent: &Value, except: &[Value], cx: &Context) {
    let Some(fields) = child.as_map_mut() else { return cx.count("values_not_objects", 1) };
    let parent = parent.parsed();
    fields.extend(parent.as_map().into_iter().flatten().filter(|(key, _)| !except.contains(key)).cloned());
}
