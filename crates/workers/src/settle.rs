//! What a worker's replies do to the rows.

use std::borrow::Cow;
use std::path::Path;

use tamis_core::{Context, Error, Map, Outcome, Result, Row, Type, Value};

use crate::loan::Loan;
use crate::spec::{Gives, Spec, Takes};
use crate::table::Returned;
use crate::{Message, Tag, parts};

#[derive(Default)]
pub struct Settled {
    pub rows: Vec<Row>,
    /// Each with the reason why it is dropped, or with its failure.
    pub rejected: Vec<(Row, Result<Cow<'static, str>>)>,
    /// Rows that do not go on as themselves, but whose edits a fork's later branches see.
    pub edited: Vec<Row>,
}

impl Settled {
    pub fn extend(&mut self, more: Self) {
        self.rows.extend(more.rows);
        self.rejected.extend(more.rejected);
        self.edited.extend(more.edited);
    }
}

pub struct Settler<'a> {
    spec: &'a Spec,
    loan: &'a Loan,
    /// The worker's own.
    folder: &'a Path,
    pub settled: Settled,
}

/// A row, and its record as the worker got it.
type Sent<'a> = (Row, &'a Value);

impl<'a> Settler<'a> {
    pub fn new(spec: &'a Spec, loan: &'a Loan, folder: &'a Path) -> Self {
        Self { spec, loan, folder, settled: Settled::default() }
    }

    pub fn reject(&mut self, row: Row, why: Result<Cow<'static, str>>) {
        self.settled.rejected.push((row, why));
    }

    /// The rows that can go to the worker, and their records as it gets them.
    pub fn lend(&mut self, rows: Vec<Row>, reads: Option<&[Value]>, cx: &Context) -> Result<(Vec<Row>, Vec<Value>)> {
        let (count, needs_fields) = (rows.len(), self.spec.takes == Takes::Arrow || self.spec.gives == Gives::Fields);
        let (mut fit, mut records) = (Vec::with_capacity(count), Vec::with_capacity(count));
        self.settled.rows.reserve(count);
        for mut row in rows {
            cx.check_stop()?;
            let checked =
                if needs_fields && row.value.type_of() != Type::Map { row.fields().map(drop) } else { Ok(()) };
            match checked.and_then(|()| self.loan.lend(&mut row, reads, cx)) {
                Ok(record) => {
                    records.push(record);
                    fit.push(row);
                }
                Err(error) => self.reject(row, Err(error)),
            }
        }
        Ok((fit, records))
    }

    pub fn settle<'v>(&mut self, rows: impl Iterator<Item = Sent<'v>>, mut replies: Vec<Message>) -> Result<()> {
        match replies.pop_if(|(tag, _)| matches!(tag, Tag::Records | Tag::Columns)) {
            Some((Tag::Records, records)) => self.replace_all(rows.collect(), records.items().iter().cloned()),
            Some((_, columns)) => self.settle_columns(rows.collect(), &Returned::new(&columns, self.loan.prefix())?),
            None => {
                let mut replies = replies.into_iter();
                for (mut row, lent) in rows {
                    let outcome = self.outcome(&mut row, lent, &mut replies);
                    self.conclude(row, outcome);
                }
            }
        }
        Ok(())
    }

    fn settle_columns(&mut self, rows: Vec<Sent>, columns: &Returned) {
        if columns.rows.is_some_and(|count| count != rows.len()) {
            let record =
                |at| columns.row(at).map(|(key, cell)| (key.clone(), cell.unwrap_or_default())).collect::<Map>();
            return self.replace_all(rows, (0..columns.rows.unwrap_or(0)).map(|at| record(at).into()));
        }
        for (at, (mut row, lent)) in rows.into_iter().enumerate() {
            let outcome = if self.spec.gives == Gives::Fields {
                let changed = columns.row(at).filter_map(|(key, cell)| Some((key, cell?)));
                self.set(&mut row, lent, changed).map(|()| Outcome::Keep)
            } else {
                let given = row.value.parsed();
                let field = |(key, cell): (&Value, Option<Value>)| match cell {
                    Some(cell) => Some(self.field(&row, lent, key, cell).map(|cell| (key.clone(), cell))),
                    None => Some(Ok((key.clone(), given.as_map()?.get(key)?.clone()))),
                };
                columns.row(at).filter_map(field).collect::<Result<Map>>().map(|record| Outcome::Become(record.into()))
            };
            self.conclude(row, outcome);
        }
    }

    /// The records of a batch that gives more or fewer than it took count as its first row's.
    fn replace_all(&mut self, rows: Vec<Sent>, records: impl Iterator<Item = Value>) {
        let Some((first, _)) = rows.first() else { return };
        for (number, record) in records.enumerate() {
            match self.loan.take_back(record, self.folder) {
                Ok(record) => self.settled.rows.push(first.child(number, record)),
                Err(error) => self.reject(first.child(number, Value::Null), Err(error)),
            }
        }
    }

    fn outcome(&self, row: &mut Row, lent: &Value, replies: &mut impl Iterator<Item = Message>) -> Result<Outcome> {
        let mut next = || replies.next().expect("each row has a result");
        let (edit, (tag, value)) = match next() {
            (Tag::Edit, patch) => (Some(patch), next()),
            result => (None, result),
        };
        // Every patch refers to the record as it was sent.
        let edited = edit.map(|patch| self.patched(row, lent, &patch)).transpose()?;
        let outcome = match tag {
            Tag::Keep => Ok(Outcome::Keep),
            Tag::Become => self.patched(row, lent, &value).map(Outcome::Become),
            Tag::Expand if value.items().iter().any(|it| it.as_str().is_some()) => {
                let child = |(number, it): (usize, &Value)| match it.as_str() {
                    Some(failure) => Err(Error::row(failure)),
                    None => Ok(row.child(number, self.patched(row, lent, it)?)),
                };
                Ok(Outcome::Replace(value.items().iter().enumerate().map(child).collect()))
            }
            Tag::Expand => {
                value.items().iter().map(|it| self.patched(row, lent, it)).collect::<Result<_>>().map(Outcome::Expand)
            }
            Tag::Fields => self.set(row, lent, entries(&value)).map(|()| Outcome::Keep),
            Tag::Drop => {
                let [reason, fields] = parts(&value);
                row.value = edited.unwrap_or_else(|| row.value.clone());
                return self.set(row, lent, entries(fields)).map(|()| Outcome::Drop(reason.to_string().into()));
            }
            _ => Err(Error::row(value)),
        };
        if self.spec.makes_clips && tag == Tag::Keep {
            return Ok(Outcome::Become(edited.unwrap_or_else(|| row.value.clone())));
        }
        if let Some(edited) = edited {
            row.value = edited;
        }
        outcome
    }

    fn set<'k>(&self, row: &mut Row, lent: &Value, fields: impl Iterator<Item = (&'k Value, Value)>) -> Result<()> {
        for (key, value) in fields {
            let value = self.field(row, lent, key, value)?;
            row.fields()?.insert(key.clone(), value);
        }
        Ok(())
    }

    fn field(&self, row: &Row, lent: &Value, key: &Value, value: Value) -> Result<Value> {
        self.loan.take_back_field(key, value, Some((&row.value, lent)), self.folder)
    }

    fn patched(&self, row: &Row, lent: &Value, patch: &Value) -> Result<Value> {
        let Value::List(fields) = patch else { return self.loan.take_back(parts::<1>(patch)[0].clone(), self.folder) };
        let (given, mut record) = (row.value.parsed(), Map::with_capacity(fields.len()));
        for field in fields.iter() {
            let (key, value) = match field {
                Value::Int(place) => {
                    given.as_map().expect("only objects have places").entries()[*place as usize].clone()
                }
                _ => {
                    let [key, value] = parts(field);
                    (key.clone(), self.field(row, lent, key, value.clone())?)
                }
            };
            record.insert(key, value);
        }
        Ok(record.into())
    }

    fn conclude(&mut self, mut row: Row, outcome: Result<Outcome>) {
        if row.mark.forks > 0 && !matches!(outcome, Ok(Outcome::Keep)) {
            self.settled.edited.push(row.clone());
        }
        let as_clip = |mut child: Row, is_alone| {
            if self.spec.makes_clips {
                self.loan.make_clip(&mut child, &row, is_alone)?;
            }
            Ok(child)
        };
        let children = match outcome {
            Ok(Outcome::Become(record)) if self.spec.makes_clips => {
                as_clip(row.gives(row.id.clone(), record), true).map(|child| vec![child])
            }
            Ok(Outcome::Become(record)) => {
                row.renew(record);
                return self.settled.rows.push(row);
            }
            Ok(Outcome::Expand(records)) if records.is_empty() => {
                if !self.spec.holds_rows {
                    self.reject(row, Ok(Outcome::NO_RECORDS.into()));
                }
                return;
            }
            Ok(Outcome::Expand(records)) => {
                let is_alone = records.len() == 1;
                records.into_iter().enumerate().map(|(number, it)| as_clip(row.child(number, it), is_alone)).collect()
            }
            Ok(Outcome::Replace(parts)) => {
                return parts.into_iter().for_each(|part| match part {
                    Ok(child) => self.settled.rows.push(child),
                    Err(error) => self.reject(row.clone(), Err(error)),
                });
            }
            Ok(Outcome::Drop(reason)) => return self.reject(row, Ok(reason)),
            Ok(_) => return self.settled.rows.push(row),
            Err(error) => Err(error),
        };
        match children {
            Ok(children) => self.settled.rows.extend(children),
            Err(error) => self.reject(row, Err(error)),
        }
    }
}

fn entries(fields: &Value) -> impl Iterator<Item = (&Value, Value)> {
    fields.as_map().into_iter().flatten().map(|(key, value)| (key, value.clone()))
}
