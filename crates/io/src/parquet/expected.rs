//! What is known of a table's columns besides their cells.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use arrow_array::{ArrayRef, new_empty_array};
use arrow_schema::{DataType, Schema, SchemaRef};
use tamis_core::Build;
use tamis_core::storage::Store;

use super::piece::Piece;
use crate::arrow::build::Built;
use crate::arrow::shape::Shape;

#[derive(Default)]
pub struct Expected {
    /// The columns of a table without rows.
    pub names: Vec<String>,
    /// The types of the columns of the input.
    types: HashMap<String, DataType>,
    /// The Parquet file that the last rows came from.
    last_input: PathBuf,
    store: Option<Arc<dyn Store>>,
}

/// The columns of a plan's input, if that is a table which declares them.
#[derive(Default)]
pub struct InputColumns(pub OnceLock<SchemaRef>);

/// Integers and nulls are never lazy, so they get their input's type back by the column's name, if they fit it.
fn restore(column: &ArrayRef, input: &DataType) -> Option<Built> {
    let strict = arrow_cast::CastOptions { safe: false, ..Default::default() };
    let restored = match column.data_type() {
        DataType::Null => arrow_array::new_null_array(input, column.len()),
        DataType::Int64 if input.is_integer() => arrow_cast::cast_with_options(column, input, &strict).ok()?,
        _ => return None,
    };
    Built::of_input(restored)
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
        Self { store: Some(build.settings.store.clone()), ..self }
    }

    /// The columns of `piece`, in their input's types.
    pub fn columns(&mut self, piece: Piece) -> impl Iterator<Item = (String, Built)> {
        if let Some(split) = piece.input.filter(|split| split.path != self.last_input) {
            self.last_input = split.path.clone();
            self.types.extend(super::read::column_types(&split.path, self.store.as_deref()));
        }
        piece.columns.into_iter().map(|(name, built)| {
            let built = self.types.get(&name).and_then(|input| restore(&built.array, input)).unwrap_or(built);
            (name, built)
        })
    }

    pub fn without_rows(&self) -> impl Iterator<Item = (String, Shape)> {
        let shape = |name| Shape::of(&new_empty_array(self.types.get(name)?)).ok();
        self.names.iter().map(move |name| (name.clone(), shape(name).unwrap_or_default()))
    }
}
