//! Batches on their way into data files. Each stretch of them has a thread and files of its own.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, SyncSender};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use arrow_array::{ArrayRef, RecordBatch};
use paimon::CommitMessage;
use tamis_core::{Error, Result, Value};
use tamis_io::arrow::cell::{is_plain, values};

use super::Target;
use super::elsewhere::Sent;
use super::packet::weight;
use crate::catalog::Found;
use crate::files::Loan;
use crate::history::Deed;

/// In memory. The first stretch of each thread ends here, and its next is twice as long, so that a small table keeps every
/// thread busy and a large one has large files.
const FIRST_BYTES: u64 = 16 << 20;
const MOST_BYTES: u64 = 64 << 20;
/// An upload that stays open outlives the keys that a catalog lends.
const LONGEST: Duration = Duration::from_secs(15 * 60);
/// The batches that may wait for the one writer of a table with primary keys.
const KEYED_QUEUE: usize = 16;
/// A row group is held in memory until it is whole.
const GROUP_SIZE: (&str, &str) = ("write.parquet-buffer-size", "8mb");
const SAMPLE_ROWS: usize = 256;

pub struct Fitted {
    pub batch: RecordBatch,
    pub held: Vec<Loan>,
}

/// The files of a stretch, and the table as it was when they were written.
pub type Finished = (Found, Vec<CommitMessage>);

struct Open {
    batches: SyncSender<Fitted>,
    /// What is left of its bytes.
    room: u64,
    began: Instant,
}

pub struct Stretches {
    threads: usize,
    overwrites: bool,
    open: Option<Open>,
    running: VecDeque<JoinHandle<Result<Finished>>>,
    finished: Vec<Finished>,
    is_abandoned: Arc<AtomicBool>,
    sent: Option<Sent>,
}

/// Paimon's options for the columns in which no value repeats, where a dictionary would be built and thrown away.
fn without_dictionary(sample: &RecordBatch) -> Vec<String> {
    let is_unique = |column: &ArrayRef| {
        let cells = values(&column.slice(0, SAMPLE_ROWS));
        cells.iter().map(Value::to_string).collect::<HashSet<_>>().len() == SAMPLE_ROWS
    };
    let columns = sample.schema_ref().fields().iter().zip(sample.columns());
    let unique = columns.filter(|(field, column)| {
        column.len() >= SAMPLE_ROWS && is_plain(*column) && !field.name().contains('.') && is_unique(column)
    });
    unique.map(|(field, _)| format!("parquet.enable.dictionary#{}", field.name())).collect()
}

pub fn write(
    found: Found,
    overwrites: bool,
    batches: impl IntoIterator<Item = Fitted>,
    is_abandoned: &AtomicBool,
) -> Result<Finished> {
    let mut batches = batches.into_iter().take_while(|_| !is_abandoned.load(Relaxed)).peekable();
    let plain = batches.peek().map(|first| without_dictionary(&first.batch)).unwrap_or_default();
    let plain = plain.iter().filter(|key| !found.table.schema().options().contains_key(*key));
    let options = plain.map(|key| (key.as_str(), "false")).chain([("blob.copy-buffer-size", "4mb")]);
    let has_size = found.table.schema().options().contains_key(GROUP_SIZE.0);
    let options = options.chain((!has_size).then_some(GROUP_SIZE));
    // The writer of ORC has no compression.
    let is_orc = found.table.schema().options().get("file.format").is_some_and(|it| it.eq_ignore_ascii_case("orc"));
    let options = options.chain(is_orc.then_some(("file.compression", "none")));
    let table = found.with(&options.collect::<Vec<_>>());
    let builder = if overwrites { table.new_write_builder().with_overwrite() } else { table.new_write_builder() };
    let (mut writer, mut kept) = (found.files.run(async { builder.new_write() })?, Vec::new());
    for Fitted { batch, held } in batches {
        found.files.run(writer.write_arrow_batch(&batch))?;
        // A writer with keys holds its rows back.
        kept.extend((!table.schema().primary_keys().is_empty() && has_blobs(&batch)).then_some(held));
    }
    if is_abandoned.load(Relaxed) {
        found.files.stores.block_on(writer.close());
        return Err(Error::interrupted());
    }
    let messages = found.files.run(writer.prepare_commit())?;
    Ok((found, messages))
}

fn has_blobs(batch: &RecordBatch) -> bool {
    batch.columns().iter().any(|column| crate::read::blobs::holds_blobs(column.data_type()))
}

impl Stretches {
    pub fn new(threads: usize, target: &Target) -> Self {
        let overwrites = matches!(target.decided().signature.deed, Deed::Overwrite | Deed::Replace);
        let (open, running, finished, is_abandoned) = Default::default();
        Self { threads, overwrites, open, running, finished, is_abandoned, sent: Sent::of(target, overwrites) }
    }

    fn wait_for_all_but(&mut self, left: usize) -> Result<()> {
        while self.running.len() > left
            && let Some(thread) = self.running.pop_front()
        {
            self.finished.push(thread.join().unwrap_or_else(|_| Err(Error::run("internal error")))?);
        }
        Ok(())
    }

    fn begin(&mut self, found: &Found) -> Result<Open> {
        // Of rows with one key the last counts, and only one writer can tell which that is.
        let is_keyed = !found.table.schema().primary_keys().is_empty();
        self.wait_for_all_but(if is_keyed { 0 } else { self.threads })?;
        let (batches, receiver) = mpsc::sync_channel(if is_keyed { KEYED_QUEUE } else { 4096 });
        let (found, overwrites, is_abandoned) = (found.clone(), self.overwrites, self.is_abandoned.clone());
        let thread = std::thread::Builder::new().name("tamis-table".into()).stack_size(16 << 20);
        let room = MOST_BYTES.min(FIRST_BYTES << ((self.finished.len() + self.running.len()) / self.threads).min(8));
        self.running
            .push_back(thread.spawn(move || write(found, overwrites, receiver, &is_abandoned)).map_err(Error::run)?);
        Ok(Open { batches, room, began: Instant::now() })
    }

    pub fn add(&mut self, found: &Found, fitted: Fitted) -> Result<()> {
        if self.sent.as_mut().map(|sent| sent.takes(found, &fitted)).transpose()? == Some(true) {
            return Ok(());
        }
        let mut open = self.open.take().map_or_else(|| self.begin(found), Ok)?;
        open.room = open.room.saturating_sub(weight(fitted.batch.columns().iter(), &fitted.held));
        if open.batches.send(fitted).is_err() {
            return self.wait_for_all_but(0).and(Err(Error::run("internal error")));
        }
        let goes_on =
            open.room > 0 && open.began.elapsed() < LONGEST || !found.table.schema().primary_keys().is_empty();
        self.open = goes_on.then_some(open);
        Ok(())
    }

    /// Ends the stretch that is open.
    pub fn cut(&mut self) -> Result<()> {
        self.open = None;
        self.sent.as_mut().map_or(Ok(()), Sent::cut)
    }

    /// All that was written, in order.
    pub fn finish(&mut self) -> Result<Vec<Finished>> {
        self.cut().and_then(|()| self.wait_for_all_but(0))?;
        self.finished.extend(self.sent.as_mut().map(Sent::finish).transpose()?.into_iter().flatten());
        Ok(std::mem::take(&mut self.finished))
    }
}

impl Drop for Stretches {
    fn drop(&mut self) {
        self.is_abandoned.store(true, Relaxed);
        self.open = None;
        self.running.drain(..).for_each(|thread| drop(thread.join()));
    }
}
