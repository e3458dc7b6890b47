"""Describes users' code so that a change to it shows, and a new process or another line number does not."""

from __future__ import annotations

import functools
import inspect
import types
from collections.abc import Mapping
from typing import Any

from tamis._api.functions import Function
from tamis._worker.contract import RESOURCES

_MAX_DEPTH = 8
# How a step is run, and not what it does.
_PACE = {"workers", "timeout", "in_process", *RESOURCES}


def _names(code: types.CodeType) -> list[str]:
    inner = [name for item in code.co_consts if isinstance(item, types.CodeType) for name in _names(item)]
    return [*code.co_names, *inner]


def _function(function: Any, depth: int) -> list[object]:
    """Its code, and the data and the neighbouring functions that it names."""
    named = {name: function.__globals__[name] for name in _names(function.__code__) if name in function.__globals__}
    own = {
        name: value
        for name, value in named.items()
        if value is not function and getattr(value, "__module__", function.__module__) == function.__module__
    }
    enclosed = inspect.getclosurevars(function).nonlocals
    parts = [function.__code__, function.__defaults__, function.__kwdefaults__, enclosed, own]
    return [of(part, depth) for part in parts]


def of(value: Any, depth: int = 0) -> object:
    """Plain data that stands for `value`."""
    depth += 1
    if value is None or isinstance(value, bool | int | float | str | bytes):
        return repr(value)
    if depth > _MAX_DEPTH or isinstance(value, types.ModuleType):
        return getattr(value, "__name__", type(value).__name__)
    if isinstance(value, list | tuple):
        return [of(item, depth) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(repr(of(item, depth)) for item in value)
    if isinstance(value, Mapping):
        return sorted([repr(of(key, depth)), repr(of(item, depth))] for key, item in value.items())
    if isinstance(value, Function):
        return of({name: item for name, item in vars(value).items() if name not in _PACE}, depth - 1)
    if isinstance(value, types.CodeType):
        return [value.co_code.hex(), list(value.co_names), of(value.co_consts, depth - 1)]
    if isinstance(value, types.FunctionType):
        return _function(value, depth)
    if isinstance(value, types.MethodType):
        return of([value.__func__, value.__self__], depth)
    if isinstance(value, functools.partial):
        return of([value.func, value.args, value.keywords], depth)
    if isinstance(value, type):
        is_ours = value.__module__.partition(".")[0] == "tamis"
        members = {name: item for name, item in vars(value).items() if inspect.isfunction(item) or name[0] != "_"}
        return [value.__qualname__, None if is_ours else of(members, depth)]
    if hasattr(value, "__dict__"):
        return [of(type(value), depth), of(vars(value), depth - 1)]
    return type(value).__qualname__ if " at 0x" in repr(value) else repr(value)
