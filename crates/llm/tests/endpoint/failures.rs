//! Which failures cost a row and which the run; retries, stopping and secrets.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use tamis_core::ErrorKind::{Interrupted, Row, Run, Usage};
use tamis_llm::{Client, Endpoint};

use crate::mock::*;

fn never_answer() -> String {
    loop {
        thread::park();
    }
}

#[test]
fn lasting_failures_are_sorted_and_not_retried() {
    let error = |code: Value| json!({"error": {"message": "why", "code": code}});
    let choice = |choice: Value| json!({"choices": [choice]});
    for (status, body, kind, words) in [
        (400, error(json!("context_length_exceeded")), Row, "400 Bad Request: why"),
        (400, json!({"object": "error", "message": "why", "code": 400}), Row, ": why"),
        (413, json!("too large"), Row, "too large"),
        (422, json!({"detail": [{"msg": "why"}]}), Row, "why"),
        (200, error(json!(400)), Row, "why"),
        (200, choice(json!({"message": {"content": "A"}, "finish_reason": "content_filter"})), Row, "content filter"),
        (200, choice(json!({"message": {"content": "A"}, "finish_reason": "abort"})), Row, "broke off"),
        (200, choice(json!({"message": {"content": null, "refusal": "why"}})), Row, "refused: why"),
        (200, choice(json!({"message": {"content": ""}, "finish_reason": "length"})), Row, "max_new_tokens"),
        (200, choice(json!({"message": {"content": " \n"}})), Row, "empty"),
        (200, json!({"choices": []}), Row, "empty"),
        (200, json!({"status": "ok"}), Run, "not a chat completion"),
        (200, choice(json!({"error": {"message": "why", "code": 401}})), Run, "API key"),
        (400, error(json!("model_not_found")), Run, "model's name"),
        (401, error(json!(null)), Run, "API key"),
        (403, json!({"error": "why"}), Run, "why; check the API key"),
        (404, json!({"detail": "Not Found"}), Run, "ends in /v1"),
        (405, json!({}), Run, "ends in /v1"),
        (429, error(json!("insufficient_quota")), Run, "credit"),
    ] {
        let server = Server::always(reply(status, &[], &body));
        let error = caption(&server.client()).unwrap_err();
        assert_eq!((error.kind, server.requests().len()), (kind, 1), "{status} {body}");
        assert!(error.to_string().contains(words), "{error}");
    }
}

#[test]
fn a_web_page_is_quoted_as_one_short_line() {
    let server = Server::always(reply(200, &[], "<html>\n\x1b[2J".repeat(500)));
    let error = caption(&server.client()).unwrap_err();
    assert_eq!(error.kind, Run);
    assert!(error.message.len() < 500 && !error.message.contains(char::is_control), "{error}");
}

#[test]
fn an_endless_reply_is_cut_off() {
    let error = caption(&Server::always(says(&"a".repeat(33 << 20))).client()).unwrap_err();
    assert_eq!(error.kind, Row);
    assert!(error.message.contains("limit"), "{error}");
}

#[test]
fn passing_failures_are_retried() {
    let soon = ["retry-after: 0"];
    let inside = json!({"error": {"message": "overloaded"}});
    let script = [String::new(), reply(429, &soon, ""), reply(502, &soon, "<html>"), reply(200, &soon, inside)];
    let server = Server::start(move |_, number| script.get(number).cloned().unwrap_or_else(|| says("ok")));
    assert_eq!(caption(&client(Endpoint { retries: 4, ..server.endpoint() })).unwrap(), ["ok"]);
}

#[test]
fn an_outage_stops_the_run_after_the_retries() {
    let server = Server::always(reply(503, &["retry-after-ms: 1"], json!({"error": {"message": "Loading model"}})));
    let error = caption(&server.client()).unwrap_err();
    assert_eq!((error.kind, server.requests().len()), (Run, 3));
    assert_eq!(error.message, format!("http://{}/v1: 503 Service Unavailable: Loading model", server.address));
}

#[test]
fn a_silent_server_times_out() {
    let server = Server::start(|_, _| never_answer());
    let endpoint = Endpoint { timeout: Duration::from_millis(50), retries: 0, ..server.endpoint() };
    let error = caption(&client(endpoint)).unwrap_err();
    assert_eq!(error.kind, Run);
    assert!(error.message.contains("timeout"), "{error}");
}

#[test]
fn a_pause_of_hours_stops_the_run() {
    let date = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(7500));
    for header in ["retry-after: 7500", "retry-after-ms: 7500000", &format!("retry-after: {date}")] {
        let server = Server::always(reply(429, &[header], ""));
        let error = caption(&server.client()).unwrap_err();
        assert_eq!((error.kind, server.requests().len()), (Run, 1));
        assert!(error.hint.unwrap().contains("a pause of 7"), "{header}");
    }
}

#[test]
fn stopping_ends_a_request_and_a_pause() {
    for answer in [never_answer, || reply(429, &["retry-after: 500"], "")] {
        let stop = Arc::new(AtomicBool::new(false));
        let flag = Arc::clone(&stop);
        let server = Server::start(move |_, _| {
            flag.store(true, Ordering::Relaxed);
            answer()
        });
        let client = Client::new(Endpoint { retries: 1, ..server.endpoint() }, stop).unwrap();
        assert_eq!((caption(&client).unwrap_err().kind, server.requests().len()), (Interrupted, 1));
    }
}

#[test]
fn redirects_are_not_followed() {
    let elsewhere = Server::always(says("ok"));
    for status in [302, 307] {
        let server = Server::always(reply(status, &[&format!("location: http://{}/", elsewhere.address)], ""));
        assert!(caption(&server.client()).unwrap_err().to_string().contains("redirects are not followed"));
    }
    assert!(elsewhere.requests().is_empty());
}

#[test]
fn secrets_are_never_shown() {
    let server = Server::always(reply(401, &[], format!("bad {KEY}, pass-secret and query-secret")));
    let client = client(endpoint(&format!("http://me:pass-secret@{}/v1?key=query-secret", server.address)));
    let shown = format!("{client:?} {:?}", caption(&client).unwrap_err());
    assert!(shown.contains("bad ***, *** and ***") && !shown.contains("secret"), "{shown}");
}

#[test]
fn mistakes_are_found_without_the_network() {
    let bases = ["", "localhost:8000", "ftp://host/v1", "http://", "http://host:port", "http://me:12/secret@host/v1"];
    let bad_key = Endpoint { api_key: Some("two\nsecret lines".into()), ..endpoint("http://host/v1") };
    for endpoint in bases.map(endpoint).into_iter().chain([bad_key]) {
        let error = Client::new(endpoint.clone(), Arc::default()).unwrap_err();
        assert_eq!(error.kind, Usage, "{}", endpoint.api_base);
        assert!(!format!("{endpoint:?} {error}").contains("secret"));
    }
}
