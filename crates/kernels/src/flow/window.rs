//! Adds up the pixels' equations over a sliding window, and solves them.

use super::Farneback;
use super::pyramid::gaussian;
use super::strips::Strips;
use crate::simd::{Block, LANES, Lanes};

/// `[Gxx, Gxy, Gyy, hx, hy]` for a block of pixels.
type System = [Block; 5];

/// Added to the determinant of the mean system, which draws featureless areas towards no motion.
const DAMPING: f64 = 1e-3;

/// Sliding sums start afresh after this many rows or steps. Otherwise the rounding errors of a sharp area would
/// outweigh the true sums in a flat one that comes long after it.
const FRESH_START: usize = 64;

pub struct Shape {
    strips: Strips,
    pub radius: usize,
    weights: Vec<f32>,
    /// Whether all weights are one, so that sums can slide.
    even: bool,
    damping: f32,
}

impl Shape {
    pub fn new(settings: &Farneback, strips: Strips) -> Self {
        let radius = settings.winsize / 2;
        let (weights, area) = if settings.gaussian {
            (gaussian(radius, 0.3 * radius as f64).into_iter().map(|weight| weight as f32).collect(), 1.0)
        } else {
            (vec![1.0; 2 * radius + 1], (settings.winsize.max(1) as f64).powi(2))
        };
        Self { strips, radius, weights, even: !settings.gaussian, damping: (DAMPING * area * area) as f32 }
    }

    /// The memory that one [`Window`] needs.
    pub fn floats(&self) -> usize {
        ((self.weights.len() + 1) * self.strips.steps + 2 * self.radius) * 5 * LANES
    }
}

/// The latest rows of equations. Rows above and below the frame repeat its first and last.
pub struct Window<'a> {
    shape: &'a Shape,
    ring: &'a mut [System],
    /// The sum down each column of the ring, with a margin of the radius on both sides.
    columns: &'a mut [System],
    rows_added: usize,
}

/// The place of the oldest row in a [`Window`], which a new row is about to take.
pub struct Slot<'a> {
    row: &'a mut [System],
    columns: &'a mut [System],
}

impl Slot<'_> {
    #[inline(always)]
    pub fn put<V: Lanes>(&mut self, step: usize, system: [V; 5]) {
        for ((old, sum), new) in self.row[step].iter_mut().zip(&mut self.columns[step]).zip(system) {
            *sum = (V::new(*sum) + (new - V::new(*old))).block();
            *old = new.block();
        }
    }
}

impl<'a> Window<'a> {
    pub fn new(shape: &'a Shape, memory: &'a mut [f32]) -> Self {
        let systems = memory.as_chunks_mut().0.as_chunks_mut().0;
        let (ring, columns) = systems.split_at_mut(shape.weights.len() * shape.strips.steps);
        Self { shape, ring, columns, rows_added: 0 }
    }

    /// Where the ring keeps the row that was added as number `row`.
    fn start(&self, row: usize) -> usize {
        row % self.shape.weights.len() * self.shape.strips.steps
    }

    #[inline(always)]
    pub fn next_slot(&mut self) -> Slot<'_> {
        let (start, steps) = (self.start(self.rows_added), self.shape.strips.steps);
        self.rows_added += 1;
        Slot { row: &mut self.ring[start..][..steps], columns: &mut self.columns[self.shape.radius..][..steps] }
    }

    #[inline(always)]
    pub fn repeat_row<V: Lanes>(&mut self) {
        let (newest, oldest) = (self.start(self.rows_added - 1), self.start(self.rows_added));
        let steps = self.shape.strips.steps;
        self.rows_added += 1;
        if let Ok([newest, row]) = self.ring.get_disjoint_mut([newest..newest + steps, oldest..oldest + steps]) {
            let mut slot = Slot { row, columns: &mut self.columns[self.shape.radius..] };
            for (step, system) in newest.iter().enumerate() {
                slot.put(step, load::<V>(system));
            }
        }
    }

    /// Writes the displacements of the row in the middle of the window.
    #[inline(always)]
    pub fn solve<V: Lanes>(&mut self, flow: &mut [[Block; 2]]) {
        let shape = self.shape;
        let (span, damping) = (shape.weights.len(), V::splat(shape.damping));
        if !shape.even || self.rows_added.is_multiple_of(FRESH_START) {
            self.add_up_columns::<V>();
        }
        shape.strips.extend::<V, 5>(self.columns, shape.radius);
        if !shape.even {
            for (flow, columns) in flow.iter_mut().zip(self.columns.windows(span)) {
                *flow = displacement(weighted_sum::<V>(columns.iter(), &shape.weights), damping);
            }
            return;
        }
        for (run, flow) in flow.chunks_mut(FRESH_START).enumerate() {
            let columns = &self.columns[run * FRESH_START..];
            let mut sum = weighted_sum::<V>(columns.iter(), &shape.weights);
            flow[0] = displacement(sum, damping);
            for ((flow, leaving), entering) in flow[1..].iter_mut().zip(columns).zip(&columns[span..]) {
                for plane in 0..5 {
                    sum[plane] = sum[plane] + (V::new(entering[plane]) - V::new(leaving[plane]));
                }
                *flow = displacement(sum, damping);
            }
        }
    }

    #[inline(always)]
    fn add_up_columns<V: Lanes>(&mut self) {
        let Shape { strips, radius, weights, .. } = self.shape;
        let (newer, older) = self.ring.split_at(self.start(self.rows_added));
        let rows: Vec<_> = older.chunks_exact(strips.steps).chain(newer.chunks_exact(strips.steps)).collect();
        for (step, column) in self.columns[*radius..][..strips.steps].iter_mut().enumerate() {
            for (out, sum) in column.iter_mut().zip(weighted_sum::<V>(rows.iter().map(|row| &row[step]), weights)) {
                *out = sum.block();
            }
        }
    }
}

#[inline(always)]
fn load<V: Lanes>(&[a, b, c, d, e]: &System) -> [V; 5] {
    [V::new(a), V::new(b), V::new(c), V::new(d), V::new(e)]
}

#[inline(always)]
fn weighted_sum<'a, V: Lanes>(systems: impl Iterator<Item = &'a System>, weights: &[f32]) -> [V; 5] {
    let mut sums = [V::zero(); 5];
    for (system, &weight) in systems.zip(weights) {
        for (sum, term) in sums.iter_mut().zip(load::<V>(system)) {
            *sum = term.mul_add(V::splat(weight), *sum);
        }
    }
    sums
}

#[inline(always)]
fn displacement<V: Lanes>([gxx, gxy, gyy, hx, hy]: [V; 5], damping: V) -> [Block; 2] {
    // Only rounding can make the determinant negative, and it must not cancel the damping.
    let inverse = V::splat(1.0) / ((gxx * gyy - gxy * gxy).max(V::zero()) + damping);
    [((gyy * hx - gxy * hy) * inverse).block(), ((gxx * hy - gxy * hx) * inverse).block()]
}
