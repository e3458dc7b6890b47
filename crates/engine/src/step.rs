//! Applies one step to a packet, and keeps its counts.

use std::mem::take;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use tamis_core::{
    Context, Error, ErrorKind, Operator, Ordered, Outcome, Reject, Rejects, Result, Row, RowId, Status, Traits, Turn,
    Value, Wait, guarded,
};

use crate::changes::Changes;
use crate::journal::Count;
use crate::packet::{Packet, Stream};
use crate::{CARD, Onlooker, StepSummary, Watch};

/// With fewer, working on columns costs more than it saves.
const FEW_ROWS: usize = 4;

/// A step that has streamed this much from one packet passes it on, and goes on later.
const STREAMED_BYTES: usize = 1 << 20;

/// How a step is applied.
#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// It may leave rows in [`Packet::rest`].
    Pausing,
    Whole,
    /// The rows that it would drop are set aside.
    Test,
}

/// One step's counts.
#[derive(Default)]
pub struct Tally {
    pub place: usize,
    pub name: String,
    skip_errors: bool,
    pub cx: Context,
    /// By [`Count`].
    pub counts: [AtomicU64; 4],
    /// How many more of its dropped rows are to be listed.
    pub drops_to_list: AtomicU64,
    pub onlooker: Option<Arc<dyn Onlooker>>,
}

impl Tally {
    pub fn new(place: usize, name: &str, skip_errors: bool, drops_to_list: u64, stop: &Arc<AtomicBool>) -> Self {
        let (name, cx, drops_to_list) = (name.to_owned(), Context::new(stop.clone()), drops_to_list.into());
        Self { place, name, skip_errors, cx, drops_to_list, ..Self::default() }
    }

    pub fn add(&self, packet: &mut Packet, count: Count, amount: usize) {
        if amount > 0 {
            self.counts[count as usize].fetch_add(amount as u64, Relaxed);
            packet.ledger.iter_mut().for_each(|ledger| ledger.add(self.place, count, amount as u64));
        }
    }

    /// Counts the records that a packet has whole.
    pub fn pass(&self, packet: &mut Packet) {
        [Count::In, Count::Out].into_iter().for_each(|count| self.add(packet, count, packet.whole));
    }

    pub fn log<'a>(&'a self, packet: &'a mut Packet) -> Log<'a> {
        Log { tally: self, packet, dropped: 0, drops_to_list: self.drops_to_list.load(Relaxed) }
    }

    fn reject(&self, status: Status, reason: String, row: &Row) -> Reject {
        let card = self.onlooker.as_ref().and_then(|it| it.rejected(self.place, status, &reason, row));
        let mut reject = Reject::new(status, &self.name, reason, row);
        reject.details.extend(card.map(|card| (CARD, Value::Bytes(Arc::new(card.into())))));
        reject
    }

    fn take_in(&self, packet: &mut Packet, rows: &[Row]) {
        self.add(packet, Count::In, rows.len());
        self.onlooker.iter().for_each(|onlooker| packet.cards.extend(onlooker.enter(self.place, rows)));
    }

    /// Names the step in an error that stops the run.
    pub fn blame(&self, error: Error) -> Error {
        if error.kind == ErrorKind::Interrupted { error } else { error.at(&self.name) }
    }

    pub fn summary(&self) -> StepSummary {
        let [rows_in, rows_out, dropped, failed] = self.counts.each_ref().map(|count| count.load(Relaxed));
        StepSummary {
            name: self.name.clone(),
            rows_in,
            rows_out,
            dropped,
            failed,
            seconds: self.cx.seconds(),
            counters: self.cx.counters().into_iter().map(|(name, count)| (name.to_owned(), count)).collect(),
            ..StepSummary::default()
        }
    }
}

/// Adds a step's rejects to a packet.
pub struct Log<'a> {
    pub tally: &'a Tally,
    packet: &'a mut Packet,
    dropped: u64,
    drops_to_list: u64,
}

impl Rejects for Log<'_> {
    #[inline]
    fn drop(&mut self, row: &Row, reason: &str) {
        self.dropped += 1;
        self.edited(row);
        if self.dropped <= self.drops_to_list {
            let reject = self.tally.reject(Status::Dropped, reason.to_owned(), row);
            self.packet.rejects.push((Some(self.tally.place), reject));
        }
    }

    #[inline]
    fn edited(&mut self, row: &Row) {
        if row.mark.forks > 0 && !row.value.is_null() {
            self.packet.share_edits(row);
        }
    }

    fn afterwards(&mut self, wait: Wait) {
        self.packet.wait = Some(wait);
    }

    fn fail(&mut self, row: &Row, error: Error) -> Result<()> {
        if error.kind != ErrorKind::Row {
            return Err(error);
        }
        let reject = self.tally.reject(Status::Failed, error.to_string(), row);
        if !self.tally.skip_errors {
            return Err(Error::run(format!("{}: {error}", reject.source))
                .hint("with `skip_op_error: true` the row is listed as failed and the run goes on"));
        }
        self.tally.add(self.packet, Count::Failed, 1);
        let RowId { split, ordinal, lineage } = &row.id;
        self.packet.cards.retain(|(id, _)| id.ordinal != *ordinal || id.lineage != *lineage || id.split != *split);
        self.packet.rejects.push((None, reject));
        Ok(())
    }
}

impl Drop for Log<'_> {
    fn drop(&mut self) {
        self.tally.add(self.packet, Count::Dropped, self.dropped as usize);
    }
}

pub struct Running<'a> {
    pub operator: &'a dyn Operator,
    pub traits: Traits,
    pub tally: &'a Tally,
    /// Only a heavy step has it.
    pub watch: Option<&'a Watch>,
}

impl<'a> Running<'a> {
    /// A server has time limits of its own.
    #[inline(never)]
    fn watched(&self, watch: &Watch, row: &mut Row) -> Result<Outcome> {
        let flight = watch.enter(self.tally.place, row)?;
        let mut work = || guarded(Error::row, || self.operator.process(row, &self.tally.cx));
        if self.traits.concurrency.is_some() && !self.traits.waits_for_device { work() } else { flight.timed(work) }
    }

    fn timed<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.tally.cx.timed(work).map_err(|error| self.tally.blame(error))
    }

    /// Row by row.
    pub fn process(&self, packet: &mut Packet, mode: Mode) -> Result<()> {
        let (mut rows, mut resumed) = (take(&mut packet.rows), packet.stream.take());
        if resumed.is_none() {
            self.tally.take_in(packet, &rows);
        }
        let (mut changes, is_test) = (Changes::default(), mode == Mode::Test);
        let room = if mode == Mode::Pausing && packet.can_divide() { STREAMED_BYTES } else { usize::MAX };
        self.timed(|| {
            let (mut log, mut paused) = (self.tally.log(packet), None);
            let first = usize::from(resumed.is_some());
            if let Some(resumed) = resumed.take() {
                paused = changes.stream(0, &mut rows[0], resumed, room, &mut log)?;
            }
            if first == 0 && rows.len() >= FEW_ROWS && !is_test && self.operator.process_all(&mut rows, &mut log) {
                rows.iter().for_each(|row| log.edited(row));
                return Ok(());
            }
            let sifted = (first == 0 && rows.len() >= FEW_ROWS).then(|| self.operator.sift(&rows)).flatten();
            let ((verdicts, reason), mut place) = (sifted.unwrap_or_default(), first);
            let mut batch = match self.traits.batch {
                Some(_) if paused.is_none() => self.operator.process_batch(&mut rows[first..], &self.tally.cx)?,
                _ => Vec::new(),
            }
            .into_iter();
            while paused.is_none() && place < rows.len() {
                // One guard serves many rows. Passing each outcome through one would stall the processor.
                let ran = guarded(Error::row, || {
                    while let Some(row) = rows.get_mut(place).filter(|_| paused.is_none()) {
                        self.tally.cx.check_stop()?;
                        let outcome = match verdicts.get(place) {
                            Some(Some(true)) => Ok(Outcome::Keep),
                            Some(Some(false)) => Ok(Outcome::Drop(reason.into())),
                            _ if self.traits.batch.is_some() => batch.next().expect("one for each row"),
                            _ if let Some(watch) = self.watch => self.watched(watch, row),
                            _ => self.operator.process(row, &self.tally.cx),
                        };
                        log.edited(row);
                        match outcome {
                            Ok(Outcome::Keep) if !row.value.is_null() => {}
                            Ok(Outcome::Become(value)) if !value.is_null() => row.renew(value),
                            Ok(Outcome::Drop(ref reason)) => {
                                match is_test {
                                    true => log.packet.set_aside(row.clone()),
                                    false => Rejects::drop(&mut log, row, reason),
                                }
                                changes.remove(row);
                            }
                            Ok(Outcome::Stream(values)) => {
                                paused = changes.stream(place, row, Stream { values, taken: 0 }, room, &mut log)?;
                            }
                            other => changes.settle(place, row, other, &mut log)?,
                        }
                        place += 1;
                    }
                    Ok(())
                });
                if let Err(error) = ran {
                    changes.settle(place, &mut rows[place], Err(error), &mut log)?;
                    place += 1;
                }
            }
            if let Some((place, row, stream)) = paused {
                let mut rest = log.packet.sibling(log.packet.input_bytes);
                (rest.rows, rest.stream) = ([row].into_iter().chain(rows.drain(place + 1..)).collect(), Some(stream));
                log.packet.rest = Some(Box::new(rest));
            }
            changes.apply(&mut rows);
            Ok(())
        })?;
        self.give(packet, rows);
        Ok(())
    }

    pub fn prepare(&self, ordered: &'a dyn Ordered, packet: &mut Packet) -> Result<Turn<'a>> {
        let mut rows = take(&mut packet.rows);
        self.tally.take_in(packet, &rows);
        self.timed(|| {
            let (mut log, mut flights) = (self.tally.log(packet), Vec::new());
            if let Some(watch) = self.watch {
                for row in take(&mut rows) {
                    match watch.enter(self.tally.place, &row) {
                        Ok(flight) => _ = (flights.push(flight), rows.push(row)),
                        Err(error) => log.fail(&row, error)?,
                    }
                }
            }
            let work = || ordered.prepare(rows, &mut log, &self.tally.cx);
            match &flights[..] {
                [flight] if self.traits.concurrency.is_none() => flight.timed(work),
                _ => work(),
            }
        })
    }

    pub fn take_turn(&self, turn: Turn, packet: &mut Packet) -> Result<()> {
        let rows = self.timed(|| turn(&mut self.tally.log(packet)))?;
        rows.iter().filter(|row| row.mark.forks > 0).for_each(|row| packet.share_edits(row));
        if let Some((ledger, state)) = packet.ledger.as_mut().and_then(|it| Some((it, self.operator.saved()?))) {
            ledger.states.retain(|(place, _)| *place != self.tally.place);
            ledger.states.push((self.tally.place, state));
        }
        if packet.wait.is_some() {
            packet.rows = rows;
        } else {
            self.give(packet, rows);
        }
        Ok(())
    }

    pub fn wait(&self, packet: &mut Packet, mode: Mode) -> Result<()> {
        let Some(wait) = packet.wait.take() else { return Ok(()) };
        let rows = take(&mut packet.rows);
        let rows = wait(rows, mode == Mode::Pausing, &mut self.tally.log(packet), &self.tally.cx);
        self.give(packet, rows.map_err(|error| self.tally.blame(error))?);
        Ok(())
    }

    pub fn give(&self, packet: &mut Packet, rows: Vec<Row>) {
        self.tally.add(packet, Count::Out, rows.len());
        self.tally.onlooker.iter().for_each(|onlooker| onlooker.leave(self.tally.place, &rows));
        packet.rows = rows;
    }
}
