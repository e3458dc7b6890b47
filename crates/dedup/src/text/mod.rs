//! De-duplicators of text.

pub mod exact;
pub mod minhash;
mod shingles;
pub mod simhash;

use std::borrow::Cow;

use tamis_core::{Error, Result, Row};
use tamis_text::words::is_han;

/// What `work` makes of the text in column `key`.
fn with_text<T>(row: &Row, key: &str, work: impl FnOnce(&str) -> Result<T>) -> Result<T> {
    let missing = || Error::row(format!("the row has no `{key}`")).hint("name its text column with `text_key`");
    let field = row.value.field(key).ok_or_else(missing)?;
    work(&field.as_text().ok_or_else(|| Error::row(format!("`{key}` is {}, not text", field.kind())))?)
}

fn lowered(text: &str, wanted: bool) -> Cow<'_, str> {
    // The general way looks up every character after the first that is not ASCII.
    let is_simple = |c: char| c.is_ascii() || is_han(c) || c.to_lowercase().eq([c]);
    match wanted {
        false => text.into(),
        true if text.is_ascii() || text.chars().all(is_simple) => text.to_ascii_lowercase().into(),
        true => text.to_lowercase().into(),
    }
}
