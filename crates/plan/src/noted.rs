//! A step that calls Python functions in this process, with its outcomes noted until the job has finished.

use std::sync::Arc;
use std::time::Instant;

use tamis_core::{Context, Operator, Outcome, Result, Row, Step, Traits, Value};
use tamis_state::Notes;
use tamis_workers::parts;

pub struct Noted {
    inner: Box<dyn Operator>,
    place: usize,
    notes: Arc<Notes>,
}

impl Noted {
    /// The step's functions must keep nothing from one row to the next.
    pub fn wrap(step: &mut Step, place: usize, notes: &Arc<Notes>) {
        struct Absent;
        impl Operator for Absent {}

        let inner = std::mem::replace(&mut step.operator, Box::new(Absent));
        step.operator = Box::new(Self { inner, place, notes: notes.clone() });
    }
}

impl Operator for Noted {
    fn traits(&self) -> Traits {
        Traits { resumes: true, ..self.inner.traits() }
    }

    fn open(&mut self, cx: &Context) -> Result<()> {
        self.inner.open(cx)
    }

    fn process(&self, row: &mut Row, cx: &Context) -> Result<Outcome> {
        // The steps' numbers are apart from those of workers' steps.
        let key = |row: &Row| Notes::key(self.place, row, u128::MAX);
        if self.notes.has_earlier()
            && let Some(note) = self.notes.get(key(row)?)?
        {
            cx.count("rows_done_before", 1);
            let [edited, kind, result] = parts(&note);
            row.value = edited.clone();
            return Ok(match kind.as_str() {
                Some("drop") => Outcome::Drop(result.to_string().into()),
                Some("become") => Outcome::Become(result.clone()),
                Some("expand") => Outcome::Expand(result.items().to_vec()),
                _ => Outcome::Keep,
            });
        }
        let (given, began) = (row.clone(), Instant::now());
        let outcome = self.inner.process(row, cx)?;
        let (kind, result) = match &outcome {
            _ if !self.notes.wants(1, began.elapsed()) => return Ok(outcome),
            Outcome::Keep => ("keep", Value::Null),
            Outcome::Drop(reason) => ("drop", (&**reason).into()),
            Outcome::Become(record) => ("become", record.clone()),
            Outcome::Expand(records) => ("expand", records.clone().into()),
            Outcome::Stream(_) | Outcome::Replace(_) | Outcome::Marred(_) => return Ok(outcome),
        };
        self.notes.put([(key(&given)?, Value::tuple(vec![row.value.clone(), kind.into(), result]))]).map(|()| outcome)
    }

    fn close(&mut self, cx: &Context) -> Result<()> {
        self.inner.close(cx)
    }
}
