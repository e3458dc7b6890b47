//! Users' regular expressions, in the syntax of Python's `regex`, with limits on what they may cost.

mod syntax;
mod template;

use std::borrow::Cow;
use std::fmt::Display;
use std::ops::Range;
use std::time::{Duration, Instant};

use fancy_regex::{RegexBuilder, RegexInput};
use tamis_core::{Error, Result};
pub use template::Template;

use crate::letters::Edit;
use syntax::Fault;

/// The places that one backtracking search tries. The clock is read between searches.
const WINDOW: usize = 32;
const MOST_BACKTRACKING: usize = 10_000_000;
const SECONDS_FOR_A_TEXT: u64 = 10;
const BYTES_FOR_A_SECOND_MORE: u64 = 100_000;

pub struct Pattern {
    engine: Engine,
    /// After an empty match, Python looks for a longer one at the same place.
    not_empty: Option<Engine>,
}

enum Engine {
    /// A search takes time in proportion to the text.
    Linear(regex::Regex),
    /// For look-arounds, back-references and the like. It matches only where it is told to start.
    Backtracking(fancy_regex::Regex),
}

/// Why only Python's own engine can run `pattern`.
pub fn beyond_us(pattern: &str) -> Option<String> {
    let Err(Fault::Unsupported(what)) = syntax::translate(pattern) else { return None };
    Some(format!("`pattern` has {what}"))
}

fn too_costly() -> Error {
    Error::row("`pattern` takes too long on this text").hint("avoid nested repeats such as `(a+)+`, and a leading `.*`")
}

fn wrong(cause: impl Display) -> Error {
    Error::usage(format!("`pattern` is not a regular expression: {cause}"))
}

impl Pattern {
    pub fn new(pattern: &str) -> Result<Self> {
        let translated = syntax::translate(pattern).map_err(|(Fault::Wrong(it) | Fault::Unsupported(it))| wrong(it))?;
        let source = format!("(?s:{})", translated.source);
        let engine = match regex::Regex::new(&source) {
            Ok(linear) if !translated.is_possessive => Engine::Linear(linear),
            _ => Engine::backtracking(&format!(r"(?s:.){{0,{}}}?\K{source}", WINDOW - 1), false)?,
        };
        Ok(Self { engine, not_empty: Engine::backtracking(&source, true).ok() })
    }

    /// The name of each group, from the whole match on.
    pub fn groups(&self) -> Vec<Option<String>> {
        match &self.engine {
            Engine::Linear(regex) => regex.capture_names().map(|name| name.map(str::to_owned)).collect(),
            Engine::Backtracking(regex) => regex.capture_names().map(|name| name.map(str::to_owned)).collect(),
        }
    }

    /// Python's `sub`.
    pub fn replace<'a>(&self, text: &'a str, template: &Template) -> Result<Cow<'a, str>> {
        let allowed = Duration::from_secs(SECONDS_FOR_A_TEXT + text.len() as u64 / BYTES_FOR_A_SECOND_MORE);
        let (mut edit, mut from, began) = (Edit::new(text), 0, Instant::now());
        let mut replace = |engine: &Engine, from| -> Result<Option<Range<usize>>> {
            let groups = engine.search(text, from, template.has_groups())?;
            Ok(groups.first().cloned().flatten().inspect(|found| {
                template.fill(edit.cut(found.start, found.end), |at| &text[groups[at].clone().unwrap_or_default()]);
            }))
        };
        let after = |at: usize, count| {
            let places = text[at..].char_indices().map(|(place, _)| at + place);
            places.chain([text.len()]).nth(count).unwrap_or(usize::MAX)
        };
        while from <= text.len() {
            if began.elapsed() > allowed {
                return Err(too_costly());
            }
            from = match replace(&self.engine, from)? {
                None if matches!(self.engine, Engine::Linear(_)) => break,
                None => after(from, WINDOW),
                Some(found) if found.is_empty() => {
                    let longer = self.not_empty.as_ref().map_or(Ok(None), |engine| replace(engine, found.end))?;
                    longer.map_or_else(|| after(found.end, 1), |longer| longer.end)
                }
                Some(found) => found.end,
            };
        }
        Ok(edit.finish())
    }
}

impl Engine {
    fn backtracking(source: &str, not_empty: bool) -> Result<Self> {
        let built = RegexBuilder::new(source).backtrack_limit(MOST_BACKTRACKING).find_not_empty(not_empty).build();
        built.map(Self::Backtracking).map_err(|cause| match cause {
            fancy_regex::Error::ParseError(_, cause) => wrong(cause),
            other => wrong(other),
        })
    }

    /// Where the match is and then its groups, or nothing.
    fn search(&self, text: &str, from: usize, wants_groups: bool) -> Result<Vec<Option<Range<usize>>>> {
        Ok(match self {
            Self::Linear(regex) if !wants_groups => {
                regex.find_at(text, from).iter().map(|it| Some(it.range())).collect()
            }
            Self::Linear(regex) => {
                regex.captures_at(text, from).iter().flat_map(|it| it.iter()).map(|it| Some(it?.range())).collect()
            }
            Self::Backtracking(regex) => {
                let found = regex.captures_input(RegexInput::new(text).from_pos(from).anchored(true));
                found.map_err(|_| too_costly())?.iter().flat_map(|it| it.iter()).map(|it| Some(it?.range())).collect()
            }
        })
    }
}
