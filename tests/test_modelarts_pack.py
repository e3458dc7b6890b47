"""`tamis pack`."""

import os
import re
import shutil
import tarfile
from pathlib import Path

import pytest
from modelarts_operators import MESSAGES, VIDEO, cache, custom, operator, stage, tar_of, wheel, without_daft  # noqa: F401

KEEP = stage("Filter", "return True")
LIST = "dependency/requirements.txt"


def names(path):
    with tarfile.open(path) as tar:
        return [it.name for it in tar if it.isfile()]


def test_a_new_operator_packs_and_runs(tmp_path, tamis, table, run):
    assert "pack" in tamis("--help").stdout
    tamis("pack", "--new", "fresh")
    assert "text_length" in tamis("pack", "fresh").stderr
    assert sorted(os.listdir(tmp_path)) == ["fresh", "fresh.tar", "in"]
    table({"text": "four"}, {"text": None})
    assert run(custom("fresh.tar")).rows == [{"text": "four", "text_length": 4}]

    (tmp_path / "fresh/process.py").write_text("mine")
    tamis("pack", "--new", "fresh", status=2)
    assert (tmp_path / "fresh/process.py").read_text() == "mine"


def test_the_example_runs(tmp_path, tamis):
    shutil.copytree(Path(__file__).parent.parent / "examples", tmp_path / "examples")
    done = tamis("run", "examples/custom-operator.yaml", export="outputs/custom-operator/scored.jsonl")
    assert [(row["id"], row["score"]) for row in done.rows] == [(1, 2), (4, 3)]


def test_the_tar_holds_the_operator_alone_and_is_reproducible(tmp_path, tamis):
    key = "-----BEGIN RSA PRIVATE KEY-----"
    litter = [".git/config", ".env", "__pycache__/a.pyc", "venv/pyvenv.cfg", "credentials.csv", "._process.py", "a.py~"]
    files = {"weights/w": "1", "roots.pem": "public", "weights/mine.pem": key, **dict.fromkeys(litter, "?")}
    folder = operator(tmp_path / "op", KEEP, files=files)
    (tmp_path / "elsewhere").write_text("linked")
    (folder / "weights/link").symlink_to(tmp_path / "elsewhere")
    said = tamis("pack", "op", "--no_run", "-o", "op/first.tar").stderr
    assert "leaving out .env, .git, credentials.csv, venv, weights/mine.pem" in said
    first = (folder / "first.tar").read_bytes()
    assert names(folder / "first.tar") == ["process.py", "roots.pem", "weights/link", "weights/w"]
    os.utime(folder / "process.py", (1, 1))
    (folder / "weights/w").chmod(0o600)
    tamis("pack", "op", "--no_run", "-o", "op/first.tar")
    assert (folder / "first.tar").read_bytes() == first


@pytest.mark.parametrize(
    ("parts", "files", "said"),
    [
        ([stage("Mapper", "return {}")], {}, "does not declare its columns"),
        ([KEEP, stage("Generator", "return []", "PostProcess")], {}, "`PostProcess` is a Generator"),
        ([KEEP], {"weights/模型.bin": ""}, "only English file names"),
        ([KEEP, "try: ...\nexcept* OSError: ..."], {}, "not valid Python 3.10"),
        ([KEEP], {LIST: "a", **wheel("a", tag="cp312-cp312-manylinux2014_x86_64")}, "another Python or CPU"),
        ([KEEP], {LIST: "pytest"}, "no .whl or .tar.gz for `pytest`"),
        ([KEEP], {LIST: "-i https://me:hunter2@mirror.invalid/"}, "a password"),
        ([KEEP, "open('.env')"], {".env": ""}, "FileNotFoundError"),
        ([KEEP, "os._exit(9)"], {}, "crashed"),
        ([], {}, "no class `Process`"),
        ([KEEP], {"pkg/m.py": "try: ...\nexcept* OSError: ..."}, "pkg/m.py is not valid Python 3.10"),
    ],
    ids=range(11),
)
def test_what_modelarts_would_refuse_is_not_packed(tmp_path, tamis, parts, files, said):
    operator(tmp_path / "op", *parts, files=files)
    stderr = tamis("pack", "op", status=2).stderr
    assert said in stderr and "hunter2" not in stderr
    assert os.listdir(tmp_path) == ["op"]


def test_over_four_gigabytes_is_refused(tmp_path, tamis):
    os.truncate(operator(tmp_path / "op", KEEP, files={"weights/w": ""}) / "weights/w", 5 << 30)
    assert "at most 4 GB" in tamis("pack", "op", status=2).stderr


def test_wheels_for_modelarts_alone_are_packed_untried(tmp_path, tamis):
    files = {LIST: "a", **wheel("a", tag="cp310-cp310-manylinux_2_17_aarch64")}
    operator(tmp_path / "op", "import a\n", KEEP, files=files)
    assert "--no_run" in tamis("pack", "op", status=2).stderr
    tamis("pack", "op", "--no_run")
    assert set(names(tmp_path / "op.tar")) == {"process.py", *files}


def test_a_failed_trial_keeps_the_earlier_tar(tmp_path, tamis):
    operator(tmp_path / "op", stage("Filter", "return sample['stars'] > self.op_args['least']"))
    (tmp_path / "op.tar").write_text("earlier")
    said = tamis("pack", "op", status=1).stderr
    assert "KeyError: 'stars'" in said and "--sample" in said
    assert (tmp_path / "op.tar").read_text() == "earlier"
    (tmp_path / "rows.jsonl").write_text('{"stars": 5}\n' * 100 + '{"stars": "never read"}\n')
    tamis("pack", "op", "--sample", "rows.jsonl", "--op_args", '{"least": 3}')
    assert names(tmp_path / "op.tar") == ["process.py"]


@pytest.mark.parametrize(
    ("module", "value"),
    [
        (MESSAGES, "Messages.from_dict(sample).messages[0].role"),
        (VIDEO, "open(Video.from_dict(sample).file_path).mode"),
    ],
    ids=["conversations", "videos"],
)
def test_the_built_in_rows_fit_the_operator(tmp_path, tamis, module, value):
    mapper = stage("Mapper", f"return {{'seen': len({value}) > 0}}", seen="bool()")
    operator(tmp_path / "op", module, mapper)
    assert '"seen": true' in tamis("pack", "op").stderr


def test_imports_that_modelarts_may_lack_are_named(tmp_path, tamis):
    code = "import json, cgi, cv2, own, bundled, inner, tomllib\ntry: import ujson\nexcept ImportError: ...\n"
    files = {"own/__init__.py": "from . import x\ndef f():\n    from yaml.error import Mark", LIST: "bundled\nouter"}
    files |= {**wheel("bundled"), "dependency/outer-1.tar.gz": tar_of({"outer-1/src/inner/__init__.py": ""}, "w:gz")}
    operator(tmp_path / "op", code, KEEP, files=files)
    said = tamis("pack", "op", "--no_run").stderr
    assert re.findall(r"(\S+) imports `(\w+)`", said) == [("process.py", "tomllib"), ("own/__init__.py", "yaml")]


def test_an_empty_sample_is_no_trial(tmp_path, tamis):
    operator(tmp_path / "op", KEEP)
    (tmp_path / "none.jsonl").touch()
    assert "has no rows" in tamis("pack", "op", "--sample", "none.jsonl", status=2).stderr
    assert not (tmp_path / "op.tar").exists()


def test_earlier_tars_are_left_out_and_others_kept(tmp_path, tamis):
    operator(tmp_path / "op", KEEP, files={"weights/a.tar": tar_of({"w": "1"}), "weights/b.pth.tar": "no tar"})
    tamis("pack", "op", "--no_run", "-o", "op/dist/a.tar")
    tamis("pack", "op", "--no_run", "-o", "op/dist/b.tar")
    assert names(tmp_path / "op/dist/b.tar") == ["process.py", "weights/a.tar", "weights/b.pth.tar"]
