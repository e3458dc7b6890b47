//! A stable sort of entries by their keys' bytes: sorted runs on disk, merged.

use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::mem::take;
use std::sync::Arc;

use tamis_core::{Context, Result};

use super::{Budget, Cursor, Tape};

/// Eight bytes of an entry's key, and its place.
type Handle = (u64, u64);

/// No key may be the start of a longer one.
pub struct Sorter {
    budget: Arc<Budget>,
    allowance: usize,
    tape: Tape,
    handles: Vec<Handle>,
    runs: Vec<Tape>,
}

impl Sorter {
    pub fn new(budget: &Arc<Budget>, allowance: usize) -> Self {
        Self { budget: budget.clone(), allowance, tape: Tape::default(), handles: Vec::new(), runs: Vec::new() }
    }

    #[inline]
    pub fn push(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        self.handles.push((0, self.tape.push(&self.budget, key, value)));
        // A vector that grows is in memory twice for a moment.
        if self.tape.held() + 2 * size_of_val(&*self.handles) > self.allowance { self.write_run() } else { Ok(()) }
    }

    fn write_run(&mut self) -> Result<()> {
        let run = self.sort_held().into_run(&self.budget)?;
        self.runs.push(run);
        Ok(())
    }

    /// Sorts by eight bytes at a time, so that comparing never leaves the handles.
    fn sort_held(&mut self) -> Sorted {
        let (tape, mut handles) = (take(&mut self.tape), take(&mut self.handles));
        let mut ties = vec![(0..handles.len(), 0)];
        while let Some((range, depth)) = ties.pop() {
            let (mut start, tied) = (range.start, &mut handles[range]);
            let mut longest = 0;
            for (word, place) in tied.iter_mut() {
                let (key, mut bytes) = (tape.get_held(*place).0.get(depth..).unwrap_or_default(), [0; 8]);
                bytes.iter_mut().zip(key).for_each(|(to, from)| *to = *from);
                (*word, longest) = (u64::from_be_bytes(bytes), longest.max(key.len()));
            }
            tied.sort_unstable();
            for equal in tied.chunk_by(|a, b| a.0 == b.0).take_while(|_| longest > 8) {
                if equal.len() > 1 {
                    ties.push((start..start + equal.len(), depth + 8));
                }
                start += equal.len();
            }
        }
        Sorted(Entries::Held { tape, handles: handles.into_iter() })
    }

    pub fn finish(mut self, cx: &Context) -> Result<Sorted> {
        if self.runs.is_empty() {
            return Ok(self.sort_held());
        }
        self.write_run()?;
        let mut runs = self.runs;
        loop {
            let block = runs.iter().map(Tape::largest_block).sum::<usize>() / runs.len();
            let at_once = (self.allowance / block.max(1)).max(4);
            if runs.len() <= at_once {
                return Sorted::merging(runs);
            }
            let mut waiting = take(&mut runs).into_iter();
            while waiting.len() > 1 && runs.len() + waiting.len() > at_once {
                cx.check_stop()?;
                runs.push(Sorted::merging(waiting.by_ref().take(at_once))?.into_run(&self.budget)?);
            }
            runs.extend(waiting);
        }
    }
}

struct Run {
    number: usize,
    tape: Tape,
    cursor: Cursor,
}

impl Ord for Run {
    /// The run whose entry comes first is the greatest.
    fn cmp(&self, other: &Self) -> Ordering {
        (other.cursor.key(), other.number).cmp(&(self.cursor.key(), self.number))
    }
}

impl PartialOrd for Run {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Run {
    fn eq(&self, other: &Self) -> bool {
        self.number == other.number
    }
}

impl Eq for Run {}

enum Entries {
    Held { tape: Tape, handles: std::vec::IntoIter<Handle> },
    Merging(BinaryHeap<Box<Run>>),
}

pub struct Sorted(Entries);

impl Sorted {
    fn merging(runs: impl IntoIterator<Item = Tape>) -> Result<Self> {
        let mut heap = BinaryHeap::new();
        for (number, tape) in runs.into_iter().enumerate() {
            let mut cursor = Cursor::default();
            if cursor.advance(&tape)? {
                heap.push(Box::new(Run { number, tape, cursor }));
            }
        }
        Ok(Self(Entries::Merging(heap)))
    }

    /// The key and the value of the first entry that is left.
    #[inline]
    pub fn peek(&self) -> Option<(&[u8], &[u8])> {
        match &self.0 {
            Entries::Held { tape, handles } => handles.as_slice().first().map(|&(_, place)| tape.get_held(place)),
            Entries::Merging(heap) => heap.peek().map(|run| (run.cursor.key(), run.cursor.value())),
        }
    }

    #[inline]
    pub fn advance(&mut self) -> Result<()> {
        match &mut self.0 {
            Entries::Held { tape, handles } => {
                handles.next();
                handles.as_slice().get(8).into_iter().for_each(|&(_, place)| tape.prefetch_held(place));
            }
            Entries::Merging(heap) => {
                let Some(mut first) = heap.peek_mut() else { return Ok(()) };
                let Run { tape, cursor, .. } = &mut **first;
                if !cursor.advance(tape)? {
                    PeekMut::pop(first);
                }
            }
        }
        Ok(())
    }

    fn into_run(mut self, budget: &Budget) -> Result<Tape> {
        let mut run = Tape::default();
        while let Some((key, value)) = self.peek() {
            run.push(budget, key, value);
            run.shrink_to(budget, 0)?;
            self.advance()?;
        }
        run.store_all(budget)?;
        Ok(run)
    }
}
