//! What a stage leaves of a unit: its rows, and then its rejects and counts.

use std::ffi::OsString;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tamis_core::stamp::{self, Stamp};
use tamis_core::{
    Batch, Chunk, Chunks, Context, Error, Part, Reject, RejectSink, Result, Row, Sink, Source, Split, Status, Value,
};
use tamis_engine::{Counts, FalseStart};
use tamis_json::Wanted;
use tamis_workers::parts;

use crate::Depot;
use crate::depot::{Span, Writer};
use crate::frame::{FRAME_BYTES, Frame};

/// A row with media keeps its decoded pictures alive until its frame is written.
const MEDIA_ROWS: usize = 16;

/// The last block of a part.
#[derive(Default, Deserialize, Serialize)]
pub struct Trailer {
    /// Tells this writing of the part from any other, so that what was made of another is not taken for its own.
    pub nonce: u128,
    /// Where its rows end, or those of each bucket of a shuffle.
    pub ends: Vec<u64>,
    /// As JSON.
    pub counts: String,
    pub rejects: Vec<u8>,
    /// One of its failures.
    pub example: Option<String>,
    pub relied: Vec<(OsString, Stamp)>,
}

pub fn file_of(name: u128) -> String {
    format!("{:02x}/{name:032x}", name >> 120)
}

impl Trailer {
    pub fn read(name: u128, depot: &Depot) -> Result<Self> {
        postcard::from_bytes(&depot.last_block(&file_of(name))?).map_err(Error::run)
    }

    /// That of a part that is there, and was made of files that are as they were.
    pub fn of_valid(name: u128, depot: &Depot) -> Option<Self> {
        let trailer = depot.has(&file_of(name)).then(|| Self::read(name, depot).ok())??;
        let is_same = |(path, was): &(OsString, _)| stamp::of(path.as_ref(), &*depot.settings.store).ok() == Some(*was);
        trailer.relied.iter().all(is_same).then_some(trailer)
    }

    pub fn counts(&self) -> Counts {
        serde_json::from_str(&self.counts).unwrap_or_default()
    }

    /// Each with the place of the step that dropped it.
    pub fn rejects(&self, depot: &Depot) -> Result<impl Iterator<Item = (Option<usize>, Reject)>> {
        let rows = if self.rejects.is_empty() { Vec::new() } else { Frame::read(&self.rejects, depot)? };
        Ok(rows.into_iter().map(|Row { id, value, .. }| {
            let [step, operator, reason, source, details] = parts(&value);
            let step = if let Value::Int(step) = step { Some(*step as usize) } else { None };
            let status = if step.is_some() { Status::Dropped } else { Status::Failed };
            let [operator, reason, source] = [operator, reason, source].map(Value::to_string);
            (
                step,
                Reject { id, status, operator, reason, source, details: details.as_map().cloned().unwrap_or_default() },
            )
        }))
    }
}

#[derive(Default)]
pub struct Rejected {
    pub frame: Frame,
    pub example: Option<String>,
}

impl Rejected {
    fn add(&mut self, step: Option<usize>, Reject { id, operator, reason, source, details, .. }: Reject) -> Result<()> {
        let fields = vec![step.into(), operator.into(), reason.into(), source.into(), details.into()];
        self.frame.add(&id, id.split.input, &Value::tuple(fields))
    }
}

impl RejectSink for Rejected {
    fn write(&mut self, reject: Reject) -> Result<()> {
        self.example.get_or_insert_with(|| FalseStart::example(&reject));
        self.add(None, reject)
    }

    fn write_dropped(&mut self, step: usize, reject: Reject) -> Result<()> {
        self.add(Some(step), reject)
    }
}

pub struct Rows<'a> {
    pub depot: &'a Depot,
    pub file: Writer,
    pub frame: Frame,
}

impl Rows<'_> {
    /// Gives the length so far.
    pub fn flush(&mut self) -> Result<u64> {
        if self.frame.rows() > 0 {
            self.file.add(&self.frame.take(self.depot)?)?;
        }
        Ok(self.file.length())
    }
}

impl Sink for Rows<'_> {
    fn write(&mut self, rows: Vec<Row>) -> Result<()> {
        for Row { id, value, .. } in rows {
            self.frame.add(&id, id.split.input, &value)?;
            if self.frame.is_full() || self.frame.rows() >= MEDIA_ROWS && value.holds_media() {
                self.flush()?;
            }
        }
        Ok(())
    }

    fn publish(self: Box<Self>) -> Result<()> {
        Ok(())
    }
}

/// The rows of each in turn.
pub struct Spans(pub Arc<Depot>, pub Vec<Span>);

/// It only stands for what is read. The rows have the splits that they first came from.
pub fn stand_in(input: usize, weight: u64) -> Split {
    Split { path: "parts".into(), name: String::new(), part: Part::Records, input, weight }
}

impl Source for Spans {
    fn splits(&self) -> Result<Vec<Split>> {
        let filled = self.1.iter().enumerate().filter(|(_, span)| !span.bytes.is_empty());
        Ok(filled.map(|(input, span)| stand_in(input, span.bytes.end - span.bytes.start)).collect())
    }

    fn read(&self, split: Arc<Split>, _: &Context) -> Result<Chunks> {
        let (depot, mut blocks) = (self.0.clone(), self.0.blocks(&self.1[split.input])?);
        let wanted = Wanted::default();
        Ok(Box::new(std::iter::from_fn(move || {
            let (mut some, mut bytes, depot, wanted) = (Vec::new(), 0, depot.clone(), wanted.clone());
            while bytes < FRAME_BYTES / 2 {
                match blocks.next() {
                    Some(Ok(block)) => (bytes, _) = (bytes + block.len(), some.push(block)),
                    Some(Err(error)) => return Some(Err(error)),
                    None => break,
                }
            }
            let parse = move || {
                let mut batch = Batch::default();
                for block in &some {
                    batch.rows.extend(Frame::read_for(&wanted, block, &depot)?);
                }
                Ok(batch)
            };
            (bytes > 0).then(|| Ok(Chunk::new(parse, bytes, 0.0)))
        })))
    }

    fn describe(&self) -> Result<String> {
        Ok("what the workers have made".to_owned())
    }
}
