"""Chat and embeddings, against a model of an OpenAI-compatible server."""

import json
import threading
import time
from contextlib import contextmanager

import numpy as np
import pytest
from stores import serving

USAGE = {"prompt_tokens": 5, "completion_tokens": 2}


def says(text):
    return 200, {}, {"choices": [{"message": {"content": text}, "finish_reason": "stop"}], "usage": USAGE}


@contextmanager
def server(reply):
    """Gives its address, and the requests so far. `reply` is given a request's body."""
    requests = []

    def answer(method, target, headers, body):
        requests.append(
            {"path": target, "key": headers.get("Authorization"), "at": time.monotonic(), **json.loads(body)}
        )
        status, headers, data = reply(json.loads(body))
        return status, headers, json.dumps(data).encode()

    with serving(answer) as port:
        yield f"http://127.0.0.1:{port}/v1", requests


def message(body):
    return body["messages"][-1]["content"]


def counters(ran):
    return ran.summary["operators"][1]["counters"]


def test_requests_run_at_once_and_rows_keep_their_order(flow):
    together = threading.Barrier(20)

    def reply(body):
        time.sleep(together.wait(30) / 1000)
        return says(message(body).upper())

    rows = [{"t": f"a{at}{{data}}"} for at in range(40)]
    with server(reply) as (base, requests):
        step = f"model.LLM({base!r}, key='t', api_key='sk-1', model='m', prompt='{{data}}!', temp=0.5, max_tokens=9)"
        ran = flow(step, [*rows, {"t": ""}, {}])
        assert ran.records == [*({**row, "_llm": row["t"].upper() + "!"} for row in rows), {"t": ""}, {}]
        assert counters(ran).items() >= {"requests": 40, "prompt_tokens": 200, "completion_tokens": 80}.items()
        expected = {"path": "/v1/chat/completions", "key": "Bearer sk-1", "model": "m", "temperature": 0.5}
        assert requests[0].items() >= (expected | {"max_tokens": 9}).items()
        replies = ran.records[:40]
        assert flow(step, rows[::-1]).records == replies[::-1] and len(requests) == 40


def test_each_form_of_message(flow):
    with server(lambda body: says(f"<think>hm</think> {message(body)}")) as (base, _):
        more = f"api_base={base!r}, remove_think=True"
        for step, record, expected in [
            (f"LLM({more})", "hi", "hi"),
            (f"LLM(key='a', target_key=None, {more})", {"a": [1]}, "[1]"),
            (f"LLM(key=['a', 'b'], prompt='{{a}}-{{b}}', target_key=None, {more})", {"a": "{b}", "b": 0}, "{b}-0"),
            (f"Map('gestata.llm.invoke_v2', prompt='{{{{{{data}}}}}}', {more})", "x", "{x}"),
            (f"Map('gestata.llm.invoke_v2', prompt='{{q}}?', variables=['q'], {more})", {"q": 1}, "1?"),
            (f"Map(lambda r: gestata.llm.invoke_v2(r['q'], {more}))", {"q": "z"}, "z"),
        ]:
            assert flow(step, [record]).records == [expected], step
        assert "never see the data" in flow(f"LLM(key='a', prompt='{{a}}', {more})", status=2).stderr


def test_a_repeated_prompt_gets_replies_of_its_own(flow):
    with server(lambda _: says(str(time.monotonic_ns()))) as (base, requests):
        first, second = (set(flow(f"LLM({base!r})", ["same"] * 5).records) for _ in range(2))
        assert first == second and len(first) == len(requests) == 5


def test_a_failed_call_is_listed_and_its_record_goes_on(flow):
    replies = {"long": (400, {}, {"error": {"message": "too long"}}), "poison": (500, {}, {"error": "crash"})}
    with server(lambda body: replies.get(message(body)) or says("ok")) as (base, _):
        ran = flow(f"LLM({base!r}, 't', retries=0)", [{"t": it} for it in ["a", "long", "poison"]], status=3)
    assert ran.records == [{"t": "a", "_llm": "ok"}, {"t": "long"}, {"t": "poison"}]
    assert [it["reason"].split(": ")[-1] for it in ran.failed] == ["too long", "crash"]


def test_an_outage_stops_the_run_and_no_reply_is_paid_for_twice(flow):
    state = {"left": 3}

    def reply(body):
        state["left"] -= 1
        return says(message(body)) if state["left"] >= 0 else (500, {}, {"error": "down, sk-secret"})

    with server(reply) as (base, _):
        step, rows = f"LLM({base!r}, api_key='sk-secret', retries=0, concurrency=1)", list("abcdef")
        assert "down, ***" in flow(step, rows, status=1).stderr
        state["left"] = 3
        assert flow(step, loader="JsonLine('in.jsonl')").records == rows


def test_pauses_are_kept(flow):
    asked = iter([(429, {"Retry-After": "1"}, {"error": "slow down"})])
    with server(lambda _: next(asked, None) or says("ok")) as (base, requests):
        flow(f"LLM({base!r}, concurrency=1)", ["a"])
        assert requests[1]["at"] - requests[0]["at"] >= 1
        began = time.monotonic()
        flow(f"LLM({base!r}, requests_per_minute=600)", list("bcdefg"))
        assert requests[-1]["at"] - began >= 0.5


def test_replies_follow_a_schema(flow):
    schema = {"type": "object", "properties": {"n": {"type": "integer", "minimum": 1}}, "required": ["n"]}
    with server(lambda body: says(message(body))) as (base, requests):
        rows = [{"t": it} for it in ['{"n": 2}', '```json\n{"n": 3}\n```', '{"n": 0}', "no"]]
        ran = flow(f"LLM({base!r}, 't', schema={schema})", rows, status=3)
        assert [row.get("_llm") for row in ran.records] == [{"n": 2}, {"n": 3}, None, None] and len(ran.failed) == 2
        assert requests[0]["response_format"]["json_schema"]["schema"] == schema
        assert "`schema`" in flow(f"LLM({base!r}, schema={{'$ref': 'file:///nowhere.json'}})", status=2).stderr


def test_embeddings_go_in_batches(flow):
    def reply(body):
        if "text" in body:
            return 200, {}, [len(body["text"])]
        if "bad" in body["input"]:
            return 400, {}, {"error": {"message": "no"}}
        data = [{"index": at, "embedding": [len(text), 0.5]} for at, text in enumerate(body["input"])]
        return 200, {}, {"data": data[::-1], "usage": {"prompt_tokens": len(data)}}

    rows = [{"text": "x" * at} for at in range(1, 101)]
    expected = [row | {"v": [len(row["text"]), 0.5]} for row in rows]
    with server(reply) as (base, requests):
        ran = flow(f"Embed(target_key='v', api_base={base!r}, model='m')", rows)
        assert (ran.records, len(requests), counters(ran)["prompt_tokens"]) == (expected, 4, 100)
        step = f"Map('gestata.embedding.text_v2', key='text', target_key='v', api_base='{base}/embeddings')"
        assert flow(step, [*rows[:20], {"text": "bad"}], status=3).records == [
            *expected[:20],
            {"text": "bad", "v": None},
        ]
        assert {request["path"] for request in requests} == {"/v1/embeddings"}
        own = flow(f"model.embed.Local('{base}/own', 'text')", [{"text": "abc"}, {"text": ""}])
        assert (own.records, requests[-1]["path"]) == ([{"text": "abc", "_embed": [3]}, {"text": ""}], "/v1/own")


def test_replies_are_remembered_apart_for_each_query_of_an_address(flow):
    with server(lambda body: (200, {}, [len(requests)])) as (base, requests):
        steps = [f"model.embed.Local('{base}?model={model}', 'text')" for model in "aba"]
        assert [flow(step, [{"text": "t"}]).records[0]["_embed"] for step in steps] == [[1], [2], [1]]


@pytest.mark.parametrize("first", [False, True])
def test_local_embeddings_are_those_of_transformers(flow, tmp_path, first):
    import torch
    from transformers import BertConfig, BertModel, BertTokenizerFast

    folder, words = tmp_path / "model", ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "a", "red", "kite", "##s", "中"]
    (folder / "pool").mkdir(parents=True)
    (folder / "vocab.txt").write_text("\n".join(words))
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": 64}
    model = BertModel(BertConfig(vocab_size=len(words), initializer_range=0.3, **sizes)).eval()
    tokenizer = BertTokenizerFast(str(folder / "vocab.txt"))
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    kinds = ["Transformer", "Pooling", *["Normalize"] * (not first)]
    (folder / "modules.json").write_text(json.dumps([{"path": "pool", "type": f"models.{it}"} for it in kinds]))
    (folder / "pool/config.json").write_text(
        json.dumps({f"pooling_mode_{'cls_token' if first else 'mean_tokens'}": True})
    )
    (folder / "sentence_bert_config.json").write_text('{"max_seq_length": 40}')

    texts = ["A red kite", "kites 中文", " ", *("red kite " * count for count in range(1, 40, 3))]
    ran = flow("Embed(model='./model')", [{"text": text} for text in texts])
    for text, row in zip(texts, ran.records, strict=True):
        tokens = model(**tokenizer(text, truncation=True, max_length=40, return_tensors="pt"))[0][0].detach()
        expected = tokens[0] if first else torch.nn.functional.normalize(tokens.mean(0), dim=0)
        np.testing.assert_allclose(row["vector"], expected, atol=2e-5)
    assert counters(ran)["texts_cut_to_fit"] == 6
