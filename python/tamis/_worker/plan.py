"""Calls the functions that make steps, in the engine's process, and describes the steps to the engine."""

import dataclasses
import os
import pickle
import sys
from collections.abc import Callable
from functools import wraps
from importlib import import_module
from typing import Any

from tamis import _native
from tamis._worker import shipping
from tamis._worker.contract import Fault, Home, Planner, Step

_START = """
import sys
*sys.path[:], outbox = sys.argv[1:]
del sys.argv[1:]
from tamis._worker.calls import main
main(outbox)
"""


def _paths() -> list[str]:
    # A worker may leave the folder in which it starts.
    return [os.path.abspath(path) for path in sys.path if isinstance(path, str)]


def _sent(home: Home, code: object, name: str) -> object:
    """`code` as the home's workers get it."""
    if home.in_process or code is None:
        return code
    try:
        return pickle.dumps((_paths(), shipping.dumps(code)))
    except Exception as error:
        raise Fault(
            f"`{name}` cannot be sent to a worker process: {error}",
            "make a lock, a connection or the like inside the function, or in a class's `__init__`",
        ) from error


def _home(home: Home) -> tuple[object, object, object]:
    start = _native._local_server() if home.in_process else [sys.executable, "-c", _START, *_paths()]
    return (home.name, home.in_process), start, _sent(home, home.prepare, "prepare")


def _entry(describe: Callable[[Any], object]) -> Callable[..., tuple[object, str | None, str | None]]:
    @wraps(describe)
    def entry(name: str, facts: dict[str, Any], desk: Any, /, *arguments: Any, **keywords: Any) -> Any:
        def ask(home: Home, function: Callable[[], Any]) -> Any:
            if home.in_process:
                return function()
            answer = desk.ask(_home(home), _sent(home, _Pickling(function), "the question"))
            if isinstance(answer, tuple):
                raise Fault(*answer)
            return pickle.loads(answer)

        module, _, function = name.rpartition(".")
        try:
            planner = Planner(**facts, warn=desk.warn, ask=ask)
            return describe(getattr(import_module(module), function)(planner, *arguments, **keywords)), None, None
        except Fault as fault:
            return None, fault.message, fault.hint

    return entry


@dataclasses.dataclass
class _Pickling:
    function: Callable[[], Any]

    def __call__(self) -> bytes:
        return shipping.dumps(self.function())


@_entry
def ask(result: object) -> object:
    return result


@_entry
def steps(made: list[Step] | None) -> object:
    def spec(step: Step) -> dict[str, object]:
        return {name: value for name, value in vars(step).items() if name not in ("make", "home")} | {
            "single": step.home.single
        }

    return [
        (spec(step), _home(step.home), _sent(step.home, dataclasses.replace(step, home=Home()), step.name))
        for step in made or ()
    ]
