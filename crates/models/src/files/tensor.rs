//! One tensor of a checkpoint, in its own mapping, so that dropping it gives its memory back.

use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};
use memmap2::{Mmap, MmapMut, UncheckedAdvice};
use tamis_core::{Error, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Element {
    F32,
    F16,
    Bf16,
}

impl Element {
    pub fn size(self) -> usize {
        if self == Self::F32 { 4 } else { 2 }
    }
}

pub(crate) struct Tensor {
    pub element: Element,
    pub shape: Vec<usize>,
    /// Aligned for `element`.
    bytes: Mmap,
    file_backed: bool,
}

impl Tensor {
    pub(super) fn mapped(element: Element, shape: Vec<usize>, bytes: Mmap) -> Result<Self> {
        if bytes.as_ptr().addr().is_multiple_of(element.size()) {
            return Ok(Self { element, shape, bytes, file_backed: true });
        }
        Self::filled(element, shape, |copy| copy.copy_from_slice(&bytes))
    }

    /// A row-major copy of a matrix of `rows` rows that is stored column by column.
    pub(super) fn from_columns(element: Element, shape: Vec<usize>, rows: usize, columns: &[u8]) -> Result<Self> {
        let size = element.size();
        Self::filled(element, shape, |copy| {
            for (index, row) in copy.chunks_exact_mut(columns.len() / rows).enumerate() {
                for (value, column) in row.chunks_exact_mut(size).zip(columns.chunks_exact(rows * size)) {
                    value.copy_from_slice(&column[index * size..][..size]);
                }
            }
        })
    }

    /// A tensor in memory of its own, which `fill` receives zeroed.
    pub fn filled(element: Element, shape: Vec<usize>, fill: impl FnOnce(&mut [u8])) -> Result<Self> {
        let failed = |cause| Error::run(format!("cannot allocate memory for weights: {cause}"));
        let mut bytes = MmapMut::map_anon(shape.iter().product::<usize>() * element.size()).map_err(failed)?;
        fill(&mut bytes);
        Ok(Self { element, shape, bytes: bytes.make_read_only().map_err(failed)?, file_backed: false })
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Converts the elements from `start` on into `values`.
    fn read(&self, start: usize, values: &mut [f32]) {
        let bytes = &self.bytes[start * self.element.size()..][..values.len() * self.element.size()];
        match self.element {
            Element::F32 => values.copy_from_slice(bytemuck::cast_slice(bytes)),
            Element::F16 => bytemuck::cast_slice::<_, f16>(bytes).convert_to_f32_slice(values),
            Element::Bf16 => bytemuck::cast_slice::<_, bf16>(bytes).convert_to_f32_slice(values),
        }
    }

    /// Appends the rows `ids` of an embedding table to `rows`.
    pub fn look_up(&self, ids: &[u32], rows: &mut Vec<f32>) -> Result<()> {
        let (count, width) = (self.shape[0], self.shape[1]);
        for &id in ids {
            if id as usize >= count {
                return Err(Error::run(format!("token {id} is outside the model's table of {count}"))
                    .hint("check that the tokenizer belongs to the model"));
            }
            let start = rows.len();
            rows.resize(start + width, 0.0);
            self.read(id as usize * width, &mut rows[start..]);
        }
        Ok(())
    }

    pub fn into_floats(self) -> Result<Floats> {
        if self.element == Element::F32 {
            return Ok(Floats(self));
        }
        Self::filled(Element::F32, self.shape.clone(), |copy| self.read(0, bytemuck::cast_slice_mut(copy))).map(Floats)
    }

    /// Takes the tensor out of resident memory if it can be read again from its file.
    pub fn release(&self) {
        if self.file_backed {
            // SAFETY: the mapping is shared and read-only, so a later read finds the same bytes in the file.
            // A refusal only leaves the pages resident.
            let _ = unsafe { self.bytes.unchecked_advise(UncheckedAdvice::DontNeed) };
        }
    }
}

/// A tensor that is known to be float32.
pub(crate) struct Floats(Tensor);

impl Floats {
    pub fn values(&self) -> &[f32] {
        bytemuck::cast_slice(&self.0.bytes)
    }

    pub fn shape(&self) -> &[usize] {
        &self.0.shape
    }
}
