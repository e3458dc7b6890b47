//! Stops a long run whose first records nearly all fail.

use tamis_core::{Error, Reject, Result, Status};

use crate::packet::Packet;

const FIRST: f64 = 100.0;
const TOO_MANY: f64 = 0.95;
/// A run is long if less than this share of it is done by then, or if it has this many records and no known end.
const MOST_DONE: f64 = 0.2;
const MANY_RECORDS: f64 = 1000.0;

/// Records count in parts, once they are split.
#[derive(Default)]
pub struct FalseStart {
    records: f64,
    failed: f64,
    done: f64,
    example: Option<String>,
}

impl FalseStart {
    /// Takes in each packet, in order. Returns whether it has seen enough.
    pub(crate) fn add(&mut self, packet: &Packet) -> Result<bool> {
        let failures = packet.rejects.iter().map(|(_, reject)| reject).filter(|it| it.status == Status::Failed);
        let example = failures.clone().next().map(Self::example);
        self.judge(packet.inputs, packet.share, [packet.rows.len(), failures.count()], example)
    }

    pub fn example(failure: &Reject) -> String {
        format!("{}: {}: {}", failure.operator, failure.source, failure.reason)
    }

    /// Takes in so many input `records`, which are `share` of the job, and what became of them.
    pub fn judge(
        &mut self,
        records: f64,
        share: f64,
        [rows, failed]: [usize; 2],
        example: Option<String>,
    ) -> Result<bool> {
        self.example = self.example.take().or(example);
        self.failed += if rows > failed { 0.0 } else { records.min(failed as f64) };
        (self.records, self.done) = (self.records + records, self.done + share);
        if self.records < if self.done > 0.0 { FIRST } else { MANY_RECORDS } {
            return Ok(false);
        }
        match self.example.as_ref().filter(|_| self.failed >= TOO_MANY * self.records && self.done < MOST_DONE) {
            Some(example) => {
                Err(Error::run(format!("nearly all of the first {FIRST} rows failed, such as in {example}"))
                    .hint("mend the cause, or go on regardless with `--allow_failed 100%`"))
            }
            None => Ok(true),
        }
    }
}
