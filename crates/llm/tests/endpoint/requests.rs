//! What is sent, and how good replies are read.

use std::sync::{Arc, Barrier};
use std::thread;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use tamis_core::ErrorKind;
use tamis_core::caption::{CaptionRequest, Captioner, Decoding};
use tamis_llm::Endpoint;

use crate::mock::*;

fn decoding(fields: Value) -> Decoding {
    serde_json::from_value(fields).unwrap()
}

#[test]
fn sends_frames_and_prompts() {
    let server = Server::always(says("  A kite.\n"));
    let request = CaptionRequest {
        frames: &[frame(), frame()],
        prompt: Some("这是什么？"),
        system_prompt: Some("Be brief."),
        count: 1,
        seed: u64::MAX,
        decoding: &Decoding::default(),
    };
    assert_eq!(server.client().caption(&request).unwrap(), ["A kite."]);

    let sent = &server.requests()[0];
    let url = format!("data:image/jpeg;base64,{}", BASE64_STANDARD.encode(frame().to_jpeg(90).unwrap()));
    let image = json!({"type": "image_url", "image_url": {"url": url}});
    let messages = json!([
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": [image, image, {"type": "text", "text": "这是什么？"}]},
    ]);
    assert_eq!(sent.body, json!({"model": "m", "messages": messages, "seed": i32::MAX, "temperature": 0}));
    assert_eq!(sent.target, "/v1/chat/completions");
    assert_eq!(sent.headers["authorization"], format!("Bearer {KEY}"));
}

#[test]
fn greedy_captions_cost_one_request() {
    let server = Server::always(says("A kite."));
    assert_eq!(caption_with(&server.client(), 2, &decoding(json!({"top_k": 5}))).unwrap(), ["A kite.", "A kite."]);
    let [sent] = &server.requests()[..] else { panic!("more than one request") };
    assert_eq!(sent.body["messages"][0]["content"][1]["text"], "Describe this video in one sentence.");
    assert_eq!(sent.body.get("top_k"), None);
}

#[test]
fn random_captions_each_have_a_seed() {
    let server = Server::start(|request, _| says(&request.body["seed"].to_string()));
    let asked = json!({"max_tokens": 9, "temperature": 0.7, "top_p": 0.9, "top_k": 5, "repetition_penalty": 1.5});
    assert_eq!(caption_with(&server.client(), 3, &decoding(asked.clone())).unwrap(), ["7", "8", "9"]);
    let sent = &server.requests()[0].body;
    for (name, value) in asked.as_object().unwrap() {
        assert_eq!(&sent[name], value, "{name}");
    }
    assert_eq!(sent["repeat_penalty"], 1.5);
}

#[test]
fn adapts_once_to_a_reasoning_model() {
    let server = Server::start(|request, _| {
        let refused = [("max_tokens", "unsupported_parameter"), ("temperature", "unsupported_value")];
        match refused.iter().find(|(name, _)| request.body.get(name).is_some()) {
            Some((name, code)) => reply(400, &[], json!({"error": {"message": "no", "param": name, "code": code}})),
            None => says(&request.body["max_completion_tokens"].to_string()),
        }
    });
    let client = server.client();
    for requests_so_far in [3, 4] {
        assert_eq!(caption_with(&client, 1, &decoding(json!({"max_tokens": 9}))).unwrap(), ["9"]);
        assert_eq!(server.requests().len(), requests_so_far);
    }

    let error = caption_with(&server.client(), 1, &decoding(json!({"temperature": 0}))).unwrap_err();
    assert_eq!(error.kind, ErrorKind::Run);
    assert_eq!(error.hint.unwrap(), "this model does not take `temperature`; leave it out");
}

#[test]
fn reads_content_given_in_parts() {
    let parts = json!([{"type": "thinking", "thinking": "hm"}, {"type": "text", "text": "A "}, {"text": "kite."}]);
    let server = Server::always(reply(200, &[], json!({"error": null, "choices": [{"message": {"content": parts}}]})));
    assert_eq!(caption(&server.client()).unwrap(), ["A kite."]);
}

#[test]
fn finds_the_route_under_any_base() {
    let server = Server::always(says("ok"));
    for (base, target) in [
        ("", "/chat/completions"),
        ("/v1/", "/v1/chat/completions"),
        ("/v1/chat/completions", "/v1/chat/completions"),
        ("/openai?api-version=1", "/openai/chat/completions?api-version=1"),
    ] {
        let keyless = Endpoint { api_key: Some("\n".into()), ..endpoint(&format!("http://{}{base}", server.address)) };
        caption(&client(keyless)).unwrap();
        let sent = server.requests().pop().unwrap();
        assert_eq!((&*sent.target, sent.headers.get("authorization")), (target, None));
    }
}

#[test]
fn threads_run_at_once_and_reuse_connections() {
    const THREADS: usize = 12;
    let all_arrived = Arc::new(Barrier::new(THREADS));
    let server = Server::start(move |_, _| {
        all_arrived.wait();
        says("ok")
    });
    let client = server.client();
    for _ in 0..3 {
        thread::scope(|scope| (0..THREADS).for_each(|_| drop(scope.spawn(|| caption(&client).unwrap()))));
    }
    assert_eq!(server.requests().iter().map(|request| request.connection).max(), Some(THREADS - 1));
}
