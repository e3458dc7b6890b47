//! Gives a flow's arguments, consts and nodes their values, in order.

use std::collections::HashSet;

use tamis_core::{Error, Family, Map, Result, Type, Value};
use tamis_expr::{Expression, Scope};

use super::file::FlowFile;
use crate::assemble::Assembler;
use crate::names::Names;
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

/// The names whose values Python code may edit as records flow.
fn shared_names(keys: &Map) -> HashSet<String> {
    let section = |key| keys.get(key).and_then(Value::as_map).into_iter().flat_map(Map::values);
    let consts = section("consts").filter_map(|value| evaluated(value.as_str()?));
    let nodes = section("nodes").chain(keys.get("loader")).chain(keys.get("processor")).filter_map(Value::as_str);
    let sources = consts.chain(nodes.map(|source| source.trim().trim_start_matches('=')));
    sources.filter_map(|source| Expression::parse(source.trim()).ok()).flat_map(|it| it.shared_names()).collect()
}

/// Returns the nodes' values.
pub fn bind(file: &FlowFile, arguments: &[String], assembler: &Assembler) -> Vec<Value> {
    let (names, shared) = (&assembler.names, shared_names(&file.keys));
    let share = |name: &str, value: Value| {
        let is_shared = shared.contains(name) && matches!(value.type_of(), Type::List | Type::Set | Type::Map);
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
                _ if section == "consts" => share(&name, constant(given, names)?),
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
