//! Filters that ask functions, or other filters.

use std::sync::Arc;

use tamis_core::{Build, Callable, Effects, Flow, Processor, Records, Registry, Rest, Result, Str, Value, parameters};

use super::{Check, Test, first_of};
use crate::call::Call;

pub fn register(registry: &mut Registry) {
    crate::processors!(registry, ["filter"]: Filter, All, Any, Not);
}

parameters! {
    /// Keeps the records for which a function gives a true value.
    struct Filter {
        /// The function. Without one, every record is kept.
        matcher: Option<Callable>,
        /// The field that the function is given; by default the whole record. A record that lacks it is dropped.
        key: Option<Str>,
    }

    /// Keeps the records that pass all of several filters.
    struct All {
        /// Filters or functions, asked in order until one refuses.
        filters: Rest<Callable>,
        /// The field that they are given; by default the whole record. A record that lacks it is dropped.
        key: Option<Str>,
    }

    /// Keeps the records that pass any of several filters.
    struct Any {
        /// Filters or functions, asked in order until one agrees.
        filters: Rest<Callable>,
        /// The field that they are given; by default the whole record. A record that lacks it is dropped.
        key: Option<Str>,
    }

    /// Keeps the records that a filter would drop.
    struct Not {
        /// A filter or a function.
        that: Callable,
        /// The field that it is given; by default the whole record. A record that lacks it is dropped.
        key: Option<Str>,
    }
}

/// Asks `functions` until one gives the `decisive` answer; then the test gives `verdict`, and otherwise the opposite.
fn ask(build: &mut Build, functions: &[Callable], decisive: bool, verdict: bool, reason: &'static str) -> Result<Test> {
    let calls = functions.iter().map(|function| Call::new(build, function)).collect::<Result<Arc<[_]>>>()?;
    let effects = calls.iter().fold(Effects::NONE, |all, call| all | call.effects);
    let asked = calls.clone();
    let sifts = move |records: &Records| {
        let answers = first_of(records, decisive, asked.iter().map(|call| call.sift(records)))?;
        Some(answers.into_iter().map(|answer| Some((answer? == decisive) == verdict)).collect())
    };
    let check = move |value: &mut Value| {
        for call in &*calls {
            // Looked at where it lies: moving a value that has just been built stalls the processor.
            let answer = match call.on(value) {
                Ok(ref answer) => answer.is_truthy(),
                Err(error) => return Err(error),
            };
            if answer == decisive {
                return Ok(verdict);
            }
        }
        Ok(!verdict)
    };
    Ok(Test { effects, sifts: Some(Arc::new(sifts)), ..Test::new(reason, Check::Calls(Arc::new(check))) })
}

impl Processor for Filter {
    fn build(self, build: &mut Build) -> Result<Flow> {
        ask(build, self.matcher.as_slice(), false, false, "it does not match")?.step(self.key, build)
    }
}

impl Processor for All {
    fn build(self, build: &mut Build) -> Result<Flow> {
        ask(build, &self.filters.0, false, false, "one of the filters refuses it")?.step(self.key, build)
    }
}

impl Processor for Any {
    fn build(self, build: &mut Build) -> Result<Flow> {
        ask(build, &self.filters.0, true, true, "none of the filters keeps it")?.step(self.key, build)
    }
}

impl Processor for Not {
    fn build(self, build: &mut Build) -> Result<Flow> {
        ask(build, &[self.that], true, false, "it matches")?.step(self.key, build)
    }
}
