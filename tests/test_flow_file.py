"""A flow's file, its command line, and what a run leaves behind."""

import json
import os
import re
import subprocess
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from conftest import TAMIS

ROOT = Path(__file__).parent.parent
NUMBERS = [{"n": n} for n in range(1, 6)]


def numbers(ran):
    return [record["n"] for record in ran.records]


def test_arguments_consts_and_the_environment(tamis, tmp_path):
    (tmp_path / "f.yaml").write_text(
        "arguments: 2\n"
        "consts:\n"
        "  deep: {list: [$GIVEN, $NOT_SET, a$GIVEN, 'eval(int(arg1) + 1)'], 7: yes}\n"
        "  later: eval(deep['list'][3] * 2)\n"
        "nodes:\n"
        "  parts: =arg2.split(',')\n"
        "loader: Array([[argc, args, deep, later, parts]])\n"
        "processor: Print\n"
    )
    printed = tamis("run", "f.yaml", "-4", "--np", "1", "--", "--a,b", env=os.environ | {"GIVEN": "值"}).stdout
    assert printed == "[2, ['-4', '--a,b'], {'list': ['值', None, 'a$GIVEN', -3], 7: True}, -6, ['--a', 'b']]\n"
    assert "f.yaml:1: the flow takes 2 arguments, not 1" in tamis("run", "f.yaml", "1", status=2).stderr


def test_bases_merge_in_order_and_an_overridden_node_keeps_its_place(tamis, tmp_path):
    (tmp_path / "flows").mkdir()
    (tmp_path / "flows/a.yaml").write_text(
        "from: flows/top.yaml\nconsts: {db: {host: a, port: 1}, keys: [x, y]}\n"
        "nodes: {tag: AddFields(by='a'), all: 'Chain(tag, AddFields(db, keys=keys), Print)'}\nprocessor: all\n"
    )
    (tmp_path / "flows/b.yaml").write_text("from: [flows/a.yaml]\nconsts: {db: {host: b}}\nloader: Array([{}])\n")
    (tmp_path / "flows/top.yaml").write_text(
        "from: [flows/a.yaml, flows/b.yaml]\nconsts: {keys: [z]}\nnodes: {tag: AddFields(by='top')}\n"
    )
    assert tamis("run", "flows/top.yaml").stdout == "{'by': 'top', 'host': 'b', 'port': 1, 'keys': ['z']}\n"


@pytest.mark.parametrize(
    ("options", "printed"),
    [
        (["-i", "a\nb"], "a\nb\n"),
        (["--input", '[1, {"a": null}]', "--json"], "1\n{'a': None}\n"),
        (["--json", "--input={}"], "{}\n"),
        (["--loader", "String(arg1, sep=',')", "x,y"], "x\ny\n"),
        (["--loader", "wikidata_filter.loader.Array([1, 2, 3, 4])", "--skip", "1", "--limit", "3"], "2\n3\n"),
        (["--loader", "Random", "--limit", "2", "--processor", "Chain(Map(lambda x: x < 1), Print)"], "True\nTrue\n"),
    ],
)
def test_a_flow_on_the_command_line_alone(tamis, options, printed):
    assert tamis("run", "only a name", "--processor", "smartetl.processor.Print()", *options).stdout == printed


def test_skip_and_limit_count_records_and_ignore_broken_lines_outside(flow, tmp_path):
    lines = [json.dumps({"n": n, "pad": "x" * 300}) if n % 1000 else "{broken" for n in range(1, 9001)]
    (tmp_path / "in.jsonl").write_text("\n".join(lines))
    ran = flow("Chain()", (), "--skip", "2500", loader="JsonLine('in.jsonl')", limit=4500, status=3)
    assert numbers(ran) == [n for n in range(1, 9001) if n % 1000][2500:4500]
    assert [reject["source"].split(":")[-1] for reject in ran.failed] == ["3000", "4000"]


def test_options_override_consts_nodes_and_parameters(flow):
    keys = {"consts": {"least": 1}, "nodes": {"take": "TakeN(1)", "big": "Filter(lambda r: r['n'] >= least)"}}
    assert numbers(flow("Chain(big, take)", NUMBERS, "--consts.least", "3", "--take.n", "2", **keys)) == [3, 4]
    assert numbers(flow("Chain(big, take)", NUMBERS, "--TakeN.n=3", "--nodes.big", "SkipN(1)", **keys)) == [2, 3, 4]
    assert "no node or operator `tak`" in flow("take", NUMBERS, "--tak.n", "2", status=2, **keys).stderr
    assert "did you mean `least`" in flow("take", NUMBERS, "--consts.lest", "2", status=2, **keys).stderr
    assert "did you mean `limit`" in flow("take", NUMBERS, "--limt", "2", status=2, **keys).stderr
    assert "such as `500MB`" in flow("take", NUMBERS, "--memory_limit", "200", status=2, **keys).stderr


def test_every_mistake_is_reported_once_with_its_line(tamis, tmp_path):
    (tmp_path / "f.yaml").write_text(
        "nodes:\n"
        "  a: Selct('x')\n"
        "  unused: Select('x', short=True)\n"
        "  b: Chain(a, TakeN('many'), Map('no.such.function'))\n"
        "  c: Select('x'\n"
        "  d: video_duration_filter(min_duraton=1)\n"
        "loader: JsonLine('missing.jsonl')\n"
        "processor: \"Chain(b, c, d, lambda r: r, JsonLine('x'))\"\n"
    )
    stderr = tamis("check", "f.yaml", status=2).stderr
    assert re.findall(r"^error: f.yaml:(\d)", stderr, re.MULTILINE) == list("234456788")
    for part in ["`Select`?", "`short_key`?", "takes a whole number", "no.such.function", "`min_duration`?", "`Map("]:
        assert part in stderr
    assert os.listdir(tmp_path) == ["f.yaml"]


def test_a_lambda_without_quotes_is_explained(tamis, tmp_path):
    (tmp_path / "f.yaml").write_text("loader: Array([1])\nprocessor: Filter(lambda r: r)\n")
    stderr = tamis("check", "f.yaml", status=2).stderr
    assert "f.yaml:2" in stderr and "quote" in stderr


def test_a_flow_that_doubles_at_every_node_is_refused(flow):
    nodes = {"n0": "Count()"} | {f"n{n}": f"Chain(n{n - 1}, n{n - 1})" for n in range(1, 60)}
    assert "more than 10000 steps" in flow("n59", nodes=nodes, status=2).stderr


def test_check_shows_branches_and_where_functions_run(tamis):
    processor = "Fork(If(Map(lambda r: r + 1), lambda r: r > 1), Filter(lambda r: __import__('math').isnan(r)))"
    plan = tamis("check", "x", "-i", "a", "--processor", processor).stdout
    assert re.search(r"branch 1\n.*If.*\n.*Map +\(native\)\n.*branch 2\n.*Filter +\(in Python\)", plan)


def test_failed_rows_are_all_listed_and_dropped_rows_are_sampled(flow):
    records = [{"n": n} if n % 20 else {} for n in range(4000)]
    ran = flow("keep", records, nodes={"keep": "Filter(lambda r: r['n'] % 2)"}, status=3)
    assert numbers(ran) == list(range(1, 4000, 2))
    assert [int(reject["source"].split("in.jsonl:")[1]) for reject in ran.failed] == list(range(1, 4000, 20))
    assert {(reject["operator"], reject["reason"]) for reject in ran.failed} == {("keep (Filter)", "KeyError: 'n'")}
    assert len(ran.lines("work/rejects.jsonl")) == 200 + 100
    assert (ran.summary["dropped"], ran.summary["failed"]) == (1800, 200)


def test_a_mostly_failed_run_keeps_the_earlier_result(flow):
    flow("Chain()", NUMBERS)
    ran = flow("Map(lambda n: 1 // (n - 1), key='n')", NUMBERS, status=1)
    assert numbers(ran) == [1, 2, 3, 4, 5] and "--allow_failed 1" in ran.stderr
    assert numbers(flow("Map(lambda n: 1 // (n - 1), key='n')", NUMBERS, "--allow_failed", "1")) == [None, 1, 0, 0, 0]


def test_the_work_folder_follows_the_name_and_the_arguments(tamis, tmp_path):
    (tmp_path / "f.yaml").write_text("name: ../数据 flow\nloader: Array(args)\nprocessor: Count\n")
    for argument in "aab":
        tamis("run", "f.yaml", argument)
    folders = [path.parent.name for path in tmp_path.glob("*/summary.json")]
    assert len(folders) == 2 and all(re.fullmatch(r"数据-flow-\w{8}\.run", name) for name in folders)


def test_one_writer_in_two_branches_and_two_prints_keep_the_records_order(flow):
    records = [{"n": n, "pad": "x" * 500} for n in range(2000)]
    ran = flow(
        "Fork(Chain(Select('n'), Print, both), Chain(SelectVal('n'), Print, both))",
        records,
        nodes={"both": "WriteJson('both.jsonl')"},
    )
    assert ran.lines("both.jsonl") == [record for n in range(2000) for record in ({"n": n}, n)]
    assert ran.stdout == "".join(f"{{'n': {n}}}\n{n}\n" for n in range(2000))


def test_a_filter_with_state_is_one_filter_wherever_it_is_used(flow):
    ran = flow("Chain(take, Not(take))", [{"n": n} for n in range(9)], nodes={"take": "TakeN(3)"})
    assert numbers(ran) == [1]


def test_the_example(tamis, tmp_path):
    articles = [
        {"url": "a", "site": "s", "lang": "zh", "title": "题", "views": 2},
        {"url": "a", "site": "s", "lang": "zh", "title": "again", "views": 9},
        {"url": "b", "site": "s", "lang": "fr", "title": "titre", "views": 5},
        {"url": "c", "site": "t", "lang": "en"},
    ]
    (tmp_path / "in.jsonl").write_text("".join(json.dumps(article) + "\n" for article in articles))
    tamis("run", ROOT / "examples/articles.yaml", "in.jsonl", "out")
    assert pq.read_table(tmp_path / "out/articles.parquet").to_pylist() == articles[:1]
    assert (tmp_path / "out/sites.csv").read_text() == "site,articles,views\ns,2,7\nt,1,0\n"


def test_a_file_that_a_users_function_left_open_is_completed(flow, tmp_path):
    (tmp_path / "side.py").write_text("log = open('side.txt', 'w')\ndef note(record):\n    return log.write('seen')\n")
    flow("Filter('side.note')", NUMBERS)
    assert (tmp_path / "side.txt").read_text() == "seen" * 5


@pytest.mark.parametrize("loader", ["TimedLoader(Array([1, 2]), interval=3600)", "Function('slow.numbers')"])
def test_stopping_a_loader_that_may_never_end_flushes_and_publishes(tmp_path, loader):
    (tmp_path / "slow.py").write_text("import time\ndef numbers():\n    yield from (1, 2)\n    time.sleep(3600)\n")
    options = ["--loader", loader, "--processor", "Chain(Print, Buffer(100), WriteJson('out.jsonl'))"]
    with subprocess.Popen([*TAMIS, "run", "x", *options], cwd=tmp_path, stdout=subprocess.PIPE, text=True) as child:
        assert [child.stdout.readline(), child.stdout.readline()] == ["1\n", "2\n"]
        child.terminate()
        assert child.wait(timeout=60) == 130
    assert (tmp_path / "out.jsonl").read_text() == "[1, 2]\n"


def test_a_folder_that_holds_the_flows_output_and_work_gives_the_same_each_time(flow, tmp_path):
    (tmp_path / "a.jsonl").write_text("1\n")
    loader = "Directory('.', '.jsonl', recursive=True)"
    for _ in range(3):
        assert flow("SelectVal('data')", loader=loader).records == [1]
    assert "both an input and an output" in flow("WriteJson('a.jsonl')", loader=loader, status=2).stderr


@pytest.mark.parametrize("items", ["(i for i in range(r))", "(i for i in range(r) if [].append(i) is None)"])
def test_long_generators_keep_their_order_and_fail_where_they_raise(flow, items):
    sizes = [3, 40_000, 0, 25_000, 2]
    ran = flow(f"Chain(Map(lambda r: {items}), Repeat(2), SkipN(1))", sizes)
    assert ran.records == [i for size in sizes for i in range(size) for _ in range(2)][1:]
    assert [step["rows_in"] for step in ran.summary["operators"][1:3]] == [5, sum(sizes)]
    ran = flow("Map(lambda r: (6 // i for i in r))", [[1, 0, 2], [3]], "--allow_failed", "1")
    assert ran.records == [6, 2] and len(ran.failed) == 1


def test_a_python_function_of_several_keys_may_be_called_only_for_what_it_does(flow):
    ran = flow("Map(lambda a, b: print(a + b), key=('a', 'b'))", [{"a": 1, "b": 2}])
    assert (ran.stdout, ran.records) == ("3\n", [{"a": 1, "b": 2}])
