"""Loaders of folders and archives."""

import gzip

import pytest
from files import COMPRESSORS, parquet, tarred, workbook, write, zipped

FILES = {
    "a.csv": "k\nv\n",
    "b.JSONL.gz": gzip.compress(b"1\n2\n"),
    "c.json": "[3]",
    "d.md": "x\ny",
    "e.parquet": parquet({"p": [4]}),
    "f.xlsx": workbook(S=[["x"], [5]]),
    "g.yml": "y: 6",
    "h.zip": zipped({"in/i.txt": "seven"}),
    ".hidden.txt": "no",
    "__MACOSX/a.csv": "no\nno",
}
RECORDS = [
    ("a.csv", {"k": "v"}),
    ("b.JSONL.gz", 1),
    ("b.JSONL.gz", 2),
    ("c.json", [3]),
    ("d.md", "x\ny"),
    ("e.parquet", {"p": 4}),
    ("f.xlsx", {"x": 5, "_sheet": "S"}),
    ("g.yml", {"y": 6}),
    ("h.zip", {"filename": "in/i.txt", "data": "seven"}),
]


def pairs(ran):
    return [(record["filename"], record["data"]) for record in ran.records]


@pytest.mark.parametrize(
    "loader", ["Directory('d', 'all', recursive=True)", "ar.Zip('a.zip', 'all')", "ar.Tar('a.tar.zst', 'all')"]
)
def test_every_format_is_read_wherever_it_lies(flow, tmp_path, loader):
    write(tmp_path / "d", dict(reversed(FILES.items())))
    write(tmp_path, {"a.zip": zipped(FILES), "a.tar.zst": COMPRESSORS["zst"](tarred(FILES))})
    assert pairs(flow(loader=loader)) == RECORDS


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("'d', '.txt'", [("B.TXT", "2"), ("a.txt", "1")]),
        ("['d/sub', 'd/a.txt'], '.txt'", [("c.txt", "3"), ("a.txt", "1")]),
        ("'d', '.txt', recursive=True, type_mapping={'.txt': '.jsonl'}", [("B.TXT", 2), ("a.txt", 1), ("c.txt", 3)]),
        ("'d', '.gz', type_mapping={'.gz': '.jsonl'}", [("e.gz", 5)]),
        ("'d', '.log', 'a.txt', type_mapping={'.txt': '.txt', 'other': '.json'}", [("a.txt", "1"), ("d.log", 4)]),
        ("'d', '.log', type_mapping={'all': '.csv'}, header=False", [("d.log", ["4"])]),
    ],
)
def test_which_files_are_read_and_as_what(flow, tmp_path, arguments, expected):
    write(tmp_path / "d", {"a.txt": "1", "B.TXT": "2", "sub/c.txt": "3", "d.log": "4", "e.gz": gzip.compress(b"5")})
    assert pairs(flow(loader=f"directory.Directory({arguments})")) == expected


def test_names_alone_bytes_and_no_suffix(flow, tmp_path):
    write(tmp_path / "d", {"a.pdf": b"\xff\x00\x01"})
    names = flow(loader="Directory('d/', '.pdf', filename_only=True)").records
    assert names == [{"filename": "a.pdf", "filepath": "d/a.pdf"}]
    assert flow(
        "Map(lambda r: len(r['data']))", loader="Directory('d', 'all', type_mapping={'all': '.raw'})"
    ).records == [3]
    ran = flow(loader="Directory('d')")
    assert ran.records == [] and "no suffix is given" in ran.stderr


def test_many_small_files_and_a_large_one_keep_their_order(flow, tmp_path):
    files = {f"{n:04}.jsonl": f"{n}\n" * (300_000 if n == 700 else 1) for n in range(1500)}
    write(tmp_path / "d", files)
    write(tmp_path, {"a.zip": zipped(files), "a.tgz": gzip.compress(tarred(files), 1)})
    expected = [int(line) for text in files.values() for line in text.split()]
    for loader in ("Directory('d', '.jsonl')", "ar.Zip('a.zip', '.jsonl')", "ar.Tar('a.tgz', '.jsonl')"):
        assert flow("SelectVal('data')", (), "--np", "4", loader=loader).records == expected


@pytest.mark.parametrize(("loader", "root"), [("Directory('d', 'all')", "d"), ("ar.Zip('a.zip', 'all')", "a.zip")])
def test_a_file_that_fails_costs_no_other(flow, tmp_path, loader, root):
    broken = dict.fromkeys(["b.json", "c.jsonl.gz", "d.parquet", "e.pdf", "f.what", "g.xlsx", "h.zip", "i.7z"], "{")
    files = {"a.jsonl": "1\n{\n2\n", **broken, "z.txt": "3"}
    write(tmp_path / "d", files)
    write(tmp_path, {"a.zip": zipped(files)})
    ran = flow("SelectVal('data')", loader=loader, status=3)
    assert ran.records == [1, 2, "3"]
    assert [it["source"] for it in ran.failed] == [f"{root}/{name}" for name in ["a.jsonl:2", *broken]]


def test_one_member_by_name(flow, tmp_path):
    write(tmp_path, {"a.tar": tarred({"./lists/urls": "a\nb", "lists/other": "c"})})
    loader = "ar.Tar('a.tar', type_mapping={'all': '.txt'}, inner_file='lists/%s')"
    assert [data for _, data in pairs(flow(loader=loader % "urls"))] == ["a", "b"]
    assert "did you mean `lists/other`?" in flow(loader=loader % "othr", status=1).stderr


def test_a_member_is_never_written_under_its_name(flow, tmp_path):
    members = dict.fromkeys(["../out.parquet", f"{tmp_path}/out.parquet"], parquet({"p": [1]}))
    write(tmp_path, {"d/a.zip": zipped(members), "d/a.tar": tarred(members)})
    for loader in ("ar.Zip('d/a.zip', 'all')", "ar.Tar('d/a.tar', 'all')"):
        assert pairs(flow(loader=loader)) == [(name, {"p": 1}) for name in members]
    assert not list(tmp_path.rglob("out.parquet"))


def test_a_tar_that_is_cut_short_gives_only_whole_records(flow, tmp_path):
    write(tmp_path, {"a.tar": tarred({"a.jsonl": "1000\n2000\n"})[: 512 + 7]})
    ran = flow(loader="ar.Tar('a.tar', 'all')", status=3)
    assert (pairs(ran), ran.failed[0]["source"]) == ([("a.jsonl", 1000)], "a.tar/a.jsonl:2")


def test_expansion_and_nesting_are_limited(flow, tmp_path):
    nested = zipped({"a.txt": "x"})
    for _ in range(4):
        nested = zipped({"a.zip": nested})
    bomb = zipped({"a.raw": bytes(400 << 20)})
    packed = zipped({"a.plain.gz": gzip.compress(b" " * (1 << 20)) * 400})
    write(tmp_path / "d", {"bomb.zip": bomb, "inner.zip": zipped({"bomb.zip": bomb}), "nested.zip": nested})
    write(tmp_path / "d", {"packed.zip": packed, "z.txt": "kept"})
    ran = flow("SelectVal('data')", loader="Directory('d', 'all')", status=3)
    assert ran.records == ["kept"]
    assert ["unpacks to more" in it["reason"] for it in ran.failed] == [True, True, False, True]
    assert "nested more than 4 deep" in ran.failed[2]["reason"]
