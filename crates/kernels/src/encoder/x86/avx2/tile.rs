//! The micro-kernel: a few rows times one panel of sixteen columns.
//!
//! It uses Winograd's inner product, `a·b + a'·b' = (a + b')(a' + b) − a·a' − b·b'`. The last two terms, the
//! *offsets*, belong to one row or one column and are summed beforehand. That takes as many instructions as the plain
//! form, but one in four is a multiplication rather than one in two, so all four vector pipes stay busy. In return a
//! row's value plus a column's value must fit 16 bits.
//!
//! Depth comes in groups of 32 values, and value `i` pairs with value `i + 16`. Rows are stored in tiles of four,
//! taking turns group by group. A group of a panel is eight steps of four vectors: for columns 0 to 7, values
//! `2·step + 16` and `2·step + 17` of each, then values `2·step` and `2·step + 1`; then the same for columns 8 to 15.

use std::arch::asm;
use std::arch::x86_64::*;

use crate::encoder::x86::simd::{load, store, sum_lanes};

/// Rows in a full tile.
pub const ROWS: usize = 4;
/// Columns in a panel.
pub const COLUMNS: usize = 16;
/// Depths are multiples of this.
pub const GROUP: usize = 32;

/// Stores the row whose vectors `read` gives by their place as number `row` of `tiles`, and returns its offset.
#[inline]
#[target_feature(enable = "avx2,fma")]
pub fn pack_row(tiles: &mut [i16], row: usize, depth: usize, read: impl Fn(usize) -> __m256i) -> i32 {
    let mut sum = _mm256_setzero_si256();
    let tile = tiles[row / ROWS * ROWS * depth..][..ROWS * depth].as_chunks_mut::<{ ROWS * GROUP }>().0;
    for (index, group) in tile.iter_mut().enumerate() {
        let (low, high) = (read(index * GROUP), read(index * GROUP + 16));
        store(group, row % ROWS * GROUP, low);
        store(group, row % ROWS * GROUP + 16, high);
        sum = _mm256_sub_epi32(sum, _mm256_madd_epi16(low, high));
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

/// Writes the products of each row with `panel` to `out[row * stride..][..COLUMNS]`. There is an offset for each
/// row; `tiles` is padded to whole tiles, with any values.
#[inline]
#[target_feature(enable = "avx2,fma")]
pub fn multiply(
    (tiles, row_offsets): (&[i16], &[i32]),
    (panel, offsets): (&[i16], &[__m256i; 2]),
    (out, stride): (&mut [i32], usize),
    prefetch: &mut Prefetch,
) {
    let (rows, depth) = (row_offsets.len(), panel.len() / COLUMNS);
    assert!(depth > 0 && panel.len().is_multiple_of(GROUP * COLUMNS));
    assert!(rows > 0 && tiles.len() >= rows.next_multiple_of(ROWS) * depth);
    assert!(out.len() >= (rows - 1) * stride + COLUMNS);
    let (full, rest) = row_offsets.as_chunks::<ROWS>();
    if !full.is_empty() {
        // SAFETY: asserted above.
        unsafe { full_tiles((tiles, full), (panel, offsets), (out, stride), prefetch) };
    }
    if !rest.is_empty() {
        let done = rows - rest.len();
        let (tile, out) = (&tiles[done * depth..], (&mut out[done * stride..], stride));
        match rest.len() {
            1 => short_tile::<1>((tile, rest), (panel, offsets), out),
            2 => short_tile::<2>((tile, rest), (panel, offsets), out),
            _ => short_tile::<3>((tile, rest), (panel, offsets), out),
        }
    }
}

#[target_feature(enable = "avx2,fma")]
fn short_tile<const N: usize>(
    (tile, row_offsets): (&[i16], &[i32]),
    (panel, offsets): (&[i16], &[__m256i; 2]),
    (out, stride): (&mut [i32], usize),
) {
    let mut sums = [*offsets; N];
    for (index, columns) in panel.as_chunks::<{ GROUP * COLUMNS }>().0.iter().enumerate() {
        let group = &tile[index * ROWS * GROUP..][..N * GROUP];
        // SAFETY: `at` is at most `N * GROUP - 2`.
        let pair = |at: usize| _mm256_set1_epi32(unsafe { group.as_ptr().add(at).cast::<i32>().read_unaligned() });
        for step in 0..8 {
            for (row, sums) in sums.iter_mut().enumerate() {
                let (low, high) = (pair(row * GROUP + 2 * step), pair(row * GROUP + 2 * step + 16));
                for (half, sum) in sums.iter_mut().enumerate() {
                    let x = _mm256_add_epi16(low, load(columns, step * 64 + half * 32));
                    let y = _mm256_add_epi16(high, load(columns, step * 64 + half * 32 + 16));
                    *sum = _mm256_add_epi32(*sum, _mm256_madd_epi16(x, y));
                }
            }
        }
    }
    for (row, sums) in sums.iter().enumerate() {
        for (half, &sum) in sums.iter().enumerate() {
            store(out, row * stride + half * 8, _mm256_add_epi32(sum, _mm256_set1_epi32(row_offsets[row])));
        }
    }
}

/// The loop in which nearly all time is spent. `ymm0` to `ymm7` hold the sums, two for each row. The order within a
/// step is the fastest that a search found on Zen 3; registers and alignment are fixed because they affect it.
///
/// # Safety
/// `row_offsets` is not empty, and the other slices have the lengths that [`multiply`] asserts.
#[inline(never)]
#[target_feature(enable = "avx2,fma")]
unsafe fn full_tiles(
    (tiles, row_offsets): (&[i16], &[[i32; ROWS]]),
    (panel, offsets): (&[i16], &[__m256i; 2]),
    (out, stride): (&mut [i32], usize),
    prefetch: &mut Prefetch,
) {
    // SAFETY: loads and stores stay within the slices, and prefetches cannot fault.
    unsafe {
        asm!(
            // For each tile, start from the offsets.
            "2:",
            "mov rsi, r9",
            ".irp sum, 0, 1, 2, 3, 4, 5, 6, 7",
            ".if \\sum % 2 == 0",
            "vpbroadcastd ymm15, [r11 + \\sum*2]",
            ".endif",
            "vpaddd ymm\\sum, ymm15, [rax + (\\sum % 2)*32]",
            ".endr",
            // For each group, take eight steps.
            ".p2align 6",
            "3:",
            ".irp step, 0, 1, 2, 3, 4, 5, 6, 7",
            "vpbroadcastd ymm8, [rdi + \\step*4]",
            "vpbroadcastd ymm9, [rdi + \\step*4 + 32]",
            "vmovdqu ymm10, [rsi + \\step*128 + 64]",
            "vmovdqu ymm11, [rsi + \\step*128]",
            "vmovdqu ymm12, [rsi + \\step*128 + 32]",
            "vpaddw ymm13, ymm8, ymm11",
            "vpaddw ymm14, ymm9, ymm12",
            "vpaddw ymm8, ymm8, ymm10",
            "vpaddw ymm9, ymm9, [rsi + \\step*128 + 96]",
            "vpbroadcastd ymm15, [rdi + \\step*4 + 96]",
            "vpmaddwd ymm8, ymm8, ymm9",
            "vpaddw ymm9, ymm15, ymm12",
            "vpmaddwd ymm13, ymm13, ymm14",
            "vpbroadcastd ymm14, [rdi + \\step*4 + 64]",
            "vpaddd ymm0, ymm0, ymm13",
            "vpaddw ymm13, ymm14, ymm11",
            "vpaddw ymm15, ymm15, [rsi + \\step*128 + 96]",
            "vpmaddwd ymm9, ymm13, ymm9",
            "vpaddw ymm13, ymm14, ymm10",
            "vpbroadcastd ymm14, [rdi + \\step*4 + 160]",
            "vpmaddwd ymm13, ymm13, ymm15",
            "vpaddd ymm1, ymm1, ymm8",
            "vpbroadcastd ymm8, [rdi + \\step*4 + 128]",
            "vpaddw ymm15, ymm14, [rsi + \\step*128 + 96]",
            "vpaddd ymm2, ymm2, ymm9",
            "vpaddw ymm9, ymm8, ymm10",
            "vpmaddwd ymm9, ymm9, ymm15",
            "vpbroadcastd ymm15, [rdi + \\step*4 + 192]",
            "vpaddw ymm10, ymm15, ymm10",
            "vpaddw ymm15, ymm15, ymm11",
            "vpaddw ymm8, ymm8, ymm11",
            "vpbroadcastd ymm11, [rdi + \\step*4 + 224]",
            "vpaddd ymm5, ymm5, ymm9",
            "vpaddw ymm9, ymm14, ymm12",
            "vpaddw ymm12, ymm11, ymm12",
            "vpmaddwd ymm12, ymm15, ymm12",
            "vpaddw ymm11, ymm11, [rsi + \\step*128 + 96]",
            "vpmaddwd ymm8, ymm8, ymm9",
            "vpaddd ymm6, ymm6, ymm12",
            "vpmaddwd ymm9, ymm10, ymm11",
            "vpaddd ymm7, ymm7, ymm9",
            "vpaddd ymm4, ymm4, ymm8",
            "vpaddd ymm3, ymm3, ymm13",
            ".if \\step % 2 == 0",
            "prefetcht0 [rdi + \\step*32 + 2048]",
            ".endif",
            ".endr",
            "prefetcht1 [rcx]",
            "add rcx, r12",
            "add rdi, 256",
            "add rsi, 1024",
            "cmp rsi, r10",
            "jb 3b",
            // Store the tile.
            ".irp sum, 0, 1, 2, 3, 4, 5, 6, 7",
            "vmovdqu [rdx + (\\sum % 2)*32], ymm\\sum",
            ".if \\sum % 2",
            "add rdx, r13",
            ".endif",
            ".endr",
            "add r11, 16",
            "dec r8",
            "jnz 2b",
            "vzeroupper",
            in("r12") prefetch.pace,
            in("r13") stride * size_of::<i32>(),
            inout("rcx") prefetch.next,
            inout("rdi") tiles.as_ptr() => _,
            inout("r11") row_offsets.as_ptr() => _,
            inout("r8") row_offsets.len() => _,
            inout("r9") panel.as_ptr() => _,
            inout("r10") panel.as_ptr_range().end => _,
            inout("rax") offsets => _,
            inout("rdx") out.as_mut_ptr() => _,
            out("rsi") _,
            clobber_abi("sysv64"),
            options(nostack),
        );
    }
}
