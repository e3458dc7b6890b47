//! Filters by how many words a text has, and how they repeat.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tamis_core::{Build, Config, Operator};
use tamis_ops::filter::{KeepRule, Stat};
use xxhash_rust::xxh3::xxh3_64;

use super::ratio;
use super::repeats::Repeats;
use super::split::{Language, Words};
use super::step::{Measure, filter, whole};

/// Keeps texts by their number of words.
///
/// Statistic `num_words`. What has only special characters, such as a number, is no word.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct WordsNum {
    #[serde(flatten)]
    language: Language,
    /// The fewest words to keep.
    min_num: i64,
    /// The most words to keep.
    max_num: Option<i64>,
    #[serde(flatten)]
    rule: KeepRule,
}

impl Default for WordsNum {
    fn default() -> Self {
        Self { language: Language::default(), min_num: 10, max_num: None, rule: KeepRule::default() }
    }
}

impl Config for WordsNum {
    fn build(self, build: &mut Build) -> Box<dyn Operator> {
        let stat = whole("num_words", "num", self.min_num, self.max_num, build);
        filter(Measure::Words(self.language.split(), Box::new(|words| words.count() as f64)), stat, self.rule, build)
    }

    fn needs_juicer(&self) -> Option<String> {
        self.language.needs_juicer()
    }
}

/// Keeps texts by how much they repeat runs of words.
///
/// Statistic `word_rep_ratio`: the share of all runs, in lower case, that occur more than once.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct WordRepetition {
    #[serde(flatten)]
    language: Language,
    /// The words in a run.
    rep_len: usize,
    /// The lowest ratio to keep.
    min_ratio: f64,
    /// The highest ratio to keep.
    max_ratio: f64,
    #[serde(flatten)]
    rule: KeepRule,
}

impl Default for WordRepetition {
    fn default() -> Self {
        Self { language: Language::default(), rep_len: 10, min_ratio: 0.0, max_ratio: 0.5, rule: KeepRule::default() }
    }
}

impl Config for WordRepetition {
    fn build(self, build: &mut Build) -> Box<dyn Operator> {
        build.require(self.rep_len > 0, "rep_len", "at least 1");
        let stat = Stat::new("word_rep_ratio", "ratio", self.min_ratio, Some(self.max_ratio), build);
        let measure = move |words: &Words| {
            let symbols = words.lowered().iter().map(|word| xxh3_64(word.as_bytes()));
            let repeats = Repeats::of(symbols.collect(), self.rep_len);
            ratio(repeats.counts.iter().sum(), repeats.total)
        };
        filter(Measure::Words(self.language.split(), Box::new(measure)), stat, self.rule, build)
    }

    fn needs_juicer(&self) -> Option<String> {
        self.language.needs_juicer()
    }
}
