//! Filters by how many of a text's words are on a list.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tamis_core::{Build, Config, Operator, key_of};
use tamis_ops::filter::{KeepRule, Stat};

use super::lists::Lists;
use super::ratio;
use super::split::{Language, Words};
use super::step::{Measure, versioned};

const LARGEST_GROUP: usize = 100;

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default)]
struct Matching {
    #[serde(flatten)]
    language: Language,
    /// Also look up, and count, groups of neighbouring words.
    use_words_aug: bool,
    /// The numbers of words in those groups.
    words_aug_group_sizes: Vec<usize>,
    /// What stands between the words of a group.
    words_aug_join_char: String,
}

impl Default for Matching {
    fn default() -> Self {
        let (language, words_aug_join_char) = (Language::default(), String::new());
        Self { language, use_words_aug: false, words_aug_group_sizes: vec![2], words_aug_join_char }
    }
}

impl Matching {
    fn filter(self, lists: Lists, stat: Stat, rule: KeepRule, build: &mut Build) -> Box<dyn Operator> {
        let sizes = if self.use_words_aug { self.words_aug_group_sizes } else { Vec::new() };
        let are_sound = sizes.iter().all(|size| (1..=LARGEST_GROUP).contains(size));
        build.require(are_sound, "words_aug_group_sizes", format!("numbers from 1 to {LARGEST_GROUP}"));
        let list = lists.read(&self.language.lang).map_err(|error| build.refuse(&lists.parameter(), error));
        let list = list.unwrap_or_default();
        let (version, list) = (key_of(&list), foldhash::HashSet::from_iter(list));
        let measure = move |words: &Words| {
            let words: Vec<_> = words.lowered().iter().collect();
            let (mut listed, mut all) = (words.iter().filter(|word| list.contains(**word)).count(), words.len());
            let mut joined = String::new();
            for group in sizes.iter().flat_map(|&size| words.windows(size)) {
                group[0].clone_into(&mut joined);
                group[1..].iter().for_each(|word| joined.extend([&*self.words_aug_join_char, word]));
                (listed, all) = (listed + usize::from(list.contains(&joined)), all + 1);
            }
            ratio(listed, all)
        };
        versioned(version, Measure::Words(self.language.split(), Box::new(measure)), stat, rule, build)
    }
}

/// Keeps texts by their share of flagged words.
///
/// Statistic `flagged_words_ratio`. Words are looked up in lower case; `lang: all` takes the lists of all languages.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct FlaggedWords {
    #[serde(flatten)]
    matching: Matching,
    /// A folder of JSON files with `flagged_words` in their names, each a map from `lang` to a list of words. By default
    /// Data-Juicer's cache of assets.
    flagged_words_dir: Option<PathBuf>,
    /// The lowest ratio to keep.
    min_ratio: f64,
    /// The highest ratio to keep.
    max_ratio: f64,
    #[serde(flatten)]
    rule: KeepRule,
}

impl Default for FlaggedWords {
    fn default() -> Self {
        Self {
            matching: Matching::default(),
            flagged_words_dir: None,
            min_ratio: 0.0,
            max_ratio: 0.045,
            rule: KeepRule::default(),
        }
    }
}

impl Config for FlaggedWords {
    fn build(self, build: &mut Build) -> Box<dyn Operator> {
        let stat = Stat::new("flagged_words_ratio", "ratio", self.min_ratio, Some(self.max_ratio), build);
        self.matching.filter(Lists::new("flagged_words", &self.flagged_words_dir), stat, self.rule, build)
    }

    fn needs_juicer(&self) -> Option<String> {
        self.matching
            .language
            .needs_juicer()
            .or_else(|| Lists::new("flagged_words", &self.flagged_words_dir).needs_juicer())
    }
}

/// Keeps texts by their share of stop words, of which prose has many.
///
/// Statistic `stopwords_ratio`. Words are looked up in lower case; `lang: all` takes the lists of all languages.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct Stopwords {
    #[serde(flatten)]
    matching: Matching,
    /// A folder of JSON files with `stopwords` in their names, each a map from `lang` to a list of words. By default
    /// Data-Juicer's cache of assets.
    stopwords_dir: Option<PathBuf>,
    /// The lowest ratio to keep.
    min_ratio: f64,
    /// The highest ratio to keep.
    max_ratio: f64,
    #[serde(flatten)]
    rule: KeepRule,
}

impl Default for Stopwords {
    fn default() -> Self {
        Self {
            matching: Matching::default(),
            stopwords_dir: None,
            min_ratio: 0.3,
            max_ratio: 1.0,
            rule: KeepRule::default(),
        }
    }
}

impl Config for Stopwords {
    fn build(self, build: &mut Build) -> Box<dyn Operator> {
        let stat = Stat::new("stopwords_ratio", "ratio", self.min_ratio, Some(self.max_ratio), build);
        self.matching.filter(Lists::new("stopwords", &self.stopwords_dir), stat, self.rule, build)
    }

    fn needs_juicer(&self) -> Option<String> {
        self.matching.language.needs_juicer().or_else(|| Lists::new("stopwords", &self.stopwords_dir).needs_juicer())
    }
}
