//! A range of aspect ratios, each given as `16/9`, `16:9` or `1.5`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tamis_core::Build;

/// A width and a height, as whole numbers where they can be, so that sizes follow from them exactly.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ratio(pub f64, pub f64);

impl Ratio {
    fn parse(text: &str) -> Option<Self> {
        let (width, height) = text.split_once(['/', ':']).unwrap_or((text, "1"));
        let (width, height): (f64, f64) = (width.trim().parse().ok()?, height.trim().parse().ok()?);
        let is_whole = |scale: &f64| [width, height].iter().all(|side| (side * scale).round() / scale == *side);
        let whole = (0..10).map(|digits| 10f64.powi(digits)).find(is_whole);
        let ratio = whole.map_or(Self(width, height), |it| Self((width * it).round(), (height * it).round()));
        (width >= 0.0 && height > 0.0 && ratio.value().is_finite()).then_some(ratio)
    }

    pub fn value(self) -> f64 {
        self.0 / self.1
    }
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct RatioRange {
    /// The lowest ratio of width to height, such as `9/16`, `"9:16"` or `0.5`.
    min_ratio: String,
    /// The highest ratio of width to height.
    max_ratio: String,
}

impl Default for RatioRange {
    fn default() -> Self {
        Self { min_ratio: "9/21".to_owned(), max_ratio: "21/9".to_owned() }
    }
}

impl RatioRange {
    pub fn build(&self, build: &mut Build) -> [Ratio; 2] {
        [("min_ratio", &self.min_ratio, 0.0), ("max_ratio", &self.max_ratio, f64::MAX)].map(|(key, text, open)| {
            let ratio = Ratio::parse(text);
            build.require(ratio.is_some(), key, format!("a ratio such as `16/9` or `1.5`, not `{text}`"));
            ratio.unwrap_or(Ratio(open, 1.0))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Ratio;

    #[test]
    fn ratios_are_read_exactly_or_refused() {
        for (text, ratio) in [("16:9", Ratio(16.0, 9.0)), ("1.1", Ratio(11.0, 10.0)), ("2.39 / 1", Ratio(239.0, 100.0))]
        {
            assert_eq!(Ratio::parse(text), Some(ratio));
        }
        for text in ["", "/", "1/0", "-1", "1/-2", "nan", "inf", "1/nan", "1/2/3", "wide"] {
            assert_eq!(Ratio::parse(text), None, "{text}");
        }
    }
}
