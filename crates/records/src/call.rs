//! Calling the functions that operators are given.

use std::borrow::Cow;
use std::mem::take;

use smallvec::SmallVec;
use tamis_core::{
    Build, Callable, Context, Effects, Function, Keywords, Records, Result, Traits, Value, Values, Verdicts,
};

/// A function, with the constant arguments that follow each call's own.
pub struct Call {
    function: Function,
    constants: Vec<Value>,
    keywords: Keywords,
    pub effects: Effects,
}

impl Call {
    pub fn new(build: &mut Build, function: &Callable) -> Result<Self> {
        Self::with(build, function, Vec::new(), Vec::new())
    }

    pub fn with(build: &mut Build, function: &Callable, constants: Vec<Value>, keywords: Keywords) -> Result<Self> {
        Self::of(build.function(function)?, constants, keywords)
    }

    pub fn of(function: Function, constants: Vec<Value>, keywords: Keywords) -> Result<Self> {
        let has_constants = !constants.is_empty() || !keywords.is_empty();
        let (function, constants, keywords) =
            match has_constants.then(|| function.with_constants(&constants, &keywords)).flatten() {
                Some(bound) => (bound?, Vec::new(), Vec::new()),
                None => (function, constants, keywords),
            };
        Ok(Self { effects: function.effects(), function, constants, keywords })
    }

    #[inline]
    pub fn on(&self, input: &mut Value) -> Result<Value> {
        self.on_all(std::slice::from_mut(input))
    }

    pub fn sift(&self, records: &Records) -> Option<Verdicts> {
        (self.constants.is_empty() && self.keywords.is_empty()).then(|| self.function.sift(records))?
    }

    /// What the function edits is edited in `inputs`.
    #[inline]
    pub fn on_all(&self, inputs: &mut [Value]) -> Result<Value> {
        if self.constants.is_empty() {
            return self.function.call(inputs, &self.keywords);
        }
        let mut all: SmallVec<[Value; 4]> = inputs.iter_mut().map(take).chain(self.constants.iter().cloned()).collect();
        let result = self.function.call(&mut all, &self.keywords);
        inputs.swap_with_slice(&mut all[..inputs.len()]);
        result
    }
}

/// The traits of a step that calls functions with these effects.
pub fn calling(effects: Effects, fans_out: bool) -> Traits {
    let note = if effects.has(Effects::PYTHON) { "in Python" } else { "native" };
    Traits { effects, fans_out, note: Some(note.to_owned()), ..Traits::default() }
}

/// Lends a field to code with these effects. A lazy record is expanded only if the code could edit the field.
#[inline]
pub fn lend<T>(record: &mut Value, key: &str, effects: Effects, work: impl FnOnce(Option<&mut Value>) -> T) -> T {
    if matches!(record, Value::Lazy(_)) && !effects.has(Effects::PYTHON) {
        work(record.field(key).map(Cow::into_owned).as_mut())
    } else {
        work(record.as_map_mut().and_then(|fields| fields.get_mut(key)))
    }
}

/// What `value` gives, if it is a generator.
#[inline]
pub fn generator(value: &Value) -> Option<Values> {
    let Value::Object(object) = value else { return None };
    object.clone().generate()
}

/// A result as a field holds it: a generator becomes a list.
#[inline]
pub fn storable(result: Value, cx: &Context) -> Result<Value> {
    generator(&result).map_or(Ok(result), |items| items.map(|item| cx.check_stop().and(item)).collect())
}
