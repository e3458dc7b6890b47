//! Where a tensor lies in a weights file, whatever the file's format.

use super::Element;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Order {
    RowMajor,
    /// A matrix that is stored column by column.
    Transposed,
    /// Any other view, whose elements need not be adjacent.
    Scattered,
}

/// The number of elements fits in a `usize`. Unless they are scattered, they all lie inside the file.
pub(super) struct Stored {
    /// The name of the type, if it is not one that weights may have.
    pub element: Result<Element, String>,
    pub shape: Vec<usize>,
    pub order: Order,
    /// The file offset of the first element.
    pub start: usize,
}
