//! Estimates the flow at one level of the pyramid.
//!
//! All iterations run in a single sweep down the frame, each one a window's radius behind the one before it. The
//! quadratics are thus fetched from main memory once, and no iteration's result is ever stored whole.

use super::Farneback;
use super::equations::{Equations, mix};
use super::polynomial::Quadratics;
use super::pool::scratch;
use super::pyramid::Level;
use super::strips::{Strips, padded_width};
use super::window::{Shape, Window};
use crate::bilinear::{centred, clamp};
use crate::simd::{Block, LANES, Lanes, dispatch};

/// The flow at one level, as `dx, dy` for one pixel after another.
pub struct Field<'a> {
    pub level: &'a Level,
    pub values: &'a [f32],
}

impl Field<'_> {
    /// The floats in a row, with room to load a block at any pixel.
    pub fn stride(width: usize) -> usize {
        2 * padded_width(width) + LANES
    }

    pub fn floats(level: &Level) -> usize {
        Self::stride(level.width) * level.height
    }
}

dispatch! {
    /// Fills `out` with a [`Field`], starting from the `coarser` one, and returns the sum of its magnitudes.
    pub fn refine<V>(
        settings: &Farneback,
        before: Quadratics<'_>,
        after: Quadratics<'_>,
        coarser: Option<Field<'_>>,
        out: &mut [f32],
    ) -> f64 {
        let level = before.level;
        let (strips, height) = (Strips::new(level.width), level.height);
        let (shape, row_floats) = (Shape::new(settings, strips), 2 * LANES * strips.steps);
        let mut memory = scratch(3 * row_floats + settings.iterations * shape.floats());
        let (rows, rings) = memory.split_at_mut(3 * row_floats);
        let (flow, widened) = rows.as_chunks_mut().0.as_chunks_mut().0.split_at_mut(strips.steps);
        let mut windows: Vec<_> = rings.chunks_exact_mut(shape.floats()).map(|at| Window::new(&shape, at)).collect();
        let mut enlarger = coarser.map(|field| Enlarger::new(field, level, widened));
        let mut equations = Equations::new(before, after);
        let inside = strips.table(|x| if x < level.width { 1.0 } else { 0.0 });
        let (radius, delay) = (shape.radius, settings.iterations * shape.radius);
        let mut total_magnitude = 0.0;
        for front in 0..height + delay {
            match &mut enlarger {
                Some(enlarger) if front < height => enlarger.row::<V>(front, flow),
                _ => flow.fill([[0.0; LANES]; 2]),
            }
            for (iteration, window) in windows.iter_mut().enumerate() {
                let Some(y) = front.checked_sub(iteration * radius).filter(|&y| y < height + radius) else { continue };
                if y < height {
                    equations.row::<V>(y, flow, window.next_slot());
                }
                let repeats = if y == 0 { radius } else { usize::from(y >= height) };
                for _ in 0..repeats {
                    window.repeat_row::<V>();
                }
                if y >= radius {
                    window.solve::<V>(flow);
                }
            }
            if let Some(y) = front.checked_sub(delay) {
                strips.interleave::<V>(flow, &mut out[y * Field::stride(level.width)..]);
                total_magnitude += sum_of_magnitudes::<V>(flow, &inside);
            }
        }
        total_magnitude
    }
}

#[inline(always)]
fn sum_of_magnitudes<V: Lanes>(flow: &[[Block; 2]], inside: &[Block]) -> f64 {
    let mut sum = V::zero();
    for ([dx, dy], inside) in flow.iter().zip(inside) {
        let (dx, dy) = (V::new(*dx), V::new(*dy));
        sum = dx.mul_add(dx, dy * dy).sqrt().mul_add(V::new(*inside), sum);
    }
    sum.block().into_iter().map(f64::from).sum()
}

/// Resizes a coarser flow to this level, bilinearly, one row after another.
struct Enlarger<'a> {
    coarser: Field<'a>,
    level: &'a Level,
    /// For each column, the index of the coarser pixel to its left, and the share of the next one.
    lefts: Vec<[usize; LANES]>,
    shares: Vec<Block>,
    /// The latest even and the latest odd coarser row, at this level's width.
    widened: &'a mut [[Block; 2]],
    rows_widened: usize,
}

impl<'a> Enlarger<'a> {
    fn new(coarser: Field<'a>, level: &'a Level, widened: &'a mut [[Block; 2]]) -> Self {
        let (strips, from) = (Strips::new(level.width), coarser.level.width);
        let place = |x: usize| clamp(centred(x, from, level.width), from);
        let (lefts, shares) = (strips.table(|x| 2 * place(x).0), strips.table(|x| place(x).1));
        Self { coarser, level, lefts, shares, widened, rows_widened: 0 }
    }

    #[inline(always)]
    fn row<V: Lanes>(&mut self, y: usize, flow: &mut [[Block; 2]]) {
        let (steps, from) = (flow.len(), self.coarser.level.height);
        let (top, share) = clamp(centred(y, from, self.level.height), from);
        let bottom = (top + 1).min(from - 1);
        while self.rows_widened <= bottom {
            self.widen_next_row::<V>();
        }
        let (upper, lower) = (&self.widened[top % 2 * steps..], &self.widened[bottom % 2 * steps..]);
        for ((out, upper), lower) in
            flow.as_flattened_mut().iter_mut().zip(upper.as_flattened()).zip(lower.as_flattened())
        {
            *out = mix(V::new(*upper), V::new(*lower), V::splat(share)).block();
        }
    }

    #[inline(always)]
    fn widen_next_row<V: Lanes>(&mut self) {
        let (y, stride) = (self.rows_widened, Field::stride(self.coarser.level.width));
        let (row, widened) =
            (&self.coarser.values[y * stride..][..stride], &mut self.widened[y % 2 * self.lefts.len()..]);
        let gain = V::splat((self.level.scale / self.coarser.level.scale) as f32);
        for ((out, lefts), share) in widened.iter_mut().zip(&self.lefts).zip(&self.shares) {
            let mut pairs = [V::zero(); LANES];
            for (pair, &left) in pairs.iter_mut().zip(lefts) {
                *pair = V::load(row, left);
            }
            let [dx, dy, next_dx, next_dy, ..] = V::transpose(pairs);
            // Past the last pixel lies whatever the buffer held before, so a neighbour without a share is not used.
            let share = V::new(*share);
            let dx = V::zero().if_below(share, mix(dx, next_dx, share), dx);
            let dy = V::zero().if_below(share, mix(dy, next_dy, share), dy);
            *out = [(dx * gain).block(), (dy * gain).block()];
        }
        self.rows_widened += 1;
    }
}
