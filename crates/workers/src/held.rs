//! The records that a step gives at the end of its input.

use std::borrow::Cow;
use std::sync::Arc;

use tamis_core::{Context, Error, Object, Part, Rejects, Result, Row, RowId, Split, Value};

use crate::spec::Gives;
use crate::step::Hosted;
use crate::{Tag, parts};

/// A flushed row on its way to [`list_rejects`].
#[derive(Debug)]
struct Rejected {
    record: Value,
    why: Result<String>,
}

impl Object for Rejected {
    fn type_name(&self) -> Cow<'static, str> {
        "reject".into()
    }
}

pub fn list_rejects(rows: &mut Vec<Row>, rejects: &mut dyn Rejects) {
    for row in rows.extract_if(.., |row| row.value.as_object::<Rejected>().is_some()) {
        let Rejected { record, why } = row.value.as_object().expect("picked as one");
        let row = Row::new(row.id.clone(), record.clone());
        match why {
            Ok(reason) => rejects.drop(&row, reason),
            // This has no way to return an error, so it unwinds to the executor, which stops the run.
            Err(error) => {
                rejects.fail(&row, error.clone()).unwrap_or_else(|it| std::panic::resume_unwind(Box::new(it)))
            }
        }
    }
}

impl Hosted {
    pub fn note_given(&self, rows: &[Row], cx: &Context) -> Result<()> {
        if self.made(cx)?.flushes {
            let mut given = self.given.lock();
            if self.spec.holds_rows && self.spec.gives == Gives::Batch {
                given.extend(rows.iter().map(|row| row.id.clone()));
            } else if let Some(last) = rows.last() {
                *given = vec![last.id.clone()];
            }
        }
        Ok(())
    }

    /// The next of the records that the worker at `place` held back, of which `count` were taken.
    pub fn take_held(&self, place: usize, count: &mut usize, cx: &Context) -> Result<Vec<Row>> {
        let Some(mut lease) = self.served_by(place, cx)? else { return Ok(Vec::new()) };
        let loan = self.loan(false);
        let (replies, end) = lease.exchange((Tag::Flush, self.number.into()), None, Some(&loan), cx)?;
        let (_, folder, given) = (end.done()?, &self.made(cx)?.folder, self.given.lock());
        let last = given.last().cloned().unwrap_or_else(|| {
            let name = self.spec.name.clone();
            RowId::new(&Arc::new(Split { path: name.clone().into(), name, part: Part::Whole, input: 0, weight: 0 }), 0)
        });
        let row = |(_, held): (Tag, Value)| {
            let [place, record, dropped, failed] = parts(&held);
            *count += 1;
            let mut row = match place.as_f64().and_then(|place| given.get(place as usize)) {
                Some(id) => Row::new(id.clone(), Value::Null),
                None => Row::new(last.clone(), Value::Null).child(*count - 1, Value::Null),
            };
            let reject = |record, why| Value::object(Rejected { record, why });
            row.value = match (loan.take_back(record.clone(), folder), dropped.as_str(), failed.as_str()) {
                (Err(error), ..) => reject(Value::Null, Err(error)),
                (Ok(record), _, Some(failure)) => reject(record, Err(Error::row(failure))),
                (Ok(record), Some(reason), _) => reject(record, Ok(reason.to_owned())),
                (Ok(record), ..) => record,
            };
            row
        };
        Ok(replies.into_iter().map(row).collect())
    }
}
