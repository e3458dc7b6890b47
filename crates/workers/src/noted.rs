//! Notes a worker's replies, so that a job that takes several runs gives each row to users' code once.

use tamis_core::{Context, Result, Row, Value, key_of};
use tamis_state::Notes;

use crate::Message;
use crate::loan::Loan;
use crate::message::{TAGS, Tag};
use crate::parts;
use crate::settle::{Settled, Settler};
use crate::spec::Takes;
use crate::step::Hosted;
use crate::survey::Known;

fn as_note(replies: &[Message]) -> Value {
    replies.iter().map(|(tag, value)| Value::tuple(vec![(*tag as i64).into(), value.clone()])).collect()
}

fn replies_in(note: &Value) -> Vec<Message> {
    let reply = |[tag, value]: &[Value; 2]| (TAGS[tag.as_f64().unwrap_or_default() as usize], value.clone());
    note.items().iter().map(|it| reply(parts(it))).collect()
}

impl Hosted {
    /// Of one row, or of a batch.
    fn key(&self, rows: &[Row], loan: &Loan) -> Result<u128> {
        let keys = rows.iter().map(|row| Notes::key(self.number, row, loan.stamps(row)));
        Ok(key_of(&keys.collect::<Result<Vec<_>>>()?))
    }

    /// The notes to take for `rows`. A row that failed has none.
    pub fn notes_of(&self, rows: &[Row], replies: &[Message], loan: &Loan) -> Result<Vec<(u128, Value)>> {
        let has_failed = |replies: &[Message]| {
            let has_failure = |parts: &Value| parts.items().iter().any(|part| part.as_str().is_some());
            replies.iter().any(|(tag, value)| *tag == Tag::Failed || *tag == Tag::Expand && has_failure(value))
        };
        let note = |(rows, replies): (&[Row], &[Message])| Ok((self.key(rows, loan)?, as_note(replies)));
        if self.spec.takes != Takes::Row {
            return (!has_failed(replies)).then_some((rows, replies)).into_iter().map(note).collect();
        }
        let each = rows.chunks(1).zip(replies.split_inclusive(|(tag, _)| *tag != Tag::Edit));
        each.filter(|(_, replies)| !has_failed(replies)).map(note).collect()
    }

    /// Notes that the rows of a batch were tried singly.
    pub fn note_parted(&self, rows: &[Row], loan: &Loan) -> Result<()> {
        self.notes.put([(self.key(rows, loan)?, Value::Null)])
    }

    /// As `call`, but the worker gets only the rows that no earlier run has a note of.
    pub fn call_for_new(
        &self,
        mut rows: Vec<Row>,
        known: Option<&Known>,
        is_one: bool,
        cx: &Context,
    ) -> Result<Settled> {
        if !self.is_forgetful() || !self.notes.has_earlier() {
            return self.call(rows, known, is_one, cx);
        }
        let (loan, mut settled) = (self.loan(is_one), Settled::default());
        // A row whose video cannot be named is failed by `call`.
        rows.iter_mut().for_each(|row| _ = loan.open_in_place(row));
        let settle = |rows: Vec<Row>, note: &Value| -> Result<Settled> {
            cx.count("rows_done_before", rows.len());
            let records: Vec<_> = rows.iter().map(|row| row.value.clone()).collect();
            let mut settler = Settler::new(&self.spec, &loan, &self.made(cx)?.folder);
            settler.settle(rows.into_iter().zip(&records), replies_in(note)).map(|()| settler.settled)
        };
        if self.spec.takes != Takes::Row {
            match self.notes.get(self.key(&rows, &loan)?)? {
                None => return self.call(rows, known, is_one, cx),
                Some(Value::Null) => {}
                Some(note) => return settle(rows, &note),
            }
        }
        let mut new = Vec::new();
        let call =
            |rows: Vec<_>| if rows.is_empty() { Ok(Settled::default()) } else { self.call(rows, known, is_one, cx) };
        for row in rows {
            match self.notes.get(self.key(std::slice::from_ref(&row), &loan)?)? {
                Some(note) => {
                    settled.extend(call(std::mem::take(&mut new))?);
                    settled.extend(settle(vec![row], &note)?);
                }
                None if self.spec.takes == Takes::Row => new.push(row),
                None => settled.extend(call(vec![row])?),
            }
        }
        settled.extend(call(new)?);
        Ok(settled)
    }
}
