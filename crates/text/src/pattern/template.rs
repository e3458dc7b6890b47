//! What replaces a match, as Python's `sub` reads it.

use tamis_core::{Error, Result};

use super::syntax::escaped_character;

enum Part {
    Character(char),
    Group(usize),
}

#[derive(Default)]
pub struct Template(Vec<Part>);

impl Template {
    /// `groups` are the names of the pattern's groups, from the whole match on.
    pub fn new(mut rest: &str, groups: &[Option<String>]) -> Result<Self> {
        let mut parts = Vec::new();
        while let Some((plain, after)) = rest.split_once('\\') {
            parts.extend(plain.chars().map(Part::Character));
            rest = after;
            parts.push(match escaped_character(&mut rest) {
                Some(c) => Part::Character(c),
                None => escape(&mut rest, groups)?,
            });
        }
        parts.extend(rest.chars().map(Part::Character));
        Ok(Self(parts))
    }

    pub fn has_groups(&self) -> bool {
        self.0.iter().any(|part| matches!(part, Part::Group(1..)))
    }

    pub fn fill<'a>(&self, out: &mut String, group: impl Fn(usize) -> &'a str) {
        for part in &self.0 {
            match *part {
                Part::Character(c) => out.push(c),
                Part::Group(number) => out.push_str(group(number)),
            }
        }
    }
}

fn escape(rest: &mut &str, groups: &[Option<String>]) -> Result<Part> {
    let digits = rest.bytes().take(2).take_while(u8::is_ascii_digit).count();
    let named = rest.strip_prefix("g<").and_then(|name| name.split_once('>'));
    if let Some((name, after)) = named.or((digits > 0).then(|| rest.split_at(digits))) {
        *rest = after;
        let number = name.parse().ok().or_else(|| groups.iter().position(|it| it.as_deref() == Some(name)));
        let absent = || Error::usage(format!("`repl` names the group `{name}`, which the pattern does not have"));
        return number.filter(|&number| number < groups.len()).map(Part::Group).ok_or_else(absent);
    }
    match rest.chars().next() {
        Some('b') => {
            *rest = &rest[1..];
            Ok(Part::Character('\x08'))
        }
        Some(c) if !c.is_ascii_alphabetic() => Ok(Part::Character('\\')),
        _ => Err(Error::usage("`repl` has a backslash that means nothing").hint(r"write `\\` for a backslash")),
    }
}
