"""Loaders of text, JSON and YAML, and those that have no file."""

import gzip
import json
import os
import signal
import subprocess

import pytest
from conftest import TAMIS
from files import COMPRESSORS, write


@pytest.mark.parametrize(
    ("loader", "text", "records"),
    [
        ("Text", " a \r\n\n\u3000中\x1f\rb", ["a", "", "中", "b"]),
        ("text.Text", "", []),
        ("TextPlain", "\ufeff a\r\nb\r", [" a\nb\n"]),
        ("Json", '[1,\n {"a": 2}]', [[1, {"a": 2}]]),
        ("JsonLine", '\ufeff{"a": 1}\r\n\r\n0\r\n"x"', [{"a": 1}, 0, "x"]),
        ("JsonLine", "1\r2\r3\r", [1, 2, 3]),
        ("JsonArray", ' [{"a": [1]},\n"]", 2]\n', [{"a": [1]}, "]", 2]),
        ("JsonFree", '{\n"a": {\n"b": 1\n}\n}\n[\n2\n]{"c": 3}', [{"a": {"b": 1}}, [2], {"c": 3}]),
        ("Yaml", "a: [on, 010, 1e3]\nb: 2024-01-02\n---\n- x", [{"a": [True, 8, "1e3"], "b": "2024-01-02"}, ["x"]]),
    ],
)
def test_each_form_of_text(flow, tmp_path, loader, text, records):
    write(tmp_path, {"a": text})
    assert flow(loader=f"{loader}('a')").records == records


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_compressed_files_of_several_streams_whole_and_cut_short(flow, tmp_path, suffix):
    first, second = (COMPRESSORS[suffix]("".join(f"{n}\n" for n in part).encode()) for part in (range(99), range(999)))
    write(tmp_path, {f"a.{suffix.upper()}": first + second, f"cut.{suffix}": first + second[:20]})
    assert flow(loader=f"JsonLine('a.{suffix.upper()}')").records == [*range(99), *range(999)]
    kept = flow(loader=f"JsonLine('cut.{suffix}')", status=1)
    assert "the earlier result" in kept.stderr and len(kept.records) == 99 + 999
    ran = flow("Chain()", (), "--allow_failed", 1, loader=f"JsonLine('cut.{suffix}')")
    assert ran.records == list(range(99))
    assert [(it["source"], "cut short" in it["reason"]) for it in ran.failed] == [(f"cut.{suffix}:100", True)]


@pytest.mark.parametrize(
    ("loader", "damaged", "status"),
    [
        ("JsonArray('in/a.json')", {"in/a.json": json.dumps(list(range(999)))[:-900]}, 1),
        ("JsonArray('in/a.json')", {"in/a.json": json.dumps(list(range(999))).replace("500", "five")}, 3),
        ("Directory('in', 'all')", {"in/a.jsonl": "1\n" * 999, "in/b.jsonl.gz": "not gzip" * 200}, 1),
        ("Directory('in', 'all')", {"in/a.jsonl": "1\n" * 999, "in/b.jsonl.gz": "not gzip"}, 3),
    ],
)
def test_a_file_that_breaks_off_counts_by_its_bytes(flow, tmp_path, loader, damaged, status):
    flow(records=["earlier"])
    write(tmp_path, damaged)
    ran = flow(loader=loader, status=status)
    assert (ran.records == ["earlier"], len(ran.failed)) == (status == 1, 1)


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        *[
            (name, "中文")
            for name in ("gbk", "GB2312", "cp936", "big5", "utf-8-sig", "utf_16", "utf-16-be", "shift_jis")
        ],
        ("gb18030", "中😀"),
        ("latin-1", "é\x80"),
        ("cp1252", "é€"),
    ],
)
def test_encodings_go_by_pythons_names(flow, tmp_path, encoding, text):
    write(
        tmp_path, {"a": f"{text}\n".encode(encoding) if "sig" in encoding else (f"{text}\n" * 30_000).encode(encoding)}
    )
    assert set(flow(loader=f"Text('a', encoding='{encoding}')").records) == {text}


@pytest.mark.parametrize(("loader", "given", "name"), [("Text", "utf8", "UTF-8"), ("JsonLine", "gbk", "GBK")])
def test_a_line_that_cannot_be_decoded_fails_alone(flow, tmp_path, loader, given, name):
    write(tmp_path, {"a": b'1\n"\xff\xd6"\n3\n'})
    ran = flow(loader=f"{loader}('a', '{given}')", status=3)
    [failure] = ran.failed
    assert ([int(record) for record in ran.records], failure["source"]) == ([1, 3], "a:2")
    assert f"not {name}; give the file's `encoding`" in failure["reason"]


def test_line_numbers_hold_across_blocks_and_long_lines(flow, tmp_path):
    lines = [json.dumps("x" * (2_000_000 if n == 7 else 40)) if n % 9001 else "{" for n in range(1, 40_000)]
    write(tmp_path, {"a": "\n".join(lines)})
    ran = flow("Map(len)", loader="JsonLine('a')", status=3)
    assert [it["source"] for it in ran.failed] == [f"a:{n}" for n in range(9001, 40_000, 9001)]
    assert (len(ran.records), ran.records[6]) == (39_995, 2_000_000)


def test_a_line_over_the_limit_fails_alone(flow, tmp_path):
    write(tmp_path, {"a.gz": gzip.compress(b"1\n") + gzip.compress(b"x" * (1 << 20)) * 330 + gzip.compress(b"\n3\n{")})
    ran = flow(loader="JsonLine('a.gz')", status=3)
    assert (ran.records, [it["source"] for it in ran.failed]) == ([1, 3], ["a.gz:2", "a.gz:4"])
    assert "limit of 256 MiB" in ran.failed[0]["reason"]


@pytest.mark.parametrize(
    ("loader", "status", "message"),
    [
        ("JsonLine('record.jsonl')", 2, "did you mean `records.jsonl`?"),
        ("JsonLine('dta/a.txt')", 2, "did you mean `data`?"),
        ("Text('data')", 2, "read it with `Directory`"),
        ("Text('https://example.invalid/a')", 2, "or a local or mounted path"),
        ("Text('records.jsonl', encoding='ebcdic')", 2, "`ebcdic` is not supported"),
        ("Text('packed')", 1, "compressed with gzip"),
        ("Text('wide')", 1, "give `utf-16` as its `encoding`"),
        ("JsonArray('records.jsonl')", 1, "cannot read records.jsonl"),
        ("MultiLoader(Array([1]), Text('nothing'))", 2, "`nothing` does not exist"),
        ("ar.Rar('a.rar', 'all')", 2, "pack it as zip"),
        ("doc.Docx('a.docx')", 2, "filename_only=True"),
        ("File('a.pdf')", 2, "`.pdf` files are not supported"),
        ("Array(3)", 2, "takes a list"),
    ],
)
def test_an_input_that_cannot_be_read_is_explained(flow, tmp_path, loader, status, message):
    files = {"records.jsonl": "{}", "data/a.txt": "", "packed": gzip.compress(b"a"), "wide": "ab".encode("utf-16-le")}
    write(tmp_path, files)
    assert message in flow(loader=loader, status=status).stderr
    assert not (tmp_path / "result.jsonl").exists()


@pytest.mark.parametrize(
    ("loader", "records"),
    [
        ("Array([1, 'a', {'b': 0}, ''])", [1, "a", {"b": 0}, ""]),
        ("Array(range(3))", [0, 1, 2]),
        ("String('a\\n\\nb')", ["a", "", "b"]),
        ("String('a, b', sep=', ')", ["a", "b"]),
        ("Function(lambda a, b: [a, b], 1, b=2)", [[1, 2]]),
        ("Function(lambda n: (i * i for i in range(n)), 5000)", [i * i for i in range(5000)]),
        ("TimedLoader(Text('a'), interval=0.01, num_of_times=2)", ["x", "y", "x", "y"]),
        ("MultiLoader(Text('a'), Array([1]), Text('a'))", ["x", "y", 1, "x", "y"]),
    ],
)
def test_loaders_without_a_file_of_their_own(flow, tmp_path, loader, records):
    write(tmp_path, {"a": "x\ny\n"})
    assert flow(loader=loader).records == records


def test_random_numbers_end_at_their_count_or_the_limit(flow):
    numbers = flow(loader="Random(2000, seed=1)").records
    assert len(set(numbers)) == 2000 and all(0 <= number < 1 for number in numbers)
    assert flow(loader="Random(seed=1)", limit=3).records == numbers[:3]


def test_a_generator_that_raises_stops_the_run(flow, tmp_path):
    ran = flow(loader="Function(lambda: (1 // n for n in (2, 1, 0)))", status=1)
    assert "after 2 records: ZeroDivisionError" in ran.stderr
    assert not (tmp_path / "result.jsonl").exists()


def start(tmp_path, loader):
    (tmp_path / "flow.yaml").write_text(json.dumps({"loader": loader, "processor": "Print"}))
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen(
        [*TAMIS, "run", "flow.yaml", "--work_dir", "work"],
        cwd=tmp_path,
        text=True,
        env=os.environ | {"PYTHONUNBUFFERED": "1"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
        **pipes,
    )


@pytest.mark.parametrize(
    "loader",
    ["Text('/dev/stdin')", "JsonLine('/dev/stdin')", "Input", "Function(lambda: (it for it in iter(input, 'exit')))"],
)
def test_what_has_come_is_handed_on_at_once(tmp_path, loader):
    with start(tmp_path, loader) as child:
        for line in ("1\n", "2\n"):
            print(line, end="", file=child.stdin, flush=True)
            assert child.stdout.readline() == line
        child.communicate("" if "/dev" in loader else "exit\n", timeout=60)
    assert child.returncode == 0


@pytest.mark.parametrize("loader", ["Text('/dev/stdin')", "TimedLoader(Array([1]), interval=3600)"])
def test_a_waiting_loader_can_be_interrupted(tmp_path, loader):
    with start(tmp_path, loader) as child:
        print(1, file=child.stdin, flush=True)
        assert child.stdout.readline() == "1\n"
        child.send_signal(signal.SIGINT)
        child.wait(timeout=60)
        assert "interrupted" in child.stderr.read()
