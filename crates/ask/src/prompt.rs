//! Fills a prompt's places with a record's values.

use std::borrow::Cow;

use tamis_core::{Error, Result, Str, Value};

pub struct Prompt {
    text: String,
    /// Each name in its braces.
    places: Vec<String>,
}

impl Prompt {
    pub fn new(text: String, names: &[Str]) -> Result<Self> {
        let places: Vec<_> = names.iter().map(|name| format!("{{{name}}}")).collect();
        if !places.iter().any(|place| text.contains(place)) {
            return Err(Error::usage(format!(
                "`prompt` has no {}, so the model would never see the data",
                places.join(" or ")
            ))
            .hint("write it where the data is to go"));
        }
        Ok(Self { text, places })
    }

    /// In one pass, so that braces in a value stay as they are. With `halves_braces`, `{{` stands for `{`.
    pub fn fill(&self, values: &[Value], halves_braces: bool) -> String {
        let (mut filled, mut rest) = (String::new(), self.text.as_str());
        while let Some(at) = rest.find(['{', '}']) {
            filled += rest.split_at(at).0;
            rest = &rest[at..];
            let (piece, length) = match self.places.iter().zip(values).find(|(place, _)| rest.starts_with(*place)) {
                Some((place, value)) => (value.text_form(), place.len()),
                None => (Cow::from(&rest[..1]), 1 + usize::from(halves_braces && rest[1..].starts_with(&rest[..1]))),
            };
            filled += &piece;
            rest = &rest[length..];
        }
        filled + rest
    }
}
