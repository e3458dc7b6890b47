//! Turns the descriptors in a table's rows into media references.

use std::sync::Arc;

use arrow_schema::{DataType, Schema};
use paimon::spec::BlobDescriptor;
use parking_lot::Mutex;
use tamis_core::{Error, Result, Row, Value, storage};
use tamis_io::{Blob, location};

use crate::catalog::Found;
use crate::errors::explain;
use crate::files::Files;

/// In Arrow, Paimon's BLOB is a large binary, and nothing else is.
pub fn holds_blobs(data_type: &DataType) -> bool {
    match data_type {
        DataType::List(item) | DataType::Map(item, _) => holds_blobs(item.data_type()),
        DataType::Struct(fields) => fields.iter().any(|field| holds_blobs(field.data_type())),
        other => *other == DataType::LargeBinary,
    }
}

pub struct References {
    /// Each column, and whether all of its cells are descriptors. Plain bytes are one only if they look like it.
    columns: Vec<(String, bool)>,
    files: Arc<Files>,
    /// Neighbouring rows mostly lie in one file, and share what is fetched of it.
    last: Mutex<Option<Blob>>,
}

impl References {
    /// `None` if no column of `schema` can hold any.
    pub fn of(schema: &Schema, video_columns: &[String], found: &Found) -> Option<Self> {
        let column = |field: &Arc<arrow_schema::Field>| {
            let is_blob = holds_blobs(field.data_type());
            (is_blob || video_columns.contains(field.name())).then(|| (field.name().clone(), is_blob))
        };
        let columns: Vec<_> = schema.fields().iter().filter_map(column).collect();
        (!columns.is_empty()).then(|| Self { columns, files: found.files.clone(), last: Mutex::default() })
    }

    pub fn blob(&self, descriptor: &[u8]) -> Result<Blob> {
        let descriptor = BlobDescriptor::deserialize(descriptor).and_then(|it| it.validate().map(|()| it));
        let descriptor = descriptor.map_err(|cause| Error::row(format!("bad descriptor ({})", explain(cause))))?;
        let path = storage::absolute(descriptor.uri().as_ref());
        // Such a URL may hold a secret, so it is not repeated.
        location::supported(&path)
            .map_err(|error| Error::row(error.message).at("its descriptor cannot be followed"))?;
        let mut last = self.last.lock();
        let file = match last.take().filter(|last| last.path.as_ref() == Some(&path)) {
            Some(file) => file,
            None => Blob::at(&path, self.files.stores_for(&path))?,
        };
        let mut blob = last.insert(file).part(descriptor.offset() as u64, descriptor.length().try_into().ok());
        blob.is_packed = path.extension().is_some_and(|suffix| suffix == "blob");
        Ok(blob)
    }

    fn cell(&self, cell: &Value, is_blob: bool) -> Result<Value> {
        match &*cell.parsed() {
            Value::Bytes(bytes) if is_blob || BlobDescriptor::is_blob_descriptor(bytes) => {
                Ok(Value::Media(Arc::new(self.blob(bytes)?)))
            }
            Value::List(items) => items.iter().map(|item| self.cell(item, is_blob)).collect(),
            Value::Map(map) => {
                let entries = map.iter().map(|(key, item)| Ok((key.clone(), self.cell(item, is_blob)?)));
                entries.collect::<Result<tamis_core::Map>>().map(Value::from)
            }
            _ => Ok(cell.clone()),
        }
    }

    pub fn resolve(&self, row: &mut Row) -> Result<()> {
        let fields = row.fields()?;
        self.columns.iter().try_for_each(|(name, is_blob)| {
            let cell = fields.entry(name.as_str());
            self.cell(cell, *is_blob).map(|media| *cell = media).map_err(|error| error.at(format!("`{name}`")))
        })
    }
}
