//! Stretches whose data files other machines write, so that their BLOBs do not pass through the committer.

use std::io::Cursor;
use std::path::Path;
use std::sync::Arc;

use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::StreamWriter;
use paimon::CommitMessage;
use paimon::table::COMMIT_MESSAGE_SERIALIZER_VERSION;
use serde::{Deserialize, Serialize};
use tamis_core::{Error, Result};
use tamis_io::{Blob, Place};

use super::Target;
use super::packet::weight;
use super::stretches::{Finished, Fitted, write};
use crate::catalog::Found;
use crate::errors::explain;
use crate::files::Loans;

/// The first stretches are short, so that a small table keeps several machines busy.
const FIRST_BYTES: u64 = 64 << 20;
const MOST_BYTES: u64 = 1 << 30;
/// A stretch's other cells are in memory.
const MOST_CELL_BYTES: u64 = 16 << 20;

pub trait Elsewhere: Send + Sync {
    /// Keeps a task, and gives its number.
    fn add(&self, task: &[u8]) -> Result<usize>;

    /// Has `Usage::write_for_another` do these tasks, and gives what that returned for each.
    fn perform(&self, tasks: &[usize]) -> Result<Vec<Vec<u8>>>;
}

#[derive(Deserialize, Serialize)]
struct Task {
    target: usize,
    overwrites: bool,
    schema: String,
    /// As an Arrow stream.
    batches: Vec<u8>,
    loans: Vec<(String, Place)>,
}

#[derive(Deserialize, Serialize)]
struct Written {
    messages: Vec<Vec<u8>>,
    /// The names and paths of its files.
    files: Vec<(String, String)>,
}

struct Open {
    found: Found,
    batches: StreamWriter<Vec<u8>>,
    loans: Vec<(String, Place)>,
    bytes: u64,
}

pub struct Sent {
    to: Arc<dyn Elsewhere>,
    target: usize,
    overwrites: bool,
    open: Option<Open>,
    tasks: Vec<(usize, Found)>,
}

impl Sent {
    pub fn of(target: &Target, overwrites: bool) -> Option<Self> {
        let (place, to) = target.elsewhere.get()?;
        Some(Self { to: to.upgrade()?, target: *place, overwrites, open: None, tasks: Vec::new() })
    }

    /// Whether it takes these rows. It then takes all that follow too, as far as it can, to keep them in order.
    pub fn takes(&mut self, found: &Found, Fitted { batch, held }: &Fitted) -> Result<bool> {
        let is_wanted = !held.is_empty() || self.open.is_some() || !self.tasks.is_empty();
        let loans = held.iter().map(|loan| loan.place()).collect::<Option<Vec<_>>>();
        let Some(loans) = loans.filter(|_| is_wanted && found.table.schema().primary_keys().is_empty()) else {
            return Ok(false);
        };
        let begin = || {
            let batches = StreamWriter::try_new(Vec::new(), batch.schema_ref()).map_err(Error::run)?;
            Ok(Open { found: found.clone(), batches, loans: Vec::new(), bytes: 0 })
        };
        let open = self.open.take().map_or_else(begin, Ok::<_, Error>)?;
        let open = self.open.insert(open);
        open.batches.write(batch).map_err(Error::run)?;
        open.loans.extend(loans);
        open.bytes += weight(batch.columns().iter(), held);
        let most = MOST_BYTES.min(FIRST_BYTES << (self.tasks.len() / 16).min(8));
        if open.bytes >= most || open.batches.get_ref().len() as u64 >= MOST_CELL_BYTES {
            self.cut()?;
        }
        Ok(true)
    }

    pub fn cut(&mut self) -> Result<()> {
        let Some(Open { found, batches, loans, .. }) = self.open.take() else { return Ok(()) };
        let schema = serde_json::to_string(found.table.schema()).map_err(Error::run)?;
        let batches = batches.into_inner().map_err(Error::run)?;
        let task = Task { target: self.target, overwrites: self.overwrites, schema, batches, loans };
        self.tasks.push((self.to.add(&postcard::to_stdvec(&task).map_err(Error::run)?)?, found));
        Ok(())
    }

    pub fn finish(&mut self) -> Result<Vec<Finished>> {
        self.cut()?;
        let (numbers, tables): (Vec<_>, Vec<_>) = std::mem::take(&mut self.tasks).into_iter().unzip();
        let results = if numbers.is_empty() { Vec::new() } else { self.to.perform(&numbers)? };
        let read = |(found, result): (Found, Vec<u8>)| {
            let Written { messages, files } = postcard::from_bytes(&result).map_err(Error::run)?;
            files.iter().for_each(|(_, path)| found.files.loans.get().iter().for_each(|loans| loans.begun.add(path)));
            found.files.written.lock().extend(files);
            let message = |bytes: &Vec<u8>| match self.overwrites {
                true => CommitMessage::deserialize_for_fixed_bucket_overwrite(COMMIT_MESSAGE_SERIALIZER_VERSION, bytes),
                false => CommitMessage::deserialize(COMMIT_MESSAGE_SERIALIZER_VERSION, bytes),
            };
            Ok((found, messages.iter().map(message).collect::<Result<_, _>>().map_err(explain)?))
        };
        tables.into_iter().zip(results).map(read).collect()
    }
}

pub fn perform(task: &[u8], targets: &[Arc<Target>], open: &dyn Fn(&Path) -> Result<Blob>) -> Result<Vec<u8>> {
    let Task { target, overwrites, schema, batches, loans } = postcard::from_bytes(task).map_err(Error::run)?;
    let Target { catalog, name, .. } = &*targets[target];
    let found = catalog.find(name)?.ok_or_else(|| catalog.missing(name))?;
    // The table may have gained columns since these rows were fitted to it.
    let found = found.with_schema(serde_json::from_str(&schema).map_err(Error::run)?);
    let mut blobs = Vec::new();
    for neighbours in loans.chunk_by(|a, b| a.1.path() == b.1.path()) {
        let file = open(neighbours[0].1.path())?;
        blobs.extend(neighbours.iter().map(|(address, place)| (address.clone(), place.within(&file))));
    }
    found.files.loans.get_or_init(|| Loans::taken_over(blobs).into());
    let batches = StreamReader::try_new(Cursor::new(batches), None).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let batches = batches.map_err(Error::run)?.into_iter().map(|batch| Fitted { batch, held: Vec::new() });
    let (found, messages) = write(found, overwrites, batches, &false.into())?;
    let messages = messages.iter().map(CommitMessage::serialize).collect::<Result<_, _>>().map_err(explain)?;
    let files = found.files.written.lock().drain().collect();
    postcard::to_stdvec(&Written { messages, files }).map_err(Error::run)
}
