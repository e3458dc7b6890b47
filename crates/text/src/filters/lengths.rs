//! Filters by the length of a text and of its lines.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tamis_core::{Build, Config, Operator};
use tamis_ops::filter::{KeepRule, Stat};

use super::ratio;
use super::step::{Measure, Rank, filter, whole};
use crate::letters::has_byte;

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default)]
struct Lengths {
    /// The least to keep, in characters.
    min_len: i64,
    /// The most to keep, in characters.
    max_len: Option<i64>,
    #[serde(flatten)]
    rule: KeepRule,
}

impl Default for Lengths {
    fn default() -> Self {
        Self { min_len: 10, max_len: None, rule: KeepRule::default() }
    }
}

impl Lengths {
    fn filter(self, name: &str, measure: fn(&str) -> usize, build: &mut Build) -> Box<dyn Operator> {
        let stat = whole(name, "len", self.min_len, self.max_len, build);
        filter(Measure::Text(Rank::Length, Box::new(move |text| measure(text) as f64)), stat, self.rule, build)
    }
}

/// Keeps texts by their length.
///
/// Statistic `text_len`: the number of code points.
#[derive(Default, Deserialize, Serialize, JsonSchema)]
pub struct TextLength {
    #[serde(flatten)]
    lengths: Lengths,
}

impl Config for TextLength {
    fn build(self, build: &mut Build) -> Box<dyn Operator> {
        self.lengths.filter("text_len", |text| text.chars().count(), build)
    }
}

/// Keeps texts by their longest line.
///
/// Statistic `max_line_length`. Lines end where Python's `splitlines` ends them.
#[derive(Default, Deserialize, Serialize, JsonSchema)]
pub struct MaximumLineLength {
    #[serde(flatten)]
    lengths: Lengths,
}

impl Config for MaximumLineLength {
    fn build(self, build: &mut Build) -> Box<dyn Operator> {
        self.lengths.filter(
            "max_line_length",
            |text| lines(text).map(|it| it.chars().count()).max().unwrap_or(0),
            build,
        )
    }
}

/// Keeps texts by the mean length of their lines.
///
/// Statistic `avg_line_length`: the text's length, line ends included, over its number of lines.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct AverageLineLength {
    /// The lowest mean to keep, in characters.
    min_len: f64,
    /// The highest mean to keep, in characters.
    max_len: Option<f64>,
    #[serde(flatten)]
    rule: KeepRule,
}

impl Default for AverageLineLength {
    fn default() -> Self {
        Self { min_len: 10.0, max_len: None, rule: KeepRule::default() }
    }
}

impl Config for AverageLineLength {
    fn build(self, build: &mut Build) -> Box<dyn Operator> {
        let stat = Stat::new("avg_line_length", "len", self.min_len, self.max_len, build);
        let measure = |text: &str| ratio(text.chars().count(), lines(text).count());
        filter(Measure::Text(Rank::Length, Box::new(measure)), stat, self.rule, build)
    }
}

/// Python's `splitlines`.
fn lines(text: &str) -> Box<dyn Iterator<Item = &str> + '_> {
    let is_other_end = |c| matches!(c, '\x0b'..='\r' | '\x1c'..='\x1e' | '\u{85}' | '\u{2028}' | '\u{2029}');
    if !has_byte(text, |byte| matches!(byte, 0x0b..=0x0d | 0x1c..=0x1e | 0x85 | 0xa8 | 0xa9)) {
        return Box::new(text.split_terminator('\n'));
    }
    let mut rest = text;
    Box::new(std::iter::from_fn(move || {
        let end = rest.find(|c| c == '\n' || is_other_end(c)).or((!rest.is_empty()).then_some(rest.len()))?;
        let (line, after) = rest.split_at(end);
        rest = after.strip_prefix("\r\n").or_else(|| after.strip_prefix(|_| true)).unwrap_or(after);
        Some(line)
    }))
}
