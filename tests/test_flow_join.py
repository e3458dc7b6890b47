"""Joins and look-up tables."""

import json
import random

import pytest
from test_flow_groups import LIMITS, counted, same


@pytest.fixture
def side(tmp_path):
    """Writes the file to join or to look in, from text or from records."""

    def write(name, content):
        text = content if isinstance(content, str) else "".join(json.dumps(record) + "\n" for record in content)
        (tmp_path / name).write_text(text)

    return write


@LIMITS
@pytest.mark.parametrize("how", ["inner", "left"])
def test_join_matches_nested_loops(flow, side, limit, how):
    rng = random.Random(2)

    def key():
        return rng.choice([int, float, str, str, lambda _: None])(rng.randrange(1500))

    left = [{"k": key(), "n": number, "x": "left"} for number in range(2000)]
    right = [{"k": key(), "m": number, "x": "right" * rng.randrange(50)} for number in range(3000)]
    side("right.jsonl", right)
    expected, unmatched = [], 0
    for record in left:
        matches = [other for other in right if other["k"] == record["k"] is not None]
        unmatched += not matches
        nothing = [{"m": None, "x": None}] if how == "left" else []
        expected += [record | {"m": other["m"], "x_right": other["x"]} for other in matches or nothing]
    ran = flow(f"Join('right.jsonl', on='k', how='{how}')", left, *limit)
    same(ran.records, expected)
    assert counted(ran, "unmatched") == unmatched
    assert (counted(ran, "spilled_bytes") > 0) == bool(limit)


@pytest.mark.parametrize(
    ("name", "content", "options", "records", "expected"),
    [
        (
            "r.csv",
            "id,v\n7,a\n08,b\n",
            "on='id'",
            [{"id": 7}, {"id": 8}, {"id": "08"}],
            [{"id": 7, "v": "a"}, {"id": "08", "v": "b"}],
        ),
        ("r.jsonl", [{"id": 7, "v": 1}], "on='id'", [{"id": "7"}, {"id": "07"}], [{"id": "7", "v": 1}]),
        (
            "r.jsonl",
            [{"a": 1, "b": 2}, {"a": 1, "b": 3}],
            "left_on=['u.a', 'c'], right_on=['a', 'b']",
            [{"u": {"a": 1}, "c": 3}],
            [{"u": {"a": 1}, "c": 3, "a": 1, "b": 3}],
        ),
        (
            "r.jsonl",
            [{"id": 1, "v": 2, "v_right": 3}],
            "on='id'",
            [{"id": 1, "v": 1}],
            [{"id": 1, "v": 1, "v_right_right": 2, "v_right": 3}],
        ),
        ("r.jsonl", [], "on='id', how='left'", [{"id": 1}], [{"id": 1}]),
    ],
)
def test_keys_and_names(flow, side, name, content, options, records, expected):
    side(name, content)
    same(flow(f"Join('{name}', {options})", records).records, expected)


def test_a_loader_may_be_joined(flow, side):
    side("r.txt", "id|v\nx|1\n")
    assert flow("Join(CSV('r.txt', sep='|'), 'id')", [{"id": "x"}]).records == [{"id": "x", "v": "1"}]


@pytest.mark.parametrize(
    ("step", "status", "message"),
    [
        ("Join('broken.jsonl', on='id')", 1, "broken.jsonl:2"),
        ("Join('r.jsonl', on='idd')", 1, "did you mean `id`?"),
        ("Join('absent.jsonl', on='id')", 2, "absent.jsonl"),
        ("Join('r.jsonl', left_on='id')", 2, "`right_on`"),
        ("Join('r.jsonl', on='id', how='outer')", 2, "`inner` or `left`"),
        ("WhiteList(util.sets.from_json('broken.jsonl'), key='id')", 1, "broken.jsonl:2"),
        ("WhiteList(util.sets.from_json('r.jsonl', key_key='_id'), key='id')", 1, "no record of r.jsonl has `_id`"),
        ("MapFill(util.dicts.from_json('broken.jsonl'), 'id')", 1, "broken.jsonl:2"),
        ("Map(lambda r, t=util.sets.from_json('broken.jsonl'): r['id'] in t)", 1, "broken.jsonl:2"),
        ("BlackList(util.sets.from_text('absent.txt'), key='id')", 2, "missing_ok"),
    ],
)
def test_a_bad_file_or_option_stops_the_run(flow, side, step, status, message):
    side("r.jsonl", [{"id": 1}])
    side("broken.jsonl", '{"id": 1, "name": "a"}\n{"id": \n')
    ran = flow(step, [{"id": 1}], status=status)
    assert message in ran.stderr
    assert not (ran.folder / "result.jsonl").exists()


@pytest.mark.parametrize(
    ("call", "content", "expected"),
    [
        ("sets.from_text('t')", " a \r\nb\na", ["a", "b"]),
        ("sets.from_text('absent', missing_ok=True)", "", []),
        ("sets.from_csv('t')", 'a comment\n a,1\n"b,c",2\n', ["a", "b,c"]),
        ("sets.from_csv('t')", "a\nb\n", ["a", "b"]),
        ("sets.from_csv('t', key_col=-1, sep=';')", "1;a \n2;x;b\n", ["a", "b"]),
        ("sets.from_json('t')", [{"id": 2}, {}, {"id": 1.0}, {"id": True}], [1.0, 2]),
        ("dicts.from_csv('t')", "a ,1\nb, 2 \na,3,x\n", {"a": "3", "b": " 2"}),
        (
            "dicts.from_json('t', val_key='v')",
            [{"id": "a", "v": [1]}, {"id": "b"}, {"id": "c", "v": None}],
            {"a": [1], "c": None},
        ),
    ],
)
def test_what_a_table_holds(flow, side, call, content, expected):
    side("t", content)
    whole = "dict(table)" if isinstance(expected, dict) else "sorted(table)"
    ran = flow(f"Map(lambda r: [{whole}, len(table), bool(table)])", [1], nodes={"table": f"util.{call}"})
    same(ran.records, [[expected, len(expected), bool(expected)]])


@LIMITS
def test_large_tables_answer_like_a_dict(flow, side, limit):
    rng = random.Random(3)
    rows = [{"id": f"Q{rng.randrange(8000)}", "name": {"n": number}} for number in range(10_000)]
    side("t.jsonl", rows)
    model, asked = {row["id"]: row["name"] for row in rows}, [f"Q{number}" for number in range(9000)]
    nodes = {"names": "util.dicts.from_json('t.jsonl')", "ids": "util.sets.from_json('t.jsonl')"}
    ran = flow("Map(lambda q: [q in ids, names.get(q, 0)])", asked, *limit, nodes=nodes)
    same(ran.records, [[key in model, model.get(key, 0)] for key in asked])


def test_check_reads_no_table(tamis, side, tmp_path):
    side("t.jsonl", "not JSON\n")
    processor = "Chain(WhiteList(util.sets.from_json('t.jsonl'), key='id'), Join('t.jsonl', 'id'))"
    (tmp_path / "flow.yaml").write_text(json.dumps({"loader": "Array([1])", "processor": processor}))
    assert "t.jsonl" in tamis("check", "flow.yaml").stdout
