//! Decides what runs next.

use std::collections::{BTreeMap, BTreeSet};

/// Orders packets as their rows were read: a packet's key is its parent's with one more number.
pub type Key = smallvec::SmallVec<[u32; 4]>;

/// When work may start.
#[derive(Clone, Copy, PartialEq)]
pub enum Rule {
    /// Whenever a core is free.
    Free,
    /// Once no earlier packet can still come.
    InTurn,
    /// Beside the cores, this many at once.
    Lane(usize),
}

/// A place in the program where work waits.
struct Station<W> {
    rule: Rule,
    /// With the bytes that each holds.
    ready: BTreeMap<Key, (W, usize)>,
    running: BTreeSet<Key>,
}

impl<W> Station<W> {
    fn first_ready(&self) -> Option<&Key> {
        self.ready.first_key_value().map(|(key, _)| key)
    }
}

pub struct Queues<W> {
    stations: Vec<Station<W>>,
    /// The stations that hold work, so that a long program costs no more to schedule than a short one.
    busy: BTreeSet<usize>,
    /// A lane with this many packets before it holds the earlier stations back.
    backlog: usize,
    waiting_bytes: usize,
    /// Packets may hold this much while they wait for their turn. Past it, only earlier work starts.
    most_bytes: usize,
}

impl<W> Queues<W> {
    pub fn new(rules: impl Iterator<Item = Rule>, backlog: usize, most_bytes: usize) -> Self {
        let stations = rules.map(|rule| Station { rule, ready: BTreeMap::new(), running: BTreeSet::new() }).collect();
        Self { stations, busy: BTreeSet::new(), backlog, waiting_bytes: 0, most_bytes }
    }

    pub fn push(&mut self, station: usize, key: Key, work: W, bytes: usize) {
        let bytes = if self.stations[station].rule == Rule::InTurn { bytes } else { 0 };
        self.waiting_bytes += bytes;
        self.stations[station].ready.insert(key, (work, bytes));
        self.busy.insert(station);
    }

    pub fn waiting(&self, station: usize) -> usize {
        self.stations[station].ready.len()
    }

    /// How much waits for the cores, and how much for lanes. Not all of it can start.
    pub fn demand(&self) -> (usize, usize) {
        self.in_use().fold((0, 0), |(cores, lanes), (_, station)| match station.rule {
            Rule::Free => (cores + station.ready.len(), lanes),
            Rule::InTurn => (cores + usize::from(!station.ready.is_empty() && station.running.is_empty()), lanes),
            Rule::Lane(_) => (cores, lanes + station.ready.len()),
        })
    }

    /// The first station with work, waiting or running.
    pub fn first_busy(&self) -> Option<usize> {
        self.busy.first().copied()
    }

    pub fn is_running(&self) -> bool {
        self.in_use().any(|(_, station)| !station.running.is_empty())
    }

    fn in_use(&self) -> impl DoubleEndedIterator<Item = (usize, &Station<W>)> {
        self.busy.iter().map(|&place| (place, &self.stations[place]))
    }

    fn is_next(&self, key: &Key, station: usize) -> bool {
        let before = self.in_use().take_while(|(place, _)| *place <= station);
        before.flat_map(|(_, it)| [it.first_ready(), it.running.first()]).flatten().all(|other| key <= other)
    }

    /// The next work that may start, on a lane or on the cores. Later stations go first, which keeps few rows in flight.
    pub fn start(&mut self, on_lane: bool) -> Option<(usize, Key, W)> {
        let in_turn = self.in_use().filter(|(_, it)| it.rule == Rule::InTurn && self.waiting_bytes > self.most_bytes);
        let latest = in_turn.filter_map(|(_, station)| station.first_ready()).min();
        let mut chosen = None;
        for (place, station) in self.in_use().rev() {
            let Some(key) = station.first_ready().filter(|key| latest.is_none_or(|latest| *key <= latest)) else {
                continue;
            };
            let may_start = match station.rule {
                Rule::Free => !on_lane,
                Rule::InTurn => !on_lane && self.is_next(key, place),
                Rule::Lane(most) if station.running.len() < most => on_lane,
                Rule::Lane(_) => false,
            };
            if may_start {
                chosen = Some(place);
                break;
            }
            if matches!(station.rule, Rule::Lane(most) if station.ready.len() + station.running.len() >= most + self.backlog)
            {
                break;
            }
        }
        let station = &mut self.stations[chosen?];
        let (key, (work, bytes)) = station.ready.pop_first()?;
        station.running.insert(key.clone());
        self.waiting_bytes -= bytes;
        Some((chosen?, key, work))
    }

    pub fn end(&mut self, place: usize, key: &Key) {
        let station = &mut self.stations[place];
        station.running.remove(key);
        if station.running.is_empty() && station.ready.is_empty() {
            self.busy.remove(&place);
        }
    }
}
