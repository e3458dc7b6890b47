"""Steps that work on a packet's columns give what they give record by record."""

import csv
import json
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

KEYS = ["id", "site", "tags", "views", "meta", "meta.name", "new"]
VALUES = [None, True, 0, 7, -3, 2**70, 1.5, "", "a", "b", "中文", 'say "so"\n', "long " * 20]


def record(rng):
    lists = [[], ["x"], ["x", "y", 3], [None, [1], {"id": 1}], "x", None]
    fields = {key: rng.choice(VALUES) for key in ["id", "site", "views", "other"]}
    fields |= {"tags": rng.choice(lists), "meta": rng.choice([{"name": rng.choice(VALUES)}, {}, 5])}
    return dict(rng.sample(list(fields.items()), rng.randint(4, len(fields))))


def step(rng, files):
    one, other, third = rng.sample(KEYS, 3)
    steps = [
        f"Select({one!r}, {other!r}, {third!r})",
        f"RenameFields({ {one: other}!r})",
        f"AddFields({ {one: rng.choice(VALUES)}!r})",
        f"ReplaceFields({ {one: rng.choice(VALUES)}!r})",
        f"CopyFields({ {one: other}!r})",
        f"RemoveFields({one!r})",
        f"Flat(key={rng.choice(['tags', 'tags', one])!r}, inherit_props=True)",
        f"ConcatFields({one!r}, {other!r}, {third!r})",
        f"FieldsNonEmpty({one!r})",
        f"Filter(lambda r: r.get({one!r}) != 'a')",
    ]
    if len(files) < 2 and rng.random() < 0.15:
        names = [f"branch{len(files) + number}.jsonl" for number in range(2)]
        files += names
        branches = ", ".join(f"Chain({step(rng, files)}, WriteJson({name!r}))" for name in names)
        return f"Fork({branches}, copy_data={rng.random() < 0.5})"
    return rng.choice(steps)


@pytest.mark.parametrize("seed", range(40))
def test_a_chain_gives_the_same_by_columns_and_by_rows(flow, tmp_path, seed):
    rng, files, steps = random.Random(seed), [], []
    records = [record(rng) for _ in range(200)]
    steps.append(f"Select{tuple(rng.sample(KEYS, rng.randint(4, 7)))!r}")
    while len(steps) < 6 and not files:
        steps.append(step(rng, files))
    if not files and rng.random() < 0.3:
        steps += ["Group(by='site', emit_fast=False)", *rng.choice([[], ["aggs.Count(target_key='count')"]])]

    def outcome(first):
        flow(f"Chain({first}, {', '.join(steps)})", records)
        summary = json.loads((tmp_path / "work" / "summary.json").read_text())
        counts = [[it[key] for key in ["rows_in", "rows_out", "dropped", "failed"]] for it in summary["operators"]]
        return counts, [(tmp_path / name).read_text() for name in [*files, "result.jsonl"]]

    assert outcome("Map(lambda r: r)") == outcome("Map(lambda r: dict(r))"), steps


def condition(rng, depth=0):
    def operand():
        key, constant = rng.choice(["id", "site", "views", "absent"]), rng.choice([*VALUES, "7", 7.0])
        field = rng.choice([f"r[{key!r}]", f"r.get({key!r})", f"r.get({key!r}, {constant!r})"])
        call = f"{rng.choice(['len', 'int', 'float', 'abs', 'bool', 'str'])}({field})"
        return rng.choice([field, field, call, f"({field} or {constant!r})", repr(constant)])

    def sign():
        return rng.choice(["==", "!=", "<", "<=", ">", ">=", "in", "not in"])

    among = rng.choice([("a", "7"), ["a", 7, None], {"b", 0}, "ab", ["a", *range(40)]])
    simple = [operand(), f"{operand()} {sign()} {operand()}", f"{operand()} {sign()} {operand()} {sign()} {operand()}"]
    simple += [
        f"{operand()} {rng.choice(['in', 'not in'])} {among!r}",
        f"r.get('id') is {rng.choice(['', 'not '])}None",
    ]
    if depth == 2 or rng.random() < 0.4:
        return rng.choice(simple)
    return f"{rng.choice(['', 'not '])}({condition(rng, depth + 1)} {rng.choice(['and', 'or'])} {condition(rng, 2)})"


@pytest.mark.parametrize("form", ["lines", "selected", "csv", "parquet"])
def test_filters_on_columns_keep_what_python_keeps(flow, tmp_path, form):
    rng, loader, first = random.Random(form), None, "Chain()"
    records = [{"n": n, **record(rng), **rng.choice([{}, {"views": "7"}])} for n in range(300)]
    if form != "lines":
        records = [{key: it.get(key) for key in ["n", "id", "site", "views"]} for it in records]
    if form == "selected":
        first = "Select('n', 'id', 'site', 'views')"
    elif form == "csv":
        records = [{key: str(value or "") for key, value in it.items()} | {"n": str(it["n"])} for it in records]
        with open(tmp_path / "in.csv", "w", newline="") as file:
            csv.writer(file).writerows([records[0], *map(dict.values, records)])
        loader = "CSV('in.csv')"
    elif form == "parquet":
        kinds = {"id": [None, 0, 7, -3], "site": [None, "", "a", "7"], "views": [None, 0.0, 1.5, 7.0]}
        records = [{"n": n} | {key: rng.choice(values) for key, values in kinds.items()} for n in range(300)]
        pq.write_table(pa.Table.from_pylist(records), tmp_path / "in.parquet")
        loader = "parquet.Parquet('in.parquet')"
    tests = [(rng.choice(["Filter", "Not"]), f"lambda r: {condition(rng)}") for _ in range(150)]
    branches = [f"Chain({name}({test}), WriteJson('{number}.jsonl'))" for number, (name, test) in enumerate(tests)]
    ran = flow(f"Chain({first}, Fork({', '.join(branches)}))", records, "--allow_failed", 10**6, loader=loader)
    failures = 0
    for number, (name, test) in enumerate(tests):
        function, kept = eval(test), []
        for it in records:
            try:
                kept += [it["n"]] * (bool(function(it)) == (name == "Filter"))
            except (KeyError, TypeError, ValueError):
                failures += 1
        assert [it["n"] for it in ran.lines(f"{number}.jsonl")] == kept, (name, test)
    assert len(ran.failed) == failures
