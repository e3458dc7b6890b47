//! The functions under `util.`, and the operators that are one of them applied to a field.
//!
//! A parameter that takes a record's data is a `Value`, so that a wrong one fails its row and not the run.

mod chinese;
mod dates;
mod files;
mod jsons;
mod strings;
mod urls;

use std::borrow::Cow;

pub use chinese::simplified;
pub use dates::timestamp;
use tamis_core::{Error, Registry, Result, Value};

pub fn register(registry: &mut Registry) {
    chinese::register(registry);
    dates::register(registry);
    files::register(registry);
    jsons::register(registry);
    strings::register(registry);
    urls::register(registry);
}

pub fn text_of(value: &Value) -> Result<Cow<'_, str>> {
    value.as_text().ok_or_else(|| Error::row(format!("the value is {}, not text", value.kind())))
}
