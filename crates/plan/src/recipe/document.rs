//! A YAML file as JSON values, with the place that each key came from.

use std::collections::HashMap;

use saphyr::{LoadableYamlNode, MarkedYaml, Scalar, YamlData};
use serde_json::Value as Json;
use tamis_core::params::Params;
use tamis_core::{Error, Result};

const MAX_DEPTH: usize = 64;

/// The keys and list positions that lead to a value.
pub type KeyPath = Vec<String>;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Place {
    Line(usize),
    /// An option on the command line.
    Option(String),
}

pub struct Document {
    name: String,
    pub(crate) root: Json,
    pub(crate) places: HashMap<KeyPath, Place>,
}

impl Document {
    pub fn parse(name: &str, text: &str) -> Result<Self> {
        let documents = MarkedYaml::load_from_str(text).map_err(|cause| {
            let mut nearby = text.lines().take(cause.marker().line()).skip(cause.marker().line().saturating_sub(2));
            let hint = if cause.info().contains("duplicate") {
                "remove one of them"
            } else if nearby.any(|line| line.contains(['\u{a0}', '\u{3000}', '：'])) {
                "replace the no-break or full-width space or colon on this line or the one before with a plain one"
            } else {
                "indent with spaces, and quote text that has `: ` or starts with a sign such as `*` or `%`"
            };
            Error::usage(format!("{name}:{}: not valid YAML: {}", cause.marker().line(), cause.info())).hint(hint)
        })?;
        let mut document = Self { name: name.to_owned(), root: Json::Null, places: HashMap::new() };
        for node in &documents {
            match document.convert(node, &mut Vec::new())? {
                Json::Null => {}
                root if document.root.is_null() => document.root = root,
                _ => {
                    return Err(document
                        .fault(node, "a second YAML document starts here")
                        .hint("remove its `---` line"));
                }
            }
        }
        Ok(document)
    }

    fn fault(&self, node: &MarkedYaml, message: &str) -> Error {
        Error::usage(format!("{}:{}: {message}", self.name, node.span.start.line()))
    }

    fn convert(&mut self, node: &MarkedYaml, path: &mut KeyPath) -> Result<Json> {
        if path.len() > MAX_DEPTH {
            return Err(self.fault(node, &format!("nested more than {MAX_DEPTH} levels deep")));
        }
        Ok(match &node.data {
            YamlData::Value(Scalar::Null) => Json::Null,
            YamlData::Value(Scalar::Boolean(flag)) => (*flag).into(),
            YamlData::Value(Scalar::Integer(number)) => (*number).into(),
            YamlData::Value(Scalar::FloatingPoint(number)) if !number.is_nan() => {
                number.0.clamp(f64::MIN, f64::MAX).into()
            }
            YamlData::Value(Scalar::String(text)) => text.as_ref().into(),
            YamlData::Sequence(items) => {
                let items =
                    items.iter().enumerate().map(|(place, item)| self.child(place.to_string(), item, item, path));
                items.collect::<Result<_>>()?
            }
            YamlData::Mapping(entries) => {
                let mut map = Params::new();
                for (key, value) in entries {
                    let name = match &key.data {
                        YamlData::Value(Scalar::String(name)) => name.to_string(),
                        _ => return Err(self.fault(key, "a key must be a name").hint("put it in quotes")),
                    };
                    match (self.child(name.clone(), key, value, path)?, name.as_str()) {
                        (Json::Object(merged), "<<") => merge(&mut map, [Json::Object(merged)]),
                        (Json::Array(merged), "<<") => merge(&mut map, merged),
                        (value, _) => drop(map.insert(name, value)),
                    }
                }
                map.into()
            }
            _ => {
                return Err(self
                    .fault(node, "this value is not supported")
                    .hint("write plain text, numbers, lists and maps"));
            }
        })
    }

    fn child(&mut self, name: String, start: &MarkedYaml, value: &MarkedYaml, path: &mut KeyPath) -> Result<Json> {
        path.push(name);
        self.places.insert(path.clone(), Place::Line(start.span.start.line()));
        let value = self.convert(value, path);
        path.pop();
        value
    }

    /// Where `path` stands, or else the nearest thing around it.
    pub(crate) fn place(&self, path: &[String]) -> Option<&Place> {
        (1..=path.len()).rev().find_map(|length| self.places.get(&path[..length]))
    }

    pub(crate) fn locate(&self, place: Option<&Place>, error: Error) -> Error {
        error.at(match place {
            Some(Place::Line(line)) => format!("{}:{line}", self.name),
            Some(Place::Option(option)) => format!("--{option}"),
            None => self.name.clone(),
        })
    }
}

/// YAML's `<<`: adds the keys that `map` lacks.
fn merge(map: &mut Params, others: impl IntoIterator<Item = Json>) {
    for other in others {
        for (key, value) in other.as_object().into_iter().flatten() {
            map.entry(key).or_insert_with(|| value.clone());
        }
    }
}
