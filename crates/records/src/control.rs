//! Operators that route records among other operators.

use tamis_core::{Build, Callable, Error, Flow, NodeRef, Outcome, Processor, Registry, Rest, Result, Str};
use tamis_core::{Traits, parameters};

use crate::call::{Call, calling};
use crate::path::named;
use crate::step::on_rows;

pub fn register(registry: &mut Registry) {
    crate::processors!(registry, ["flow_control", "base"]: Chain, Fork);
    crate::processors!(registry, ["flow_control"]: If, IfElse, While);
}

parameters! {
    /// Passes records through operators, one after another.
    struct Chain {
        /// The operators, in order.
        nodes: Rest<NodeRef>,
    }

    /// Gives each record to each branch, and emits nothing.
    struct Fork {
        /// The branches, in order.
        nodes: Rest<NodeRef>,
        /// Gives each branch its own copy. Otherwise a branch sees the fields that earlier branches edited.
        copy_data: bool = false,
    }

    /// Sends the records that match through an operator. The others pass unchanged.
    struct If {
        /// The operator for the records that match.
        node: NodeRef,
        /// A function or a filter that says whether a record matches.
        matcher: Option<Callable>,
        /// Without a matcher, a record matches when this field is there and not empty, zero or false.
        key: Option<Str>,
    }

    /// Sends the records that match through one operator, and the others through another.
    struct IfElse {
        /// The operator for the records that match.
        node_a: NodeRef,
        /// The operator for the others.
        node_b: NodeRef,
        /// A function or a filter that says whether a record matches.
        matcher: Option<Callable>,
        /// Without a matcher, a record matches when this field is there and not empty, zero or false.
        key: Option<Str>,
    }

    /// Sends a record through an operator again and again, for as long as it matches.
    /// A record that is empty, zero or false never matches.
    struct While {
        /// The operator to repeat.
        node: NodeRef,
        /// A function or a filter that says whether a record matches.
        matcher: Option<Callable>,
        /// Without a matcher, a record matches when this field is there and not empty, zero or false.
        key: Option<Str>,
        /// The most rounds for one record. A negative number sets no limit.
        max_iterations: i64 = -1,
    }
}

fn flows(nodes: &Rest<NodeRef>, build: &mut Build) -> Result<Vec<Flow>> {
    nodes.0.iter().map(|node| build.flow(node)).collect()
}

/// Adds the step that keeps the records that match, and returns its place.
fn test(build: &mut Build, matcher: Option<Callable>, key: Option<Str>, only_truthy: bool) -> Result<usize> {
    let outcome = |matches| Ok(if matches { Outcome::Keep } else { Outcome::Drop("it does not match".into()) });
    match (matcher, named(key)) {
        (Some(matcher), _) => {
            let call = Call::new(build, &matcher)?;
            on_rows(build, calling(call.effects, false), move |row, _| {
                outcome((!only_truthy || row.value.is_truthy()) && call.on(&mut row.value)?.is_truthy())
            })
        }
        (None, Some(key)) => on_rows(build, Traits::default(), move |row, _| {
            outcome(row.value.field(&key).is_some_and(|field| field.is_truthy()))
        }),
        (None, None) => Err(Error::usage("there is no condition").hint("give `matcher` or `key`")),
    }?;
    Ok(build.steps.len() - 1)
}

impl Processor for Chain {
    fn build(self, build: &mut Build) -> Result<Flow> {
        build.nodes.chain(&self.nodes.0, build)
    }
}

impl Processor for Fork {
    fn build(self, build: &mut Build) -> Result<Flow> {
        Ok(Flow::Fork { branches: flows(&self.nodes, build)?, share_edits: !self.copy_data })
    }
}

impl Processor for If {
    fn build(self, build: &mut Build) -> Result<Flow> {
        let test = test(build, self.matcher, self.key, false)?;
        Ok(Flow::If { test, then: build.flow(&self.node)?.into(), otherwise: Flow::Chain(Vec::new()).into() })
    }
}

impl Processor for IfElse {
    fn build(self, build: &mut Build) -> Result<Flow> {
        let test = test(build, self.matcher, self.key, false)?;
        Ok(Flow::If { test, then: build.flow(&self.node_a)?.into(), otherwise: build.flow(&self.node_b)?.into() })
    }
}

impl Processor for While {
    fn build(self, build: &mut Build) -> Result<Flow> {
        let test = test(build, self.matcher, self.key, true)?;
        Ok(Flow::While { test, body: build.flow(&self.node)?.into(), limit: self.max_iterations.try_into().ok() })
    }
}
