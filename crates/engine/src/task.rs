//! The pieces of work that threads take, and the work that each leaves behind.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;
use tamis_core::{
    Chunk, Chunks, Error, ErrorKind, Flush, Part, RejectSink, Rejects, Result, Row, Sink, Source, Split, Turn, Value,
    key_of,
};

use crate::Progress;
use crate::false_start::FalseStart;
use crate::journal::{Count, Keeper, Ledger, Position};
use crate::machine::{Machine, Pause};
use crate::packet::Packet;
use crate::queues::{Key, Rule};
use crate::step::{Mode, Tally};

/// The station where splits are read. Each instruction has two after it: [`before`] and [`within`].
pub const READING: usize = 0;
/// So many records are always made into rows, for an onlooker to see.
const FIRST_ROWS: f64 = 1000.0;

/// Where a packet waits for a core, to go on from instruction `at`.
fn before(at: usize) -> usize {
    2 * at + 1
}

/// Where a packet waits for its turn in instruction `at`, or for a lane. After the last instruction, that is the sink.
pub fn within(at: usize) -> usize {
    2 * at + 2
}

pub enum Work<'a> {
    /// The unread part of a split, which is `share` of the job and of which `done` is read.
    Read {
        split: Arc<Split>,
        chunks: Option<Chunks>,
        share: f64,
        done: f64,
    },
    Parse(Chunk, f64),
    Advance(Packet),
    Wait(Packet, Option<Turn<'a>>),
    Flush(Option<Flush<'a>>),
}

/// Work to be queued: its station, key and bytes.
pub type Next<'a> = Vec<(usize, Key, Work<'a>, usize)>;

/// What follows the last instruction.
pub struct Outlet<'a> {
    pub sink: Option<&'a mut dyn Sink>,
    pub rejects: &'a mut dyn RejectSink,
    pub false_start: FalseStart,
}

pub struct Tasks<'a> {
    pub source: &'a dyn Source,
    pub reading: &'a Tally,
    pub machine: Machine<'a>,
    pub has_sink: bool,
    pub outlet: Mutex<Outlet<'a>>,
    pub progress: Mutex<Progress>,
    /// The weight of the files that could not be read to their end.
    pub unreadable: AtomicU64,
    /// Whether `false_start` still needs every packet.
    pub is_judging: AtomicBool,
    pub keeper: Option<Keeper<'a>>,
}

fn child(key: &Key, place: usize) -> Key {
    key.iter().copied().chain([place as u32]).collect()
}

/// The key of what follows a chunk of a split or of a flush.
fn following(key: &Key) -> Key {
    Key::from_slice(&[key[0], key[1] + 1])
}

/// Sends a packet on from instruction `at`, and its rest back there. The rest of a rest gets no longer a key.
fn in_two<'a>(at: usize, key: Key, mut packet: Packet, is_rest: bool) -> Next<'a> {
    let (rest, mut later) = (*packet.rest.take().expect("it was left"), key.clone());
    if is_rest {
        *later.last_mut().expect("never empty") += 1
    } else {
        later.push(1)
    }
    vec![(before(at + 1), child(&key, 0), Work::Advance(packet), 0), (before(at), later, Work::Advance(rest), 0)]
}

impl<'a> Tasks<'a> {
    pub fn end(&self) -> usize {
        self.machine.program.code.len()
    }

    pub fn rules(&self) -> impl Iterator<Item = Rule> {
        let of = |at| [Rule::Free, self.machine.concurrency(at).map_or(Rule::InTurn, Rule::Lane)];
        [Rule::Free].into_iter().chain((0..=self.end()).flat_map(of))
    }

    pub fn run(&self, station: usize, key: Key, work: Work<'a>) -> Result<Next<'a>> {
        let at = station.saturating_sub(1) / 2;
        match work {
            Work::Read { split, chunks, share, done } => {
                self.reading.cx.timed(|| self.read(key, split, chunks, share, done))
            }
            Work::Parse(chunk, share) if let Some(next) = self.pass_whole(&key, &chunk, share) => Ok(next),
            Work::Parse(chunk, share) => {
                let packet = self.reading.cx.timed(|| self.parse(&key, chunk, share))?;
                self.advance(0, key, packet)
            }
            Work::Advance(packet) => self.advance(at, key, packet),
            Work::Wait(packet, _) if at == self.end() => self.deliver(packet).map(|()| Vec::new()),
            Work::Wait(mut packet, turn) => {
                let is_rest = packet.stream.is_some();
                let next = match turn.zip(self.machine.step_at(at)) {
                    Some((turn, step)) => step.take_turn(turn, &mut packet).map(|()| at + 1),
                    None => self.machine.execute(at, &mut packet, Mode::Pausing),
                }?;
                if packet.rest.is_some() {
                    return Ok(in_two(at, key, packet, is_rest));
                }
                Ok(vec![(before(next), key, Work::Advance(packet), 0)])
            }
            Work::Flush(rest) => self.flush(at, key, rest),
        }
    }

    fn read(&self, key: Key, split: Arc<Split>, chunks: Option<Chunks>, share: f64, done: f64) -> Result<Next<'a>> {
        let start = self.start();
        if let Some(bookmark) = start.start.filter(|_| chunks.is_none() && key[0] == start.split)
            && let Some(chunks) = self.source.read_from(&split, bookmark, &self.reading.cx)
        {
            let rest = Work::Read { split, chunks: Some(chunks?), share, done };
            return Ok(vec![(READING, Key::from_slice(&[start.split, start.chunk]), rest, 0)]);
        }
        let next = self.reading.cx.check_stop().and_then(|()| {
            if key[0] < start.split {
                return Ok(None);
            }
            let mut chunks = chunks.map_or_else(|| self.source.read(split.clone(), &self.reading.cx), Ok)?;
            Ok(chunks.next().transpose()?.map(|chunk| (chunk, chunks)))
        });
        let is_the_end = |error: &Error| error.kind == ErrorKind::Interrupted && self.source.is_open_ended();
        let Some((chunk, chunks)) = next.or_else(|error| if is_the_end(&error) { Ok(None) } else { Err(error) })?
        else {
            if key[0] == start.split && key[1] <= start.chunk && start != Position::default() {
                return Err(self.divided_otherwise());
            }
            self.progress.lock().done += share * (1.0 - done);
            return Ok(Vec::new());
        };
        let now_done = chunk.done.clamp(done, 1.0);
        let rest = Work::Read { split, chunks: Some(chunks), share, done: now_done };
        if key[0] == start.split && key[1] < start.chunk {
            self.progress.lock().done += share * (now_done - done);
            return Ok(vec![(READING, following(&key), rest, 0)]);
        }
        Ok(vec![
            (READING, following(&key), rest, 0),
            (before(0), key, Work::Parse(chunk, share * (now_done - done)), 0),
        ])
    }

    /// The first chunk that earlier runs have not finished.
    fn start(&self) -> Position {
        self.keeper.as_ref().and_then(|it| it.journal.earlier()).map(|it| it.position).unwrap_or_default()
    }

    fn divided_otherwise(&self) -> Error {
        Error::usage("the input is no longer as the unfinished run found it").hint("run it again, and it starts over")
    }

    /// Takes a chunk to the last step without making its rows.
    fn pass_whole(&self, key: &Key, chunk: &Chunk, share: f64) -> Option<Next<'a>> {
        let is_late = || key[..] != [0, 0] && self.progress.lock().inputs >= FIRST_ROWS;
        let records = chunk.whole.as_ref().filter(|_| self.reading.cx.passes_whole && is_late())?;
        let mut packet = Packet::new(share, records.count(), chunk.bytes);
        let turn = self.machine.advance_whole(records, &mut packet)?;
        self.reading.pass(&mut packet);
        Some(vec![(within(self.end() - 1), key.clone(), Work::Wait(packet, Some(turn)), chunk.bytes)])
    }

    fn parse(&self, key: &Key, chunk: Chunk, share: f64) -> Result<Packet> {
        let mut batch = (chunk.parse)()?;
        let count = batch.rows.len() + batch.unreadable.len();
        let mut packet = Packet::new(share, count, chunk.bytes);
        if self.keeper.is_some() {
            let first = batch.rows.first().map(|row| &row.id).or(batch.unreadable.first().map(|(id, _)| id));
            let first = key_of(&first.map(|id| id.stable())) as u64;
            let position = Position { split: key[0], chunk: key[1], first, start: chunk.start };
            let start = self.start();
            if start != Position::default() && key[..] == [start.split, start.chunk] && position != start {
                return Err(self.divided_otherwise());
            }
            packet.ledger = Some(Ledger::at(position));
        }
        self.reading.add(&mut packet, Count::In, count);
        let unread = batch.unreadable.iter().filter(|(id, _)| id.split.part == Part::Unreadable);
        let unread = unread.map(|(id, _)| id.split.weight).sum();
        self.unreadable.fetch_add(unread, Relaxed);
        packet.ledger.iter_mut().for_each(|ledger| ledger.unreadable = unread);
        let mut log = self.reading.log(&mut packet);
        for (id, error) in batch.unreadable {
            log.fail(&Row::new(id, Value::Null), error).map_err(|error| self.reading.blame(error))?;
        }
        for null in batch.rows.extract_if(.., |row| row.value.is_null()) {
            Rejects::drop(&mut log, &null, "the record is null");
        }
        drop(log);
        self.reading.add(&mut packet, Count::Out, batch.rows.len());
        packet.rows = batch.rows;
        Ok(packet)
    }

    fn advance(&self, at: usize, key: Key, mut packet: Packet) -> Result<Next<'a>> {
        let resumed_at = packet.stream.is_some().then_some(at);
        Ok(match self.machine.advance(at, &mut packet)? {
            (at, Pause::Unfinished) => in_two(at, key, packet, resumed_at == Some(at)),
            (at, Pause::Divide(most)) => {
                let parts = (1..).zip(packet.divide(most));
                let parts = parts.map(|(place, part)| (before(at), child(&key, place), Work::Advance(part), 0));
                self.finish(child(&key, 0), packet).into_iter().chain(parts).collect()
            }
            (at, _) if at == self.end() => self.finish(key, packet),
            (at, Pause::Wait(turn, bytes)) => vec![(within(at), key, Work::Wait(packet, turn), bytes)],
        })
    }

    /// Queues the packet for the sink, unless it has nothing to deliver.
    fn finish(&self, key: Key, mut packet: Packet) -> Next<'a> {
        let mut progress = self.progress.lock();
        progress.done += packet.share;
        progress.inputs += packet.inputs;
        progress.rows_out += (packet.rows.len() + packet.whole) as u64;
        drop(progress);
        packet.ledger.iter_mut().for_each(|ledger| ledger.rows_out = packet.rows.len() as u64);
        if !self.has_sink {
            (packet.rows, packet.input_bytes) = (Vec::new(), 0);
        }
        if packet.rows.is_empty()
            && packet.rejects.is_empty()
            && packet.cards.is_empty()
            && packet.ledger.is_none()
            && !self.is_judging.load(Relaxed)
        {
            return Vec::new();
        }
        let bytes = packet.size();
        vec![(within(self.end()), key, Work::Wait(packet, None), bytes)]
    }

    fn deliver(&self, packet: Packet) -> Result<()> {
        let mut outlet = self.outlet.lock();
        let is_judged = if self.is_judging.load(Relaxed) { outlet.false_start.add(&packet) } else { Ok(true) };
        if let Some((keeper, ledger)) = self.keeper.as_ref().zip(packet.ledger) {
            keeper.add(*ledger, outlet.rejects)?;
        }
        if let Some(onlooker) = self.reading.onlooker.as_ref().filter(|_| !packet.cards.is_empty()) {
            onlooker.kept(packet.cards);
        }
        for (dropped_by, reject) in packet.rejects {
            let tally = dropped_by.map(|step| self.machine.steps.get(step).map_or(self.reading, |step| step.tally));
            if tally.is_none_or(|it| it.drops_to_list.fetch_update(Relaxed, Relaxed, |n| n.checked_sub(1)).is_ok()) {
                match dropped_by {
                    Some(step) => outlet.rejects.write_dropped(step, reject)?,
                    None => outlet.rejects.write(reject)?,
                }
            }
        }
        self.is_judging.store(!is_judged?, Relaxed);
        outlet.sink.as_mut().map_or(Ok(()), |sink| sink.write(packet.rows))
    }

    /// The next instruction from `at` whose step may hold rows back.
    pub fn next_flush(&self, at: usize) -> Option<usize> {
        (at..self.end()).find(|&at| self.machine.step_at(at).is_some_and(|step| step.operator.ordered().is_some()))
    }

    fn flush(&self, at: usize, key: Key, rest: Option<Flush<'a>>) -> Result<Next<'a>> {
        let step = self.machine.step_at(at).expect("found by `next_flush`");
        let (ordered, tally) = (step.operator.ordered().expect("found by `next_flush`"), step.tally);
        let next = tally.cx.timed(|| {
            let mut rest = rest.map_or_else(|| ordered.flush(&tally.cx), Ok)?;
            Ok(rest.next().transpose()?.map(|rows| (rows, rest)))
        });
        let Some((mut rows, rest)) = next.map_err(|error| tally.blame(error))? else { return Ok(Vec::new()) };
        let mut packet = Packet::default();
        // A flush cannot list rejects itself, so its step sees the rows once more.
        step.operator.process_all(&mut rows, &mut tally.log(&mut packet));
        step.give(&mut packet, rows);
        packet.rows.iter_mut().for_each(|row| row.mark = Default::default());
        let serial_end = self.machine.program.serial_end(at);
        if let Some(end) = serial_end {
            self.machine.record_by_record(at + 1..end, &mut packet)?;
        }
        let onward = (before(serial_end.unwrap_or(at + 1)), key.clone(), Work::Advance(packet), 0);
        Ok(vec![(within(at), following(&key), Work::Flush(Some(rest)), 0), onward])
    }
}
