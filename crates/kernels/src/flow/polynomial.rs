//! Polynomial expansion: a weighted least-squares fit of a quadratic around every pixel.

use super::Grey;
use super::pool::scratch;
use super::pyramid::{Level, Smoother, gaussian};
use super::strips::padded_width;
use crate::simd::{LANES, Lanes, dispatch};

/// The floats kept for each pixel: the coefficients of x, y, x², y² and xy.
pub const TERMS: usize = 5;

/// With narrower weights a pixel's neighbours count for nothing, and the fit has no solution.
const MIN_SIGMA: f64 = 0.2;

/// The coefficients of one level, pixel by pixel, so that a single load fetches all of a pixel's, wherever it is.
///
/// Rows are padded with zeros to [`padded_width`]. Two rows of zeros follow them, to stand for everything outside.
#[derive(Clone, Copy)]
pub struct Quadratics<'a> {
    pub level: &'a Level,
    pub values: &'a [f32],
}

impl<'a> Quadratics<'a> {
    pub fn new(level: &'a Level, values: &'a [f32]) -> Self {
        Self { level, values: &values[..Self::floats(level)] }
    }

    pub fn stride(level: &Level) -> usize {
        TERMS * padded_width(level.width)
    }

    pub fn floats(level: &Level) -> usize {
        Self::stride(level) * (level.height + 2)
    }
}

/// The fit as separable filters. The weights are symmetric, so each coefficient depends on one or two moments.
pub struct Fit {
    /// At each distance `d` from the centre: the weight times 1, `d` and `d²`.
    moments: Vec<[f32; 3]>,
    /// What turns the moment of x into the coefficient of x, and likewise for y.
    linear: f32,
    /// What the moment of x², and the mean, each add to the coefficient of x².
    square: [f32; 2],
    cross: f32,
}

impl Fit {
    pub fn new(radius: usize, sigma: f64) -> Self {
        let radius = radius.max(1);
        let sigma = if sigma < f64::from(f32::EPSILON) { 0.3 * radius as f64 } else { sigma.max(MIN_SIGMA) };
        let weights = gaussian(radius, sigma);
        let moment = |distance: usize, power: i32| weights[radius + distance] * (distance as f64).powi(power);
        let [second, fourth] = [2, 4].map(|power| 2.0 * (1..=radius).map(|at| moment(at, power)).sum::<f64>());
        let variance_of_square = fourth - second * second;
        Self {
            moments: (0..=radius).map(|distance| [0, 1, 2].map(|power| moment(distance, power) as f32)).collect(),
            linear: (1.0 / second) as f32,
            square: [(1.0 / variance_of_square) as f32, (-second / variance_of_square) as f32],
            cross: (1.0 / (second * second)) as f32,
        }
    }
}

dispatch! {
    /// Fills `out` with the [`Quadratics`] of one level of the frame.
    pub fn expand<V>(frame: &Grey, level: &Level, fit: &Fit, out: &mut [f32]) {
        // A radius known at compile time lets the loops over it unroll.
        match fit.moments.len() {
            6 => expand_rows::<V>(frame, level, fit, &fit.moments[..6], out),
            _ => expand_rows::<V>(frame, level, fit, &fit.moments, out),
        }
    }
}

#[inline(always)]
fn expand_rows<V: Lanes>(frame: &Grey, level: &Level, fit: &Fit, moments: &[[f32; 3]], out: &mut [f32]) {
    let (radius, width, stride) = (moments.len() - 1, level.width, Quadratics::stride(level));
    let (span, margin) = (width.next_multiple_of(LANES), radius.next_multiple_of(LANES));
    let (slots, plane) = (2 * radius + 1, span + 2 * margin);
    let mut memory = scratch(slots * span + 3 * plane);
    let (ring, columns) = memory.split_at_mut(slots * span);
    let mut smoother = Smoother::new(frame, level);
    let mut starts = vec![0; slots];
    let mut rows_made = 0;
    for y in 0..level.height {
        while rows_made < level.height.min(y + radius + 1) {
            smoother.row::<V>(rows_made, &mut ring[rows_made % slots * span..][..span]);
            rows_made += 1;
        }
        for (row, start) in (y..).zip(&mut starts) {
            *start = row.saturating_sub(radius).min(level.height - 1) % slots * span;
        }
        for x in (0..span).step_by(LANES) {
            // SAFETY: each of `starts` is that of a row of `span` floats in the ring.
            let sums = unsafe { vertical_moments::<V>(ring, &starts[..slots], x, moments) };
            for (power, sum) in sums.into_iter().enumerate() {
                sum.store(columns, power * plane + margin + x);
            }
        }
        for row in columns.chunks_exact_mut(plane) {
            let (first, last) = (row[margin], row[margin + width - 1]);
            row[..margin].fill(first);
            row[margin + width..].fill(last);
        }
        // Each pixel's block runs into the next pixel's floats, which are written afterwards.
        let out = &mut out[y * stride..];
        for x in (0..span).step_by(LANES) {
            // SAFETY: `columns` holds three planes, each with `margin >= radius` floats on both sides of `span`.
            let [a, b, c, d, e] = unsafe { coefficients::<V>(columns, plane, margin + x, fit, moments) };
            let out = &mut out[TERMS * x..][..TERMS * LANES + LANES];
            for (pixel, terms) in V::transpose([a, b, c, d, e, e, e, e]).into_iter().enumerate() {
                terms.store(out, TERMS * pixel);
            }
        }
        out[TERMS * width..stride].fill(0.0);
    }
    out[level.height * stride..].fill(0.0);
}

/// The moments of 1, y and y² down eight columns.
///
/// # Safety
/// `ring` must hold a block at `x` past each of `starts`.
#[inline(always)]
unsafe fn vertical_moments<V: Lanes>(ring: &[f32], starts: &[usize], x: usize, moments: &[[f32; 3]]) -> [V; 3] {
    let radius = moments.len() - 1;
    // SAFETY: the caller's promise.
    let centre = unsafe { V::load_unchecked(ring, starts[radius] + x) };
    let [mut plain, mut by_y, mut by_yy] = [centre * V::splat(moments[0][0]), V::zero(), V::zero()];
    for (distance, weights) in moments.iter().enumerate().skip(1) {
        let (up, down) = (starts[radius - distance] + x, starts[radius + distance] + x);
        // SAFETY: the caller's promise.
        let (even, odd) = unsafe { sum_and_difference::<V>(ring, up, down) };
        plain = even.mul_add(V::splat(weights[0]), plain);
        by_y = odd.mul_add(V::splat(weights[1]), by_y);
        by_yy = even.mul_add(V::splat(weights[2]), by_yy);
    }
    [plain, by_y, by_yy]
}

/// The [`TERMS`] of eight pixels, from three planes of vertical moments.
///
/// # Safety
/// Each plane must hold a block at every index within the radius of `at`.
#[inline(always)]
unsafe fn coefficients<V: Lanes>(planes: &[f32], plane: usize, at: usize, fit: &Fit, moments: &[[f32; 3]]) -> [V; 5] {
    let (at_y, at_yy, centre) = (at + plane, at + 2 * plane, V::splat(moments[0][0]));
    // SAFETY: the caller's promise.
    let (mut mean, mut y, mut yy) = unsafe {
        let load = V::load_unchecked;
        (load(planes, at) * centre, load(planes, at_y) * centre, load(planes, at_yy) * centre)
    };
    let [mut x, mut xx, mut xy] = [V::zero(); 3];
    for (distance, weights) in moments.iter().enumerate().skip(1) {
        // SAFETY: the caller's promise.
        let ((even, odd), (even_y, odd_y), (even_yy, _)) = unsafe {
            (
                sum_and_difference::<V>(planes, at - distance, at + distance),
                sum_and_difference::<V>(planes, at_y - distance, at_y + distance),
                sum_and_difference::<V>(planes, at_yy - distance, at_yy + distance),
            )
        };
        let (weight, weight_x, weight_xx) = (V::splat(weights[0]), V::splat(weights[1]), V::splat(weights[2]));
        (mean, x, xx) = (even.mul_add(weight, mean), odd.mul_add(weight_x, x), even.mul_add(weight_xx, xx));
        (y, xy, yy) = (even_y.mul_add(weight, y), odd_y.mul_add(weight_x, xy), even_yy.mul_add(weight, yy));
    }
    let (linear, square, offset) = (V::splat(fit.linear), V::splat(fit.square[0]), mean * V::splat(fit.square[1]));
    [x * linear, y * linear, xx.mul_add(square, offset), yy.mul_add(square, offset), xy * V::splat(fit.cross)]
}

/// # Safety
/// `values` must hold a block at both indices.
#[inline(always)]
unsafe fn sum_and_difference<V: Lanes>(values: &[f32], before: usize, after: usize) -> (V, V) {
    // SAFETY: the caller's promise.
    let (before, after) = unsafe { (V::load_unchecked(values, before), V::load_unchecked(values, after)) };
    (after + before, after - before)
}
