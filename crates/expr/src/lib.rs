//! Python expressions. The usual ones run natively, and the rest in the interpreter with the same result.
//!
//! A lambda that may edit something, or that names Python code, is the interpreter's as a whole. Any other is native
//! and pure; when one of its operations meets unusual operands, the interpreter does that operation alone.
//!
//! Natively a set iterates in the order in which it was filled, and a container finds any NaN equal to any other.

mod compile;
mod eval;
mod format;
mod library;
mod names;
mod runtime;
mod syntax;
mod text;

use std::sync::Arc;

use compile::Compiler;
use eval::Frame;
use library::arithmetic::Operator;
use runtime::{Fault, Runtime};
use tamis_core::{Effects, Interpreter, Result, Str, Value};
pub use text::{parse_float, strip};

/// What the names in an expression mean.
pub trait Scope {
    /// An argument, a const, a node, an operator or a loader. It wins over a built-in.
    fn name(&self, name: &str) -> Option<Value>;

    /// A chain of attributes whose first name is unbound, such as `aggs.Count`. Shorter chains are tried next.
    fn dotted(&self, path: &str) -> Result<Option<Value>>;

    fn python(&self) -> Option<&Arc<dyn Interpreter>>;

    /// The names to suggest in place of an unknown one.
    fn known(&self) -> Vec<String>;
}

#[derive(Clone, Debug)]
pub struct Expression(Arc<syntax::Syntax>);

impl Expression {
    pub fn parse(source: &str) -> Result<Self> {
        Ok(Self(Arc::new(syntax::Syntax::parse(source)?)))
    }

    /// An unknown name is an error even where it would not be reached, as in a lambda's body.
    pub fn evaluate(&self, scope: &dyn Scope) -> Result<Value> {
        self.evaluate_headed(scope, &|_| Ok(None))
    }

    /// Evaluates `head`, `head(…)` or `head(…)._set(…)`, where `head` resolves the leading dotted name and a bare
    /// head is called. Any other form, or a head that is not found, is evaluated plainly.
    pub fn evaluate_headed(&self, scope: &dyn Scope, head: &dyn Fn(&str) -> Result<Option<Value>>) -> Result<Value> {
        let runtime = Runtime::new(scope.python());
        let node = Compiler::new(&self.0.source, scope, &runtime).root(&self.0.root, head)?;
        Ok(node.value(&Frame::new(&runtime, &[]))?.into_owned())
    }

    /// The free names whose values code in the interpreter may edit. Some may be modules or functions.
    pub fn shared_names(&self) -> Vec<String> {
        names::shared(&self.0.root)
    }
}

/// A built-in function such as `len`, or a method of a built-in type such as `str.strip`.
pub fn builtin(name: &str, python: Option<&Arc<dyn Interpreter>>) -> Option<Value> {
    let runtime = Runtime::new(python);
    let is_function = |value: &Value| matches!(value, Value::Object(object) if object.is_callable());
    library::Function::named(name, &runtime).or_else(|| runtime.builtin(name).filter(is_function))
}

/// Python's `str.format`; `None` when it needs the interpreter.
pub fn format(template: &str, positional: &[Value], keywords: &[(Str, Value)]) -> Result<Option<Value>> {
    match format::template(template, positional, keywords) {
        Ok(text) => Ok(Some(text)),
        Err(Fault::Unhandled) => Ok(None),
        Err(Fault::Raised(error)) => Err(*error),
    }
}

/// Python's `+`.
#[inline]
pub fn add(a: &Value, b: &Value) -> Result<Value> {
    let in_python = |value: &Value, method, other: &Value| match value {
        Value::Object(object) if object.effects() == Effects::PYTHON => {
            object.clone().call_method(method, std::slice::from_ref(other), &[])
        }
        _ => None,
    };
    match Operator::Add.native(a, b) {
        Ok(sum) => Ok(sum),
        Err(Fault::Raised(error)) => Err(*error),
        Err(Fault::Unhandled) => in_python(a, "__add__", b)
            .or_else(|| in_python(b, "__radd__", a))
            .unwrap_or_else(|| Err(Operator::Add.refusal(a, b))),
    }
}
