//! Notes which rows have reached a writer, for a step that records their keys.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::Mutex;
use tamis_core::{Build, Context, Flow, Lineages, Operator, Outcome, Result, Row};

#[derive(Default)]
pub struct Written {
    pub is_wanted: AtomicBool,
    /// `None` while the plan has no writer, so that its rows go to whoever runs it.
    rows: Mutex<Option<Lineages>>,
}

impl Written {
    /// Whether that row, or one that came from it, was written.
    pub fn has(&self, hash: u64) -> bool {
        self.rows.lock().as_ref().is_none_or(|rows| rows.has(hash))
    }
}

/// The step to put beside a writer, if the plan so far needs one.
pub fn witness(build: &mut Build) -> Option<Flow> {
    let written = Some(build.shared.get_or(Written::default)).filter(|it| it.is_wanted.load(Relaxed))?;
    written.rows.lock().get_or_insert_default();
    let step = build.add(Box::new(Witness(written)));
    build.steps[step].name.clear();
    Some(Flow::Step(step))
}

struct Witness(Arc<Written>);

impl Operator for Witness {
    fn traits(&self) -> tamis_core::Traits {
        tamis_core::Traits { confirms: true, ..Default::default() }
    }

    fn process(&self, row: &mut Row, _: &Context) -> Result<Outcome> {
        self.0.rows.lock().get_or_insert_default().add(&row.id);
        Ok(Outcome::Keep)
    }
}
