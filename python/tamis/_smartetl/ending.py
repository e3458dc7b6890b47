"""Tells a processor that the input has ended."""

import dis
import sys
from collections.abc import Iterator
from types import CodeType, FrameType
from typing import Any

from tamis._smartetl import bases
from tamis._smartetl.deferred import is_base, overrides

ROOTS = ("Processor", "JsonIterator", "DictProcessorBase")


def _code(kind: type) -> Iterator[CodeType]:
    for base in kind.__mro__:
        if not is_base(base, *ROOTS):
            functions = (getattr(it, "__func__", it) for it in vars(base).values())
            yield from (it.__code__ for it in functions if hasattr(it, "__code__"))


def _end_message(kind: type) -> object:
    """Of the revision that it was written for."""
    root = next((base for base in kind.__mro__ if is_base(base, *ROOTS)), bases.Processor)
    return sys.modules[root.__module__].Message.end()


def _watched(processor: Any, signal: object) -> tuple[list[Any], bool]:
    """The records that it gives for a signal, and whether it took any notice of it."""
    before, calls = dict(vars(processor)), set()

    def note(frame: FrameType, event: str, called: Any) -> None:
        if frame.f_code.co_filename not in (__file__, bases.__file__) and event in ("call", "c_call"):
            calls.add(frame.f_code.co_name if event == "call" else called.__name__)

    outer = sys.getprofile()
    sys.setprofile(note)
    try:
        given = bases.records(processor.__process__(signal))
    finally:
        sys.setprofile(outer)
    is_changed = any(before.get(name) is not value for name, value in vars(processor).items())
    return given, bool(given or is_changed or calls - {"__process__", "isinstance"})


def end(processor: Any, is_in_chain: bool) -> list[Any]:
    """The records that it held back.

    SmartETL ends the input with `None` in a chain and with `Message.end()` elsewhere, so a class that was written for
    one place loses its last records in the other. Here it gets the signal that it knows.
    """
    kind = type(processor)
    if not overrides(kind, "__process__", *ROOTS):
        return []
    if not any({"Message", "msg_type"} & set(code.co_names) for code in _code(kind)):
        return bases.records(processor.__process__(None))
    steps = (step for code in _code(kind) for step in dis.get_instructions(code))
    knows_none = any(step.opname == "IS_OP" or step.opname.endswith("_NONE") for step in steps)
    first, second = (None, _end_message(kind))[:: 1 if is_in_chain and knows_none else -1]
    given, took_notice = _watched(processor, first)
    return given if took_notice or not knows_none else bases.records(processor.__process__(second))
