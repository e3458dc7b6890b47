//! What the outcomes of a step do to its packet.

use std::mem::take;

use tamis_core::{Error, Outcome, Rejects, Result, Row, Value, guarded};

use crate::packet::Stream;
use crate::step::Log;

/// The rows that leave a packet or join it in a step. The others are not moved, and most steps have only those.
#[derive(Default)]
pub struct Changes {
    /// How many rows were made null, to be taken out.
    removed: usize,
    children: Vec<Row>,
    /// The place of each row that has children, and how many.
    parents: Vec<(usize, usize)>,
    streamed_bytes: usize,
}

impl Changes {
    pub fn remove(&mut self, row: &mut Row) {
        row.value = Value::Null;
        self.removed += 1;
    }

    pub fn settle(&mut self, place: usize, row: &mut Row, outcome: Result<Outcome>, log: &mut Log) -> Result<()> {
        let before = self.children.len();
        match outcome {
            Ok(Outcome::Keep | Outcome::Become(_)) => Rejects::drop(log, row, "the result is null"),
            Ok(Outcome::Expand(values)) => {
                let values = values.into_iter().enumerate().filter(|(_, value)| !value.is_null());
                self.children.extend(values.map(|(number, value)| row.child(number, value)));
                if self.children.len() == before {
                    Rejects::drop(log, row, Outcome::NO_RECORDS);
                }
            }
            Ok(Outcome::Replace(parts)) => {
                for (number, part) in parts.into_iter().enumerate() {
                    match part {
                        Ok(part) => self.children.push(row.child(number, part.value)),
                        Err(error) => log.fail(row, error)?,
                    }
                }
            }
            Ok(Outcome::Drop(_) | Outcome::Stream(_)) => unreachable!("the step deals with it"),
            Ok(Outcome::Marred(error)) if !row.value.is_null() => return log.fail(row, error),
            Ok(Outcome::Marred(error)) | Err(error) => log.fail(row, error)?,
        }
        self.replace(place, row, before);
        Ok(())
    }

    /// The row gives way to the children from `first` on.
    fn replace(&mut self, place: usize, row: &mut Row, first: usize) {
        if self.children.len() > first {
            self.parents.push((place, self.children.len() - first));
        }
        self.remove(row);
    }

    /// Takes children until they fill `room`. If there may be more, it returns what is needed to go on.
    pub fn stream(
        &mut self,
        place: usize,
        row: &mut Row,
        mut stream: Stream,
        room: usize,
        log: &mut Log,
    ) -> Result<Option<(usize, Row, Stream)>> {
        let before = self.children.len();
        let is_full = loop {
            if self.streamed_bytes >= room {
                break true;
            }
            log.tally.cx.check_stop()?;
            match guarded(Error::row, || stream.values.next().transpose()) {
                Ok(Some(value)) => {
                    self.streamed_bytes += size_of::<Row>() + value.size();
                    self.children.extend((!value.is_null()).then(|| row.child(stream.taken, value)));
                    stream.taken += 1;
                }
                Ok(None) => {
                    if stream.taken == 0 {
                        Rejects::drop(log, row, Outcome::NO_RECORDS);
                    }
                    break false;
                }
                Err(error) => break log.fail(row, error).map(|()| false)?,
            }
        };
        let left = is_full.then(|| (place, row.clone(), stream));
        self.replace(place, row, before);
        Ok(left)
    }

    pub fn apply(self, rows: &mut Vec<Row>) {
        if self.removed == rows.len() {
            *rows = self.children;
        } else if !self.children.is_empty() {
            let (mut children, mut parents) = (self.children.into_iter(), self.parents.into_iter().peekable());
            for (place, row) in take(rows).into_iter().enumerate() {
                match parents.next_if(|(parent, _)| *parent == place) {
                    Some((_, count)) => rows.extend(children.by_ref().take(count)),
                    None => rows.extend((!row.value.is_null()).then_some(row)),
                }
            }
        } else if self.removed > 0 {
            rows.retain(|row| !row.value.is_null());
        }
    }
}
