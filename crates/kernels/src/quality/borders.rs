//! Black bars around a picture.

use std::ops::Range;

use crate::flow::Grey;

/// A line of a bar may have this share of lit pixels, as noise.
const NOISE: f64 = 0.01;
/// Within this many lines of a bar, `EDGE_SHARE` of a line must be lit. Dark scenery has no such straight edge.
const EDGE_LINES: usize = 6;
const EDGE_SHARE: f64 = 0.25;
/// What is smaller than this share of the frame is a title or a light in the dark, and not a picture.
const LEAST_AREA: f64 = 0.2;

/// For each column and each row, the most pixels that any frame has lit in it.
#[derive(Clone, Debug)]
pub struct LitLines([Vec<u32>; 2]);

impl LitLines {
    /// Pixels above `level` are lit.
    pub fn new(frame: &Grey, level: u8) -> Self {
        let mut columns = vec![0; frame.width];
        let count = |row: &[u8]| {
            columns.iter_mut().zip(row).for_each(|(count, pixel)| *count += u32::from(*pixel > level));
            row.iter().map(|pixel| u32::from(*pixel > level)).sum()
        };
        let rows = frame.pixels.chunks_exact(frame.width).map(count).collect();
        Self([columns, rows])
    }

    pub fn size(&self) -> (usize, usize) {
        (self.0[0].len(), self.0[1].len())
    }

    /// With another frame of the same size.
    #[must_use]
    pub fn merged(mut self, other: Self) -> Self {
        for (own, other) in self.0.iter_mut().zip(other.0) {
            own.iter_mut().zip(other).for_each(|(own, other)| *own = other.max(*own));
        }
        self
    }

    /// The left, top, width and height of what lies within the bars. A side that has bars starts and ends evenly.
    pub fn picture(&self) -> [usize; 4] {
        let (width, height) = self.size();
        let lit = |axis: usize| {
            let is_lit = |count: &u32| f64::from(*count) > NOISE * self.0[1 - axis].len() as f64;
            Some(self.0[axis].iter().position(is_lit)?..self.0[axis].iter().rposition(is_lit)? + 1)
        };
        let (Some(columns), Some(rows)) = (lit(0), lit(1)) else { return [0, 0, width, height] };
        let [x, y] = [within(&self.0[0], &columns, rows.len()), within(&self.0[1], &rows, columns.len())];
        let is_picture = (columns.len() * rows.len()) as f64 >= LEAST_AREA * (width * height) as f64;
        if is_picture && !x.is_empty() && !y.is_empty() {
            [x.start, y.start, x.len(), y.len()]
        } else {
            [0, 0, width, height]
        }
    }
}

/// The lines between the bars, given those that are `lit` and the `length` of the lit part of a line.
fn within(counts: &[u32], lit: &Range<usize>, length: usize) -> Range<usize> {
    let is_edge = |count: &u32| f64::from(*count) >= EDGE_SHARE * length as f64;
    let inner = counts[lit.clone()].iter();
    // The few lines before the edge are ringing from compression.
    let start = inner.clone().take(EDGE_LINES).position(is_edge).filter(|_| lit.start > 0).map(|at| lit.start + at);
    let end = inner.rev().take(EDGE_LINES).position(is_edge).filter(|_| lit.end < counts.len()).map(|at| lit.end - at);
    match (start, end) {
        (None, None) => 0..counts.len(),
        _ => start.unwrap_or(0).next_multiple_of(2)..end.unwrap_or(counts.len()) & !1,
    }
}
