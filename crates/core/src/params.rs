//! Reads a map of parameters into a config struct, whose JSON Schema supplies the names, types and manual.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::{Error, Value, did_you_mean};

pub type Params = serde_json::Map<String, Json>;

/// A value as a parameter. An infinity becomes the largest number, and what JSON has no form for its text.
pub fn plain(value: &Value) -> Json {
    match &*value.parsed() {
        Value::Null => Json::Null,
        Value::Bool(flag) => (*flag).into(),
        Value::Int(number) => (*number).into(),
        Value::BigInt(number) => number.to_string().parse().map_or(Json::Null, Json::Number),
        Value::Float(number) if !number.is_nan() => number.clamp(f64::MIN, f64::MAX).into(),
        Value::List(items) | Value::Tuple(items) => items.iter().map(plain).collect(),
        Value::Set(members) => members.keys().map(plain).collect(),
        Value::Map(map) => map.iter().map(|(key, value)| (key.to_string(), plain(value))).collect(),
        Value::Object(object) if let Some(Ok(contents)) = object.contents() => plain(&contents),
        other => other.to_string().into(),
    }
}

/// A mistake in a recipe, and the key where it stands.
#[derive(Debug)]
pub struct Mistake {
    pub key: Option<String>,
    pub error: Error,
}

impl Mistake {
    pub fn new(key: &str, error: Error) -> Self {
        Self { key: Some(key.to_owned()), error }
    }
}

/// The type of a parameter that is accepted because it cannot change the result.
pub type NoEffect = Option<Json>;

pub struct Schema(pub(crate) Json);

pub struct Parameter<'a> {
    pub name: &'a str,
    schema: &'a Json,
}

impl Schema {
    pub fn of<T: JsonSchema>() -> Self {
        let settings = SchemaSettings::default().with(|settings| settings.inline_subschemas = true);
        Self(settings.into_generator().into_root_schema_for::<T>().to_value())
    }

    pub fn description(&self) -> &str {
        self.0["description"].as_str().unwrap_or_default()
    }

    pub fn parameters(&self) -> impl Iterator<Item = Parameter<'_>> {
        self.0["properties"].as_object().into_iter().flatten().map(|(name, schema)| Parameter { name, schema })
    }

    pub fn parameter(&self, name: &str) -> Option<Parameter<'_>> {
        self.parameters().find(|parameter| parameter.name == name)
    }
}

impl Parameter<'_> {
    /// Empty for a parameter without effect.
    pub fn description(&self) -> String {
        self.schema["description"].as_str().unwrap_or_default().replace('\n', " ")
    }

    pub fn default(&self) -> Option<&Json> {
        self.schema.get("default").filter(|default| !default.is_null())
    }

    pub fn is_required(&self) -> bool {
        self.schema["needed"] == true
    }

    /// The values that it takes, in words.
    pub fn takes(&self) -> String {
        if let Some(takes) = self.schema["takes"].as_str() {
            return takes.to_owned();
        }
        let (mut kinds, mut choices) = (Vec::new(), Vec::new());
        survey(self.schema, &mut kinds, &mut choices);
        kinds.extend(choices.iter().map(|choice| format!("`{choice}`")));
        kinds.dedup();
        match kinds.split_last() {
            Some((last, [])) => last.clone(),
            Some((last, rest)) => format!("{} or {last}", rest.join(", ")),
            None => "anything".to_owned(),
        }
    }

    fn refusal(&self, value: &Json, cause: &serde_json::Error) -> Error {
        let mut choices = Vec::new();
        survey(self.schema, &mut Vec::new(), &mut choices);
        if value.is_object() && self.takes().contains("a map") {
            return Error::usage(format!("`{}`: {cause}", self.name));
        }
        if value.as_i64().is_some_and(i64::is_negative) && self.schema["minimum"] == 0 {
            return Error::usage(format!("`{}` cannot be negative", self.name));
        }
        let error = Error::usage(format!("`{}` takes {}, not {value}", self.name, self.takes()));
        let hint = value.as_str().and_then(|typed| did_you_mean(typed, choices));
        match hint.or_else(|| self.default().map(|default| format!("its default is {default}"))) {
            Some(hint) => error.hint(hint),
            None => error,
        }
    }
}

/// Collects the kinds of value and the named choices that a schema allows.
fn survey<'a>(schema: &'a Json, kinds: &mut Vec<String>, choices: &mut Vec<&'a str>) {
    let list = |key: &str| schema[key].as_array().into_iter().flatten();
    list("anyOf").chain(list("oneOf")).for_each(|option| survey(option, kinds, choices));
    let before = choices.len();
    choices.extend(list("enum").chain(schema.get("const")).filter_map(Json::as_str));
    if choices.len() > before {
        return;
    }
    for name in list("type").chain(schema.get("type")).filter_map(Json::as_str) {
        kinds.push(match name {
            "integer" => "a whole number".to_owned(),
            "number" => "a number".to_owned(),
            "string" => "text".to_owned(),
            "boolean" => "true or false".to_owned(),
            "array" => schema["maxItems"].as_u64().map_or("a list".to_owned(), |n| format!("a list of {n}")),
            "object" => "a map".to_owned(),
            _ => continue,
        });
    }
}

/// Other things that a scalar may mean: `yes` is true, `"0.5"` and `15.0` are numbers, and `2024` may be a name.
fn other_readings(value: &Json) -> Vec<Json> {
    match value {
        Json::String(text) => match text.to_lowercase().as_str() {
            "yes" | "on" | "true" => vec![true.into()],
            "no" | "off" | "false" => vec![false.into()],
            number => number.replace('_', "").parse().map(Json::Number).into_iter().collect(),
        },
        Json::Number(number) => {
            let whole = number.as_f64().filter(|number| number.fract() == 0.0).map(|number| Json::from(number as i64));
            whole.into_iter().chain([number.to_string().into()]).collect()
        }
        Json::Bool(flag) => vec![flag.to_string().into()],
        _ => Vec::new(),
    }
}

/// Reads the keys that `T` knows. Each wrong value is added to `mistakes` and replaced by its default, so that the
/// remaining checks can still run. Every field of `T` must have a default; null means unset.
pub fn read<T: DeserializeOwned + JsonSchema + Default>(params: &Params, mistakes: &mut Vec<Mistake>) -> T {
    let schema = Schema::of::<T>();
    let mut good = Params::new();
    for (key, value) in params.iter().filter(|(_, value)| !value.is_null()) {
        let Some(parameter) = schema.parameter(key) else { continue };
        let alone = |value: &Json| T::deserialize(&Json::Object(Params::from_iter([(key.clone(), value.clone())])));
        let reading = alone(value).map(|_| value.clone());
        match reading.or_else(|cause| other_readings(value).into_iter().find(|it| alone(it).is_ok()).ok_or(cause)) {
            Ok(value) => drop(good.insert(key.clone(), value)),
            Err(cause) => mistakes.push(Mistake::new(key, parameter.refusal(value, &cause))),
        }
    }
    T::deserialize(&Json::Object(good)).unwrap_or_else(|cause| {
        mistakes.push(Mistake { key: None, error: Error::usage(cause) });
        T::default()
    })
}

/// A mistake for each key that none of `schemas` knows. `owner` names what was given them.
pub fn unknown_keys(params: &Params, schemas: &[&Schema], owner: &str, fallback_hint: &str) -> Vec<Mistake> {
    let known: Vec<_> = schemas.iter().flat_map(|schema| schema.parameters()).map(|known| known.name).collect();
    let unknown = params.keys().filter(|key| !known.contains(&key.as_str()));
    unknown
        .map(|key| {
            let hint = did_you_mean(key, known.iter().copied()).unwrap_or_else(|| fallback_hint.to_owned());
            Mistake::new(key, Error::usage(format!("{owner} has no option `{key}`")).hint(hint))
        })
        .collect()
}

/// One value or a list of them.
#[derive(Clone, Deserialize, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum OneOrMany<T> {
    One(T),
    Many(Vec<T>),
}

impl<T> Default for OneOrMany<T> {
    fn default() -> Self {
        Self::Many(Vec::new())
    }
}

impl<T> OneOrMany<T> {
    pub fn into_vec(self) -> Vec<T> {
        match self {
            Self::One(one) => vec![one],
            Self::Many(many) => many,
        }
    }
}
