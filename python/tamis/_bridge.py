"""The parts of running users' code that are easier to say in Python."""

import builtins
import os
import sys
from collections.abc import ItemsView, Iterator, KeysView, ValuesView
from functools import cache
from importlib import import_module
from types import CodeType, ModuleType, TracebackType


class Stop(BaseException):
    """An error of the whole run on its way through users' code, which `except Exception` must not swallow."""


@cache
def _compiled(source: str) -> CodeType:
    return compile(source, "<flow>", "eval")


def evaluate(source: str, names: dict[str, object]) -> object:
    return eval(_compiled(source), names)


def _module(name: str) -> ModuleType | None:
    try:
        return import_module(name)
    except ModuleNotFoundError as error:
        if error.name == name:
            return None
        raise


def resolve(name: str) -> tuple[object, list[str]]:
    """What the longest start of a dotted name stands for, and the parts after it."""
    if (folder := os.getcwd()) not in sys.path:
        sys.path.insert(0, folder)
    parts = name.split(".")
    found: object = _module(parts[0]) if all(parts) else None
    if found is None:
        return None, parts
    for place, part in enumerate(parts[1:], 1):
        # A package may hold a module and a function of one name, and only the last part can mean the function.
        is_last_and_known = place == len(parts) - 1 and hasattr(found, part)
        is_package = isinstance(found, ModuleType) and hasattr(found, "__path__")
        if is_package and not is_last_and_known and (module := _module(".".join(parts[: place + 1]))):
            found = module
        elif hasattr(found, part):
            found = getattr(found, part)
        else:
            return found, parts[place:]
    return found, []


def plain_number(value: object) -> bool | int | float | None:
    """Python's own number for one of NumPy's."""
    if numpy := sys.modules.get("numpy"):
        for kind, plain in (
            (numpy.timedelta64, None),
            (numpy.bool_, bool),
            (numpy.integer, int),
            (numpy.floating, float),
        ):
            if isinstance(value, kind):
                return plain and plain(value)
    return None


def iterator(value: object) -> Iterator[object] | None:
    """The items of what exists only to be iterated."""
    return iter(value) if isinstance(value, Iterator | range | KeysView | ValuesView | ItemsView) else None


def describe(error: BaseException, traceback: TracebackType | None) -> str:
    """The exception, and the last line of the user's own files that led to it."""
    place = ""
    libraries = (*(os.path.dirname(file) + os.sep for file in (os.__file__, __file__)), "<")
    while traceback:
        file = traceback.tb_frame.f_code.co_filename
        if not file.startswith(libraries) and "site-packages" not in file:
            place = f" ({file.removeprefix(os.getcwd() + os.sep)}, line {traceback.tb_lineno})"
        traceback = traceback.tb_next
    return ": ".join(filter(None, [type(error).__name__, str(error)])) + place


def exception(message: str, is_about_row: bool) -> BaseException:
    """The exception that a message such as `KeyError: 'a'` names."""
    if not is_about_row:
        return Stop(message)
    name, _, rest = message.partition(": ")
    kind = getattr(builtins, name, None)
    if not (isinstance(kind, type) and issubclass(kind, Exception)):
        return RuntimeError(message)
    # These take five arguments, which the message no longer has.
    return UnicodeError(rest) if issubclass(kind, UnicodeError) else kind(rest)
