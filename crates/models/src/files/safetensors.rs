//! The safetensors format.

use safetensors::{Dtype, SafeTensors};
use tamis_core::Result;

use super::stored::{Order, Stored};
use super::{Element, damaged};

pub(super) fn list(file: &[u8]) -> Result<Vec<(String, Stored)>> {
    let (header_size, header) = SafeTensors::read_metadata(file).map_err(damaged)?;
    let tensors = header.tensors().into_iter().map(|(name, info)| {
        let element = match info.dtype {
            Dtype::F32 => Ok(Element::F32),
            Dtype::F16 => Ok(Element::F16),
            Dtype::BF16 => Ok(Element::Bf16),
            other => Err(format!("{other:?}")),
        };
        let start = size_of::<u64>() + header_size + info.data_offsets.0;
        (name, Stored { element, shape: info.shape.clone(), order: Order::RowMajor, start })
    });
    Ok(tensors.collect())
}
