//! Sizes of files, as Data-Juicer writes them.

use tamis_core::{Error, Result};

/// The bytes in `1.5MB` and the like, where each unit is 1024 of the one before. `key` is the parameter that gave it.
pub fn byte_count(key: &str, text: &str) -> Result<f64> {
    let given = text.trim().to_lowercase();
    let number = given.trim_end_matches(char::is_alphabetic);
    let unit = &given[number.len()..];
    let is_unit = |prefix: char| ["", "b", "ib"].iter().any(|end| unit.strip_prefix(prefix) == Some(end));
    let power = if matches!(unit, "" | "b") { Some(0) } else { "kmgtpezy".find(is_unit).map(|place| place + 1) };
    let number = number.trim().replace('_', "").parse().ok().filter(|number: &f64| *number >= 0.0);
    let bytes = number.zip(power).map(|(number, power)| (number * 1024f64.powi(power as i32)).floor());
    bytes.ok_or_else(|| Error::usage(format!("`{key}` takes a size such as `120KB` or `1.5GB`, not `{text}`")))
}
