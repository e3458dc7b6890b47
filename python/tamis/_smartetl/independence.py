"""Proves, where it can, that processors cannot notice each other, or that they remember nothing."""

import dis
import re
from collections.abc import Iterator
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any

from tamis._smartetl import bases
from tamis._smartetl.deferred import Deferred, extends, is_base, overrides
from tamis._smartetl.ending import ROOTS

_BASES = ("_Component", "EarlierFlat", "Buffer", "BufferedWriter", *bases.__all__)
_CONSTANTS = (type(None), bool, int, float, str, bytes, range, re.Pattern, CodeType)
_PURE_MODULES = {
    *("base64", "bisect", "collections", "copy", "datetime", "fractions", "functools", "hashlib", "heapq", "html"),
    *("itertools", "json", "math", "operator", "re", "statistics", "string", "textwrap", "unicodedata"),
}
# Names that reach the world outside, or variables that the code does not name.
_FAR_REACHING = re.compile(r"print|open|input|breakpoint|eval|exec|globals|type|__(import|class|globals|builtins)__")
_DOTTED = re.compile(r"[^\W\d]\w*(\.[^\W\d]\w*)+")
# What shows outside the process, but is not lost with it.
_FLEETING = frozenset({"print", "os", "posix", "sys", "time", "signal", "ctypes", "faulthandler"})
# What these and the pure modules have that lasts.
_LASTING = re.compile(
    r"(set|del)(attr|item)|__(dict|set\w+)__|vars|environ|putenv|chdir|modules|\w*(open|write|DLL|dll)\w*|system|"
    r"(spawn|exec|mk|make|rm|remove|rename|unlink|link|symlink|f?truncate)(dirs?|[lv]p?e?)?"
)
# What a constructor may use and still make nothing that can change.
_FIXED = {"super", "__init__", "int", "float", "str", "bool", "tuple", "frozenset", "len", "re", "compile", "print"}


class _Unknown(Exception):
    """Something that may have effects."""


def _is_pure(module: str | None, allowed: frozenset[str]) -> bool:
    return (module or "").lstrip("_").partition(".")[0] in _PURE_MODULES | allowed


def _named_in(code: CodeType, variables: dict[str, object], allowed: frozenset[str]) -> Iterator[object]:
    yield code
    for step in dis.get_instructions(code):
        changes_global = step.opname in ("STORE_GLOBAL", "DELETE_GLOBAL")
        if changes_global or (step.opname == "IMPORT_NAME" and not _is_pure(step.argval, allowed)):
            raise _Unknown
        if step.opcode in dis.hasname and _FAR_REACHING.fullmatch(step.argval) and step.argval not in allowed:
            raise _Unknown
        if step.opname == "LOAD_GLOBAL":
            yield variables.get(step.argval)
    for constant in code.co_consts:
        yield from _named_in(constant, variables, allowed) if isinstance(constant, CodeType) else [constant]


def _parts(value: Any, allowed: frozenset[str]) -> list[object]:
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
    if isinstance(value, type | FunctionType | BuiltinFunctionType) and _is_pure(value.__module__, allowed):
        return []
    if isinstance(value, FunctionType) and not vars(value) and set(value.__code__.co_freevars) <= {"__class__"}:
        defaults = [*(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values()]
        return [*defaults, *_named_in(value.__code__, value.__globals__, allowed)]
    if isinstance(value, _CONSTANTS) or (isinstance(value, ModuleType) and _is_pure(value.__name__, allowed)):
        return []
    if isinstance(value, type) and is_base(value, *_BASES):
        return []
    raise _Unknown


def _reached(node: Deferred, allowed: frozenset[str] = frozenset()) -> list[object]:
    """All that a processor can reach, if it uses only pure modules and what is `allowed`."""
    found: dict[int, object] = {}
    pending: list[object] = [node]
    while pending:
        if id(value := pending.pop()) not in found:
            found[id(value)] = value
            pending += _parts(value, allowed)
    # These two import the function that a text names.
    imports = any(isinstance(it, Deferred) and extends(it._kind, "Map", "Filter") for it in found.values())
    if imports and any(isinstance(it, str) and _DOTTED.fullmatch(it) for it in found.values()):
        raise _Unknown
    return list(found.values())


def are_independent(nodes: list[Deferred]) -> bool:
    """If so, each may take a whole batch in its turn."""
    try:
        reached = [{id(it) for it in _reached(node) if isinstance(it, Deferred | dict | list | set)} for node in nodes]
    except _Unknown:
        return False
    return len(set().union(*reached)) == sum(map(len, reached))


def _may_remember(value: object) -> bool:
    if isinstance(value, Deferred):
        return any(overrides(value._kind, it, *ROOTS) for it in ("on_start", "__process__", "on_complete"))
    if not isinstance(value, CodeType):
        return isinstance(value, dict | list | set)
    steps = list(dis.get_instructions(value))
    if value.co_name != "__init__":
        return any(it.opname in ("STORE_ATTR", "DELETE_ATTR") for it in steps) or any(
            map(_LASTING.fullmatch, value.co_names)
        )
    used = {it.argval for it in steps if it.opcode in dis.hasname and it.opname != "STORE_ATTR"}
    built = sum(bool(re.fullmatch("BUILD_(LIST|SET|.*MAP)|MAKE_FUNCTION", it.opname)) for it in steps)
    # To pass `**options` on builds a dict too.
    return not used <= _FIXED or built > sum(it.opname == "DICT_MERGE" for it in steps)


def remember_nothing(nodes: list[Deferred]) -> bool:
    """If so, new instances can take over from those of a lost worker."""
    try:
        return not any(_may_remember(it) for node in nodes for it in _reached(node, _FLEETING))
    except _Unknown:
        return False
