//! Leaves in the work folder what the viewer shows. What it cannot write is given up, and the run goes on.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant, SystemTime};
use std::{fs, io};

use parking_lot::Mutex;
use serde_json::{Value as Json, json};
use tamis_core::{Reject, Row, RowId, Settings, Status, Value, key_of};
use tamis_engine::{CARD, Card, Counts, Onlooker, StepSummary};

use super::FOLDER;
use super::card::{Entry, Fate, card, measured, statistics};
use super::card_files::{self, CardFiles, Position};
use super::examples::Examples;
use super::layout::{self, Layout};

const REPORT_EVERY: Duration = Duration::from_secs(1);

type ValuesByRow = HashMap<u64, Vec<f64>>;

#[derive(Default)]
struct State {
    files: Option<CardFiles>,
    /// By [`Fate`].
    cards: [u64; 3],
    /// Why there are no more.
    fault: Option<String>,
    /// `None` until the run has begun.
    reported: Option<Instant>,
    counts: Counts,
    done: f64,
}

pub struct Recorder {
    layout: Layout,
    about: Json,
    result_at: Option<usize>,
    is_spread: bool,
    folder: PathBuf,
    settings: Settings,
    began: SystemTime,
    /// What goes into each stage, and what comes out.
    examples: Vec<[Examples; 2]>,
    /// For each statistic that rows do not keep to the end, its values by the row that had them.
    earlier: Vec<Option<Mutex<ValuesByRow>>>,
    is_full: [AtomicBool; 3],
    state: Mutex<State>,
}

/// A lazy value that cannot be read unwinds. That is for the step that reads it to report.
fn attempt<T>(work: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(work)).ok()
}

/// Of the row's ancestor in that generation.
fn hash(id: &RowId, generation: usize) -> u64 {
    key_of(&(id.split.input, &id.split.name, id.ordinal, &id.lineage[..generation])) as u64
}

impl Recorder {
    /// `about` is for the page. Rows that come to the step `result_at` are kept. With `is_spread`, the recorder sees
    /// only the steps of a cluster's driver.
    pub fn new(
        layout: Layout,
        about: Json,
        result_at: Option<usize>,
        is_spread: bool,
        work: &Path,
        settings: Settings,
    ) -> Self {
        Self {
            examples: layout.stages.iter().map(|_| Default::default()).collect(),
            earlier: (0..layout.statistics.len()).map(|it| layout.loses(it).then(Mutex::default)).collect(),
            layout,
            about,
            result_at,
            is_spread,
            folder: work.join(FOLDER),
            settings,
            began: SystemTime::now(),
            is_full: Default::default(),
            state: Mutex::default(),
        }
    }

    /// The stage of a step that has a name.
    fn own_stage(&self, step: usize) -> Option<usize> {
        Some(self.layout.stage_of[step]).filter(|&stage| self.layout.stages[stage].place == Some(step))
    }

    fn card(&self, fate: Fate, stage: usize, reason: &str, row: &Row) -> Option<Card> {
        let (counts, values) = (Vec::with_capacity(self.earlier.len()), Vec::with_capacity(self.earlier.len()));
        let mut entry = Entry { fate, stage: stage as u32, counts, values, ..Entry::default() };
        attempt(|| {
            let statistics = statistics(row);
            for (statistic, earlier) in self.layout.statistics.iter().zip(&self.earlier) {
                let count = match earlier {
                    _ if statistic.stage > stage || statistic.stage == stage && fate == Fate::Failed => None,
                    Some(earlier) if statistic.stage < stage => {
                        let earlier = earlier.lock();
                        let values = (0..=row.id.lineage.len()).rev().find_map(|it| earlier.get(&hash(&row.id, it)));
                        values.inspect(|values| entry.values.extend(*values)).map(|values| values.len() as u32)
                    }
                    _ => measured(&statistics, &statistic.bounds.statistic, &mut entry.values),
                };
                entry.counts.push(count);
            }
            card(entry, reason, row, &self.settings)
        })?
    }

    fn write(&self, state: &mut State, work: impl FnOnce(&mut CardFiles) -> io::Result<()>) {
        if let Some(Err(fault)) = state.files.as_mut().map(work) {
            (state.files, state.fault) = (None, Some(fault.to_string()));
            self.is_full.iter().for_each(|it| it.store(true, Relaxed));
        }
    }

    fn is_full(&self, fate: Fate) -> bool {
        self.is_full[fate as usize].load(Relaxed)
    }

    fn add(&self, state: &mut State, card: &[u8], fate: Fate) {
        let [kept, dropped, _] = state.cards;
        // Histograms need the kept and the dropped rows of one stretch of the input.
        let goes_together = fate != Fate::Failed && !self.layout.statistics.is_empty();
        let cards = if goes_together { kept + dropped } else { state.cards[fate as usize] };
        if cards >= self.layout.most_cards {
            return self.is_full[fate as usize].store(true, Relaxed);
        }
        self.write(state, |files| files.add(card));
        state.cards[fate as usize] += 1;
    }

    /// Takes a reject's card out of it. One from a cluster's worker has none, and gets one from its details.
    pub fn take_card(&self, step: Option<usize>, reject: &mut Reject) {
        let fate = reject.status.into();
        if let Some(Value::Bytes(card)) = reject.details.remove(CARD) {
            return self.add(&mut self.state.lock(), &card, fate);
        }
        if self.is_spread {
            let named = || self.layout.stages.iter().find(|stage| stage.name == reject.operator)?.place;
            let step = step.or_else(named).unwrap_or(usize::MAX).min(self.layout.stage_of.len() - 1);
            let row = Row::new(reject.id.clone(), reject.details.clone().into());
            let card = self.rejected(step, reject.status, &reject.reason, &row);
            card.iter().for_each(|card| self.add(&mut self.state.lock(), card, fate));
        }
    }

    /// Keeps the cards of the rows that earlier runs have finished, which `counts` tell.
    fn begin(&self, counts: &Counts, state: &mut State) -> io::Result<CardFiles> {
        let mut room = HashMap::<_, u64>::new();
        let reading = (self.layout.stage_of.len() - 1, &counts.reading);
        for (step, counted) in counts.steps.iter().map(|(step, counted)| (*step, counted)).chain([reading]) {
            let kept = if Some(step) == self.result_at { counted.rows_out } else { 0 };
            for (fate, count) in [(Fate::Kept, kept), (Fate::Dropped, counted.dropped), (Fate::Failed, counted.failed)]
            {
                *room.entry((fate, self.layout.stage_of[step] as u32)).or_default() += count;
            }
        }
        let mut end = Position::default();
        fs::create_dir_all(&self.folder)?;
        let _ = fs::remove_file(self.folder.join(layout::FILE));
        if counts.reading.rows_in > 0 {
            let _ = card_files::read(&self.folder, &mut end, |entry, _| {
                let room = room.get_mut(&(entry.fate, entry.stage)).filter(|room| **room > 0);
                room.map(|room| *room -= 1).inspect(|()| state.cards[entry.fate as usize] += 1).is_some()
            });
        }
        CardFiles::open(&self.folder, end)
    }

    fn report(&self, state: &mut State) {
        self.write(state, CardFiles::flush);
        state.reported = Some(Instant::now());
        let Counts { reading, steps, rows_out, .. } = &state.counts;
        let counted = |place: Option<usize>| place.map_or(Some(reading), |place| steps.get(&place));
        let operators: Option<Vec<&StepSummary>> = self.layout.stages.iter().map(|it| counted(it.place)).collect();
        let run = json!({
            "format": layout::FORMAT,
            "began": self.began.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs_f64(),
            "seconds": self.began.elapsed().unwrap_or_default().as_secs_f64(),
            "done": state.done,
            "rows_out": rows_out,
            "operators": operators.filter(|_| !self.is_spread),
            "is_full": self.is_full.iter().any(|it| it.load(Relaxed)),
            "fault": state.fault,
            "layout": self.layout,
            "about": self.about,
            "examples": self.examples.iter().map(|sides| sides.each_ref().map(Examples::to_json)).collect::<Vec<_>>(),
        });
        let next = self.folder.join("next.json");
        let _ = fs::write(&next, run.to_string()).and_then(|()| fs::rename(&next, self.folder.join(layout::FILE)));
    }

    /// `done` is the finished share of the input.
    pub fn progressed(&self, done: f64) {
        let mut state = self.state.lock();
        state.done = done;
        if state.reported.is_some_and(|it| it.elapsed() >= REPORT_EVERY) {
            self.report(&mut state);
        }
    }

    pub fn flush(&self) {
        self.write(&mut self.state.lock(), CardFiles::flush);
    }

    pub fn finish(&self) {
        self.report(&mut self.state.lock());
    }

    fn look(&self, step: usize, side: usize, rows: &[Row]) {
        if self.examples[self.layout.stage_of[step]][side].wants(rows)
            && let Some(stage) = self.own_stage(step)
        {
            attempt(|| self.examples[stage][side].add(rows));
        }
    }
}

impl Onlooker for Recorder {
    fn counted(&self, counts: &Counts) {
        let mut state = self.state.lock();
        state.counts = counts.clone();
        if state.reported.is_none() {
            match self.begin(counts, &mut state) {
                Ok(files) => state.files = Some(files),
                Err(fault) => state.fault = Some(fault.to_string()),
            }
            self.report(&mut state);
        }
    }

    fn enter(&self, step: usize, rows: &[Row]) -> Vec<(RowId, Card)> {
        self.look(step, 0, rows);
        if Some(step) != self.result_at || self.is_full(Fate::Kept) {
            return Vec::new();
        }
        let card = |row: &Row| Some((row.id.clone(), self.card(Fate::Kept, self.layout.stage_of[step], "", row)?));
        rows.iter().take(self.layout.most_cards as usize + 1).filter_map(card).collect()
    }

    fn leave(&self, step: usize, rows: &[Row]) {
        self.look(step, 1, rows);
        for (statistic, earlier) in self.layout.statistics.iter().zip(&self.earlier) {
            let Some(earlier) = earlier.as_ref().filter(|_| self.own_stage(step) == Some(statistic.stage)) else {
                continue;
            };
            let each = |row: &Row| {
                let mut values = Vec::new();
                attempt(|| measured(&statistics(row), &statistic.bounds.statistic, &mut values))??;
                Some((hash(&row.id, row.id.lineage.len()), values))
            };
            let found: Vec<_> = rows.iter().take_while(|_| !self.is_full(Fate::Kept)).filter_map(each).collect();
            earlier.lock().extend(found);
        }
    }

    fn rejected(&self, step: usize, status: Status, reason: &str, row: &Row) -> Option<Card> {
        (!self.is_full(status.into())).then(|| self.card(status.into(), self.layout.stage_of[step], reason, row))?
    }

    fn kept(&self, cards: Vec<(RowId, Card)>) {
        let mut state = self.state.lock();
        cards.iter().for_each(|(_, card)| self.add(&mut state, card, Fate::Kept));
    }
}
