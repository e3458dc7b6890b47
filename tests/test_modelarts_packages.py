"""An operator's `dependency/`."""

import codecs
import random
import socket

import pytest
from modelarts_operators import cache, custom, operator, stage, tar_of, wheel, without_daft  # noqa: F401
from tamis._modelarts import dependencies, requirements
from tamis._modelarts.cache import Cache
from tamis._worker.contract import Fault

LIST = "dependency/requirements.txt"
FOREIGN = "cp39-cp39-manylinux2014_s390x"
SAVED = """\
# 依赖
--index-url https://mirror.invalid/simple
-i https://mirror.invalid/simple
--trusted-host mirror.invalid

Left_Pad >= 1.0  # the old one is slow
pinned==2.0 \\
    --hash=sha256:00 \\
    --hash=sha256:11
./dependency/local_one-0.3-py3-none-any.whl
far @ https://mirror.invalid/far-1.0.tar.gz
windows[gui]; sys_platform == "win32"
-r more.txt"""


@pytest.mark.parametrize(
    "encode",
    [
        str.encode,
        lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
        lambda text: text.encode("gbk"),
    ],
)
def test_requirements_are_read_as_people_save_them(tmp_path, encode):
    (tmp_path / "requirements.txt").write_bytes(encode(SAVED))
    (tmp_path / "more.txt").write_text("last\n-r requirements.txt\n")
    assert [it.name + str(it.specifier) for it in requirements.read(tmp_path / "requirements.txt")] == [
        *("Left_Pad>=1.0", "pinned==2.0", "local-one==0.3", "far", "windows", "last")
    ]


def test_any_text_gives_requirements_or_names_its_line(tmp_path):
    chance, refused = random.Random(2), 0
    for _ in range(400):
        text = list(SAVED.removesuffix("-r more.txt"))
        for _ in range(3):
            text[chance.randrange(len(text))] = chance.choice("\0\n\\#;@-[]=. r\"'é")
        (tmp_path / "requirements.txt").write_text("".join(text))
        try:
            assert all(it.name for it in requirements.read(tmp_path / "requirements.txt"))
        except Fault as fault:
            assert "requirements.txt, line " in fault.message
            refused += 1
    assert 0 < refused < 400


@pytest.fixture
def choose(tmp_path, monkeypatch):
    """The wheels that would be installed, and the warnings."""

    def call(listing, *wheels):
        files = {name: data for it in wheels for name, data in it.items()} | ({LIST: listing} if listing else {})
        folder, chosen, warnings = operator(tmp_path / "op", files=files), [], []
        monkeypatch.setattr(dependencies, "_install", lambda wheels, _: chosen.extend(wheels))
        dependencies.Bundle(folder / "dependency", Cache(tmp_path / "cache")).install(warnings.append)
        return sorted("-".join(it.name.split("-")[:2]) for it in chosen), "\n".join(warnings)

    return call


def test_the_newest_version_that_suits_all_is_chosen(choose):
    top = wheel("top", needs=["low<3", "gui; extra == 'gui'", "numpy", "pytest", "old; python_version < '3'"])
    lows = [wheel("low", version) for version in "123"]
    assert choose("low\ntop\ndaft\nopencv-python\n", top, *lows) == (["low-2", "top-1.0"], "")


def test_without_a_list_every_package_is_installed(choose):
    litter = {"dependency/._a-1.0-py3-none-any.whl": "?"}
    assert choose(None, wheel("a"), wheel("b"), litter) == (["a-1.0", "b-1.0"], "")


def test_what_can_be_done_without_is_a_warning(choose):
    wheels = wheel("a"), wheel("a", tag=FOREIGN), wheel("pytest", tag=FOREIGN)
    chosen, warnings = choose("a\npytest\npluggy\nnumpy==1.0", *wheels)
    assert chosen == ["a-1.0"]
    for part in (f"a-1.0-{FOREIGN}.whl is built", "installed pytest", "installed pluggy", "`numpy==1.0`"):
        assert part in warnings


@pytest.mark.parametrize(
    ("listing", "wheels", "message"),
    [
        ("absent==1", [], "no .whl or .tar.gz for `absent==1`, which requirements.txt lists"),
        ("a==2", [wheel("a")], "it has a-1.0-py3-none-any.whl"),
        ("a[x]", [wheel("a", needs=["absent; extra == 'x'"])], "`absent`, which a-1.0-py3-none-any.whl needs"),
        ("a", [wheel("a", tag=FOREIGN)], "is built for another Python or CPU"),
        (None, [wheel("a", tag=FOREIGN)], "is built for another Python or CPU"),
        ("a", [wheel("a", python="<3.8")], "needs Python <3.8"),
        ("a==1\nb", [wheel("a", "1"), wheel("a", "2"), wheel("b", needs=["a==2"])], "clashes"),
        ("a", [{"dependency/a-1.0-py3-none-any.whl": "<html>"}], "is damaged"),
        ("a", [{"dependency/a (1).whl": ""}], "is not named as"),
        ("-e git+https://me:hunter2@git.invalid/a", [], "line 1: cannot use `-e git+https://git.invalid/a`"),
    ],
)
def test_what_cannot_be_installed_is_named(choose, listing, wheels, message):
    with pytest.raises(Fault) as caught:
        choose(listing, *wheels)
    assert message in caught.value.message


def test_check_reports_every_missing_or_foreign_package(tmp_path, tamis):
    operator(tmp_path / "op", stage("Filter", "return True"), files={LIST: "a\nabsent", **wheel("a", tag=FOREIGN)})
    (tmp_path / "recipe.yaml").write_text("process:\n  - custom_operator: {path: op}\n")
    said = tamis("check", "recipe.yaml", status=2).stderr
    assert f"a-1.0-{FOREIGN}.whl is built for another Python or CPU" in said
    assert "`absent`" in said


def test_operators_have_their_own_modules_and_versions(tmp_path, table, run):
    def make(name, version):
        body = f"import helper, numpy, pluggy\nreturn {{{name!r}: helper.NAME + pluggy.VERSION}}"
        files = {"helper.py": f"NAME = {name!r}", LIST: "pluggy\nnumpy", **wheel("pluggy", version)}
        return custom(operator(tmp_path / name, stage("Mapper", body, **{name: "string()"}), files=files))

    table({})
    assert run(make("a", "1"), make("b", "2")).rows == [{"a": "a1", "b": "b2"}]
    assert not list(tmp_path.glob("[ab]/**/__pycache__"))
    # Edited in place, under the same names and sizes.
    (tmp_path / "a/helper.py").write_text("NAME = 'c'")
    operator(tmp_path / "edit", files=wheel("pluggy", "1", code="VERSION = '9'"))
    (tmp_path / "edit/dependency/pluggy-1-py3-none-any.whl").rename(tmp_path / "a/dependency/pluggy-1-py3-none-any.whl")
    assert run(custom(tmp_path / "a"), custom(tmp_path / "b")).rows == [{"a": "c9", "b": "b2"}]
    assert len(list(tmp_path.glob("cache/environments/*"))) == 3


def test_a_source_package_is_built_and_no_index_is_asked(tmp_path, table, run, monkeypatch):
    setup = "import setuptools\nsetuptools.setup(name='src', version='1', py_modules=['src'], install_requires=['low'])"
    source = tar_of({"src-1/setup.py": setup, "src-1/src.py": "from low import VERSION"}, "w:gz")
    with socket.create_server(("127.0.0.1", 0)) as index:
        address = f"http://127.0.0.1:{index.getsockname()[1]}/"
        monkeypatch.setenv("PIP_FIND_LINKS", address)
        (tmp_path / "pip").mkdir()
        (tmp_path / "pip/pip.conf").write_text(f"[global]\nfind-links = {address}\nuser = true\n")
        monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
        files = {LIST: f"-f {address}\nsrc", "dependency/src-1.tar.gz": source, **wheel("low", "7")}
        folder = operator(tmp_path / "op", "import src\n", stage("Mapper", "return {'v': src.VERSION}"), files=files)
        table({})
        assert run(custom(folder)).rows == [{"v": "7"}]
        index.setblocking(False)
        with pytest.raises(BlockingIOError):
            index.accept()
