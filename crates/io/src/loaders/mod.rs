//! The loaders that flows name.

use std::path::PathBuf;
use std::sync::Arc;

use tamis_core::{Build, Loader, Registry, Result, Source, parameters};

use crate::{Dataset, Format};

parameters! {
    /// Reads one JSON value from each line of a file.
    struct JsonLine {
        /// The file.
        input_file: PathBuf,
    }
}

impl Loader for JsonLine {
    fn build(self, _: &mut Build) -> Result<Arc<dyn Source>> {
        Ok(Arc::new(Dataset::single(self.input_file, Format::Jsonl)))
    }
}

pub fn register(registry: &mut Registry) {
    registry.loader::<JsonLine>("JsonLine");
}
