//! Keeps what may be a secret out of the work folder and of provenance files.
//!
//! [`starred`] decides what that is in a recipe or a flow: by its name, its form, where it stands, or because a variable
//! of the environment holds it. It errs on the side of hiding.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value as Json;
use tamis_core::Family;

use crate::names;

const STARS: &str = "***";
/// In the place of a step or a value, for which no default may stand in.
const LEFT_OUT: &str = "LEFT_OUT";
const NAMES: &str = "secret|passw|passphrase|credential|authorization|cookie|(api|access|private|account|app).?key";
/// A shorter value of a variable would be found where it is not meant.
const SHORTEST_VALUE: usize = 8;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

pub fn names_secret(key: &str) -> bool {
    static SECRET: LazyLock<Regex> = LazyLock::new(|| {
        pattern(&format!("(?i){NAMES}|(^|[^a-z])(auth|pwd|pass|ak|sk|dsn|envs?)$|headers|token$|^storage_options$"))
    });
    let is_of_text = ["special_token", "eos_token", "bos_token", "pad_token"].iter().any(|it| key.ends_with(it));
    SECRET.is_match(key) && !is_of_text
}

/// The values of the variables that are named like secrets.
fn in_environment() -> impl Iterator<Item = String> {
    static VARIABLE: LazyLock<Regex> =
        LazyLock::new(|| pattern(&format!("(?i){NAMES}|(^|_)(key|token|pass|auth|dsn|ak|sk)$|_pwd$")));
    let secret = std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(|it| VARIABLE.is_match(it)));
    secret.filter_map(|(_, value)| value.into_string().ok()).filter(|value| value.len() >= SHORTEST_VALUE)
}

/// With stars for what is a secret under any name: logins and queries in addresses, keys of well-known forms, and
/// those of the environment.
pub(crate) fn without_values(text: &str) -> String {
    static FORMS: LazyLock<[(Regex, &str); 5]> = LazyLock::new(|| {
        let issued = r"\b(sk-[\w-]{16,}|(hf_|gh[opsu]_|AKIA|ASIA|LTAI)[[:alnum:]]{16,}|eyJ[\w-]+\.[\w-]+\.[\w-]+)";
        [
            (r"://\S*@", "://***@"),
            (r#"\b[\w.-]+:[^\s'"/][^\s'"]*@"#, "***@"),
            (r#"(://[^\s'"?]*\?)[^\s'"]*=[^\s'"]*"#, "$1***"),
            (r#"(?i:bearer)\s+[^\s'"]{8,}|(?s:-----BEGIN [A-Z ]*PRIVATE KEY.*)"#, STARS),
            (issued, STARS),
        ]
        .map(|(form, stars)| (pattern(form), stars))
    });
    let text = in_environment().fold(text.to_owned(), |text, value| text.replace(&value, STARS));
    FORMS.iter().fold(text, |text, (form, stars)| form.replace_all(&text, *stars).into_owned())
}

/// For text in a record.
pub(crate) fn holds_secret(text: &str) -> bool {
    static GIVEN: LazyLock<Regex> =
        LazyLock::new(|| pattern(&format!(r#"(?i)({NAMES}|token|pwd)[a-z_]*["']?\s*[=:]"#)));
    GIVEN.is_match(text) || without_values(text) != text
}

fn is_native(name: &str) -> bool {
    names::entry(name, Family::Operator).is_some()
}

/// Whether it is a client, so that any argument that it is given by position may be a secret.
fn logs_in(name: &str) -> bool {
    let tells = |name: &str| names_secret(name) || matches!(name, "api_base" | "url" | "host");
    names::entry(name, Family::Operator).is_some_and(|entry| (entry.schema)().parameters().any(|it| tells(it.name)))
}

/// Text that may be an expression. Where it names a secret or a client, or calls users' code with arguments of its
/// own, the only strings that it keeps are the names of native functions.
fn in_text(text: &str) -> String {
    static NAMED: LazyLock<Regex> = LazyLock::new(|| pattern(r#"([\w.-]+)(['"]\s*,|['"]?\s*[=:(])"#));
    static LITERAL: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"(?s)'''.*?'''|""".*?"""|'(\\.|[^'\\])*'|"(\\.|[^"\\])*"|\b\d{4,}\b"#));
    let (text, is_expression) = (without_values(text), text.trim_end().ends_with(')'));
    let tells = |named: Captures| {
        let (name, is_called) = (&named[1], named[2].ends_with('('));
        let is_class = name.rsplit('.').next().is_some_and(|last| last.starts_with(char::is_uppercase));
        let is_users = is_called && (is_class || text.trim_start().starts_with(name)) && !is_native(name);
        names_secret(name) || is_expression && (is_users || logs_in(name))
    };
    let hide = |literal: &Captures| match literal[0].trim_matches(['\'', '"']) {
        name if name.contains('.') && is_native(name) => literal[0].to_owned(),
        _ => format!("'{STARS}'"),
    };
    match (NAMED.captures_iter(&text).any(tells), is_expression) {
        (true, true) => LITERAL.replace_all(&text, hide).into_owned(),
        (true, false) => STARS.to_owned(),
        (false, _) => text,
    }
}

/// `value` stands under `name`. A `key` names a field, unless it is `for_server`: a client or users' code gets it.
fn hide(name: &str, value: &Json, for_server: bool) -> Json {
    let all = |map: &serde_json::Map<_, _>, for_server| {
        map.iter().map(|(key, it): (&String, _)| (key.clone(), hide(key, it, for_server))).collect()
    };
    match value {
        Json::Null | Json::Bool(_) => value.clone(),
        _ if names_secret(name) || for_server && name == "key" => STARS.into(),
        // A flow's constants may have any names.
        Json::Object(map) if name == "consts" => map.keys().map(|key| (key.clone(), STARS)).collect(),
        Json::Object(map) => all(map, for_server),
        Json::Array(steps) if name == "process" => steps.iter().map(step).collect(),
        Json::Array(items) => items.iter().map(|item| hide("", item, for_server)).collect(),
        Json::String(text) => in_text(text).into(),
        Json::Number(number) if in_environment().any(|it| it == number.to_string()) => STARS.into(),
        Json::Number(_) => value.clone(),
    }
}

fn step(step: &Json) -> Json {
    let Some(named) = step.as_object() else { return hide("", step, false) };
    let arguments = |name: &str, given: &Json| {
        let items =
            given.as_array().into_iter().flatten().chain(given.as_object().into_iter().flat_map(|it| it.values()));
        let for_server =
            !is_native(name) || name == "custom_operator" || items.filter_map(Json::as_str).chain([name]).any(logs_in);
        if for_server && !given.is_object() && !given.is_null() { STARS.into() } else { hide("", given, for_server) }
    };
    named.iter().map(|(name, given)| (name.clone(), arguments(name, given))).collect()
}

/// A recipe or a flow with stars for whatever may be a secret.
pub(crate) fn starred(keys: &Json) -> Json {
    hide("", keys, false)
}

/// Takes out of a recipe what [`starred`] hides, so that it runs as it was meant or not at all. Returns those places.
pub(crate) fn leave_out(recipe: &mut Json) -> Vec<String> {
    let (starred, mut places) = (starred(recipe), Vec::new());
    let steps = recipe.get_mut("process").and_then(Json::as_array_mut).into_iter().flatten();
    for (step, starred) in steps.zip(starred["process"].as_array().into_iter().flatten()) {
        let is_by_position = step.as_object().is_some_and(|named| !named.values().all(Json::is_object));
        if is_by_position && step != starred {
            *step = LEFT_OUT.into();
        }
    }
    strike(recipe, &starred, "", &mut places);
    places
}

fn strike(value: &mut Json, starred: &Json, path: &str, places: &mut Vec<String>) {
    match (value, starred) {
        (Json::Object(map), Json::Object(_)) => map.retain(|key, value| {
            let path = if path.is_empty() { key.clone() } else { format!("{path}.{key}") };
            // Without it, a client takes its secret from the environment.
            let goes = names_secret(key) && *value != starred[key];
            if goes {
                places.push(path)
            } else {
                strike(value, &starred[key], &path, places)
            }
            !goes
        }),
        (Json::Array(items), Json::Array(starred)) => {
            for (number, (item, starred)) in (1..).zip(items.iter_mut().zip(starred)) {
                strike(item, starred, &format!("{path}[{number}]"), places);
            }
        }
        (value, _) if value != starred || *value == LEFT_OUT => {
            *value = LEFT_OUT.into();
            places.push(path.to_owned());
        }
        _ => {}
    }
}
