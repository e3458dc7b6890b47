"""Users' subclasses of SmartETL's processors and loaders."""

import json
import os
import random
import subprocess
import sys
from textwrap import dedent

import pytest
from smartetl_classes import numbered, ops, whole  # noqa: F401

# ruff: noqa: F811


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
