//! How much one frame differs from another.

use super::{Thumbnail, edges};
use crate::simd::dispatch;

/// What a [`ContentScorer`] compares.
#[derive(Clone, Debug)]
pub struct Features {
    thumbnail: Thumbnail,
    /// 255 near an edge and 0 elsewhere; empty when edges have no weight.
    edges: Vec<u8>,
}

/// A weighted mean of the mean absolute differences in hue, saturation, value and edges.
#[derive(Clone, Debug)]
pub struct ContentScorer {
    weights: [f64; 4],
    kernel_size: Option<usize>,
}

impl ContentScorer {
    /// `weights` are for hue, saturation, value and edges. `kernel_size` is the odd side of the square that thickens
    /// edges; by default it follows the size of the thumbnail.
    pub fn new(weights: [f64; 4], kernel_size: Option<usize>) -> Self {
        Self { weights, kernel_size }
    }

    pub fn features(&self, thumbnail: Thumbnail) -> Features {
        let value = &thumbnail.hsv()[2];
        let wanted = self.weights[3] != 0.0 && !value.is_empty();
        let edges = if wanted { edges::thick_edges(value, thumbnail.width(), self.kernel_size) } else { Vec::new() };
        Features { thumbnail, edges }
    }

    /// From 0 to 255 when no weight is negative. If the sizes differ, `after` is sampled at the pixels of `before`.
    pub fn score(&self, before: &Features, after: &Features) -> f64 {
        let total_weight: f64 = self.weights.iter().map(|weight| weight.abs()).sum();
        if total_weight == 0.0 {
            return 0.0;
        }
        let weighted = self.weights.iter().enumerate().filter(|(_, weight)| **weight != 0.0);
        weighted.map(|(plane, weight)| before.mean_difference(after, plane) * weight).sum::<f64>() / total_weight
    }
}

impl Features {
    fn plane(&self, index: usize) -> &[u8] {
        self.thumbnail.hsv().get(index).unwrap_or(&self.edges)
    }

    fn size(&self) -> (usize, usize) {
        (self.thumbnail.width(), self.thumbnail.height())
    }

    fn mean_difference(&self, other: &Self, plane: usize) -> f64 {
        let (ours, theirs) = (self.plane(plane), other.plane(plane));
        if ours.is_empty() || theirs.is_empty() {
            return 0.0;
        }
        let total = if self.size() == other.size() {
            total_difference(ours, theirs)
        } else {
            total_difference(ours, &resize_nearest(theirs, other.size(), self.size()))
        };
        f64::from(total) / ours.len() as f64
    }
}

fn resize_nearest(plane: &[u8], from: (usize, usize), to: (usize, usize)) -> Vec<u8> {
    let nearest = |index: usize, from: usize, to: usize| (2 * index + 1) * from / (2 * to);
    let pixel = |x, y| plane[nearest(y, from.1, to.1) * from.0 + nearest(x, from.0, to.0)];
    (0..to.1).flat_map(|y| (0..to.0).map(move |x| pixel(x, y))).collect()
}

dispatch! {
    fn total_difference<V>(left: &[u8], right: &[u8]) -> u32 {
        let mut total = 0;
        for (&left, &right) in left.iter().zip(right) {
            total += (i32::from(left) - i32::from(right)).unsigned_abs();
        }
        total
    }
}
