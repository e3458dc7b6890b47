"""Tells a processor that the input has ended."""

import dis
import sys
from types import FrameType
from typing import Any

from tamis._smartetl import bases
from tamis._smartetl.deferred import is_base, overrides

ROOTS = ("Processor", "JsonIterator", "DictProcessorBase")
_LOOKS = (isinstance, len, hasattr, getattr)


class _Telling:
    """Gives a processor one signal, and watches what it does with it."""

    def __init__(self, processor: Any, signal: object, base_module: str) -> None:
        self._own, self._before = vars(processor), dict(vars(processor))
        self._lists = {id(it): (it, len(it)) for it in self._own.values() if isinstance(it, list)}
        self._unwatched, self._acted, self._set_attribute = (__name__, bases.__name__, base_module), False, False
        self.given: list[Any] = []
        self.error: Exception | None = None
        # The names and texts in the code that ran.
        self.words: set[object] = set()
        outer = sys.gettrace(), sys.getprofile()
        # Python 3.12 reports instructions only if some frame asked before the tracing began.
        sys._getframe().f_trace_opcodes = True
        sys.settrace(self._see)
        sys.setprofile(self._see)
        try:
            self.given = bases.records(processor.__process__(signal))
        except (TypeError, AttributeError) as error:
            self.error = error
        finally:
            sys.setprofile(outer[1])
            sys.settrace(outer[0])
        added = [item for it, length in self._lists.values() for item in it[length:]]
        self.changed = {name: it for name, it in self._own.items() if self._before.get(name, self) is not it}
        # It took the signal for a record.
        self.is_misread = bool(added) or type(signal).__name__ in str(self.error or "")
        self.can_be_undone = not (self.given or self._acted or (self._set_attribute and not self.changed))
        self.can_be_undone &= all(item is signal for item in added) and (self.is_misread or not self.error)

    def _see(self, frame: FrameType, event: str, called: Any) -> None:
        code = frame.f_code
        if frame.f_globals.get("__name__") in self._unwatched:
            return
        if event == "call":
            self.words.update(code.co_names, code.co_consts)
            frame.f_trace, frame.f_trace_opcodes = self._see, True
        elif event == "c_call":
            self._acted |= called not in _LOOKS and not (
                called.__name__ == "append" and id(called.__self__) in self._lists
            )
        elif event == "opcode":
            action, _, target = dis.opname[code.co_code[frame.f_lasti]].partition("_")
            self._set_attribute |= (action, target) == ("STORE", "ATTR")
            self._acted |= action in ("STORE", "DELETE") and not target.startswith(("FAST", "ATTR"))
        if self._acted:
            sys.setprofile(None)
            sys.settrace(None)

    def undo(self) -> None:
        self._own.clear()
        self._own.update(self._before)
        for it, length in self._lists.values():
            del it[length:]

    def result(self) -> list[Any]:
        if self.error:
            raise self.error
        return self.given


def end(processor: Any, is_in_chain: bool) -> list[Any]:
    """The records that it held back.

    SmartETL ends the input with `None` in a chain and with `Message.end()` elsewhere, so a class that was written for
    one place loses its last records in the other. Here it then gets the other signal, if the first left no trace.
    """
    if not overrides(type(processor), "__process__", *ROOTS):
        return []
    module = next((base for base in type(processor).__mro__ if is_base(base, *ROOTS)), bases.Processor).__module__
    own, other = (None, sys.modules[module].Message.end())[:: 1 if is_in_chain else -1]
    first = _Telling(processor, own, module)
    # A class that rightly ignores its own signal would take the other for a record.
    awaits_other = {"msg_type", "end"} <= first.words if is_in_chain else not {"Message", "msg_type"} & first.words
    if not first.can_be_undone or not (first.is_misread or awaits_other):
        return first.result()
    first.undo()
    second = _Telling(processor, other, module)
    if not second.can_be_undone or (second.changed and not second.is_misread):
        return second.result()
    second.undo()
    vars(processor).update(first.changed)
    # An error about `None` may have another cause than the signal.
    return first.result() if is_in_chain else []
