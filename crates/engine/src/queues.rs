//! Decides what runs next, and puts finished packets back in input order.

use std::collections::{BTreeMap, BTreeSet};

use tamis_core::{Reject, Row};

use crate::stage;

/// Orders packets as their rows were read: a packet's key is its parent's with one more number.
pub type Key = Vec<u32>;

/// Finished rows may hold this much while an earlier packet is still running. Past it, only earlier work starts.
const WAITING_BYTES: usize = 128 << 20;

pub struct Finished {
    pub rows: Vec<Row>,
    pub rejects: Vec<Reject>,
    size: usize,
}

struct Lane<W> {
    ready: BTreeMap<Key, W>,
    /// Its own limit on running tasks; without one it shares the cores' limit.
    concurrency: Option<usize>,
    running: usize,
}

/// One lane of waiting work for the reader and for each stage after it.
pub struct Queues<W> {
    lanes: Vec<Lane<W>>,
    core_slots: usize,
    /// Packets that are waiting or running.
    unfinished: BTreeSet<Key>,
    finished: BTreeMap<Key, Finished>,
    finished_bytes: usize,
}

impl<W> Queues<W> {
    pub fn new(concurrency: impl Iterator<Item = Option<usize>>, core_slots: usize) -> Self {
        let lanes = concurrency.map(|concurrency| Lane { ready: BTreeMap::new(), concurrency, running: 0 }).collect();
        Self { lanes, core_slots, unfinished: BTreeSet::new(), finished: BTreeMap::new(), finished_bytes: 0 }
    }

    pub fn push(&mut self, lane: usize, key: Key, work: W) {
        self.unfinished.insert(key.clone());
        self.lanes[lane].ready.insert(key, work);
    }

    pub fn waiting(&self, lane: usize) -> usize {
        self.lanes[lane].ready.len()
    }

    pub fn running(&self) -> usize {
        self.lanes.iter().map(|lane| lane.running).sum()
    }

    /// The next task that may start. Later stages go first, which keeps few rows in flight.
    pub fn start(&mut self) -> Option<(usize, Key, W)> {
        let on_cores: usize = self.lanes.iter().filter(|lane| lane.concurrency.is_none()).map(|it| it.running).sum();
        let before = self.finished.keys().next().filter(|_| self.finished_bytes > WAITING_BYTES);
        for (index, lane) in self.lanes.iter_mut().enumerate().rev() {
            let has_room = lane.concurrency.map_or(on_cores < self.core_slots, |limit| lane.running < limit);
            let backlog = lane.concurrency.is_some() && lane.ready.len() >= self.core_slots;
            let next = lane.ready.first_entry().filter(|next| before.is_none_or(|before| next.key() < before));
            match next {
                Some(next) if has_room => {
                    let (key, work) = next.remove_entry();
                    lane.running += 1;
                    return Some((index, key, work));
                }
                // A backlog in front of a slow server holds the earlier stages back.
                Some(_) if backlog => return None,
                _ => {}
            }
        }
        None
    }

    pub fn end(&mut self, lane: usize, key: &Key) {
        self.lanes[lane].running -= 1;
        self.unfinished.remove(key);
    }

    pub fn finish(&mut self, key: Key, rows: Vec<Row>, rejects: Vec<Reject>) {
        let size = stage::size(&rows, &rejects);
        if size > 0 {
            self.finished_bytes += size;
            self.finished.insert(key, Finished { rows, rejects, size });
        }
    }

    /// The next finished packet, once nothing before it is outstanding.
    pub fn next_in_order(&mut self) -> Option<Finished> {
        let next = self.finished.first_entry()?;
        if self.unfinished.first().is_some_and(|first| first < next.key()) {
            return None;
        }
        let finished = next.remove();
        self.finished_bytes -= finished.size;
        Some(finished)
    }
}
