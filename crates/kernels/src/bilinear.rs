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

/// Produces the rows of a resized picture. [`Bilinear::row`] is meant to be inlined into a dispatched kernel.
pub struct Bilinear<'a> {
    image: &'a Image,
    height: usize,
    place: Placement,
    /// For each output column, where its left source pixel starts in a row, in bytes.
    starts: Vec<usize>,
    weights: Vec<[i16; 2]>,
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
        Self { image, height, place, starts, weights, across: [vec![0; 3 * width], vec![0; 3 * width]] }
    }

    /// Writes output row `y` as a red, a green and a blue plane, one after the other.
    #[inline(always)]
    pub fn row(&mut self, y: usize, planes: &mut [u8]) {
        let (rows, weights) = source_rows(self.place, y, self.image.height, self.height);
        for side in 0..2 {
            if weights[side] != 0 {
                self.resize_across(rows[side], side);
            }
        }
        let weigh = |value: i16, weight: i16| ((i32::from(value) * i32::from(weight)) >> 16) as i16;
        for ((out, &upper), &lower) in planes.iter_mut().zip(&self.across[0]).zip(&self.across[1]) {
            *out = ((weigh(upper, weights[0]) + weigh(lower, weights[1]) + 2) >> 2) as u8;
        }
    }

    fn resize_across(&mut self, y: usize, side: usize) {
        let (width, row_bytes) = (self.starts.len(), 3 * self.image.width);
        let padded;
        let mut row = &self.image.rgb[y * row_bytes..];
        if row.len() < row_bytes + 8 {
            padded = [&row[..row_bytes], &[0; 8]].concat();
            row = &padded;
        }
        let planes = &mut self.across[side][..];
        #[cfg(target_arch = "x86_64")]
        if width >= 8 && crate::simd::has_avx2() {
            // SAFETY: the processor has AVX2, each start is within the row, and eight more bytes follow the row.
            return unsafe { blend_pairs_avx2(row, &self.starts, &self.weights, planes) };
        }
        for (x, (&start, weights)) in self.starts.iter().zip(&self.weights).enumerate() {
            let weigh =
                |channel: usize, side: usize| i32::from(row[start + 3 * side + channel]) * i32::from(weights[side]);
            for channel in 0..3 {
                planes[channel * width + x] = ((weigh(channel, 0) + weigh(channel, 1)) >> 4) as i16;
            }
        }
    }
}

/// The loop of [`Bilinear::resize_across`] for eight or more columns. The compiler does not find these byte shuffles.
///
/// # Safety
/// `row` must hold eight bytes at each of `starts`.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
unsafe fn blend_pairs_avx2(row: &[u8], starts: &[usize], weights: &[[i16; 2]], planes: &mut [i16]) {
    use std::arch::x86_64::*;
    use std::mem::transmute;

    let width = starts.len();
    assert!(width >= 8 && weights.len() == width && planes.len() == 3 * width);
    // From two pairs of pixels to their four reds, four greens and four blues.
    let by_channel = _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 3, 8, 11, 1, 4, 9, 12, 2, 5, 10, 13, -1, -1, -1, -1));
    for block in 0..width.div_ceil(8) {
        let x = (8 * block).min(width - 8);
        // SAFETY: `x + 8 <= width`, and the caller's promise.
        let (first, second, weights) = unsafe {
            let pair = |at: usize| row.as_ptr().add(*starts.get_unchecked(x + at)).cast::<i64>().read_unaligned();
            let pairs = |at: usize| _mm256_setr_epi64x(pair(at), pair(at + 1), pair(at + 4), pair(at + 5));
            (pairs(0), pairs(2), _mm256_loadu_si256(weights.as_ptr().add(x).cast()))
        };
        let (first, second) = (_mm256_shuffle_epi8(first, by_channel), _mm256_shuffle_epi8(second, by_channel));
        let (red_green, blue) = (_mm256_unpacklo_epi32(first, second), _mm256_unpackhi_epi32(first, second));
        let blend = |levels| _mm256_srli_epi32::<4>(_mm256_madd_epi16(levels, weights));
        let zero = _mm256_setzero_si256();
        let (red, green) = (blend(_mm256_unpacklo_epi8(red_green, zero)), blend(_mm256_unpackhi_epi8(red_green, zero)));
        let blue = blend(_mm256_unpacklo_epi8(blue, zero));
        let narrow = |low, high| _mm256_permute4x64_epi64::<0b11_01_10_00>(_mm256_packs_epi32(low, high));
        // SAFETY: both types are 32 integers of 16 bits, and each plane has eight columns from `x` on.
        unsafe {
            let blocks = transmute::<[__m256i; 2], [[i16; 8]; 4]>([narrow(red, green), narrow(blue, blue)]);
            for (channel, block) in blocks.into_iter().take(3).enumerate() {
                planes.as_mut_ptr().add(channel * width + x).cast::<[i16; 8]>().write(block);
            }
        }
    }
}
