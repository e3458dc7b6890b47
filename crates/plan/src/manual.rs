//! The reference manual, made from the config structs.

use std::fmt::Write;

use tamis_core::params::Schema;
use tamis_core::{Common, Result};

/// A parameter as the manual shows it.
pub struct Line {
    pub name: String,
    pub takes: String,
    pub default: Option<String>,
    pub meaning: String,
}

pub struct Page {
    pub name: &'static str,
    pub description: String,
    pub lines: Vec<Line>,
    /// Parameters that are accepted and change nothing.
    pub without_effect: Vec<String>,
}

impl Page {
    fn new(name: &'static str, schema: &Schema) -> Self {
        let description = schema.description().split("\n\n").map(|paragraph| paragraph.replace('\n', " "));
        let description = description.collect::<Vec<_>>().join("\n\n");
        let mut page = Self { name, description, lines: Vec::new(), without_effect: Vec::new() };
        for parameter in schema.parameters() {
            let (name, meaning) = (parameter.name.to_owned(), parameter.description());
            if meaning.is_empty() {
                page.without_effect.push(name);
                continue;
            }
            let default = parameter.default().map(|it| it.as_str().map_or_else(|| it.to_string(), str::to_owned));
            let default = default.filter(|it| !it.is_empty() && it != "[]");
            page.lines.push(Line { name, takes: parameter.takes(), default, meaning });
        }
        page
    }

    /// The description's first sentence.
    pub fn summary(&self) -> &str {
        self.description.split_inclusive(". ").next().and_then(|it| it.lines().next()).unwrap_or_default().trim_end()
    }

    pub fn common() -> Self {
        Self::new("Every operator", &Schema::of::<Common>())
    }

    /// An operator's page, or with `recipe` that of a recipe's own keys.
    pub fn named(name: &str) -> Result<Self> {
        match name {
            "recipe" => Ok(Self::new("recipe", &crate::recipe::schema())),
            _ => tamis_ops::registry().find(name).map(|entry| Self::new(entry.name, &(entry.schema)())),
        }
    }

    pub fn operators() -> Vec<Self> {
        tamis_ops::registry().entries().map(|entry| Self::new(entry.name, &(entry.schema)())).collect()
    }
}

pub fn markdown() -> Result<String> {
    let mut text = String::from("# Reference\n\nMade by `tamis ops --markdown`. `tamis ops NAME` shows one entry.\n");
    for page in [Page::named("recipe")?, Page::common()].into_iter().chain(Page::operators()) {
        let _ = write!(
            text,
            "\n## {}\n\n{}\n\n| Option | Takes | Default | Meaning |\n|---|---|---|---|\n",
            page.name, page.description
        );
        for Line { name, takes, default, meaning } in &page.lines {
            let default = default.as_ref().map(|it| format!("`{}`", it.replace('|', "\\|"))).unwrap_or_default();
            let _ = writeln!(text, "| `{name}` | {takes} | {default} | {meaning} |");
        }
        if !page.without_effect.is_empty() {
            let _ = writeln!(text, "\nAccepted, without effect: `{}`.", page.without_effect.join("`, `"));
        }
    }
    Ok(text)
}
