//! JSON inside a field.

use tamis_core::arguments::Parameters;
use tamis_core::{Arguments, Build, Error, Flow, Keywords, Pairs, Processor, Registry, Result, Settings, Str, Traits};
use tamis_core::{Type, Utility, Value, parameters};
use tamis_json::{NonFinite, Style};

use super::text_of;
use crate::map::Mapping;

const MOST_INDENT: i64 = 100;

pub fn register(registry: &mut Registry) {
    registry.utility::<Parse>("util.jsons.from_json");
    registry.utility::<Serialise>("util.jsons.to_json");
    crate::processors!(registry, ["mapper"]: FromJson, ToJson);
}

parameters! {
    /// Reads JSON text.
    struct Parse {
        /// The text, or its bytes.
        val: Value,
    }

    /// Writes a value as JSON text, with all but ASCII escaped.
    struct Serialise {
        /// The value.
        val: Value,
        /// `ensure_ascii`, `indent`, `sort_keys`, `separators` and `allow_nan`, as in Python's `json.dumps`.
        kwargs: Pairs,
    }

    /// Replaces JSON text with its value. Where it is not JSON, the row is listed as failed and the field is null.
    struct FromJson {
        /// The field with the text; by default the whole record.
        key: Option<Str>,
        /// The field that takes the value; by default `key`.
        target_key: Option<Str>,
    }

    /// Replaces a value with its JSON text.
    struct ToJson {
        /// The field with the value; by default the whole record.
        key: Option<Str>,
        /// Escapes all but ASCII.
        ensure_ascii: bool = false,
        /// `indent`, `sort_keys`, `separators` and `allow_nan`, as in Python's `json.dumps`; and `target_key`, the
        /// field that takes the text.
        kwargs: Pairs,
    }

    struct Options {
        ensure_ascii: bool = true,
        indent: Option<Value>,
        sort_keys: bool = false,
        separators: Option<Vec<String>>,
        allow_nan: bool = true,
    }
}

fn style(keywords: Keywords) -> Result<Style> {
    let Options { ensure_ascii, indent, sort_keys, separators, allow_nan } =
        Options::bind(Arguments { keywords, ..Arguments::default() })?;
    let non_finite = if allow_nan { NonFinite::Named } else { NonFinite::Refused };
    let style = Style { ensure_ascii, sort_keys, non_finite, ..Style::PYTHON };
    let style = match indent {
        None => style,
        Some(Value::Int(spaces @ ..=MOST_INDENT)) => style.indented(" ".repeat(spaces.max(0) as usize)),
        Some(Value::Str(text)) => style.indented(String::from(text)),
        Some(_) => return Err(Error::usage(format!("`indent` takes text, or up to {MOST_INDENT} spaces"))),
    };
    match separators.map(<[String; 2]>::try_from) {
        None => Ok(style),
        Some(Ok([item, key])) => Ok(Style { item_separator: item.into(), key_separator: key.into(), ..style }),
        Some(Err(_)) => Err(Error::usage("`separators` takes two texts").hint("write separators=(',', ':')")),
    }
}

fn parse(value: &Value) -> Result<Value> {
    match value.type_of() {
        Type::Bytes if let Value::Bytes(bytes) = &*value.parsed() => tamis_json::parse(bytes),
        _ => tamis_json::parse(text_of(value)?.as_bytes()),
    }
}

fn holds_bytes(value: &Value) -> bool {
    match value.type_of() {
        _ if tamis_json::raw(value).is_some() => false,
        Type::List | Type::Tuple => value.parsed().items().iter().any(holds_bytes),
        Type::Map => value.parsed().as_map().is_some_and(|fields| fields.values().any(holds_bytes)),
        other => other == Type::Bytes,
    }
}

fn serialise(value: &Value, style: &Style) -> Result<Value> {
    let text = tamis_json::to_string(value, style)?;
    // They were written as empty text, which would lose them unnoticed.
    if holds_bytes(value) {
        return Err(Error::row("JSON has no form for bytes").hint("decode them first"));
    }
    Ok(text.into())
}

impl Utility for Parse {
    fn call(self, _: &Settings) -> Result<Value> {
        parse(&self.val)
    }
}

impl Utility for Serialise {
    fn call(self, _: &Settings) -> Result<Value> {
        serialise(&self.val, &style(self.kwargs.0)?)
    }
}

impl Processor for FromJson {
    fn build(self, build: &mut Build) -> Result<Flow> {
        Mapping::of(self.key, self.target_key).step(build, Traits::default(), |input| parse(&input[0]))
    }
}

impl Processor for ToJson {
    fn build(self, build: &mut Build) -> Result<Flow> {
        let mut options = self.kwargs.0;
        let target = options.extract_if(.., |(name, _)| name == "target_key").last();
        options.push(("ensure_ascii".into(), self.ensure_ascii.into()));
        let (style, target) = (style(options)?, target.and_then(|(_, key)| key.as_str().map(Str::from)));
        Mapping::of(self.key, target).step(build, Traits::default(), move |input| serialise(&input[0], &style))
    }
}
