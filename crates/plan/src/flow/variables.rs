//! Gives a flow's arguments, consts and nodes their values, in order.

use std::collections::{HashMap, HashSet};

use tamis_core::{Error, Family, Map, Result, Type, Value};
use tamis_expr::{Expression, Scope};

use super::file::FlowFile;
use crate::assemble::Assembler;
use crate::names::{Names, entry};
use crate::node::Broken;

fn evaluated(text: &str) -> Option<&str> {
    text.strip_prefix("eval(")?.strip_suffix(')')
}

/// At any depth, `$NAME` is an environment variable and `eval(…)` an expression.
fn constant(value: &Value, names: &Names) -> Result<Value> {
    match value {
        Value::List(items) => items.iter().map(|item| constant(item, names)).collect(),
        Value::Map(map) => {
            let entries = map.iter().map(|(key, value)| Ok((key.clone(), constant(value, names)?)));
            entries.collect::<Result<Map>>().map(Value::from)
        }
        Value::Str(text) => match (text.strip_prefix('$'), evaluated(text)) {
            (Some(name), _) => Ok(std::env::var_os(name).map(|it| it.to_string_lossy().into_owned()).into()),
            (_, Some(source)) => Expression::parse(source.trim())?.evaluate(names),
            _ => Ok(value.clone()),
        },
        other => Ok(other.clone()),
    }
}

fn is_in_name(letter: char) -> bool {
    letter.is_alphanumeric() || "_.".contains(letter)
}

/// The first parts of the dotted names in some source, but for those after `**`, which are only copied.
fn roots(source: &str) -> impl Iterator<Item = &str> {
    let words = source.split(|letter| !is_in_name(letter) && letter != '*').filter(|word| !word.starts_with("**"));
    words.flat_map(|word| word.split('*')).filter_map(|word| word.split('.').next())
}

/// All that follows the first call of what may be a class in Python.
fn after_class(source: &str) -> Option<&str> {
    let is_class = |name: &str| {
        name.rsplit('.').next().is_some_and(|last| last.starts_with(char::is_uppercase))
            && entry(name, Family::Operator).is_none()
    };
    let mut calls = source.match_indices('(').map(|(at, _)| source.split_at(at));
    calls.find(|(before, _)| before.rsplit(|it| !is_in_name(it)).next().is_some_and(is_class)).map(|call| call.1)
}

fn sources(keys: &Map) -> Vec<&str> {
    let section = |key| keys.get(key).and_then(Value::as_map).into_iter().flat_map(Map::values);
    let consts = section("consts").filter_map(|value| evaluated(value.as_str()?));
    let nodes = section("nodes").chain(keys.get("loader")).chain(keys.get("processor")).filter_map(Value::as_str);
    consts.chain(nodes.map(|source| source.trim().trim_start_matches('='))).collect()
}

/// The names whose values Python code may edit as records flow.
fn exposed(sources: &[&str]) -> HashSet<String> {
    sources.iter().filter_map(|source| Expression::parse(source.trim()).ok()).flat_map(|it| it.shared_names()).collect()
}

/// A class may edit what it is given, which shows if that is named elsewhere too. At worst this finds too much.
fn given_to_classes(sources: &[&str]) -> HashSet<String> {
    let mut uses = HashMap::<_, usize>::new();
    sources.iter().flat_map(|source| roots(source)).for_each(|name| *uses.entry(name).or_default() += 1);
    let given = sources.iter().filter_map(|source| after_class(source)).flat_map(roots);
    given.filter(|name| uses.get(name) > Some(&1)).map(str::to_owned).collect()
}

fn is_data(value: &Value) -> bool {
    match value {
        Value::List(items) | Value::Tuple(items) => items.iter().all(is_data),
        Value::Map(map) | Value::Set(map) => map.iter().all(|(key, item)| is_data(key) && is_data(item)),
        other => !matches!(other, Value::Object(_) | Value::Media(_) | Value::Lazy(_)),
    }
}

/// Returns the nodes' values. Those of `consts` are not evaluated again, and it gains the others that are plain data.
pub fn bind(file: &FlowFile, arguments: &[String], consts: &mut Map, assembler: &Assembler) -> Vec<Value> {
    let (names, sources) = (&assembler.names, sources(&file.keys));
    let in_lambdas = exposed(&sources);
    let shared = &in_lambdas | &given_to_classes(&sources);
    let share = |name: &str, value: Value| {
        let is_shared = shared.contains(name) && matches!(value.type_of(), Type::List | Type::Set | Type::Map);
        if is_shared || in_lambdas.contains(name) && matches!(value, Value::Object(_)) {
            names.in_process.set(Some("a const or a node is shared with other code"));
        }
        names.python().filter(|_| is_shared).map_or(Ok(value.clone()), |python| python.share(&value))
    };
    names.bind("argc", arguments.len().into());
    names.bind("args", arguments.iter().collect());
    (1..).zip(arguments).for_each(|(number, text)| names.bind(&format!("arg{number}"), text.into()));

    let mut nodes = Vec::new();
    for section in ["consts", "nodes"] {
        let entries = file.keys.get(section).filter(|entries| entries.is_truthy());
        if entries.is_some_and(|entries| entries.as_map().is_none()) {
            let error = Error::usage(format!("`{section}` must be a mapping of names"));
            assembler.refuse(&file.place(&[section]), error.hint("write one `name: …` on each line, without `-`"));
        }
        for (name, given) in entries.and_then(Value::as_map).into_iter().flatten() {
            let name = name.text_form();
            let family = if name.starts_with("loader") { Family::Loader } else { Family::Operator };
            let value = assembler.attempt(&file.place(&[section, &name]), || match given.as_str() {
                _ if section == "consts" => {
                    let value = consts.get(&*name).cloned().map_or_else(|| constant(given, names), Ok)?;
                    consts.extend(is_data(&value).then(|| (&*name, value.clone())));
                    share(&name, value)
                }
                Some(source) if source.trim().is_empty() => Ok(Value::Null),
                Some(source) => share(&name, names.evaluate(source, family)?),
                None => share(&name, given.clone()),
            });
            let value = value.unwrap_or_else(|| Value::object(Broken));
            nodes.push(value.clone());
            names.bind(&name, value);
        }
    }
    nodes
}
