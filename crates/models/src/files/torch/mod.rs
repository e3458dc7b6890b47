//! The format of `torch.save`: an uncompressed zip archive with a pickled state dict, and a record for each storage.

mod archive;
mod pickle;
mod state_dict;
#[cfg(test)]
mod tests;

use std::fmt::Display;

use archive::Archive;
use state_dict::View;
use tamis_core::{Error, Result};

use super::stored::{Order, Stored};
use super::{CONVERT, damaged};

pub(super) fn list(file: &[u8]) -> Result<Vec<(String, Stored)>> {
    let archive = Archive::open(file)?;
    // Files from before this record existed are little-endian.
    if archive.has("byteorder") && file[archive.record("byteorder")?] != *b"little" {
        return Err(unsupported("its numbers are not little-endian"));
    }
    let views = state_dict::read(&file[archive.record("data.pkl")?])?;
    views.into_iter().map(|(name, view)| Ok((name.to_owned(), locate(name, view, &archive)?))).collect()
}

fn locate(name: &str, view: View, archive: &Archive) -> Result<Stored> {
    let record = archive.record(&format!("data/{}", view.storage))?;
    if view.end().is_none_or(|end| end > record.len() / view.kind.size) {
        return Err(damaged(format!("`{name}` reaches outside its storage")));
    }
    let dimensions = view.shape.iter().zip(&view.strides);
    let order = if view.shape.contains(&0) || is_packed(dimensions.clone().rev()) {
        Order::RowMajor
    } else if view.shape.len() == 2 && is_packed(dimensions) {
        Order::Transposed
    } else {
        Order::Scattered
    };
    let element = view.kind.element.ok_or_else(|| view.kind.name.to_owned());
    Ok(Stored { element, order, start: record.start + view.offset * view.kind.size, shape: view.shape })
}

/// Whether these sizes and strides, innermost first, visit adjacent elements in order.
fn is_packed<'a>(mut dimensions: impl Iterator<Item = (&'a usize, &'a usize)>) -> bool {
    dimensions.try_fold(1, |step, (&size, &stride)| (size == 1 || stride == step).then_some(step * size)).is_some()
}

/// The error for a file that PyTorch may well be able to read.
fn unsupported(cause: impl Display) -> Error {
    Error::run(cause.to_string()).hint(CONVERT)
}
