//! The page's questions, and their answers.

use rayon::prelude::*;
use serde::Deserialize;
use serde_json::{Value as Json, json};
use tamis_core::{Error, Result};
use tamis_plan::recording::card::{Fate, Medium};

use crate::Index;
use crate::judge::Thresholds;

const MOST_ROWS: usize = 200;
const MOST_CUTS: usize = 2000;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Query {
    /// By default the run's.
    thresholds: Option<Thresholds>,
    /// Whether to list only rows that have passed the safety filters.
    only_safe: bool,
    limit: usize,
    /// The rows beside its threshold `end`, or the one to sort by.
    statistic: Option<usize>,
    end: usize,
    descending: bool,
    fate: Fate,
    stage: Option<u32>,
    search: String,
    offset: usize,
    row: usize,
}

/// A value, its row, and which of the row's media has it.
type Ranked = (f64, usize, usize);

/// The `count` lowest, in order.
fn lowest(all: impl Iterator<Item = Ranked>, count: usize) -> Vec<Ranked> {
    let order = |a: &Ranked, b: &Ranked| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1));
    let (mut best, mut bar) = (Vec::new(), None);
    for ranked in all {
        if bar.is_none_or(|bar| order(&ranked, &bar).is_lt()) {
            best.push(ranked);
        }
        if best.len() > count.saturating_mul(2).saturating_add(64) {
            bar = Some(*best.select_nth_unstable_by(count, order).1);
            best.truncate(count);
        }
    }
    best.sort_unstable_by(order);
    best.truncate(count);
    best
}

impl Index {
    /// `question` is `counts`, `near`, `rows`, `row` or `timeline`.
    pub fn answer(&mut self, question: &str, query: &str) -> Result<Json> {
        let mut query: Query = serde_json::from_str(query).map_err(Error::usage)?;
        let thresholds = query.thresholds.take().unwrap_or_else(|| self.own_thresholds());
        let count = self.columns.len();
        if thresholds.len() != count || query.statistic.is_some_and(|it| it >= count) || query.end > 1 {
            return Err(Error::usage("this run has other statistics").hint("load the page again"));
        }
        query.limit = query.limit.min(MOST_ROWS);
        self.judge(thresholds);
        match (question, query.statistic) {
            ("counts", _) => Ok(self.counts()),
            ("near", Some(statistic)) => self.near(statistic, &query),
            ("rows", _) => self.rows(&query),
            ("row", _) if query.row < self.ends.len() => Ok(self.shown([(0.0, query.row, 0)])?.remove(0)),
            ("timeline", _) => Ok(self.timeline(query.row)),
            _ => Err(Error::usage("there is no such question")),
        }
    }

    fn counts(&self) -> Json {
        let mut stages = vec![[0_u64; 4]; self.layout.stages.len()];
        self.judgement.ends.iter().for_each(|&(fate, stage)| stages[stage as usize][fate as usize] += 1);
        let histograms: Vec<_> = (0..self.columns.len()).into_par_iter().map(|it| self.histogram(it)).collect();
        json!({"stages": stages, "histograms": histograms})
    }

    fn shown(&self, rows: impl IntoIterator<Item = Ranked>) -> Result<Vec<Json>> {
        let is_safe = self.safety();
        let each = |(_, row, place): Ranked| {
            let (fate, stage) = self.judgement.ends[row];
            let faces = self.with_faces(row..row + 1, |words, media| {
                let media: Vec<Medium> = postcard::from_bytes(media).unwrap_or_default();
                let medium = |it: &Medium| json!({"is_video": it.is_video, "path": it.path.as_ref().map(|it| it.to_string_lossy())});
                let cut = self.cuts.binary_search_by_key(&row, |cut| cut.0).ok().map(|cut| self.cuts[cut].2);
                json!({
                    "id": row,
                    "fate": fate,
                    "stage": stage,
                    "is_as_run": self.ends[row] == (fate, stage),
                    "is_safe": is_safe(row),
                    "words": words,
                    "media": media.iter().map(medium).collect::<Vec<_>>(),
                    "medium": place.min(media.len().saturating_sub(1)),
                    "seconds": cut,
                    "scores": self.columns.iter().map(|column| column.of(row)).collect::<Vec<_>>(),
                })
            });
            Ok(faces?.remove(0))
        };
        rows.into_iter().map(each).collect()
    }

    /// The rows nearest to a threshold on either side. One that is on it lies on the side that it counts for.
    fn near(&self, statistic: usize, query: &Query) -> Result<Json> {
        let (column, end, is_safe) = (&self.columns[statistic], query.end, self.safety());
        let none = if end == 0 { f64::NEG_INFINITY } else { f64::INFINITY };
        let threshold = self.judgement.thresholds[statistic][end].unwrap_or(none);
        let bounds = &self.layout.statistics[statistic].bounds;
        let takes_equal = (bounds.closed[end] != bounds.reversed) == (end == 0);
        let side = |is_above: bool| {
            let rows = (0..self.ends.len()).filter(|&row| !query.only_safe || is_safe(row));
            let values =
                rows.flat_map(|row| (0..).zip(column.of(row).unwrap_or_default()).map(move |(at, it)| (*it, row, at)));
            let values = values.filter(|it| (it.0 > threshold || it.0 == threshold && takes_equal) == is_above);
            self.shown(lowest(values.map(|(it, row, at)| (if is_above { it } else { -it }, row, at)), query.limit))
        };
        let (below, above) = rayon::join(|| side(false), || side(true));
        Ok(json!({"below": below?, "above": above?}))
    }

    fn rows(&mut self, query: &Query) -> Result<Json> {
        let matches = (!query.search.is_empty()).then(|| self.matches(&query.search).map(<[_]>::to_vec)).transpose()?;
        let is_safe = self.safety();
        let is_wanted = |&row: &usize| {
            let (fate, stage) = self.judgement.ends[row];
            fate == query.fate
                && query.stage.is_none_or(|it| it == stage)
                && matches.as_ref().is_none_or(|matches| matches[row])
                && (!query.only_safe || is_safe(row))
        };
        let rows: Vec<_> = (0..self.ends.len()).filter(is_wanted).collect();
        let sign = if query.descending { -1.0 } else { 1.0 };
        let rank = |&row: &usize| {
            let value = query.statistic.map_or(Some(&0.0), |it| self.columns[it].of(row)?.first());
            (value.map_or(f64::INFINITY, |value| value * sign), row, 0)
        };
        let page = lowest(rows.iter().map(rank), query.offset.saturating_add(query.limit));
        Ok(json!({"total": rows.len(), "rows": self.shown(page.into_iter().skip(query.offset))?}))
    }

    /// The clips that were cut from the same video as `row`; of very many, those around it.
    fn timeline(&self, row: usize) -> Json {
        let Some(own) = self.cuts.iter().find(|cut| cut.0 == row) else { return json!([]) };
        let mut cuts: Vec<_> = self.cuts.iter().filter(|cut| cut.1 == own.1).collect();
        cuts.sort_by(|a, b| a.2[0].total_cmp(&b.2[0]));
        let first = cuts.iter().position(|cut| cut.0 == row).unwrap_or(0).saturating_sub(MOST_CUTS / 2);
        let cut = |&(row, _, seconds): &(usize, u64, [f32; 2])| json!({"id": row, "seconds": seconds, "fate": self.judgement.ends[row].0});
        cuts.into_iter().skip(first).take(MOST_CUTS).map(cut).collect()
    }
}
