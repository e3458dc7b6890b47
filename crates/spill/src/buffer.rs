//! Gathers records into lists of a given length.

use std::sync::Arc;

use parking_lot::Mutex;
use tamis_core::{
    Build, Context, Flow, Flush, Operator, Ordered, Processor, Rejects, Result, Row, RowId, Str, Traits, Turn,
    parameters,
};

use crate::store::{Budget, ListBuilder};

parameters! {
    /// Gives lists of records instead of single ones.
    ///
    /// The last list holds what is left, and is never empty.
    pub struct Buffer {
        /// How many records go in a list.
        buffer_size: usize = 100,
        /// With anything but `batch`, records pass one by one.
        mode: Option<Str> = "batch",
    }
}

impl Processor for Buffer {
    fn build(self, build: &mut Build) -> Result<Flow> {
        if self.mode.is_none_or(|mode| mode != "batch") {
            return build.step(Pass);
        }
        build.step(Step {
            length: self.buffer_size,
            budget: Budget::new(&build.settings.memory),
            open: Mutex::new(None),
        })
    }
}

/// Lets every record through.
pub struct Pass;

impl Operator for Pass {}

struct Step {
    length: usize,
    budget: Arc<Budget>,
    /// The list that is not full yet, with its first record's id.
    open: Mutex<Option<(RowId, ListBuilder)>>,
}

impl Operator for Step {
    fn traits(&self) -> Traits {
        Traits { fans_out: true, regroups: true, ..Traits::default() }
    }

    fn ordered(&self) -> Option<&dyn Ordered> {
        Some(self)
    }

    fn close(&mut self, cx: &Context) -> Result<()> {
        self.budget.report(cx)
    }
}

impl Ordered for Step {
    fn prepare<'a>(&'a self, rows: Vec<Row>, _rejects: &mut dyn Rejects, _cx: &'a Context) -> Result<Turn<'a>> {
        Ok(Box::new(move |_| {
            let (mut open, mut full) = (self.open.lock(), Vec::new());
            for mut row in rows {
                let (_, list) = open.get_or_insert_with(|| (row.id.clone(), ListBuilder::default()));
                list.push(&self.budget, std::mem::take(&mut row.value))?;
                if let Some((id, list)) = open.take_if(|(_, list)| list.length() >= self.length) {
                    full.push(row.gives(id, list.finish(&self.budget)?));
                }
            }
            open.iter_mut().try_for_each(|(_, list)| list.settle(&self.budget))?;
            Ok(full)
        }))
    }

    fn flush<'a>(&'a self, _cx: &'a Context) -> Result<Flush<'a>> {
        let rest = self.open.lock().take();
        Ok(Box::new(rest.into_iter().map(|(id, list)| Ok(vec![Row::new(id, list.finish(&self.budget)?)]))))
    }
}
