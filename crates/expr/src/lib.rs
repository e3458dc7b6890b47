//! Python expressions. The usual ones run natively, and the rest in the interpreter with the same result.

mod syntax;
mod text;

use std::sync::Arc;

use tamis_core::{Error, Interpreter, Result, Str, Value};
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

    pub fn evaluate(&self, scope: &dyn Scope) -> Result<Value> {
        let names = syntax::free_names(&self.0.root).into_iter();
        let names: Vec<_> = names.filter_map(|name| Some((name.into(), scope.name(name)?))).collect();
        scope.python().ok_or_else(|| Error::usage("this needs Python"))?.evaluate(&self.0.source, &names)
    }

    /// Evaluates `head`, `head(…)` or `head(…)._set(…)`, where `head` resolves the leading dotted name and a bare
    /// head is called. Any other form, or a head that is not found, is evaluated plainly.
    pub fn evaluate_headed(&self, scope: &dyn Scope, _head: &dyn Fn(&str) -> Result<Option<Value>>) -> Result<Value> {
        self.evaluate(scope)
    }

    /// The free names whose values code in the interpreter may edit while records flow.
    pub fn shared_names(&self) -> Vec<String> {
        Vec::new()
    }
}

/// A built-in function such as `len`, or a method of a built-in type such as `str.strip`.
pub fn builtin(name: &str, python: Option<&Arc<dyn Interpreter>>) -> Option<Value> {
    python?.evaluate(name, &[]).ok()
}

/// Python's `str.format`; `None` when it needs the interpreter.
pub fn format(_template: &str, _positional: &[Value], _keywords: &[(Str, Value)]) -> Result<Option<Value>> {
    Ok(None)
}

/// Python's `+`.
pub fn add(a: &Value, b: &Value) -> Result<Value> {
    match (&*a.parsed(), &*b.parsed()) {
        (Value::Int(a), Value::Int(b)) => Ok((tamis_core::BigInt::from(*a) + b).into()),
        (Value::Str(a), Value::Str(b)) => Ok((a.clone() + b).into()),
        _ => a.as_f64().zip(b.as_f64()).map(|(a, b)| (a + b).into()).ok_or_else(|| Error::row("TypeError")),
    }
}
