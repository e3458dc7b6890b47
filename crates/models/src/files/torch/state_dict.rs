//! The tensors that a pickled state dict describes.

use std::collections::HashMap;

use tamis_core::Result;

use super::pickle::{Id, Object, Pickle};
use super::unsupported;
use crate::files::Element;

const UTILS: &str = "torch._utils";
const REBUILD_TENSOR: &str = "_rebuild_tensor_v2";
const REBUILD_PARAMETER: &str = "_rebuild_parameter";
const MAX_DIMENSIONS: usize = 16;

/// A type of element.
pub(super) struct Kind {
    /// The class in `torch` that stands for it.
    class: &'static str,
    pub name: &'static str,
    pub size: usize,
    /// `None` for a type that only buffers have, such as `position_ids`.
    pub element: Option<Element>,
}

static KINDS: [Kind; 12] = [
    Kind { class: "FloatStorage", name: "float32", size: 4, element: Some(Element::F32) },
    Kind { class: "HalfStorage", name: "float16", size: 2, element: Some(Element::F16) },
    Kind { class: "BFloat16Storage", name: "bfloat16", size: 2, element: Some(Element::Bf16) },
    Kind { class: "DoubleStorage", name: "float64", size: 8, element: None },
    Kind { class: "LongStorage", name: "int64", size: 8, element: None },
    Kind { class: "IntStorage", name: "int32", size: 4, element: None },
    Kind { class: "ShortStorage", name: "int16", size: 2, element: None },
    Kind { class: "CharStorage", name: "int8", size: 1, element: None },
    Kind { class: "ByteStorage", name: "uint8", size: 1, element: None },
    Kind { class: "BoolStorage", name: "bool", size: 1, element: None },
    Kind { class: "ComplexFloatStorage", name: "complex64", size: 8, element: None },
    Kind { class: "ComplexDoubleStorage", name: "complex128", size: 16, element: None },
];

/// A tensor as a part of a storage, which others may share. The offset and the strides count elements.
pub(super) struct View<'a> {
    pub storage: &'a str,
    pub kind: &'static Kind,
    pub offset: usize,
    pub shape: Vec<usize>,
    pub strides: Vec<usize>,
}

impl View<'_> {
    /// How many elements the storage must have. `None` if that, or the tensor's own count, overflows.
    pub fn end(&self) -> Option<usize> {
        if self.shape.iter().try_fold(1usize, |count, &size| count.checked_mul(size))? == 0 {
            return Some(self.offset);
        }
        let reach = |end: usize, (size, &stride): (&usize, _)| end.checked_add((size - 1).checked_mul(stride)?);
        self.shape.iter().zip(&self.strides).try_fold(self.offset.checked_add(1)?, reach)
    }
}

pub(super) fn read(bytes: &[u8]) -> Result<HashMap<&str, View<'_>>> {
    let is_known = |module: &str, name: &str| {
        matches!((module, name), (UTILS, REBUILD_TENSOR | REBUILD_PARAMETER)) || kind(module, name).is_some()
    };
    let pickle = Pickle::read(bytes, is_known)?;
    let not_a_state_dict = || unsupported("it does not hold a dict of named tensors");
    let Object::Dict(items) = pickle.get(pickle.root) else { return Err(not_a_state_dict()) };
    let named_view = |&(key, value)| {
        let name = text(&pickle, key).ok_or_else(not_a_state_dict)?;
        let not_a_tensor = || unsupported(format!("`{}` is not a plain tensor", name.escape_debug()));
        Ok((name, view(&pickle, value).ok_or_else(not_a_tensor)?))
    };
    items.iter().map(named_view).collect()
}

fn kind(module: &str, class: &str) -> Option<&'static Kind> {
    KINDS.iter().find(|kind| module == "torch" && kind.class == class)
}

fn view<'a>(pickle: &Pickle<'a>, id: Id) -> Option<View<'a>> {
    let tensor = match arguments(pickle, id, REBUILD_PARAMETER) {
        Some(&[data, _requires_grad, _hooks]) => data,
        _ => id,
    };
    // A seventh argument would say that the values are to be negated or conjugated.
    let &[storage, offset, shape, strides, _requires_grad, _hooks] = arguments(pickle, tensor, REBUILD_TENSOR)? else {
        return None;
    };
    let &Object::Persistent(storage) = pickle.get(storage) else { return None };
    let &[tag, class, key, _device, _count] = tuple(pickle, storage)? else { return None };
    let Object::Global(module, class) = pickle.get(class) else { return None };
    let view = View {
        storage: text(pickle, key)?,
        kind: kind(module, class)?,
        offset: size(pickle, offset)?,
        shape: sizes(pickle, shape)?,
        strides: sizes(pickle, strides)?,
    };
    (text(pickle, tag)? == "storage" && view.shape.len() == view.strides.len()).then_some(view)
}

/// The arguments of a call, if it is one of `function`.
fn arguments<'p>(pickle: &'p Pickle, id: Id, function: &str) -> Option<&'p [Id]> {
    let &Object::Call(called, arguments) = pickle.get(id) else { return None };
    tuple(pickle, arguments).filter(|_| matches!(pickle.get(called), &Object::Global(UTILS, name) if name == function))
}

fn tuple<'p>(pickle: &'p Pickle, id: Id) -> Option<&'p [Id]> {
    if let Object::Tuple(items) = pickle.get(id) { Some(items) } else { None }
}

fn text<'a>(pickle: &Pickle<'a>, id: Id) -> Option<&'a str> {
    if let Object::Text(text) = pickle.get(id) { Some(text) } else { None }
}

fn size(pickle: &Pickle, id: Id) -> Option<usize> {
    if let &Object::Int(number) = pickle.get(id) { number.try_into().ok() } else { None }
}

fn sizes(pickle: &Pickle, id: Id) -> Option<Vec<usize>> {
    tuple(pickle, id).filter(|items| items.len() <= MAX_DIMENSIONS)?.iter().map(|&item| size(pickle, item)).collect()
}
