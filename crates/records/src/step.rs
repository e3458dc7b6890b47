//! Operators made of a closure.

use tamis_core::{Build, Context, Flow, Map, Operator, Outcome, Rejects, Result, Row, Sheet, Traits, Type, Value};

/// A quicker way to do a step's work on all rows, as in [`crate::columns`].
pub trait Shortcut: Fn(&mut Vec<Row>, &mut dyn Rejects) -> Option<()> + Send + Sync + 'static {}

impl<F: Fn(&mut Vec<Row>, &mut dyn Rejects) -> Option<()> + Send + Sync + 'static> Shortcut for F {}

pub trait Work: Fn(&mut Row, &Context) -> Result<Outcome> + Send + Sync + 'static {}

impl<F: Fn(&mut Row, &Context) -> Result<Outcome> + Send + Sync + 'static> Work for F {}

struct Closure<W, S>(Traits, W, S);

impl<W: Work, S: Shortcut> Operator for Closure<W, S> {
    fn traits(&self) -> Traits {
        self.0.clone()
    }

    fn process(&self, row: &mut Row, cx: &Context) -> Result<Outcome> {
        self.1(row, cx)
    }

    fn process_all(&self, rows: &mut Vec<Row>, rejects: &mut dyn Rejects) -> bool {
        self.2(rows, rejects).is_some()
    }
}

pub fn on_rows_or_columns(build: &mut Build, traits: Traits, work: impl Work, shortcut: impl Shortcut) -> Result<Flow> {
    build.step(Closure(traits, work, shortcut))
}

pub fn on_rows(build: &mut Build, traits: Traits, work: impl Work) -> Result<Flow> {
    on_rows_or_columns(build, traits, work, |_, _| None)
}

/// Lets a record pass that the step cannot work on, and counts it.
#[cold]
pub fn not_an_object(cx: &Context) -> Result<Outcome> {
    cx.count("not_objects", 1);
    Ok(Outcome::Keep)
}

/// Work that is given objects only, which may be lazy.
pub fn for_objects(work: impl Fn(&mut Value, &Context) -> Result<Outcome> + Send + Sync + 'static) -> impl Work {
    move |row: &mut Row, cx: &Context| match row.value.type_of() {
        Type::Map => work(&mut row.value, cx),
        _ => not_an_object(cx),
    }
}

pub fn on_objects(
    build: &mut Build,
    traits: Traits,
    work: impl Fn(&mut Value, &Context) -> Result<Outcome> + Send + Sync + 'static,
) -> Result<Flow> {
    on_rows(build, traits, for_objects(work))
}

/// Work that edits objects in place.
pub fn for_fields(edit: impl Fn(&mut Map) + Send + Sync + 'static) -> impl Work {
    move |row: &mut Row, cx: &Context| match row.value.as_map_mut() {
        Some(fields) => {
            edit(fields);
            Ok(Outcome::Keep)
        }
        None => not_an_object(cx),
    }
}

pub fn on_fields(build: &mut Build, edit: impl Fn(&mut Map) + Send + Sync + 'static) -> Result<Flow> {
    on_rows(build, Traits::default(), for_fields(edit))
}

/// As [`on_fields`], for an edit that looks at keys and never at values, and so serves for a sheet's template too.
pub fn on_keys(build: &mut Build, edit: impl Fn(&mut Map) + Clone + Send + Sync + 'static) -> Result<Flow> {
    let work = for_fields(edit.clone());
    on_rows_or_columns(build, Traits::default(), work, move |rows, _| Sheet::edit(rows, |_, template| edit(template)))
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
