"""Turns operators in Data-Juicer's form into steps: the real package's, and users' own."""

import re
import sys
from collections.abc import Mapping, Sequence
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from tamis._worker.contract import Planner, Step

_REGISTERED = re.compile(r"""OPERATORS\.register_module\(\s*(?:f?["']([\w{}]+)["']|(?:OP_)?NAME\b)""")
_OP_NAME = re.compile(r"""^(?:OP_)?NAME = ["'](\w+)["']""", re.MULTILINE)


@cache
def installed() -> list[str] | None:
    """The operators of py-data-juicer, read from its source, since importing it takes seconds."""
    spec = find_spec("data_juicer")
    if spec is None or spec.origin is None:
        return None
    found = []
    for file in sorted(Path(spec.origin).with_name("ops").rglob("*.py")):
        source = file.read_text(encoding="utf-8")
        own = match[1] if (match := _OP_NAME.search(source)) else ""
        found += [(name or own).replace("{OP_NAME}", own) for name in _REGISTERED.findall(source)]
    return list(filter(None, found))


def registered() -> dict[str, Any]:
    """The user's classes that are registered in this process. It imports nothing if there can be none."""
    modules = [sys.modules.get(f"{package}.ops.base_op") for package in ("data_juicer", "tamis.datajuicer")]
    if not any(modules):
        return {}
    from tamis.datajuicer.utils.registry import is_stock

    return {name: cls for it in modules if it for name, cls in it.OPERATORS.modules.items() if not is_stock(cls)}


def names(planner: Planner, paths: Sequence[str]) -> list[str]:
    """The operators that the user's files register."""
    from tamis._juicer import loading

    return list(planner.ask(loading.home(planner, paths), loading.own_names))


def steps(planner: Planner, name: str, params: Mapping[str, Any], paths: Sequence[str]) -> list[Step]:
    """The steps of a name from `installed` or `names`."""
    from tamis._juicer import loading, planning

    return planning.steps(planner, loading.home(planner, paths), partial(loading.find, name), params)


def is_base(cls: type) -> bool:
    """Whether it is one of Data-Juicer's bases, or our form of one."""
    return cls.__module__.endswith("juicer.ops.base_op")


def bases(cls: type) -> list[str]:
    """The names of those that it derives from, the nearest first."""
    return [base.__name__ for base in cls.__mro__ if is_base(base)]


def is_operator(candidate: object) -> bool:
    """Whether it is an operator in Data-Juicer's form, or the class of one."""
    return bool(bases(candidate if isinstance(candidate, type) else type(candidate)))


def native(operator: Any) -> tuple[str, dict[str, Any]] | None:
    """The name and parameters of the native step that it stands for, if it adds nothing to that."""
    cls: Any = operator if isinstance(operator, type) else type(operator)
    if "_native_name" not in vars(cls):
        return None
    return cls._native_name, dict(cls._presets) if operator is cls else operator._parameters()


def object_steps(planner: Planner, operator: Any, **params: Any) -> list[Step]:
    """The steps of an operator that is made already, or of a class and its parameters."""
    from tamis._juicer import loading, planning

    return planning.steps(planner, loading.home(planner, []), lambda: operator, params)
