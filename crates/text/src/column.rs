//! A row's text.

use tamis_core::{Error, Outcome, Result, Row, Str, Value};

/// `None` if it is null. It is decoded once, for all the steps that follow.
pub fn text(row: &mut Row, key: &str) -> Result<Option<Str>> {
    let absent = || Error::row(format!("the row has no field `{key}`")).hint("name the text's field in `text_keys`");
    match row.fields()?.get_mut(key).ok_or_else(absent)?.parse_in_place() {
        Value::Str(text) => Ok(Some(text.clone())),
        Value::Null => Ok(None),
        other => Err(Error::row(format!("`{key}` is {}, not text", other.kind()))),
    }
}

pub fn without_text(key: &str, keeps_all: bool) -> Outcome {
    if keeps_all { Outcome::Keep } else { Outcome::Drop(format!("`{key}` is null").into()) }
}
