//! `--KEY VALUE` and `--OPERATOR.PARAM VALUE` on the command line.

use serde_json::Value as Json;
use tamis_core::params::Params;
use tamis_core::{Error, Family, Result, did_you_mean};

use super::document::{Document, KeyPath, Place};
use super::keys;

/// A list or a map is YAML. Anything else stays text, which a parameter reads as the type that it takes.
fn value(option: &str, text: &str, is_nested: bool) -> Result<Json> {
    let as_yaml = Document::parse(&format!("--{option}"), text).map(|document| document.root);
    match text {
        "null" | "None" => Ok(Json::Null),
        _ if is_nested => as_yaml,
        _ if text.starts_with('[') && text.ends_with(']') || text.starts_with('{') && text.ends_with('}') => as_yaml,
        _ => Ok(text.into()),
    }
}

impl Document {
    /// Applies the options that follow the file's name, and returns every mistake in them.
    pub fn apply_overrides(&mut self, arguments: &[String]) -> Vec<Error> {
        let mut errors = Vec::new();
        let mut arguments = arguments.iter().peekable();
        while let Some(argument) = arguments.next() {
            let Some(option) = argument.strip_prefix("--") else {
                let error = Error::usage(format!("a recipe takes no argument `{argument}`"));
                errors.push(error.hint("give options as `--KEY VALUE`, such as `--dataset_path videos`"));
                continue;
            };
            let (option, text) = option.split_once('=').unwrap_or_else(|| {
                (option, arguments.next_if(|next| !next.starts_with("--")).map_or("", String::as_str))
            });
            errors.extend(self.apply(option, text).err());
        }
        errors
    }

    fn apply(&mut self, option: &str, text: &str) -> Result<()> {
        let keys: KeyPath = option.split('.').map(|key| key.replace('-', "_")).collect();
        // The names in these have dots and dashes of their own, and their values are text.
        for map in ["paimon_catalog", "storage_options", "paimon_table.options"] {
            if let Some((_, name)) =
                option.split_at_checked(map.len() + 1).filter(|_| keys.join(".").starts_with(&format!("{map}.")))
            {
                return self.set(map.split('.').chain([name]).map(str::to_owned).collect(), option, text.into());
            }
        }
        let (steps, schema) = (self.root["process"].as_array(), keys::schema());
        let known = schema.parameter(&keys[0]);
        let is_flag = known.as_ref().and_then(|key| key.default()).is_some_and(Json::is_boolean);
        let text = if text.is_empty() && is_flag { "true" } else { text };
        if keys.len() == 1 || known.is_some() {
            return self.set(keys.clone(), option, value(option, text, keys.len() > 1)?);
        }
        let names: Vec<_> = steps.into_iter().flatten().map(|step| keys::step_name(step).to_owned()).collect();
        if !names.contains(&keys[0]) {
            let hint = did_you_mean(&keys[0], names.iter().map(String::as_str));
            return Err(Error::usage(format!("--{option}: the recipe has no step `{}`", keys[0]))
                .hint(hint.as_deref().unwrap_or("an option can only change a step that is in `process`")));
        }
        // Only a native operator says what types its parameters take.
        let is_native = crate::names::entry(&keys[0], Family::Operator).is_some();
        let as_yaml = (!is_native).then(|| value(option, text, true).ok()).flatten();
        let typed = as_yaml.filter(|it| it.is_number() || it.is_boolean());
        let value = typed.map_or_else(|| value(option, text, keys.len() > 2), Ok)?;
        for place in (0..names.len()).filter(|&place| names[place] == keys[0]) {
            self.set([&["process".to_owned(), place.to_string()], &keys[..]].concat(), option, value.clone())?;
        }
        Ok(())
    }

    fn set(&mut self, path: KeyPath, option: &str, value: Json) -> Result<()> {
        let mut node = &mut self.root;
        for (depth, key) in path.iter().enumerate() {
            if node.is_null() || node.as_str() == Some(key) {
                *node = Params::new().into();
            }
            let known = node.get(key).is_some() || node.is_array();
            node = match node {
                Json::Object(map) => Some(map.entry(key).or_insert(Json::Null)),
                Json::Array(items) => key.parse().ok().and_then(|place: usize| items.get_mut(place)),
                _ => None,
            }
            .ok_or_else(|| Error::usage(format!("--{option}: there is no map there that could hold `{key}`")))?;
            if !known || depth + 1 == path.len() {
                self.places.insert(path[..=depth].to_vec(), Place::Option(option.to_owned()));
            }
        }
        *node = value;
        Ok(())
    }
}
