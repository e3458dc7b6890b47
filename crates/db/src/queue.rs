//! Writes packets in their order, on a thread of its own. What has come while one request ran goes in the next.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use tamis_core::{Context, Error, Result};

use crate::link::{Fault, Item, Session};

/// The packets that may wait for the server.
pub const LANES: usize = 128;
const REQUEST_BYTES: usize = 4 << 20;
const WAITING_BYTES: usize = 4 * REQUEST_BYTES;
const STOP_POLL: Duration = Duration::from_millis(50);

/// For each item, why it was refused, or else whether an earlier attempt had written it.
pub type Verdicts = Vec<Result<bool>>;

struct Packet {
    items: Vec<Item>,
    reply: Sender<Result<Verdicts>>,
}

#[derive(Default)]
struct State {
    packets: VecDeque<Packet>,
    items: usize,
    bytes: usize,
    /// No packet comes until these are written.
    is_urgent: bool,
    is_closed: bool,
}

#[derive(Default)]
pub struct Queue {
    state: Mutex<State>,
    changed: Condvar,
}

fn weight(item: &Item) -> usize {
    item.bytes.len() + item.cells.iter().map(|cell| cell.size()).sum::<usize>()
}

impl Queue {
    /// With `is_taken_up`, an earlier run may have written the first items.
    pub fn start(session: Session, is_taken_up: bool) -> Result<Arc<Self>> {
        let (queue, sender) = (Arc::<Self>::default(), Courier { session, is_replaying: is_taken_up });
        let own = queue.clone();
        std::thread::Builder::new()
            .name("tamis-database".into())
            .spawn(move || own.serve(sender))
            .map_err(Error::run)?;
        Ok(queue)
    }

    /// Waits for room.
    pub fn push(&self, items: Vec<Item>, cx: &Context) -> Result<Receiver<Result<Verdicts>>> {
        let ((reply, receiver), bytes) = (mpsc::channel(), items.iter().map(weight).sum::<usize>());
        let mut state = self.state.lock();
        while state.bytes > WAITING_BYTES {
            cx.check_stop()?;
            self.changed.wait_for(&mut state, STOP_POLL);
        }
        (state.items, state.bytes) = (state.items + items.len(), state.bytes + bytes);
        state.packets.push_back(Packet { items, reply });
        self.changed.notify_all();
        Ok(receiver)
    }

    pub fn wait(&self, receiver: &Receiver<Result<Verdicts>>, is_urgent: bool, cx: &Context) -> Result<Verdicts> {
        if is_urgent {
            self.state.lock().is_urgent = true;
            self.changed.notify_all();
        }
        loop {
            match receiver.recv_timeout(STOP_POLL) {
                Ok(verdicts) => return verdicts,
                Err(mpsc::RecvTimeoutError::Timeout) => cx.check_stop()?,
                Err(mpsc::RecvTimeoutError::Disconnected) => return Err(Error::run("internal error in a writer")),
            }
        }
    }

    pub fn close(&self) {
        self.state.lock().is_closed = true;
        self.changed.notify_all();
    }

    fn take(&self, most: usize, linger: Duration) -> Option<Vec<Packet>> {
        let mut state = self.state.lock();
        self.changed.wait_while(&mut state, |it| it.packets.is_empty() && !it.is_closed);
        let has_room = |it: &mut State| it.items < most && it.bytes < REQUEST_BYTES && it.packets.len() < LANES;
        self.changed.wait_while_for(&mut state, |it| has_room(it) && !it.is_urgent && !it.is_closed, linger);
        let (mut taken, mut count) = (Vec::new(), 0);
        while let Some(packet) = state.packets.pop_front_if(|it| count == 0 || count + it.items.len() <= most) {
            count += packet.items.len();
            state.bytes -= packet.items.iter().map(weight).sum::<usize>();
            taken.push(packet);
        }
        (state.items, state.is_urgent) = (state.items - count, false);
        self.changed.notify_all();
        (!state.is_closed).then_some(taken)
    }

    fn serve(&self, mut courier: Courier) {
        let (usual, linger) = courier.session.target.kind.batch;
        let (most, mut broken) = (courier.session.target.buffer_size.unwrap_or(usual), None);
        while let Some(packets) = self.take(most, linger) {
            let items: Vec<_> = packets.iter().flat_map(|packet| &packet.items).collect();
            let verdicts = broken.clone().map_or_else(|| courier.send_all(&items, most), Err);
            broken = verdicts.as_ref().err().cloned();
            let mut verdicts = verdicts.map(Vec::into_iter);
            for Packet { items, reply } in &packets {
                let own = verdicts.as_mut().map(|all| all.take(items.len()).collect());
                let _ = reply.send(own.map_err(|error| error.clone()));
            }
        }
    }
}

pub struct Courier {
    pub session: Session,
    /// Whether every item so far was there already.
    pub is_replaying: bool,
}

impl Courier {
    pub fn send_all(&mut self, items: &[&Item], most: usize) -> Result<Verdicts> {
        let mut verdicts = Vec::with_capacity(items.len());
        while verdicts.len() < items.len() {
            let (start, mut bytes) = (verdicts.len(), 0);
            let fits = |item: &&&Item| (bytes += weight(item), bytes <= REQUEST_BYTES).1;
            let count = items[start..].iter().take(most).take_while(fits).count().max(1);
            self.send(items, start..start + count, false, &mut verdicts)?;
        }
        Ok(verdicts)
    }

    /// A request that is refused as a whole is halved, until the items to blame are alone.
    fn send(&mut self, all: &[&Item], range: Range<usize>, mut is_again: bool, verdicts: &mut Verdicts) -> Result<()> {
        let items = &all[range.clone()];
        let outcome = self.session.patiently(|link, again| (is_again |= again, link.write(items)).1);
        let mut faults = vec![None; items.len()];
        match outcome {
            Ok(refusals) => refusals.into_iter().for_each(|(place, fault)| faults[place] = Some(fault)),
            Err(Fault::Refused(_) | Fault::Duplicate(_)) if items.len() > 1 => {
                let middle = range.start + items.len() / 2;
                self.send(all, range.start..middle, is_again, verdicts)?;
                return self.send(all, middle..range.end, is_again, verdicts);
            }
            Err(fault) => faults[0] = Some(fault),
        }
        for (item, fault) in items.iter().zip(faults) {
            self.is_replaying &= fault.is_some();
            verdicts.push(match fault {
                None => Ok(false),
                Some(Fault::Duplicate(_)) if is_again || self.is_replaying || item.is_named_here => Ok(true),
                Some(fault @ (Fault::Refused(_) | Fault::Duplicate(_))) => Err(self.session.target.error(fault)),
                Some(fault) => return Err(self.session.target.error(fault)),
            });
        }
        Ok(())
    }
}
