//! Finds the row that crashes or hangs the process.
//!
//! The rows in flight are written to a file, which the supervisor keeps when it starts the run again. Those that were
//! there at a crash then go one at a time, and one that is there alone at the next crash is failed from then on.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tamis_core::{Context, Error, Result, Row, key_of};

/// The reason of a row that crashed or hung the process has this.
pub const GUILTY: &str = "also when tried alone";

/// The file starts with this many bytes of slots, each a row's key with its flags in the lowest bits. The supervisor
/// starts the run again only if one is set. The verdicts follow.
const SLOT_BYTES: usize = 1 << 16;
const FLYING: u64 = 1;
const ON_TRIAL: u64 = 2;
const HUNG: u64 = 4;
const FLAGS: u64 = 7;
/// Restarts in a row that may find no guilty row.
const MOST_FRUITLESS: u32 = 10;
/// A suspect may never come again, so the run does not wait for one longer than this.
const MOST_WAITING: Duration = Duration::from_secs(1800);
/// A row's time limit grows by its own length for each stretch of media of this many seconds.
const STRETCH_SECONDS: f64 = 60.0;

#[derive(Default, Deserialize, Serialize)]
struct Verdicts {
    /// With the reasons.
    guilty: HashMap<u64, String>,
    fruitless: u32,
}

struct Slot {
    word: u64,
    /// 0 while the row has no time limit.
    media_seconds: Arc<AtomicU64>,
    spent: Duration,
}

#[derive(Default)]
struct State {
    slots: Vec<Option<Slot>>,
    suspects: HashSet<u64>,
    /// How long it has been since a suspect was in flight.
    waited: Duration,
}

pub struct Watch {
    file: File,
    limit: Option<Duration>,
    guilty: HashMap<u64, String>,
    state: Mutex<State>,
}

/// A row in a step.
pub struct Flight<'a> {
    watch: &'a Watch,
    slot: usize,
    media_seconds: Arc<AtomicU64>,
}

impl Watch {
    /// `crash` is how the last process ended, if this one follows it.
    pub fn new(file: File, crash: Option<&str>, limit: Option<Duration>) -> Result<Self> {
        let mut bytes = vec![0; file.metadata().map_err(Error::run)?.len() as usize];
        file.read_exact_at(&mut bytes, 0).map_err(Error::run)?;
        let (slots, verdicts) = bytes.split_at(SLOT_BYTES.min(bytes.len()));
        let mut verdicts: Verdicts = postcard::from_bytes(verdicts).unwrap_or_default();
        let mut flying: Vec<_> = slots.as_chunks().0.iter().map(|word| u64::from_ne_bytes(*word)).collect();
        let wanted = if flying.iter().any(|word| word & HUNG != 0) { HUNG } else { FLYING };
        flying.retain(|word| word & wanted != 0);

        let (guilty, suspects): (Vec<_>, Vec<_>) = flying.into_iter().partition(|word| word & ON_TRIAL != 0);
        let reason = match wanted {
            HUNG => format!("it hung, {GUILTY}; if it only needs more time, raise `media_timeout`"),
            _ => format!("it crashed the process ({}), {GUILTY}", crash.unwrap_or_default()),
        };
        verdicts.fruitless = if guilty.is_empty() && crash.is_some() { verdicts.fruitless + 1 } else { 0 };
        verdicts.guilty.extend(guilty.iter().map(|word| (word & !FLAGS, reason.clone())));
        let contents = postcard::to_extend(&verdicts, vec![0; SLOT_BYTES]).map_err(Error::run)?;
        crash.map(|_| file.write_all_at(&contents, 0)).transpose().map_err(Error::run)?;
        if verdicts.fruitless > MOST_FRUITLESS {
            return Err(Error::run(format!(
                "the run keeps crashing ({}), and no row is to blame",
                crash.unwrap_or("")
            ))
            .hint("if memory ran out, lower `np`; the same command goes on from here"));
        }
        let suspects = suspects.iter().map(|word| word & !FLAGS).collect();
        Ok(Self { file, limit, guilty: verdicts.guilty, state: Mutex::new(State { suspects, ..State::default() }) })
    }

    /// Whether only one piece of work may run at a time.
    pub(crate) fn is_trying(&self) -> bool {
        !self.state.lock().suspects.is_empty()
    }

    fn write(&self, slot: usize, word: u64) {
        if slot < SLOT_BYTES / size_of::<u64>() {
            // At worst, a crash is not survived.
            let _ = self.file.write_all_at(&word.to_ne_bytes(), (slot * size_of::<u64>()) as u64);
        }
    }

    /// Fails if the row is guilty in this step.
    pub(crate) fn enter(&self, step: usize, row: &Row) -> Result<Flight<'_>> {
        let key = key_of(&(step, row.id.stable())) as u64 & !FLAGS;
        if let Some(reason) = self.guilty.get(&key) {
            return Err(Error::row(reason));
        }
        let (mut state, media_seconds) = (self.state.lock(), Arc::<AtomicU64>::default());
        let word = key | FLYING | if state.suspects.contains(&key) { ON_TRIAL } else { 0 };
        let slot = state.slots.iter().position(Option::is_none).unwrap_or(state.slots.len());
        let count = state.slots.len().max(slot + 1);
        state.slots.resize_with(count, || None);
        state.slots[slot] = Some(Slot { word, media_seconds: media_seconds.clone(), spent: Duration::ZERO });
        self.write(slot, word);
        Ok(Flight { watch: self, slot, media_seconds })
    }

    /// Ends the process if a row has passed its time limit. A thread in FFmpeg cannot be stopped otherwise.
    pub(crate) fn tick(&self, elapsed: Duration) {
        // The time that the process was suspended does not count.
        let (elapsed, mut state) = (elapsed.min(Duration::from_secs(1)), self.state.lock());
        let is_on_trial = state.slots.iter().flatten().any(|slot| slot.word & ON_TRIAL != 0);
        state.waited = if is_on_trial { Duration::ZERO } else { state.waited + elapsed };
        if state.waited > MOST_WAITING {
            state.suspects.clear();
        }
        for (place, slot) in state.slots.iter_mut().enumerate().filter_map(|(place, it)| Some((place, it.as_mut()?))) {
            let (Some(limit), seconds @ 1..) = (self.limit, slot.media_seconds.load(Relaxed)) else { continue };
            slot.spent += elapsed;
            if slot.spent.as_secs_f64() > limit.as_secs_f64() * (1.0 + seconds as f64 / STRETCH_SECONDS) {
                self.write(place, slot.word | HUNG);
                // SAFETY: it takes no pointer.
                unsafe { libc::raise(libc::SIGKILL) };
            }
        }
    }
}

impl Flight<'_> {
    /// Does `work` under the time limit.
    pub fn timed<T>(&self, work: impl FnOnce() -> T) -> T {
        Context::measuring(&self.media_seconds, work)
    }
}

impl Drop for Flight<'_> {
    fn drop(&mut self) {
        let mut state = self.watch.state.lock();
        let slot = state.slots[self.slot].take().expect("it is this flight's");
        state.suspects.remove(&(slot.word & !FLAGS));
        self.watch.write(self.slot, 0);
    }
}
