"""Users' subclasses of SmartETL's processors and loaders."""

import json
import os
import random
import subprocess
import sys
from textwrap import dedent

import pytest

HEAD = """
import os
from smartetl.loader import Loader
from smartetl.processor import Buffer, Chain, Filter, Flat, Map, Message, Processor, Reduce, WriteText
from smartetl.processor.base import DictProcessorBase, ReduceBase
from smartetl.processor.buffer import BufferedWriter

class Upper(DictProcessorBase):
    suffix = ""
    def __init__(self, key):
        self.key = key
    def on_data(self, data, *args):
        data[self.key] = data[self.key].upper() + self.suffix
        return data

class Over(Filter):
    def __init__(self, least, key="n"):
        super().__init__(self, key)
        self.least = least
    def __call__(self, value):
        return value > self.least

class Say(Processor):
    def __init__(self, tag):
        self.tag = tag
        print("made", tag)
    def on_start(self):
        print("start", self._get("tag"), self.name)
    def on_data(self, data, *args):
        print(self.tag, data)
        return data
    def on_complete(self):
        print("complete", self.tag)
"""
WORKER, ENGINE = "Python, in a worker", "Python, in the engine's process"


def numbered(count):
    return [{"n": n} for n in range(count)]


@pytest.fixture(autouse=True)
def ops(tmp_path):
    """Writes `my_ops.py`, with more classes if it is called."""

    def write(more=""):
        (tmp_path / "my_ops.py").write_text(HEAD + dedent(more))

    write()
    return write


@pytest.fixture
def whole(tamis, tmp_path):
    """Runs a flow whose processor is exactly the one given, and returns the lines that it prints."""

    def call(processor, records, status=0, **nodes):
        text = {"nodes": nodes, "loader": f"Array({records})", "processor": processor}
        (tmp_path / "flow.yaml").write_text(json.dumps(text))
        return tamis("run", "flow.yaml", status=status).stdout.splitlines()

    return call


def test_spellings_of_a_node(flow):
    nodes = {"first": "my_ops.Upper('a')", "second": "processor.my_ops.Upper('b')._set(suffix='!')"}
    others = "wikidata_filter.iterator.my_ops.Upper(key='c'), Upper('d'), \"my_ops.Upper('e')\""
    ran = flow(f"Chain(first, second, {others})", [dict.fromkeys("abcdef", "x"), 7], "--first.key", "f", nodes=nodes)
    assert ran.records == [{"a": "x", "b": "X!", "c": "X", "d": "X", "e": "X", "f": "X"}, 7]
    assert ran.summary["operators"][1]["name"].startswith("first (Upper) > second (Upper) > Upper")


def test_the_earlier_revisions_imports(flow, tmp_path):
    source = """
        from wikidata_filter.iterator import JsonIterator
        from wikidata_filter.iterator.aggregation import BufferedWriter, ReduceBase
        from wikidata_filter.iterator.base import DictProcessorBase, Message
        from wikidata_filter.iterator.filter import Filter
        from wikidata_filter.iterator.mapper import Flat, Map
        from wikidata_filter.loader.base import DataProvider

        class Words(Flat):
            def __init__(self):
                super().__init__("t", "kv", True)
            def transform(self, text):
                return [{"word": word} for word in text.split()]
    """
    (tmp_path / "old.py").write_text(dedent(source))
    assert flow("old.Words", [{"t": "a b", "id": 1}]).records == [{"word": "a", "id": 1}, {"word": "b", "id": 1}]


def test_the_families(flow, ops):
    ops("""
        class Double(Map):
            def __init__(self, key, **options):
                super().__init__(self, key=key, **options)
            def __call__(self, value):
                return value * 2
        class Digits(Flat):
            def transform(self, number):
                return list(str(number))
        class Ids(Reduce):
            def __call__(self, rows):
                return "".join(row["digit"] for row in rows)
    """)
    digits = "my_ops.Digits('d', 'digit', inherit_props=True)"
    chain = f"Chain(my_ops.Over(5), my_ops.Double('n', target_key='d'), {digits}, Group('n'), my_ops.Ids)"
    assert flow(chain, [*numbered(8), {}]).records == [{"key": "6", "values": "12"}, {"key": "7", "values": "14"}]


def test_results(flow, ops):
    ops("""
        class Various(Processor):
            def on_data(self, data, *args):
                return [None, 0, [1, 2], Message.normal("in"), (it for it in ["a", None, {}])][data["n"]]
    """)
    assert flow("my_ops.Various", numbered(5)).records == [0, [1, 2], "in", "a", {}]


def test_a_record_that_is_yielded_again_is_a_copy(flow, ops):
    ops("""
        class Again(Processor):
            def on_data(self, data, *args):
                for data["n"] in range(3):
                    yield data
    """)
    assert flow("my_ops.Again", [{}]).records == numbered(3)


@pytest.mark.parametrize("records", [[], [1, 2]])
def test_order_of_calls(whole, records):
    lines = whole("Chain(a, Fork(b, Chain(c, a)))", records, c="my_ops.Say('c')", a="Say('a')", b="Say('b')")
    assert lines == [
        *(f"made {tag}" for tag in "cab"),
        *(f"start {tag} Say" for tag in "abca"),
        *(f"{tag} {record}" for record in records for tag in "abca"),
        *(f"complete {tag}" for tag in "acba"),
    ]


ENDINGS = """
    class Held(ReduceBase):
        def __init__(self):
            self.held = []
        def give(self):
            print(type(self).__name__, self.held)
            return self.held
    class KnowsNone(Held):
        def __process__(self, data, *args):
            return self.give() if data is None else self.held.append(data)
    class KnowsMessage(Held):
        def __process__(self, data, *args):
            return self.give() if isinstance(data, Message) else self.held.append(data)
    class IgnoresNone(Held):
        def __process__(self, data, *args):
            if data is not None:
                return self.give() if isinstance(data, Message) and data.msg_type == "end" else self.held.append(data)
    class IgnoresMessage(Held):
        def __process__(self, data, *args):
            if not isinstance(data, Message):
                return self.give() if data is None else self.held.append(data)
    class Falsy(Held):
        def __process__(self, data, *args):
            return self.give() if not data else self.held.append(data)
    class EqualsNone(Held):
        def __process__(self, data, *args):
            return self.give() if data == None else self.held.append(data.data if isinstance(data, Message) else data)
    def is_end(data):
        return isinstance(data, Message) and data.msg_type == "end"
    class Helped(Held):
        def __process__(self, data, *args):
            return self.give() if is_end(data) else data and self.held.append(data)
    class Trips(Held):
        def __process__(self, data, *args):
            return self.give() if data is None else self.held.append(data + 0)
    class Counts(Held):
        count = 0
        def __process__(self, data, *args):
            if is_end(data):
                print("Counts", list(range(1, self.count + 1)))
            self.count += 1
    class Decorated(Held):
        __process__ = (lambda function: lambda *args: function(*args))(
            lambda self, data: self.give() if isinstance(data, Message) else data and self.held.append(data)
        )
    class Either(Held):
        def __process__(self, data, *args):
            if data is None or isinstance(data, Message):
                print("told with", type(data).__name__)
"""


@pytest.mark.parametrize("shape", ["Fork({})", "Fork(Chain({}))", "Chain(Chain(If({}, lambda r: r)))"])
def test_each_class_is_told_of_the_end_once(whole, ops, shape):
    ops(ENDINGS)
    names = ["KnowsNone", "KnowsMessage", "IgnoresNone", "Falsy", "Helped", "Trips", "Counts"]
    names += ["IgnoresMessage", "EqualsNone"] if "Chain" in shape else ["Decorated"]
    processor = f"Fork({', '.join(shape.format(f'my_ops.{name}()') for name in [*names, 'Either'])})"
    signal = "NoneType" if "Chain" in shape else "Message"
    assert whole(processor, [1, 2]) == [*(f"{name} [1, 2]" for name in names), f"told with {signal}"]


@pytest.mark.parametrize("processor", ["Chain({})", "Fork({})"])
def test_a_class_that_knows_its_signal_gets_no_other(whole, ops, processor):
    ops("""
        ENDS = {"global": 0}
        class Global(Processor):
            def __process__(self, data, *args):
                if data is None or isinstance(data, Message) and data.msg_type == "end":
                    ENDS["global"] += 1
            def on_complete(self):
                print(ENDS["global"])
        class Own(Processor):
            ends = 0
            def __process__(self, data, *args):
                if data is None or isinstance(data, Message) and data.msg_type == "end":
                    self.ends += 1
            def on_complete(self):
                print(self.ends)
        class Unwraps(Processor):
            def __process__(self, data, *args):
                if data is not None and not isinstance(data, Message):
                    print(data)
    """)
    assert whole(processor.format("my_ops.Unwraps, my_ops.Global, my_ops.Own"), [7]) == ["7", "1", "1"]


def test_a_fault_at_the_end_is_not_taken_for_the_wrong_signal(flow, ops):
    ops("""
        class Unconnected(Processor):
            connection = None
            def __process__(self, data, *args):
                if data is None:
                    self.connection.send()
    """)
    assert "no attribute 'send'" in flow("my_ops.Unconnected", [1], status=1).stderr


def test_writers_and_buffers(flow, ops, tmp_path):
    ops("""
        class Batches(BufferedWriter):
            def write_batch(self, data):
                print([row["n"] for row in data])
        class Lines(WriteText):
            def header(self):
                return "n"
            def serialize(self, item):
                return str(item["n"])
        class Pairs(Buffer):
            pass
    """)
    ran = flow("Chain(my_ops.Batches(3), my_ops.Lines('n.txt'), SelectVal('n'), my_ops.Pairs(2))", numbered(4))
    assert (ran.stdout, ran.records) == ("[0, 1, 2]\n[3]\n", [[0, 1], [2, 3]])
    assert (tmp_path / "n.txt").read_text() == "n\n0\n1\n2\n3\n"


def test_a_batch_that_cannot_be_written_stops_the_run(flow, ops):
    ops("""
        class Down(BufferedWriter):
            def write_batch(self, data):
                print("tried")
                raise ConnectionError("no database")
    """)
    ran = flow("my_ops.Down(2)", numbered(9), status=1)
    assert ran.stdout == "tried\n" and "ConnectionError: no database" in ran.stderr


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


def test_paths_in_records_stay_text(flow, ops):
    ops("""
        class Look(Processor):
            def on_data(self, data, *args):
                return {**data, "seen": repr(list(data.values())), "images": ["my_ops.py"]}
    """)
    record = {"videos": ["a.mp4"], "images": "b.jpg", "audios": ["http://127.0.0.1/c.mp3", 1]}
    added = {"seen": repr(list(record.values())), "images": ["my_ops.py"]}
    assert flow("my_ops.Look", [record]).records == [record | added]


def test_check_constructs_nothing(tamis, tmp_path):
    text = {"loader": "Array([1])", "processor": "Chain(my_ops.Say('a'), Not(my_ops.Over(Say('b'))))"}
    (tmp_path / "flow.yaml").write_text(json.dumps(text))
    shown = tamis("check", "flow.yaml").stdout
    assert "Say" in shown and "made" not in shown and "start" not in shown


@pytest.mark.parametrize(
    ("processor", "message"),
    [
        ("my_ops.Upper(kye='t')", "`Upper(key)`"),
        ("my_ops.Upper", "missing a required argument: 'key'"),
        ("my_ops.Uper('t')", "did you mean `Upper`?"),
        ("Not(my_ops.Upper('t'))", "has no `__call__`"),
        ("my_ops.Say(Select('a'))", "which is native"),
        ("needs.Thing", "put SmartETL on PYTHONPATH"),
        ("Selct('a')", "did you mean `Select`?"),
    ],
)
def test_mistakes(flow, tmp_path, processor, message):
    (tmp_path / "needs.py").write_text("from smartetl.processor import Select")
    stderr = flow(processor, status=2).stderr
    assert message in stderr and "flow.yaml:1" in stderr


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


def test_a_loader(flow, ops):
    ops("""
        class Letters(Loader):
            def __init__(self, text):
                self.text = text
            def iter(self):
                return [{"t": letter} for letter in self.text]
            def close(self):
                print("closed")
    """)
    ran = flow("my_ops.Upper('t')", loader="loader.my_ops.Letters('ab')")
    assert (ran.records, ran.stdout) == ([{"t": "A"}, {"t": "B"}], "closed\n")


def test_a_real_package_is_not_shadowed(tamis, tmp_path):
    package = tmp_path / "site/smartetl/processor"
    package.mkdir(parents=True)
    (package.parent / "__init__.py").touch()
    (package / "__init__.py").write_text("from .base import Processor, Theirs")
    base = """
        class Processor:
            on_start = on_complete = lambda self: None
            def __process__(self, data):
                return ["real", self.on_data(data)]
        class Theirs(Processor):
            on_data = lambda self, data: data
    """
    (package / "base.py").write_text(dedent(base))
    (package / "mine.py").write_text("from .base import Processor\nclass Mine(Processor):\n  on_data = len")
    options = ["--loader", "Array(['ab'])", "--processor", "Chain(mine.Mine, Theirs(), Print)"]
    path = os.pathsep.join([str(tmp_path / "site"), os.environ.get("PYTHONPATH", "")])
    assert tamis("run", "x", *options, env=os.environ | {"PYTHONPATH": path}).stdout == "['real', ['real', 2]]\n"


def test_in_a_recipe(run, table):
    table(*({"n": n, "a": "x", "b": "y"} for n in range(3)))
    ran = run(("my_ops.Upper", ["a"]), ("my_ops.Over", {"least": 1}), ("Upper", "b"))
    assert [(row["n"], row["a"], row["b"]) for row in ran.rows] == [(2, "X", "Y")]


def test_one_class_gets_every_record_in_order(flow, ops):
    ops("""
        class Running(Processor):
            total = 0
            def on_data(self, data, *args):
                self.total += data["n"]
                yield from [self.total] * (data["n"] % 3)
    """)
    chance = random.Random(1)
    records, total, expected = [{"n": chance.randrange(100), "t": "x" * 50} for _ in range(40_000)], 0, []
    for record in records:
        total += record["n"]
        expected += [total] * (record["n"] % 3)
    assert flow("my_ops.Running", records).records == expected


def test_from_python(tmp_path):
    program = """
        import tamis, tamis.smartetl
        from smartetl.processor.base import Processor
        import my_ops

        class Tally(Processor):
            count = 0
            def on_data(self, data, *args):
                self.count += 1
                return data

        tally = Tally()
        print(list(tamis.from_items([{"n": 1}, {"n": 2}]).apply(my_ops.Over(1)).apply(tally)))
    """
    done = subprocess.run([sys.executable, "-c", dedent(program)], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout == "[{'n': 2}]\n", done.stderr
