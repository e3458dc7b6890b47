//! The reference manual, made from the config structs.

use std::fmt::Write;

use serde_json::{Value as Json, json};
use tamis_core::params::{Parameter, Schema};
use tamis_core::{Common, Entry, Family, Maker, Result};

use crate::REGISTRY;

const FAMILIES: [(Family, &str); 3] =
    [(Family::Operator, "Operators"), (Family::Loader, "Loaders"), (Family::Function, "Functions")];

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
    /// Whether it also takes the options of [`Page::common`].
    pub takes_common: bool,
}

impl Page {
    fn new(name: &'static str, schema: &Schema) -> Self {
        let description = schema.description().split("\n\n").map(|paragraph| paragraph.replace('\n', " "));
        let description = description.collect::<Vec<_>>().join("\n\n");
        let mut page = Self { name, description, lines: Vec::new(), without_effect: Vec::new(), takes_common: false };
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
        let text = self.description.lines().next().unwrap_or_default();
        let is_outside_code = |end: &usize| text[..*end].matches('`').count().is_multiple_of(2);
        text.match_indices(". ").map(|(at, _)| at + 1).find(is_outside_code).map_or(text, |end| &text[..end])
    }

    fn of(entry: &Entry) -> Self {
        let mut page = Self::new(entry.name, &(entry.schema)());
        page.takes_common = matches!(entry.maker, Maker::Config(_));
        let aliases: Vec<_> =
            entry.aliases.iter().filter(|alias| !alias.ends_with(&format!(".{}", entry.name))).collect();
        if !aliases.is_empty() {
            page.description +=
                &format!("\n\nAlso named `{}`.", aliases.into_iter().copied().collect::<Vec<_>>().join("`, `"));
        }
        page
    }

    pub fn common() -> Self {
        Self::new("Every operator in Data-Juicer's form", &Schema::of::<Common>())
    }

    /// The pages of an operator, a loader or a function; or with `recipe` or `flow`, that of such a file's own keys.
    pub fn named(name: &str) -> Result<Vec<Self>> {
        match name {
            "recipe" => return Ok(vec![Self::new("recipe", &crate::recipe::keys::schema())]),
            "flow" => return Ok(vec![Self::new("flow", &Schema::of::<crate::flow::FlowKeys>())]),
            _ => {}
        }
        let pages: Vec<_> =
            FAMILIES.iter().filter_map(|(family, _)| REGISTRY.get(*family, name)).map(Self::of).collect();
        if pages.is_empty() { Err(crate::names::unknown(name, Family::Operator)) } else { Ok(pages) }
    }

    /// Every page, under the heading of its family.
    pub fn all() -> [(&'static str, Vec<Self>); 3] {
        FAMILIES.map(|(family, heading)| (heading, REGISTRY.entries(family).map(Self::of).collect()))
    }
}

/// Every entry, and the options of a pipeline, for making Python's signatures.
pub fn catalog() -> Json {
    let entry = |family: Family, entry: &Entry| {
        let (page, own) = (Page::of(entry), (entry.schema)());
        let common = page.takes_common.then(Schema::of::<Common>);
        let others = common.iter().flat_map(Schema::parameters).filter(|it| own.parameter(it.name).is_none());
        json!({
            "name": entry.name,
            "aliases": entry.aliases,
            "family": format!("{family:?}").to_lowercase(),
            "by_name": page.takes_common,
            "summary": page.summary(),
            "description": page.description,
            "parameters": own.parameters().chain(others).map(parameter).collect::<Json>(),
        })
    };
    let entries = FAMILIES.iter().flat_map(|&(family, _)| REGISTRY.entries(family).map(move |it| entry(family, it)));
    json!({"entries": entries.collect::<Json>(), "keys": recipe_keys()})
}

/// The catalog's `keys`, which take far less time to list than its entries.
pub fn recipe_keys() -> Json {
    crate::recipe::keys::schema().parameters().map(parameter).collect()
}

fn parameter(it: Parameter) -> Json {
    let (takes, default, meaning) = (it.takes(), it.default(), it.description());
    json!({"name": it.name, "takes": takes, "default": default, "meaning": meaning, "required": it.is_required()})
}

pub fn markdown() -> Result<String> {
    let mut text = String::from("# Reference\n\nMade by `tamis ops --markdown`. `tamis ops NAME` shows one entry.\n");
    let files = Page::named("recipe")?.into_iter().chain(Page::named("flow")?).chain([Page::common()]).collect();
    for (heading, pages) in [("Files", files)].into_iter().chain(Page::all()) {
        let _ = writeln!(text, "\n## {heading}");
        pages.iter().for_each(|page| add_page(&mut text, page));
    }
    Ok(text)
}

fn add_page(text: &mut String, page: &Page) {
    let _ = writeln!(text, "\n### {}\n\n{}", page.name, page.description);
    if !page.lines.is_empty() {
        *text += "\n| Option | Takes | Default | Meaning |\n|---|---|---|---|\n";
    }
    for Line { name, takes, default, meaning } in &page.lines {
        let default = default.as_ref().map(|it| format!("`{it}`")).unwrap_or_default();
        let _ = writeln!(
            text,
            "| `{name}` | {takes} | {} | {} |",
            default.replace('|', "\\|"),
            meaning.replace('|', "\\|")
        );
    }
    if !page.without_effect.is_empty() {
        let _ = writeln!(text, "\nAccepted, without effect: `{}`.", page.without_effect.join("`, `"));
    }
}
