//! Maps HDR to the ordinary pictures that models were trained on, after ITU-R BT.2100 and BT.2408.

use std::sync::LazyLock;

use ffmpeg_next::color::TransferCharacteristic;

/// The brightness of a white page in HDR video, in cd/m².
const REFERENCE_WHITE: f32 = 203.0;
/// Light up to this part of white is left as it is; the rest is squeezed into what remains.
const KNEE: f32 = 0.6;
const STEPS: usize = 4096;
const BT2020_TO_BT709: [[f32; 3]; 3] =
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]];

#[derive(Clone, Copy, PartialEq)]
pub enum Transfer {
    Pq,
    Hlg,
}

fn table<T>(value: impl Fn(f32) -> T) -> Vec<T> {
    (0..STEPS).map(|step| value(step as f32 / (STEPS - 1) as f32)).collect()
}

/// Light for each signal level, with reference white at 1.
static PQ: LazyLock<Vec<f32>> = LazyLock::new(|| {
    table(|signal| {
        let power = signal.powf(1.0 / 78.84375);
        ((power - 0.8359375).max(0.0) / (18.851562 - 18.6875 * power)).powf(1.0 / 0.15930176) * 10_000.0
            / REFERENCE_WHITE
    })
});

/// The same on a display of 1000 cd/m², with its gamma of 1.2 applied to each channel.
static HLG: LazyLock<Vec<f32>> = LazyLock::new(|| {
    table(|signal| {
        let high = (((signal - 0.5599107) / 0.17883277).exp() + 0.28466892) / 12.0;
        (if signal <= 0.5 { signal * signal / 3.0 } else { high }).powf(1.2) * 1000.0 / REFERENCE_WHITE
    })
});

/// The 8-bit level for the square root of the light, which spaces the steps evenly to the eye.
static LEVELS: LazyLock<Vec<u8>> = LazyLock::new(|| table(|root| (255.0 * root.powf(2.0 / 2.4)).round() as u8));

impl Transfer {
    pub fn of(tag: TransferCharacteristic) -> Option<Self> {
        match tag {
            TransferCharacteristic::SMPTE2084 => Some(Self::Pq),
            TransferCharacteristic::ARIB_STD_B67 => Some(Self::Hlg),
            _ => None,
        }
    }

    /// From 16-bit little-endian RGB signals to 8-bit BT.709.
    pub fn tone_map(self, deep: &[u8], wide_gamut: bool) -> Vec<u8> {
        let (light, levels) = (if self == Self::Pq { &*PQ } else { &*HLG }, &*LEVELS);
        let map = |pixel: &[u8; 6]| {
            let mut rgb = [0, 2, 4].map(|at| light[usize::from(u16::from_le_bytes([pixel[at], pixel[at + 1]]) >> 4)]);
            if wide_gamut {
                rgb = BT2020_TO_BT709.map(|row| (row[0] * rgb[0] + row[1] * rgb[1] + row[2] * rgb[2]).max(0.0));
            }
            let peak = rgb[0].max(rgb[1]).max(rgb[2]).max(KNEE);
            let over = (peak - KNEE) / (1.0 - KNEE);
            let gain = (KNEE + (1.0 - KNEE) * over / (1.0 + over)) / peak;
            rgb.map(|value| levels[((value * gain).sqrt() * (STEPS - 1) as f32 + 0.5) as usize % STEPS])
        };
        deep.as_chunks().0.iter().map(map).collect::<Vec<_>>().into_flattened()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn grey(transfer: Transfer, signal: f32) -> u8 {
        transfer.tone_map(&((signal * 65535.0) as u16).to_le_bytes().repeat(3), true)[1]
    }

    #[test]
    fn both_curves_agree_on_the_reference_levels() {
        // BT.2408 puts 18% grey at 38% of either signal, and white at 58% PQ and 75% HLG.
        assert!(grey(Transfer::Pq, 0.38).abs_diff(108) <= 2 && grey(Transfer::Hlg, 0.38).abs_diff(108) <= 2);
        assert!(grey(Transfer::Pq, 0.58).abs_diff(232) <= 1 && grey(Transfer::Hlg, 0.75).abs_diff(232) <= 1);
        assert_eq!((grey(Transfer::Pq, 0.0), grey(Transfer::Pq, 1.0)), (0, 255));
    }
}
