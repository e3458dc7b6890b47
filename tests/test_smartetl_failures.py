"""What an exception or a crash in users' SmartETL classes costs."""

from textwrap import dedent

import pytest
from smartetl_classes import numbered, ops  # noqa: F401

# ruff: noqa: F811


def test_an_exception_fails_its_row_and_nothing_is_repeated(flow, ops):
    ops("""
        class Counting(Processor):
            calls = 0
            def on_data(self, data, *args):
                self.calls += 1
                return [self.calls, 6 // (data["n"] - 1)]
    """)
    ran = flow("my_ops.Counting", numbered(3), status=3)
    assert ran.records == [[1, -6], [3, 6]]
    (failed,) = ran.failed
    assert failed["operator"].endswith("(Counting)") and "ZeroDivisionError" in failed["reason"]


CRASH = """
    class Crash(Processor):
        def on_data(self, data, *args):
            return os._exit(9) if data["n"] == 20 else data
    class Holder(Buffer):
        pass
"""


def test_a_crash_costs_its_row(flow, ops):
    ops(CRASH)
    ran = flow("my_ops.Crash", numbered(50), status=3)
    assert ran.records == [row for row in numbered(50) if row["n"] != 20] and len(ran.failed) == 1


@pytest.mark.parametrize(
    ("members", "work", "goes_on"),
    [
        ("def __init__(self, **options): super().__init__(**options); self.key = 'n'", "data[self.key] += 0", True),
        ("WORDS = ('a',)", "print(self.WORDS)", True),
        ("def __init__(self): self.seen = set()", "self.seen.add(data['n'])", False),
        ("def __init__(self): self.seen = {}", "self.seen[data['n']] = 1", False),
        ("seen = []", "self.seen.append(1)", False),
        ("count = 0", "self.count += 1", False),
        ("", "global LAST; LAST = data", False),
        ("", "open('log', 'a').write('x')", False),
        ("", "os.close(os.open('log', os.O_CREAT))", False),
        ("def on_start(self): print('started')", "pass", False),
    ],
)
def test_a_crash_stops_the_run_if_more_than_its_row_may_be_lost(flow, ops, members, work, goes_on):
    other = f"""
    class Other(Processor):
        {members}
        def on_data(self, data, *args):
            {work}
            return data
    """
    ops(CRASH + other)
    ran = flow("Chain(my_ops.Other, my_ops.Crash)", numbered(30), status=3 if goes_on else 1)
    assert len(ran.records) == 29 if goes_on else ran.stdout.count("started") == ("on_start" in members)


def test_rows_that_a_class_with_state_drops_are_counted(flow, ops):
    ops("""
        class Dedup(Processor):
            seen = set()
            def on_data(self, data, *args):
                return None if data in self.seen else self.seen.add(data) or data
    """)
    ran = flow("my_ops.Dedup", [1, 2, 1])
    assert (ran.records, ran.summary["dropped"]) == ([1, 2], 1)


def test_an_exception_in_a_neighbour_costs_one_record(flow, ops):
    ops("""
        from dataclasses import dataclass
        @dataclass
        class Part:
            n: int
        class Parts(Processor):
            def __process__(self, data, *args):
                return (Part(n) for n in ([6, 0, 12] if data is None else data))
        class Divide(Processor):
            def on_data(self, data, *args):
                return 12 // data.n if data.n >= 0 else None
    """)
    ran = flow("Chain(my_ops.Parts, my_ops.Divide)", [[1, 0, 2], [0], [-1], [3]], status=3, nodes={})
    assert ran.records == [12, 6, 4, 2, 1]
    assert [(it["operator"], it["reason"][:17]) for it in ran.failed] == [("Parts > Divide", "ZeroDivisionError")] * 3


@pytest.mark.parametrize("is_real", [False, True])
def test_a_map_that_raises_fails_its_row(flow, tmp_path, is_real):
    hiding = """
        class Map:
            on_start = on_complete = lambda self: None
            def __init__(self, mapper):
                self.mapper = mapper
            def __process__(self, data):
                try:
                    return data and self.mapper(data)
                except Exception:
                    return None
    """
    mine = """
        from smartetl.processor import Map
        class Invert(Map):
            def __init__(self):
                super().__init__(self)
            def __call__(self, data):
                return 6 // data["n"]
    """
    if is_real:
        (tmp_path / "smartetl").mkdir()
        (tmp_path / "smartetl/__init__.py").touch()
        (tmp_path / "smartetl/processor.py").write_text(dedent(hiding))
    (tmp_path / "mine.py").write_text(dedent(mine))
    ran = flow("mine.Invert", numbered(3), status=3)
    assert ran.records == [6, 3] and ["ZeroDivisionError" in it["reason"] for it in ran.failed] == [True]


def test_a_crash_that_loses_held_rows_stops_the_run(flow, ops, tmp_path):
    ops(CRASH)
    flow("Chain(my_ops.Crash, my_ops.Holder)", numbered(50), status=1)
    assert not (tmp_path / "result.jsonl").exists()


@pytest.mark.parametrize("processor", ["my_ops.Broken", "Not(my_ops.Broken)", "my_ops.Late"])
def test_a_failure_outside_the_records_stops_the_run(flow, ops, processor):
    ops("""
        class Broken(Filter):
            def __init__(self):
                raise OSError("no connection")
        class Late(Processor):
            def on_complete(self):
                raise OSError("no connection")
    """)
    assert "OSError: no connection" in flow(processor, numbered(3), status=1).stderr
