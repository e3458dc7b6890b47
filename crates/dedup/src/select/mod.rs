//! What the selectors share: they hold all rows, choose by keys alone, and give the chosen ones in a new order.

mod permutation;
pub mod random;
pub mod ranked;

use std::collections::BTreeMap;
use std::iter::{from_fn, once_with};
use std::sync::Arc;

use parking_lot::Mutex;
use tamis_core::{Build, Context, Flush, Operator, Ordered, Rejects, Result, Row, Turn, Value};
use tamis_ops::video::clip::Clip;
use tamis_spill::{Budget, Sorted, Sorter, try_retain};

use crate::held::{Held, Shelf, array, judge, settle};

/// What the index of a video takes for each frame.
const INDEX_BYTES: usize = 80;
/// Of the chosen rows that are put in order together.
const MOST_BYTES: usize = 256 << 20;
const PACKET_ROWS: usize = 1024;

/// A row's number, and roughly the memory that it takes.
type Ticket = [u8; 8];

pub trait Choice: Send + Sync + 'static {
    /// Adds the bytes by which the row is sorted. Returns whether it has a value.
    fn key(&self, _row: &Row, _out: &mut Vec<u8>) -> Result<bool> {
        Ok(true)
    }

    /// Takes the tickets of `rows` rows, sorted by key. Gives tickets in the order of the output, and how many to take.
    fn choose(&self, tickets: Sorted, rows: usize, budget: &Arc<Budget>, cx: &Context) -> Result<(Sorted, usize)>;

    /// For the case that no row has a value.
    fn without_values(&self) -> Result<()> {
        Ok(())
    }
}

fn selector(choice: impl Choice, build: &mut Build) -> Box<dyn Operator> {
    Box::new(Selector { choice, shelf: Shelf::new(build), state: Mutex::new(None) })
}

/// For parameters with which Data-Juicer's selector does nothing.
fn keeping_all(lacks: &str, build: &Build) -> Box<dyn Operator> {
    struct All;
    impl Operator for All {}

    if build.host.worker.is_none() {
        (build.host.notify)(&format!("warning: `{}` keeps every row, as it lacks {lacks}", build.name));
    }
    Box::new(All)
}

fn require_share(share: Option<f64>, key: &str, build: &mut Build) {
    build.require(share.is_none_or(|share| (0.0..=1.0).contains(&share)), key, "from 0 to 1");
}

/// The smaller of a share of the rows and a number. A single row is always kept.
fn how_many(share: Option<f64>, most: Option<usize>, rows: usize) -> usize {
    let share = share.filter(|&share| rows > 1 && (share > 0.0 || most.is_none()));
    share.map_or(rows, |share| (share * rows as f64) as usize).min(most.unwrap_or(rows))
}

fn weight(row: &Row) -> u32 {
    let media = row.value.as_map().into_iter().flat_map(|fields| fields.values()).flat_map(Value::items);
    let frames = media.filter_map(|item| Some(item.as_media::<Clip>()?.opened()?.timeline().frames()));
    (size_of::<Row>() + row.value.size() + INDEX_BYTES * frames.sum::<usize>()).try_into().unwrap_or(u32::MAX)
}

struct State {
    held: Held,
    tickets: Sorter,
    has_values: bool,
}

struct Selector<C> {
    choice: C,
    shelf: Shelf,
    state: Mutex<Option<State>>,
}

impl<C: Choice> Selector<C> {
    fn sorter(&self) -> Sorter {
        Sorter::new(&self.shelf.budget, self.shelf.budget.share() / 4)
    }

    /// From the number of each chosen row to its lot and its rank. A lot is a run of ranks that fits in memory.
    fn places(&self, tickets: Sorter, rows: usize, cx: &Context) -> Result<Sorted> {
        let (mut chosen, count) = self.choice.choose(tickets.finish(cx)?, rows, &self.shelf.budget, cx)?;
        let (mut places, room) = (self.sorter(), (self.shelf.budget.share() / 8).min(MOST_BYTES));
        let (mut lot, mut bytes) = (0_u32, 0);
        for rank in 0..count as u32 {
            let ticket: Ticket = array(chosen.peek().expect("it has so many").1);
            places.push(&ticket[..4], [lot.to_be_bytes(), rank.to_be_bytes()].as_flattened())?;
            bytes += u32::from_be_bytes(array(&ticket[4..])) as usize;
            if bytes > room {
                (lot, bytes) = (lot + 1, 0);
            }
            cx.check_stop().and_then(|()| chosen.advance())?;
        }
        places.finish(cx)
    }

    /// Moves the chosen rows to `lots`, as blocks that start with their ranks. Gives the others back.
    fn sift(&self, start: u32, rows: Vec<Row>, places: &mut Sorted, lots: &mut Sorter) -> Result<Vec<Row>> {
        let (mut chosen, mut dropped) = (BTreeMap::<[u8; 4], (Vec<u8>, Vec<Row>)>::new(), Vec::new());
        for (mut row, number) in rows.into_iter().zip(start..) {
            if let Some((_, place)) = places.peek().filter(|(key, _)| *key == number.to_be_bytes()) {
                let (ranks, rows) = chosen.entry(array(place)).or_default();
                ranks.extend(&place[4..]);
                rows.push(row);
                places.advance()?;
            } else {
                judge(&mut row, Some("it is not selected".to_owned()));
                dropped.push(row);
            }
        }
        for (lot, (ranks, rows)) in chosen {
            lots.push(&lot, &[&(ranks.len() as u32).to_be_bytes()[..], &ranks, &self.shelf.pack(&rows)?].concat())?;
        }
        Ok(dropped)
    }

    /// The rows of the next lot, last first.
    fn next_lot(&self, lots: &mut Sorted) -> Result<Vec<(u32, Row)>> {
        let (lot, mut rows) = (lots.peek().map(|(lot, _)| array::<4>(lot)), Vec::new());
        while let Some((_, entry)) = lots.peek().filter(|(key, _)| Some(array(key)) == lot) {
            let (ranks, block) = entry[4..].split_at(u32::from_be_bytes(array(entry)) as usize);
            rows.extend(ranks.as_chunks().0.iter().copied().map(u32::from_be_bytes).zip(self.shelf.unpack(block)?));
            lots.advance()?;
        }
        rows.sort_unstable_by_key(|(rank, _)| !rank);
        Ok(rows)
    }

    fn in_order<'a>(&'a self, mut lots: Sorted, cx: &'a Context) -> Flush<'a> {
        let mut lot = Vec::new();
        let mut next = move || {
            cx.check_stop()?;
            if lot.is_empty() {
                lot = self.next_lot(&mut lots)?;
            }
            let mut rows: Vec<_> = from_fn(|| lot.pop()).take(PACKET_ROWS).map(|(_, row)| row).collect();
            rows.iter_mut().for_each(|row| judge(row, None));
            Ok((!rows.is_empty()).then_some(rows))
        };
        Box::new(from_fn(move || next().transpose()))
    }
}

impl<C: Choice> Operator for Selector<C> {
    fn ordered(&self) -> Option<&dyn Ordered> {
        Some(self)
    }

    fn process_all(&self, rows: &mut Vec<Row>, rejects: &mut dyn Rejects) -> bool {
        settle(rows, rejects)
    }

    fn close(&mut self, cx: &Context) -> Result<()> {
        self.shelf.budget.report(cx)
    }
}

impl<C: Choice> Ordered for Selector<C> {
    fn prepare<'a>(&'a self, mut rows: Vec<Row>, rejects: &mut dyn Rejects, cx: &'a Context) -> Result<Turn<'a>> {
        let (mut keys, mut with_value) = (Vec::with_capacity(rows.len()), 0);
        try_retain(&mut rows, |row| {
            let mut key = Vec::new();
            match self.choice.key(row, &mut key) {
                Ok(has_value) => with_value += usize::from(has_value),
                Err(error) => return rejects.fail(row, error).map(|()| false),
            }
            keys.push((key, weight(row)));
            Ok(true)
        })?;
        cx.count("without_value", rows.len() - with_value);
        let block = self.shelf.pack(&rows)?;
        Ok(Box::new(move |_| {
            let mut state = self.state.lock();
            let new = || State { held: Held::default(), tickets: self.sorter(), has_values: false };
            let State { held, tickets, has_values } = state.get_or_insert_with(new);
            *has_values |= with_value > 0;
            for ((key, weight), number) in keys.iter().zip(held.add(&self.shelf, &block, keys.len())?..) {
                tickets.push(key, [number.to_be_bytes(), weight.to_be_bytes()].as_flattened())?;
            }
            Ok(Vec::new())
        }))
    }

    fn flush<'a>(&'a self, cx: &'a Context) -> Result<Flush<'a>> {
        let Some(State { held, tickets, has_values }) = self.state.lock().take().filter(|it| it.held.rows > 0) else {
            return Ok(Box::new(std::iter::empty()));
        };
        if !has_values {
            self.choice.without_values()?;
        }
        let mut places = self.places(tickets, held.rows as usize, cx)?;
        let lots = Arc::new(Mutex::new(self.sorter()));
        let filled = lots.clone();
        let dropped =
            held.replay(&self.shelf, cx, move |start, rows| self.sift(start, rows, &mut places, &mut filled.lock()));
        let chosen = once_with(move || match std::mem::replace(&mut *lots.lock(), self.sorter()).finish(cx) {
            Ok(lots) => self.in_order(lots, cx),
            Err(error) => Box::new([Err(error)].into_iter()),
        });
        Ok(Box::new(dropped.chain(chosen.flatten())))
    }
}
