//! Rows that travel together, with those that wait for them outside the branch that they are in.

use std::mem::{swap, take};

use tamis_core::{Mark, Reject, Row, RowId, Values};

use crate::Card;
use crate::journal::Ledger;

/// What an `If`, a `While` or a `Fork` has set aside.
#[derive(Default)]
struct Frame {
    rows: Vec<Row>,
    /// For each slot inside, the slot outside.
    slots: Vec<u32>,
    is_fork: bool,
}

/// What is left of the records that a row gives way to.
pub struct Stream {
    pub values: Values,
    /// How many were taken.
    pub taken: usize,
}

/// Rows that a flush gives start inside branches that they never entered, so a missing frame counts as empty.
#[derive(Default)]
pub struct Packet {
    pub rows: Vec<Row>,
    /// The records that it stands for without rows.
    pub whole: usize,
    /// Each with the step that gave it, if it is a drop.
    pub rejects: Vec<(Option<usize>, Reject)>,
    /// An onlooker's, of the rows that are kept.
    pub cards: Vec<(RowId, Card)>,
    frames: Vec<Frame>,
    /// The next step has already been applied to its first row, and gave this.
    pub stream: Option<Stream>,
    /// The rows that the last step did not finish, because it had given a packet's worth.
    pub rest: Option<Box<Packet>>,
    /// What the last turn has left to do.
    pub wait: Option<tamis_core::Wait>,
    /// Its part of the whole job.
    pub share: f64,
    /// Its part of the records that were read.
    pub inputs: f64,
    /// The input that its lazy values keep alive.
    pub input_bytes: usize,
    /// Only where checkpoints are taken.
    pub ledger: Option<Box<Ledger>>,
}

impl Packet {
    pub fn new(share: f64, inputs: usize, input_bytes: usize) -> Self {
        Self { share, inputs: inputs as f64, input_bytes, ..Self::default() }
    }

    /// An empty packet of the same chunk.
    pub fn sibling(&self, input_bytes: usize) -> Self {
        Self { input_bytes, ledger: self.ledger.as_ref().map(|it| Ledger::at(it.position)), ..Self::default() }
    }

    /// Roughly the memory that it holds, from a few of its rows.
    pub fn size(&self) -> usize {
        let rows = |rows: &[Row]| {
            let stride = rows.len().div_ceil(4).max(1);
            rows.iter().step_by(stride).map(|row| (size_of::<Row>() + row.value.size()) * stride).sum::<usize>()
        };
        let waiting: usize = self.frames.iter().map(|frame| rows(&frame.rows)).sum();
        size_of::<Self>()
            + self.input_bytes
            + rows(&self.rows)
            + waiting
            + 1024 * (self.rejects.len() + self.cards.len())
    }

    pub fn can_divide(&self) -> bool {
        self.frames.is_empty()
    }

    /// Moves its rows into packets of at most `most`.
    pub fn divide(&mut self, most: usize) -> Vec<Packet> {
        let (share, inputs, bytes) = (take(&mut self.share), take(&mut self.inputs), take(&mut self.input_bytes));
        let (count, mut rows) = (self.rows.len(), take(&mut self.rows).into_iter());
        let part = |_| {
            let rows: Vec<_> = rows.by_ref().take(most).collect();
            let (part, input_bytes) = (rows.len() as f64 / count as f64, bytes * rows.len() / count);
            Packet { rows, share: share * part, inputs: inputs * part, ..self.sibling(input_bytes) }
        };
        (0..count.div_ceil(most)).map(part).collect()
    }

    /// Numbers the rows, so that `leave` can put them back in order.
    pub fn enter(&mut self) {
        let slots = (0..).zip(&mut self.rows).map(|(slot, row)| std::mem::replace(&mut row.mark.slot, slot)).collect();
        self.frames.push(Frame { slots, ..Frame::default() });
    }

    fn top(&mut self) -> &mut Frame {
        if self.frames.is_empty() {
            self.frames.push(Frame::default());
        }
        self.frames.last_mut().expect("just pushed")
    }

    pub fn set_aside(&mut self, row: Row) {
        self.top().rows.push(row);
    }

    pub fn change_places(&mut self) {
        let mut rows = take(&mut self.rows);
        swap(&mut rows, &mut self.top().rows);
        self.rows = rows;
    }

    pub fn leave(&mut self) {
        let Frame { mut rows, slots, .. } = self.frames.pop().unwrap_or_default();
        rows.append(&mut self.rows);
        rows.sort_by_key(|row| row.mark.slot);
        rows.iter_mut().for_each(|row| row.mark.slot = slots.get(row.mark.slot as usize).copied().unwrap_or(0));
        self.rows = rows;
    }

    pub fn fork(&mut self) {
        let slots = self.rows.iter().map(|row| row.mark.slot).collect();
        self.frames.push(Frame { rows: take(&mut self.rows), slots, is_fork: true });
    }

    pub fn branch(&mut self, share_edits: bool, is_last: bool) {
        let given = self.frames.last_mut().map_or_else(Vec::new, |frame| match is_last {
            true => take(&mut frame.rows),
            false => frame.rows.clone(),
        });
        self.rows = given;
        for (slot, row) in (0..).zip(&mut self.rows) {
            let is_watched = share_edits && (!is_last || row.mark.forks > 0);
            row.mark = Mark { slot, forks: if is_watched { row.mark.forks + 1 } else { 0 } };
        }
    }

    pub fn end_fork(&mut self) {
        self.rows.clear();
        self.frames.pop();
    }

    /// Shows the edits made to `row` to the later branches of the forks that gave it.
    pub fn share_edits(&mut self, row: &Row) {
        let Mark { mut slot, mut forks } = row.mark;
        for frame in self.frames.iter_mut().rev() {
            if frame.is_fork {
                if let Some(given) = frame.rows.get_mut(slot as usize).filter(|given| !given.value.is(&row.value)) {
                    given.value = row.value.clone();
                }
                forks -= 1;
            }
            match frame.slots.get(slot as usize) {
                Some(&outer) if forks > 0 => slot = outer,
                _ => return,
            }
        }
    }
}
