"""Operators in ModelArts' form, with their wheels and tars."""

import io
import os
import tarfile
import zipfile
from textwrap import dedent, indent

import pytest

HEAD = """\
import os
import daft
from modelarts.data.refiner.op.base_op import BatchFilter, BatchMapper, Filter, Generator, Mapper
T = daft.DataType
"""
TEXT = "from modelarts.data.refiner.dataset.dpt import TEXT, PreTrainText\n"
MESSAGES = "from modelarts.data.refiner.dataset.sft import Messages\n"
VIDEO = "from modelarts.data.refiner.dataset.video import Video\n"
ARROW = "import pyarrow as pa\n"
WITHOUT_DAFT = """
from importlib.machinery import PathFinder

def find_spec(name, *more, find=PathFinder.find_spec):
    spec = find(name, *more)
    return None if name == "daft" and spec and "site-packages" in spec.origin else spec

PathFinder.find_spec = find_spec
"""


@pytest.fixture(autouse=True)
def without_daft(tmp_path_factory, monkeypatch):
    """The tests on a cluster have the real one."""
    folder = tmp_path_factory.mktemp("site")
    (folder / "sitecustomize.py").write_text(WITHOUT_DAFT)
    monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TAMIS_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def stage(base, body, name="Process", more="", **columns):
    """A class whose `process(self, sample)` is `body`. Its columns are given as Daft's types after `T.`."""
    text = f"class {name}({base}):\n{indent(dedent(more), '    ')}\n    def process(self, sample):\n"
    text += indent(dedent(body), " " * 8) + "\n"
    if columns:
        types = ", ".join(f"{column!r}: T.{kind}" for column, kind in columns.items())
        text += "    @staticmethod\n    def __return_extend_columns_type__():\n"
        text += f"        return daft.schema.Schema.from_pydict({{{types}}})\n"
    return text


def operator(folder, *parts, files=None):
    for name, content in {"process.py": HEAD + "".join(parts), **(files or {})}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def custom(path, **parameters):
    return "custom_operator", {"path": str(path), **parameters}


def wheel(name, version="1.0", code="", tag="py3-none-any", needs=(), python=""):
    """`{its name in an operator: its content}`. Its module has `VERSION`."""
    info, data = f"{name}-{version}.dist-info", io.BytesIO()
    fields = [f"Name: {name}", f"Version: {version}", *(f"Requires-Dist: {it}" for it in needs)]
    fields += [f"Requires-Python: {python}"] if python else []
    files = {
        f"{name}/__init__.py": f"VERSION = {version!r}\n{code}",
        f"{info}/METADATA": "\n".join(["Metadata-Version: 2.1", *fields, ""]),
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
        f"{info}/RECORD": "",
    }
    with zipfile.ZipFile(data, "w") as archive:
        for path, text in files.items():
            archive.writestr(zipfile.ZipInfo(path), text)
    return {f"dependency/{name}-{version}-{tag}.whl": data.getvalue()}


def tar_of(entries, mode="w"):
    """An entry is a file's content, or a pair of a tar's type and a link's target."""
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode=mode) as tar:
        for name, entry in entries.items() if isinstance(entries, dict) else entries:
            info, content = tarfile.TarInfo(name), b""
            if isinstance(entry, tuple):
                info.type, info.linkname = entry
            else:
                content = entry.encode() if isinstance(entry, str) else entry
            info.size = len(content)
            tar.addfile(info, io.BytesIO(content))
    return data.getvalue()
