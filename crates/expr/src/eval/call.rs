//! Evaluates calls.

use std::borrow::Cow::Owned;

use smallvec::SmallVec;
use tamis_core::{Keywords, Str, Value};

use super::lambda::Lambda;
use super::{Frame, Item, Node};
use crate::library::iterate::{entries, iterate};
use crate::library::{Builtin, Method, call_method_by_name};
use crate::runtime::{Native, Operand, is_python, raise};

#[derive(Debug)]
pub enum Callee {
    Builtin(Builtin),
    Method(Node, Method),
    Function(Node),
    /// Any method that is not native. It may have side effects, so it only occurs at the top level.
    OtherMethod(Node, Str),
    /// A function that may be Python's, or be given Python's objects.
    AtTopLevel(Node),
}

#[derive(Debug)]
pub struct Call {
    pub callee: Callee,
    pub positional: Vec<Item>,
    /// One without a name is `**value`.
    pub keywords: Vec<(Option<Str>, Node)>,
}

impl Node {
    pub fn builtin(builtin: Builtin, arguments: impl IntoIterator<Item = Node>) -> Self {
        let positional = arguments.into_iter().map(|node| Item { node, is_starred: false }).collect();
        Node::Call(Box::new(Call { callee: Callee::Builtin(builtin), positional, keywords: Vec::new() }))
    }
}

impl Call {
    pub(super) fn evaluate(&self, frame: &Frame) -> Native {
        let subject = match &self.callee {
            Callee::Builtin(_) => Owned(Value::Null),
            Callee::Method(node, _)
            | Callee::Function(node)
            | Callee::OtherMethod(node, _)
            | Callee::AtTopLevel(node) => node.value(frame)?,
        };
        if let Callee::Method(_, method) = self.callee {
            method.exists_on(&subject)?;
        }
        let (runtime, mut arguments) = (frame.runtime, SmallVec::<[Operand; 3]>::new());
        for item in &self.positional {
            let value = item.node.value(frame)?;
            if item.is_starred {
                iterate(runtime, &value)?.try_for_each(|item| item.map(|item| arguments.push(Owned(item))))?;
            } else {
                arguments.push(value);
            }
        }
        let keywords = if self.keywords.is_empty() { Vec::new() } else { self.keywords(frame)? };
        let call = |function: &Value, arguments: SmallVec<[Operand; 3]>| {
            let mut arguments: SmallVec<[Value; 3]> = arguments.into_iter().map(Operand::into_owned).collect();
            runtime.call(function, &mut arguments, &keywords)
        };
        match &self.callee {
            Callee::Builtin(builtin) => builtin.call(runtime, &arguments, &keywords),
            Callee::Method(_, method) => method.call(runtime, &subject, &arguments, &keywords),
            Callee::Function(_) => call(&subject, arguments),
            Callee::OtherMethod(_, name) => call_method_by_name(runtime, &subject, name, &arguments, &keywords),
            Callee::AtTopLevel(_) => {
                let given = arguments.iter().map(|it| &**it).chain(keywords.iter().map(|(_, value)| value));
                match subject.as_object::<Lambda>().and_then(|lambda| lambda.in_python_for(given)) {
                    Some(function) => runtime.ask_call("a", &function?, &arguments, &keywords),
                    // A plain call would turn what it returns, such as a `Counter`, into plain data.
                    None if is_python(&subject) => runtime.ask_call("a", &subject, &arguments, &keywords),
                    None => call(&subject, arguments),
                }
            }
        }
    }

    fn keywords(&self, frame: &Frame) -> Native<Keywords> {
        let mut keywords = Keywords::new();
        for (name, node) in &self.keywords {
            let value = node.owned(frame)?;
            let Some(name) = name else {
                for (key, value) in entries(frame.runtime, &value)?.iter() {
                    let Some(name) = key.as_str() else { return raise("TypeError: keywords must be strings") };
                    keywords.push((name.into(), value.clone()));
                }
                continue;
            };
            keywords.push((name.clone(), value));
        }
        let mut names: SmallVec<[&Str; 4]> = keywords.iter().map(|(name, _)| name).collect();
        names.sort();
        if let Some(pair) = names.windows(2).find(|pair| pair[0] == pair[1]) {
            return raise(format_args!("TypeError: got multiple values for keyword argument '{}'", pair[0]));
        }
        drop(names);
        Ok(keywords)
    }
}
