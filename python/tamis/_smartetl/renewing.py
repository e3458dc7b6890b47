"""Gives each run of a pipeline processors of its own, so that none sees what an earlier run left in them."""

from copy import deepcopy
from dataclasses import is_dataclass, replace
from types import CellType, FunctionType
from typing import Any

from tamis._smartetl.deferred import DATA, Deferred, within
from tamis.errors import UsageError


def _copy(processor: Any, memo: dict[int, Any]) -> Any:
    name = type(processor).__name__
    try:
        copy = deepcopy(processor, memo)
    except Exception as error:
        advice = f"give the class and its arguments, as in `apply({name}, …)`, or make that in `on_start`"
        raise UsageError(f"each run gets a copy of this `{name}`, which cannot be copied: {error}; {advice}") from None
    # A lambda that the constructor made would still refer to the original.
    for key, it in vars(copy).items():
        if isinstance(it, FunctionType) and it.__closure__:
            cells = tuple(CellType(copy) if cell.cell_contents is processor else cell for cell in it.__closure__)
            vars(copy)[key] = FunctionType(it.__code__, it.__globals__, it.__name__, it.__defaults__, cells)
            vars(copy)[key].__kwdefaults__ = it.__kwdefaults__
    return copy


def afresh(steps: tuple[object, ...]) -> tuple[object, ...]:
    """What holds no processor stays the object that it is, and what stands at several places is still one."""
    done: dict[int, Any] = {}
    copies: dict[int, Any] = {}

    def argument(value: object) -> object:
        return deepcopy(value, copies) if all(type(it) in DATA for it in within(value)) else renewed(value)

    def renewed(value: Any) -> Any:
        if type(value) in (str, int, float):
            return value
        if id(value) not in done:
            done[id(value)] = value
            done[id(value)] = anew(value)
        return done[id(value)]

    def anew(value: Any) -> Any:
        if isinstance(value, Deferred):
            keywords = {name: argument(it) for name, it in value._kwargs.items()}
            return Deferred(value._kind, *map(argument, value._args), **keywords)
        if hasattr(type(value), "__process__"):
            return _copy(value, copies)
        if hasattr(type(value), "__tamis_call__") and is_dataclass(type(value)):
            return replace(value, args=renewed(value.args), kwargs=renewed(value.kwargs))
        if type(value) in (list, tuple, dict):
            items = value.values() if type(value) is dict else value
            if any(renewed(it) is not it for it in items):
                new = map(renewed, items)
                return dict(zip(value, new, strict=True)) if type(value) is dict else type(value)(new)
        return value

    return tuple(map(renewed, steps))
