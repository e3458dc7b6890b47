"""The writers that make many files."""

import gzip
import json
import os

from test_flow_writers import counted


def files(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_file_for_each_record(flow, tmp_path):
    contents = {"a": "中\n", 7: {"k": ["中"]}, "sub/deep/c": [1, "a"], "empty": "", "n" * 251: 1.0}
    records = [{"id": "./a", "content": "first"}, *({"id": name, "content": it} for name, it in contents.items()), 5]
    writers = "WriteFiles('auto', suffix='.txt'), WriteFiles('json', output_format='json')"
    ran = flow(f"Chain({writers}, WriteFiles('whole', content_key=None))", records)
    assert ran.records == records
    auto = {"a": "中\n", "7": '{"k": ["中"]}', "sub/deep/c": "[1, 'a']", "n" * 251: "1.0"}
    assert files(tmp_path / "auto") == {f"{name}.txt": text.encode() for name, text in auto.items()}
    as_json = {name: json.loads(text) for name, text in files(tmp_path / "json").items()}
    assert as_json == {str(name): content for name, content in contents.items() if content}
    assert json.loads((tmp_path / "whole/empty").read_text()) == {"id": "empty", "content": ""}
    assert (counted(ran, "files_overwritten_by_a_later_record"), counted(ran, "empty_contents_skipped")) == (3, 2)

    flow("Chain(WriteFiles('raw', output_format='str'))", loader="Array([{'id': 'b', 'content': b'\\xff\\0'}])")
    assert files(tmp_path / "raw") == {"b": b"\xff\0"}


def test_a_name_cannot_leave_its_folder(flow, tmp_path):
    out, outside = tmp_path / "out", tmp_path / "outside"
    (out / "folder").mkdir(parents=True)
    outside.mkdir()
    (outside / "kept").write_text("kept")
    for name, target in {"door": outside, "file": outside / "kept", "new": outside / "new", "in": "folder"}.items():
        (out / name).symlink_to(target)
    bad = ["../outside/x", "folder/../../outside/x", f"{outside}/x", "door/x", "door/sub/x", "file", "new", "new/x"]
    bad += ["a\0b", "n" * 256, "d/" * 3000 + "x", "", None, ".", "..", "folder", "x/", "good/x"]
    ran = flow("WriteFiles('out')", [{"id": name, "content": "x"} for name in ["good", "in/x", *bad]], status=3)
    assert ([record["id"] for record in ran.records], len(ran.failed)) == (["good", "in/x"], len(bad))
    assert files(outside) == {"kept": b"kept"}
    assert sorted(os.listdir(out)) == ["door", "file", "folder", "good", "in", "new"]


def scrolled(folder):
    return [list(map(json.loads, gzip.decompress(path.read_bytes()).splitlines())) for path in sorted(folder.iterdir())]


def test_scrolling_files_never_replace_each_other(flow, tmp_path):
    records = [{"n": n} for n in range(25)]
    assert flow("WriteJsonScroll('out', scroll=2)", records).records == records
    assert scrolled(tmp_path / "out") == [records[n : n + 2] for n in range(0, 25, 2)]
    flow("WriteJsonScroll('out', scroll=25)", records)
    assert len(list(tmp_path.glob("out/*.json.gz"))) == 14


def test_what_a_filter_refuses_is_set_aside(flow, tmp_path):
    records = [{"n": n} for n in range(6)]
    assert flow("WriteJsonIf(lambda r: r['n'] % 2, 'bad', scroll=2)", [*records, 7]).records == [*records[1::2], 7]
    assert scrolled(tmp_path / "bad") == [records[0:4:2], [records[4]]]
