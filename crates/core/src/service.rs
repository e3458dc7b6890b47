//! Functions that wait for a server or gain by batches, and the step that applies one.

use std::borrow::Cow;

use crate::arguments::Parameters;
use crate::{Arguments, Build, Context, Error, ErrorKind, Flow, Operator, Outcome, Result, Row, Settings, Str, Traits};
use crate::{Type, Value};

pub trait Service: Send + Sync {
    /// Among them, how many calls go together and how many batches at once.
    fn traits(&self) -> Traits;

    /// Changes with a model's revision.
    fn version(&self) -> Result<u128> {
        Ok(0)
    }

    fn open(&mut self, _cx: &Context) -> Result<()> {
        Ok(())
    }

    /// The result for each list of inputs.
    fn call_all(&self, calls: &[Vec<Value>], cx: &Context) -> Result<Vec<Result<Value>>>;
}

/// A function that flows name, whose first parameters take a record's data.
pub trait Served: Parameters {
    /// The values of those parameters, and what the others set up. There is a `build` unless a lambda calls it.
    fn service(self, settings: &Settings, build: Option<&mut Build>) -> Result<(Vec<Value>, Box<dyn Service>)>;

    fn call(arguments: Arguments, settings: &Settings) -> Result<Value> {
        let ((inputs, mut service), cx) = (Self::bind(arguments)?.service(settings, None)?, Context::default());
        service.open(&cx)?;
        service.call_all(&[inputs], &cx)?.pop().expect("of one call")
    }

    fn step(to: &Applied, arguments: &Arguments, build: &mut Build) -> Result<Flow> {
        let (inputs, service) = to.bind::<Self>(arguments)?.service(&build.settings.clone(), Some(build))?;
        if inputs.len() < to.keys.len() {
            return Err(Error::usage(format!("`key` names {} fields, which is too many for it", to.keys.len())));
        }
        let constants = inputs[to.keys.len().max(1)..].to_vec();
        build.step(Step { to: to.clone(), constants, service, is_optional: false })
    }
}

/// What a function is given of each record, and where its result goes.
#[derive(Clone, Default)]
pub struct Applied {
    /// Without any, it is given the record.
    pub keys: Vec<Str>,
    /// Without one, the result is the new record.
    pub target: Option<Str>,
}

impl Applied {
    /// Binds the arguments that follow a record's, with nulls in their place.
    pub fn bind<P: Parameters>(&self, arguments: &Arguments) -> Result<P> {
        let mut arguments = arguments.clone();
        arguments.positional.splice(..0, vec![Value::Null; self.keys.len().max(1)]);
        P::bind(arguments)
    }

    /// `None` if the record lacks one of the keys, or cannot hold the result.
    pub fn inputs(&self, record: &Value) -> Option<Vec<Value>> {
        match &self.keys[..] {
            [] => (self.target.is_none() || record.type_of() == Type::Map).then(|| vec![record.clone()]),
            keys => keys.iter().map(|key| record.field(key).map(Cow::into_owned)).collect(),
        }
    }

    /// A step in which a record that gets no result goes on as it was.
    pub fn optionally(self, service: Box<dyn Service>, build: &mut Build) -> Result<Flow> {
        build.step(Step { to: self, constants: Vec::new(), service, is_optional: true })
    }

    /// A step that treats a result as `Map` does.
    pub fn step(self, service: Box<dyn Service>, build: &mut Build) -> Result<Flow> {
        build.step(Step { to: self, constants: Vec::new(), service, is_optional: false })
    }
}

struct Step {
    to: Applied,
    constants: Vec<Value>,
    service: Box<dyn Service>,
    is_optional: bool,
}

impl Step {
    fn settle(&self, row: &mut Row, result: Result<Value>) -> Result<Outcome> {
        let generated = |value: &Value| if let Value::Object(it) = value { it.clone().generate() } else { None };
        match (result, &self.to.target) {
            (Err(error), _) if error.kind != ErrorKind::Row => Err(error),
            (Err(error), _) if self.is_optional => Ok(Outcome::Marred(error)),
            (Ok(Value::Null), _) if self.is_optional => Ok(Outcome::Keep),
            (Err(error), Some(target)) => row.set(target, Value::Null).map(|()| Outcome::Marred(error)),
            (Ok(result), Some(target)) => {
                row.set(target, generated(&result).map_or(Ok(result), Iterator::collect)?).map(|()| Outcome::Keep)
            }
            (result, None) => result.map(|it| generated(&it).map_or(Outcome::Become(it), Outcome::Stream)),
        }
    }
}

impl Operator for Step {
    fn traits(&self) -> Traits {
        let traits = self.service.traits();
        Traits { fans_out: self.to.target.is_none(), batch: traits.batch.or(Some(1)), ..traits }
    }

    fn version(&self) -> Result<u128> {
        self.service.version()
    }

    fn open(&mut self, cx: &Context) -> Result<()> {
        self.service.open(cx)
    }

    fn process_batch(&self, rows: &mut [Row], cx: &Context) -> Result<Vec<Result<Outcome>>> {
        let (mut calls, mut is_called) = (Vec::new(), Vec::new());
        for inputs in rows.iter().map(|row| self.to.inputs(&row.value)) {
            is_called.push(inputs.is_some());
            calls.extend(inputs.map(|inputs| [inputs, self.constants.clone()].concat()));
        }
        cx.count("key_missing", rows.len() - calls.len());
        let mut results = if calls.is_empty() { Vec::new() } else { self.service.call_all(&calls, cx)? }.into_iter();
        let outcome = |(row, is_called)| match is_called {
            true => self.settle(row, results.next().expect("one for each call")),
            false => Ok(Outcome::Keep),
        };
        Ok(rows.iter_mut().zip(is_called).map(outcome).collect())
    }
}
