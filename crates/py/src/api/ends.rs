//! The source and the sink that lead to the thread which called the API.

use std::sync::mpsc::{Receiver, SyncSender};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use pyo3::prelude::*;
use pyo3::types::PyIterator;
use tamis_core::{Batch, Chunk, Chunks, Context, Error, Part, Result, Row, RowId, Sink, Source, Split, Value};

use super::run::Event;
use crate::interpreter::convert::Crossing;
use crate::interpreter::errors;

const BATCH_ITEMS: usize = 1024;
const BATCH_BYTES: usize = 1 << 20;
/// The items of a slow generator are handed on after this long.
const PATIENCE: Duration = Duration::from_millis(100);

/// Some items, and the bytes that they hold. An item that cannot be a record is an error.
#[derive(Default)]
pub struct Taken(Vec<Result<Value>>, usize);

impl Taken {
    /// None are left if it has none. An exception is the iterator's own.
    pub fn from<'py>(items: &Bound<'py, PyIterator>, crossing: &mut Crossing<'_, 'py>) -> PyResult<Self> {
        let (mut taken, began) = (Self::default(), Instant::now());
        for item in items.clone() {
            let value = crossing.receive(&item?).map_err(|cause| errors::from_python(items.py(), &cause));
            taken.1 += value.as_ref().map_or(0, Value::size);
            taken.0.push(value);
            if taken.0.len() == BATCH_ITEMS || taken.1 >= BATCH_BYTES || began.elapsed() >= PATIENCE {
                break;
            }
        }
        Ok(taken)
    }
}

/// The caller's own thread runs a generator, since some, such as SQLite's cursors, work on no other.
pub struct Items {
    pub events: SyncSender<Event>,
    pub taken: Mutex<Option<Receiver<Taken>>>,
}

impl Source for Items {
    fn splits(&self) -> Result<Vec<Split>> {
        Ok(vec![Split { path: "items".into(), name: "items".to_owned(), part: Part::Records, input: 0, weight: 1 }])
    }

    fn read(&self, split: Arc<Split>, _: &Context) -> Result<Chunks> {
        let (events, taken) = (self.events.clone(), self.taken.lock().unwrap().take().expect("read once"));
        let mut ordinals = 0..;
        Ok(Box::new(std::iter::from_fn(move || {
            let Some(Taken(items, bytes)) = events.send(Event::Hungry).ok().and_then(|()| taken.recv().ok()) else {
                return Some(Err(Error::interrupted()));
            };
            let (mut batch, is_end) = (Batch::default(), items.is_empty());
            for (item, ordinal) in items.into_iter().zip(&mut ordinals) {
                match (item, RowId::new(&split, ordinal)) {
                    (Ok(value), id) => batch.rows.push(Row::new(id, value)),
                    (Err(error), id) => batch.unreadable.push((id, error)),
                }
            }
            (!is_end).then(|| Ok(Chunk::new(|| Ok(batch), bytes, 0.0)))
        })))
    }

    fn describe(&self) -> Result<String> {
        Ok("items from Python".to_owned())
    }
}

/// Waits until the caller has taken the rows before, and interrupts the run once it has all that it wants.
pub struct Handover {
    pub events: SyncSender<Event>,
    pub wanted: usize,
}

impl Sink for Handover {
    fn write(&mut self, rows: Vec<Row>) -> Result<()> {
        let records: Vec<_> = rows.into_iter().take(self.wanted).map(|row| row.value).collect();
        self.wanted -= records.len();
        let is_taken = records.is_empty() || self.events.send(Event::Rows(records)).is_ok();
        if is_taken && self.wanted > 0 { Ok(()) } else { Err(Error::interrupted()) }
    }

    fn publish(self: Box<Self>) -> Result<()> {
        Ok(())
    }
}
