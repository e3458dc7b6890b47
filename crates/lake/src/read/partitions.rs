//! The partitions that a user chose, as a filter.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal128Type, Int64Type};
use arrow_array::{ArrayRef, StringArray};
use arrow_schema::{DataType, TimeUnit};
use paimon::spec::{DataField, Datum, Predicate, PredicateBuilder, TableSchema};
use serde_json::Value as Json;
use tamis_core::params::Params;
use tamis_core::{Error, Result};

use crate::errors::explain;
use crate::fit::scalars;

fn datum(given: &Json, field: &DataField) -> Result<Datum> {
    let text = given.as_str().map_or_else(|| given.to_string(), str::to_owned);
    let data_type = paimon::arrow::paimon_type_to_arrow(field.data_type()).map_err(explain)?;
    let misfit = || Error::usage(format!("`{}` is {}, and cannot be {given}", field.name(), field.data_type()));
    let cell = scalars(&(Arc::new(StringArray::from(vec![text.clone()])) as ArrayRef), &data_type);
    let cell = cell.filter(|cell| cell.is_valid(0)).ok_or_else(misfit)?;
    let number =
        |cell: &ArrayRef| Some(arrow_cast::cast(cell, &DataType::Int64).ok()?.as_primitive::<Int64Type>().value(0));
    let whole = number(&cell).unwrap_or_default();
    Ok(match data_type {
        // YAML has read `01` as 1 by now, and `010` as 8.
        DataType::Utf8 if !given.is_string() => return Err(misfit().hint("put the value in quotes")),
        DataType::Utf8 => Datum::String(text),
        DataType::Boolean => Datum::Bool(whole != 0),
        DataType::Int8 => Datum::TinyInt(whole as i8),
        DataType::Int16 => Datum::SmallInt(whole as i16),
        DataType::Int32 => Datum::Int(whole as i32),
        DataType::Int64 => Datum::Long(whole),
        DataType::Date32 => Datum::Date(whole as i32),
        DataType::Decimal128(precision, scale) => {
            let unscaled = cell.as_primitive::<Decimal128Type>().value(0);
            Datum::Decimal { unscaled, precision: precision.into(), scale: scale as u32 }
        }
        DataType::Timestamp(_, zone) => {
            let fine = arrow_cast::cast(&cell, &DataType::Timestamp(TimeUnit::Nanosecond, zone.clone())).ok();
            let nanos = fine.as_ref().and_then(number).ok_or_else(misfit)?;
            let (millis, nanos) = (nanos.div_euclid(1_000_000), nanos.rem_euclid(1_000_000) as i32);
            if zone.is_some() {
                Datum::LocalZonedTimestamp { millis, nanos }
            } else {
                Datum::Timestamp { millis, nanos }
            }
        }
        _ => return Err(Error::usage(format!("partitions cannot be chosen by a key of {}", field.data_type()))),
    })
}

pub fn filter(chosen: &Params, schema: &TableSchema) -> Result<Option<Predicate>> {
    let (builder, keys) = (PredicateBuilder::new(schema.fields()), schema.partition_fields());
    let of_key = |(key, values): (&String, &Json)| {
        let field = keys.iter().find(|field| field.name() == key).ok_or_else(|| {
            let known = if keys.is_empty() { "none".to_owned() } else { schema.partition_keys().join(", ") };
            Error::usage(format!("`{key}` is not a partition key")).hint(format!("it has {known}"))
        })?;
        let equal = |value: &Json| match value {
            Json::Null => builder.is_null(key).map_err(explain),
            _ => builder.equal(key, datum(value, field)?).map_err(explain),
        };
        let values = values.as_array().map_or(std::slice::from_ref(values), Vec::as_slice);
        values.iter().map(equal).collect::<Result<_>>().map(Predicate::or)
    };
    let all: Vec<_> = chosen.iter().map(of_key).collect::<Result<_>>()?;
    Ok((!all.is_empty()).then(|| Predicate::and(all)))
}
