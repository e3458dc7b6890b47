//! What is known of a table's columns besides their cells.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, ListArray, StructArray, new_empty_array, new_null_array};
use arrow_schema::{DataType, Field, FieldRef, Schema, SchemaRef};
use parking_lot::Mutex;
use tamis_core::storage::Store;
use tamis_core::{Build, Value};

use super::piece::Piece;
use super::read::Rows;
use crate::arrow::build::Built;
use crate::arrow::shape::Shape;

type Types = HashMap<String, DataType>;

#[derive(Default)]
pub struct Expected {
    /// The columns of a table without rows.
    pub names: Vec<String>,
    /// The types of the columns of the input.
    types: Types,
    joined: Option<Arc<JoinedColumns>>,
    /// The Parquet file that the last rows came from.
    last_input: PathBuf,
    store: Option<Arc<dyn Store>>,
}

/// The columns of a plan's input, if that is a table which declares them.
#[derive(Default)]
pub struct InputColumns(pub OnceLock<SchemaRef>);

/// The types of the columns that steps add from other tables.
#[derive(Default)]
pub struct JoinedColumns(Mutex<Types>);

impl JoinedColumns {
    /// Notes those of `record`, if it is a table's. Where a name is taken, `suffix` is added to it.
    pub fn add(&self, record: &Value, suffix: &str) {
        let Value::Lazy(lazy) = record else { return };
        for (name, array) in lazy.store::<Rows>().into_iter().flat_map(Rows::arrays) {
            for name in [name.to_string(), format!("{name}{suffix}")] {
                self.0.lock().entry(name).or_insert_with(|| array.data_type().clone());
            }
        }
    }
}

/// Integers and nulls are never lazy, so they get their input's type back by their names, if they fit it. Where the
/// input had no such column, the fields of objects are looked for among all `columns`.
fn restore(array: &ArrayRef, input: Option<&DataType>, columns: &Types) -> Option<ArrayRef> {
    use DataType::*;
    let strict = arrow_cast::CastOptions { safe: false, ..Default::default() };
    let retyped = |field: &Field, array: &ArrayRef| field.clone().with_data_type(array.data_type().clone());
    match (array.data_type(), input) {
        (Null, Some(input)) => Some(new_null_array(input, array.len())),
        (Int64, Some(input)) if input.is_integer() => arrow_cast::cast_with_options(array, input, &strict).ok(),
        (List(field), _) => {
            let input = input.map(|input| match input {
                List(item) | LargeList(item) | FixedSizeList(item, _) => item.data_type(),
                single => single,
            });
            let (_, offsets, items, nulls) = array.as_list::<i32>().clone().into_parts();
            let items = restore(&items, input, columns)?;
            Some(Arc::new(ListArray::try_new(retyped(field, &items).into(), offsets, items, nulls).ok()?))
        }
        (Struct(fields), _) => {
            let part = |(field, part): (&FieldRef, &ArrayRef)| {
                let input = match input {
                    Some(Struct(known)) => known.find(field.name()).map(|(_, known)| known.data_type()),
                    _ => columns.get(field.name()),
                };
                // What lies deeper may have come whole from the input.
                let restored = (!part.data_type().is_nested()).then(|| restore(part, input, columns)).flatten();
                let part = restored.unwrap_or_else(|| part.clone());
                (retyped(field, &part), part)
            };
            let (fields, parts): (Vec<_>, _) = fields.iter().zip(array.as_struct().columns()).map(part).unzip();
            Some(Arc::new(StructArray::try_new(fields.into(), parts, array.nulls().cloned()).ok()?))
        }
        _ => None,
    }
}

impl Expected {
    pub fn named(names: Vec<String>) -> Self {
        Self { names, ..Self::default() }
    }

    pub fn of(input: &Schema) -> Self {
        let types = input.fields().iter().map(|field| (field.name().clone(), field.data_type().clone())).collect();
        Self { types, ..Self::named(input.fields().iter().map(|field| field.name().clone()).collect()) }
    }

    /// With what the plan knows of its input.
    #[must_use]
    pub fn in_plan(mut self, build: &mut Build) -> Self {
        if let Some(input) = build.shared.get_or(InputColumns::default).0.get() {
            self.types.extend(Self::of(input).types);
        }
        let joined = Some(build.shared.get_or(JoinedColumns::default));
        Self { store: Some(build.settings.store.clone()), joined, ..self }
    }

    /// The columns of `piece`, in their input's types.
    pub fn columns(&mut self, piece: Piece) -> impl Iterator<Item = (String, Built)> {
        if let Some(split) = piece.input.filter(|split| split.path != self.last_input) {
            self.last_input = split.path.clone();
            self.types.extend(super::read::column_types(&split.path, self.store.as_deref()));
        }
        for (name, data_type) in self.joined.take().iter().flat_map(|joined| joined.0.lock().clone()) {
            self.types.entry(name).or_insert(data_type);
        }
        piece.columns.into_iter().map(|(name, built)| {
            let is_open = built.holds_records || !built.array.data_type().is_nested();
            let restored = is_open.then(|| restore(&built.array, self.types.get(&name), &self.types)).flatten();
            let changed = restored.filter(|array| array.data_type() != built.array.data_type());
            (name, changed.and_then(Built::of_input).unwrap_or(built))
        })
    }

    pub fn without_rows(&self) -> impl Iterator<Item = (String, Shape)> {
        let shape = |name| Shape::of(&new_empty_array(self.types.get(name)?)).ok();
        self.names.iter().map(move |name| (name.clone(), shape(name).unwrap_or_default()))
    }
}
