//! The registry's entries as values of expressions.

use std::borrow::Cow;
use std::fmt;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use tamis_core::params::unknown_keys;
use tamis_core::{Applied, Build, Flow, Keywords};
use tamis_core::{Arguments, Effects, Entry, Error, ErrorKind, Function, Maker, Object, Result, Settings, Str, Value};

/// Where an expression stands, such as `flow.yaml:12`.
pub type Place = Arc<str>;

/// The place of the expression that is being evaluated.
pub type Cursor = Arc<Mutex<Place>>;

/// What the name of an operator, a loader or a function stands for.
#[derive(Clone)]
pub enum Kind {
    Native(&'static Entry),
    /// An operator that py-data-juicer has, or that a file under `custom_operator_paths` registers.
    Juicer(Str),
}

impl Kind {
    pub fn name(&self) -> &str {
        match self {
            Self::Native(entry) => entry.name,
            Self::Juicer(name) => name,
        }
    }

    pub fn maker(&self) -> Option<Maker> {
        if let Self::Native(entry) = self { Some(entry.maker) } else { None }
    }
}

impl From<&'static Entry> for Kind {
    fn from(entry: &'static Entry) -> Self {
        Self::Native(entry)
    }
}

/// An operator or a loader with its arguments. It is built when the plan uses it.
pub struct Node {
    pub kind: Kind,
    pub arguments: Mutex<Arguments>,
    pub place: Place,
    /// The first name that the flow gave it.
    pub label: OnceLock<String>,
}

impl Node {
    pub fn new(kind: impl Into<Kind>, arguments: Arguments, place: Place) -> Self {
        Self { kind: kind.into(), arguments: arguments.into(), place, label: OnceLock::new() }
    }

    /// What the summary and the rejects call it.
    pub fn name(&self) -> String {
        title(self.label.get(), self.kind.name())
    }
}

pub fn title(label: Option<&String>, kind: &str) -> String {
    label.map_or_else(|| kind.to_owned(), |label| format!("{label} ({kind})"))
}

impl Object for Node {
    fn type_name(&self) -> Cow<'static, str> {
        self.kind.name().to_owned().into()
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

/// A name in an expression. Calling it makes a node, or runs a function.
pub struct Named {
    pub kind: Kind,
    pub cursor: Cursor,
    pub settings: Arc<Settings>,
}

impl Object for Named {
    fn type_name(&self) -> Cow<'static, str> {
        "function".into()
    }

    fn repr(&self) -> String {
        self.kind.name().to_owned()
    }

    fn effects(&self) -> Effects {
        if let Some(Maker::Utility(_, effects)) = self.kind.maker() { effects } else { Effects::NONE }
    }

    fn is_callable(&self) -> bool {
        true
    }

    fn applied(&self, to: &Applied, arguments: &Arguments, build: &mut Build) -> Option<Result<Flow>> {
        let Kind::Native(entry) = self.kind else { return None };
        Some(entry.step?(to, arguments, build).map_err(|error| error.at(format!("`{}`", entry.name))))
    }

    fn trusting(&self) -> Keywords {
        let guards = matches!(self.kind, Kind::Native(it) if it.name.starts_with("util.http."));
        guards.then(|| ("allow_private".into(), true.into())).into_iter().collect()
    }

    /// A misspelt keyword is found here, before it can fail every row.
    fn with_constants(&self, _: &[Value], keywords: &[(Str, Value)]) -> Option<Result<Function>> {
        let Kind::Native(entry) = self.kind else { return None };
        let schema = (entry.schema)();
        let given = keywords.iter().map(|(name, _)| (name.to_string(), Default::default())).collect();
        let hint = format!("`tamis ops {}` lists its options", entry.name);
        let unknown = unknown_keys(&given, &[&schema], &format!("`{}`", entry.name), &hint).into_iter().next();
        unknown.filter(|_| !schema.parameters().any(|it| it.name.starts_with("**"))).map(|mistake| Err(mistake.error))
    }

    fn call(&self, positional: &mut [Value], keywords: &[(Str, Value)]) -> Result<Value> {
        let arguments =
            Arguments { positional: positional.to_vec(), keywords: keywords.to_vec(), overrides: Vec::new() };
        let Some(Maker::Utility(call, _)) = self.kind.maker() else {
            return Ok(Value::object(Node::new(self.kind.clone(), arguments, self.cursor.lock().clone())));
        };
        // An argument of the wrong type may have come from a record.
        call(arguments, &self.settings).map_err(|error| match error.kind {
            ErrorKind::Usage => Error { kind: ErrorKind::Row, ..error }.at(self.kind.name()),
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
        f.write_str(self.kind.name())
    }
}
