//! The tensors of one or more safetensors files, by name.

use std::collections::HashMap;
use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;

use memmap2::{Mmap, MmapOptions};
use safetensors::tensor::TensorInfo;
use safetensors::{Dtype, SafeTensors};
use tamis_core::{Error, Result};

use super::{Element, Tensor, reading};

struct Entry {
    file: Arc<File>,
    /// Where the file's header ends and its tensors begin.
    data_start: usize,
    info: TensorInfo,
}

/// Holds open files and no weights.
#[derive(Clone)]
pub(crate) struct Checkpoint(Arc<HashMap<String, Entry>>);

impl Checkpoint {
    pub fn open(paths: &[PathBuf]) -> Result<Self> {
        let mut entries = HashMap::new();
        for path in paths {
            let file = Arc::new(File::open(path).map_err(reading(path))?);
            // SAFETY: model files are replaced by renaming and are not rewritten while a run uses them.
            let bytes = unsafe { Mmap::map(&*file) }.map_err(reading(path))?;
            let (header_size, header) = SafeTensors::read_metadata(&bytes)
                .map_err(|cause| reading(path)(cause).hint("the file is damaged or incomplete: fetch it again"))?;
            let data_start = size_of::<u64>() + header_size;
            for (name, info) in header.tensors() {
                entries.insert(name, Entry { file: file.clone(), data_start, info: info.clone() });
            }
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
        Ok(self.entry(name)?.info.shape.first().copied().unwrap_or(1))
    }

    /// Maps a tensor as `shape`, which may differ from the stored one only in how its dimensions are grouped.
    pub fn tensor(&self, name: &str, shape: &[usize]) -> Result<Tensor> {
        let Entry { file, data_start, info } = self.entry(name)?;
        let same_size = info.shape.iter().product::<usize>() == shape.iter().product::<usize>();
        if !same_size || (info.shape.len() == shape.len() && info.shape != shape) {
            return Err(Error::run(format!("`{name}` has shape {:?}, but config.json implies {shape:?}", info.shape)));
        }
        let element = match info.dtype {
            Dtype::F32 => Element::F32,
            Dtype::F16 => Element::F16,
            Dtype::BF16 => Element::Bf16,
            other => {
                return Err(Error::run(format!("`{name}` is stored as {other:?}"))
                    .hint("use weights in float32, float16 or bfloat16"));
            }
        };
        let (start, end) = info.data_offsets;
        // SAFETY: as in `open`, which also checked that the range lies inside the file.
        let bytes = unsafe { MmapOptions::new().offset((data_start + start) as u64).len(end - start).map(&**file) };
        let bytes = bytes.map_err(|cause| Error::run(format!("cannot map `{name}`: {cause}")))?;
        Tensor::mapped(element, shape.to_vec(), bytes)
    }
}
