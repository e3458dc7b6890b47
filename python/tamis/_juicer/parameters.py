"""Checks a recipe's parameters against an operator's constructors, which would swallow any in `**kwargs`."""

import inspect
import re
from collections.abc import Mapping
from contextlib import suppress
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from tamis._native import did_you_mean
from tamis._worker.contract import Fault
from tamis.datajuicer import OP, Filter

_TAKES = {"float": "a number", "int": "a whole number", "bool": "true or false"}
_TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_NOT_BUILT = ("index_key", "stats_export_path")
# Options of every operator whose kind must be right, whatever their defaults are.
_GENERAL = {"batch_size": int, "num_proc": int, "batch_mode": bool}


def _declared(cls: type) -> dict[str, tuple[Any, Any]]:
    """Each parameter's annotation and default."""
    found: dict[str, tuple[Any, Any]] = {}
    for base in cls.__mro__[:-1]:
        own = vars(base)
        if "__init__" in own:
            named = [*inspect.signature(own["__init__"]).parameters.values()][1:]
            named = [it for it in named if it.kind not in (it.VAR_POSITIONAL, it.VAR_KEYWORD)]
            found = {it.name: (it.annotation, it.default) for it in named} | found
        native = own["_signature"].parameters if "_signature" in own else ()
        found = _general([*own.get("_BASE_PARAMS", ()), *own.get("_default_kwargs", ()), *native]) | found
    return _general(cls._options() if issubclass(cls, OP) else []) | found


def _general(names: list[str]) -> dict[str, tuple[Any, Any]]:
    return {name: (_GENERAL.get(name), getattr(Filter, name, None)) for name in names}


def _is_looked_up(name: str, cls: type) -> bool:
    """Whether a constructor spells it out, as in `kwargs.get("name")`."""
    codes = (getattr(vars(base).get("__init__"), "__code__", None) for base in cls.__mro__)
    return any(name in code.co_consts for code in codes if code)


def _kinds(annotation: Any) -> set[str]:
    """`int` and `float` for `PositiveInt | float | None`, also if the annotation is text."""
    origin, inner = get_origin(annotation), get_args(annotation)
    if origin in (Annotated, Union, UnionType):
        return set().union(*map(_kinds, inner[:1] if origin is Annotated else inner))
    names = re.findall(r"\w+", annotation if isinstance(annotation, str) else getattr(annotation, "__name__", ""))
    return set(names) - {"None", "NoneType", "Optional", "Union", "typing"}


def _meant(text: str, kinds: set[str]) -> Any:
    """YAML has `1e-3` as text, and so is whatever was quoted."""
    if "bool" in kinds and text.lower() in _TRUTHS:
        return _TRUTHS[text.lower()]
    for number in (int, float) if kinds - {"bool"} else ():
        with suppress(ValueError):
            return number(text)
    return text


def _read(name: str, given: Any, annotation: Any = None, default: Any = None) -> Any:
    """Only an annotation can refuse a value: a parameter whose default is 1 may also take "auto"."""
    annotated = _kinds(annotation)
    kinds = annotated & _TAKES.keys() or {type(default).__name__} & _TAKES.keys()
    is_strict = bool(kinds) and kinds == annotated
    if given is None or "str" in annotated or not (is_strict or isinstance(given, str)):
        return given
    value = _meant(given, kinds) if isinstance(given, str) else given
    fitting = {"bool"} if isinstance(value, bool) else {"int", "float"} if isinstance(value, int | float) else set()
    if is_strict and not kinds & fitting:
        raise Fault(f"`{name}` takes {next(_TAKES[kind] for kind in _TAKES if kind in kinds)}, not {given!r}")
    return int(value) if kinds == {"int"} and isinstance(value, float) and value.is_integer() else value


def checked(cls: Any, params: Mapping[str, Any]) -> dict[str, Any]:
    declared = _declared(cls)
    for name, value in params.items():
        if name in _NOT_BUILT and value is not None:
            raise Fault(f"`{name}` is not supported", "remove it")
        if name not in declared and not _is_looked_up(name, cls):
            own = [*inspect.signature(cls.__init__).parameters.keys() & declared.keys()]
            hint = did_you_mean(name, list(declared)) or f"its options are: {', '.join(sorted(own)) or 'none'}"
            raise Fault(f"`{cls._name or cls.__name__}` has no option `{name}`", hint)
    return {name: _read(name, value, *declared.get(name, ())) for name, value in params.items()}
