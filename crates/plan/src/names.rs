//! What names mean: a flow's own, then the registry's, then Python's.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::HashMap;
use std::sync::Arc;

use tamis_core::arguments::Param;
use tamis_core::{Entry, Error, Family, Interpreter, Result, Settings, Value, did_you_mean};
use tamis_expr::{Expression, Scope};

use crate::job::Evaluated;
use crate::node::{Broken, Cursor, Kind, Named, Node, Place};
use crate::{REGISTRY, foreign};

/// SmartETL's package, in its two revisions.
const PACKAGES: [&str; 2] = ["smartetl.", "wikidata_filter."];

/// The name of each operator of Data-Juicer has one of these words after its first.
const JUICER_KINDS: [&str; 8] =
    ["mapper", "filter", "deduplicator", "selector", "grouper", "aggregator", "pipeline", "op"];

pub struct Names {
    variables: RefCell<HashMap<String, Value>>,
    /// The operators that the files under `custom_operator_paths` register. They win over the registry's.
    pub registered: RefCell<Vec<String>>,
    /// The operators of py-data-juicer, if it is installed.
    installed: OnceCell<Option<Vec<String>>>,
    /// The processors and loaders in Python that have been named, by the last part of their names.
    classes: RefCell<HashMap<String, Value>>,
    /// Why those processors must run in the engine's process, if they must.
    pub in_process: Cell<Option<&'static str>>,
    /// Whether a name whose mistake was reported has been looked up since this was last cleared.
    pub met_broken: Cell<bool>,
    pub evaluated: Evaluated,
    cursor: Cursor,
    settings: Arc<Settings>,
    python: Option<Arc<dyn Interpreter>>,
}

fn without_package(name: &str) -> &str {
    let name = PACKAGES.iter().find_map(|package| name.strip_prefix(package)).unwrap_or(name);
    name.strip_prefix("util.").filter(|rest| rest.starts_with("database.")).unwrap_or(name)
}

/// The entry that `name` stands for, with or without SmartETL's module in front. `first` wins where two families
/// have the name.
pub fn entry(name: &str, first: Family) -> Option<&'static Entry> {
    let name = without_package(name);
    let modules = [("loader.", Family::Loader), ("processor.", Family::Operator), ("iterator.", Family::Operator)];
    match modules.into_iter().find_map(|(module, family)| Some((name.strip_prefix(module)?, family))) {
        Some((name, family)) if !name.starts_with("database.") => REGISTRY.get(family, name),
        inner => {
            let name = inner.map_or(name, |(name, _)| name);
            let families = [first, Family::Operator, Family::Function, Family::Loader];
            // A client may be named without its package.
            let client = || REGISTRY.get(Family::Function, &format!("database.{name}")).filter(|_| name.contains('.'));
            families.iter().find_map(|it| REGISTRY.get(*it, name)).or_else(client)
        }
    }
}

/// The mistake of naming an entry that there is not.
pub fn unknown(name: &str, expected: Family) -> Error {
    let name = without_package(name);
    let family = if ["util.", "gestata.", "database."].iter().any(|it| name.starts_with(it)) {
        Family::Function
    } else {
        expected
    };
    let error = REGISTRY.find(family, name).err().unwrap_or_else(|| Error::usage(format!("there is no `{name}`")));
    match family {
        Family::Function => Error { message: format!("{} in Tamis or on the Python path", error.message), ..error },
        _ => error,
    }
}

fn is_juicers(name: &str) -> bool {
    !name.contains('.') && name.split('_').skip(1).any(|word| JUICER_KINDS.contains(&word))
}

impl Names {
    pub fn new(settings: &Settings, python: Option<Arc<dyn Interpreter>>) -> Self {
        let (cursor, settings) = (Arc::new(Place::from("").into()), Arc::new(settings.clone()));
        let (variables, registered, installed, classes, in_process, met_broken, evaluated) = Default::default();
        Self { variables, registered, installed, classes, in_process, met_broken, evaluated, cursor, settings, python }
    }

    pub fn bind(&self, name: &str, value: Value) {
        if let Some(node) = value.as_object::<Node>() {
            node.label.get_or_init(|| name.to_owned());
        }
        self.evaluated.add(&value);
        self.variables.borrow_mut().insert(name.to_owned(), value);
    }

    /// Nodes that are made from now on stand at `place`.
    pub fn move_to(&self, place: &Place) {
        *self.cursor.lock() = place.clone();
    }

    pub fn place(&self) -> Place {
        self.cursor.lock().clone()
    }

    fn variable(&self, name: &str) -> Option<Value> {
        let value = self.variables.borrow().get(name).cloned()?;
        self.met_broken.set(self.met_broken.get() || value.as_object::<Broken>().is_some());
        Some(value)
    }

    pub fn named(&self, kind: impl Into<Kind>) -> Value {
        Value::object(Named { kind: kind.into(), cursor: self.cursor.clone(), settings: self.settings.clone() })
    }

    /// What a function of the package `tamis` returns, unless that is `None`.
    pub fn ask(&self, function: &str, arguments: &[Value]) -> Result<Option<Value>> {
        let answer = self.python.as_ref().map(|python| foreign::call(&**python, function, arguments)).transpose()?;
        Ok(answer.filter(|answer| !answer.is_null()))
    }

    /// The name that the flow gave a value.
    pub fn label(&self, value: &Value) -> Option<String> {
        self.variables.borrow().iter().filter(|(_, known)| known.is(value)).map(|(name, _)| name.clone()).min()
    }

    pub fn installed(&self) -> Option<&[String]> {
        let ask = || Option::<Vec<String>>::read(self.ask("_juicer.installed", &[]).ok()??)?;
        self.installed.get_or_init(ask).as_deref()
    }

    fn kind(&self, name: &str, first: Family) -> Option<Kind> {
        let is_in = |names: &[String]| names.iter().any(|known| known == name);
        let juicer = || Kind::Juicer(name.into());
        let own = is_in(&self.registered.borrow()).then(juicer).or_else(|| entry(name, first).map(Kind::Native));
        own.or_else(|| (is_juicers(name) && self.installed().is_some_and(is_in)).then(juicer))
    }

    /// One that a file registers, or else a native one, or else py-data-juicer's.
    pub fn operator(&self, name: &str) -> Result<Kind> {
        self.kind(name, Family::Operator).ok_or_else(|| self.advise(unknown(name, Family::Operator)))
    }

    /// Widens the hint for a name that was not found to the operators that are written in Python.
    fn advise(&self, error: Error) -> Error {
        let is_missing = error.message.starts_with("there is no ") || error.message.starts_with("the name ");
        let Some(name) = error.message.split('`').nth(1).filter(|_| is_missing) else { return error };
        let known = self.known();
        let is_slip = known.iter().any(|known| strsim::osa_distance(known, name) <= 2);
        let installed = if is_juicers(name) && !is_slip { self.installed() } else { Some(&[][..]) };
        let Some(installed) = installed else {
            let first = error
                .hint
                .iter()
                .filter(|hint| hint.ends_with('?') && hint.contains('_'))
                .map(|hint| format!("{hint} "));
            let advice = "for Data-Juicer's other operators, install Tamis with its `datajuicer` extra, which brings \
                py-data-juicer: `pip install 'tamis[datajuicer]'`";
            return Error { hint: Some(first.chain([advice.to_owned()]).collect()), ..error };
        };
        if installed.is_empty() && self.registered.borrow().is_empty() {
            return error;
        }
        let hint = did_you_mean(name, known.iter().chain(installed).map(String::as_str));
        Error { hint: hint.or(error.hint), ..error }
    }

    /// What only SmartETL has is found too, where its package is on the Python path. A processor's or a loader's class
    /// comes as a function that checks its arguments and constructs nothing.
    fn import(&self, name: &str, family: Family) -> Result<Option<Value>> {
        let spelling = self.ask("_smartetl.modules.spelling", &[name.into(), (family == Family::Loader).into()])?;
        let (Some(python), Some(spelling)) = (&self.python, spelling) else { return Ok(None) };
        let Some(found) = python.import(&spelling.text_form())? else { return Ok(None) };
        let short = name.rsplit('.').next().unwrap_or(name);
        if matches!(found, Value::Object(_))
            && let Some(class) = self.ask("_smartetl.deferred.deferring", std::slice::from_ref(&found))?
        {
            self.classes.borrow_mut().insert(short.to_owned(), class.clone());
            return Ok(Some(class));
        }
        self.evaluated.add(&found);
        if !self.ask("_smartetl.modules.is_standard", &[spelling])?.is_some_and(|it| it.is_truthy()) {
            self.in_process.set(Some("other Python code of the flow may share its state"));
        }
        Ok(Some(found))
    }

    /// A class in Python. As in SmartETL, one that has been named in full is then known by its last part.
    pub fn class(&self, name: &str, family: Family) -> Result<Option<Value>> {
        let is_class = name.rsplit('.').next().is_some_and(|last| last.starts_with(char::is_uppercase));
        if !is_class || tamis_expr::builtin(name, self.python()).is_some() {
            return Ok(None);
        }
        let known = self.classes.borrow().get(name).cloned();
        known.map_or_else(|| self.import(name, family), |class| Ok(Some(class)))
    }

    /// The value of a node's, a loader's or a processor's expression, whose head is looked for in `family` first.
    pub fn evaluate(&self, source: &str, family: Family) -> Result<Value> {
        self.value(source.trim(), family).map_err(|error| self.advise(error))
    }

    fn value(&self, source: &str, family: Family) -> Result<Value> {
        if let Some(python) = source.strip_prefix('=') {
            return Expression::parse(python.trim())?.evaluate(self);
        }
        let is_reference = !source.contains(char::is_uppercase) || entry(source, family).is_none();
        if let Some(value) = self.variable(source).filter(|_| is_reference) {
            return Ok(value);
        }
        Expression::parse(source)?.evaluate_headed(self, &|head| {
            let first = head.split('.').next().unwrap_or(head);
            match self.kind(head, family) {
                Some(kind) => Ok(Some(self.named(kind))),
                None if self.variable(first).is_some() => Ok(None),
                None if let Some(class) = self.class(head, family)? => Ok(Some(class)),
                None if tamis_expr::builtin(first, self.python()).is_some() => Ok(None),
                None if head.contains('.') => self.import(head, family)?.map(Some).ok_or_else(|| unknown(head, family)),
                None => Err(self.misspelt(head).unwrap_or_else(|| unknown(head, family))),
            }
        })
    }

    fn misspelt(&self, name: &str) -> Option<Error> {
        let hint = did_you_mean(name, self.variables.borrow().keys().map(String::as_str));
        let hint = hint.filter(|_| !name.contains(char::is_uppercase))?;
        Some(Error::usage(format!("there is no node `{name}`")).hint(hint))
    }

    /// What a function's name in a string stands for. The string may also be a lambda.
    pub fn function(&self, text: &str) -> Result<Value> {
        let text = text.trim();
        if !text.chars().all(|letter| letter.is_alphanumeric() || "._".contains(letter)) {
            return self.evaluate(text, Family::Operator);
        }
        let own = entry(text, Family::Function).map(|entry| self.named(entry)).or_else(|| self.variable(text));
        match own.or_else(|| tamis_expr::builtin(text, self.python())) {
            Some(function) => Ok(function),
            None => self.import(text, Family::Function)?.ok_or_else(|| unknown(text, Family::Function)),
        }
    }
}

impl Scope for Names {
    fn name(&self, name: &str) -> Option<Value> {
        let operator = || self.kind(name, Family::Operator).map(|kind| self.named(kind));
        self.variable(name).or_else(operator).or_else(|| self.class(name, Family::Operator).ok()?)
    }

    fn dotted(&self, path: &str) -> Result<Option<Value>> {
        entry(path, Family::Operator)
            .map_or_else(|| self.import(path, Family::Operator), |entry| Ok(Some(self.named(entry))))
    }

    fn python(&self) -> Option<&Arc<dyn Interpreter>> {
        self.python.as_ref()
    }

    fn known(&self) -> Vec<String> {
        let entries = [Family::Operator, Family::Loader].into_iter().flat_map(|family| REGISTRY.entries(family));
        let operators = entries.map(|entry| entry.name.to_owned()).chain(self.registered.borrow().clone());
        self.variables.borrow().keys().cloned().chain(operators).collect()
    }
}
