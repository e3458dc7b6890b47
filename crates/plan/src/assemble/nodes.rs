//! Builds nodes into steps, sources and functions.

use std::sync::Arc;

use tamis_core::{
    Arguments, Build, Callable, Effects, Entry, Error, Family, Flow, Function, Maker, Map, NodeRef, Nodes, Result,
    Source, Step, Value,
};

use super::{Assembler, plain};
use crate::job::is_container;
use crate::node::{self, Broken, Kind, Named, Node};
use crate::{REGISTRY, foreign};

/// A flow may stand for this many steps, and nest this deep.
const MAX_STEPS: usize = 10_000;
const MAX_DEPTH: usize = 100;

fn size(flow: &Flow) -> usize {
    1 + match flow {
        Flow::Step(_) => 0,
        Flow::Chain(flows) | Flow::Fork { branches: flows, .. } => flows.iter().map(size).sum(),
        Flow::If { then, otherwise, .. } => size(then) + size(otherwise),
        Flow::While { body, .. } => size(body),
    }
}

/// The parameters of an operator in Data-Juicer's form.
fn by_name(arguments: Arguments) -> Result<Map> {
    if !arguments.positional.is_empty() {
        return Err(Error::usage("its options go by name").hint("write `option=value`"));
    }
    Ok(arguments.keywords.into_iter().chain(arguments.overrides).collect())
}

fn entry(kind: &Kind, family: Family) -> Result<&'static Entry> {
    let wanted = if family == Family::Loader { "a loader" } else { "an operator" };
    REGISTRY.get(family, kind.name()).ok_or_else(|| Error::usage(format!("`{}` is not {wanted}", kind.name())))
}

impl Assembler<'_> {
    /// `value` as a node: a bare `Print` is `Print()`, and text is an expression.
    fn node(&self, value: &Value, family: Family) -> Result<Value> {
        let value = value.as_str().map_or_else(|| Ok(value.clone()), |text| self.names.evaluate(text, family))?;
        match value.as_object::<Named>().filter(|named| !matches!(named.kind.maker(), Some(Maker::Utility(..)))) {
            Some(named) => Ok(Value::object(Node::new(named.kind.clone(), Arguments::default(), self.names.place()))),
            None => Ok(value),
        }
    }

    pub(crate) fn unfit(&self, value: &Value, wanted: &str) -> Error {
        self.names.met_broken.set(self.names.met_broken.get() || value.as_object::<Broken>().is_some());
        let error = Error::usage(format!("{} is not {wanted}", value.brief()));
        match value {
            Value::Object(it) if it.is_callable() => {
                error.hint("put a function in `Map(…)`, `Filter(…)` or `Function(…)`")
            }
            _ => error.hint("`tamis ops` lists the operators and loaders"),
        }
    }

    /// The options of the command line that are for a node.
    pub(crate) fn changes(&self, kind: &str, label: Option<&String>) -> Map {
        let changes = self.overrides.iter().filter(|it| it.node == kind || Some(&it.node) == label);
        changes.inspect(|it| it.is_used.set(true)).map(|it| (it.parameter.clone(), it.value.clone())).collect()
    }

    /// Runs `make` on what `node` names in `family`, with its arguments.
    fn make<T>(&self, node: &Node, family: Family, make: impl FnOnce(&Kind, Arguments) -> Result<T>) -> Result<T> {
        self.used.borrow_mut().insert(node);
        let kind = match &node.kind {
            Kind::Juicer(_) if family == Family::Operator => node.kind.clone(),
            other => entry(other, family)?.into(),
        };
        let mut arguments = node.arguments.lock().clone();
        for (parameter, value) in &self.changes(kind.name(), node.label.get()) {
            node::set(&mut arguments, &parameter.text_form(), value);
        }
        let given =
            arguments.positional.iter().chain(arguments.keywords.iter().chain(&arguments.overrides).map(|it| &it.1));
        given.for_each(|value| self.names.evaluated.add(value));
        if self.depth.replace(self.depth.get() + 1) == MAX_DEPTH {
            self.depth.set(MAX_DEPTH);
            return Err(Error::usage(format!("nodes are nested more than {MAX_DEPTH} deep")));
        }
        let made = make(&kind, arguments).map_err(|error| error.at(format!("`{}`", kind.name())));
        self.depth.set(self.depth.get() - 1);
        made
    }

    fn operator(&self, node: &Node, build: &mut Build) -> Result<Flow> {
        let (outer, known) = (std::mem::replace(&mut build.name, node.name()), build.mistakes.len());
        let flow = self.make(node, Family::Operator, |kind, arguments| match kind {
            Kind::Native(Entry { maker: Maker::Processor(make), .. }) => make(arguments, build),
            Kind::Native(entry) => {
                Ok(self.configure(entry, &plain(&by_name(arguments)?), build).unwrap_or(Flow::Chain(Vec::new())))
            }
            Kind::Juicer(name) => {
                self.has_media.set(true);
                let paths = self.operator_paths.borrow().iter().collect();
                foreign::juicer(name, by_name(arguments)?, paths, build)
            }
        });
        let is_python = |step: &Step| step.operator.traits().effects.has(Effects::PYTHON);
        if let Ok(Flow::Step(step)) = flow
            && is_python(&build.steps[step])
        {
            let arguments = node.arguments.lock();
            let is_key = |name: &str| name.ends_with("key") || name.ends_with("keys");
            let named = arguments.keywords.iter().filter(|(name, _)| !is_key(name)).map(|(_, value)| value);
            self.names
                .evaluated
                .has_state
                .update(|it| it || arguments.positional.iter().chain(named).any(is_container));
        }
        build.name = outer;
        build.mistakes.drain(known..).for_each(|mistake| self.refuse(&node.place, mistake.error));
        flow.and_then(|flow| match size(&flow) {
            ..=MAX_STEPS => Ok(flow),
            _ => Err(Error::usage(format!("it stands for more than {MAX_STEPS} steps"))),
        })
    }

    /// The steps of a node, which is built on its first use. One with a mistake has none.
    fn steps(&self, value: &Value, build: &mut Build) -> Result<Flow> {
        let Some(node) = value.as_object::<Node>() else {
            let Value::Object(object) = value else { return self.processor(value, build) };
            let name = node::title(self.names.label(value).as_ref(), &object.type_name());
            let outer = std::mem::replace(&mut build.name, name);
            let own = object.as_step(build);
            build.name = outer;
            return own.unwrap_or_else(|| self.processor(value, build));
        };
        if let Some((_, flow)) = self.built.borrow().get(&(node as *const Node)) {
            self.shares_state.set(self.shares_state.get() || self.stateful_functions.borrow().contains(&(node as _)));
            return Ok(flow.clone());
        }
        let flow = self.attempt(&node.place, || self.operator(node, build)).unwrap_or(Flow::Chain(Vec::new()));
        self.built.borrow_mut().insert(node, (value.clone(), flow.clone()));
        Ok(flow)
    }
}

impl Nodes for Assembler<'_> {
    fn flow(&self, NodeRef(value): &NodeRef, build: &mut Build) -> Result<Flow> {
        let flow = self.attempt(&self.names.place(), || self.steps(&self.node(value, Family::Operator)?, build));
        Ok(match flow {
            Some(Flow::Step(step)) => {
                let (traits, flow) = (build.steps[step].operator.traits(), self.after_export(step, build));
                match (traits.output.is_some() || traits.sends_to.is_some()).then(|| tamis_db::witness(build)).flatten()
                {
                    Some(witness) => Flow::Chain(vec![flow, witness]),
                    None => flow,
                }
            }
            other => other.unwrap_or(Flow::Chain(Vec::new())),
        })
    }

    fn chain(&self, nodes: &[NodeRef], build: &mut Build) -> Result<Flow> {
        let mut flows = Vec::new();
        for node in nodes {
            let flow = self.flow(node, build)?;
            if !flows.last().is_some_and(|last| foreign::join(last, &flow, build)) {
                flows.push(flow);
            }
        }
        Ok(Flow::Chain(flows))
    }

    fn source(&self, NodeRef(value): &NodeRef, build: &mut Build) -> Result<Arc<dyn Source>> {
        let value = match value.as_str().filter(|text| !text.trim_end().ends_with(')')) {
            Some(path) => {
                let arguments = Arguments { positional: vec![path.into()], ..Arguments::default() };
                Value::object(Node::new(REGISTRY.find(Family::Loader, "File")?, arguments, self.names.place()))
            }
            None => self.node(value, Family::Loader)?,
        };
        let in_python = self.in_python("as_loader", &value)?;
        if in_python.is_some() {
            self.names.in_process.set(Some("the loader may share its state"));
        }
        let value = match in_python.or(matches!(&value, Value::Object(it) if it.is_loader()).then(|| value.clone())) {
            Some(generator) => {
                let arguments = Arguments { positional: vec![generator], ..Arguments::default() };
                Value::object(Node::new(REGISTRY.find(Family::Loader, "Function")?, arguments, self.names.place()))
            }
            None => value,
        };
        let node = value.as_object::<Node>().ok_or_else(|| self.unfit(&value, "a loader"))?;
        self.make(node, Family::Loader, |kind, arguments| match kind.maker() {
            Some(Maker::Loader(make)) => make(arguments, build),
            _ => unreachable!("it was found among the loaders"),
        })
    }

    fn function(&self, Callable(value): &Callable, build: &mut Build) -> Result<Function> {
        let value = value.as_str().map_or_else(|| Ok(value.clone()), |name| self.names.function(name))?;
        let value = self.node(&value, Family::Operator)?;
        let Some(node) = value.as_object::<Node>() else {
            let processor = self.in_python("as_function", &value)?;
            if processor.is_some() {
                self.names.in_process.set(Some("a processor serves as a function"));
            }
            return match processor.unwrap_or(value) {
                Value::Object(function) if function.is_callable() => Ok(function),
                other => Err(self.unfit(&other, "a function")),
            };
        };
        let (was_used, mistakes) = (self.is_used(node), self.mistakes.borrow().len());
        let filter = match self.steps(&value, build)? {
            Flow::Step(step) => build.steps[step].operator.predicate(),
            _ => None,
        };
        let Some(filter) = filter else {
            self.names.met_broken.set(self.mistakes.borrow().len() > mistakes);
            return Err(Error::usage(format!("`{}` cannot serve as a function", node.kind.name()))
                .hint("give a function, or a filter of records such as `FieldsExist`"));
        };
        if filter.effects().has(Effects::STATE) {
            self.stateful_functions.borrow_mut().insert(node);
            self.shares_state.set(self.shares_state.get() || was_used);
        }
        Ok(filter)
    }
}
