"""Users' SmartETL classes as steps of a pipeline."""

import threading

import pytest
from tamis import from_items, ops
from tamis.errors import UsageError
from tamis.smartetl import Filter, Processor

ROWS = [{"k": "a"}, {"k": "b"}, {"k": "a"}]


class Dedup(Filter):
    def __init__(self, seen):
        super().__init__(lambda key: key not in self.seen and not self.seen.append(key), "k")
        self.seen = seen


class Hold(Processor):
    def __init__(self):
        self.rows = []

    def __process__(self, data, *args):
        return (row for row in self.rows) if data is None else self.rows.append(data)


class Locked(Processor):
    def __init__(self):
        self.lock = threading.Lock()

    def on_data(self, data, *args):
        return data


@pytest.mark.parametrize("given", [(Dedup, []), (Dedup([]),), (ops.Chain(Dedup([])),), (ops.Filter(Dedup([])),)])
def test_every_run_starts_afresh(given):
    pipeline = from_items(ROWS).apply(*given)
    assert pipeline.to_list() == pipeline.to_list() == ROWS[:2]


@pytest.mark.parametrize("given", [Hold, Hold()])
def test_a_sample_leaves_no_rows_behind(given):
    pipeline = from_items(ROWS).apply(given)
    assert (pipeline.take(1), pipeline.to_list()) == (ROWS[:1], ROWS)


def test_an_instance_at_two_places_is_one():
    dedup = Dedup([])
    assert from_items(ROWS).apply(dedup, dedup).to_list() == dedup.seen == []


def test_what_cannot_be_copied_is_given_as_a_class():
    with pytest.raises(UsageError, match=r"apply\(Locked, …\)"):
        from_items(ROWS).apply(Locked()).to_list()
    assert from_items(ROWS).apply(Locked).to_list() == ROWS


def test_a_class_is_constructed_once_for_each_run():
    made = []

    class Noted(Processor):
        def __init__(self):
            made.append(self)

    pipeline = from_items(ROWS).apply(Noted)
    assert pipeline.explain() and not made
    assert pipeline.to_list() == pipeline.to_list() == [] and len(made) == 2
