//! The right-hand side of a product, quantised and laid out for [`super::tile`].

use super::tile::{COLUMNS, GROUP};
use crate::encoder::x86::buffer::Buffer;
use crate::encoder::x86::quantise::quantise;
use crate::encoder::x86::simd::{load, store, transpose};

/// Columns in panels of [`COLUMNS`], each panel contiguous and ordered by depth.
#[derive(Default)]
pub struct Panels {
    values: Buffer<i16>,
    /// What one unit of each column is worth.
    pub steps: Vec<f32>,
    /// Values per column, padding included.
    pub depth: usize,
}

impl Panels {
    /// Room for exactly `len` values.
    pub fn with_capacity(len: usize) -> Self {
        Self { values: Buffer::zeroed(len), ..Self::default() }
    }

    /// Replaces the contents with `count` columns, a multiple of [`COLUMNS`], of `depth` values, a multiple of
    /// [`GROUP`]. Zeros stand for whatever `columns` lacks in either direction.
    #[target_feature(enable = "avx2,fma")]
    pub fn pack<'a>(&mut self, mut columns: impl Iterator<Item = &'a [f32]>, count: usize, depth: usize, limit: i16) {
        self.depth = depth;
        self.steps.clear();
        let mut rounded = vec![0; COLUMNS * depth];
        for panel in self.values.take(count * depth).chunks_exact_mut(COLUMNS * depth) {
            for column in rounded.chunks_exact_mut(depth) {
                self.steps.push(quantise(columns.next().unwrap_or_default(), limit, column));
            }
            for (index, group) in panel.as_chunks_mut::<{ COLUMNS * GROUP }>().0.iter_mut().enumerate() {
                for (place, (first, half)) in [(0, 16), (0, 0), (8, 16), (8, 0)].into_iter().enumerate() {
                    transpose(
                        |column| load(&rounded, (first + column) * depth + index * GROUP + half),
                        |step, pairs| store(group, step * 64 + place * 16, pairs),
                    );
                }
            }
        }
    }

    pub fn values(&self) -> &[i16] {
        &self.values[..self.steps.len() * self.depth]
    }
}
