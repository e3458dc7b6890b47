//! Lambdas and comprehensions: the expressions that have variables of their own.

use std::sync::Arc;

use ruff_python_ast::{self as ast, Expr};
use tamis_core::Str;

use super::{Compiler, Local};
use crate::eval::{Clause, Code, Loops, Node, Target};
use crate::names;
use crate::runtime::{Fault, Handled, Native, only_if};

impl<'a> Compiler<'a> {
    /// Compiles code with locals of its own, which runs later unless `at_once`.
    fn nested<T>(&mut self, at_once: bool, compile: impl FnOnce(&mut Self) -> Native<T>) -> Native<T> {
        let (slots, deferred_from) = (self.locals.len(), self.deferred_from);
        if !at_once {
            self.deferred_from = slots;
        }
        let compiled = compile(self);
        self.locals.truncate(slots);
        self.deferred_from = deferred_from;
        compiled
    }

    pub(super) fn lambda(&mut self, expr: &'a Expr, lambda: &'a ast::ExprLambda, at_once: bool) -> Native<Node> {
        let is_outermost = !std::mem::replace(&mut self.is_pure, true);
        let (mut names, mut defaults) = (Vec::<&str>::new(), Vec::new());
        let given = lambda.parameters.as_deref();
        if let Some(given) = given {
            for parameter in given.iter_non_variadic_params() {
                names.push(parameter.name());
                defaults.push(parameter.default().map(|default| self.node(default)).transpose()?);
            }
            names.extend(given.vararg.iter().chain(&given.kwarg).map(|parameter| parameter.name.as_str()));
        }
        only_if(names.iter().enumerate().all(|(place, name)| !names[..place].contains(name)))?;
        let body = self.nested(at_once, |inner| {
            inner.locals.extend(names.iter().map(|name| Local { name, is_bound: true, is_loop_variable: false }));
            inner.node(&lambda.body)
        })?;
        Ok(Node::Lambda(Arc::new(Code {
            names: names[..defaults.len()].iter().copied().map(Str::from).collect(),
            defaults,
            positional_only: given.map_or(0, |it| it.posonlyargs.len()),
            positional: given.map_or(0, |it| it.posonlyargs.len() + it.args.len()),
            takes_rest: given.is_some_and(|it| it.vararg.is_some()),
            takes_pairs: given.is_some_and(|it| it.kwarg.is_some()),
            body,
            effects: self.effects,
            source: is_outermost.then(|| self.for_python(expr)).transpose()?,
        })))
    }

    pub(super) fn loops(
        &mut self,
        clauses: &'a [ast::Comprehension],
        key: Option<&'a Expr>,
        value: &'a Expr,
        at_once: bool,
    ) -> Native<Arc<Loops>> {
        self.is_pure = true;
        let mut first = Some(self.node_for(&clauses[0].iter, at_once)?);
        self.nested(at_once, |inner| {
            let base = inner.locals.len();
            let variables = names::targets(clauses).into_iter();
            inner.locals.extend(variables.map(|name| Local { name, is_bound: false, is_loop_variable: true }));
            let mut compiled = Vec::new();
            for clause in clauses {
                only_if(!clause.is_async)?;
                let items = first.take().map_or_else(|| inner.node(&clause.iter), Ok)?;
                let target = inner.target(&clause.target, base)?;
                let conditions = clause.ifs.iter().map(|condition| inner.node(condition)).collect::<Native<_>>()?;
                compiled.push(Clause { items, target, conditions });
            }
            let key = key.map(|key| inner.node(key)).transpose()?;
            Ok(Arc::new(Loops {
                clauses: compiled,
                variables: inner.locals.len() - base,
                key,
                value: inner.node(value)?,
            }))
        })
    }

    fn target(&mut self, expr: &'a Expr, base: usize) -> Native<Target> {
        match expr {
            Expr::Name(name) => {
                let slot = self.locals.iter().rposition(|local| local.name == name.id.as_str()).handled()?;
                self.locals[slot].is_bound = true;
                Ok(Target::Variable(slot - base))
            }
            Expr::Tuple(ast::ExprTuple { elts, .. }) | Expr::List(ast::ExprList { elts, .. }) => {
                elts.iter().map(|inner| self.target(inner, base)).collect::<Native<_>>().map(Target::Unpack)
            }
            _ => Err(Fault::Unhandled),
        }
    }
}
