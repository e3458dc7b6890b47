//! Bilinear resizing of RGB pictures in OpenCV's fixed-point arithmetic.

use tamis_core::Image;

/// The weight of a whole pixel.
const ONE: f32 = 2048.0;

/// Where output pixel `index` falls among `from` source pixels: the pixel before it, and the share of the next one.
pub type Placement = fn(index: usize, from: usize, to: usize) -> (isize, f32);

/// Source pixels per output pixel, rounded as OpenCV rounds it.
pub fn ratio(from: usize, to: usize) -> f64 {
    1.0 / (to as f64 / from as f64)
}

/// The [`Placement`] of `INTER_LINEAR`, which lines up the centres of pixels.
pub fn centred(index: usize, from: usize, to: usize) -> (isize, f32) {
    let position = ((index as f64 + 0.5) * ratio(from, to) - 0.5) as f32;
    (position.floor() as isize, position - position.floor())
}

/// Moves a place that is beyond the first or last pixel onto that pixel.
pub fn clamp((before, share): (isize, f32), from: usize) -> (usize, f32) {
    match usize::try_from(before) {
        Ok(before) if before + 1 < from => (before, share),
        Ok(_) => (from - 1, 0.0),
        Err(_) => (0, 0.0),
    }
}

fn weights(share: f32) -> [i16; 2] {
    [((1.0 - share) * ONE).round_ties_even() as i16, (share * ONE).round_ties_even() as i16]
}

/// The two source rows behind output row `index`, and their weights. A row without weight is not named.
pub fn source_rows(place: Placement, index: usize, from: usize, to: usize) -> ([usize; 2], [i16; 2]) {
    let (before, share) = place(index, from, to);
    let weights = weights(share);
    let rows = [before, before + isize::from(weights[1] != 0)];
    (rows.map(|row| row.clamp(0, from as isize - 1) as usize), weights)
}

/// Produces the rows of a resized picture. Its methods are meant to be inlined into a dispatched kernel.
pub struct Bilinear<'a> {
    image: &'a Image,
    height: usize,
    place: Placement,
    /// For each output column, where its left source pixel starts in a row, in bytes.
    starts: Vec<usize>,
    weights: Vec<[i16; 2]>,
    /// For each output column, two neighbouring source pixels and two spare bytes.
    pairs: Vec<u64>,
    /// The two source rows resized sideways, each as a red, a green and a blue plane.
    across: [Vec<i16>; 2],
}

impl<'a> Bilinear<'a> {
    #[inline(always)]
    pub fn new(image: &'a Image, width: usize, height: usize, place: Placement) -> Self {
        let (mut starts, mut weights) = (vec![0; width], vec![[0; 2]; width]);
        for x in 0..width {
            let (left, share) = clamp(place(x, image.width, width), image.width);
            (starts[x], weights[x]) = (3 * left, self::weights(share));
        }
        let across = [vec![0; 3 * width], vec![0; 3 * width]];
        Self { image, height, place, starts, weights, pairs: vec![0; width], across }
    }

    /// Writes output row `y` as a red, a green and a blue plane, one after the other.
    #[inline(always)]
    pub fn row(&mut self, y: usize, planes: &mut [u8]) {
        let (rows, weights) = source_rows(self.place, y, self.image.height, self.height);
        for side in 0..2 {
            if weights[side] != 0 {
                self.gather(rows[side]);
                blend_pairs(&self.pairs, &self.weights, &mut self.across[side]);
            }
        }
        let weigh = |value: i16, weight: i16| ((i32::from(value) * i32::from(weight)) >> 16) as i16;
        for ((out, &upper), &lower) in planes.iter_mut().zip(&self.across[0]).zip(&self.across[1]) {
            *out = ((weigh(upper, weights[0]) + weigh(lower, weights[1]) + 2) >> 2) as u8;
        }
    }

    #[inline(always)]
    fn gather(&mut self, y: usize) {
        let row_bytes = 3 * self.image.width;
        let padded;
        let mut row = &self.image.rgb[y * row_bytes..];
        if row.len() < row_bytes + 8 {
            padded = [&row[..row_bytes], &[0; 8]].concat();
            row = &padded;
        }
        for (pair, &start) in self.pairs.iter_mut().zip(&self.starts) {
            // SAFETY: `start` is within the row, and eight more bytes follow the row.
            *pair = u64::from_le(unsafe { row.as_ptr().add(start).cast::<u64>().read_unaligned() });
        }
    }
}

#[inline(always)]
fn blend_pairs(pairs: &[u64], weights: &[[i16; 2]], planes: &mut [i16]) {
    let (red, rest) = planes.split_at_mut(pairs.len());
    let (green, blue) = rest.split_at_mut(pairs.len());
    for ((((&pair, weights), red), green), blue) in pairs.iter().zip(weights).zip(red).zip(green).zip(blue) {
        let (left, right) = (pair as u32, (pair >> 24) as u32);
        let weigh = |pixel: u32, weight: i16| (pixel & 255) as i32 * i32::from(weight);
        let blend = |shift: u32| ((weigh(left >> shift, weights[0]) + weigh(right >> shift, weights[1])) >> 4) as i16;
        (*red, *green, *blue) = (blend(0), blend(8), blend(16));
    }
}
