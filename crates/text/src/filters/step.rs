//! What the text filters share: write one statistic, then test it against a range.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use tamis_core::{Build, Context, Operator, Outcome, Result, Row, STATS, Traits, Value};
use tamis_ops::Layout;
use tamis_ops::filter::{KeepRule, Stat};

use super::split::{Split, Words};
use crate::column;
use crate::words::{ChineseWatch, UNSEGMENTED, is_mostly_chinese};

/// Places among neighbouring filters. All come before those that open media.
#[derive(Clone, Copy)]
pub enum Rank {
    Length,
    Characters,
    Words,
    Repetition,
}

pub enum Measure {
    Text(Rank, Box<dyn Fn(&str) -> f64 + Send + Sync>),
    Words(Split, Box<dyn Fn(&Words) -> f64 + Send + Sync>),
}

struct Test {
    measure: Measure,
    stat: Stat,
    rule: KeepRule,
    text_key: String,
    keeps_all: bool,
    /// Whether a value that a row has already is right: it came with the input, or from a filter that measures ahead.
    /// One from an earlier step was for another text or other parameters.
    reuses: bool,
    is_measured_ahead: AtomicBool,
}

struct Filter {
    test: Arc<Test>,
    /// The filters that follow and take the same words. It measures for them, so that words are split once.
    ahead: Vec<Arc<Test>>,
    watch: ChineseWatch,
    version: u128,
}

pub fn whole(name: &str, bound: &str, min: i64, max: Option<i64>, build: &mut Build) -> Stat {
    Stat { whole: true, ..Stat::new(name, bound, min as f64, max.map(|max| max as f64), build) }
}

pub fn filter(measure: Measure, stat: Stat, rule: KeepRule, build: &mut Build) -> Box<dyn Operator> {
    versioned(0, measure, stat, rule, build)
}

/// For a filter that depends on more than its parameters.
pub fn versioned(version: u128, measure: Measure, stat: Stat, rule: KeepRule, build: &mut Build) -> Box<dyn Operator> {
    let layout = Layout::of(build.shared);
    let reuses = layout.lock().stats.insert(stat.name.clone());
    layout.lock().row_stats.insert(stat.name.clone(), stat.whole);
    let (text_key, keeps_all) = (build.settings.text_key.clone(), build.settings.keep_all);
    let test = Test { measure, stat, rule, text_key, keeps_all, reuses, is_measured_ahead: false.into() };
    Box::new(Filter { test: Arc::new(test), ahead: Vec::new(), watch: ChineseWatch::default(), version })
}

impl Test {
    fn present(&self, row: &Row) -> Option<f64> {
        row.value.at(&[STATS, &self.stat.name])?.as_f64().filter(|value| value.is_finite())
    }

    fn write(&self, value: f64, row: &mut Row) -> Result<f64> {
        let written = if self.stat.whole { Value::Int(value as i64) } else { value.into() };
        row.object(STATS)?.insert(self.stat.name.as_str(), written);
        Ok(value)
    }

    fn fault(&self, value: f64) -> Option<String> {
        self.stat.fault(value, &self.rule).filter(|_| !self.keeps_all)
    }

    fn words(&self) -> Option<(Split, &str)> {
        if let Measure::Words(split, _) = self.measure { Some((split, &self.text_key)) } else { None }
    }
}

impl Filter {
    fn measure(&self, text: &str, row: &mut Row, cx: &Context) -> Result<f64> {
        let (split, measure) = match &self.test.measure {
            Measure::Text(_, measure) => return self.test.write(measure(text), row),
            Measure::Words(split, measure) => (*split, measure),
        };
        if split == Split::AtSpaces {
            let is_chinese = is_mostly_chinese(text);
            cx.count(UNSEGMENTED, is_chinese.into());
            self.watch.count(is_chinese)?;
        }
        let words = Words::new(text, split);
        let value = self.test.write(measure(&words), row)?;
        let mut last = (&self.test, value);
        for test in &self.ahead {
            let (Measure::Words(_, measure), None) = (&test.measure, last.0.fault(last.1)) else { break };
            let present = test.present(row).filter(|_| test.reuses);
            last = (test, present.map_or_else(|| test.write(measure(&words), row), Ok)?);
        }
        Ok(value)
    }
}

impl Operator for Filter {
    fn traits(&self) -> Traits {
        let rank = if let Measure::Text(rank, _) = self.test.measure { rank } else { Rank::Words };
        Traits {
            bounds: vec![self.test.stat.bounds(&self.test.rule)],
            filter_rank: Some(rank as u8),
            note: (self.test.words().is_some_and(|it| it.0 == Split::Chinese)).then(|| "words by jieba".to_owned()),
            ..Traits::default()
        }
    }

    fn version(&self) -> Result<u128> {
        Ok(self.version)
    }

    fn as_any(&self) -> Option<&dyn Any> {
        Some(self)
    }

    fn precedes(&mut self, following: &[&dyn Operator]) {
        self.ahead.clear();
        let Some(words) = self.test.words() else { return };
        let mut names = vec![&self.test.stat.name];
        for next in following.iter().map_while(|next| next.as_any()?.downcast_ref::<Self>()).map(|next| &next.test) {
            if names.contains(&&next.stat.name) {
                break;
            }
            names.push(&next.stat.name);
            if next.words() == Some(words) {
                self.ahead.push(next.clone());
            }
        }
        // One that may reuse the input's statistic may measure nothing, and the others cannot rely on it.
        let is_relied_on = !self.test.reuses && !self.test.is_measured_ahead.load(Relaxed);
        self.ahead.iter().filter(|_| is_relied_on).for_each(|test| test.is_measured_ahead.store(true, Relaxed));
    }

    fn process(&self, row: &mut Row, cx: &Context) -> Result<Outcome> {
        let test = &self.test;
        let present = (test.reuses || test.is_measured_ahead.load(Relaxed)).then(|| test.present(row)).flatten();
        let value = match present {
            Some(value) => value,
            None => match column::text(row, &test.text_key)? {
                Some(text) => self.measure(&text, row, cx)?,
                None => {
                    row.object(STATS)?.insert(test.stat.name.as_str(), Value::Null);
                    return Ok(column::without_text(&test.text_key, test.keeps_all));
                }
            },
        };
        Ok(test.fault(value).map_or(Outcome::Keep, |fault| Outcome::Drop(fault.into())))
    }

    fn close(&mut self, _: &Context) -> Result<()> {
        self.watch.close()
    }
}
