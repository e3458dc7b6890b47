"""Finds the fields that a function reads of its record, where its code proves that it uses the record for nothing else.

Such a function is sent only those fields, as making the others into Python objects is most of what a row costs.
"""

import dis
from collections.abc import Callable, Iterator, Sequence
from types import FunctionType, MethodType
from typing import Any

# With these, code can reach its variables without naming them.
_INTROSPECTING = {"locals", "vars", "eval", "exec", "query", "_getframe", "currentframe", "breakpoint", "set_trace"}
_SUBSCRIPTS = {("BINARY_SUBSCR", ""), ("BINARY_OP", "[]")}
_CALLS = {"CALL", "CALL_METHOD"}
_ATTRIBUTES = {"LOAD_METHOD", "LOAD_ATTR"}
_EMPTY_VALUES = {("BUILD_LIST", 0), ("BUILD_MAP", 0)}


def passing_to(function: Callable[[Any], Any], adapter: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Says of `adapter` that it reads no more of a record than `function`, to which it gives it."""
    vars(adapter)["_tamis_passes_to"] = function
    return adapter


def fields_read(function: object) -> list[str] | None:
    """The keys in `record["key"]`, `record.get("key")` and `View.from_dict(record).key`.

    It is `None` if the record has any other use. A view is a class whose own `_fields_behind(attributes)` says which
    fields those attributes come from.
    """
    place = int(isinstance(function, MethodType))
    function = function.__func__ if isinstance(function, MethodType) else function
    if not isinstance(function, FunctionType):
        return None
    if inner := vars(function).get("_tamis_passes_to"):
        return fields_read(inner)
    code = function.__code__
    if code.co_argcount <= place or not _INTROSPECTING.isdisjoint(code.co_names):
        return None
    record, keys = code.co_varnames[place], []
    if record in code.co_cellvars:
        return None
    steps = [step for step in dis.get_instructions(code) if step.opname not in ("EXTENDED_ARG", "PRECALL")]
    for at, is_load in _uses(steps, record):
        key = _key(steps[at + 1 : at + 5])
        if not is_load or (read := [key] if key is not None else _through_view(function, steps, at)) is None:
            return None
        keys += read
    return list(dict.fromkeys(keys))


def _uses(steps: Sequence[dis.Instruction], variable: str) -> Iterator[tuple[int, bool]]:
    """The places that name a variable, and whether they only leave its value on top of the stack."""
    for at, step in enumerate(steps):
        # One instruction may name two variables.
        names = step.argval if isinstance(step.argval, tuple) else (step.argval,)
        if "FAST" in step.opname and variable in names:
            is_below = variable in names[:-1] and not step.opname.startswith("STORE")
            yield at, step.opname.endswith(("LOAD_FAST", "LOAD_FAST_BORROW")) and names[-1] == variable and not is_below


def _through_view(function: FunctionType, steps: Sequence[dis.Instruction], at: int) -> list[str] | None:
    """The fields that are read of a view of the record, which is loaded at `at`."""
    if at < 2 or len(steps) < at + 3:
        return None
    kind, method, record, call, use = steps[at - 2 : at + 3]
    if (kind.opname, method.argval, call.arg) != ("LOAD_GLOBAL", "from_dict", 1) or call.opname not in _CALLS:
        return None
    if method.opname not in _ATTRIBUTES or method.is_jump_target or record.is_jump_target:
        return None
    view = function.__globals__.get(kind.argval)
    if not isinstance(view, type) or "_fields_behind" not in vars(view):
        return None
    readers = [use]
    if use.opname.startswith("STORE_FAST"):
        name = use.argval[0] if isinstance(use.argval, tuple) else use.argval
        uses = [(place, is_load) for place, is_load in _uses(steps, name) if is_load or place != at + 2]
        if name in function.__code__.co_cellvars or not all(is_load for _, is_load in uses):
            return None
        readers = [steps[place + 1] for place, _ in uses]
    if any(reader.opname not in _ATTRIBUTES for reader in readers):
        return None
    fields: list[str] | None = view._fields_behind([reader.argval for reader in readers])  # type: ignore[attr-defined]
    return fields


def _key(after: Sequence[dis.Instruction]) -> str | None:
    """The constant that the instructions `after` the loading of a record look up in it."""

    def is_text(step: dis.Instruction) -> bool:
        return step.opname == "LOAD_CONST" and isinstance(step.argval, str) and step.argval.isprintable()

    match after:
        case [key, use, *_] if is_text(key) and (use.opname, use.argrepr) in _SUBSCRIPTS:
            return str(key.argval)
        case [get, key, one, two] if get.opname in _ATTRIBUTES and get.argval == "get" and is_text(key):
            has_default = one.opname in ("LOAD_CONST", "LOAD_SMALL_INT") or (one.opname, one.arg) in _EMPTY_VALUES
            call = two if has_default else one
            return str(key.argval) if call.opname in _CALLS and call.arg == 1 + has_default else None
    return None
