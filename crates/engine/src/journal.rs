//! Checkpoints, taken while rows flow.
//!
//! Each packet carries its own counts, and the states that steps were in after it. Packets reach the end in order, so
//! whenever one of a new chunk arrives, their sum is just what the chunks before it have done.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use serde::{Deserialize, Serialize};
use tamis_core::{Bookmark, Operator, RejectSink, Result, Value};

use crate::step::Tally;

/// The time between checkpoints is this share of the run so far, within the bounds.
const PAUSE_SHARE: f64 = 0.02;
const PAUSES: [Duration; 2] = [Duration::from_millis(30), Duration::from_secs(5)];

/// A chunk of the input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct Position {
    pub split: u32,
    pub chunk: u32,
    /// A hash of its first record's id.
    pub first: u64,
    pub start: Option<Bookmark>,
}

#[derive(Clone, Copy)]
pub enum Count {
    In,
    Out,
    Dropped,
    Failed,
}

/// What a packet has been through.
#[derive(Default)]
pub struct Ledger {
    pub position: Position,
    /// By the place of the step.
    counts: Vec<(usize, [u64; 4])>,
    pub states: Vec<(usize, Value)>,
    pub rows_out: u64,
    /// The weight of the files that could not be read to their end.
    pub unreadable: u64,
}

impl Ledger {
    pub fn at(position: Position) -> Box<Self> {
        Box::new(Self { position, ..Self::default() })
    }

    pub fn add(&mut self, step: usize, count: Count, amount: u64) {
        let place = self.counts.iter().rposition(|(place, _)| *place == step).unwrap_or_else(|| {
            self.counts.push((step, [0; 4]));
            self.counts.len() - 1
        });
        self.counts[place].1[count as usize] += amount;
    }
}

#[derive(Clone, Default, Deserialize, Serialize)]
struct StepProgress {
    counts: [u64; 4],
    drops_to_list: u64,
    /// These two include rows that were in flight.
    seconds: f64,
    counters: BTreeMap<String, u64>,
}

#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Checkpoint {
    /// The first chunk that is not finished.
    pub(crate) position: Position,
    /// The plan's steps, and then the one that reads.
    steps: Vec<StepProgress>,
    pub(crate) rows_out: u64,
    pub(crate) unreadable: u64,
    /// The mark of the rejects.
    pub rejects: u64,
    /// What each step that has a state needs to be restored.
    pub states: BTreeMap<usize, Vec<u8>>,
}

impl Checkpoint {
    pub fn records(&self) -> u64 {
        self.steps.last().map_or(0, |reading| reading.counts[Count::In as usize])
    }

    pub(crate) fn restore(&self, tally: &mut Tally) {
        let step = &self.steps[tally.place];
        (tally.counts, tally.drops_to_list) = (step.counts.map(Into::into), step.drops_to_list.into());
        tally.cx.past.rows = step.counts[Count::In as usize];
        tally.cx.add_seconds(step.seconds);
        step.counters.iter().for_each(|(name, count)| tally.cx.count(name.clone().leak(), *count as usize));
    }
}

pub trait Journal: Sync {
    /// Where the run goes on from. The steps have been restored to it.
    fn earlier(&self) -> Option<&Checkpoint>;

    fn save(&self, checkpoint: Checkpoint) -> Result<()>;
}

/// A checkpoint whose states are not secured yet.
#[derive(Clone)]
struct Draft {
    checkpoint: Checkpoint,
    states: BTreeMap<usize, Value>,
}

struct State {
    sum: Draft,
    /// Whether a packet has been added to `sum`.
    has_begun: bool,
    unsaved: Option<Draft>,
    is_over: bool,
}

pub struct Keeper<'a> {
    pub journal: &'a dyn Journal,
    operators: Vec<&'a dyn Operator>,
    tallies: Vec<&'a Tally>,
    state: Mutex<State>,
    ended: Condvar,
}

impl<'a> Keeper<'a> {
    pub fn new(journal: &'a dyn Journal, operators: Vec<&'a dyn Operator>, tallies: Vec<&'a Tally>) -> Self {
        let fresh = || Checkpoint { steps: vec![StepProgress::default(); tallies.len()], ..Checkpoint::default() };
        let states = operators.iter().enumerate().filter_map(|(place, it)| Some((place, it.saved()?))).collect();
        let sum = Draft { checkpoint: journal.earlier().cloned().unwrap_or_else(fresh), states };
        let state = Mutex::new(State { sum, has_begun: false, unsaved: None, is_over: false });
        Self { journal, operators, tallies, state, ended: Condvar::new() }
    }

    /// Takes in the next packet, before its rejects are written.
    pub fn add(&self, ledger: Ledger, rejects: &mut dyn RejectSink) -> Result<()> {
        let State { sum, has_begun, unsaved, .. } = &mut *self.state.lock();
        let is_next = std::mem::replace(&mut sum.checkpoint.position, ledger.position) != ledger.position;
        if std::mem::replace(has_begun, true) && is_next && !sum.states.values().any(Value::is_null) {
            sum.checkpoint.rejects = rejects.mark()?;
            for (step, tally) in sum.checkpoint.steps.iter_mut().zip(&self.tallies) {
                step.drops_to_list = tally.drops_to_list.load(Relaxed);
            }
            *unsaved = Some(sum.clone());
        }
        for (step, counts) in ledger.counts {
            sum.checkpoint.steps[step].counts.iter_mut().zip(counts).for_each(|(sum, count)| *sum += count);
        }
        sum.checkpoint.rows_out += ledger.rows_out;
        sum.checkpoint.unreadable += ledger.unreadable;
        sum.states.extend(ledger.states);
        Ok(())
    }

    /// Saves the latest checkpoint, if there is a new one.
    pub fn save(&self) -> Result<()> {
        let Some(Draft { mut checkpoint, states }) = self.state.lock().unsaved.take() else { return Ok(()) };
        for (place, saved) in states {
            checkpoint.states.insert(place, self.operators[place].secure(&saved)?);
        }
        for (step, tally) in checkpoint.steps.iter_mut().zip(&self.tallies) {
            step.seconds = tally.cx.seconds();
            step.counters = tally.cx.counters().into_iter().map(|(name, count)| (name.to_owned(), count)).collect();
        }
        self.journal.save(checkpoint)
    }

    /// Saves now and then, until `end`.
    pub fn keep_saving(&self) -> Result<()> {
        let began = Instant::now();
        loop {
            let (mut state, pause) = (self.state.lock(), began.elapsed().mul_f64(PAUSE_SHARE));
            self.ended.wait_while_for(&mut state, |state| !state.is_over, pause.clamp(PAUSES[0], PAUSES[1]));
            if state.is_over {
                return Ok(());
            }
            drop(state);
            self.save()?;
        }
    }

    pub fn end(&self) {
        self.state.lock().is_over = true;
        self.ended.notify_all();
    }
}
