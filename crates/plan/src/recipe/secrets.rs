//! A recipe or a flow with stars in place of whatever may be a secret.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value as Json;
use tamis_core::Family;
use tamis_core::params::Params;
use tamis_view::secrets::names_secret;

use crate::names;

const STARS: &str = "***";

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

/// Whether any argument of what has this name may be a secret, as one that is given by position could.
fn logs_in(name: &str) -> bool {
    let tells = |name: &str| names_secret(name) || matches!(name, "api_base" | "url" | "host");
    names::entry(name, Family::Operator).is_some_and(|entry| (entry.schema)().parameters().any(|it| tells(it.name)))
}

/// Without the users, passwords and queries of its URLs.
pub fn without_logins(text: &str) -> String {
    static LOGIN: LazyLock<Regex> = LazyLock::new(|| pattern(r#"://[^\s'"]*@"#));
    static QUERY: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(://[^\s'"?]*\?)[^\s'"]*=[^\s'"]*"#));
    QUERY.replace_all(&LOGIN.replace_all(text, "://***@"), "$1***").into_owned()
}

/// Text that may be an expression. Where it names a secret or a client, none of its strings is kept.
fn in_text(text: &str) -> String {
    static NAMED: LazyLock<Regex> = LazyLock::new(|| pattern(r#"([\w.-]+)['"]?\s*([=:(,])"#));
    static LITERAL: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"(?s)'''.*?'''|""".*?"""|'(\\.|[^'\\])*'|"(\\.|[^"\\])*"|\b\d{4,}\b"#));
    let tells = |named: Captures| names_secret(&named[1]) || &named[2] == "(" && logs_in(&named[1]);
    let text = without_logins(text);
    match (NAMED.captures_iter(&text).any(tells), text.ends_with(')')) {
        (true, true) => LITERAL.replace_all(&text, "'***'").into_owned(),
        (true, false) => STARS.to_owned(),
        (false, _) => text,
    }
}

/// `value` stands under `name`, which is a parameter of a client if `of_client`.
fn hide(name: &str, value: &Json, of_client: bool) -> Json {
    match value {
        Json::Null | Json::Bool(_) => value.clone(),
        _ if names_secret(name) || of_client && name == "key" => STARS.into(),
        // A flow's constants may have any names.
        Json::Object(map) if name == "consts" => map.keys().map(|key| (key.clone(), STARS)).collect(),
        Json::Object(map) => map.iter().map(|(key, it)| (key.clone(), hide(key, it, logs_in(name)))).collect(),
        _ if logs_in(name) => STARS.into(),
        Json::Array(items) => items.iter().map(|item| hide("", item, false)).collect(),
        Json::String(text) => in_text(text).into(),
        Json::Number(_) => value.clone(),
    }
}

pub fn hidden(keys: &Params) -> Json {
    keys.iter().map(|(key, value)| (key.clone(), hide(key, value, false))).collect()
}
