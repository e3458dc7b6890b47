//! Gathers records that have the same key.

mod global;
mod runs;

use std::sync::Arc;

use tamis_core::{
    Build, Context, Flow, Keyed, Map, Operator, Ordered, Processor, Result, Str, Traits, Type, Value, parameters,
};

use crate::aggs::{Needs, VALUES};
use crate::field::Cells;
use crate::store::Budget;

parameters! {
    /// Gives `{"key": …, "values": [records]}` for the records that have the same key.
    ///
    /// The key is the field as text, so 1 and "1" are one group, and null or a missing field gives "None". What does
    /// not fit in memory goes to disk, even within one group.
    pub struct Group {
        /// The field to group by.
        by: Str,
        /// Whether only neighbouring records form a group. If false, all records with a key do, and the groups come
        /// when the input ends, in the order in which their keys were first seen.
        emit_fast: bool = true,
    }
}

impl Processor for Group {
    fn build(self, build: &mut Build) -> Result<Flow> {
        let budget = Budget::new(&build.settings.memory);
        let grouping = Grouping { by: self.by, is_global: !self.emit_fast, budget, needs: None };
        if self.emit_fast {
            build.step(Step { grouping, state: runs::Runs::default() })
        } else {
            build.step(Step { grouping, state: global::Global::default() })
        }
    }
}

struct Grouping {
    by: Str,
    is_global: bool,
    budget: Arc<Budget>,
    /// Known if the next steps reduce `values` to statistics.
    needs: Option<Arc<Needs>>,
}

impl Keyed for Grouping {
    fn key(&self, record: &mut Value, out: &mut Vec<u8>) -> Result<Option<Type>> {
        Cells::new(&self.by, None).write(record, out).map(|()| None)
    }
}

struct Step<S> {
    grouping: Grouping,
    state: S,
}

impl<S: Send + Sync> Operator for Step<S>
where
    Self: Ordered,
{
    fn traits(&self) -> Traits {
        Traits { fans_out: true, regroups: true, ..Traits::default() }
    }

    fn ordered(&self) -> Option<&dyn Ordered> {
        Some(self)
    }

    fn keyed(&self) -> Option<&dyn Keyed> {
        self.grouping.is_global.then_some(&self.grouping)
    }

    fn precedes(&mut self, following: &[&dyn Operator]) {
        self.grouping.needs = Needs::of(following).map(Arc::new);
    }

    fn close(&mut self, cx: &Context) -> Result<()> {
        self.grouping.budget.report(cx)
    }
}

fn group(key: impl Into<Value>, values: Value) -> Value {
    Map::from_distinct(vec![("key".into(), key.into()), (VALUES.into(), values)]).into()
}
