"""Tells whether the users' code in a plan has changed, and whether it can keep state."""

import ast
import dis
import os
import re
import sys
from collections.abc import Iterator
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any

from tamis import _user_files
from tamis._api import identity
from tamis._smartetl.deferred import Deferred, Deferring

_CONSTANTS = (type(None), bool, int, float, complex, str, bytes, range, re.Pattern, os.PathLike)
# Objects that remember nothing that a record could show.
_HARMLESS = {"logging", "datetime", "decimal", "fractions", "enum", "typing"}
_LOOKING = {"get", "keys", "values", "items", "index", "count"}
_REACHING = {"globals", "setattr", "vars", "exec", "eval", "__dict__", "environ", "getenv", "modules"}


def _is_users(module: object) -> bool:
    return isinstance(module, ModuleType) and _user_files.is_users(vars(module).get("__file__"))


def _is_constant(value: object) -> bool:
    if isinstance(value, tuple | frozenset):
        return all(map(_is_constant, value))
    return isinstance(value, _CONSTANTS) or type(value).__module__ in _HARMLESS


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        yield from _codes(constant) if isinstance(constant, CodeType) else ()


def _only_looks(table: object, after: list[dis.Instruction]) -> bool:
    """Whether it is a container of constants, which the instructions `after` its loading cannot change."""
    items = [*table, *table.values()] if isinstance(table, dict) else table
    if not isinstance(items, list | set) or not all(map(_is_constant, items)):
        return False
    use, then = (*after, *after)[:2]
    is_subscript = then.opname == "BINARY_SUBSCR" or (then.opname, then.argrepr) == ("BINARY_OP", "[]")
    is_method = use.opname in ("LOAD_ATTR", "LOAD_METHOD") and use.argval in _LOOKING
    return use.opname in ("CONTAINS_OP", "GET_ITER") or is_method or (is_subscript and use.opname.startswith("LOAD"))


def _keeps_nothing(value: Any, seen: set[int]) -> bool:
    if id(value) in seen or _is_constant(value) or isinstance(value, Deferred | Deferring):
        return True
    seen.add(id(value))
    # The engine looks at its own functions.
    if type(value).__module__ == "tamis":
        return True
    if isinstance(value, ModuleType):
        return not _is_users(value) or all(_keeps_nothing(it, seen) for it in _members(value))
    if isinstance(value, BuiltinFunctionType):
        return isinstance(value.__self__, ModuleType | type | None) or _is_constant(value.__self__)
    if isinstance(value, type):
        return not _is_users(sys.modules.get(value.__module__))
    if not isinstance(value, FunctionType):
        return False
    module = sys.modules.get(value.__globals__.get("__name__", ""))
    if module and vars(module) is value.__globals__ and not _is_users(module):
        return True
    defaults = [*(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values(), *vars(value).values()]
    held = [*defaults, *(cell.cell_contents for cell in value.__closure__ or ())]
    for code in _codes(value.__code__):
        steps = list(dis.get_instructions(code))
        for at, step in enumerate(steps):
            changes = step.opname == "STORE_DEREF" and step.argval in value.__code__.co_freevars
            if changes or step.opname in ("STORE_GLOBAL", "STORE_ATTR") or _REACHING.intersection(code.co_names):
                return False
            if step.opname == "IMPORT_NAME" and _user_files.named(step.argval, code.co_filename):
                return False
            named = value.__globals__.get(step.argval) if step.opname == "LOAD_GLOBAL" else None
            held += [] if _only_looks(named, steps[at + 1 : at + 3]) else [named]
    return all(_keeps_nothing(it, seen) for it in held)


def _members(module: ModuleType) -> list[object]:
    """Code that has the module can change any of its variables."""
    return [it for name, it in vars(module).items() if not name.startswith("__")]


def survey(objects: list[Any], paths: list[str]) -> tuple[object, bool, bool]:
    """Looks at a plan's Python `objects`, at the operators in `paths`, and at all that either may import.

    Gives plain data that changes with any of it, whether no function in this process can remember a record, and whether
    some code evidently gathers state.
    """
    modules = [module for module in list(sys.modules.values()) if _is_users(module)]
    sources = _user_files.reached([*paths, *(str(module.__file__) for module in modules)])
    functions = [it for module in modules for it in _members(module) if isinstance(it, FunctionType)]
    seen: set[int] = set()
    accumulates = any(map(_user_files.accumulates, sources.values()))
    keeps_nothing = not accumulates and all(_keeps_nothing(it, seen) for it in [*objects, *functions])
    return [sorted(map(ast.dump, sources.values())), identity.of(objects)], keeps_nothing, accumulates
