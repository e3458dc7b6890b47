"""Operators that route, map, flatten and edit records."""

import time
import uuid

import pytest

N = [{"n": n} for n in range(1, 6)]
SHOP = {"id": 7, "owner": {"name": "李", "home": {"city": "Lyon"}}, "note": None}


def unnested(value):
    """Makes the order of keys count in a comparison."""
    if isinstance(value, dict):
        return {"entries": [(key, unnested(inner)) for key, inner in value.items()]}
    return [unnested(item) for item in value] if isinstance(value, list) else value


ROUTING = [
    ("Chain()", [1, "a"], [1, "a"]),
    ("Fork(ToArray())", [1], []),
    ("If(ToArray(), lambda n: n % 2)", [1, 2, 3], [[1], 2, [3]]),
    ("If(SelectVal('b'), key='a')", [{"a": 1, "b": 2}, {"a": ""}, "text"], [2, {"a": ""}, "text"]),
    ("IfElse(SelectVal('n'), ToArray(), WhiteList([2], 'n'))", N[:3], [[N[0]], 2, [N[2]]]),
    ("While(Map(lambda n: n - 1), lambda n: True)", [3, 0], [0, 0]),
    ("While(Map(lambda n: n + 1), lambda n: n < 9, max_iterations=2)", [1, 8, 20], [3, 9, 20]),
    ("flow_control.Chain(edit.Select('n'), field_based.SelectVal('n'), base.ToArray())", N[:1], [[1]]),
]
MAPS = [
    ("Map(len, key='s')", [{"s": "四个字符", "k": 1}, {"k": 2}, 3], [{"s": 4, "k": 1}, {"k": 2}, 3]),
    ("Map(len, key='s', target_key=None)", [{"s": "ab"}], [2]),
    ("Map(len, key='s')._set(target_key='t')", [{"s": "ab"}], [{"s": "ab", "t": 2}]),
    ("Map(len, target_key='t')", [{"s": 1}, [1]], [{"s": 1, "t": 1}, [1]]),
    ("Map(max, 5, key=('a', 'b'), target_key='a')", [{"a": 1, "b": 9}, {"a": 1}], [{"a": 9, "b": 9}, {"a": 1}]),
    ("Map(lambda n: (n + i for i in (0, 1)), key='n')", N[:1], [{"n": [1, 2]}]),
    ("Map(lambda v: (i for i in v))", [[1, None, 0], []], [1, 0]),
    ("Map(lambda v: v.pop(), key='v', target_key='last')", [{"v": [1, 2]}], [{"v": [1], "last": 2}]),
    ("Map(lambda v, n: v.pop(n), key=['v', 'n'], target_key='n')", [{"v": [5, 6], "n": 0}], [{"v": [6], "n": 5}]),
    ("Function(lambda r, seen: seen.append(r) or len(seen), [])", ["a", "b"], [1, 2]),
    ("Function(round, ndigits=1)", [1.26], [1.3]),
    ("MapMulti(abs, 'a', 'b', 'x', b='c')", [{"a": -1, "b": -2}], [{"a": 1, "b": -2, "c": 2}]),
    ("MapFill({'x': 1}, 'to', 'k')", [{"k": "x"}, {"k": "y"}, {}], [{"k": "x", "to": 1}, {"k": "y", "to": "y"}, {}]),
    ("MapRules('key:@id,at:12:30,note,id:')", [SHOP], [{"key": 7, "at": "12:30", "id": 7}]),
    ("MapRules({'a': '@id', 'b': [0], 'c': '@x'})", [SHOP], [{"a": 7, "b": [0]}]),
    ("MapKV", [{"a": "x", "b": "y", "c": "x"}], [{"x": "c", "y": "b"}]),
    ("FormatFields('t', a=1.5, b='中')", [{"t": "{a:.2f}{b!r}"}], [{"t": "1.50'中'"}]),
    ("Format(a=3)", ["{a.real}"], ["3"]),
    ("FromJson('s')._set(target_key='v')", [{"s": "[1]"}], [{"s": "[1]", "v": [1]}]),
    ("ToJson('v', sort_keys=True, separators=(',', ':'))", [{"v": {"b": "é", "a": 1}}], [{"v": '{"a":1,"b":"é"}'}]),
    ("ToJson(ensure_ascii=True, indent=1)", [["é"]], ['[\n "\\u00e9"\n]']),
]
FLATS = [
    ("Flat", [[1, None, [2]], "ab", {"k": 0}], [1, [2], ["k", 0]]),
    ("Flat('m', flat_mode='key')", [{"m": {"a": 1, "b": 2}}, {}], ["a", "b"]),
    ("Flat(flat_mode='value')", [{"a": {"x": 1}, "b": 2}], [{"x": 1, "_key": "a"}, 2]),
    ("Flat('v', inherit_props=True)", [{"v": [1, {}], "z": 0}], [{"v": 1, "z": 0}, {"v": {}, "z": 0}]),
    ("Flat('v', 'one', inherit_props=True)", [{"v": [1]}], [{"v": [1], "one": 1}]),
    ("FlatMap(lambda v: [v, 0], 'k')", [{"k": 1}, {}, "text"], [1, 0, 0]),
    ("FlatMap(lambda s: (c for c in s))", ["ab"], ["a", "b"]),
    ("FlatProperty(['b', 'a'], inherit_props=True)", [{"a": {"z": 1}, "b": 2, "z": 3}, 4], [2, {"z": 3}]),
    ("Chain(Repeat(2), Map(lambda v: v.append(0) or v, key='v'))", [{"v": []}], [{"v": [0]}] * 2),
    ("Repeat(0)", [1], []),
]
OBJECTS = [
    ("Select('owner.home.city', 'id', 'note.x')", [SHOP, 1], [{"owner.home.city": "Lyon", "id": 7, "note.x": None}, 1]),
    ("Select('owner.name', 'id', 'x.name', short_key=True)", [SHOP], [{"name": None, "id": 7}]),
    ("Select('id')._set(keys=['note'])", [SHOP], [{"note": None}]),
    ("SelectVal('owner.home')", [SHOP, {}], [{"city": "Lyon"}]),
    ("SelectVal('a', True)", [{"a": {"k": 1, "j": 2}, "k": 3}], [{"k": 3, "j": 2}]),
    ("AddFields({'a': 1}, b=[2])", [{"a": None}], [{"a": None, "b": [2]}]),
    ("ReplaceFields(a=1, c=None)", [{"a": 0, "b": 0}], [{"a": 1, "b": 0, "c": None}]),
    ("RenameFields(a='b', b='c', x='y')", [{"a": 1, "z": 2}], [{"z": 2, "c": 1}]),
    ("CopyFields(a='b', x='a')", [{"a": 1}], [{"a": None, "b": 1}]),
    ("MergeFields(a='b')", [{"a": 1, "b": 0}, {"a": 1, "b": 2}, {}], [{"a": 1, "b": 1}, {"a": 1, "b": 2}, {"b": None}]),
    ("RemoveFields('note', 'owner', 'x')", [SHOP], [{"id": 7}]),
    ("RemoveEmptyOrNullFields", [{"a": 0.0, "b": {}, "c": " "}, ["", False], ""], [{"a": 0.0, "c": " "}, [False], ""]),
    (
        "ConcatFields('a', 'a', 'b', 'x', prefix='#')",
        [{"a": 1e20, "b": ["c"]}],
        [{"a": "#1e+20_['c']_None", "b": ["c"]}],
    ),
    ("ConcatArray('a', 'x', 'b')", [{"a": [1, [2]], "b": "cd"}], [[1, [2], "cd"]]),
    ("InjectField({1: 'a'}, 'x.y', 'n')", [{"n": 1, "x": None}, {"n": 2}], [{"n": 1, "x": {"y": "a"}}, {"n": 2}]),
    ("InjectField({0: 'a', 'k': 'b'}, 'n')", [{"n": 0}, {"n": "k"}], [{"n": 0}, {"n": "b"}]),
    ("Chain(ToDict('v'), ToArray())", [0], [[{"v": 0}]]),
    ("MinValue('a', 'a', 'b', 'c')", [{"a": 0, "b": 2.5, "c": 3}], [{"a": 2.5, "b": 2.5, "c": 3}]),
    ("MaxValue('m', 'a', 'b', 'x')", [{"a": "b", "b": "ab"}], [{"a": "b", "b": "ab", "m": "b"}]),
]


@pytest.mark.parametrize(("processor", "records", "expected"), ROUTING + MAPS + FLATS + OBJECTS)
def test_an_operator_gives_its_records(flow, processor, records, expected):
    assert unnested(flow(processor, records).records) == unnested(expected)


@pytest.mark.parametrize(
    ("processor", "records", "expected", "reason"),
    [
        ("Map(int, key='v')", [{"v": "1"}, {"v": "x"}], [{"v": 1}, {"v": None}], "ValueError"),
        ("Map(int)", ["1", "x"], [1], "ValueError"),
        ("Map(lambda n: (1 // i for i in (1, n)), key='v')", [{}, {"v": 0}], [{}, {"v": None}], "ZeroDivisionError"),
        ("MapMulti(int, 'v')", [{"v": "1"}, {"v": "x"}], [{"v": 1}], "ValueError"),
        ("If(ToArray(), lambda n: 1 / n)", [1, 0], [[1]], "ZeroDivisionError"),
        ("FromJson('s')", [{"s": "1"}, {"s": 1}], [{"s": 1}, {"s": None}], "a number, not text"),
        ("Chain(Map(lambda s: [s and s.encode()]), ToJson())", ["", "a"], ['[""]'], "bytes"),
        ("Format(a=1)", ["{a}", "{b}"], ["1"], "KeyError"),
        ("MapKV", [{}, {"a": []}], [{}], "`a` is a list"),
        ("MinValue('a', 'a')", [{"a": 1}, {"a": 0}], [{"a": 1}], "nothing to compare"),
        ("InjectField({1: 2}, 'n.m', 'n')", [{}, {"n": 1}], [{}], "`n` is a number"),
    ],
)
def test_a_record_that_an_operator_cannot_take_is_listed_once(flow, processor, records, expected, reason):
    ran = flow(processor, records, status=3)
    [failed] = ran.failed
    assert ran.records == expected
    assert failed["source"] == "in.jsonl:2" and reason in failed["reason"]


@pytest.mark.parametrize(
    ("processor", "message"),
    [
        ("If(Print())", "give `matcher` or `key`"),
        ("Map(max, key=['a', 'b'])", "`target_key`"),
        ("Flat(inherit_props=True)", "needs `key`"),
        ("Flat(flat_mode='values')", "'kv', 'key' or 'value'"),
        ("Select()", "no field is named"),
        ("Format('t')", "nothing to fill in"),
        ("ToJson(sort_key=True)", "did you mean `sort_keys`"),
        ("Repeat(10**12)", "at most 10,000,000"),
        ("Wait(-1)", "cannot be -1 seconds"),
    ],
)
def test_a_mistake_is_refused(flow, processor, message):
    assert message in flow(processor, status=2).stderr


@pytest.mark.parametrize(
    ("branch", "seen"),
    [
        ("RenameFields(a='b')", {"b": 1}),
        ("Map(str, key='a')", {"a": "1"}),
        ("Chain(Map(lambda r: r), AddFields(b=2))", {"a": 1, "b": 2}),
        ("Chain(Map(lambda r: r.update(b=2) or r), AddFields(c=3))", {"a": 1, "b": 2, "c": 3}),
        ("Chain(Map(dict), AddFields(b=2))", {"a": 1}),
        ("Chain(Select('a'), AddFields(b=2))", {"a": 1}),
        ("Chain(RemoveEmptyOrNullFields(), AddFields(b=2))", {"a": 1}),
    ],
)
def test_a_branch_sees_only_what_was_edited_in_place(flow, branch, seen):
    assert flow(f"Fork({branch}, WriteJson('second.jsonl'))", [{"a": 1}]).lines("second.jsonl") == [seen]


def test_records_that_pass_untouched_are_counted_not_listed(flow):
    ran = flow("AddFields(a=1)", ["text"] * 300)
    assert '"not_objects": 300' in (ran.folder / "work/summary.json").read_text()
    assert len(ran.stderr.splitlines()) < 30


def test_stamps_fill_only_absent_fields_unless_told(flow):
    before = int(time.time())
    stamps = "Chain(UUID(), UUID('id', True), AddTS('ms'), AddTS('s', millis=False, upsert=True))"
    old, new = flow(stamps, [{"_id": 1, "id": 2, "ms": 3, "s": 4}, {}]).records
    assert (old["_id"], old["ms"]) == (1, 3)
    assert [uuid.UUID(text).version for text in {old["id"], new["id"], new["_id"]}] == [4] * 3
    assert before <= old["s"] <= new["ms"] / 1000 + 1 <= time.time() + 1


def test_only_records_go_to_standard_output(flow):
    records = [{"a": "中", "b": None, "c": 1}, "text"]
    ran = flow(
        "Chain(Print('b', 'a'), Prompt('-'), Count(1, 'all'), Wait(0), Sleep(0, 0.001), Print(pretty=True))", records
    )
    pretty = '{\n  "a": "中",\n  "b": null,\n  "c": 1\n}'
    assert ran.stdout == f"{{'b': None, 'a': '中'}}\n-\n{pretty}\ntext\n-\n\"text\"\n"
    assert "Counter[all]: 2" in ran.stderr and "Counter[all] finish, total: 2" in ran.stderr
    assert ran.records == records


def test_printing_keeps_the_order_of_many_records(flow):
    records = [{"n": n, "padding": "x" * 100} for n in range(30_000)]
    assert flow("Chain(SelectVal('n'), Print())", records, "--np", "4").stdout.split() == [*map(str, range(30_000))]


def test_map_after_select_gives_the_same_whether_or_not_a_call_in_its_packet_raises(flow):
    divide = "Map(lambda a, b: a and [a // b], key=['a', 'b'], target_key='c')"
    steps = f"Select('a', 'b'), Filter(lambda r: r['b']), {divide}"
    records = [{"a": a, "b": b} for a in (None, 0, 7, 10**20) for b in (0, 2)]
    wanted = [{**r, "c": r["a"] and [r["a"] // r["b"]]} for r in records if r["b"]]
    assert flow(f"Chain({steps})", records).records == wanted
    ran = flow(f"Chain({steps})", [*records, {"a": "x", "b": 1}], "--allow_failed", "1")
    assert ran.records == [*wanted, {"a": "x", "b": 1, "c": None}] and len(ran.failed) == 1
