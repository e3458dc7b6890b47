//! A copy of a recipe that holds no secret.

use serde_json::Value as Json;
use tamis_core::{Family, Registry};
use tamis_view::secrets::{holds_secret, names_secret};

use crate::names;
use crate::recipe::keys::step_name;

/// In the place of a step or a value, for which no default may stand in.
const LEFT_OUT: &str = "LEFT_OUT";
/// They say how one run goes, and not what the job is.
const OF_ONE_RUN: [&str; 3] = ["keep_all", "restart", "retry_failed"];

/// Whether the step takes arguments by position, and may hand them to a server or to users' code.
fn may_hide_secret(step: &Json, servers: &Registry) -> bool {
    let (name, families) = (step_name(step), [Family::Operator, Family::Function, Family::Loader]);
    let has_names = if step.is_string() { !name.contains('(') } else { step[name].is_object() || step[name].is_null() };
    let is_foreign = names::entry(name.split('(').next().unwrap_or(name).trim(), Family::Operator).is_none();
    let text = step.to_string();
    // Also in a parameter's value, a call may be written out.
    let is_called = |known: &str| {
        let last = known.rsplit('.').next().unwrap_or(known);
        text.contains(&format!("{last}(")) || !has_names && text.contains(last)
    };
    let entries = families.into_iter().flat_map(|family| servers.entries(family));
    !has_names && is_foreign || entries.flat_map(|it| it.aliases.iter().chain([&it.name])).any(|it| is_called(it))
}

fn clean(value: &mut Json, path: &str, left_out: &mut Vec<String>) {
    match value {
        Json::Object(map) => map.retain(|key, value| {
            let path = if path.is_empty() { key.clone() } else { format!("{path}.{key}") };
            // Without it, a client takes its secret from the environment.
            let goes = !value.is_null() && !value.is_boolean() && names_secret(key);
            if goes {
                left_out.push(path);
            } else {
                clean(value, &path, left_out);
            }
            !goes
        }),
        Json::Array(items) => {
            (1..).zip(items).for_each(|(number, item)| clean(item, &format!("{path}[{number}]"), left_out));
        }
        Json::String(text) if text == LEFT_OUT || holds_secret(text) => {
            *value = LEFT_OUT.into();
            left_out.push(path.to_owned());
        }
        _ => {}
    }
}

/// Also says what was left out.
pub fn without_secrets(mut recipe: Json) -> (Json, Vec<String>) {
    let (mut servers, mut left_out) = (Registry::default(), Vec::new());
    let Some(keys) = recipe.as_object_mut() else { return (recipe, left_out) };
    tamis_ask::register(&mut servers);
    tamis_db::register(&mut servers);
    keys.retain(|key, _| !OF_ONE_RUN.contains(&key.as_str()));
    for step in keys.get_mut("process").and_then(Json::as_array_mut).into_iter().flatten() {
        let name = step_name(step).to_owned();
        let entry = names::entry(&name, Family::Operator);
        // Elsewhere, `key` names a field.
        let may_log_in = entry.is_none_or(|entry| servers.get(Family::Operator, entry.name).is_some());
        if may_hide_secret(step, &servers) {
            *step = LEFT_OUT.into();
        } else if let Some(key) = step.get_mut(&name).and_then(|given| given.get_mut("key")).filter(|_| may_log_in) {
            *key = LEFT_OUT.into();
        }
    }
    clean(&mut recipe, "", &mut left_out);
    (recipe, left_out)
}
