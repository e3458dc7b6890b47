//! Compiled expressions and their evaluation, which borrows from the record and the constants wherever it can.

mod call;
mod collect;
mod lambda;
mod sift;

use std::borrow::Cow::{Borrowed, Owned};
use std::sync::Arc;

pub use call::{Call, Callee};
pub use collect::{Clause, Collection, Item, Loops, Target};
pub use lambda::Code;
use tamis_core::{Keywords, Str, Type, Value};

use crate::format;
use crate::library::arithmetic::{Operator, Sign};
use crate::library::compare::Comparison;
use crate::library::{Method, access};
use crate::runtime::{Fault, Native, Operand, Runtime, is_foreign};

#[derive(Debug)]
#[repr(u8)]
pub enum Node {
    Const(Value),
    Slot(usize),
    /// `subject['key']`.
    Field(Box<Node>, Str),
    /// `subject.get('key', default)`.
    Get(Box<[Node; 2]>, Str),
    Index(Box<[Node; 2]>),
    Slice(Box<[Node; 4]>),
    Attribute(Box<Node>, Str),
    Not(Box<Node>),
    Sign(Sign, Box<Node>),
    Binary(Operator, Box<[Node; 2]>),
    Compare(Box<Node>, Vec<(Comparison, Node)>),
    /// A search in a long constant list, which is kept beside the set of its members.
    Among {
        comparison: Comparison,
        member: Box<Node>,
        list: Box<[Value; 2]>,
    },
    /// `or` stops at the first true operand, and `and` at the first false one.
    Logic {
        stops_at: bool,
        operands: Vec<Node>,
    },
    /// The test, then the two branches.
    If(Box<[Node; 3]>),
    /// An f-string.
    Text(Vec<Node>),
    Display(Collection, Vec<Item>),
    /// An entry without a key is `**value`.
    Dict(Vec<(Option<Node>, Node)>),
    Collect(Collection, Arc<Loops>),
    CollectDict(Arc<Loops>),
    Generator(Arc<Loops>),
    Lambda(Arc<Code>),
    Call(Box<Call>),
    Python(PythonSource),
}

#[derive(Debug)]
pub struct PythonSource {
    pub source: String,
    pub names: Keywords,
}

impl PythonSource {
    fn evaluate(&self, runtime: &Runtime) -> Native {
        Ok(runtime.python()?.evaluate(&self.source, &self.names)?)
    }
}

/// The variables of one call or comprehension. Slots are numbered through all the frames around it.
pub struct Frame<'a> {
    runtime: &'a Runtime,
    outer: Option<&'a Frame<'a>>,
    /// The first slot that is this frame's.
    base: usize,
    values: &'a [Value],
    /// For the slots that `values` is too short for.
    defaults: &'a [Value],
}

impl<'a> Frame<'a> {
    #[inline]
    pub fn new(runtime: &'a Runtime, values: &'a [Value]) -> Self {
        Self { runtime, outer: None, base: 0, values, defaults: &[] }
    }

    #[inline]
    fn end(&self) -> usize {
        self.base + self.values.len().max(self.defaults.len())
    }

    #[inline]
    fn inner(&'a self, values: &'a [Value], defaults: &'a [Value]) -> Self {
        Self { runtime: self.runtime, outer: Some(self), base: self.end(), values, defaults }
    }

    #[inline]
    fn slot(&self, slot: usize) -> &'a Value {
        let mut frame = self;
        while slot < frame.base {
            frame = frame.outer.expect("the first frame starts at slot 0");
        }
        frame.values.get(slot - frame.base).unwrap_or_else(|| &frame.defaults[slot - frame.base])
    }

    /// Every slot, for code that outlives the frame.
    fn capture(&self) -> Vec<Value> {
        (0..self.end()).map(|slot| self.slot(slot).clone()).collect()
    }
}

const NOTHING: Operand = Borrowed(&Value::Null);

/// Sets `out` to a part of `whole`, borrowed for as long as `whole` is. False if there is none.
#[inline(always)]
fn put_part<'a>(whole: &Operand<'a>, out: &mut Operand<'a>, pick: impl FnOnce(&Value) -> Option<Operand<'_>>) -> bool {
    match whole {
        Borrowed(whole) => pick(whole).map(|part| *out = part).is_some(),
        Owned(whole) => pick(whole).map(|part| *out = Owned(part.into_owned())).is_some(),
    }
}

impl Node {
    #[inline(always)]
    pub fn value<'a>(&'a self, frame: &Frame<'a>) -> Native<Operand<'a>> {
        let mut value = NOTHING;
        self.put(frame, &mut value)?;
        Ok(value)
    }

    #[inline]
    fn owned(&self, frame: &Frame) -> Native {
        self.value(frame).map(Operand::into_owned)
    }

    #[inline]
    fn holds(&self, frame: &Frame) -> Native<bool> {
        let mut value = NOTHING;
        self.put(frame, &mut value)?;
        frame.runtime.truth(&value)
    }

    /// Sets `out` to the value. Returning it through each level would cost more than most nodes' own work.
    #[inline(always)]
    fn put<'a>(&'a self, frame: &Frame<'a>, out: &mut Operand<'a>) -> Native<()> {
        match self {
            Node::Const(value) => *out = Borrowed(value),
            Node::Slot(slot) => *out = Borrowed(frame.slot(*slot)),
            _ => return self.select(frame, out),
        }
        Ok(())
    }

    /// The nodes that filters are made of, whose value is often one that exists already.
    fn select<'a>(&'a self, frame: &Frame<'a>, out: &mut Operand<'a>) -> Native<()> {
        let (runtime, mut left, mut right) = (frame.runtime, NOTHING, NOTHING);
        match self {
            Node::Field(subject, key) => {
                subject.put(frame, &mut left)?;
                if !put_part(&left, out, |subject| subject.field(key)) {
                    *out = Owned(access::index(runtime, &left, &key.into())?);
                }
            }
            Node::Get(operands, key) => {
                let [subject, default] = &**operands;
                subject.put(frame, &mut left)?;
                if put_part(&left, out, |subject| subject.field(key)) {
                    // Python evaluates the default even where it is not needed, and that may raise.
                    default.put(frame, &mut right)?;
                } else if left.type_of() == Type::Map {
                    default.put(frame, out)?;
                } else {
                    Method::Get.exists_on(&left)?;
                    *out = Owned(Method::Get.call(runtime, &left, &[Owned(key.into()), default.value(frame)?], &[])?);
                }
            }
            Node::Index(operands) => {
                operands[0].put(frame, &mut left)?;
                operands[1].put(frame, &mut right)?;
                if !put_part(&left, out, |subject| access::find(subject, &right)) {
                    *out = Owned(access::index(runtime, &left, &right)?);
                }
            }
            Node::Logic { stops_at, operands } => {
                for (place, operand) in (1..).zip(operands) {
                    operand.put(frame, out)?;
                    if place == operands.len() || runtime.truth(out)? == *stops_at {
                        break;
                    }
                }
            }
            Node::If(parts) => parts[if parts[0].holds(frame)? { 1 } else { 2 }].put(frame, out)?,
            Node::Not(operand) => *out = Owned(Value::Bool(!operand.holds(frame)?)),
            Node::Compare(first, links) => {
                first.put(frame, &mut left)?;
                for (place, (comparison, operand)) in (1..).zip(links) {
                    operand.put(frame, &mut right)?;
                    match comparison.native(runtime, &left, &right) {
                        Ok(holds) => *out = Borrowed(if holds { &Value::Bool(true) } else { &Value::Bool(false) }),
                        Err(fault) => *out = Owned(comparison.recover(fault, runtime, &left, &right)?),
                    }
                    if place == links.len() || !runtime.truth(out)? {
                        break;
                    }
                    std::mem::swap(&mut left, &mut right);
                }
            }
            _ => *out = Owned(self.make(frame)?),
        }
        Ok(())
    }

    /// The nodes that make a new value.
    #[inline(never)]
    fn make(&self, frame: &Frame) -> Native {
        let runtime = frame.runtime;
        match self {
            Node::Binary(operator, it) => operator.apply(runtime, &*it[0].value(frame)?, &*it[1].value(frame)?),
            Node::Sign(sign, operand) => sign.apply(runtime, &*operand.value(frame)?),
            Node::Among { comparison, member, list } => match &*member.value(frame)? {
                member if is_foreign(member) => comparison.apply(runtime, member, &list[0]),
                member => Ok(Value::Bool(list[1].contains(member)? == (*comparison == Comparison::In))),
            },
            Node::Slice(it) => {
                let subject = it[0].value(frame)?;
                let (start, stop, step) = (it[1].value(frame)?, it[2].value(frame)?, it[3].value(frame)?);
                let native = access::slice(&subject, [&start, &stop, &step]);
                runtime.settle(native, "a[b:c:d]", &[&subject, &start, &stop, &step])
            }
            Node::Text(parts) => {
                let mut text = Str::default();
                for part in parts {
                    let part = part.value(frame)?;
                    match format::push_str(&mut text, &part) {
                        Err(Fault::Unhandled) => text.push_str(&runtime.ask("format(a)", &[&part])?.text_form()),
                        done => done?,
                    }
                }
                Ok(text.into())
            }
            Node::Call(call) => call.evaluate(frame),
            Node::Display(collection, items) => collection.of(runtime, collect::unpack(items, frame)?),
            Node::Dict(entries) => collect::dict(entries, frame),
            Node::Collect(collection, loops) => collection.of(runtime, loops.list(frame)?),
            Node::CollectDict(loops) => loops.dict(frame),
            Node::Generator(loops) => loops.generator(frame),
            Node::Lambda(code) => code.close(frame),
            Node::Attribute(subject, name) => runtime.ask(&format!("a.{name}"), &[&*subject.value(frame)?]),
            Node::Python(source) => source.evaluate(runtime),
            _ => self.owned(frame),
        }
    }
}
