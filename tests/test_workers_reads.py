"""A function is sent only the fields that it reads."""

import pytest
from hosted import step, through
from tamis._modelarts.sdk import Messages, PreTrainText
from tamis._worker.reads import fields_read


@pytest.mark.parametrize(
    ("code", "reads"),
    [
        ('r["a"] + r["b"]["c"] + r["a"]', ["a", "b"]),
        ('[r.get("a"), r.get("b", 0), r.get("c", []), len(r.get("d", "x"))]', ["a", "b", "c", "d"]),
        ('[tag for tag in r["tags"] if tag]', ["tags"]),
        ("1", []),
        ('r["a"] and len(r)', None),
        ('r["a" + x]', None),
        ('r["a" if x else "b"]', None),
        ('r.get("a".upper())', None),
        ('r.get("a", r)', None),
        ('f(r, "a"[0])', None),
        ('r.pop("a")', None),
        ("r.get", None),
        ('"a" in r', None),
        ('(lambda: r)()["a"]', None),
        ('locals()["r"]', None),
        ('(r := x)["a"]', None),
    ],
)
def test_which_fields_a_function_reads(code, reads):
    assert fields_read(eval(f"lambda r: {code}")) == reads


@pytest.mark.parametrize(
    ("code", "reads"),
    [
        ("it = PreTrainText.from_dict(r); return len(it.text.strip()) > 1 and it.title", ["text", "title"]),
        ('return Messages.from_dict(r).messages, r["n"]', ["messages", "n"]),
        ("it = Messages.from_dict(r); return sum(len(m.content) for m in it.messages)", ["messages"]),
        ("it = PreTrainText.from_dict(r); return it", None),
        ("it = PreTrainText.from_dict(r); return it.to_dict()", None),
        ("it = PreTrainText.from_dict(r); return it.__dict__", None),
        ("it = PreTrainText.from_dict(r); return f(it, it.text)", None),
        ("it = PreTrainText.from_dict(r); other = it; return other.text", None),
        ("it = other = PreTrainText.from_dict(r); return other.title", None),
        ("it = PreTrainText.from_dict(r); return lambda: it.title", None),
        ("self.last = PreTrainText.from_dict(r)", None),
        ("return PreTrainText.from_dict(r)", None),
        ("return (Own if x else PreTrainText).from_dict(r).text", None),
        ("return PreTrainText.from_dict(r or x).text", None),
        ("return Own.from_dict(r).text", None),
    ],
)
def test_which_fields_are_read_through_a_dataset_class(code, reads):
    names = {"PreTrainText": PreTrainText, "Messages": Messages, "Own": type("Own", (PreTrainText,), {})}
    exec(f"def process(r): {code}", names)
    assert fields_read(names["process"]) == reads


def test_a_function_cannot_tell_that_it_gets_only_what_it_reads(tmp_path):
    def narrow(row):
        return {"seen": [row["a"], row.get("b", "absent"), row.get("never", "absent")]}

    records = [{"a": "é\n" * 20, "c": 1}, {"b": {"x": [1.5]}}, {"a": None, "b": 2**70}]
    for fills in (False, True):
        direct, wrapped = (
            through(tmp_path, records, step(function, gives="fields", fills_columns=fills, workers=1))
            for function in (narrow, lambda row: narrow(row))
        )
        assert direct.lines == wrapped.lines and len(direct.lines) == 2 + fills
