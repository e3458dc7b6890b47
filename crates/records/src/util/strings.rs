//! Filling, splitting and converting text.

use std::borrow::Cow;

use tamis_core::{Build, Error, Flow, Interpreter, Object, Pairs, Processor, Registry, Rest, Result, Settings, Str};
use tamis_core::{Keywords, Map, Traits, Utility, Value, parameters};

use super::dates::{DATE, seconds_to};
use super::text_of;
use crate::map::Mapping;

const SENTENCE_ENDS: [char; 5] = ['。', '？', '！', '；', '\n'];

pub fn register(registry: &mut Registry) {
    registry.utility::<Fill>("util.strings.format");
    registry.utility::<Converter>("util.strings.f");
    registry.utility::<Split>("util.split.simple");
    registry.utility::<SplitTags>("util.parser.tag_split");
    registry.processor::<Format>("Format").also(&["FormatFields", "mapper.Format"]);
}

parameters! {
    /// Takes a field for a template, and fills it with constants as Python's `str.format` does.
    struct Format {
        /// The field with the template; by default the whole record.
        key: Option<Str>,
        /// The constants, as `name=value`. At least one.
        kwargs: Pairs,
    }

    /// Fills a template as Python's `str.format` does.
    struct Fill {
        /// The template.
        val: Value,
        args: Rest<Value>,
        /// What fills it, as `name=value`.
        kwargs: Pairs,
    }

    /// Gives a function that converts text.
    struct Converter {
        /// 'lower', 'upper', 'strip', 'int', 'float', or 'toDate', which is `util.dates.date2ts`.
        method: Str,
    }

    /// Splits Chinese text into a list of parts, after `。？！；` or a line feed.
    struct Split {
        /// The text.
        content: Value,
        /// A part ends at the first such mark that makes it at least this long.
        max_length: usize = 100,
        kwargs: Pairs,
    }

    /// Splits a model's answer such as `tags: a; b` into a list of tags, at `;`, `；` and `。`.
    struct SplitTags {
        /// The text. What comes before a colon is left out.
        text: Value,
    }
}

fn fill(template: &Value, values: &Keywords, python: Option<&dyn Interpreter>) -> Result<Value> {
    if let Some(text) = tamis_expr::format(&text_of(template)?, &[], values)? {
        return Ok(text);
    }
    let python = python.ok_or_else(|| {
        Error::row(format!("the template {} needs Python", template.brief())).hint("use the operator Format")
    })?;
    let values = values.iter().cloned().collect::<Map>().into();
    python.evaluate("template.format(**values)", &[("template".into(), template.clone()), ("values".into(), values)])
}

impl Processor for Format {
    fn build(self, build: &mut Build) -> Result<Flow> {
        let (values, python) = (self.kwargs.0, build.host.python.clone());
        if values.is_empty() {
            return Err(Error::usage("there is nothing to fill in").hint("write Format('field', name='value')"));
        }
        Mapping::of(self.key, None).step(build, Traits::default(), move |it| fill(&it[0], &values, python.as_deref()))
    }
}

impl Utility for Fill {
    fn call(self, _: &Settings) -> Result<Value> {
        fill(&self.val, &self.kwargs.0, None)
    }
}

#[derive(Debug)]
struct ToDate;

impl Object for ToDate {
    fn type_name(&self) -> Cow<'static, str> {
        "function".into()
    }

    fn is_callable(&self) -> bool {
        true
    }

    fn call(&self, arguments: &mut [Value], keywords: &[(Str, Value)]) -> Result<Value> {
        match (arguments, keywords) {
            ([date], []) => seconds_to(date, DATE).map(Value::Int),
            _ => Err(Error::usage("'toDate' takes one argument").hint("use util.dates.date2ts for more")),
        }
    }
}

impl Utility for Converter {
    fn call(self, _: &Settings) -> Result<Value> {
        let method = &*self.method;
        let function = match method {
            "lower" | "upper" | "strip" => tamis_expr::builtin(&format!("str.{method}"), None),
            "int" | "float" => tamis_expr::builtin(method, None),
            "toDate" => Some(Value::object(ToDate)),
            _ => None,
        };
        function.ok_or_else(|| {
            Error::usage(format!("there is no method '{method}'")).hint("use lower, upper, strip, int, float or toDate")
        })
    }
}

impl Utility for Split {
    fn call(self, _: &Settings) -> Result<Value> {
        let shortest = self.max_length.checked_sub(1).ok_or_else(|| Error::usage("`max_length` must be at least 1"))?;
        let text = text_of(&self.content)?;
        let (mut rest, mut parts) = (&*text, Vec::new());
        while !rest.is_empty() {
            let mark = rest.char_indices().skip(shortest).find(|(_, letter)| SENTENCE_ENDS.contains(letter));
            let (part, after) = rest.split_at(mark.map_or(rest.len(), |(place, mark)| place + mark.len_utf8()));
            parts.push(Value::from(part));
            rest = after;
        }
        Ok(parts.into())
    }
}

impl Utility for SplitTags {
    fn call(self, _: &Settings) -> Result<Value> {
        if !self.text.is_truthy() {
            return Ok(Vec::new().into());
        }
        let text = text_of(&self.text)?;
        let tags = [':', '：'].iter().fold(&*text, |text, &colon| text.split_once(colon).map_or(text, |(_, it)| it));
        let parts: Vec<_> = tags.split([';', '；', '。']).collect();
        // Marks in a row count as one, but one at either end leaves an empty tag.
        let counts = |&(place, part): &(usize, &&str)| !part.is_empty() || place == 0 || place + 1 == parts.len();
        Ok(parts.iter().enumerate().filter(counts).map(|(_, part)| tamis_expr::strip(part)).collect())
    }
}
