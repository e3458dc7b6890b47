"""Prints the stub of `tamis.ops`: `python -m tamis._api.stub > python/tamis/ops.pyi`."""

import textwrap
from collections.abc import Iterator
from inspect import Parameter

from tamis._api.options import READING, keys
from tamis._api.registry import Entry, Tree, tree

_HEAD = """\
# Made from the registry by `python -m tamis._api.stub`.
# fmt: off
# ruff: noqa

import typing
from collections.abc import Callable, Iterable, Mapping, Sequence
from os import PathLike
from typing import Literal, TypedDict

from tamis._api.registry import Operator
"""
_STARS: dict[object, str] = {Parameter.VAR_POSITIONAL: "*", Parameter.VAR_KEYWORD: "**"}


def _parameters(entry: Entry) -> Iterator[str]:
    starred = False
    for parameter in entry.source_parameters():
        if parameter.kind == Parameter.KEYWORD_ONLY and not starred:
            yield "*"
        starred |= parameter.kind != Parameter.POSITIONAL_OR_KEYWORD
        default = "" if parameter.default is Parameter.empty else f" = {parameter.default!r}"
        yield f"{_STARS.get(parameter.kind, '')}{parameter.name}: {parameter.annotation}{default}"


def _definitions(nodes: Tree, decorator: str) -> Iterator[str]:
    for name, node in nodes.items():
        if not isinstance(node, Entry):
            yield f"class {name}:\n" + textwrap.indent("\n".join(_definitions(node, "@staticmethod\n")), " " * 4)
        elif decorator or name == node.name:
            doc = textwrap.indent('"""' + node.doc().replace("\\", "\\\\") + '\n"""', " " * 4)
            yield f"{decorator}def {name}({', '.join(_parameters(node))}) -> Operator:\n{doc}\n"


def _options(name: str, base: str, is_reading: bool) -> str:
    fields = (it for it in keys().values() if it.meaning and (it.name in READING) == is_reading)
    lines = "".join(f"    {it.name}: {it.annotation()} | None\n" for it in fields)
    return f"class {name}({base}, total=False):\n{lines}"


def text() -> str:
    aliases = [f"{name} = {it.name}\n" for name, it in tree().items() if isinstance(it, Entry) and it.name != name]
    options = [_options("_Options", "TypedDict", False), _options("_ReadOptions", "_Options", True)]
    body = "\n".join([*options, *_definitions(tree(), ""), "".join(aliases)])
    # `Any` is an operator here.
    return f"{_HEAD}\n{body.replace('[Any, ', '[typing.Any, ')}"


if __name__ == "__main__":
    print(text(), end="")
