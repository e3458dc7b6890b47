//! Turns syntax into nodes: names into slots and constants, methods into enums, and the rest into source for Python.

mod calls;
mod functions;
mod literals;
mod resolve;

use ruff_python_ast::{self as ast, BoolOp, CmpOp, Expr, UnaryOp};
use tamis_core::{Effects, Result, Value};

use crate::Scope;
use crate::eval::{Collection, Frame, Item, Node};
use crate::library::arithmetic::{Operator, Sign};
use crate::library::compare::Comparison;
use crate::names;
use crate::runtime::{Fault, Handled, Native, Runtime, is_foreign, only_if};

/// Up to this many members, looking at each is quicker than hashing.
const SCANNED: usize = 8;

struct Local<'a> {
    name: &'a str,
    /// A comprehension's variables have slots before they have values.
    is_bound: bool,
    /// It changes, and a function that captures it would see that.
    is_loop_variable: bool,
}

pub struct Compiler<'a> {
    source: &'a str,
    scope: &'a dyn Scope,
    runtime: &'a Runtime,
    /// By slot.
    locals: Vec<Local<'a>>,
    /// Inside a lambda or a comprehension, which is native as a whole or not at all.
    is_pure: bool,
    /// The slots below this belong to code that goes on before the code now being compiled runs.
    deferred_from: usize,
    /// Those of the constants that the outermost lambda or comprehension has named so far.
    effects: Effects,
}

impl<'a> Compiler<'a> {
    pub fn new(source: &'a str, scope: &'a dyn Scope, runtime: &'a Runtime) -> Self {
        Self { source, scope, runtime, locals: Vec::new(), is_pure: false, deferred_from: 0, effects: Effects::NONE }
    }

    pub fn root(mut self, root: &'a Expr, head: &dyn Fn(&str) -> Result<Option<Value>>) -> Native<Node> {
        if let Some(node) = self.headed(root, head)? {
            return Ok(node);
        }
        self.argument(root)
    }

    /// An expression at the top level that shares no `:=` with another.
    fn argument(&mut self, expr: &'a Expr) -> Native<Node> {
        let mut lambdas = Vec::new();
        names::each(expr, |inner| lambdas.extend(inner.is_lambda_expr().then(|| names::assigned(inner).len())));
        if names::assigned(expr).len() > lambdas.iter().sum() {
            return Ok(Node::Python(self.for_python(expr)?));
        }
        self.node(expr)
    }

    fn node(&mut self, expr: &'a Expr) -> Native<Node> {
        self.node_for(expr, false)
    }

    fn boxed(&mut self, expr: &'a Expr) -> Native<Box<Node>> {
        self.node(expr).map(Box::new)
    }

    /// With `at_once`, a generator or a function that `expr` gives is used up before anything else happens.
    fn node_for(&mut self, expr: &'a Expr, at_once: bool) -> Native<Node> {
        if self.is_pure {
            return self.native(expr, at_once);
        }
        self.effects = Effects::NONE;
        let result = self.native(expr, at_once);
        (self.is_pure, self.deferred_from) = (false, 0);
        self.locals.clear();
        match result {
            Err(Fault::Unhandled) => Ok(Node::Python(self.for_python(expr)?)),
            other => other,
        }
    }

    fn native(&mut self, expr: &'a Expr, at_once: bool) -> Native<Node> {
        Ok(fold(match expr {
            Expr::Name(_) | Expr::Attribute(_) => self.reference(expr)?,
            Expr::Call(call) => self.call(call, at_once)?,
            Expr::Lambda(lambda) => self.lambda(expr, lambda, at_once)?,
            Expr::BoolOp(it) => {
                let operands = it.values.iter().map(|operand| self.node(operand)).collect::<Native<_>>()?;
                Node::Logic { stops_at: it.op == BoolOp::Or, operands }
            }
            Expr::If(it) => Node::If(Box::new([self.node(&it.test)?, self.node(&it.body)?, self.node(&it.orelse)?])),
            Expr::UnaryOp(it) => match it.op {
                UnaryOp::Not => Node::Not(self.boxed(&it.operand)?),
                UnaryOp::UAdd => Node::Sign(Sign::Plus, self.boxed(&it.operand)?),
                UnaryOp::USub => Node::Sign(Sign::Minus, self.boxed(&it.operand)?),
                UnaryOp::Invert => Node::Sign(Sign::Invert, self.boxed(&it.operand)?),
            },
            Expr::BinOp(it) => {
                let operator = Operator::named(it.op.as_str()).handled()?;
                Node::Binary(operator, Box::new([self.node(&it.left)?, self.node(&it.right)?]))
            }
            Expr::Compare(it) => self.comparison(it)?,
            Expr::Subscript(it) => self.subscript(it)?,
            Expr::List(it) => Node::Display(Collection::List, self.items(&it.elts, false)?),
            Expr::Tuple(it) => Node::Display(Collection::Tuple, self.items(&it.elts, false)?),
            Expr::Set(it) => Node::Display(Collection::Set, self.items(&it.elts, false)?),
            Expr::Dict(it) => self.dict(it)?,
            Expr::ListComp(it) => Node::Collect(Collection::List, self.loops(&it.generators, None, &it.elt, true)?),
            Expr::SetComp(it) => Node::Collect(Collection::Set, self.loops(&it.generators, None, &it.elt, true)?),
            Expr::DictComp(it) => {
                Node::CollectDict(self.loops(&it.generators, Some(it.key.as_ref().handled()?), &it.value, true)?)
            }
            Expr::Generator(it) => Node::Generator(self.loops(&it.generators, None, &it.elt, at_once)?),
            _ => self.literal(expr)?,
        }))
    }

    fn items(&mut self, exprs: &'a [Expr], at_once: bool) -> Native<Vec<Item>> {
        let item = |expr: &'a Expr| match expr {
            Expr::Starred(starred) => Ok(Item { node: self.node_for(&starred.value, true)?, is_starred: true }),
            _ => Ok(Item { node: self.node_for(expr, at_once)?, is_starred: false }),
        };
        exprs.iter().map(item).collect()
    }

    fn dict(&mut self, dict: &'a ast::ExprDict) -> Native<Node> {
        let entry = |item: &'a ast::DictItem| {
            Ok((item.key.as_ref().map(|key| self.node(key)).transpose()?, self.node(&item.value)?))
        };
        dict.items.iter().map(entry).collect::<Native<_>>().map(Node::Dict)
    }

    fn comparison(&mut self, chain: &'a ast::ExprCompare) -> Native<Node> {
        let (first, mut links) = (self.boxed(&chain.left)?, Vec::new());
        for (operator, operand) in chain.ops.iter().zip(&chain.comparators) {
            // Values here have no identity, except for the three that exist once.
            let is_singleton = operand.is_none_literal_expr() || operand.is_boolean_literal_expr();
            only_if(is_singleton || !matches!(operator, CmpOp::Is | CmpOp::IsNot))?;
            links.push((Comparison::named(operator.as_str()).handled()?, self.node(operand)?));
        }
        if let [(comparison @ (Comparison::In | Comparison::NotIn), Node::Const(list))] = &links[..]
            && let Value::List(items) | Value::Tuple(items) = list
            && items.len() > SCANNED
            && !items.iter().any(is_foreign)
        {
            let members = Value::set(items.iter().cloned());
            return Ok(Node::Among { comparison: *comparison, member: first, list: Box::new([list.clone(), members]) });
        }
        Ok(Node::Compare(first, links))
    }

    fn subscript(&mut self, subscript: &'a ast::ExprSubscript) -> Native<Node> {
        let subject = self.node(&subscript.value)?;
        if let Expr::Slice(slice) = &*subscript.slice {
            let mut bound = |expr: &'a Option<Box<Expr>>| match expr {
                Some(expr) => self.node(expr),
                None => Ok(Node::Const(Value::Null)),
            };
            return Ok(Node::Slice(Box::new([
                subject,
                bound(&slice.lower)?,
                bound(&slice.upper)?,
                bound(&slice.step)?,
            ])));
        }
        only_if(!subscript.slice.as_tuple_expr().is_some_and(|tuple| tuple.iter().any(Expr::is_slice_expr)))?;
        Ok(match self.node(&subscript.slice)? {
            Node::Const(Value::Str(key)) => Node::Field(Box::new(subject), key),
            key => Node::Index(Box::new([subject, key])),
        })
    }
}

/// The constant that `node` always gives, if it gives one without the interpreter.
fn fold(node: Node) -> Node {
    let is_plain = |node: &Node| matches!(node, Node::Const(value) if !is_foreign(value));
    let is_constant = match &node {
        Node::Sign(_, operand) | Node::Field(operand, _) => is_plain(operand),
        Node::Binary(_, operands) | Node::Index(operands) => operands.iter().all(is_plain),
        Node::Display(_, items) => items.iter().all(|it| !it.is_starred && matches!(it.node, Node::Const(_))),
        Node::Dict(entries) => entries.iter().all(|(key, value)| key.iter().all(is_plain) && is_plain(value)),
        _ => false,
    };
    let value = is_constant.then(|| node.value(&Frame::new(&Runtime::default(), &[])).map(|it| it.into_owned()));
    value.and_then(Result::ok).map_or(node, Node::Const)
}
