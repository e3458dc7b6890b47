"""What users' SmartETL classes share with each other and with the flow."""

from textwrap import dedent

import pytest
from smartetl_classes import ENGINE, WORKER, numbered, ops, whole  # noqa: F401

# ruff: noqa: F811


@pytest.mark.parametrize("chain", ["Chain", "tamis.smartetl.Chain"])
def test_neighbours_hand_on_their_objects(flow, ops, chain):
    ops("""
        from collections import Counter
        class First(Processor):
            def on_data(self, data, *args):
                if hasattr(self, "seen"):
                    return self.seen.update(data)
                self.seen = Counter(data)
                return self.seen
        class Hold(Processor):
            def __process__(self, data, *args):
                if data is None:
                    return self.held.most_common(1)[0][0]
                self.held = data
    """)
    assert flow(f"{chain}(my_ops.First(), my_ops.Hold())", ["a", "bb"]).records == ["b"]


@pytest.mark.parametrize(("copy", "seen"), [(False, {"t": "A", "quiet": 1, "late": 1, "fresh": 1}), (True, {"t": "a"})])
def test_later_branches_see_edits(whole, ops, copy, seen):
    ops("""
        class Quiet(DictProcessorBase):
            def on_data(self, data, *args):
                data["quiet"] = 1
        class Fresh(DictProcessorBase):
            def on_data(self, data, *args):
                data["fresh"] = 1
                return dict(data)
    """)
    branches = "Chain(my_ops.Upper('t'), my_ops.Quiet), Chain(Upper('t'), AddFields(late=1))"
    processor = f"Fork({branches}, Chain(my_ops.Fresh, AddFields(unseen=1)), Print, copy_data={copy})"
    assert whole(processor, [{"t": "a"}]) == [str(seen)]


def test_classes_as_predicates(flow, ops, tamis):
    ops("""
        class Step(DictProcessorBase):
            def on_data(self, data, *args):
                return {**data, "n": data["n"] + 4}
        class Odd(Filter):
            def on_data(self, data, *args):
                return data if data["n"] % 2 else None
    """)
    steps = "All(my_ops.Over(0), Not(Over(4))), If(Upper('t'), my_ops.Odd), While(my_ops.Step, small)"
    records = [{"n": n, "t": "x"} for n in range(6)]
    ran = flow(f"Chain({steps})", records, nodes={"up": "my_ops.Upper('t')", "small": "Not(my_ops.Over(5))"})
    assert [(row["n"], row["t"]) for row in ran.records] == [(9, "X"), (6, "x"), (7, "X"), (8, "x")]
    assert ENGINE in tamis("check", "flow.yaml").stdout


SHARING = """
    SEEN = []
    def count(record):
        return len(SEEN)
    class Remember(Processor):
        def __init__(self, seen=SEEN):
            self.seen = seen
        def on_data(self, data, *args):
            self.seen.append(data)
            return data
    class Size(Processor):
        def on_data(self, data, *args):
            return len(SEEN)
    class Apply(Processor):
        def __init__(self, function):
            self.function = function
        def on_data(self, data, *args):
            return self.function(data)
    def made():
        return Chain(Remember(), Size())
    class Both(Chain):
        pass
"""


@pytest.mark.parametrize(
    ("processor", "where"),
    [
        ("Chain(my_ops.Remember, my_ops.Size)", WORKER),
        ("my_ops.Both(my_ops.Remember(), my_ops.Size())", WORKER),
        ("Chain(my_ops.Remember, Map('my_ops.count'))", ENGINE),
        ("Chain(my_ops.Remember(seen), Map(lambda r: len(seen)))", ENGINE),
        ("Chain(memory, Map(lambda r: len(memory.seen)))", ENGINE),
        ("my_ops.Apply(lambda r: r['n'] + 1)", ENGINE),
        ("my_ops.made()", ENGINE),
    ],
)
def test_shared_state(flow, ops, tamis, processor, where):
    ops(SHARING)
    ran = flow(processor, numbered(30), consts={"seen": []}, nodes={"memory": "my_ops.Remember([])"})
    assert ran.records == list(range(1, 31))
    assert where in tamis("check", "flow.yaml").stdout


@pytest.mark.parametrize(
    ("top", "counted", "are_independent"),
    [
        ("import re; WORD = re.compile('a')", "self.n + len(WORD.findall('a'))", True),
        ("def count(it): return it.n + 1", "count(self)", True),
        ("", "self.log.append(0) or len(self.log)", False),
        ("", "setattr(type(self), 'all', self.all + 1) or self.all", False),
        ("", "setattr(Counter, 'all', self.all + 1) or self.all", False),
        ("N = 0\ndef count():\n global N; N += 1; return N", "count()", False),
        ("def count(log=[]): log.append(0); return len(log)", "count()", False),
        ("LOGS = ([],)", "[LOGS[0].append(0) or len(LOGS[0]) for _ in 'a'][0]", False),
        ("import itertools; N = itertools.count(1)", "next(N)", False),
        ("from itertools import count; count = count(1).__next__", "count()", False),
        ("def f():\n log = []; return lambda: log.append(0) or len(log)\ncount = f()", "count()", False),
        ("", "open('log', 'a').write('x') and os.path.getsize('log')", False),
    ],
)
def test_only_classes_that_cannot_notice_each_other_take_batches(flow, ops, tamis, top, counted, are_independent):
    log = "log = []" if "self.log" in counted else ""
    counter = f"""
        class Counter(Processor):
            n = all = 0
            {log}
            def on_data(self, data, *args):
                self.n = {counted}
                return [*data, self.n]
    """
    ops(top + dedent(counter))
    ran = flow("Chain(my_ops.Counter, Map(list), my_ops.Counter)", [[], [], []])
    assert ran.records == ([[1, 1], [2, 2], [3, 3]] if are_independent else [[1, 2], [3, 4], [5, 6]])
    assert ("record by record" not in tamis("check", "flow.yaml").stdout) == are_independent
