//! A flow's arguments and options on the command line.

use std::cell::Cell;

use tamis_core::params::Schema;
use tamis_core::{Error, Result, Value, did_you_mean};

use super::FlowKeys;
use super::file::FlowFile;
use crate::assemble::Override;

#[derive(Default)]
pub struct Command {
    pub arguments: Vec<String>,
    /// The records that `--input` gives in place of the loader's.
    pub input: Option<Value>,
    pub overrides: Vec<Override>,
}

/// Whether the options alone make a flow.
pub fn is_given_by(arguments: &[String]) -> bool {
    arguments.iter().any(|it| matches!(it.split('=').next(), Some("--loader" | "--processor" | "--input" | "-i")))
}

/// The value as the file would hold it, or else the text itself.
fn as_yaml(text: &str) -> Value {
    let value = tamis_io::yaml::parse(text).map(|document| document.value);
    value
        .ok()
        .filter(|value| !text.is_empty() && value.as_map().is_none_or(|_| text.starts_with('{')))
        .unwrap_or(text.into())
}

/// Replaces a const or a node that the file has. Text stays text.
fn replace(file: &mut FlowFile, path: &[&str], text: &str, option: &str) -> Result<()> {
    let (keys, (name, above)) = (Value::from(file.keys.clone()), path.split_last().expect("a section and a name"));
    let Some(old) = keys.at(path) else {
        let siblings = keys.at(above);
        let known = siblings.iter().filter_map(|it| it.as_map()).flat_map(|it| it.keys()).filter_map(Value::as_str);
        let hint = did_you_mean(name, known).unwrap_or_else(|| "only one that is in the file can be replaced".into());
        return Err(Error::usage(format!("{option}: the flow has no `{name}` there")).hint(hint));
    };
    file.set(path, if old.as_str().is_some() { text.into() } else { as_yaml(text) }, option);
    Ok(())
}

fn records(text: &str, is_json: bool) -> Result<Value> {
    let value = if is_json { tamis_json::parse(text.as_bytes())?.resolved().into_owned() } else { text.into() };
    Ok(match value {
        Value::Str(text) => text.split('\n').collect(),
        Value::List(_) => value,
        single => vec![single].into(),
    })
}

impl Command {
    /// Options that set a key of the flow are applied to `file`.
    pub fn parse(words: &[String], file: &mut FlowFile, errors: &mut Vec<Error>) -> Self {
        let (mut command, schema, mut words) = (Self::default(), Schema::of::<FlowKeys>(), words.iter());
        let (mut input, mut is_json) = (None, false);
        while let Some(word) = words.next() {
            let option = match word.as_str() {
                "--" => {
                    command.arguments.extend(words.by_ref().cloned());
                    break;
                }
                "--json" => {
                    is_json = true;
                    continue;
                }
                "--restart" | "--retry_failed" | "--retry-failed" => {
                    file.set(&[&word[2..].replace('-', "_")], true.into(), word);
                    continue;
                }
                "-i" => "--input",
                option if option.starts_with("--") => option,
                _ => {
                    command.arguments.push(word.clone());
                    continue;
                }
            };
            let given = option.split_once('=').or_else(|| Some((option, words.next()?.as_str())));
            let Some((option, text)) = given else {
                errors.push(Error::usage(format!("{option} needs a value")));
                break;
            };
            let (key, path) = (option[2..].replace('-', "_"), option[2..].split('.').collect::<Vec<_>>());
            match (&path[..], option[2..].rsplit_once('.')) {
                (["input"], _) => input = Some(text),
                ([map @ ("paimon_catalog" | "storage_options"), name @ ..], Some(_)) => {
                    file.set(&[map, &name.join(".")], text.into(), option);
                }
                (["paimon_catalog" | "storage_options"], _) => file.set(&path, as_yaml(text), option),
                (["consts", _, ..] | ["nodes", _], _) => errors.extend(replace(file, &path, text, option).err()),
                (_, Some((node, parameter))) => command.overrides.push(Override {
                    node: node.to_owned(),
                    parameter: parameter.to_owned(),
                    value: as_yaml(text),
                    is_used: Cell::new(false),
                }),
                // As in SmartETL, it leaves the file's limit in force.
                (["limit"], _) if text == "0" => {}
                _ if schema.parameter(&key).is_some() => file.set(&[&key], text.into(), option),
                _ => {
                    let known = schema.parameters().map(|known| known.name).chain(["input", "json"]);
                    let hint = did_you_mean(&key, known);
                    let hint = hint.as_deref().unwrap_or("`tamis ops flow` lists them; arguments may follow a `--`");
                    errors.push(Error::usage(format!("{option}: a flow has no such option")).hint(hint));
                }
            }
        }
        let input = input.map(|text| records(text, is_json).map_err(|error| Error::usage(error).at("--input")));
        command.input = input.map(|input| input.map_err(|error| errors.push(error)).unwrap_or(Vec::new().into()));
        command
    }
}
