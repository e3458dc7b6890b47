//! What names stand for, both in native code and in source that goes to the interpreter.

use ruff_python_ast::Expr;
use ruff_text_size::Ranged;
use tamis_core::{Effects, Error, Str, Value, did_you_mean};

use super::Compiler;
use crate::eval::{Node, PythonSource};
use crate::library::{Builtin, Function};
use crate::names::{self, Chain};
use crate::runtime::{Handled, Native, effects, is_python, only_if};

impl<'a> Compiler<'a> {
    pub(super) fn constant(&mut self, value: Value) -> Native<Node> {
        if self.is_pure {
            self.effects = self.effects | effects(&value);
            only_if(self.effects != Effects::PYTHON)?;
        }
        Ok(Node::Const(value))
    }

    /// A name, or an attribute of anything.
    pub(super) fn reference(&mut self, expr: &'a Expr) -> Native<Node> {
        if let Some(node) = self.whole_chain(expr)? {
            return Ok(node);
        }
        let attribute = expr.as_attribute_expr().filter(|_| !self.is_pure).handled()?;
        Ok(Node::Attribute(self.boxed(&attribute.value)?, attribute.attr.as_str().into()))
    }

    /// `None` unless `expr` is a name, or a dotted name that stands for one thing.
    pub(super) fn whole_chain(&mut self, expr: &'a Expr) -> Native<Option<Node>> {
        let Some(chain) = Chain::of(expr) else { return Ok(None) };
        let (root, is_name) = (chain.root(), chain.0.len() == 1);
        if let Some(slot) = self.locals.iter().rposition(|local| local.name == root) {
            let local = &self.locals[slot];
            only_if(local.is_bound && !(local.is_loop_variable && slot < self.deferred_from))?;
            return Ok(is_name.then_some(Node::Slot(slot)));
        }
        let path = chain.path(chain.0.len());
        let value = match self.scope.name(root) {
            Some(value) => is_name.then_some(value),
            None if Builtin::named(root).is_some() => Function::named(&path, self.runtime),
            None => match self.outside(&chain)? {
                // What a module holds may change while records flow.
                Some((value, _)) if self.is_pure && !matches!(value, Value::Object(_)) => return None.handled(),
                Some((value, parts)) => (parts == chain.0.len()).then_some(value),
                None => is_name.then(|| self.runtime.builtin(root)).flatten(),
            },
        };
        value.map(|value| self.constant(value)).transpose()
    }

    /// For a chain whose first name is unbound: its longest start that the scope knows, and how many names that has.
    /// `None` for one of Python's built-ins.
    fn outside(&self, chain: &Chain) -> Native<Option<(Value, usize)>> {
        let root = chain.root();
        if Builtin::named(root).is_some() || self.runtime.builtin(root).is_some() {
            return Ok(None);
        }
        let all = chain.0.len();
        for parts in (1..=all).rev().filter(|_| all > 1) {
            if let Some(value) = self.scope.dotted(&chain.path(parts))? {
                return Ok(Some((value, parts)));
            }
        }
        let (path, known) = (chain.path(all), self.scope.known());
        let candidates = || known.iter().map(String::as_str).chain(self.locals.iter().map(|local| local.name));
        let hint = did_you_mean(&path, candidates().chain(Builtin::NAMES.iter().copied()))
            .or_else(|| did_you_mean(root, candidates()))
            .unwrap_or_else(|| {
                "define it under `consts`, or under `nodes` above its first use; text needs quotes".into()
            });
        Err(Error::usage(format!("the name `{path}` is not defined")).hint(hint).into())
    }

    /// Only for an expression at the top level, which has no locals.
    pub(super) fn for_python(&self, expr: &Expr) -> Native<PythonSource> {
        let (mut names, mut renamed) = (Vec::<(Str, Value)>::new(), Vec::new());
        let assigned = names::assigned(expr);
        for chain in names::free(expr) {
            let root = chain.root();
            if let Some(value) = self.scope.name(root) {
                names.push((root.into(), value));
            } else if !assigned.contains(&root)
                && let Some((value, parts)) = self.outside(&chain)?
            {
                let is_ours = matches!(value, Value::Object(_)) && !is_python(&value);
                match if is_ours { None } else { self.runtime.python()?.import(root)? } {
                    // The module itself, so that the code sees its variables as they are when it runs.
                    Some(module) => names.push((root.into(), module)),
                    None => {
                        let name = format!("_{}_", chain.path(parts).replace('.', "__"));
                        names.push((name.as_str().into(), value));
                        renamed.push((chain.0[parts - 1].1, name));
                    }
                }
            }
        }
        names.sort_by(|a, b| a.0.cmp(&b.0));
        names.dedup_by(|a, b| a.0 == b.0);
        renamed.sort_by_key(|(range, _)| std::cmp::Reverse(range.start()));
        let mut source = self.source[expr.range()].to_owned();
        for (range, name) in renamed {
            source.replace_range(std::ops::Range::<usize>::from(range - expr.start()), &name);
        }
        Ok(PythonSource { source: format!("({source}\n)"), names })
    }
}
