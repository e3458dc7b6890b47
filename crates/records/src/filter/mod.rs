//! Filters. Each is a step, and also a function from a record to whether it is kept.

mod content;
mod logic;
mod position;

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use tamis_core::{Build, Context, Effects, Error, Flow, Function, Object, Operator, Outcome, Registry, Result, Row};
use tamis_core::{Records, Str, Traits, Type, Value, Verdicts};

use crate::call::{calling, lend};
use crate::path::named;

pub fn register(registry: &mut Registry) {
    content::register(registry);
    logic::register(registry);
    position::register(registry);
}

type Reads = dyn Fn(&Value) -> Result<bool> + Send + Sync;
type Calls = dyn Fn(&mut Value) -> Result<bool> + Send + Sync;
type Sifts = dyn Fn(&Records) -> Option<Verdicts> + Send + Sync;

#[derive(Clone)]
enum Check {
    Reads(Arc<Reads>),
    /// Through functions, which may edit the value.
    Calls(Arc<Calls>),
}

#[derive(Clone)]
struct Test {
    check: Check,
    /// The same check on many whole records.
    sifts: Option<Arc<Sifts>>,
    /// Why a record is dropped.
    reason: &'static str,
    /// The field that is checked in place of the record.
    key: Option<Str>,
    /// Whether a field that is absent is checked as null. Otherwise the record is dropped.
    absent_is_null: bool,
    effects: Effects,
}

impl Test {
    fn new(reason: &'static str, check: Check) -> Self {
        Self { check, sifts: None, reason, key: None, absent_is_null: false, effects: Effects::NONE }
    }

    fn reading(reason: &'static str, check: impl Fn(&Value) -> Result<bool> + Send + Sync + 'static) -> Self {
        Self::new(reason, Check::Reads(Arc::new(check)))
    }

    fn step(self, key: Option<Str>, build: &mut Build) -> Result<Flow> {
        build.step(Self { key: named(key), ..self })
    }

    /// `None` if the field is absent.
    #[inline]
    fn holds(&self, record: &mut Value, key: Option<&str>) -> Option<Result<bool>> {
        match (&self.check, key) {
            (Check::Reads(check), None) => Some(check(record)),
            (Check::Calls(check), None) => Some(check(record)),
            (Check::Reads(check), Some(key)) => match record.field(key) {
                Some(field) => Some(check(&field)),
                None => self.absent_is_null.then(|| check(&Value::Null)),
            },
            (Check::Calls(check), Some(key)) => lend(record, key, self.effects, |field| field.map(|it| check(it))),
        }
    }
}

/// Each record's first answer that is `decisive` or unknown, or else the opposite of `decisive`.
fn first_of(records: &Records, decisive: bool, answers: impl Iterator<Item = Option<Verdicts>>) -> Option<Verdicts> {
    let mut all = vec![Some(!decisive); records.count()];
    for answers in answers {
        all.iter_mut().zip(answers?).for_each(|(it, next)| *it = if *it == Some(!decisive) { next } else { *it });
    }
    Some(all)
}

impl Operator for Test {
    fn traits(&self) -> Traits {
        match self.check {
            Check::Reads(_) => Traits { effects: self.effects, ..Traits::default() },
            Check::Calls(_) => calling(self.effects, false),
        }
    }

    fn process(&self, row: &mut Row, _: &Context) -> Result<Outcome> {
        Ok(match self.holds(&mut row.value, self.key.as_deref()).transpose()? {
            Some(true) => Outcome::Keep,
            Some(false) => Outcome::Drop(self.reason.into()),
            None => Outcome::Drop("the field is absent".into()),
        })
    }

    fn sift(&self, rows: &[Row]) -> Option<(Verdicts, &'static str)> {
        self.sifts.as_ref()?;
        Some((Object::sift(self, &Records::of(rows)?)?, self.reason))
    }

    fn predicate(&self) -> Option<Function> {
        Some(Arc::new(self.clone()))
    }
}

impl fmt::Debug for Test {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.repr())
    }
}

impl Object for Test {
    fn type_name(&self) -> Cow<'static, str> {
        "Filter".into()
    }

    fn effects(&self) -> Effects {
        self.effects
    }

    fn is_callable(&self) -> bool {
        true
    }

    fn sift(&self, records: &Records) -> Option<Verdicts> {
        self.sifts.as_ref().filter(|_| self.key.is_none())?(records)
    }

    fn call(&self, arguments: &mut [Value], _: &[(Str, Value)]) -> Result<Value> {
        let value = arguments.first_mut().ok_or_else(|| Error::row("TypeError: a filter takes one argument"))?;
        // What is not an object is the field itself, which an outer filter has picked.
        let key = self.key.as_deref().filter(|_| value.type_of() == Type::Map);
        self.holds(value, key).unwrap_or(Ok(false)).map(Value::Bool)
    }
}
