"""The writers of text, JSON and CSV, read back with Python."""

import bz2
import csv
import gzip
import io
import json
import lzma
import os
import random
import re
import resource
import stat
import subprocess
import threading
import time

import pyarrow as pa
import pytest
from conftest import TAMIS

UNPACK = {
    "": bytes,
    ".gz": gzip.decompress,
    ".bz2": bz2.decompress,
    ".XZ": lzma.decompress,
    ".zst": lambda packed: pa.CompressedInputStream(pa.BufferReader(packed), "zstd").read(),
}


LETTERS = "ab 中😀é\"',;\t\r\n\\=+-@%.1\u2028"


def text(rng):
    return "".join(rng.choices(LETTERS, k=rng.randrange(6)))


def value(rng, depth=0):
    scalars = [
        None,
        rng.random() < 0.5,
        rng.randint(-9, 9),
        rng.getrandbits(70),
        rng.gauss() * 10 ** rng.randint(-9, 20),
    ]
    kind = rng.randrange(4 if depth < 3 else 2)
    if kind < 2:
        return text(rng) if kind else rng.choice(scalars)
    items = [value(rng, depth + 1) for _ in range(rng.randrange(4))]
    return items if kind == 2 else {text(rng): item for item in items}


def json_lines(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def read_csv(path, encoding="utf8", unpack=bytes, **dialect):
    return list(csv.reader(io.StringIO(unpack(path.read_bytes()).decode(encoding), newline=""), strict=True, **dialect))


def counted(ran, name):
    return sum(step.get("counters", {}).get(name, 0) for step in ran.summary["operators"])


def hidden(folder):
    return [path.name for path in folder.rglob("*.partial")]


@pytest.mark.parametrize("threads", [1, 3])
def test_random_records_come_back_from_every_format(flow, tmp_path, threads):
    rng = random.Random(threads)
    records = [{key: value(rng) for key in rng.sample("abcd", rng.randrange(5))} | {"n": n} for n in range(15_000)]
    writers = [f"WriteJson('new/folder/o.jsonl{suffix}')" for suffix in UNPACK]
    writers += ["WriteText('o.txt', sep='<>')", "WriteCSV('o.csv', *'abcdn', sep=';', escape_formulas=False)"]
    assert (
        flow(f"Chain({', '.join(writers)}, WriteCSV('safe.csv', list('abcdn')))", records, "--np", threads).records
        == records
    )
    for suffix, unpack in UNPACK.items():
        assert unpack((tmp_path / f"new/folder/o.jsonl{suffix}").read_bytes()).decode() == json_lines(records)
    assert (tmp_path / "o.txt").read_bytes().decode() == "".join(f"{record}<>" for record in records)
    cells = [["" if record.get(key) is None else str(record[key]) for key in "abcdn"] for record in records]
    assert read_csv(tmp_path / "o.csv", delimiter=";") == [list("abcdn"), *cells]
    unescaped = [[re.sub(r"^'(?='*\s*[-=+@])", "", cell) for cell in row] for row in read_csv(tmp_path / "safe.csv")]
    assert unescaped[1:] == cells
    assert hidden(tmp_path) == []


def test_no_records_give_valid_empty_files_in_place_of_old_ones(flow, tmp_path):
    (tmp_path / "o.jsonl").write_text("old\n")
    writers = [f"WriteJson('o.jsonl{suffix}'), WriteJson('added{suffix}', append=True)" for suffix in UNPACK]
    flow(f"Chain({', '.join(writers)}, WriteCSV('o.csv', 'a', 'b,c'), WriteText('t', mode='gzip'))")
    for suffix, unpack in UNPACK.items():
        for path in tmp_path / f"o.jsonl{suffix}", tmp_path / f"added{suffix}":
            assert (unpack(path.read_bytes()), path.stat().st_size > 0) == (b"", bool(suffix))
    assert (tmp_path / "o.csv").read_text() == 'a,"b,c"\n'
    assert gzip.decompress((tmp_path / "t.gz").read_bytes()) == b""


def test_rows_that_come_singly_compress_well(flow, tmp_path):
    records = [{"n": n, "text": "the same words again"} for n in range(3000)]
    flow("Chain(write, write)", records, nodes={"write": "WriteJson('o.gz')"})
    packed = (tmp_path / "o.gz").read_bytes()
    assert gzip.decompress(packed).decode() == json_lines(record for record in records for _ in range(2))
    assert len(packed) < 1.5 * len(gzip.compress(gzip.decompress(packed)))


@pytest.mark.parametrize(
    ("encoding", "has", "lacks"),
    [
        ("gbk", "中文", "😀€"),
        ("GB18030", "中😀€", ""),
        ("big5", "體", "😀"),
        ("shift_jis", "日本語ソ", "é"),
        ("latin-1", "é\x85", "€"),
        ("cp1252", "é€", "中"),
        ("ascii", "~", "é"),
        ("utf-8-sig", "中", ""),
        ("utf-16", "中😀", ""),
        ("utf_16_be", "中😀", ""),
    ],
)
def test_encodings_are_pythons_and_a_missing_character_fails_its_row(flow, tmp_path, encoding, has, lacks):
    records = [has, *(f"before {letter}" for letter in lacks), "end"]
    writer, status = f"WriteText('o.txt', encoding='{encoding}', append=True)", 3 if lacks else 0
    for times in 1, 2:
        (tmp_path / "result.jsonl").unlink(missing_ok=True)
        ran = flow(writer, records, status=status)
        assert (tmp_path / "o.txt").read_bytes() == (f"{has}\nend\n" * times).encode(encoding)
    assert ran.records == [has, "end"]
    assert [re.search(r"U\+(\w+)", row["reason"])[1] for row in ran.failed] == [f"{ord(it):04X}" for it in lacks]


def test_a_record_without_a_json_form_fails_and_leaves_no_bytes(flow, tmp_path):
    ran = flow("Chain(Map(lambda n: {'a': 1, (1, 2) if n == 2 else 'b': n}), WriteJson('o'))", [1, 2, 3], status=3)
    assert (tmp_path / "o").read_text() == '{"a": 1, "b": 1}\n{"a": 1, "b": 3}\n'
    assert [row["source"].rsplit("/")[-1] for row in ran.failed] == ["in.jsonl:2"]


@pytest.mark.parametrize(("suffix", "pack"), [("", bytes), (".gz", gzip.compress), (".bz2", bz2.compress)])
@pytest.mark.parametrize("old", ["", "0", "0\n", "0\r\n"])
def test_appending_mends_the_last_line_and_two_writers_may_do_it(flow, tmp_path, suffix, pack, old):
    path = tmp_path / f"o{suffix}"
    path.write_bytes(pack(old.encode()))
    writer = f"WriteJson('o{suffix}', append=True)"
    flow(f"Chain({writer}, Map(lambda n: -n), {writer})", [1, 2])
    lines = UNPACK[suffix](path.read_bytes()).decode().splitlines()
    assert lines[: bool(old)] + sorted(lines[bool(old) :]) == [*old.strip(), "-1", "-2", "1", "2"]


@pytest.mark.parametrize(
    ("name", "old", "writer", "message"),
    [
        ("o.gz", gzip.compress(b"1\n" * 99, mtime=0)[:-9], "WriteJson('o.gz', append=True)", "cannot add to o.gz"),
        ("o.gz", b"plain text\n" * 9, "WriteJson('o.gz', append=True)", "cannot add to o.gz"),
        ("o.csv", b"b,a\n1,2\n", "WriteCSV('o.csv', 'a', 'b', append=True)", "does not name these columns"),
        ("o.csv", b"a,bc\n1,2\n", "WriteCSV('o.csv', 'a', 'b', append=True)", "does not name these columns"),
    ],
)
def test_nothing_is_added_to_a_file_that_would_not_read_right(flow, tmp_path, name, old, writer, message):
    (tmp_path / name).write_bytes(old)
    assert message in flow(writer, [{"a": 1}], status=1).stderr
    assert (tmp_path / name).read_bytes() == old


def test_a_csv_header_is_written_once(flow, tmp_path):
    (tmp_path / "excel.csv").write_bytes(b"\xef\xbb\xbfa,b\r\n0,0")
    for n in 1, 2:
        flow(
            "Chain(WriteCSV('o.csv', 'a', 'b', append=True), WriteCSV('excel.csv', 'a', 'b', append=True))", [{"b": n}]
        )
    assert (tmp_path / "o.csv").read_text() == "a,b\n,1\n,2\n"
    assert (tmp_path / "excel.csv").read_bytes() == b"\xef\xbb\xbfa,b\r\n0,0\n,1\n,2\n"


@pytest.mark.parametrize("name", ["o", "o.gz"])
def test_a_full_disk_stops_the_run_and_earlier_results_stay(tamis, tmp_path, name):
    rng = random.Random(1)
    (tmp_path / "in.jsonl").write_text(json_lines({"id": 1, "content": rng.randbytes(300_000).hex()} for _ in "ab"))
    full = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000)), "status": 1}
    for writer in "WriteJson({})", "WriteJson({}, append=True)", "WriteParquet({})", "WriteFiles('.', suffix={})":
        path = tmp_path / (f"1{name}" if "Files" in writer else name)
        path.write_bytes(old := gzip.compress(b"old\n"))
        flow = {"loader": "JsonLine('in.jsonl')", "processor": writer.format(repr(name))}
        (tmp_path / "f.yaml").write_text(json.dumps(flow))
        assert "cannot write" in tamis("run", "f.yaml", "--work_dir", "work", **full).stderr
        assert (path.read_bytes(), hidden(tmp_path)) == (old, [])


def test_a_run_with_many_failures_does_not_replace_a_result(flow, tmp_path):
    (tmp_path / "o").write_text("old\n")
    flow("WriteText('o', encoding='ascii')", ["a", "é"], status=1)
    assert (tmp_path / "o").read_text() == "old\n"


def test_links_permissions_and_long_names_are_kept_and_the_input_may_be_the_output(flow, tmp_path):
    (tmp_path / "real").mkdir()
    (tmp_path / "real/o").write_text("old")
    (tmp_path / "real/o").chmod(0o440)
    (tmp_path / "link").symlink_to("real/o")
    (tmp_path / "dangling").symlink_to("real/new")
    names = ["link", "dangling", "n" * 255, "in.jsonl"]
    flow(f"Chain(Map(lambda n: n + 1), {', '.join(f'WriteJson({name!r})' for name in names)})", [1])
    assert [(tmp_path / name).read_text() for name in ["real/o", "real/new", *names]] == ["2\n"] * 6
    assert (tmp_path / "link").is_symlink() and (tmp_path / "dangling").is_symlink()
    assert stat.S_IMODE((tmp_path / "real/o").stat().st_mode) == 0o440


def test_pipes_and_standard_output_are_written_directly(flow, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    received = []
    reader = threading.Thread(target=lambda: received.append((tmp_path / "pipe").read_bytes()), daemon=True)
    reader.start()
    assert flow("Chain(WriteJson('pipe', mode='gzip'), WriteJson('/dev/stdout'))", [1, 2]).stdout == "1\n2\n"
    reader.join()
    assert (gzip.decompress(received[0]), (tmp_path / "pipe").is_fifo()) == (b"1\n2\n", True)

    with (tmp_path / "log").open("w") as log:
        print("before", file=log, flush=True)
        command = [*TAMIS, "run", "flow.yaml", "--processor", "WriteJson('/dev/stdout')", "--work_dir", "work"]
        subprocess.run(command, cwd=tmp_path, stdout=log, check=True)
        print("after", file=log)
    assert (tmp_path / "log").read_text() == "before\n1\n2\nafter\n"


@pytest.mark.parametrize(
    ("processor", "message"),
    [
        ("Chain(WriteJson('o'), WriteText('./sub/../o'))", "two writers write"),
        ("Fork(WriteJson('o.gz', append=True), WriteJson('o', mode='gzip'))", "two writers write"),
        ("Chain(WriteJson('o'), WriteParquet('link'))", "two writers write"),
        ("Chain(WriteCSV('o', 'a', append=True), WriteCSV('o', 'b', append=True))", "in different forms"),
        ("WriteJson('.')", "is a folder"),
        ("WriteJson('o/')", "is a folder"),
        ("WriteJson('gs://bucket/o')", "`gs://` paths are not supported"),
        ("WriteJson('o', mode='a')", "`append=True`"),
        ("WriteJson('o', encoding='klingon')", "klingon"),
        ("WriteCSV('o', '中', encoding='ascii')", "U+4E2D"),
        ("WriteCSV('o', sep='')", "separator cannot be"),
        ("WriteCSV('o', sep=';', seperator=',')", "only one"),
        ("WriteFiles('o', output_format='yaml')", "'yaml'"),
        ("WriteJsonScroll('o', scroll=0)", "at least 1"),
        ("WriteParquet('o', compression='rar')", "'rar'"),
    ],
)
def test_mistakes_are_found_before_anything_is_written(flow, tmp_path, processor, message):
    (tmp_path / "link").symlink_to("o")
    assert message in flow(processor, [{"a": 1}], status=2).stderr
    assert sorted(os.listdir(tmp_path)) == ["flow.yaml", "in.jsonl", "link"]


def test_a_killed_endless_run_keeps_whole_records(tmp_path):
    (tmp_path / "o.gz").write_bytes(gzip.compress(b"old\n"))
    (tmp_path / "o.csv").write_text("a\n0\n")
    writers = "WriteJson('o.gz'), WriteJsonScroll('scroll'), WriteCSV('o.csv', 'a', append=True), Print('a')"
    flow = {"loader": "TimedLoader(Array([{'a': 1}, {'a': 2}]), interval=600)", "processor": f"Chain({writers})"}
    (tmp_path / "f.yaml").write_text(json.dumps(flow))
    with subprocess.Popen([*TAMIS, "run", "f.yaml", "--work_dir", "work"], cwd=tmp_path) as run:
        while run.poll() is None and not (tmp_path / "o.csv").read_text().endswith("2\n"):
            time.sleep(0.02)
        run.kill()
    assert (tmp_path / "o.csv").read_text() == "a\n0\n1\n2\n"
    for path in tmp_path / "o.gz", *(tmp_path / "scroll").iterdir():
        assert gzip.decompress(path.read_bytes()) == b'{"a": 1}\n{"a": 2}\n'


def test_a_group_that_lies_on_disk_is_streamed(flow, tmp_path):
    records = [{"k": n % 20 == 0, "text": f'中 "{n}" ' * 100} for n in range(20_000)] + [{"k": True, "text": "😀"}]
    writers = "WriteJson('o.gz'), WriteText('o.txt'), WriteCSV('o.csv'), WriteJson('gbk', encoding='gbk')"
    processor = f"Chain(Group('k', emit_fast=False), {writers}, Select('key'))"
    ran = flow(processor, records, "--memory_limit", "50MB", status=3)
    groups = [{"key": str(k), "values": [record for record in records if record["k"] == k]} for k in (True, False)]
    assert gzip.decompress((tmp_path / "o.gz").read_bytes()).decode() == json_lines(groups)
    assert (tmp_path / "o.txt").read_text() == "".join(f"{group}\n" for group in groups)
    csv.field_size_limit(1 << 30)
    assert read_csv(tmp_path / "o.csv") == [[group["key"], str(group["values"])] for group in groups]
    assert ((tmp_path / "gbk").read_text("gbk"), ran.records) == (json_lines(groups[1:]), [{"key": "False"}])


def test_a_huge_record_that_fails_at_its_end_leaves_nothing(flow, tmp_path):
    flow("WriteText('o', encoding='ascii')", ["a", ["x" * 1000] * 10_000 + ["é"], "b"], status=3)
    assert (tmp_path / "o").read_text() == "a\nb\n"


@pytest.mark.parametrize(
    ("arguments", "records", "expected"),
    [
        (
            "'a', 'b'",
            [{"b": 'say "hi"', "a": "x,y"}, {"a": None}, {"b": "1\n2"}],
            'a,b\n"x,y","say ""hi"""\n,\n,"1\n2"\n',
        ),
        ("'a'", [{"a": ""}, {}, {"a": ["x", None]}], 'a\n""\n""\n"[\'x\', None]"\n'),
        ("'a', 'b', separator='\\t'", [{"a": "x,y", "b": "x\ty"}], 'a\tb\nx,y\t"x\ty"\n'),
        ("'a', 'b', seperator='||'", [{"a": "x|", "b": "中"}], 'a||b\n"x|"||中\n'),
        ("sep=','", [{"a": 1, "b": 2}, {"b": 3, "a": 4}, {"b": 5}, {"c": 6}], "1,2,\n4,3,\n,5,\n,,6\n"),
        ("sep=','", [["a", "b"], "c", 0], "a,b\nc,\n0,\n"),
    ],
)
def test_csv_cells(flow, tmp_path, arguments, records, expected):
    flow(f"WriteCSV('o.csv', {arguments})", records)
    assert (tmp_path / "o.csv").read_bytes().decode() == expected


@pytest.mark.parametrize(
    ("suffix", "encoding", "append"), [("", "utf8", False), (".gz", "utf-16", False), ("", "gb18030", True)]
)
def test_a_key_first_seen_in_the_last_row_gets_a_column_in_all_rows(flow, tmp_path, suffix, encoding, append):
    early = '上\n"∊Ģ' * 30
    records = [{}] + [{"a": early}] * 8000 + [{"b": 2}] * 8000 + [{"c": 3, "a": 1}]
    flow(f"WriteCSV('o{suffix}', encoding='{encoding}', append={append})", records)
    rows = [["", "", ""]] + [[early, "", ""]] * 8000 + [["", "2", ""]] * 8000 + [["1", "", "3"]]
    assert read_csv(tmp_path / f"o{suffix}", encoding, UNPACK[suffix]) == rows


def test_text_does_not_become_a_formula(flow, tmp_path):
    formulas = ["=1+1", "+86 138 0000", "-1+2", "@name", "\t=A1", " =A1", "- item", "-inf", "'=1", "'-5"]
    harmless = ["-5", "+1.5e3", "-1,234.5", "-5%", "-", "--", "a=b", "'quoted'", -5, -1e-9]
    ran = flow("WriteCSV('o.csv', '=h')", [{"=h": cell} for cell in formulas + harmless])
    assert read_csv(tmp_path / "o.csv") == [[f"'{it}"] for it in ["=h", *formulas]] + [[str(it)] for it in harmless]
    assert counted(ran, "formulas_escaped") == len(formulas)
