//! What each pixel says about the displacement, given the current estimate of it.

use super::polynomial::{Quadratics, TERMS};
use super::strips::Strips;
use super::window::Slot;
use crate::simd::{Block, LANES, Lanes};

/// The weight of a pixel by its distance from a side of the frame, where the fit is unreliable.
const BORDER_WEIGHTS: [f32; 5] = [0.14, 0.14, 0.4472, 0.4472, 0.4472];

fn border_weight(index: usize, len: usize) -> f32 {
    let weight = |distance: usize| BORDER_WEIGHTS.get(distance).copied().unwrap_or(1.0);
    weight(index) * weight((len - 1).saturating_sub(index))
}

/// Where a block of pixels lands in the second frame.
#[derive(Clone, Copy, Default)]
#[repr(C, align(32))]
struct Landing {
    /// The index of the coefficients above and to the left; that of the rows of zeros for a pixel that lands outside.
    offsets: [u32; LANES],
    right: Block,
    down: Block,
    /// What turns the sum of both frames' curvatures into their mean: a half, or one if there is no second term.
    share: Block,
}

pub struct Equations<'a> {
    before: Quadratics<'a>,
    after: Quadratics<'a>,
    columns: Vec<Block>,
    column_weights: Vec<Block>,
    landings: Vec<Landing>,
}

impl<'a> Equations<'a> {
    pub fn new(before: Quadratics<'a>, after: Quadratics<'a>) -> Self {
        let level = before.level;
        assert!(level == after.level && before.values.len() == after.values.len());
        assert!(u32::try_from(after.values.len()).is_ok(), "the frame is too large for optical flow");
        assert!(
            TERMS * level.width.max(level.height) < 1 << f32::MANTISSA_DIGITS,
            "a side is too long for optical flow"
        );
        let strips = Strips::new(level.width);
        Self {
            before,
            after,
            columns: strips.table(|x| x as f32),
            column_weights: strips.table(|x| border_weight(x, level.width)),
            landings: vec![Landing::default(); strips.steps],
        }
    }

    /// Gives `slot` the normal equations `G d = h` of each pixel in row `y`, as `[Gxx, Gxy, Gyy, hx, hy]`.
    #[inline(always)]
    pub fn row<V: Lanes>(&mut self, y: usize, flow: &[[Block; 2]], mut slot: Slot<'_>) {
        let level = self.before.level;
        let (steps, stride) = (self.landings.len(), Quadratics::stride(level));
        let (flow, column_weights) = (&flow[..steps], &self.column_weights[..steps]);
        land::<V>(self.after, &self.columns, y, flow, &mut self.landings);
        let (here, there) = (&self.before.values[y * stride..][..stride + LANES], self.after.values);
        let row_weight = V::splat(border_weight(y, level.height));
        // The slopes of the two frames are subtracted and their curvatures added.
        let signs = V::new([-1.0, -1.0, 1.0, 1.0, 1.0, 0.0, 0.0, 0.0]);
        for (step, landing) in self.landings.iter().enumerate() {
            // Eight strips in three rows are too many streams for the processor to follow, so fetch a row ahead.
            for third in 0..3 {
                V::prefetch(here.as_ptr().wrapping_add(stride + step * TERMS * LANES + 16 * third));
                V::prefetch(
                    there.as_ptr().wrapping_add(landing.offsets[(3 * step + third) % LANES] as usize + 2 * stride),
                );
            }
            let mut pixels = [V::zero(); LANES];
            for (lane, pixel) in pixels.iter_mut().enumerate() {
                let (top, right) = (landing.offsets[lane] as usize, V::splat(landing.right[lane]));
                // SAFETY: `land` gives offsets of pixels that are before the last column and the last row, or of the
                // first pixel in the two rows of zeros. `here` holds a padded row and one block more.
                let (own, upper, lower) = unsafe {
                    let (load, bottom) = (V::load_unchecked, top + stride);
                    (
                        load(here, TERMS * (lane * steps + step)),
                        mix(load(there, top), load(there, top + TERMS), right),
                        mix(load(there, bottom), load(there, bottom + TERMS), right),
                    )
                };
                *pixel = mix(upper, lower, V::splat(landing.down[lane])).mul_add(signs, own);
            }
            let [x, y, xx, yy, xy, ..] = V::transpose(pixels);
            let weight = V::new(column_weights[step]) * row_weight;
            let (half, share) = (weight * V::splat(0.5), weight * V::new(landing.share));
            let (xx, yy, xy) = (xx * share, yy * share, xy * (share * V::splat(0.5)));
            let (dx, dy) = (V::new(flow[step][0]), V::new(flow[step][1]));
            let (x, y) = (xx.mul_add(dx, xy.mul_add(dy, x * half)), xy.mul_add(dx, yy.mul_add(dy, y * half)));
            let (gxx, gxy, gyy) = (xx.mul_add(xx, xy * xy), (xx + yy) * xy, yy.mul_add(yy, xy * xy));
            slot.put(step, [gxx, gxy, gyy, xx.mul_add(x, xy * y), xy.mul_add(x, yy * y)]);
        }
    }
}

#[inline(always)]
pub fn mix<V: Lanes>(from: V, to: V, share: V) -> V {
    (to - from).mul_add(share, from)
}

#[inline(always)]
fn land<V: Lanes>(after: Quadratics<'_>, columns: &[Block], y: usize, flow: &[[Block; 2]], landings: &mut [Landing]) {
    let level = after.level;
    let (last_x, last_y) = (V::splat((level.width - 1) as f32), V::splat((level.height - 1) as f32));
    let (zero, one, stride) = (V::zero(), V::splat(1.0), Quadratics::stride(level) as u32);
    for ((landing, column), [dx, dy]) in landings.iter_mut().zip(columns).zip(flow) {
        let (x, y) = (V::new(*column) + V::new(*dx), V::splat(y as f32) + V::new(*dy));
        let (left, top) = (x.floor(), y.floor());
        // Negative just where the pixel lands inside. The last term is NaN, or 0 if both coordinates are finite.
        let outside = (left - last_x).max(top - last_y).max((zero - one - left).max(zero - one - top));
        let outside = (x + y).mul_add(zero, outside);
        let row = outside.if_below(zero, top, last_y + one);
        *landing = Landing {
            offsets: V::offsets(row, stride, outside.if_below(zero, left * V::splat(TERMS as f32), zero)),
            right: (x - left).block(),
            down: (y - top).block(),
            share: outside.if_below(zero, V::splat(0.5), one).block(),
        };
    }
}
