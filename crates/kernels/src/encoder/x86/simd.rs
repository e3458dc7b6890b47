//! Checked loads and stores, reductions and a transpose.

use std::arch::x86_64::*;

use super::buffer::Number;

/// The 32 bytes that start at `values[at]`.
#[inline]
#[target_feature(enable = "avx2,fma")]
pub fn load<T: Number>(values: &[T], at: usize) -> __m256i {
    // SAFETY: the slice is 32 bytes long.
    unsafe { _mm256_loadu_si256(values[at..][..32 / size_of::<T>()].as_ptr().cast()) }
}

#[inline]
#[target_feature(enable = "avx2,fma")]
pub fn store<T: Number>(values: &mut [T], at: usize, vector: __m256i) {
    // SAFETY: the slice is 32 bytes long, and any bits are a `Number`.
    unsafe { _mm256_storeu_si256(values[at..][..32 / size_of::<T>()].as_mut_ptr().cast(), vector) }
}

/// Folds the eight lanes with `op`.
#[inline]
#[target_feature(enable = "avx2,fma")]
fn reduce(v: __m256, op: impl Fn(__m256, __m256) -> __m256) -> f32 {
    let v = op(v, _mm256_permute2f128_ps::<1>(v, v));
    let v = op(v, _mm256_permute_ps::<0b01_00_11_10>(v));
    _mm256_cvtss_f32(op(v, _mm256_permute_ps::<0b10_11_00_01>(v)))
}

/// The wrapping sum of eight 32-bit lanes.
#[inline]
#[target_feature(enable = "avx2,fma")]
pub fn sum_lanes(v: __m256i) -> i32 {
    let add = |a, b| _mm256_castsi256_ps(_mm256_add_epi32(_mm256_castps_si256(a), _mm256_castps_si256(b)));
    reduce(_mm256_castsi256_ps(v), add).to_bits() as i32
}

/// Calls `visit` on each group of 32 values with its place. The last group is filled up with `padding`.
#[inline]
#[target_feature(enable = "avx2,fma")]
pub fn for_each_group(values: &[f32], padding: f32, mut visit: impl FnMut(usize, [__m256; 4])) {
    let (groups, rest) = values.as_chunks::<32>();
    for (index, group) in groups.iter().enumerate() {
        let part = |at| _mm256_castsi256_ps(load(group, at));
        visit(index * 32, [part(0), part(8), part(16), part(24)]);
    }
    if !rest.is_empty() {
        let part = |at: usize| {
            let left = _mm256_set1_epi32(rest.len() as i32 - at as i32);
            let mask = _mm256_cmpgt_epi32(left, _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
            // SAFETY: only the lanes within `rest` are read.
            let found = unsafe { _mm256_maskload_ps(rest.as_ptr().wrapping_add(at), mask) };
            _mm256_blendv_ps(_mm256_set1_ps(padding), found, _mm256_castsi256_ps(mask))
        };
        visit(groups.len() * 32, [part(0), part(8), part(16), part(24)]);
    }
}

/// Folds `values`, padded with `neutral`, lane by lane with `step`, and then the lanes with `merge`.
#[inline]
#[target_feature(enable = "avx2,fma")]
pub fn fold(
    values: &[f32],
    neutral: f32,
    step: impl Fn(__m256, __m256) -> __m256,
    merge: impl Fn(__m256, __m256) -> __m256,
) -> f32 {
    let mut lanes = [_mm256_set1_ps(neutral); 4];
    for_each_group(values, neutral, |_, [a, b, c, d]| {
        lanes = [step(lanes[0], a), step(lanes[1], b), step(lanes[2], c), step(lanes[3], d)];
    });
    reduce(merge(merge(lanes[0], lanes[1]), merge(lanes[2], lanes[3])), merge)
}

#[inline]
#[target_feature(enable = "avx2,fma")]
pub fn sum(values: &[f32]) -> f32 {
    let add = |a, b| _mm256_add_ps(a, b);
    fold(values, 0.0, add, add)
}

#[inline]
#[target_feature(enable = "avx2,fma")]
pub fn sum_of_squares(values: &[f32]) -> f32 {
    fold(values, 0.0, |sum, v| _mm256_fmadd_ps(v, v, sum), |a, b| _mm256_add_ps(a, b))
}

/// Transposes 8 × 8 values of 32 bits: `read` gives the rows, `write` takes the columns.
#[inline]
#[target_feature(enable = "avx2,fma")]
pub fn transpose(read: impl Fn(usize) -> __m256i, mut write: impl FnMut(usize, __m256i)) {
    let four = |first: usize| {
        let (a, b, c, d) = (read(first), read(first + 1), read(first + 2), read(first + 3));
        let (ab_low, ab_high) = (_mm256_unpacklo_epi32(a, b), _mm256_unpackhi_epi32(a, b));
        let (cd_low, cd_high) = (_mm256_unpacklo_epi32(c, d), _mm256_unpackhi_epi32(c, d));
        [
            _mm256_unpacklo_epi64(ab_low, cd_low),
            _mm256_unpackhi_epi64(ab_low, cd_low),
            _mm256_unpacklo_epi64(ab_high, cd_high),
            _mm256_unpackhi_epi64(ab_high, cd_high),
        ]
    };
    let (top, bottom) = (four(0), four(4));
    for column in 0..4 {
        write(column, _mm256_permute2x128_si256::<0x20>(top[column], bottom[column]));
        write(column + 4, _mm256_permute2x128_si256::<0x31>(top[column], bottom[column]));
    }
}
