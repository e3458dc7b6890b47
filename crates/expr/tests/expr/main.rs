//! Expressions without a real interpreter. `TAMIS_TEST_PYTHON` names the Python that runs `oracle.py`.

mod agreement;
mod scopes;
mod syntax;

use std::path::Path;
use std::sync::{Arc, Mutex};

use tamis_core::{Error, Interpreter, Result, Str, Value};
use tamis_expr::{Expression, Scope};

/// Notes what it is asked, and fails with an error of kind `Run`.
#[derive(Default)]
struct Witness {
    asked: Mutex<Vec<String>>,
    sums_plainly: bool,
}

impl Interpreter for Witness {
    fn evaluate(&self, source: &str, _: &[(Str, Value)]) -> Result<Value> {
        if source.starts_with("sum([0.1]") {
            return Ok(self.sums_plainly.into());
        }
        self.asked.lock().unwrap().push(source.into());
        Err(Error::run("not native"))
    }

    fn import(&self, _: &str) -> Result<Option<Value>> {
        Ok(None)
    }

    fn share(&self, value: &Value) -> Result<Value> {
        Ok(value.clone())
    }

    fn set_media_folder(&self, _: &Path, _: &std::sync::Arc<dyn tamis_core::storage::Store>) {}
}

#[derive(Default)]
struct Names {
    values: Vec<(&'static str, Value)>,
    python: Option<Arc<dyn Interpreter>>,
}

impl Names {
    fn evaluate(&self, source: &str) -> Result<Value> {
        Expression::parse(source)?.evaluate(self)
    }

    fn call(&self, lambda: &str, argument: Value) -> Result<Value> {
        let Value::Object(function) = self.evaluate(lambda)? else { panic!("{lambda} is no function") };
        function.call(&mut [argument], &[])
    }
}

impl Scope for Names {
    fn name(&self, name: &str) -> Option<Value> {
        self.values.iter().find(|(known, _)| *known == name).map(|(_, value)| value.clone())
    }

    fn dotted(&self, path: &str) -> Result<Option<Value>> {
        Ok(self.name(path))
    }

    fn python(&self) -> Option<&Arc<dyn Interpreter>> {
        self.python.as_ref()
    }

    fn known(&self) -> Vec<String> {
        self.values.iter().map(|(name, _)| name.to_string()).collect()
    }
}
