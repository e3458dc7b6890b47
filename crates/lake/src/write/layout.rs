//! The columns that a table needs for the rows so far, and how it comes to have them.

use arrow_array::ArrayRef;
use arrow_schema::{DataType, Field, TimeUnit};
use indexmap::IndexMap;
use paimon::spec::{ArrayType, BlobType, DataType as Type, ROW_ID_FIELD_NAME, Schema, SchemaChange, TableSchema};
use tamis_core::{Error, Form, Result};
use tamis_io::NO_COLUMN;
use tamis_io::arrow::build::Built;
use tamis_io::arrow::shape::{Kind, Shape};

use super::target::{Target, surplus};
use super::untyped::{UNTYPED, addition, is_untyped, new_column, retyping};
use crate::catalog::Found;
use crate::errors::explain;

/// The option that marks a table whose columns Tamis chose. Until its first commit, they may be chosen anew.
pub const INFERRED: &str = "tamis.inferred-schema";
const MAX_COLUMNS: usize = 10_000;
/// Other jobs may be altering the table too.
const ALTER_ATTEMPTS: usize = 5;

/// The nearest type that Paimon has, and that holds every value.
fn storable(data_type: &DataType) -> DataType {
    use DataType::*;
    let field = |field: &Field| Field::new(field.name(), storable(field.data_type()), true);
    match data_type {
        UInt8 => Int16,
        UInt16 => Int32,
        UInt32 => Int64,
        UInt64 => Decimal128(20, 0),
        Float16 => Float32,
        Date64 => Date32,
        Timestamp(TimeUnit::Second, zone) => Timestamp(TimeUnit::Millisecond, zone.clone()),
        FixedSizeBinary(_) => Binary,
        Dictionary(_, values) => storable(values),
        List(item) | LargeList(item) | FixedSizeList(item, _) | ListView(item) | LargeListView(item) => {
            List(field(item).into())
        }
        Struct(fields) if !fields.is_empty() => Struct(fields.iter().map(|it| field(it)).collect()),
        Map(entry, is_sorted) => Map(field(entry).into(), *is_sorted),
        Time64(_) | Struct(_) => Utf8,
        other if paimon::arrow::arrow_to_paimon_type(other, true).is_ok() => other.clone(),
        _ => Utf8,
    }
}

pub fn paimon_type(data_type: &DataType, is_blob: bool) -> Result<Type> {
    let blob = || Type::Blob(BlobType::new());
    match storable(data_type) {
        DataType::List(_) if is_blob => Ok(Type::Array(ArrayType::new(blob()))),
        _ if is_blob => Ok(blob()),
        plain => paimon::arrow::arrow_to_paimon_type(&plain, true).map_err(explain),
    }
}

/// Whether they differ in nothing but nulls and the ids of nested fields.
fn is_same(a: &Type, b: &Type) -> bool {
    let plain = |it| paimon::arrow::paimon_type_to_arrow(it).ok();
    plain(a) == plain(b)
}

#[derive(Default)]
pub struct Column {
    pub shape: Shape,
    holds_media: bool,
    /// Whether a file has values of it.
    is_written: bool,
    /// Whether this run has given it its type, in a table that was there.
    is_retyped: bool,
}

impl Column {
    fn comment(&self) -> Option<&'static str> {
        (self.shape.data_type == DataType::Null).then_some(UNTYPED)
    }
}

#[derive(Default)]
pub struct Layout {
    pub columns: IndexMap<String, Column>,
    /// Whether a column has changed its type since files were written, which must then be written again.
    pub is_stale: bool,
}

impl Layout {
    /// Makes a table if there is none. A later run chooses its columns, which it could not do for keys.
    pub fn without_columns(target: &Target) -> Result<()> {
        if target.found.is_some() || !target.writing.creation.keys().concat().is_empty() {
            return Ok(());
        }
        let layout = Self { columns: [(NO_COLUMN.to_owned(), Column::default())].into(), is_stale: false };
        // Options may name columns that are not there.
        layout.schema(target).map_or(Ok(()), |schema| target.catalog.create(&target.name, schema).map(drop))
    }

    /// Takes in more cells. Returns them, and whether the table may have to change for them.
    pub fn admit(
        &mut self,
        given: impl Iterator<Item = (String, Built)>,
        media: &[String],
    ) -> Result<(Vec<(String, ArrayRef)>, bool)> {
        let (mut arrays, mut is_changed) = (Vec::new(), false);
        for (name, Built { array, shape, .. }) in given {
            is_changed |= !self.columns.contains_key(&name);
            let column = self.columns.entry(name.clone()).or_default();
            let before = (column.shape.data_type.clone(), column.holds_media);
            column.holds_media |= media.contains(&name) || shape.data_type == DataType::LargeBinary;
            column.shape.admit(shape);
            let items = if let Kind::List(item) = &column.shape.kind { &item.kind } else { &column.shape.kind };
            if column.holds_media && !matches!(items, Kind::Bytes) {
                return Err(Error::run(format!("`{name}` holds media in some rows and other values in others")));
            }
            is_changed |= before != (column.shape.data_type.clone(), column.holds_media);
            arrays.push((name, array));
        }
        if self.columns.len() > MAX_COLUMNS {
            return Err(
                Error::run(format!("the rows have over {MAX_COLUMNS} different keys")).hint("choose the columns")
            );
        }
        Ok((arrays, is_changed))
    }

    fn types(&self, takes_blobs: bool) -> Result<Vec<(&String, Type)>> {
        let typed =
            |(name, it): (_, &Column)| Ok((name, paimon_type(&it.shape.data_type, it.holds_media && takes_blobs)?));
        self.columns.iter().filter(|(name, _)| *name != ROW_ID_FIELD_NAME).map(typed).collect()
    }

    fn schema(&self, target: &Target) -> Result<Schema> {
        let (creation, [partition_keys, primary_keys]) = (&target.writing.creation, target.writing.creation.keys());
        // Other readers give a descriptor in place of a BLOB that a table with primary keys holds.
        let is_described = target.form() == Form::Descriptor;
        let types = self.types(primary_keys.is_empty() || is_described)?;
        let mut schema = Schema::builder().option(INFERRED, "true").comment(creation.comment.clone());
        if primary_keys.is_empty() && self.columns.values().any(|column| column.holds_media) {
            schema = schema.option("row-tracking.enabled", "true").option("data-evolution.enabled", "true");
        }
        if is_described {
            let media = types.iter().filter(|(name, _)| self.columns[*name].holds_media);
            if let Some((name, _)) = media.clone().find(|(_, it)| !it.is_blob_type()) {
                return Err(Error::run(format!(
                    "`{name}` holds lists of media, and a descriptor column takes one a row"
                )));
            }
            let names: Vec<_> = media.map(|(name, _)| name.as_str()).collect();
            schema = schema.options((!names.is_empty()).then(|| ("blob-descriptor-field".to_owned(), names.join(","))));
        }
        let options = tamis_store::text_options(&creation.options.clone().unwrap_or_default())?;
        // Paimon would make the table, and find these only on writing to it.
        let is_float = |it: &Type| matches!(it, Type::Float(_) | Type::Double(_));
        if let Some((name, _)) = types.iter().find(|(name, it)| partition_keys.contains(name) && is_float(it)) {
            return Err(Error::run(format!("`{name}` holds fractions, so it cannot be a partition key")));
        }
        let has_buckets = options.get("bucket").is_some_and(|count| !count.starts_with('-'));
        if has_buckets && primary_keys.is_empty() && !options.contains_key("bucket-key") {
            return Err(Error::run("the option `bucket` needs `primary_keys` or the option `bucket-key`"));
        }
        let schema = types.into_iter().fold(schema, |schema, (name, data_type)| {
            let is_key = partition_keys.contains(name) || primary_keys.contains(name);
            let comment = self.columns[name].comment().filter(|_| !is_key);
            schema.column_with_description(name, data_type, comment.map(str::to_owned))
        });
        schema.options(options).partition_keys(partition_keys).primary_key(primary_keys).build().map_err(explain)
    }

    /// What makes a table without commits into the one that this run would make.
    fn remaking(&self, had: &TableSchema, wanted: &Schema) -> Vec<SchemaChange> {
        let is_kept = |name: &str| {
            let [old, new] = [had.fields(), wanted.fields()].map(|all| all.iter().find(|field| field.name() == name));
            old.zip(new).is_some_and(|(old, new)| {
                is_same(old.data_type(), new.data_type()) && is_untyped(old) == is_untyped(new)
            })
        };
        let options = wanted.options().iter().filter(|(key, value)| had.options().get(*key) != Some(value));
        let mut changes: Vec<_> =
            options.map(|(key, value)| SchemaChange::set_option(key.clone(), value.clone())).collect();
        let dropped: Vec<_> = had.fields().iter().map(|it| it.name().to_owned()).filter(|it| !is_kept(it)).collect();
        // A table cannot be without columns even for a moment.
        let spare = (dropped.len() == had.fields().len()).then(|| INFERRED.replace(['.', '-'], "_"));
        changes.extend(spare.clone().map(|name| SchemaChange::add_column(name, Type::Int(Default::default()))));
        changes.extend(dropped.into_iter().map(SchemaChange::drop_column));
        for (place, field) in wanted.fields().iter().enumerate().filter(|(_, field)| !is_kept(field.name())) {
            changes.extend(addition(wanted.fields(), place, field.data_type().clone(), field.description()));
        }
        changes.extend(spare.map(SchemaChange::drop_column));
        changes
    }

    /// What gives a table with commits the columns that it lacks, and types to those that had none.
    fn additions(&mut self, found: &Found, may_add: bool) -> Result<Vec<SchemaChange>> {
        let (had, mut changes) = (found.table.schema(), Vec::new());
        let types = self.types(had.core_options().data_evolution_enabled())?;
        for (name, wanted) in types.into_iter().map(|(name, wanted)| (name.clone(), wanted)).collect::<Vec<_>>() {
            let column = &mut self.columns[&name];
            match had.fields().iter().enumerate().find(|(_, field)| field.name() == name) {
                Some((place, field)) if column.comment().is_none() && (column.is_retyped || is_untyped(field)) => {
                    let is_same = is_same(field.data_type(), &wanted);
                    let retyping = retyping(found, place, wanted, is_same)?;
                    column.is_retyped = is_same || retyping.len() > 1;
                    changes.extend(retyping);
                }
                Some(_) => {}
                None if may_add => changes.push(new_column(name, wanted, column.comment())),
                None => return Err(surplus(&name, had.fields())),
            }
        }
        Ok(changes)
    }

    /// The table, made or altered so that it has every column. `earlier` is the one that was last written.
    pub fn settle(&mut self, target: &Target, earlier: Option<&Found>) -> Result<Found> {
        let mut found = match earlier.or(target.found.as_ref()) {
            Some(found) => target.catalog.reload(found)?,
            None => target.catalog.create(&target.name, self.schema(target)?)?,
        };
        let mut failure = Error::run("other jobs keep changing its columns");
        for _ in 0..ALTER_ATTEMPTS {
            let had = found.table.schema();
            let is_draft =
                target.fixed().is_none() && had.options().contains_key(INFERRED) && found.latest()?.is_none();
            let changes = match is_draft {
                true => self.remaking(had, &self.schema(target)?),
                false => self.additions(&found, target.adds_columns() || target.fixed().is_none())?,
            };
            if changes.is_empty() {
                self.note(earlier.map(|earlier| earlier.table.schema()), had);
                return Ok(found);
            }
            failure = target.catalog.alter(&found, changes).err().unwrap_or(failure);
            found = target.catalog.reload(&found)?;
        }
        Err(failure)
    }

    fn note(&mut self, earlier: Option<&TableSchema>, now: &TableSchema) {
        if let Some(earlier) = earlier.filter(|earlier| earlier.id() != now.id()) {
            let mut replaced =
                earlier.fields().iter().filter(|old| !now.fields().iter().any(|new| new.id() == old.id()));
            // Rows with keys are ordered by one writer, and those with ids need them from the start.
            self.is_stale |= replaced.any(|old| self.columns.get(old.name()).is_some_and(|column| column.is_written))
                || !now.primary_keys().is_empty()
                || earlier.options() != now.options();
        }
        self.columns.values_mut().for_each(|column| column.is_written |= !matches!(column.shape.kind, Kind::Null));
    }
}
