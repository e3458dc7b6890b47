//! Steps that run users' Python code in worker processes.

use tamis_core::{Build, Error, Flow, Result, Str, Value};

/// Calls the Python function `factory(planner, *arguments, **keywords)`, and adds the steps that it returns to the plan.
pub fn steps(factory: &str, _arguments: &[Value], _keywords: &[(Str, Value)], _build: &mut Build) -> Result<Flow> {
    Err(Error::usage(format!("`{factory}` has no host to run its steps")))
}
