"""The functions under `util.`."""

import datetime
import os
import random
import re

import pytest


@pytest.mark.parametrize(
    ("function", "records", "expected"),
    [
        ("'util.jsons.from_json'", ['{"a": [1e2]}'], [{"a": [100.0]}]),
        ("'util.jsons.to_json', indent='\\t'", [["é"]], ['[\n\t"\\u00e9"\n]']),
        ("'util.strings.format', n=7", ["{n:>3}"], ["  7"]),
        ("upper", ["straße"], ["STRASSE"]),
        ("date", ["1970-01-02"], [86400]),
        ("'util.langs.zh_simple'", ["「臺灣」的電腦與乾隆, 妳 OK"], ["“台湾”的电脑与乾隆, 你 OK"]),
        ("'util.parser.tag_split'", ["标签：甲；； 乙。", ""], [["甲", "乙", ""], []]),
        ("'util.urls.host_from_url'", ["https://a.test:1/b", "a.test/b"], ["https://a.test:1", "http://a.test"]),
        ("'util.urls.host_from_url', False", ["http://a.test"], ["a.test"]),
        ("'util.urls.path_from_url'", ["ftp://a.test/b/?c", "a.test"], ["/b/?c", "/"]),
        ("'util.urls.path_from_url', 'last'", ["http://a.test/b/c/"], ["c"]),
        ("'util.dates.date2ts', millis=True", ["2024-2-29"], [1709164800000]),
        ("'util.dates.date2ts', '%Y%m'", ["197002"], [31 * 86400]),
        ("'util.dates.date2ts', '%Y-%m-%d %H%z'", ["1970-01-01 13+0100"], [12 * 3600]),
        ("'util.dates.ts2datetime'", [0, 1.9], ["1970-01-01 08:00:00", "1970-01-01 08:00:01"]),
        ("'util.dates.millis2datetime', fmt='%d %b %y %X'", [-1], ["01 Jan 70 07:59:59"]),
    ],
)
def test_a_function_gives_its_value(flow, monkeypatch, function, records, expected):
    monkeypatch.setenv("TZ", "CST-8")
    nodes = {"upper": "util.strings.f('upper')", "date": "util.strings.f('toDate')"}
    assert flow(f"Map({function})", records, nodes=nodes).records == expected


@pytest.mark.parametrize("name", ["basename", "dirname"])
def test_paths_are_cut_as_python_cuts_them(flow, name):
    paths = ["", "/", "//a", "a", "a/", "a//b", "/a/b.c", "./.."]
    assert flow(f"Map('util.files.{name}')", paths).records == [getattr(os.path, name)(path) for path in paths]


@pytest.mark.parametrize("length", [1, 2, 7])
def test_parts_end_at_the_first_mark_that_makes_them_long_enough(flow, length):
    chance = random.Random(length)
    texts = ["".join(chance.choices("文a📈 .。？！；\n", k=chance.randrange(40))) for _ in range(200)]
    part = re.compile(f"(?s).{{{length - 1},}}?[。？！；\n]|.+")
    assert flow(f"Map('util.split.simple', {length})", texts).records == [part.findall(text) for text in texts]


def test_the_clock_is_read_when_the_flow_is_built(flow):
    before = datetime.datetime.now()
    nodes = {"day": "util.dates.current_date", "year": "util.dates.current_time('%Y')", "now": "util.dates.current_ts"}
    [record] = flow("AddFields(day=day, year=year, now=now)", [{}], nodes=nodes).records
    after = datetime.datetime.now()
    assert record["day"] in (str(before.date()), str(after.date())) and int(record["year"]) in (before.year, after.year)
    assert int(before.timestamp()) <= record["now"] <= after.timestamp()


@pytest.mark.parametrize(
    ("contents", "processor", "expected"),
    [
        ("\ufeff一\r\n二\r".encode(), "Map('util.files.text')", "一\n二\n"),
        ("中文".encode("gbk"), "Map('util.files.text', encoding='gbk')", "中文"),
        (b'{"a": 1}\n', "Map('util.files.json')", {"a": 1}),
        (b"\xff\r\n", "Chain(Map('util.files.content'), Map(list))", [255, 13, 10]),
        (b"abc", "Map('util.files.filesize')", 3),
        (b"", "Filter('util.files.exists')", "file"),
    ],
)
def test_a_file_is_read(flow, tmp_path, contents, processor, expected):
    (tmp_path / "file").write_bytes(contents)
    assert flow(processor, ["file"]).records == [expected]


def test_a_folder_is_made(flow, tmp_path):
    made = flow("Chain(Not('util.files.exists'), Map('util.files.mkdirs'))", ["a/b", ".", "a"])
    assert made.records == ["a/b"] and (tmp_path / "a/b").is_dir()


def test_a_file_that_cannot_be_read_fails_its_row(flow, tmp_path):
    (tmp_path / "good").write_text("text")
    (tmp_path / "binary").write_bytes(b"a\xff")
    with open(tmp_path / "huge", "wb") as sparse:
        sparse.truncate(2**30 + 1)
    ran = flow(
        "Map('util.files.text', key='f')", [{"f": f} for f in ["good", "lost", "binary", "huge", None]], status=3
    )
    assert ran.records == [{"f": "text"}] + [{"f": None}] * 4
    causes = ["cannot read lost", "`encoding`", "1 GiB", "null, not text"]
    assert all(cause in failed["reason"] for cause, failed in zip(causes, ran.failed, strict=True))


@pytest.mark.parametrize("date", ["2023-02-29", "25-01-01", "2024-01-01 10:00", 2024])
def test_a_wrong_date_fails_its_row(flow, date):
    ran = flow("Map('util.dates.date2ts')", ["1970-01-01", date], status=3)
    assert ran.records == [0] and len(ran.failed) == 1
