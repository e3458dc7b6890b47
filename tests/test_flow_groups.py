"""Distinct, Group, Sort and the aggregates against plain Python, in memory and on disk."""

import itertools
import json
import math
import random

import numpy
import pytest

# With this limit, everything that can go to disk does.
TINY = ("--memory_limit", "100KB")
LIMITS = pytest.mark.parametrize("limit", [(), TINY], ids=["memory", "disk"])


def same(got, expected):
    """Unlike `==`, tells 1 from 1.0 and sees the order of keys."""
    assert [json.dumps(record) for record in got] == [json.dumps(record) for record in expected]


def counted(ran, name):
    return sum(step.get("counters", {}).get(name, 0) for step in ran.summary["operators"])


def sample(count, keys, seed=0):
    """Several packets of records. A third share one key, and the others have one of `keys`."""
    rng = random.Random(seed)

    def record(number):
        key = "big" if rng.random() < 1 / 3 else rng.choice([int, str, "键{}".format])(rng.randrange(keys))
        mixed = rng.choice([None, True, rng.randrange(-9, 9), rng.random() * 1e6, "1,200.5", "n/a", 2**70, [1]])
        fields = {"k": key, "i": number, "v": mixed, "f": rng.gauss(0, 1e3), "pad": "é\n" * rng.randrange(30)}
        return {name: value for name, value in fields.items() if name == "i" or rng.random() < 0.97}

    return [record(number) for number in range(count)]


def grouped(records, neighbours=False):
    def key(record):
        return str(record.get("k"))

    if neighbours:
        return [{"key": key, "values": list(run)} for key, run in itertools.groupby(records, key)]
    groups = {}
    for record in records:
        groups.setdefault(key(record), []).append(record)
    return [{"key": key, "values": values} for key, values in groups.items()]


def numbers(records, field):
    values = [1200.5 if record.get(field) == "1,200.5" else record.get(field) for record in records]
    return [value for value in values if isinstance(value, int | float)]


def added(values):
    """From the left, which `sum` no longer does for floats."""
    return list(itertools.accumulate(values, initial=0))[-1]


def ordered(records, key, reverse=False):
    present = [record for record in records if key(record) is not None]
    return sorted(present, key=key, reverse=reverse) + [record for record in records if key(record) is None]


RECORDS = sample(12_000, 1500)
RUNS = sorted(RECORDS[:8000], key=lambda record: str(record.get("k"))) + RECORDS[8000:]
STATISTICS = {
    "Count()": len,
    "Sum('v')": lambda group: added(numbers(group, "v")),
    "Sum('f', init=0.5)": lambda group: 0.5 + added(numbers(group, "f")),
    "Min('v')": lambda group: min(numbers(group, "v"), default=None),
    "Max('f')": lambda group: max(numbers(group, "f"), default=None),
    "Mean('v')": lambda group: added(found) / len(found) if (found := numbers(group, "v")) else None,
}
SPREADS = {
    "Std('f')": lambda group: float(numpy.std(found)) if (found := numbers(group, "f")) else None,
    "Var('i')": lambda group: float(numpy.var(numbers(group, "i"))),
}
SELECTIONS = {
    "First()": lambda group: group[0],
    "Last()": lambda group: group[-1],
    "Nth(2)": lambda group: group[2] if len(group) > 2 else None,
    "Nth(-2)": lambda group: group[-2] if len(group) > 1 else None,
    "Head(2)": lambda group: group[:2],
    "Head(-1)": lambda group: group[:-1],
    "Tail(3)": lambda group: group[-3:],
    "Tail(0)": lambda group: [],
    "OrderBy('f', descend=True)": lambda group: ordered(group, lambda record: record.get("f"), reverse=True),
    "Distinct('f')": lambda group: list(dict.fromkeys(record.get("f") for record in group)),
    "Collect('v')": lambda group: [record["v"] for record in group if record.get("v")],
    "Collect('v', keep_null=True)": lambda group: [record.get("v") for record in group],
    "Reduce(lambda group: group[-1]['i'])": lambda group: group[-1]["i"],
    "ReduceBy(len, lambda total, r: total + r['i'])": lambda group: len(group) + sum(record["i"] for record in group),
}


@LIMITS
@pytest.mark.parametrize("neighbours", [False, True])
def test_groups_hold_their_records_in_order(flow, limit, neighbours):
    ran = flow(f"Group('k', emit_fast={neighbours})", RUNS, *limit)
    same(ran.records, grouped(RUNS, neighbours))
    assert (counted(ran, "spilled_bytes") > 0) == bool(limit)


@LIMITS
@pytest.mark.parametrize("neighbours", [False, True])
@pytest.mark.parametrize("models", [STATISTICS, STATISTICS | SPREADS, SELECTIONS | STATISTICS | SPREADS], ids=len)
def test_aggregates_give_pythons_digits(flow, limit, neighbours, models):
    """The three sets make a group keep running statistics, the fields they need, and whole records."""
    steps = [f"aggs.{step}._set(target_key={step!r})" for step in models]
    ran = flow(f"Chain(Group('k', {neighbours}), {', '.join(steps)}, aggs.Count())", RUNS, *limit)
    expected = [
        {**group, "values": len(group["values"]), **{step: model(group["values"]) for step, model in models.items()}}
        for group in grouped(RUNS, neighbours)
    ]
    same(ran.records, expected)
    assert counted(ran, "not_numbers") == 3 * sum(record.get("v") in ("n/a", [1]) for record in RUNS)


def test_long_lists_have_numpys_deviation_and_big_integers_an_exact_mean(flow):
    rng = random.Random(1)
    lists = [
        [make() for _ in range(size)]
        for size in (7, 8, 129, 20_001)
        for make in (rng.random, lambda: rng.getrandbits(60))
    ]
    steps = "Chain(aggs.Std('v', target_key='std'), aggs.Mean('v'))"
    ran = flow(steps, [{"values": [{"v": number} for number in values]} for values in lists])
    same(ran.records, [{"values": added(values) / len(values), "std": float(numpy.std(values))} for values in lists])


def test_a_seed_repeats_a_sample(flow):
    def drawn(seed, *options):
        ran = flow(f"Chain(Group('k', False), aggs.Sample(0.25, seed={seed}))", RECORDS, *options)
        return [record["i"] for group in ran.records for record in group["values"]]

    first = drawn(7, "--np", "1")
    assert 2700 < len(first) < 3300
    assert first == drawn(7, *TINY) != drawn(8)


@LIMITS
def test_distinct_keeps_the_first(flow, limit):
    records = sample(12_000, 20_000)
    firsts = {}
    for record in records:
        firsts.setdefault(record.get("k"), record)
    ran = flow("Distinct('k')", records, *limit)
    same(ran.records, firsts.values())
    assert (counted(ran, "spilled_bytes") > 0) == bool(limit)
    repeated = [record for record in records if firsts[record.get("k")] is not record]
    same(flow("Not(Distinct('k'))", records, *limit).records, repeated)


@LIMITS
@pytest.mark.parametrize(
    ("step", "key", "reverse"),
    [
        ("Sort(key='f')", lambda r: r.get("f"), False),
        ("Sort(key='pad', reverse=True)", lambda r: r.get("pad"), True),
        ("Sort(lambda r: (r['i'] % 7, str(r.get('k'))), reverse=True)", lambda r: (r["i"] % 7, str(r.get("k"))), True),
        (
            "Sort(lambda r: (__import__('datetime').timedelta(r['i'] % 9), -r['i']))",
            lambda r: (r["i"] % 9, -r["i"]),
            False,
        ),
        ("Collect('single')", lambda r: 0, False),
    ],
)
def test_sort_is_stable_with_missing_keys_last(flow, limit, step, key, reverse):
    same(flow(step, RECORDS, *limit).records, ordered(RECORDS, key, reverse))


@LIMITS
def test_lists_of_records_span_packets(flow, limit):
    same(flow("Buffer(5000)", RECORDS, *limit).records, [RECORDS[at : at + 5000] for at in (0, 5000, 10_000)])
    same(flow("Sort(key='i', reverse=True, mode='batch')", RECORDS, *limit).records, [RECORDS[::-1]])
    steps = "Chain(Group('k', False), aggs.Count(target_key='n'), Sort(key='n'))"
    groups = [group | {"n": len(group["values"])} for group in grouped(RECORDS)]
    same(flow(steps, RECORDS, *limit).records, ordered(groups, lambda group: group["n"]))


@pytest.mark.parametrize(
    ("step", "records", "expected"),
    [
        ("Collect()", [1, 2], []),
        ("Collect('bypass')", [2, 1], [2, 1]),
        ("Collect('batch')", [], [[]]),
        ("Sort()", [2, math.inf, True, -1.5, 2**70], [-1.5, True, 2, 2**70, math.inf]),
        ("Sort(reverse=True)", [1, math.nan, 3], [3, 1, math.nan]),
        (
            "Distinct(['a', 'b.c'])",
            [{"a": 1}, {"a": 1.0, "b": None}, {"a": 1, "b": {"c": 0}}],
            [{"a": 1}, {"a": 1, "b": {"c": 0}}],
        ),
        ("aggs.Count()", [1, {"other": [1]}], [1, {"other": [1]}]),
        ("aggs.Sum('v', source_key='rows')", [{"rows": [{"v": 1}, {"v": "2"}]}], [{"rows": 3.0}]),
        (
            "If(Group('k'), lambda r: 'k' in r)",
            [{"k": 1}, {}, {"k": 2}, {"j": 1}],
            [{}, {"key": "1", "values": [{"k": 1}]}, {"j": 1}, {"key": "2", "values": [{"k": 2}]}],
        ),
    ],
)
def test_small_cases(flow, step, records, expected):
    same(flow(step, records).records, expected)


@pytest.mark.parametrize(
    ("step", "second", "reason"),
    [
        ("Group('k')", 5, "not an object with the field `k`"),
        ("Group('k', False)", [1], "not an object with the field `k`"),
        ("Distinct('k')", "text", "not an object with the field `k`"),
        ("Sort(key='k')", {"k": "2"}, "the key is text, but the first key was a number"),
        ("Sort(key='k')", {"k": {}}, "cannot be put in order"),
        ("aggs.Sum('v')", {"values": 3}, "not a list"),
        ("aggs.OrderBy('v')", {"values": [{"v": 1}, {"v": "1"}]}, "the key is text"),
    ],
)
def test_a_record_that_does_not_fit_fails_alone(flow, step, second, reason):
    ran = flow(step, [{"k": 1}, second, {"k": 3}], status=3)
    [failed] = ran.failed
    assert failed["source"].endswith("in.jsonl:2") and reason in failed["reason"]
    assert len(ran.records) == 2


@pytest.mark.parametrize("step", ["Sort(key='f')", "Chain(Group('i', False), aggs.First(), SelectVal('values'))"])
def test_rows_from_disk_keep_their_lines(flow, step):
    ran = flow(f"Chain({step}, Filter(lambda r: 1 / (r['i'] - 9000)))", RECORDS, *TINY, status=3)
    assert [failed["source"].split(":")[-1] for failed in ran.failed] == ["9001"]
