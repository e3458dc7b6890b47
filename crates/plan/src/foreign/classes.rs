//! Users' subclasses of SmartETL's processors. Where they run depends on the whole plan, so their steps are made last.

use parking_lot::Mutex;
use tamis_core::{Build, Context, Error, Flow, Map, Operator, Result, Value};

/// The place of a step that is made last.
struct Reserved;

impl Operator for Reserved {
    fn open(&mut self, _: &Context) -> Result<()> {
        Err(Error::run("internal error: the plan was not finished"))
    }
}

struct Use {
    step: usize,
    processor: Value,
    /// Arguments from the command line.
    changes: Map,
}

#[derive(Default)]
struct Uses(Mutex<Vec<Use>>);

pub fn reserve(name: String, processor: Value, changes: Map, build: &mut Build) -> Flow {
    let step = build.add(Box::new(Reserved));
    build.steps[step].name = name;
    build.shared.get_or(Uses::default).0.lock().push(Use { step, processor, changes });
    super::mark(build.shared);
    Flow::Step(step)
}

fn outside_chains(flow: &Flow) -> Vec<usize> {
    match flow {
        Flow::Step(step) => vec![*step],
        Flow::Chain(_) => Vec::new(),
        Flow::Fork { branches, .. } => branches.iter().flat_map(outside_chains).collect(),
        Flow::If { then, otherwise, .. } => [outside_chains(then), outside_chains(otherwise)].concat(),
        Flow::While { body, .. } => outside_chains(body),
    }
}

/// Makes the steps that were reserved in `flow`. With a reason, they run `in_process`.
pub fn make(flow: &Flow, in_process: Option<&str>, build: &mut Build) -> Result<()> {
    let uses = std::mem::take(&mut *build.shared.get_or(Uses::default).0.lock());
    if uses.is_empty() {
        return Ok(());
    }
    let (unchained, first) = (outside_chains(flow), build.steps.len());
    let describe = |it: &Use| {
        let (name, is_in_chain) = (build.steps[it.step].name.as_str(), !unchained.contains(&it.step));
        Value::tuple(vec![name.into(), it.processor.clone(), it.changes.clone().into(), is_in_chain.into()])
    };
    let arguments = [uses.iter().map(describe).collect(), in_process.into()];
    tamis_workers::steps("tamis._smartetl.running.steps", &arguments, &[], build)?;
    for (made, place) in build.steps.split_off(first).into_iter().zip(uses) {
        build.steps[place.step] = made;
    }
    Ok(())
}
