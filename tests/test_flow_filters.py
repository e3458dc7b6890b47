"""Filters and matchers of records."""

import time

import pytest

N = [{"n": n} for n in range(6)]
TEXTS = [{"t": "Élan vital"}, {"t": "卫星发射"}, {"t": "plain"}, {}]
ORDERS = [
    {"id": 1, "items": [{"price": 5, "kind": "pen"}, {"price": 20.5, "kind": "book"}]},
    {"id": 2, "items": [{"price": "30", "kind": None}], "pick": "id"},
    {"items": [], "名字": "李雷"},
]


def matching(pattern):
    return f"matcher.JsonPathMatch({pattern!r})"


# The places of the records that are kept.
CASES = [
    ("Filter(lambda r: r['n'] % 2)", N, [1, 3, 5]),
    ("Filter(lambda t: True, key='t')", [*TEXTS, "t"], [0, 1, 2]),
    ("Filter()", [0, ""], [0, 1]),
    ("WhiteList([1.0, '2', None], 'n')", [*N, {}], [1, 6]),
    ("WhiteList([[1], {'a': 2}])", [[1], {"a": 2}, [2]], [0, 1]),
    ("WhiteList([str(n) for n in range(0, 99, 2)])", ["4", "5", 4], [0]),
    ("BlackList({'plain': 0}, key='t')", TEXTS, [0, 1, 3]),
    ("TakeN(2)", N, [0, 1]),
    ("SkipN(4)", N, [4, 5]),
    ("Limit(2)", N, [0, 1]),
    ("Limit(2, 3)", N, [2, 3, 4]),
    ("FieldsExist('a', 'b')", [{"a": None, "b": 0}, {"a": 1}, "ab"], [0]),
    ("FieldsNonEmpty('n')", [*N[:2], {"n": [0]}, {"n": {}}, {}], [1, 2]),
    ("All(lambda n: n > 1, BlackList([3]), key='n')", N, [2, 4, 5]),
    ("Any(TakeN(1), WhiteList([4], 'n'))", N, [0, 4]),
    ("Not(Filter(bool, key='n'), key='n')", N, [0]),
    ("Not(Filter(bool, key='t'))", TEXTS, [3]),
    ("KeywordFilter('t', [' éLAN', '', '卫星'])", TEXTS, [2]),
    ("KeywordFilterV2('t', ['élan', '卫星 '], 'keep')", TEXTS, [1]),
    ("LengthFilter('t', max_length=4)", [*TEXTS, {"t": ""}, {"t": {"a": 1}}], [1, 5]),
    ("FilterByTime(offset_days=-1)", [0, int(time.time() * 1000), 1.0, "0"], [0]),
    ("FilterByTime('t')", [{"t": int(time.time() * 1000)}, {"t": 10**30}], [0]),
    ("matcher.SimpleMatch({'a.b': None}, n=1)", [{"a": {"b": None}, "n": 1}, {"a.b": None, "n": 1}, N[1]], [0, 1]),
    (matching("$.items[0].kind"), ORDERS, [0, 1]),
    (matching("$.items[-2]"), ORDERS, [0]),
    (matching("$.items[1:]"), ORDERS, [0]),
    (matching('$["pick", "名字"]'), ORDERS, [1, 2]),
    (matching("$[@.pick]"), ORDERS, [1]),
    (matching("$..price[?(@ >= 20)]"), ORDERS, [0]),
    (matching("$.items[?(@.price)]"), ORDERS, []),
    (matching('$.items[*][?(@.kind = "pen" and not @.price > $.id)]'), ORDERS, []),
    (matching("$[?(@.id = 1 or @.id = 2 and @.pick)]"), ORDERS, [1]),
    (matching("$[?(@.items = [] or @.items.length() > 1)]"), ORDERS, [0, 2]),
    (matching('$.名字.charAt(-1)[?(@ = "\\u96f7")]'), ORDERS, [2]),
    (matching('$.keys()[*][?(@.substring(0, 2) = "pi")]'), ORDERS, [1]),
]


@pytest.mark.parametrize(("test", "records", "kept"), CASES)
def test_a_filter_keeps_its_records(flow, test, records, kept):
    assert flow(test, records).records == [records[place] for place in kept]


@pytest.mark.parametrize(("test", "records", "kept"), [case for case in CASES if "t" not in case[1]][::3])
def test_not_keeps_the_others(flow, test, records, kept):
    assert flow(f"Not({test})", records).records == [it for place, it in enumerate(records) if place not in kept]


@pytest.mark.parametrize("test", ["KeywordFilter(keywords='x')", "LengthFilter()", "Filter(len)"])
def test_a_value_that_a_filter_cannot_judge_fails_its_row(flow, test):
    ran = flow(test, ["a", 1], status=3)
    assert ran.records == ["a"] and [failed["source"] for failed in ran.failed] == ["in.jsonl:2"]


@pytest.mark.parametrize(
    ("test", "message"),
    [
        ("WhiteList(None)", "takes a list, a set or a map"),
        ("Sample(10)", "from 0 to 1"),
        ("KeywordFilter(keywords=['a'], action='kept')", "'drop' or 'keep'"),
        (matching("items"), "needs `$` at character 1"),
        (matching("$[?(@.a > 1 && @.b)]"), "needs `)` at character 13"),
        (matching("$.a.size()"), "one of the functions"),
        (matching("$" + ".a" * 201), "over 200 parts"),
    ],
)
def test_a_mistake_is_refused(flow, test, message):
    assert message in flow(test, status=2).stderr


@pytest.mark.parametrize("sample", ["Sample(0.25{})", "Not(Sample(0.75{}))"])
def test_a_seed_alone_decides_the_sample(flow, sample):
    records = [{"n": n, "copies": [0, 1], "padding": "x" * 100} for n in range(10_000)]

    def draw(seed, cores):
        processor = f"Chain(Flat('copies', inherit_props=True), {sample.format(seed)})"
        return [(it["n"], it["copies"]) for it in flow(processor, records, "--np", cores).records]

    drawn = draw(", seed=1", "1")
    assert 4700 < len(drawn) < 5300
    assert 4100 < len({n for n, _ in drawn}) < 4650, "the children of one record are drawn independently"
    assert drawn == draw(", seed=1", "4") != draw(", seed=2", "4")
    assert draw("", "1") != draw("", "1")
