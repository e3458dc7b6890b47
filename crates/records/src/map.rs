//! Operators that apply a function to a record or to its fields.

use std::borrow::Cow;
use std::sync::Arc;

use smallvec::SmallVec;
use tamis_core::{Applied, Arguments, Registry, Rest, Result, Str, Traits, Type, Value, parameters};
use tamis_core::{Build, Callable, Context, Effects, Error, ErrorKind, Flow, Given, Outcome, Pairs, Processor, Row};

use crate::call::{Call, calling, generator, lend, storable};
use crate::mapped;
use crate::path::named;
use crate::step::{fields_of, not_an_object, on_objects, on_rows_or_columns};

pub fn register(registry: &mut Registry) {
    registry.processor::<Map>("Map").also(&["MapUtil", "mapper.Map", "mapper.MapUtil"]);
    crate::processors!(registry, ["mapper", "base"]: Function);
    crate::processors!(registry, ["mapper"]: MapMulti);
}

parameters! {
    /// Applies a function to each record, or to one of its fields.
    /// If the function raises an error, the row is listed as failed and the target field becomes null.
    struct Map {
        /// The function.
        mapper: Callable,
        /// More arguments for the function.
        args: Rest<Value>,
        /// The field that the function is given, or a list of fields; by default the whole record. A record that lacks
        /// one passes unchanged.
        key: Option<Vec<Str>>,
        /// The field that takes the result; by default `key`. With none the result is the new record: null drops it,
        /// and a generator gives many.
        target_key: Given<Option<Str>>,
        /// Keyword arguments for the function.
        kwargs: Pairs,
    }

    /// Replaces each record with what a function returns for it. Null drops it, and a generator gives many.
    struct Function {
        /// The function.
        function: Callable,
        /// More arguments for the function.
        args: Rest<Value>,
        /// Keyword arguments for the function.
        kwargs: Pairs,
    }

    /// Applies one function to several fields. Fields that are absent are skipped.
    struct MapMulti {
        /// The function.
        mapper: Callable,
        /// Fields that take their own results. They are done last.
        keys: Rest<Str>,
        /// Pairs of the form `source='target'`.
        kwargs: Pairs,
    }
}

/// What a step maps, and where the result goes.
pub struct Mapping {
    keys: Vec<Str>,
    target: Option<Str>,
}

impl Mapping {
    /// Of the field `key`, or of the record; in place unless there is a `target`.
    pub fn of(key: Option<Str>, target: Option<Str>) -> Self {
        let key = named(key);
        Self { keys: key.iter().cloned().collect(), target: named(target).or(key) }
    }

    pub fn step(
        self,
        build: &mut Build,
        traits: Traits,
        function: impl Fn(&mut [Value]) -> Result<Value> + Send + Sync + 'static,
    ) -> Result<Flow> {
        let (effects, needs_object) = (traits.effects, self.target.is_some() || !self.keys.is_empty());
        let (function, keys) = (Arc::new(function), self.keys.clone());
        let (pure, target) =
            (function.clone(), self.target.clone().filter(|_| effects == Effects::NONE && !keys.is_empty()));
        let work = move |row: &mut Row, cx: &Context| {
            let record = &mut row.value;
            if needs_object && record.type_of() != Type::Map {
                return not_an_object(cx);
            }
            let Some(result) = self.apply(record, effects, &*function) else {
                cx.count("key_missing", 1);
                return Ok(Outcome::Keep);
            };
            match &self.target {
                Some(target) => store(record, target, result.and_then(|result| storable(result, cx))),
                None => Ok(emit(record, result?)),
            }
        };
        on_rows_or_columns(build, traits, work, move |rows, _| mapped::map(rows, &keys, target.as_ref()?, &*pure))
    }

    /// `None` if a key is absent.
    fn apply<T>(&self, record: &mut Value, effects: Effects, function: impl Fn(&mut [Value]) -> T) -> Option<T> {
        match &self.keys[..] {
            [] => Some(function(std::slice::from_mut(record))),
            [key] => lend(record, key, effects, |field| field.map(|field| function(std::slice::from_mut(field)))),
            keys => {
                let fields = keys.iter().map(|key| record.field(key).map(Cow::into_owned));
                let mut fields = fields.collect::<Option<SmallVec<[Value; 4]>>>()?;
                let result = function(&mut fields);
                if effects.has(Effects::PYTHON) {
                    fields_of(record).extend(keys.iter().zip(fields));
                }
                Some(result)
            }
        }
    }
}

fn store(record: &mut Value, target: &Str, result: Result<Value>) -> Result<Outcome> {
    let (value, outcome) = match result {
        Ok(value) => (value, Outcome::Keep),
        Err(error) if error.kind == ErrorKind::Row => (Value::Null, Outcome::Marred(error)),
        Err(error) => return Err(error),
    };
    fields_of(record).insert(target, value);
    Ok(outcome)
}

fn emit(record: &Value, result: Value) -> Outcome {
    match generator(&result) {
        Some(records) => Outcome::Stream(records),
        None if result.is_null() => Outcome::Drop("the result is null".into()),
        None if result.is(record) => Outcome::Keep,
        None => Outcome::Become(result),
    }
}

impl Processor for Map {
    fn build(self, build: &mut Build) -> Result<Flow> {
        let (keys, function) = (self.key.unwrap_or_default(), build.function(&self.mapper)?);
        let arguments = Arguments { positional: self.args.0, keywords: self.kwargs.0, overrides: Vec::new() };
        let target = self.target_key.0.clone().or((keys.len() <= 1).then(|| keys.first().cloned()));
        if let Some(to) = target.map(|target| Applied { keys: keys.clone(), target: named(target) })
            && let Some(flow) = function.applied(&to, &arguments, build)
        {
            return flow;
        }
        let call = Call::of(function, arguments.positional, arguments.keywords)?;
        let target = match self.target_key.0 {
            Some(target) => target,
            None if keys.len() <= 1 => keys.first().cloned(),
            // It is called for what it does, and the record goes on.
            None if call.effects.has(Effects::PYTHON) => {
                let mapping = Mapping { keys, target: None };
                return on_objects(build, calling(call.effects, false), move |record, _| {
                    match mapping.apply(record, call.effects, |inputs| call.on_all(inputs)) {
                        Some(Err(error)) if error.kind == ErrorKind::Row => Ok(Outcome::Marred(error)),
                        result => result.transpose().map(|_| Outcome::Keep),
                    }
                });
            }
            None => {
                return Err(Error::usage("with several keys, `target_key` must say where the result goes")
                    .hint("name a field, or give None to make the result the record"));
            }
        };
        let mapping = Mapping { keys, target: named(target) };
        let traits = calling(call.effects, mapping.target.is_none());
        mapping.step(build, traits, move |inputs| call.on_all(inputs))
    }
}

impl Processor for Function {
    fn build(self, build: &mut Build) -> Result<Flow> {
        let Self { function, args, kwargs } = self;
        Map { mapper: function, args, key: None, target_key: Given(None), kwargs }.build(build)
    }
}

impl Processor for MapMulti {
    fn build(self, build: &mut Build) -> Result<Flow> {
        let (call, mut pairs) = (Call::new(build, &self.mapper)?, self.kwargs.0);
        for key in self.keys.0 {
            if pairs.iter().all(|(source, _)| *source != key) {
                pairs.push((key.clone(), key.into()));
            }
        }
        on_objects(build, calling(call.effects, false), move |record, cx| {
            let fields = fields_of(record);
            for (source, target) in &pairs {
                if let Some(field) = fields.get_mut(source) {
                    let result = storable(call.on(field)?, cx)?;
                    fields.insert(target.clone(), result);
                }
            }
            Ok(Outcome::Keep)
        })
    }
}
