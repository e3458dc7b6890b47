"""Proves, where it can, that processors cannot notice each other, so that each may take a whole batch in its turn."""

import dis
import re
from collections.abc import Iterator
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any

from tamis._smartetl import bases
from tamis._smartetl.deferred import Deferred, extends, is_base

_BASES = ("_Component", "EarlierFlat", "Buffer", "BufferedWriter", *bases.__all__)
_CONSTANTS = (type(None), bool, int, float, str, bytes, range, re.Pattern)
_PURE_MODULES = {
    *("base64", "bisect", "collections", "copy", "datetime", "fractions", "functools", "hashlib", "heapq", "html"),
    *("itertools", "json", "math", "operator", "re", "statistics", "string", "textwrap", "unicodedata"),
}
# Names that reach the world outside, or variables that the code does not name.
_FAR_REACHING = re.compile(r"print|open|input|breakpoint|eval|exec|globals|type|__(import|class|globals|builtins)__")
_DOTTED = re.compile(r"[^\W\d]\w*(\.[^\W\d]\w*)+")


class _Unknown(Exception):
    """Something that may have effects."""


def _is_pure(module: str | None) -> bool:
    return (module or "").lstrip("_").partition(".")[0] in _PURE_MODULES


def _named_in(code: CodeType, variables: dict[str, object]) -> Iterator[object]:
    for step in dis.get_instructions(code):
        changes_global = step.opname in ("STORE_GLOBAL", "DELETE_GLOBAL")
        if changes_global or (step.opname == "IMPORT_NAME" and not _is_pure(step.argval)):
            raise _Unknown
        if step.opcode in dis.hasname and _FAR_REACHING.fullmatch(step.argval):
            raise _Unknown
        if step.opname == "LOAD_GLOBAL":
            yield variables.get(step.argval)
    for constant in code.co_consts:
        yield from _named_in(constant, variables) if isinstance(constant, CodeType) else [constant]


def _parts(value: Any) -> list[object]:
    """What code that has `value` can reach through it."""
    if isinstance(value, Deferred):
        own = (vars(base) for base in value._kind.__mro__[:-1] if not is_base(base, *_BASES))
        members = [(name, member) for members in own for name, member in members.items()]
        return [*value._args, *value._kwargs.values(), *value._attributes.values()] + [
            member for name, member in members if callable(member) or not name.startswith("__")
        ]
    if isinstance(value, dict | list | set | tuple | frozenset):
        return [*value, *(value.values() if isinstance(value, dict) else ())]
    if isinstance(value, staticmethod | property):
        return [value.__func__] if isinstance(value, staticmethod) else [value.fget, value.fset, value.fdel]
    if isinstance(value, type | FunctionType | BuiltinFunctionType) and _is_pure(value.__module__):
        return []
    if isinstance(value, FunctionType) and not vars(value) and set(value.__code__.co_freevars) <= {"__class__"}:
        defaults = [*(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values()]
        return [*defaults, *_named_in(value.__code__, value.__globals__)]
    if isinstance(value, _CONSTANTS) or (isinstance(value, ModuleType) and _is_pure(value.__name__)):
        return []
    if isinstance(value, type) and is_base(value, *_BASES):
        return []
    raise _Unknown


def _reached(node: Deferred) -> set[int]:
    """The objects that a processor could change."""
    found: dict[int, object] = {}
    pending: list[object] = [node]
    while pending:
        if id(value := pending.pop()) not in found:
            found[id(value)] = value
            pending += _parts(value)
    # These two import the function that a text names.
    imports = any(isinstance(it, Deferred) and extends(it._kind, "Map", "Filter") for it in found.values())
    if imports and any(isinstance(it, str) and _DOTTED.fullmatch(it) for it in found.values()):
        raise _Unknown
    return {place for place, value in found.items() if isinstance(value, Deferred | dict | list | set)}


def are_independent(nodes: list[Deferred]) -> bool:
    try:
        reached = [_reached(node) for node in nodes]
    except _Unknown:
        return False
    return len(set().union(*reached)) == sum(map(len, reached))
