//! Evaluates a filter's lambda on a whole packet, a node at a time. What it leaves unknown is evaluated by itself.

use std::borrow::Cow::Owned;

use tamis_core::{Glance, Records, Value};

use super::{Callee, Item, Node};
use crate::library::Builtin;
use crate::library::compare::Comparison;
use crate::runtime::Runtime;

pub struct Sieve<'a> {
    pub records: &'a Records,
    /// The slot of the record.
    pub slot: usize,
    pub runtime: &'a Runtime,
}

impl<'a> Sieve<'a> {
    /// Nothing here has effects, so a part is evaluated for the records that would never come to it too.
    pub fn evaluate(&self, node: &'a Node) -> Vec<Glance<'a>> {
        let is_record = |node: &Node| matches!(node, Node::Slot(slot) if *slot == self.slot);
        match node {
            Node::Const(value) => vec![Glance::of(value); self.records.count()],
            Node::Field(subject, key) if is_record(subject) => self.records.field(key, Glance::Unknown),
            Node::Get(operands, key)
                if let [subject, Node::Const(default)] = &**operands
                    && is_record(subject) =>
            {
                self.records.field(key, Glance::of(default))
            }
            Node::Not(operand) => self.map(operand, |it| it.is_truthy().map(|holds| Glance::Bool(!holds))),
            Node::Logic { stops_at, operands } => {
                let join = |mut all: Vec<Glance<'a>>, next| {
                    for (left, right) in all.iter_mut().zip(next) {
                        *left = if left.is_truthy() == Some(!stops_at) { right } else { *left };
                    }
                    all
                };
                operands.iter().map(|operand| self.evaluate(operand)).reduce(join).expect("two or more")
            }
            Node::Compare(member, links) if let [(comparison, Node::Const(other))] = &links[..] => {
                self.map(member, |it| self.compare(*comparison, it, other).map(Glance::Bool))
            }
            Node::Compare(first, links) => {
                let (mut all, mut left) = (vec![Glance::Bool(true); self.records.count()], self.evaluate(first));
                for (comparison, operand) in links {
                    let right = self.evaluate(operand);
                    for ((all, left), right) in all.iter_mut().zip(left).zip(&right) {
                        if *all == Glance::Bool(true) {
                            let holds = right.value().and_then(|right| self.compare(*comparison, left, &right));
                            *all = holds.map_or(Glance::Unknown, Glance::Bool);
                        }
                    }
                    left = right;
                }
                all
            }
            Node::Among { comparison, member, list } => {
                self.map(member, |it| self.compare(*comparison, it, &list[1]).map(Glance::Bool))
            }
            Node::Call(call)
                if let (Callee::Builtin(builtin), [Item { node, is_starred: false }], []) =
                    (&call.callee, &call.positional[..], &call.keywords[..]) =>
            {
                self.call(*builtin, node)
            }
            _ => self.unknown(),
        }
    }

    fn unknown(&self) -> Vec<Glance<'a>> {
        vec![Glance::Unknown; self.records.count()]
    }

    #[inline(always)]
    fn map(&self, node: &'a Node, work: impl Fn(Glance<'a>) -> Option<Glance<'a>>) -> Vec<Glance<'a>> {
        let mut glances = self.evaluate(node);
        glances.iter_mut().for_each(|it| *it = work(*it).unwrap_or(Glance::Unknown));
        glances
    }

    #[inline(always)]
    fn compare(&self, comparison: Comparison, left: Glance, right: &Value) -> Option<bool> {
        use Comparison::*;
        match (comparison, left, right) {
            (
                Less | LessOrEqual | Greater | GreaterOrEqual | Equal | NotEqual,
                Glance::Int(left),
                Value::Int(right),
            ) => Some(comparison.accepts(Some(left.cmp(right)))),
            (Equal | NotEqual, Glance::Text(left), Value::Str(right)) => Some((left == right) == (comparison == Equal)),
            (In | NotIn, Glance::Text(left), Value::List(items) | Value::Tuple(items)) => {
                let find = |found, item: &Value| Some(found | (item.as_str()? == left));
                items.iter().try_fold(false, find).map(|found| found == (comparison == In))
            }
            _ => comparison.native(self.runtime, &left.value()?, right).ok(),
        }
    }

    fn call(&self, builtin: Builtin, argument: &'a Node) -> Vec<Glance<'a>> {
        match builtin {
            Builtin::Len => self.map(argument, |it| match it {
                Glance::Text(text) => Some(Glance::Int(text.chars().count() as i64)),
                _ => None,
            }),
            Builtin::Abs | Builtin::Bool | Builtin::Float | Builtin::Int => self.map(argument, |it| match it {
                Glance::Text(text)
                    if builtin == Builtin::Int
                        && let Ok(number) = text.parse() =>
                {
                    Some(Glance::Int(number))
                }
                _ => Some(Glance::of_number(&builtin.call(self.runtime, &[Owned(it.value()?)], &[]).ok()?)),
            }),
            _ => self.unknown(),
        }
    }
}
