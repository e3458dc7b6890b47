//! The tensors of one or more weights files, by name.

use std::collections::HashMap;
use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;

use memmap2::{Mmap, MmapOptions};
use tamis_core::{Error, Result};

use super::stored::{Order, Stored};
use super::{CONVERT, Tensor, reading};

/// Finds the tensors in the bytes of a file of one format.
pub(super) type Lister = fn(&[u8]) -> Result<Vec<(String, Stored)>>;

struct Entry {
    file: Arc<File>,
    stored: Stored,
}

/// Holds open files and no weights.
#[derive(Clone)]
pub(crate) struct Checkpoint(Arc<HashMap<String, Entry>>);

impl Checkpoint {
    pub(super) fn open(paths: &[PathBuf], list: Lister) -> Result<Self> {
        let mut entries = HashMap::new();
        for path in paths {
            let file = Arc::new(File::open(path).map_err(reading(path))?);
            // SAFETY: model files are replaced by renaming and are not rewritten while a run uses them.
            let bytes = unsafe { Mmap::map(&*file) }.map_err(reading(path))?;
            let tensors = list(&bytes).map_err(|error| Error { hint: error.hint, ..reading(path)(error.message) })?;
            entries.extend(tensors.into_iter().map(|(name, stored)| (name, Entry { file: file.clone(), stored })));
        }
        Ok(Self(Arc::new(entries)))
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    fn entry(&self, name: &str) -> Result<&Entry> {
        self.0.get(name).ok_or_else(|| Error::run(format!("the weights have no tensor `{name}`")))
    }

    /// The first dimension of a tensor: a layer's outputs, or a table's entries.
    pub fn rows(&self, name: &str) -> Result<usize> {
        Ok(self.entry(name)?.stored.shape.first().copied().unwrap_or(1))
    }

    /// Maps a tensor as `shape`, which may differ from the stored one only in how its dimensions are grouped.
    pub fn tensor(&self, name: &str, shape: &[usize]) -> Result<Tensor> {
        let Entry { file, stored } = self.entry(name)?;
        if stored.order == Order::Scattered {
            return Err(Error::run(format!("`{name}` is not stored contiguously")).hint(CONVERT));
        }
        let count = stored.shape.iter().product::<usize>();
        if count != shape.iter().product::<usize>() || (stored.shape.len() == shape.len() && stored.shape != shape) {
            let found = &stored.shape;
            return Err(Error::run(format!("`{name}` has shape {found:?}, but config.json implies {shape:?}")));
        }
        let element = *stored.element.as_ref().map_err(|other| {
            Error::run(format!("`{name}` is stored as {other}")).hint("use weights in float32, float16 or bfloat16")
        })?;
        // SAFETY: as in `open`, whose lister also checked that the range lies inside the file.
        let bytes = unsafe { MmapOptions::new().offset(stored.start as u64).len(count * element.size()).map(&**file) };
        let bytes = bytes.map_err(|cause| Error::run(format!("cannot map `{name}`: {cause}")))?;
        if stored.order == Order::Transposed {
            return Tensor::from_columns(element, shape.to_vec(), stored.shape[0], &bytes);
        }
        Tensor::mapped(element, shape.to_vec(), bytes)
    }
}
