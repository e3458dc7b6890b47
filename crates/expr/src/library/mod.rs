//! Python's operators, built-in functions and methods.

pub mod access;
pub mod arithmetic;
mod builtins;
pub mod compare;
pub mod convert;
pub mod iterate;
mod letters;
mod methods;
mod reduce;
mod strings;

use std::borrow::Cow;

pub use builtins::Builtin;
pub use methods::{Method, call_method_by_name};
use smallvec::SmallVec;
use tamis_core::{Object, Result, Str, Value};

use crate::runtime::{Keyword, Operand, Runtime};

/// An enum whose variants are known by their spelling in Python.
macro_rules! spelled {
    ($name:ident { $($variant:ident = $spelling:literal),* $(,)? }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name { $($variant),* }

        impl $name {
            pub const NAMES: &[&str] = &[$($spelling),*];

            pub fn named(name: &str) -> Option<Self> {
                match name {
                    $($spelling => Some(Self::$variant),)*
                    _ => None,
                }
            }

            pub fn name(self) -> &'static str {
                Self::NAMES[self as usize]
            }
        }
    };
}

use spelled;

/// The arguments with the keywords after them, if those carry on in the order of `names`.
fn by_position<'a>(names: &[&str], arguments: &'a [Operand], keywords: &'a [Keyword]) -> Option<Vec<Operand<'a>>> {
    let expected = names.get(arguments.len()..arguments.len() + keywords.len())?;
    let values = arguments.iter().map(|it| &**it).chain(keywords.iter().map(|(_, value)| value));
    keywords.iter().map(|(name, _)| name).eq(expected).then(|| values.map(Cow::Borrowed).collect())
}

/// A built-in function, or a method of a built-in type, as a value.
#[derive(Debug)]
pub struct Function {
    name: Str,
    builtin: Builtin,
    method: Option<Method>,
    runtime: Runtime,
}

impl Function {
    pub fn named(name: &str, runtime: &Runtime) -> Option<Value> {
        let (builtin, method) = match name.split_once('.') {
            Some((owner, method)) => {
                (Builtin::named(owner).filter(|it| it.as_type().is_some())?, Some(Method::named(method)?))
            }
            None => (Builtin::named(name)?, None),
        };
        Some(Value::object(Self { name: name.into(), builtin, method, runtime: runtime.clone() }))
    }

    pub fn builtin_of(value: &Value) -> Option<Builtin> {
        value.as_object::<Self>().filter(|it| it.method.is_none()).map(|it| it.builtin)
    }

    fn is_class(&self) -> bool {
        self.method.is_none() && self.builtin.as_type().is_some()
    }
}

impl Object for Function {
    fn type_name(&self) -> Cow<'static, str> {
        if self.is_class() { "type" } else { "builtin_function_or_method" }.into()
    }

    fn repr(&self) -> String {
        if self.is_class() { format!("<class '{}'>", self.name) } else { format!("<built-in function {}>", self.name) }
    }

    fn is_callable(&self) -> bool {
        true
    }

    fn call(&self, arguments: &mut [Value], keywords: &[Keyword]) -> Result<Value> {
        let arguments: SmallVec<[Operand; 3]> = arguments.iter().map(Cow::Borrowed).collect();
        Ok(match (self.method, &arguments[..]) {
            (None, _) => self.builtin.call(&self.runtime, &arguments, keywords),
            (Some(method), [subject, rest @ ..]) if Some(subject.type_of()) == self.builtin.as_type() => {
                method.call(&self.runtime, subject, rest, keywords)
            }
            _ => self.runtime.ask_call(&self.name, &Value::Null, &arguments, keywords),
        }?)
    }

    /// Python is given its own function of this name.
    fn contents(&self) -> Option<Result<Value>> {
        Some(self.runtime.ask(&self.name, &[]).map_err(Into::into))
    }

    fn equals(&self, other: &Value) -> bool {
        other.as_object::<Self>().is_some_and(|other| other.name == self.name)
    }
}
