//! Smoothed, smaller copies of a frame. Each is made from the full frame: a Gaussian blur, then bilinear resizing.

use super::Grey;
use crate::bilinear::{centred, clamp};
use crate::simd::{LANES, Lanes};

const MIN_SIDE: f64 = 32.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Level {
    pub width: usize,
    pub height: usize,
    /// The size relative to the frame, before rounding.
    pub scale: f64,
}

impl Level {
    /// The full size, then up to `levels` smaller ones.
    pub fn pyramid(width: usize, height: usize, pyr_scale: f64, levels: usize) -> Vec<Self> {
        let smaller = |scale: &f64| {
            Some(scale * pyr_scale).filter(|next| next < scale && width.min(height) as f64 * next >= MIN_SIDE)
        };
        let side = |full: usize, scale: f64| (full as f64 * scale).round_ties_even() as usize;
        std::iter::successors(Some(1.0), smaller)
            .take(levels.saturating_add(1))
            .map(|scale| Self { width: side(width, scale), height: side(height, scale), scale })
            .collect()
    }

    fn blur(&self) -> Vec<f64> {
        if self.scale == 1.0 {
            return vec![0.25, 0.5, 0.25];
        }
        let sigma = (1.0 / self.scale - 1.0) / 2.0;
        gaussian(((5.0 * sigma).round_ties_even() as usize / 2).max(1), sigma)
    }
}

/// `2 * radius + 1` weights that add up to one.
pub fn gaussian(radius: usize, sigma: f64) -> Vec<f64> {
    let bell = |index: usize| (-0.5 * (index.abs_diff(radius) as f64 / sigma.max(f64::EPSILON)).powi(2)).exp();
    let total: f64 = (0..=2 * radius).map(bell).sum();
    (0..=2 * radius).map(|index| bell(index) / total).collect()
}

/// Mirrors an index about the first and last pixels until it lies between them.
fn reflect(index: isize, len: usize) -> usize {
    if (0..len as isize).contains(&index) {
        return index as usize;
    }
    let period = (2 * len - 2).max(1);
    let index = index.rem_euclid(period as isize) as usize;
    index.min(period - index)
}

/// Blurring and resizing along one axis, as `span` weights for each output pixel.
struct Taps {
    span: usize,
    starts: Vec<usize>,
    weights: Vec<f32>,
}

impl Taps {
    fn new(blur: &[f64], from: usize, to: usize, span: usize) -> Self {
        let radius = blur.len() / 2;
        let mut taps = Self { span, starts: Vec::with_capacity(to), weights: vec![0.0; to * span] };
        for (index, weights) in taps.weights.chunks_exact_mut(span).enumerate() {
            let (before, share) = clamp(centred(index, from, to), from);
            let start = before.saturating_sub(radius);
            for (centre, share) in [(before, 1.0 - share), (before + 1, share)] {
                if share > 0.0 {
                    for (pixel, weight) in (centre as isize - radius as isize..).zip(blur) {
                        weights[reflect(pixel, from) - start] += share * *weight as f32;
                    }
                }
            }
            taps.starts.push(start);
        }
        taps
    }

    fn of(&self, index: usize) -> (usize, &[f32]) {
        (self.starts[index], &self.weights[index * self.span..][..self.span])
    }
}

/// Produces the rows of one level.
pub struct Smoother<'a> {
    frame: &'a Grey,
    down: Taps,
    /// Absent at the full size, where every pixel has the same three weights.
    across: Option<Taps>,
    /// A row that is finished in the vertical only, from index `LANES` on, with room to read past both ends.
    wide: Vec<f32>,
}

impl<'a> Smoother<'a> {
    pub fn new(frame: &'a Grey, level: &Level) -> Self {
        let blur = level.blur();
        let span = (blur.len() + 1).next_multiple_of(LANES);
        let across = (level.scale != 1.0).then(|| {
            let mut taps = Taps::new(&blur, frame.width, level.width, span);
            taps.starts.resize(level.width.next_multiple_of(LANES), 0);
            taps.weights.resize(taps.starts.len() * span, 0.0);
            taps
        });
        let down = Taps::new(&blur, frame.height, level.height, blur.len() + 1);
        Self { frame, down, across, wide: vec![0.0; frame.width + 2 * LANES + span] }
    }

    /// Writes row `y`, in whole blocks.
    #[inline(always)]
    pub fn row<V: Lanes>(&mut self, y: usize, out: &mut [f32]) {
        self.blend_rows::<V>(y);
        let (width, wide) = (self.frame.width, &mut self.wide[..]);
        let out = out.as_chunks_mut().0;
        let Some(across) = &self.across else {
            wide[LANES - 1] = wide[LANES + reflect(-1, width)];
            wide[LANES + width] = wide[LANES + reflect(width as isize, width)];
            for (x, out) in (LANES..).step_by(LANES).zip(out) {
                let sides = V::load(wide, x - 1) + V::load(wide, x + 1);
                *out = sides.mul_add(V::splat(0.25), V::load(wide, x) * V::splat(0.5)).block();
            }
            return;
        };
        let groups = across.starts.as_chunks::<LANES>().0.iter().zip(across.weights.chunks_exact(LANES * across.span));
        for ((starts, weights), out) in groups.zip(out) {
            let mut products = [V::zero(); LANES];
            for tap in (0..across.span).step_by(LANES) {
                for (lane, product) in products.iter_mut().enumerate() {
                    let weights = V::load(weights, lane * across.span + tap);
                    *product = V::load(wide, LANES + starts[lane] + tap).mul_add(weights, *product);
                }
            }
            let [a, b, c, d, e, f, g, h] = V::transpose(products);
            *out = (((a + b) + (c + d)) + ((e + f) + (g + h))).block();
        }
    }

    #[inline(always)]
    fn blend_rows<V: Lanes>(&mut self, y: usize) {
        const RUN: usize = 4 * LANES;
        let width = self.frame.width;
        let (top, weights) = self.down.of(y);
        let weights = &weights[..weights.iter().rposition(|&weight| weight != 0.0).map_or(0, |last| last + 1)];
        let (rows, wide) = (&self.frame.pixels[top * width..], &mut self.wide[LANES..][..width]);
        if width < RUN {
            for (x, out) in wide.iter_mut().enumerate() {
                *out = weights.iter().enumerate().map(|(row, weight)| weight * f32::from(rows[row * width + x])).sum();
            }
            return;
        }
        for x in (0..width).step_by(RUN) {
            let x = x.min(width - RUN);
            let mut sums = [V::zero(); RUN / LANES];
            for (row, &weight) in weights.iter().enumerate() {
                for (sum, &bytes) in sums.iter_mut().zip(rows[row * width + x..][..RUN].as_chunks().0) {
                    *sum = V::from_bytes(bytes).mul_add(V::splat(weight), *sum);
                }
            }
            for (out, sum) in wide[x..][..RUN].as_chunks_mut().0.iter_mut().zip(sums) {
                *out = sum.block();
            }
        }
    }
}
