//! Python, as the crates below the bindings see it.

use std::path::Path;
use std::sync::Arc;

use crate::storage::Store;
use crate::{Result, Str, Value};

/// An exception is an error of kind `Row`. Plain data crosses as a copy; any other Python value comes back as an
/// object with [`crate::Effects::PYTHON`], and Rust objects go as handles that come back as themselves.
pub trait Interpreter: Send + Sync {
    /// The value of an expression that sees `names` and the built-ins.
    fn evaluate(&self, source: &str, names: &[(Str, Value)]) -> Result<Value>;

    /// What a dotted name such as `package.module.function` stands for; `None` if no such module is found.
    fn import(&self, name: &str) -> Result<Option<Value>>;

    /// Moves a container into Python as one object, so that all code that is given it sees the same edits.
    fn share(&self, value: &Value) -> Result<Value>;

    /// Where clips are written when Python code is given them, which it sees as paths.
    fn set_media_folder(&self, folder: &Path, store: &Arc<dyn Store>);
}
