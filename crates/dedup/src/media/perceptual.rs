//! Hashes of what a picture looks like, with the bits that the `imagededup` package gives.

use std::f64::consts::PI;
use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tamis_core::Image;
use tamis_models::{Filter, resize};

/// Of the picture whose frequencies are taken.
pub const SIDE: usize = 32;

#[derive(Clone, Copy, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Method {
    #[default]
    Phash,
    Dhash,
    Whash,
    Ahash,
}

pub fn grey(image: &Image) -> Vec<u8> {
    let weigh = |[r, g, b]: [u32; 3]| ((19595 * r + 38470 * g + 7471 * b + 0x8000) >> 16) as u8;
    image.rgb.as_chunks().0.iter().map(|pixel| weigh(pixel.map(u32::from))).collect()
}

/// The lowest eight by eight terms of the cosine transform of a square of [`SIDE`].
pub fn frequencies(grey: &[u8]) -> [f64; 64] {
    static WAVES: LazyLock<[[f64; SIDE]; 8]> = LazyLock::new(|| {
        std::array::from_fn(|k| std::array::from_fn(|n| (PI * (k * (2 * n + 1)) as f64 / (2 * SIDE) as f64).cos()))
    });
    let along = |wave: &[f64; SIDE]| -> Vec<f64> {
        grey.chunks(SIDE).map(|row| row.iter().zip(wave).map(|(&it, weight)| f64::from(it) * weight).sum()).collect()
    };
    let rows = WAVES.each_ref().map(along);
    let term = |at: usize| rows[at % 8].iter().zip(WAVES[at / 8]).map(|(it, weight)| it * weight).sum::<f64>();
    // Without rounding, the bits of a plain or symmetric picture would come from errors in the last digit.
    std::array::from_fn(|at| (term(at) * 1e6).round() / 1e6)
}

fn median(values: &[f64]) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[(sorted.len() - 1) / 2].midpoint(sorted[sorted.len() / 2])
}

pub fn bits(flags: impl Iterator<Item = bool>) -> u64 {
    flags.fold(0, |bits, flag| bits << 1 | u64::from(flag))
}

impl Method {
    pub fn hash(self, image: &Image) -> u64 {
        let small = |width, height| grey(&resize(image, width, height, Filter::Lanczos));
        let from = |level: f64, values: &[f64]| bits(values.iter().map(|&value| value >= level));
        match self {
            Self::Phash => {
                let terms = frequencies(&small(SIDE, SIDE));
                from(median(&terms[1..]), &terms)
            }
            Self::Dhash => bits(small(9, 8).chunks(9).flat_map(|row| row.windows(2)).map(|pair| pair[1] > pair[0])),
            Self::Whash => {
                // Five levels of Haar's wavelet leave the sums of blocks.
                let mut sums = [0.0; 64];
                for (at, value) in small(256, 256).into_iter().enumerate() {
                    sums[at / 256 / 32 * 8 + at % 256 / 32] += f64::from(value);
                }
                from(median(&sums), &sums)
            }
            Self::Ahash => {
                let values: Vec<_> = small(8, 8).into_iter().map(f64::from).collect();
                from(values.iter().sum::<f64>() / 64.0, &values)
            }
        }
    }
}
