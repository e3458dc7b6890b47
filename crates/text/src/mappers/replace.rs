//! Mappers that replace e-mail addresses, links, or what a user's pattern matches.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Regex, RegexBuilder};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tamis_core::{Build, Config, Operator};

use super::mapper;
use crate::letters::Edit;
use crate::pattern::{Pattern, Template, beyond_us};

const EMAIL: &str = r"[A-Za-z0-9.+_-]+@[a-z0-9.+_-]+\.[a-z]+";

/// John Gruber's liberal pattern for URLs, which he put in the public domain. It takes the character before the link
/// in place of `\b`, which the fast engine has only for ASCII.
static LINK: LazyLock<Regex> = LazyLock::new(|| {
    let scheme = r"[a-zİ][\w-]+:(?:/{1,3}|[a-zİ0-9%])";
    let domain = r"[a-zİ0-9.-]*\.[a-zİ]{2,4}/";
    let start = format!(r"\W(?:{scheme}|www\d{{0,3}}\.|[a-zİ0-9]{domain})|\w[.-]{domain}");
    let inner = r"[^\s()<>]+";
    let bracketed = format!(r"\((?:{inner}|\({inner}\))*\)");
    let last = r#"[^\s`!()\[\]{};:'".,<>?«»“”‘’]"#;
    let link = format!("(?i)(?:{start})(?:{inner}|{bracketed})+(?:{bracketed}|{last})");
    RegexBuilder::new(&link).dfa_size_limit(16 << 20).build().expect("a sound pattern")
});

#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
struct Replacing {
    /// A regular expression in Python's syntax, to find instead. `.` also matches a line end.
    pattern: Option<String>,
    /// What takes the place of each. `\1` and `\g<name>` stand for the pattern's groups.
    repl: String,
}

impl Replacing {
    /// Data-Juicer's recipes may write a pattern as Python would, `r'…'`.
    fn pattern(&self) -> Option<&str> {
        let pattern = self.pattern.as_deref()?;
        let within = |quote| pattern.strip_prefix('r')?.strip_prefix(quote)?.strip_suffix(quote);
        Some(within('\'').or_else(|| within('"')).unwrap_or(pattern))
    }

    fn template(&self, groups: &[Option<String>], build: &mut Build) -> Template {
        Template::new(&self.repl, groups).map_err(|error| build.refuse("repl", error)).unwrap_or_default()
    }

    fn mapper(&self, pattern: &str, build: &mut Build) -> Box<dyn Operator> {
        let Ok(pattern) = Pattern::new(pattern).map_err(|error| build.refuse("pattern", error)) else {
            return mapper(|text| Ok(text.into()), build);
        };
        let template = self.template(&pattern.groups(), build);
        mapper(move |text| pattern.replace(text, &template), build)
    }
}

/// Removes or replaces e-mail addresses.
///
/// As in Data-Juicer, an address whose domain starts with a capital is not found.
#[derive(Default, Deserialize, Serialize, JsonSchema)]
pub struct CleanEmail {
    #[serde(flatten)]
    replacing: Replacing,
}

impl Config for CleanEmail {
    fn build(self, build: &mut Build) -> Box<dyn Operator> {
        self.replacing.mapper(self.replacing.pattern().unwrap_or(EMAIL), build)
    }

    fn needs_juicer(&self) -> Option<String> {
        beyond_us(self.replacing.pattern()?)
    }
}

/// Removes or replaces links.
///
/// A link starts with a scheme, with `www.`, or with a domain and a slash, and goes on to the next space.
#[derive(Default, Deserialize, Serialize, JsonSchema)]
pub struct CleanLinks {
    #[serde(flatten)]
    replacing: Replacing,
}

impl Config for CleanLinks {
    fn build(self, build: &mut Build) -> Box<dyn Operator> {
        if let Some(pattern) = self.replacing.pattern() {
            return self.replacing.mapper(pattern, build);
        }
        // Group 1 is the whole link too.
        let template = self.replacing.template(&[None, None], build);
        mapper(move |text| Ok(without_links(text, &template)), build)
    }

    fn needs_juicer(&self) -> Option<String> {
        beyond_us(self.replacing.pattern()?)
    }
}

fn without_links<'a>(text: &'a str, template: &Template) -> Cow<'a, str> {
    let (spaced, mut edit, mut from) = ([" ", text].concat(), Edit::new(text), 0);
    while let Some(found) = LINK.find_at(&spaced, from) {
        let (start, end) = (spaced.ceil_char_boundary(found.start() + 1) - 1, found.end() - 1);
        template.fill(edit.cut(start, end), |_| &text[start..end]);
        from = spaced.floor_char_boundary(end);
    }
    edit.finish()
}
