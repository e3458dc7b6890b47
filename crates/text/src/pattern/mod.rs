//! Users' regular expressions, in the syntax of Python's `regex`, with limits on what they may cost.

mod syntax;
mod template;

use std::borrow::Cow;
use std::ops::Range;
use std::time::{Duration, Instant};

use fancy_regex::RegexInput;
use tamis_core::{Error, Result};
pub use template::Template;

use crate::letters::Edit;
use syntax::Fault;

/// The places that one backtracking search tries. The clock is read between searches.
const WINDOW: usize = 32;
const MOST_BACKTRACKING: usize = 10_000_000;
const SECONDS_FOR_A_TEXT: u64 = 10;
const BYTES_FOR_A_SECOND_MORE: u64 = 100_000;

pub enum Pattern {
    /// A search takes time in proportion to the text.
    Linear(regex::Regex),
    /// For look-arounds, back-references and the like.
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

impl Pattern {
    pub fn new(pattern: &str) -> Result<Self> {
        let wrong = |cause: &str| Error::usage(format!("`pattern` is not a regular expression: {cause}"));
        let translated =
            syntax::translate(pattern).map_err(|(Fault::Wrong(it) | Fault::Unsupported(it))| wrong(&it))?;
        let source = format!("(?s:{})", translated.source);
        if !translated.is_possessive
            && let Ok(linear) = regex::Regex::new(&source)
        {
            return Ok(Self::Linear(linear));
        }
        let windowed = format!(r"(?s:.){{0,{}}}?\K{source}", WINDOW - 1);
        let built = fancy_regex::RegexBuilder::new(&windowed).backtrack_limit(MOST_BACKTRACKING).build();
        built.map(Self::Backtracking).map_err(|cause| match cause {
            fancy_regex::Error::ParseError(_, cause) => wrong(&cause.to_string()),
            other => wrong(&other.to_string()),
        })
    }

    /// The name of each group, from the whole match on.
    pub fn groups(&self) -> Vec<Option<String>> {
        match self {
            Self::Linear(regex) => regex.capture_names().map(|name| name.map(str::to_owned)).collect(),
            Self::Backtracking(regex) => regex.capture_names().map(|name| name.map(str::to_owned)).collect(),
        }
    }

    /// Python's `sub`.
    pub fn replace<'a>(&self, text: &'a str, template: &Template) -> Result<Cow<'a, str>> {
        let deadline =
            Instant::now() + Duration::from_secs(SECONDS_FOR_A_TEXT + text.len() as u64 / BYTES_FOR_A_SECOND_MORE);
        let (mut edit, mut from) = (Edit::new(text), 0);
        while from <= text.len() {
            if from > 0 && Instant::now() > deadline {
                return Err(too_costly());
            }
            let after = |at: usize, count| text[at..].char_indices().nth(count).map_or(text.len() + 1, |it| at + it.0);
            let groups = self.search(text, from, template.has_groups())?;
            let Some(Some(Range { start, end })) = groups.first().cloned() else {
                from = if matches!(self, Self::Linear(_)) { break } else { after(from, WINDOW) };
                continue;
            };
            template.fill(edit.cut(start, end), |group| &text[groups[group].clone().unwrap_or_default()]);
            from = if start == end { after(end, 1) } else { end };
        }
        Ok(edit.finish())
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
