//! How native code fails, and how it hands one operation to the interpreter.

use std::borrow::Cow;
use std::cell::Cell;
use std::fmt::{self, Display};
use std::sync::{Arc, OnceLock};

use tamis_core::{Effects, Error, Interpreter, Map, Str, Value};

/// CPython's own limit.
const MAX_CALL_DEPTH: usize = 1000;

#[derive(Debug)]
pub enum Fault {
    /// Only the interpreter knows the answer. No iterator has been advanced and nothing has been called.
    Unhandled,
    Raised(Box<Error>),
}

pub type Native<T = Value> = Result<T, Fault>;

pub type Operand<'a> = Cow<'a, Value>;

pub type Keyword = (Str, Value);

impl From<Error> for Fault {
    #[cold]
    fn from(error: Error) -> Self {
        Fault::Raised(Box::new(error))
    }
}

impl From<Fault> for Error {
    #[cold]
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Raised(error) => *error,
            Fault::Unhandled => Error::row("this needs the Python interpreter, and there is none"),
        }
    }
}

#[cold]
pub fn raise<T>(message: impl Display) -> Native<T> {
    Err(Error::row(message).into())
}

pub trait Handled<T> {
    /// `None` is left to the interpreter.
    fn handled(self) -> Native<T>;
}

impl<T> Handled<T> for Option<T> {
    #[inline]
    fn handled(self) -> Native<T> {
        self.ok_or(Fault::Unhandled)
    }
}

/// Leaves the operation to the interpreter unless `condition` holds.
#[inline]
pub fn only_if(condition: bool) -> Native<()> {
    condition.then_some(()).handled()
}

/// Whether Python sees it as something other than plain data does: a clip is its path there.
#[inline]
pub fn is_foreign(value: &Value) -> bool {
    matches!(value, Value::Media(_) | Value::Object(_))
}

pub fn is_python(value: &Value) -> bool {
    matches!(value, Value::Object(object) if object.effects() == Effects::PYTHON)
}

/// Those of all the objects in a value.
pub fn effects(value: &Value) -> Effects {
    match value {
        Value::Object(object) => object.effects(),
        Value::List(items) | Value::Tuple(items) => effects_of_all(items.iter()),
        Value::Map(map) | Value::Set(map) => effects_of_all(map.keys().chain(map.values())),
        _ => Effects::NONE,
    }
}

pub fn effects_of_all<'a>(values: impl Iterator<Item = &'a Value>) -> Effects {
    values.fold(Effects::NONE, |all, value| all | effects(value))
}

#[derive(Clone, Default)]
pub struct Runtime(Option<Arc<dyn Interpreter>>);

impl fmt::Debug for Runtime {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("Runtime")
    }
}

impl Runtime {
    pub fn new(python: Option<&Arc<dyn Interpreter>>) -> Self {
        Self(python.cloned())
    }

    pub fn python(&self) -> Native<&dyn Interpreter> {
        self.0.as_deref().handled()
    }

    /// The interpreter's built-in of that dotted name.
    pub fn builtin(&self, name: &str) -> Option<Value> {
        let is_word = |part: &str| {
            part.starts_with(|first: char| !first.is_ascii_digit())
                && part.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
        };
        name.split('.').all(is_word).then(|| self.python().ok()?.evaluate(name, &[]).ok())?
    }

    /// The value of `source`, in which `a`, `b`, `c` and `d` are the operands.
    #[cold]
    pub fn ask(&self, source: &str, operands: &[&Value]) -> Native {
        let names = ["a", "b", "c", "d"].into_iter().zip(operands).map(|(name, &it)| (name.into(), it.clone()));
        Ok(self.python()?.evaluate(source, &names.collect::<Vec<_>>())?)
    }

    /// The native result if there is one, or else the interpreter's.
    #[inline]
    pub fn settle(&self, native: Native, source: &str, operands: &[&Value]) -> Native {
        match native {
            Err(Fault::Unhandled) => self.ask(source, operands),
            settled => settled,
        }
    }

    /// Has the interpreter call `callee`, which is source in which `a` is `subject`.
    #[cold]
    pub fn ask_call(&self, callee: &str, subject: &Value, arguments: &[Operand], keywords: &[Keyword]) -> Native {
        let arguments = arguments.iter().map(|it| Value::clone(it)).collect();
        let keywords = keywords.iter().cloned().collect::<Map>().into();
        self.ask(&format!("{callee}(*b, **c)"), &[subject, &arguments, &keywords])
    }

    /// Python's `bool`, which an object's own code may refuse.
    #[inline]
    pub fn truth(&self, value: &Value) -> Native<bool> {
        match value {
            Value::Bool(flag) => Ok(*flag),
            _ if is_python(value) => Ok(self.ask("bool(a)", &[value])?.is_truthy()),
            _ => Ok(value.is_truthy()),
        }
    }

    pub fn call(&self, callee: &Value, arguments: &mut [Value], keywords: &[Keyword]) -> Native {
        thread_local!(static DEPTH: Cell<usize> = const { Cell::new(0) });
        let Value::Object(object) = callee else {
            return raise(format_args!("TypeError: '{}' object is not callable", callee.type_name()));
        };
        if DEPTH.get() >= MAX_CALL_DEPTH {
            return raise("RecursionError: maximum recursion depth exceeded");
        }
        DEPTH.set(DEPTH.get() + 1);
        let result = stacker::maybe_grow(512 << 10, 4 << 20, || object.call(arguments, keywords));
        DEPTH.set(DEPTH.get() - 1);
        Ok(result?)
    }

    /// From version 3.12, `sum` carries the rounding errors of floats along.
    pub fn sums_floats_plainly(&self) -> bool {
        static PLAINLY: OnceLock<bool> = OnceLock::new();
        let is_plain = || self.ask("sum([0.1] * 10) != 1.0", &[]).ok().is_none_or(|answer| answer.is_truthy());
        *PLAINLY.get().unwrap_or_else(|| {
            let answer = is_plain();
            PLAINLY.get_or_init(|| answer)
        })
    }
}
