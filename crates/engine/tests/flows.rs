//! Random flows of branches, loops and steps with state give what a plain record-by-record interpreter does.

mod common;

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;

use common::{number, step};
use parking_lot::Mutex;
use tamis_core::{Context, Effects, Flow, Flush, Operator, Ordered, Outcome, Rejects, Result, Row, Step, Traits, Turn};

#[derive(Clone, Copy, Debug)]
enum Kind {
    /// Adds to the record in place.
    Edit(i64),
    /// Makes a new record.
    Renew,
    Filter(i64),
    Twice,
    /// Keeps every other record that it sees.
    Alternate,
    /// Gives the sum of each two records.
    Pairs,
    /// Notes what it sees.
    Tap,
}

type Seen = Arc<Mutex<Vec<i64>>>;

struct Pairs(Mutex<Option<Row>>);

impl Operator for Pairs {
    fn ordered(&self) -> Option<&dyn Ordered> {
        Some(self)
    }
}

impl Ordered for Pairs {
    fn prepare<'a>(&'a self, rows: Vec<Row>, _: &mut dyn Rejects, _: &'a Context) -> Result<Turn<'a>> {
        let pair = |row: Row| {
            let mut held = self.0.lock();
            let Some(first) = held.take() else { return held.replace(row) };
            Some(row.gives(row.id.clone(), (number(&first) + number(&row)).into()))
        };
        Ok(Box::new(move |_| Ok(rows.into_iter().filter_map(pair).collect())))
    }

    fn flush<'a>(&'a self, _: &'a Context) -> Result<Flush<'a>> {
        Ok(Box::new(self.0.lock().take().map(|row| Ok(vec![row])).into_iter()))
    }
}

fn real_step(kind: Kind, seen: Seen, heavy: bool) -> Step {
    let effects = if matches!(kind, Kind::Alternate | Kind::Tap) { Effects::STATE } else { Effects::NONE };
    let mut made =
        step(Traits { heavy, effects, fans_out: matches!(kind, Kind::Twice), ..Traits::default() }, move |row| {
            let n = number(row);
            seen.lock().push(n);
            let keep = |passes| if passes { Outcome::Keep } else { Outcome::Drop("no".into()) };
            Ok(match kind {
                Kind::Edit(amount) => {
                    row.value = (n + amount).into();
                    Outcome::Keep
                }
                Kind::Renew => Outcome::Become((n * 3 % 1000).into()),
                Kind::Filter(divisor) => keep(n % divisor != 0),
                Kind::Twice => Outcome::Expand(vec![n.into(), (n + 7).into()]),
                Kind::Alternate => keep(seen.lock().len() % 2 == 1),
                Kind::Pairs | Kind::Tap => Outcome::Keep,
            })
        });
    if let Kind::Pairs = kind {
        made.operator = Box::new(Pairs(Mutex::default()));
    }
    made
}

/// Records are shared cells, as Python's objects are.
type Record = Rc<Cell<i64>>;

struct Model<'a> {
    kinds: &'a [Kind],
    seen: Vec<Vec<i64>>,
    held: Vec<Option<i64>>,
}

impl Model<'_> {
    fn all(&mut self, flow: &Flow, records: Vec<Record>) -> Vec<Record> {
        records.into_iter().flat_map(|record| self.one(flow, record)).collect()
    }

    fn one(&mut self, flow: &Flow, record: Record) -> Vec<Record> {
        let (n, new) = (record.get(), |n| Rc::new(Cell::new(n)));
        match flow {
            &Flow::Step(step) => {
                self.seen[step].push(n);
                match self.kinds[step] {
                    Kind::Edit(amount) => {
                        record.set(n + amount);
                        vec![record]
                    }
                    Kind::Renew => vec![new(n * 3 % 1000)],
                    Kind::Filter(divisor) => Vec::from_iter((n % divisor != 0).then_some(record)),
                    Kind::Twice => vec![new(n), new(n + 7)],
                    Kind::Alternate => Vec::from_iter((self.seen[step].len() % 2 == 1).then_some(record)),
                    Kind::Pairs => match self.held[step].take() {
                        Some(first) => vec![new(first + n)],
                        None => Vec::from_iter(self.held[step].replace(n).map(new)),
                    },
                    Kind::Tap => vec![record],
                }
            }
            Flow::Chain(flows) => flows.iter().fold(vec![record], |records, flow| self.all(flow, records)),
            Flow::Fork { branches, share_edits } => {
                for branch in branches {
                    self.one(branch, if *share_edits { record.clone() } else { new(n) });
                }
                Vec::new()
            }
            Flow::If { test, then, otherwise } => {
                let matches = !self.one(&Flow::Step(*test), record.clone()).is_empty();
                self.one(if matches { then } else { otherwise }, record)
            }
            Flow::While { test, body, limit } => {
                let (mut done, mut looping) = (Vec::new(), vec![record]);
                for _ in 0..limit.unwrap() {
                    let (again, out): (_, Vec<_>) =
                        looping.into_iter().partition(|it| !self.one(&Flow::Step(*test), it.clone()).is_empty());
                    done.extend(out);
                    looping = self.all(body, again);
                }
                [done, looping].concat()
            }
        }
    }

    fn flush(&mut self, flow: &Flow) -> Vec<Record> {
        match flow {
            &Flow::Step(step) => self.held[step].take().map(|n| Rc::new(Cell::new(n))).into_iter().collect(),
            Flow::Chain(flows) => {
                flows.iter().fold(Vec::new(), |records, flow| [self.all(flow, records), self.flush(flow)].concat())
            }
            Flow::Fork { branches, .. } => branches.iter().flat_map(|it| self.flush(it)).filter(|_| false).collect(),
            Flow::If { then, otherwise, .. } => [self.flush(then), self.flush(otherwise)].concat(),
            Flow::While { body, .. } => self.flush(body),
        }
    }
}

fn random_flow(random: &mut fastrand::Rng, kinds: &mut Vec<Kind>, depth: usize) -> Flow {
    let mut add = |kind| {
        kinds.push(kind);
        kinds.len() - 1
    };
    let choice = random.u8(..if depth == 0 { 7 } else { 16 });
    let simple =
        [Kind::Edit(random.i64(1..9)), Kind::Renew, Kind::Filter(3), Kind::Twice, Kind::Alternate, Kind::Pairs];
    if choice < 7 {
        return Flow::Chain(
            [*simple.get(choice as usize).unwrap_or(&simple[0]), Kind::Tap].map(add).map(Flow::Step).into(),
        );
    }
    let test = add(if random.bool() { Kind::Filter(2) } else { Kind::Alternate });
    let share_edits = random.u8(..4) > 0;
    let mut inner = || random_flow(random, kinds, depth - 1);
    match choice {
        7..10 => Flow::Chain(vec![inner(), inner(), inner()]),
        10..12 => Flow::Fork { branches: vec![inner(), inner(), inner()], share_edits },
        12..15 => Flow::If { test, then: inner().into(), otherwise: inner().into() },
        _ => Flow::While { test, body: inner().into(), limit: Some(2) },
    }
}

#[test]
fn every_step_sees_what_it_would_record_by_record() {
    for seed in 0..400 {
        let (mut random, mut kinds) = (fastrand::Rng::with_seed(seed), Vec::new());
        let flow = Flow::Chain((0..2).map(|_| random_flow(&mut random, &mut kinds, 3)).collect());
        let mut model = Model { kinds: &kinds, seen: vec![Vec::new(); kinds.len()], held: vec![None; kinds.len()] };
        let wanted = [model.all(&flow, (0..43).map(|n| Rc::new(Cell::new(n))).collect()), model.flush(&flow)].concat();

        for threads in [1, 4] {
            let (seen, mut rows) = (Vec::from_iter(kinds.iter().map(|_| Seen::default())), Vec::new());
            let steps =
                kinds.iter().zip(&seen).map(|(kind, seen)| real_step(*kind, seen.clone(), random.u8(..20) == 0));
            common::run(43, &flow, steps.collect(), threads, |row| rows.push(number(&row))).1.unwrap();
            assert!(rows.into_iter().eq(wanted.iter().map(|record| record.get())), "{seed}: {flow:?} {kinds:?}");
            for tap in (0..kinds.len()).filter(|&step| matches!(kinds[step], Kind::Tap)) {
                assert_eq!(*seen[tap].lock(), model.seen[tap], "{seed}: step {tap} of {flow:?} {kinds:?}");
            }
        }
    }
}

#[test]
fn steps_that_share_state_take_turns_record_by_record() {
    for (effects, places) in [(Effects::STATE, [0, 1, 0]), (Effects::PRINTS, [0, 1, 2])] {
        let seen = Seen::default();
        let tap = || {
            let seen = seen.clone();
            step(Traits { effects, ..Traits::default() }, move |row| {
                seen.lock().push(number(row));
                Ok(Outcome::Keep)
            })
        };
        let steps = vec![tap(), real_step(Kind::Edit(100), Seen::default(), false), tap()];
        common::run(30, &Flow::Chain(places.map(Flow::Step).into()), steps, 4, drop).1.unwrap();
        assert!(seen.lock().iter().copied().eq((0..30).flat_map(|n| [n, n + 100])));
    }
}
