"""Steps that work on a packet's columns give what they give record by record."""

import json
import random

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
