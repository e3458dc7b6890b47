"""Operators' tars are unpacked once, and only into their own folder."""

import os
import random
import tarfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from modelarts_operators import tar_of
from tamis._modelarts import archive, cache
from tamis._worker.contract import Fault

LINK, HARD = tarfile.SYMTYPE, tarfile.LNKTYPE


@pytest.fixture
def store(tmp_path):
    return cache.Cache(tmp_path / "cache")


@pytest.fixture
def unpack(tmp_path, store):
    def call(data, name="op.tar"):
        (tmp_path / name).write_bytes(data if isinstance(data, bytes) else tar_of(data))
        return archive.folder_of(tmp_path / name, store, tmp_path / "run")

    return call


def refusal(unpack, data):
    with pytest.raises(Fault) as caught:
        unpack(data)
    return caught.value.message


@pytest.mark.parametrize("top", ["", "./", "my op/", "./算子/"])
@pytest.mark.parametrize(("mode", "name"), [("w", "OP.TAR"), ("w:gz", "op.tar.gz"), ("w:gz", "op.tar")])
def test_the_usual_layouts_are_found(unpack, top, mode, name):
    litter = {f"{top}._process.py": "?", "__MACOSX/op/process.py": "?", "._op": "?", ".DS_Store": "?"}
    folder = unpack(tar_of({f"{top}process.py": "code", f"{top}weights/w.bin": "123", **litter}, mode), name)
    files = {str(it.relative_to(folder)): it.read_text() for it in folder.rglob("*") if it.is_file()}
    assert files == {"process.py": "code", "weights/w.bin": "123"}


def test_links_within_the_operator_work(unpack):
    folder = unpack({"process.py": "", "lib/a.so": (LINK, "../b"), "b": "library", "c": (HARD, "b")})
    assert (folder / "lib/a.so").read_text() == (folder / "c").read_text() == "library"


def test_nothing_is_written_outside(tmp_path, unpack):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "kept").write_text("mine")
    up = "../../../outside"
    for entries in [
        [(f"{up}/new", "x")],
        [(f"weights/../{up}/kept", "x")],
        [(str(outside / "new"), "x")],
        [("out", (LINK, up))],
        [("out", (LINK, up)), ("out/new", "x")],
        [("out", (LINK, str(outside))), ("out/kept", "x")],
        [("out", (LINK, f"{up}/kept")), ("out", "x")],
        [("out", (HARD, f"{up}/kept")), ("out", "x")],
        [("out", (LINK, up)), ("in", (HARD, "out/kept"))],
        [("here", (LINK, ".")), ("out", (LINK, "here/.."))],
        [("loop", (LINK, "loop"))],
        [("pipe", (tarfile.FIFOTYPE, ""))],
        [("device", (tarfile.CHRTYPE, ""))],
    ]:
        assert "the tar's entry" in refusal(unpack, [("process.py", ""), *entries]), entries
        assert {it.name: it.read_text() for it in outside.iterdir()} == {"kept": "mine"}
        assert not list((tmp_path / "cache/operators").iterdir())


def test_limits_are_checked_before_anything_is_written(unpack, monkeypatch):
    claim = tarfile.TarInfo("weights/huge")
    claim.size = 5 << 30
    assert "more than 4 GB" in refusal(unpack, claim.tobuf())
    monkeypatch.setattr(archive, "MOST_FILES", 3)
    assert "more than 3 files" in refusal(unpack, dict.fromkeys("abcd", ""))


def test_what_is_not_an_operator_is_named(unpack):
    assert "not a tar" in refusal(unpack, b"PK\x03\x04" * 500)
    assert "not a tar" in refusal(unpack, b"")
    assert "no process.py" in refusal(unpack, {"Process.py": ""})
    assert "no process.py" in refusal(unpack, {"a/process.py": "", "b/process.py": ""})
    assert "Studio" in refusal(unpack, {"op/manifest.yml": "", "op/program_package/process.py": ""})


@pytest.mark.parametrize("mode", ["w", "w:gz"])
def test_a_cut_or_damaged_tar_is_refused_or_whole(unpack, mode):
    chance = random.Random(4)
    files = {"process.py": b"x = 1", "weights/a": chance.randbytes(700), "weights/b": chance.randbytes(512)}
    whole, refused = tar_of(files, mode), 0
    cuts = [whole[:end] for end in range(0, min(len(whole), 4096), 128)]
    # A plain tar has a checksum only for its headers.
    places = [chance.randrange(len(whole)) if mode != "w" else 1024 + chance.randrange(512) for _ in range(60)]
    for data in cuts + [whole[:at] + bytes([whole[at] ^ 1 << at % 8]) + whole[at + 1 :] for at in places]:
        try:
            folder = unpack(data)
        except Fault as fault:
            assert "damaged" in fault.message
            refused += 1
        else:
            assert {name: (folder / name).read_bytes() for name in files} == files
    assert refused > 60


def test_a_tar_is_known_by_its_content(unpack, monkeypatch):
    unpack({"process.py": "one"})
    assert (unpack({"process.py": "two"}) / "process.py").read_text() == "two"
    monkeypatch.setattr(archive, "_unpack", None)
    assert (unpack({"process.py": "one"}, "other.tar") / "process.py").read_text() == "one"


def test_large_files_are_linked_and_unpacked_again_once_changed(unpack, store, monkeypatch):
    monkeypatch.setattr(archive, "_MOST_COPIED_BYTES", 5)
    files = {"process.py": "code", "weights/w": "weights"}
    for spoil in (lambda it: it.write_text("WEIGHTS"), lambda it: it.resolve().unlink(), lambda it: None):
        folder = unpack(files)
        assert (folder / "weights/w").is_symlink() and not (folder / "process.py").is_symlink()
        assert (folder / "weights/w").read_text() == "weights"
        spoil(folder / "weights/w")
    assert len(os.listdir(store.root / "operators")) == 1


def test_a_large_file_is_read_again_only_when_it_has_changed(tmp_path, store, monkeypatch):
    monkeypatch.setattr(cache, "_LARGE_BYTES", 0)
    monkeypatch.setattr(cache, "_SETTLED_SECONDS", -1)
    file = tmp_path / "large"
    file.write_text("one")
    first, before = store.digest(file), file.stat()
    with monkeypatch.context() as patch:
        patch.setattr(type(file), "open", None)
        assert store.digest(file) == first
    while file.stat().st_ctime_ns == before.st_ctime_ns:
        file.write_text("two")
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert store.digest(file) != first


def test_runs_share_one_unpacking_and_clear_a_killed_one(store):
    (store.root / "operators/partial-old").mkdir(parents=True)
    fills = []

    def fill(folder):
        fills.append(folder)
        for number in range(200):
            (folder / str(number)).touch()

    with ThreadPoolExecutor(4) as pool:
        counts = pool.map(lambda _: len(os.listdir(store.folder("operators", "key", fill))), range(4))
    assert (list(counts), len(fills), os.listdir(store.root / "operators")) == ([200] * 4, 1, ["key"])
