//! Users' subclasses of SmartETL's processors. Where they run depends on the whole plan, so their steps are made last.

use parking_lot::Mutex;
use tamis_core::{Build, Context, Effects, Error, Flow, Map, Operator, Result, Value};
use tamis_ops::Layout;

use crate::assemble::Assembler;
use crate::node::title;

/// The place of a step that is made last.
struct Reserved;

impl Operator for Reserved {
    fn open(&mut self, _: &Context) -> Result<()> {
        Err(Error::run("internal error: the plan was not finished"))
    }
}

struct Use {
    step: usize,
    name: String,
    processor: Value,
    /// Arguments from the command line.
    changes: Map,
}

#[derive(Default)]
struct Uses(Mutex<Vec<Use>>);

fn outside_chains(flow: &Flow) -> Vec<usize> {
    match flow {
        Flow::Step(step) => vec![*step],
        Flow::Chain(_) => Vec::new(),
        Flow::Fork { branches, .. } => branches.iter().flat_map(outside_chains).collect(),
        Flow::If { then, otherwise, .. } => [outside_chains(then), outside_chains(otherwise)].concat(),
        Flow::While { body, .. } => outside_chains(body),
    }
}

/// Makes two neighbours one step if both are such processors, so that they hand on the objects themselves.
pub fn join(first: &Flow, second: &Flow, build: &mut Build) -> bool {
    let uses = build.shared.get_or(Uses::default);
    let (mut uses, newest) = (uses.0.lock(), build.steps.len().saturating_sub(1));
    let ([.., earlier, later], &Flow::Step(first), &Flow::Step(second)) = (&mut uses[..], first, second) else {
        return false;
    };
    let joins = (earlier.step, later.step, newest) == (first, second, second);
    if joins {
        later.step = first;
        build.steps.pop();
        build.steps[first].name += &format!(" > {}", later.name);
    }
    joins
}

impl Assembler<'_> {
    /// What a function of `tamis._smartetl.deferred` makes of a value, if that is Python's.
    pub(crate) fn in_python(&self, function: &str, value: &Value) -> Result<Option<Value>> {
        match value {
            Value::Object(object) if object.effects() == Effects::PYTHON => {
                self.names.ask(&format!("_smartetl.deferred.{function}"), std::slice::from_ref(value))
            }
            _ => Ok(None),
        }
    }

    /// Reserves a step for a processor that is written in Python.
    pub(crate) fn processor(&self, value: &Value, build: &mut Build) -> Result<Flow> {
        let class = self.in_python("processor_name", value)?.ok_or_else(|| self.unfit(value, "an operator"))?;
        let (class, label) = (class.to_string(), self.names.label(value));
        let processor = self.in_python("node", value)?.unwrap_or_default();
        self.names.evaluated.add(value);
        let (step, changes) = (build.add(Box::new(Reserved)), self.changes(&class, label.as_ref()));
        let name = title(label.as_ref(), &class);
        build.steps[step].name = name.clone();
        build.shared.get_or(Uses::default).0.lock().push(Use { step, name, processor, changes });
        Layout::of(build.shared).lock().has_python = true;
        Ok(Flow::Step(step))
    }

    /// Makes the steps that were reserved, once the whole of `flow` is built.
    pub fn finish(&self, flow: &Flow, build: &mut Build) -> Result<()> {
        let uses = std::mem::take(&mut *build.shared.get_or(Uses::default).0.lock());
        if uses.is_empty() {
            return Ok(());
        }
        let (unchained, first) = (outside_chains(flow), build.steps.len());
        let member = |it: &Use| Value::tuple(vec![it.processor.clone(), it.changes.clone().into()]);
        let groups = || uses.chunk_by(|one, other| one.step == other.step);
        let describe = |group: &[Use]| {
            let (name, is_in_chain) = (build.steps[group[0].step].name.as_str(), !unchained.contains(&group[0].step));
            Value::tuple(vec![name.into(), group.iter().map(member).collect(), is_in_chain.into()])
        };
        let arguments = [groups().map(describe).collect(), self.names.in_process.get().into()];
        tamis_workers::steps("tamis._smartetl.running.steps", &arguments, &[], build)?;
        for (made, group) in build.steps.split_off(first).into_iter().zip(groups()) {
            build.steps[group[0].step] = made;
        }
        Ok(())
    }
}
