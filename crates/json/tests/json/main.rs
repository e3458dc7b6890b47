//! The reader and the writer as their callers see them.

mod against_python;
mod columns;
mod lazy;
mod reading;
mod splitting;
mod texts;
mod writing;

use tamis_core::{Result, Value};
use tamis_json::{Style, to_string};

/// A value as Python writes it, or an error with its hint.
fn shown(outcome: Result<Value>) -> String {
    outcome.and_then(|value| to_string(&value, &Style::PYTHON)).unwrap_or_else(|error| format!("! {error}"))
}
