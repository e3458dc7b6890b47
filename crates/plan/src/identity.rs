//! Hashes that tell whether two runs are of the same recipe. How a recipe is spelt, and what only sets its pace or
//! its place, do not count.

use std::path::Path;

use serde_json::Value as Json;
use tamis_core::params::{self, Params, Schema};
use tamis_core::{Common, Family, Host, Maker, RESOURCES, Result, Value, stamp};
use tamis_lake::Identity;
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use crate::assemble::Override;
use crate::pipeline::{Call, Stage};
use crate::recipe::keys;
use crate::{foreign, names};

/// The keys at the top that change what a row becomes.
const KEYS: [&str; 13] = [
    "export_columns",
    "export_media",
    "text_keys",
    "video_key",
    "image_key",
    "audio_key",
    "video_special_token",
    "image_special_token",
    "audio_special_token",
    "eoc_special_token",
    "encoding",
    "sep",
    "skip_rows",
];
/// Parameters that say what one run does to a table.
const OF_ONE_RUN: [&str; 3] = ["mode", "incremental", "rebuild"];

/// With keys in order, and each number and flag in one spelling, also if the command line gave it as text.
fn normal(value: &Json) -> Json {
    match value {
        Json::Array(items) => items.iter().map(normal).collect(),
        Json::Object(map) => {
            let mut entries: Vec<_> = map.iter().filter(|(_, value)| !value.is_null()).collect();
            entries.sort_by_key(|(key, _)| *key);
            entries.into_iter().map(|(key, value)| (key.clone(), normal(value))).collect()
        }
        scalar => {
            let text = scalar.as_str().map_or_else(|| scalar.to_string(), str::to_owned);
            text.parse::<f64>().map_or(text, |number| number.to_string()).into()
        }
    }
}

/// Those of `given` that have an effect, and are not at their defaults.
fn effective(given: &Params, schemas: &[Schema]) -> Params {
    let matters = |(key, value): &(&String, &Json)| match schemas.iter().find_map(|schema| schema.parameter(key)) {
        Some(known) => !known.description().is_empty() && known.default().map(normal) != Some(normal(value)),
        None => true,
    };
    given.iter().filter(matters).map(|(key, value)| (key.clone(), value.clone())).collect()
}

fn step(name: &str, given: &Json) -> Json {
    let entry = names::entry(name, Family::Operator).filter(|entry| matches!(entry.maker, Maker::Config(_)));
    let mut given = match (entry, given.as_object()) {
        (Some(entry), Some(given)) => effective(given, &[(entry.schema)(), Schema::of::<Common>()]).into(),
        _ if given.is_null() => Params::new().into(),
        _ => given.clone(),
    };
    if let Some(given) = given.as_object_mut() {
        given.retain(|key, _| key != "skip_op_error" && key != "accelerator" && !RESOURCES.contains(&key.as_str()));
        if name == "custom_operator" {
            given.entry("path").and_modify(|path| *path = code(path.as_str().unwrap_or_default().as_ref()));
        }
    }
    Json::Array(vec![name.into(), given])
}

/// A hash of the file, or of each Python file in the folder.
fn code(path: &Path) -> Json {
    let Ok(entries) = path.read_dir() else {
        return std::fs::read(path).map(|bytes| format!("x{:x}", xxh3_128(&bytes))).unwrap_or_default().into();
    };
    let is_code =
        |path: &Path| path.extension().is_some_and(|suffix| suffix == "py") || path.join("__init__.py").is_file();
    let inside = entries.flatten().filter(|entry| is_code(&entry.path()));
    inside.map(|entry| (entry.file_name().to_string_lossy().into_owned(), code(&entry.path()))).collect()
}

/// Of the code at a path or at each of a list.
fn of_paths(paths: &Json) -> Vec<String> {
    let paths = paths.as_array().map_or(std::slice::from_ref(paths), Vec::as_slice);
    paths.iter().filter_map(Json::as_str).map(|path| normal(&code(path.as_ref())).to_string()).collect()
}

/// Of a custom operator's tar, or of the files in its folder but for those that running it leaves there.
pub fn of_operator(path: &Path) -> u64 {
    let is_left = |path: &Path| path.ends_with("__pycache__") || path.extension().is_some_and(|suffix| suffix == "log");
    let entries = path.read_dir().into_iter().flatten().flatten().filter(|entry| !is_left(&entry.path()));
    // A link may lead back up.
    let of = |entry: std::fs::DirEntry| match entry.file_type().is_ok_and(|kind| kind.is_dir()) {
        true => of_operator(&entry.path()),
        false => stamp::of_file(&entry.path()).unwrap_or(0),
    };
    entries.map(of).fold(stamp::of_file(path).unwrap_or(0), u64::wrapping_add)
}

fn hash(value: Json) -> u64 {
    xxh3_64(normal(&value).to_string().as_bytes())
}

fn with_keys(steps: Json, top: &Params) -> u64 {
    let mut kept = effective(top, &[keys::schema()]);
    kept.retain(|key, _| KEYS.contains(&key.as_str()));
    let code = top.get("custom_operator_paths").map(of_paths).unwrap_or_default().into();
    hash(Json::Array(vec![steps, kept.into(), code]))
}

/// Of files or a table, and of what is chosen of it.
pub fn of_input(paths: &[std::path::PathBuf], top: &Params) -> u64 {
    let path = |path| tamis_core::storage::absolute(path).to_string_lossy().trim_end_matches('/').into();
    let chosen = ["paimon_read", "sheets"].map(|key| top.get(key).cloned().unwrap_or_default());
    hash(paths.iter().map(|it| path(it)).chain(chosen).collect::<Vec<Json>>().into())
}

pub fn of_recipe(process: &[Json], top: &Params) -> u64 {
    with_keys(process.iter().map(|it| step(keys::step_name(it), &it[keys::step_name(it)])).collect(), top)
}

fn described(value: &Value, host: &Host) -> Result<Json> {
    let all = |values: &[Value]| values.iter().map(|value| described(value, host)).collect::<Result<Json>>();
    Ok(match (value, value.as_object::<Call>(), &host.python) {
        (Value::List(items) | Value::Tuple(items), ..) => all(items)?,
        (_, Some(Call { name, arguments }), _) => {
            let arguments = arguments.clone().unwrap_or_default();
            let keywords =
                arguments.keywords.iter().filter(|(key, _)| name != "WritePaimon" || !OF_ONE_RUN.contains(&&**key));
            let keywords = keywords.map(|(key, value)| Ok((key.to_string(), described(value, host)?)));
            Json::Array(vec![step(name, &keywords.collect::<Result<_>>()?), all(&arguments.positional)?])
        }
        (Value::Object(_), _, Some(python)) => {
            params::plain(&foreign::call(&**python, "_api.identity.of", std::slice::from_ref(value))?)
        }
        _ => params::plain(value),
    })
}

pub fn of_loader(loader: &Value, host: &Host) -> Result<u64> {
    described(loader, host).map(hash)
}

pub fn of_pipeline(stages: &[Stage], top: &Params, host: &Host) -> Result<u64> {
    let steps = stages.iter().map(|(Stage::Node(value) | Stage::Own(value))| described(value, host));
    Ok(with_keys(steps.collect::<Result<_>>()?, top))
}

/// An argument that only loaders name belongs to the input, as do records that are `given` in their place.
pub fn of_flow(file: &Params, arguments: &[String], given: Option<String>, overrides: &[Override]) -> Identity {
    let mut nodes = file.get("nodes").and_then(Json::as_object).cloned().unwrap_or_default();
    nodes.retain(|name, _| !name.starts_with("loader"));
    let part = |key: &str| file.get(key).cloned().unwrap_or_default();
    let mut text = normal(&Json::Array(vec![part("consts"), nodes.into(), part("processor")])).to_string();
    for flag in ["incremental=True", "rebuild=True", "rebuild=False"] {
        text = text.replace(&format!(", {flag}"), "").replace(&format!(",{flag}"), "");
    }
    let named =
        (1..).zip(arguments).filter(|(number, _)| text.contains("args") || text.contains(&format!("arg{number}")));
    let named = named.map(|(_, argument)| argument.as_str()).collect();
    let changes = overrides.iter().filter(|it| !OF_ONE_RUN.contains(&it.parameter.as_str()));
    let changes = changes.map(|it| (format!("{}.{}", it.node, it.parameter), params::plain(&it.value))).collect();
    let input =
        ["loader", "nodes", "skip", "limit"].map(part).into_iter().chain([arguments.into(), given.into()]).collect();
    Identity { recipe: with_keys(Json::Array(vec![text.as_str().into(), named, changes]), file), input: hash(input) }
}
