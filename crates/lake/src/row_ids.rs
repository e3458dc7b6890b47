//! Keeps track of a table's rows through steps that take them together, so that an update reaches the right ones.
//!
//! A row's ordinal is its id in the table. Through such steps the id travels as a field.

use std::collections::HashSet;

use paimon::spec::ROW_ID_FIELD_NAME;
use parking_lot::Mutex;
use tamis_core::{Build, Context, Effects, Error, Flow, Operator, Outcome, Result, Row, Traits, Value};

struct Pin;

impl Operator for Pin {
    fn process(&self, row: &mut Row, _: &Context) -> Result<Outcome> {
        row.set(ROW_ID_FIELD_NAME, row.id.ordinal as i64).map(|()| Outcome::Keep)
    }
}

#[derive(Default)]
struct Unpin {
    seen: Mutex<HashSet<i64>>,
}

impl Operator for Unpin {
    fn traits(&self) -> Traits {
        Traits { effects: Effects::STATE, ..Traits::default() }
    }

    fn process(&self, row: &mut Row, _: &Context) -> Result<Outcome> {
        let id = row.fields()?.remove(ROW_ID_FIELD_NAME);
        let Some(Value::Int(id)) = id.map(|id| id.resolved().into_owned()) else {
            return Err(Error::run(format!(
                "a step has left out `{ROW_ID_FIELD_NAME}`, which tells the row to update"
            ))
            .hint("keep that column, or write another table"));
        };
        if !self.seen.lock().insert(id) {
            return Err(several_rows());
        }
        (row.id.ordinal, row.id.lineage) = (id as u64, Default::default());
        Ok(Outcome::Keep)
    }
}

pub(crate) fn several_rows() -> Error {
    Error::run("a step gives several rows for one, so they cannot update it").hint("write another table")
}

/// The steps to put before and after the plan's own, if one of those could mix up the rows.
pub fn track_row_ids(build: &mut Build) -> Result<[Flow; 2]> {
    if !build.steps.iter().any(|step| step.operator.traits().regroups) {
        return Ok([Flow::Chain(Vec::new()), Flow::Chain(Vec::new())]);
    }
    build.name.clear();
    Ok([build.step(Pin)?, build.step(Unpin::default())?])
}
