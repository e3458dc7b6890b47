//! The registry's entries as values of expressions.

use std::borrow::Cow;
use std::fmt;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use tamis_core::params::unknown_keys;
use tamis_core::{Arguments, Effects, Entry, Error, ErrorKind, Function, Maker, Object, Result, Settings, Str, Value};

/// Where an expression stands, such as `flow.yaml:12`.
pub type Place = Arc<str>;

/// The place of the expression that is being evaluated.
pub type Cursor = Arc<Mutex<Place>>;

/// An operator or a loader with its arguments. It is built when the plan uses it.
pub struct Node {
    pub entry: &'static Entry,
    pub arguments: Mutex<Arguments>,
    pub place: Place,
    /// The first name that the flow gave it.
    pub label: OnceLock<String>,
}

impl Node {
    pub fn new(entry: &'static Entry, arguments: Arguments, place: Place) -> Self {
        Self { entry, arguments: arguments.into(), place, label: OnceLock::new() }
    }

    /// What the summary and the rejects call it.
    pub fn name(&self) -> String {
        let entry = self.entry.name;
        self.label.get().map_or_else(|| entry.to_owned(), |label| format!("{label} ({entry})"))
    }
}

impl Object for Node {
    fn type_name(&self) -> Cow<'static, str> {
        self.entry.name.into()
    }

    fn call_method(
        self: Arc<Self>,
        name: &str,
        positional: &[Value],
        keywords: &[(Str, Value)],
    ) -> Option<Result<Value>> {
        (name == "_set" && positional.is_empty()).then(|| {
            keywords.iter().for_each(|(name, value)| set(&mut self.arguments.lock(), name, value));
            Ok(Value::Object(self))
        })
    }
}

/// Overrides one argument.
pub fn set(arguments: &mut Arguments, name: &str, value: &Value) {
    arguments.overrides.retain(|(known, _)| known != name);
    arguments.overrides.push((name.into(), value.clone()));
}

/// The name of an entry. Calling it makes a node, or runs a function.
pub struct Named {
    pub entry: &'static Entry,
    pub cursor: Cursor,
    pub settings: Arc<Settings>,
}

impl Object for Named {
    fn type_name(&self) -> Cow<'static, str> {
        "function".into()
    }

    fn repr(&self) -> String {
        self.entry.name.to_owned()
    }

    fn effects(&self) -> Effects {
        if let Maker::Utility(_, effects) = self.entry.maker { effects } else { Effects::NONE }
    }

    fn is_callable(&self) -> bool {
        true
    }

    /// A misspelt keyword is found here, before it can fail every row.
    fn with_constants(&self, _: &[Value], keywords: &[(Str, Value)]) -> Option<Result<Function>> {
        let schema = (self.entry.schema)();
        let given = keywords.iter().map(|(name, _)| (name.to_string(), Default::default())).collect();
        let hint = format!("`tamis ops {}` lists its options", self.entry.name);
        let unknown = unknown_keys(&given, &[&schema], &format!("`{}`", self.entry.name), &hint).into_iter().next();
        unknown.filter(|_| !schema.parameters().any(|it| it.name.starts_with("**"))).map(|mistake| Err(mistake.error))
    }

    fn call(&self, positional: &mut [Value], keywords: &[(Str, Value)]) -> Result<Value> {
        let arguments =
            Arguments { positional: positional.to_vec(), keywords: keywords.to_vec(), overrides: Vec::new() };
        let Maker::Utility(call, _) = self.entry.maker else {
            return Ok(Value::object(Node::new(self.entry, arguments, self.cursor.lock().clone())));
        };
        // An argument of the wrong type may have come from a record.
        call(arguments, &self.settings).map_err(|error| match error.kind {
            ErrorKind::Usage => Error { kind: ErrorKind::Row, ..error }.at(self.entry.name),
            _ => error,
        })
    }
}

/// Stands for a const or a node whose mistake was reported, so that its uses add no more.
#[derive(Debug)]
pub struct Broken;

impl Object for Broken {
    fn type_name(&self) -> Cow<'static, str> {
        "broken node".into()
    }
}

impl fmt::Debug for Node {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.name())
    }
}

impl fmt::Debug for Named {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.entry.name)
    }
}
