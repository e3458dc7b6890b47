"""Finds the fields that a function reads of its record, where its code proves that it uses the record for nothing else.

Such a function is sent only those fields, as making the others into Python objects is most of what a row costs.
"""

import dis
from collections.abc import Callable, Sequence
from types import FunctionType, MethodType
from typing import Any

# With these, code can reach its variables without naming them.
_INTROSPECTING = {"locals", "vars", "eval", "exec", "query", "_getframe", "currentframe", "breakpoint", "set_trace"}
_SUBSCRIPTS = {("BINARY_SUBSCR", ""), ("BINARY_OP", "[]")}
_CALLS = {"PRECALL", "CALL", "CALL_METHOD"}
_EMPTY_VALUES = {("BUILD_LIST", 0), ("BUILD_MAP", 0)}


def passing_to(function: Callable[[Any], Any], adapter: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Says of `adapter` that it reads no more of a record than `function`, to which it gives it."""
    vars(adapter)["_tamis_passes_to"] = function
    return adapter


def fields_read(function: object) -> list[str] | None:
    """The keys in `record["key"]` and `record.get("key")`, or `None` if the record has any other use."""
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
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for at, step in enumerate(steps):
        # One instruction may name two variables.
        names = step.argval if isinstance(step.argval, tuple) else (step.argval,)
        if "FAST" in step.opname and record in names:
            is_load = step.opname.endswith(("LOAD_FAST", "LOAD_FAST_BORROW")) and record not in names[:-1]
            if not is_load or (key := _key(steps[at + 1 : at + 5])) is None:
                return None
            keys.append(key)
    return list(dict.fromkeys(keys))


def _key(after: Sequence[dis.Instruction]) -> str | None:
    """The constant that the instructions `after` the loading of a record look up in it."""

    def is_text(step: dis.Instruction) -> bool:
        return step.opname == "LOAD_CONST" and isinstance(step.argval, str) and step.argval.isprintable()

    match after:
        case [key, use, *_] if is_text(key) and (use.opname, use.argrepr) in _SUBSCRIPTS:
            return str(key.argval)
        case [get, key, one, two] if (
            get.opname in ("LOAD_METHOD", "LOAD_ATTR") and get.argval == "get" and is_text(key)
        ):
            has_default = one.opname in ("LOAD_CONST", "LOAD_SMALL_INT") or (one.opname, one.arg) in _EMPTY_VALUES
            call = two if has_default else one
            return str(key.argval) if call.opname in _CALLS and call.arg == 1 + has_default else None
    return None
