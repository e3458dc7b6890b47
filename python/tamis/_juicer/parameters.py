"""Checks a recipe's parameters against an operator's constructors, which would swallow any in `**kwargs`."""

import inspect
from collections.abc import Mapping
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from tamis._native import did_you_mean
from tamis._worker.contract import Fault
from tamis.datajuicer import OP

_TAKES = {int: "a whole number", float: "a number", bool: "true or false"}
_NOT_BUILT = ("index_key", "stats_export_path")


def _declared(cls: type) -> dict[str, Any]:
    """Each parameter's annotation."""
    found: dict[str, Any] = {}
    for base in cls.__mro__[:-1]:
        own = vars(base)
        if "__init__" in own:
            named = [*inspect.signature(own["__init__"]).parameters.values()][1:]
            found = {
                it.name: it.annotation for it in named if it.kind not in (it.VAR_POSITIONAL, it.VAR_KEYWORD)
            } | found
        native = own["_signature"].parameters if "_signature" in own else ()
        found = dict.fromkeys([*own.get("_BASE_PARAMS", ()), *own.get("_default_kwargs", ()), *native]) | found
    return dict.fromkeys(cls._options() if issubclass(cls, OP) else ()) | found


def _is_looked_up(name: str, cls: type) -> bool:
    """Whether a constructor spells it out, as in `kwargs.get("name")`."""
    codes = (getattr(vars(base).get("__init__"), "__code__", None) for base in cls.__mro__)
    return any(name in code.co_consts for code in codes if code)


def _scalar(annotation: Any) -> Any:
    """`int` for `PositiveInt | None`."""
    inner = [it for it in get_args(annotation) if it is not NoneType]
    is_wrapper = get_origin(annotation) is Annotated or (
        get_origin(annotation) in (Union, UnionType) and len(inner) == 1
    )
    return _scalar(inner[0]) if is_wrapper else annotation


def _read(name: str, value: Any, annotation: Any) -> Any:
    wanted = next((kind for kind in _TAKES if _scalar(annotation) in (kind, kind.__name__)), None)
    if wanted is None or value is None:
        return value
    if isinstance(value, bool) != (wanted is bool) or not isinstance(value, int | float):
        raise Fault(f"`{name}` takes {_TAKES[wanted]}, not {value!r}")
    return int(value) if wanted is int and isinstance(value, float) and value.is_integer() else value


def checked(cls: Any, params: Mapping[str, Any]) -> dict[str, Any]:
    declared = _declared(cls)
    for name, value in params.items():
        if name in _NOT_BUILT and value is not None:
            raise Fault(f"`{name}` is not supported", "remove it")
        if name not in declared and not _is_looked_up(name, cls):
            own = [*inspect.signature(cls.__init__).parameters.keys() & declared.keys()]
            hint = did_you_mean(name, list(declared)) or f"its options are: {', '.join(sorted(own)) or 'none'}"
            raise Fault(f"`{cls._name or cls.__name__}` has no option `{name}`", hint)
    return {name: _read(name, value, declared.get(name)) for name, value in params.items()}
