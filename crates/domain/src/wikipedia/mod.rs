//! Wikipedia's dumps, and its markup.

mod dump;
mod markup;

use tamis_core::{Build, Error, Flow, Processor, Registry, Result, Settings, Str, Utility, Value, parameters};

use crate::step::editing;

pub fn register(registry: &mut Registry) {
    registry.loader::<dump::Pages>("WikipediaDump").also(&["wikipedia.WikipediaDump"]);
    registry.loader::<dump::Abstracts>("WikipediaAbstracts").also(&["wikipedia.WikipediaAbstracts"]);
    registry.loader::<dump::Changes>("WikidataXmlIncr").also(&["wikidata.WikidataXmlIncr"]);
    registry.processor::<Abstract>("wikipedia.Abstract");
    registry.processor::<ToHtml>("wikipedia.ToHTML");
    registry.utility::<HtmlOf>("gestata.wikipedia.to_html");
    registry.utility::<AbstractOf>("gestata.wikipedia.get_abstract");
}

parameters! {
    /// Adds what precedes the first blank line of a text, if it has one.
    struct Abstract {
        /// The field for the abstract.
        target_key: Str = "abstract",
        /// The field with the text.
        source_key: Str = "text",
    }

    /// Adds wiki markup as HTML. Templates, references and pictures are left out, and so is any script or attribute.
    struct ToHtml {
        /// The field for the HTML.
        target_key: Str = "html",
        /// The field with the markup.
        source_key: Str = "content",
    }

    /// Wiki markup as HTML, as `wikipedia.ToHTML` has it.
    struct HtmlOf {
        /// The markup.
        markup: Value,
    }

    /// What precedes the first blank line of a text, or all of it.
    struct AbstractOf {
        /// The text.
        text: Value,
    }
}

fn first_paragraph(text: &str) -> Option<Value> {
    text.split_once("\n\n").map(|(first, _)| first.into()).filter(Value::is_truthy)
}

fn deriving(source: Str, target: Str, derive: fn(&str) -> Result<Option<Value>>, build: &mut Build) -> Result<Flow> {
    editing(build, &Value::Null, move |page| {
        let derived = page.get(&source).and_then(Value::as_text).map_or(Ok(None), |text| derive(&text))?;
        page.extend(derived.map(|value| (&target, value)));
        Ok(())
    })
}

impl Processor for Abstract {
    fn build(self, build: &mut Build) -> Result<Flow> {
        deriving(self.source_key, self.target_key, |text| Ok(first_paragraph(text)), build)
    }
}

impl Processor for ToHtml {
    fn build(self, build: &mut Build) -> Result<Flow> {
        deriving(self.source_key, self.target_key, |text| Ok(Some(markup::render(text, true)?.into())), build)
    }
}

impl Utility for HtmlOf {
    fn call(self, _: &Settings) -> Result<Value> {
        markup::render(&self.markup.as_text().ok_or_else(|| Error::row("the markup is not text"))?, true)
            .map(Value::from)
    }
}

impl Utility for AbstractOf {
    fn call(self, _: &Settings) -> Result<Value> {
        let text = self.text.as_text().filter(|text| !text.is_empty());
        Ok(text.map(|text| first_paragraph(&text).unwrap_or_else(|| text.into())).into())
    }
}
