//! Takes rows through a worker, and finds the guilty one when that fails.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use bytes::Bytes;
use tamis_core::{Context, Error, ErrorKind, Result, Row, Value, counted};

use crate::loan::Loan;
use crate::pool::End;
use crate::settle::{Settled, Settler};
use crate::spec::Takes;
use crate::step::{Hosted, Made};
use crate::survey::Known;
use crate::table::{Table, column_names};
use crate::{Message, Tag};

/// A step is given up when so many rows in a row cost it a worker, before any row has got through and after.
const MOST_LOSSES: [u64; 2] = [32, 512];
/// A loss counts once more for each minute that it took, up to this many times.
const MOST_WEIGHT: u64 = 16;

/// The time in which the engine notices that it is asked to stop.
const NOTICE: Duration = Duration::from_millis(300);

/// The workers that were lost since a row last got through.
#[derive(Default)]
pub struct Losses {
    rows: usize,
    weight: u64,
    has_worked: bool,
    verdict: Option<Error>,
}

impl Losses {
    fn add(&mut self, loss: &Error, took: Duration) {
        self.rows += 1;
        self.weight += (1 + took.as_secs() / 60).min(MOST_WEIGHT);
        if self.weight >= MOST_LOSSES[usize::from(self.has_worked)] {
            let error = loss.clone().at(format!("on each of the last {}", counted(self.rows, "row")));
            self.verdict.get_or_insert(Error { kind: ErrorKind::Run, ..error });
        }
    }

    fn clear(&mut self) {
        (self.rows, self.weight, self.has_worked) = (0, 0, true);
    }
}

fn singly(range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    range.rev().map(|row| row..row + 1)
}

/// Objects that are still JSON go as their texts end to end.
fn packed(records: &[Value]) -> Value {
    let texts = records.iter().map(|record| tamis_json::raw(record).filter(|text| text.starts_with(b"{")));
    match texts.collect::<Option<Vec<_>>>() {
        Some(texts) => Bytes::from(texts.concat()).into(),
        None => records.to_vec().into(),
    }
}

impl Hosted {
    /// `rows` may be only a part of the packet, which `known` and `is_one_row` are about.
    pub fn call(&self, rows: Vec<Row>, known: Option<&Known>, is_one_row: bool, cx: &Context) -> Result<Settled> {
        let loan = self.loan(is_one_row);
        let Made { folder, reads, .. } = self.made(cx)?;
        let mut settler = Settler::new(&self.spec, &loan, folder);
        let (rows, lent) = settler.lend(rows, reads.as_deref(), cx)?;
        self.note_given(&rows, cx)?;
        let (takes, is_watched) = (self.spec.takes, rows.iter().any(|row| row.mark.forks > 0));
        let columns = known.map(|known| match takes {
            Takes::Arrow => loan.lay_table(Table::new(&lent, known.clone())),
            _ => column_names(known),
        });

        // The next call might write its clips over this one's, so they are fetched first.
        let one_by_one = takes == Takes::Row && self.spec.makes_clips && loan.has_media();
        let all = 0..lent.len();
        let mut pending: Vec<_> = if one_by_one { singly(all).collect() } else { vec![all] };
        let mut rows = rows.into_iter();
        while let Some(range) = pending.pop() {
            if range.is_empty() {
                continue;
            }
            let (step, names) = (self.number.into(), columns.clone().into());
            let request = if takes == Takes::Arrow {
                loan.show_rows(range.clone());
                (Tag::Arrow, Value::tuple(vec![step, range.len().into(), names]))
            } else {
                (Tag::Rows, Value::tuple(vec![step, packed(&lent[range.clone()]), names, is_watched.into()]))
            };
            let began = Instant::now();
            let (mut replies, end) = self.exchange(request, range.len(), &loan, cx)?;
            let is_noted = self.is_forgetful() && self.notes.wants(range.len(), began.elapsed());
            let (done, error) = match end {
                End::Done(_) => (range.len(), None),
                End::Raised(_) | End::Lost(_) if takes != Takes::Row && range.len() > 1 => {
                    is_noted.then(|| self.note_parted(&rows.as_slice()[..range.len()], &loan)).transpose()?;
                    pending.extend(singly(range));
                    continue;
                }
                End::Raised(error) | End::Lost(error) => {
                    replies.truncate(if takes == Takes::Row { replies.len() } else { 0 });
                    (finished(&replies), Some(error))
                }
            };
            let notes = (is_noted && done > 0).then(|| self.notes_of(&rows.as_slice()[..done], &replies, &loan));
            settler.settle(rows.by_ref().zip(&lent[range.start..]).take(done), replies)?;
            // Temporary files end with the run.
            notes.filter(|_| !loan.has_taken_media()).map(|notes| self.notes.put(notes?)).transpose()?;
            if let Some(error) = error.filter(|_| done < range.len()) {
                settler.reject(rows.next().expect("it is in the range"), Err(error));
                pending.push(range.start + done + 1..range.end);
            }
        }
        Ok(settler.settled)
    }

    fn exchange(&self, request: Message, rows: usize, loan: &Arc<Loan>, cx: &Context) -> Result<(Vec<Message>, End)> {
        self.losses.lock().verdict.clone().map_or(Ok(()), Err)?;
        let (mut lease, began) = (self.lease(cx)?, Instant::now());
        let (replies, end) = lease.exchange(request, self.limit, Some(loan), cx)?;
        if matches!(&end, End::Lost(loss) if loss.message.contains("SIGTERM")) {
            // A scheduler sends that to every process of a job, and then no row is to blame.
            std::thread::sleep(NOTICE);
            cx.check_stop()?;
        }
        let mut losses = self.losses.lock();
        let End::Lost(loss) = &end else {
            self.row_nanoseconds.store((began.elapsed().as_nanos() as u64 / rows as u64).max(1), Relaxed);
            losses.clear();
            return Ok((replies, end));
        };
        if self.spec.holds_rows {
            return Err(Error::run(format!("{}, and the rows that it held are lost", loss.message)));
        }
        cx.count("workers_lost", 1);
        let mut loss = loss.clone();
        if self.is_in_order {
            loss.message += ", and a new one goes on without its state";
        }
        if finished(&replies) > 0 {
            losses.clear();
        }
        if self.spec.takes == Takes::Row || rows == 1 {
            losses.add(&loss, began.elapsed());
        }
        losses.verdict.clone().map_or(Ok((replies, End::Lost(loss))), Err)
    }
}

/// How many rows have their result.
fn finished(replies: &[Message]) -> usize {
    replies.iter().filter(|(tag, _)| *tag != Tag::Edit).count()
}
