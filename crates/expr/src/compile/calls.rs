//! Calls of functions and methods, and SmartETL's form with a head.

use ruff_python_ast::{self as ast, Expr};
use tamis_core::{Result, Value};

use super::Compiler;
use crate::eval::{Call, Callee, Node};
use crate::library::{Function, Method};
use crate::names::Chain;
use crate::runtime::{Native, only_if};

impl<'a> Compiler<'a> {
    pub(super) fn headed(
        &mut self,
        expr: &'a Expr,
        head: &dyn Fn(&str) -> Result<Option<Value>>,
    ) -> Native<Option<Node>> {
        let call = expr.as_call_expr();
        let callee = match call.map_or(expr, |call| &call.func) {
            Expr::Attribute(set) if call.is_some() && set.attr.as_str() == "_set" => {
                self.headed(&set.value, head)?.map(|subject| Callee::OtherMethod(subject, "_set".into()))
            }
            name => match Chain::of(name) {
                Some(chain) => head(&chain.path(chain.0.len()))?.map(|head| Callee::AtTopLevel(Node::Const(head))),
                None => None,
            },
        };
        let Some(callee) = callee else { return Ok(None) };
        Ok(Some(match call {
            Some(call) => self.with_arguments(callee, &call.arguments, false)?,
            None => Node::Call(Box::new(Call { callee, positional: Vec::new(), keywords: Vec::new() })),
        }))
    }

    pub(super) fn call(&mut self, call: &'a ast::ExprCall, at_once: bool) -> Native<Node> {
        let callee = match (self.whole_chain(&call.func)?, &*call.func) {
            (Some(function), _) => self.function(function),
            (None, Expr::Attribute(it)) => match Method::named(&it.attr) {
                Some(method) => Callee::Method(self.node(&it.value)?, method),
                None => {
                    only_if(!self.is_pure)?;
                    Callee::OtherMethod(self.node(&it.value)?, it.attr.as_str().into())
                }
            },
            (None, other) => {
                let function = self.node(other)?;
                self.function(function)
            }
        };
        let uses_up = match &callee {
            Callee::Builtin(builtin) => builtin.uses_up_arguments() || at_once && builtin.is_lazy(),
            Callee::Method(_, method) => *method == Method::Join,
            _ => false,
        };
        self.with_arguments(callee, &call.arguments, uses_up)
    }

    fn function(&self, function: Node) -> Callee {
        match &function {
            Node::Const(value) if let Some(builtin) = Function::builtin_of(value) => Callee::Builtin(builtin),
            _ if self.is_pure => Callee::Function(function),
            _ => Callee::AtTopLevel(function),
        }
    }

    fn with_arguments(&mut self, callee: Callee, arguments: &'a ast::Arguments, at_once: bool) -> Native<Node> {
        let mut positional = self.items(&arguments.args, at_once)?;
        let keyword = |keyword: &'a ast::Keyword| {
            Ok((keyword.arg.as_ref().map(|name| name.as_str().into()), self.node_for(&keyword.value, at_once)?))
        };
        let keywords = arguments.keywords.iter().map(keyword).collect::<Native<Vec<_>>>()?;
        let is_simple = keywords.is_empty() && positional.len() <= 2 && positional.iter().all(|it| !it.is_starred);
        Ok(match (callee, positional.first().map(|first| &first.node)) {
            (Callee::Method(subject, Method::Get), Some(Node::Const(Value::Str(key)))) if is_simple => {
                let key = key.clone();
                let default = positional.drain(1..).next().map_or(Node::Const(Value::Null), |it| it.node);
                Node::Get(Box::new([subject, default]), key)
            }
            (callee, _) => Node::Call(Box::new(Call { callee, positional, keywords })),
        })
    }
}
