//! The layout of a row while the flow is refined.
//!
//! The row is cut into eight strips of equal length, one for each lane: block `step` holds the pixels
//! `lane * steps + step`. The pixels to the right of a block's are then simply the next block, so a sliding sum along
//! the row takes one addition and one subtraction per block, and no shuffles.

use std::array::from_fn;

use crate::simd::{Block, LANES, Lanes};

/// Strips are a multiple of this long, so that the `[dx, dy]` of that many steps transpose into whole blocks.
const STEPS_PER_TILE: usize = LANES / 2;

pub fn padded_width(width: usize) -> usize {
    width.next_multiple_of(LANES * STEPS_PER_TILE)
}

#[derive(Clone, Copy)]
pub struct Strips {
    pub width: usize,
    /// The length of a strip.
    pub steps: usize,
}

impl Strips {
    pub fn new(width: usize) -> Self {
        Self { width, steps: padded_width(width) / LANES }
    }

    /// A value for each column, padding included.
    pub fn table<T>(&self, value: impl Fn(usize) -> T) -> Vec<[T; LANES]> {
        (0..self.steps).map(|step| from_fn(|lane| value(lane * self.steps + step))).collect()
    }

    /// Repeats the first and last pixels of a row through its padding, and through the `margin` steps that `row` has
    /// before and after the strips. A strip's margins continue into its neighbours.
    #[inline(always)]
    pub fn extend<V: Lanes, const N: usize>(&self, row: &mut [[Block; N]], margin: usize) {
        let (last_lane, last_step) = ((self.width - 1) / self.steps, (self.width - 1) % self.steps);
        let first: [f32; N] = from_fn(|plane| row[margin][plane][0]);
        let last: [f32; N] = from_fn(|plane| row[margin + last_step][plane][last_lane]);
        for lane in last_lane..LANES {
            let padding = if lane == last_lane { last_step + 1 } else { 0 };
            for blocks in &mut row[margin + padding..margin + self.steps] {
                for plane in 0..N {
                    blocks[plane][lane] = last[plane];
                }
            }
        }
        for distance in 0..margin {
            let (before, after) = (margin - 1 - distance, margin + self.steps + distance);
            for plane in 0..N {
                row[before][plane] = V::new(row[before + self.steps][plane]).shift_up(first[plane]).block();
                row[after][plane] = V::new(row[after - self.steps][plane]).shift_down(last[plane]).block();
            }
        }
    }

    /// Writes a row of displacements as `dx, dy` for one pixel after another.
    #[inline(always)]
    pub fn interleave<V: Lanes>(&self, flow: &[[Block; 2]], out: &mut [f32]) {
        for (index, tile) in flow.as_flattened().as_chunks::<LANES>().0.iter().enumerate() {
            let mut blocks = [V::zero(); LANES];
            for (block, values) in blocks.iter_mut().zip(tile) {
                *block = V::new(*values);
            }
            for (lane, pixels) in V::transpose(blocks).into_iter().enumerate() {
                pixels.store(out, 2 * lane * self.steps + index * LANES);
            }
        }
    }
}
