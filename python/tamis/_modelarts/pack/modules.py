"""Finds the imports that may fail on ModelArts. A trial cannot, since it sees this machine's packages."""

import ast
import re
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from tamis._modelarts import requirements

_ADDED_SINCE = {"annotationlib", "compression", "profiling", "tomllib"}
_REMOVED_SINCE = (
    "aifc asynchat asyncore audioop binhex cgi cgitb chunk crypt distutils imghdr imp lib2to3 mailcap nis nntplib "
    "ossaudiodev pipes smtpd sndhdr spwd sunau telnetlib uu xdrlib"
)
_STANDARD = (sys.stdlib_module_names - _ADDED_SINCE) | set(_REMOVED_SINCE.split())
_PROVIDED = {"cv2", "daft", "modelarts", "numpy", "pandas", "pyarrow"}


def imported(tree: ast.AST) -> Iterator[str]:
    """The top modules that it imports, but for those that it is ready to do without."""
    nodes = [tree]
    while nodes:
        match node := nodes.pop():
            case ast.Import(names=names):
                yield from (it.name.partition(".")[0] for it in names)
            case ast.ImportFrom(module=str(module), level=0):
                yield module.partition(".")[0]
            case ast.Try(handlers=handlers) if any(map(_forgives, handlers)):
                nodes += [*handlers, *node.finalbody]
            case ast.If(test=ast.Name(id="TYPE_CHECKING") | ast.Attribute(attr="TYPE_CHECKING")):
                nodes += node.orelse
            case _:
                nodes += ast.iter_child_nodes(node)


def _forgives(handler: ast.ExceptHandler) -> bool:
    caught = {it.id for it in ast.walk(handler.type or ast.Tuple([])) if isinstance(it, ast.Name)}
    return bool(caught & {"ImportError", "ModuleNotFoundError"}) and not isinstance(handler.body[-1], ast.Raise)


def available(files: dict[str, Path]) -> set[str]:
    """The operator may add any of its folders to the path, and a source package may keep its modules in any."""
    found = {*_STANDARD, *_PROVIDED}
    for name, path in files.items():
        if not (name.startswith("dependency/") and name.endswith(requirements.SUFFIXES)):
            found |= _modules([name])
        elif name.endswith(".whl"):
            with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as wheel:
                tops = (re.sub(r"^[^/]+\.data/\w+/", "", it) for it in wheel.namelist())
                found |= {re.split("[./]", it)[0] for it in tops}
        else:
            with suppress(tarfile.TarError, EOFError, zlib.error), tarfile.open(path) as source:
                found |= _modules(source.getnames())
    return found


def _modules(names: Iterable[str]) -> set[str]:
    code = (it for it in names if it.endswith((".py", ".so", ".pyx", ".c", ".cpp")))
    return {part.partition(".")[0] for it in code for part in it.split("/")}
