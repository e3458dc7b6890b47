//! Filters by what characters a text is made of.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tamis_core::{Build, Config, Operator};
use tamis_ops::filter::{KeepRule, Stat};

use super::ratio;
use super::repeats::Repeats;
use super::step::{Measure, Rank, filter};
use crate::letters::Classes;

fn share(is_counted: impl Fn(&Classes, char) -> bool + Send + Sync + 'static) -> Measure {
    let measure = move |text: &str| {
        let classes = Classes::get();
        ratio(text.chars().filter(|&c| is_counted(classes, c)).count(), text.chars().count())
    };
    Measure::Text(Rank::Characters, Box::new(measure))
}

/// Keeps texts by their share of letters and digits.
///
/// Statistic `alnum_ratio`. The letters and numbers of every script count.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct Alphanumeric {
    /// Measure `alpha_token_ratio`, letters per token of Pythia, instead. That needs the `datajuicer` extra.
    tokenization: bool,
    /// The lowest ratio to keep.
    min_ratio: f64,
    /// The highest ratio to keep.
    max_ratio: Option<f64>,
    #[serde(flatten)]
    rule: KeepRule,
}

impl Default for Alphanumeric {
    fn default() -> Self {
        Self { tokenization: false, min_ratio: 0.25, max_ratio: None, rule: KeepRule::default() }
    }
}

impl Config for Alphanumeric {
    fn build(self, build: &mut Build) -> Box<dyn Operator> {
        let stat = Stat::new("alnum_ratio", "ratio", self.min_ratio, self.max_ratio, build);
        filter(share(Classes::is_alphanumeric), stat, self.rule, build)
    }

    fn needs_juicer(&self) -> Option<String> {
        self.tokenization.then(|| "`tokenization: true` counts the tokens of Pythia".to_owned())
    }
}

/// Keeps texts by their share of special characters.
///
/// Statistic `special_char_ratio`. Spaces, digits, punctuation, emoji and Data-Juicer's list of other signs count.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct SpecialCharacters {
    /// The lowest ratio to keep.
    min_ratio: f64,
    /// The highest ratio to keep.
    max_ratio: f64,
    #[serde(flatten)]
    rule: KeepRule,
}

impl Default for SpecialCharacters {
    fn default() -> Self {
        Self { min_ratio: 0.0, max_ratio: 0.25, rule: KeepRule::default() }
    }
}

impl Config for SpecialCharacters {
    fn build(self, build: &mut Build) -> Box<dyn Operator> {
        let stat = Stat::new("special_char_ratio", "ratio", self.min_ratio, Some(self.max_ratio), build);
        filter(share(Classes::is_special), stat, self.rule, build)
    }
}

/// Keeps texts by how much they repeat runs of characters.
///
/// Statistic `char_rep_ratio`: the share of all runs that the commonest repeated ones have. As many are taken as the
/// square root of the number of different runs.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct CharacterRepetition {
    /// The characters in a run.
    rep_len: usize,
    /// The lowest ratio to keep.
    min_ratio: f64,
    /// The highest ratio to keep.
    max_ratio: f64,
    #[serde(flatten)]
    rule: KeepRule,
}

impl Default for CharacterRepetition {
    fn default() -> Self {
        Self { rep_len: 10, min_ratio: 0.0, max_ratio: 0.5, rule: KeepRule::default() }
    }
}

impl Config for CharacterRepetition {
    fn build(self, build: &mut Build) -> Box<dyn Operator> {
        build.require(self.rep_len > 0, "rep_len", "at least 1");
        let stat = Stat::new("char_rep_ratio", "ratio", self.min_ratio, Some(self.max_ratio), build);
        let measure = move |text: &str| {
            let mut symbols = Vec::with_capacity(text.chars().count());
            symbols.extend(text.chars().map(u64::from));
            let Repeats { total, distinct, mut counts } = Repeats::of(symbols, self.rep_len);
            if distinct.isqrt() < counts.len() {
                counts.select_nth_unstable_by(distinct.isqrt(), |a, b| b.cmp(a));
            }
            ratio(counts.iter().take(distinct.isqrt()).sum(), total)
        };
        filter(Measure::Text(Rank::Repetition, Box::new(measure)), stat, self.rule, build)
    }
}
