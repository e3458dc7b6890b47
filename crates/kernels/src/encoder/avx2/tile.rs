//! The micro-kernel: a few rows times one panel of sixteen columns.
//!
//! It uses Winograd's inner product, `a·b + a'·b' = (a + b')(a' + b) − a·a' − b·b'`. The last two terms, the
//! *offsets*, belong to one row or one column and are summed beforehand. That takes as many instructions as the plain
//! form, but one in four is a multiplication rather than one in two, so all four vector pipes stay busy. In return a
//! row's value plus a column's value must fit 16 bits.
//!
//! Depth comes in groups of 32 values, and value `i` pairs with value `i + 16`. Rows are plain arrays. A group of a
//! panel is eight steps of four vectors: for columns 0 to 7, values `2·step + 16` and `2·step + 17` of each, then
//! values `2·step` and `2·step + 1`; then the same for columns 8 to 15.

use std::arch::asm;
use std::arch::x86_64::*;

use super::simd::{load, store, sum_lanes};

/// Rows in a full tile.
pub const ROWS: usize = 4;
/// Columns in a panel.
pub const COLUMNS: usize = 16;
/// Depths are multiples of this.
pub const GROUP: usize = 32;

/// The offset of a row whose vectors `read` gives by their place.
#[inline]
#[target_feature(enable = "avx2,fma")]
pub fn row_offset(depth: usize, mut read: impl FnMut(usize) -> __m256i) -> i32 {
    let mut sum = _mm256_setzero_si256();
    for at in (0..depth / GROUP).map(|group| group * GROUP) {
        sum = _mm256_sub_epi32(sum, _mm256_madd_epi16(read(at), read(at + 16)));
    }
    sum_lanes(sum)
}

/// The offsets of a panel whose vectors `read` gives by their place.
#[inline]
#[target_feature(enable = "avx2,fma")]
pub fn column_offsets(depth: usize, mut read: impl FnMut(usize) -> __m256i) -> [__m256i; 2] {
    let (mut left, mut right) = (_mm256_setzero_si256(), _mm256_setzero_si256());
    for at in (0..depth / 4).map(|step| step * 64) {
        left = _mm256_sub_epi32(left, _mm256_madd_epi16(read(at), read(at + 16)));
        right = _mm256_sub_epi32(right, _mm256_madd_epi16(read(at + 32), read(at + 48)));
    }
    [left, right]
}

/// Memory that is asked for little by little while tiles are computed. It is never dereferenced.
pub struct Prefetch {
    pub next: *const i16,
    /// Bytes to advance for each group of a full tile.
    pub pace: usize,
}

/// Writes the products of each row with `panel` to `out[row * stride..][..COLUMNS]`.
#[inline]
#[target_feature(enable = "avx2,fma")]
pub fn multiply(
    (rows, row_offsets): (&[i16], &[i32]),
    (panel, [left, right]): (&[i16], [__m256i; 2]),
    (out, stride): (&mut [i32], usize),
    prefetch: &mut Prefetch,
) {
    let depth = panel.len() / COLUMNS;
    assert!(depth > 0 && depth.is_multiple_of(GROUP) && rows.len() == row_offsets.len() * depth);
    let start = |offset: i32| {
        let offset = _mm256_set1_epi32(offset);
        [_mm256_add_epi32(offset, left), _mm256_add_epi32(offset, right)]
    };
    let mut finish = |row: usize, sums: [__m256i; 2]| {
        let out = &mut out[row * stride..][..COLUMNS];
        store(out, 0, sums[0]);
        store(out, 8, sums[1]);
    };
    let (tiles, rest) = row_offsets.as_chunks::<ROWS>();
    for (tile, &[a, b, c, d]) in tiles.iter().enumerate() {
        let mut sums = [start(a), start(b), start(c), start(d)];
        // SAFETY: by the assertion, four rows of `depth` values start here, and `panel` has that depth.
        unsafe { four_rows(rows.as_ptr().add(tile * ROWS * depth), panel.as_ptr(), depth, &mut sums, prefetch) };
        for (row, sums) in sums.into_iter().enumerate() {
            finish(tile * ROWS + row, sums);
        }
    }
    for (row, &offset) in (tiles.len() * ROWS..).zip(rest) {
        finish(row, one_row(&rows[row * depth..][..depth], panel, start(offset)));
    }
}

#[inline]
#[target_feature(enable = "avx2,fma")]
fn one_row(row: &[i16], panel: &[i16], mut sums: [__m256i; 2]) -> [__m256i; 2] {
    for (values, columns) in row.as_chunks::<GROUP>().0.iter().zip(panel.as_chunks::<{ GROUP * COLUMNS }>().0) {
        // SAFETY: `at + 1` is at most 31.
        let pair = |at: usize| _mm256_set1_epi32(unsafe { values.as_ptr().add(at).cast::<i32>().read_unaligned() });
        for step in 0..8 {
            for (half, sum) in sums.iter_mut().enumerate() {
                let x = _mm256_add_epi16(pair(2 * step), load(columns, step * 64 + half * 32));
                let y = _mm256_add_epi16(pair(2 * step + 16), load(columns, step * 64 + half * 32 + 16));
                *sum = _mm256_add_epi32(*sum, _mm256_madd_epi16(x, y));
            }
        }
    }
    sums
}

/// The loop in which nearly all time is spent. It needs all sixteen registers, and its order is the fastest that a
/// search found on Zen 3. Each group also asks for a share of the next rows and of `prefetch`.
///
/// # Safety
/// `depth` is a positive multiple of [`GROUP`]; `rows` points to `ROWS * depth` values, `panel` to `COLUMNS * depth`.
#[inline]
#[target_feature(enable = "avx2,fma")]
unsafe fn four_rows(
    rows: *const i16,
    panel: *const i16,
    depth: usize,
    sums: &mut [[__m256i; 2]; ROWS],
    prefetch: &mut Prefetch,
) {
    // SAFETY: the loads stay within the caller's two ranges, and prefetches cannot fault.
    unsafe {
        asm!(
            ".p2align 5",
            "2:",
            ".irp step, 0, 1, 2, 3, 4, 5, 6, 7",
            ".if \\step % 2 == 0",
            "prefetcht0 [{next_rows} + \\step*32]",
            ".endif",
            "vpbroadcastd ymm8, [{a} + \\step*4]",
            "vpbroadcastd ymm9, [{a} + \\step*4 + 32]",
            "vmovdqu ymm10, [{b} + \\step*128]",
            "vmovdqu ymm11, [{b} + \\step*128 + 64]",
            "vpaddw ymm12, ymm8, ymm11",
            "vpaddw ymm8, ymm8, ymm10",
            "vmovdqu ymm13, [{b} + \\step*128 + 96]",
            "vmovdqu ymm14, [{b} + \\step*128 + 32]",
            "vpaddw ymm15, ymm9, ymm14",
            "vpmaddwd ymm8, ymm8, ymm15",
            "vpaddw ymm9, ymm9, ymm13",
            "vpmaddwd ymm9, ymm12, ymm9",
            "vpbroadcastd ymm12, [{a} + {stride} + \\step*4]",
            "vpbroadcastd ymm15, [{a} + {stride} + \\step*4 + 32]",
            "vpaddd ymm0, ymm0, ymm8",
            "vpaddw ymm8, ymm12, ymm10",
            "vpaddw ymm12, ymm12, ymm11",
            "vpaddd ymm1, ymm1, ymm9",
            "vpaddw ymm9, ymm15, ymm14",
            "vpmaddwd ymm8, ymm8, ymm9",
            "vpaddw ymm9, ymm15, ymm13",
            "vpbroadcastd ymm15, [{a} + {stride}*2 + \\step*4]",
            "vpmaddwd ymm9, ymm12, ymm9",
            "vpbroadcastd ymm12, [{a} + {stride}*2 + \\step*4 + 32]",
            "vpaddd ymm2, ymm2, ymm8",
            "vpaddd ymm3, ymm3, ymm9",
            "vpaddw ymm8, ymm12, ymm14",
            "vpaddw ymm9, ymm15, ymm10",
            "vpmaddwd ymm8, ymm9, ymm8",
            "vpaddw ymm9, ymm15, ymm11",
            "vpaddd ymm4, ymm4, ymm8",
            "vpbroadcastd ymm8, [{a} + {stride3} + \\step*4 + 32]",
            "vpbroadcastd ymm15, [{a} + {stride3} + \\step*4]",
            "vpaddw ymm12, ymm12, ymm13",
            "vpaddw ymm13, ymm8, ymm13",
            "vpaddw ymm10, ymm15, ymm10",
            "vpaddw ymm8, ymm8, ymm14",
            "vpaddw ymm11, ymm15, ymm11",
            "vpmaddwd ymm8, ymm10, ymm8",
            "vpmaddwd ymm10, ymm11, ymm13",
            "vpmaddwd ymm9, ymm9, ymm12",
            "vpaddd ymm5, ymm5, ymm9",
            "vpaddd ymm6, ymm6, ymm8",
            "vpaddd ymm7, ymm7, ymm10",
            ".endr",
            "prefetcht1 [{far}]",
            "add {far}, {pace}",
            "add {next_rows}, 256",
            "add {a}, 64",
            "add {b}, 1024",
            "dec {groups}",
            "jnz 2b",
            a = inout(reg) rows => _,
            b = inout(reg) panel => _,
            stride = in(reg) depth * 2,
            stride3 = in(reg) depth * 6,
            groups = inout(reg) depth / GROUP => _,
            next_rows = inout(reg) rows.wrapping_add(ROWS * depth) => _,
            far = inout(reg) prefetch.next,
            pace = in(reg) prefetch.pace,
            inout("ymm0") sums[0][0],
            inout("ymm1") sums[0][1],
            inout("ymm2") sums[1][0],
            inout("ymm3") sums[1][1],
            inout("ymm4") sums[2][0],
            inout("ymm5") sums[2][1],
            inout("ymm6") sums[3][0],
            inout("ymm7") sums[3][1],
            out("ymm8") _, out("ymm9") _, out("ymm10") _, out("ymm11") _,
            out("ymm12") _, out("ymm13") _, out("ymm14") _, out("ymm15") _,
            options(nostack, readonly),
        );
    }
}
