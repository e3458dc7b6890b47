//! Stops a long run whose first records nearly all fail.

use std::collections::HashSet;

use tamis_core::{Error, Part, Reject, Result, Status};

use crate::Progress;

const FIRST: u64 = 100;
const TOO_MANY: usize = 95;
/// A run is long if less than this share of it is done by then, or if it has this many records and no known end.
const MOST_DONE: f64 = 0.2;
const MANY_RECORDS: f64 = 1000.0;

#[derive(Default)]
pub struct FalseStart {
    /// The split and the ordinal of those among the first that failed.
    first: HashSet<(u32, u64)>,
    failures: u64,
    example: Option<String>,
}

impl FalseStart {
    pub fn add(&mut self, split: u32, reject: &Reject) {
        if reject.status != Status::Failed {
            return;
        }
        self.failures += 1;
        let is_one_record = reject.id.split.part == Part::Media;
        if if is_one_record { u64::from(split) < FIRST } else { split == 0 && reject.id.ordinal < FIRST } {
            self.first.insert((split, reject.id.ordinal));
            self.example.get_or_insert_with(|| format!("{}: {}: {}", reject.operator, reject.source, reject.reason));
        }
    }

    pub fn check(&self, progress: Progress) -> Result<()> {
        let is_long = progress.done < MOST_DONE && (progress.done > 0.0 || progress.inputs >= MANY_RECORDS);
        let goes_on_so = self.failures as f64 >= 0.9 * progress.inputs && self.failures >= 19 * progress.rows_out;
        match self.example.as_ref().filter(|_| self.first.len() >= TOO_MANY && goes_on_so && is_long) {
            Some(example) => {
                Err(Error::run(format!("nearly all of the first {FIRST} rows failed, such as in {example}"))
                    .hint("mend the cause, or go on regardless with `--allow_failed 100%`"))
            }
            None => Ok(()),
        }
    }
}
