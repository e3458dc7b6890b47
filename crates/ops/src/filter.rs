//! What all filters share: write a statistic for each media file, then test it against a range.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tamis_core::{Bounds, Build, Context, Error, Operator, Outcome, Result, Row, STATS, Settings, Traits, Value};

use crate::Layout;
use crate::video::column;

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum AnyOrAll {
    Any,
    All,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct KeepRule {
    /// In a row with several media files, whether one or all of them must pass.
    any_or_all: AnyOrAll,
    /// Whether a value equal to the lower bound passes.
    min_closed_interval: bool,
    /// Whether a value equal to the upper bound passes.
    max_closed_interval: bool,
    /// Keep what lies outside the range.
    reversed_range: bool,
}

impl Default for KeepRule {
    fn default() -> Self {
        Self { any_or_all: AnyOrAll::Any, min_closed_interval: true, max_closed_interval: true, reversed_range: false }
    }
}

/// A statistic and the range that it must lie in.
pub struct Stat {
    pub name: String,
    pub min: f64,
    pub max: f64,
    pub whole: bool,
    /// Those that set `min` and `max`.
    pub parameters: [Option<String>; 2],
}

impl Stat {
    /// The bounds are the parameters `min_<bound>` and `max_<bound>`.
    pub fn new(name: &str, bound: &str, min: f64, max: Option<f64>, build: &mut Build) -> Self {
        let max = max.unwrap_or(f64::INFINITY);
        build.require(min <= max, &format!("min_{bound}"), format!("at most `max_{bound}`, which is {max}"));
        let parameters = ["min", "max"].map(|end| Some(format!("{end}_{bound}")));
        Self { name: name.to_owned(), min, max, whole: false, parameters }
    }

    /// As `new`, for whole numbers.
    pub fn whole(name: &str, bound: &str, min: u64, max: Option<u64>, build: &mut Build) -> Self {
        Self { whole: true, ..Self::new(name, bound, min as f64, max.map(|max| max as f64), build) }
    }

    pub fn bounds(&self, rule: &KeepRule) -> Bounds {
        Bounds {
            statistic: self.name.clone(),
            values: [self.min, self.max].map(|it| it.is_finite().then_some(it)),
            parameters: self.parameters.clone(),
            closed: [rule.min_closed_interval, rule.max_closed_interval],
            reversed: rule.reversed_range,
            needs_all: rule.any_or_all == AnyOrAll::All,
            whole: self.whole,
        }
    }

    /// Why `value` does not pass.
    pub fn fault(&self, value: f64, rule: &KeepRule) -> Option<String> {
        let on_bound = rule.min_closed_interval && value == self.min || rule.max_closed_interval && value == self.max;
        let (inside, outside) = (self.min < value && value < self.max, value < self.min || self.max < value);
        if on_bound || if rule.reversed_range { outside } else { inside } {
            return None;
        }
        let place = match (inside, outside) {
            (true, _) => format!("between {} and {}", self.min, self.max),
            (_, true) if value < self.min => format!("below {}", self.min),
            (_, true) => format!("above {}", self.max),
            _ => "on an open bound".to_owned(),
        };
        Some(format!("{} is {}, {place}", self.name, (value * 1e6).round() / 1e6))
    }
}

pub trait Measure: Send + Sync + 'static {
    /// Its place among neighbouring filters: the cheapest run first.
    const RANK: u8;

    /// The column whose files it measures.
    fn column(settings: &Settings) -> &str {
        &settings.video_key
    }

    fn note(&self) -> Option<String> {
        None
    }

    fn version(&self) -> Result<u128> {
        Ok(0)
    }

    fn open(&mut self, _cx: &Context) -> Result<()> {
        Ok(())
    }

    /// For each file of the row, a value for each of `stats`.
    fn measure(&self, row: &mut Row, stats: &[Stat], cx: &Context) -> Result<Vec<Vec<f64>>>;
}

struct Filter<M> {
    measure: M,
    stats: Vec<Stat>,
    rule: KeepRule,
    /// Statistics that came with the input are reused. One from an earlier step had other parameters, and is not.
    reuses: bool,
    column: String,
    keeps_all: bool,
}

pub fn filter<M: Measure>(measure: M, stats: Vec<Stat>, rule: KeepRule, build: &mut Build) -> Box<dyn Operator> {
    let layout = Layout::of(build.shared);
    let new = stats.iter().filter(|stat| layout.lock().stats.insert(stat.name.clone())).count();
    layout.lock().row_stats.extend(stats.iter().map(|stat| (stat.name.clone(), stat.whole)));
    let (column, keeps_all) = (M::column(&build.settings).to_owned(), build.settings.keep_all);
    Box::new(Filter { measure, reuses: new == stats.len(), stats, rule, column, keeps_all })
}

impl<M: Measure> Filter<M> {
    fn present(&self, row: &Row) -> Option<Vec<Vec<f64>>> {
        let known = row.get(STATS).filter(|_| self.reuses)?;
        let column = |stat: &Stat| known.as_map()?.get(&stat.name)?.items().iter().map(Value::as_f64).collect();
        let columns: Vec<Vec<f64>> = self.stats.iter().map(column).collect::<Option<_>>()?;
        let videos =
            (0..columns[0].len()).map(|video| columns.iter().map(|column| column.get(video).copied()).collect());
        let count = row.get(&self.column).map_or(0, |videos| column::items(&videos).len());
        videos.collect::<Option<Vec<_>>>().filter(|videos| count > 0 && videos.len() == count)
    }
}

impl<M: Measure> Operator for Filter<M> {
    fn traits(&self) -> Traits {
        let bounds = self.stats.iter().map(|stat| stat.bounds(&self.rule)).collect();
        Traits { heavy: true, bounds, filter_rank: Some(M::RANK), note: self.measure.note(), ..Traits::default() }
    }

    fn version(&self) -> Result<u128> {
        self.measure.version()
    }

    fn open(&mut self, cx: &Context) -> Result<()> {
        self.measure.open(cx)
    }

    fn process(&self, row: &mut Row, cx: &Context) -> Result<Outcome> {
        let videos = match self.present(row) {
            Some(videos) => {
                cx.count("statistics_reused_from_input", 1);
                videos
            }
            None => self.measure.measure(row, &self.stats, cx)?,
        };
        for (place, stat) in self.stats.iter().enumerate() {
            if videos.iter().any(|values| !values[place].is_finite()) {
                return Err(Error::row(format!("{} is not a number", stat.name)));
            }
            let value =
                |values: &Vec<f64>| if stat.whole { Value::Int(values[place] as i64) } else { values[place].into() };
            row.object(STATS)?.insert(stat.name.clone(), videos.iter().map(value).collect::<Value>());
        }
        let fault =
            |values: &Vec<f64>| self.stats.iter().zip(values).find_map(|(stat, &value)| stat.fault(value, &self.rule));
        let faults: Vec<_> = videos.iter().filter_map(fault).collect();
        let passes = faults.is_empty() || self.rule.any_or_all == AnyOrAll::Any && faults.len() < videos.len();
        Ok(if passes || self.keeps_all { Outcome::Keep } else { Outcome::Drop(faults.join("; ").into()) })
    }
}
