"""Turns the processors of one plan into steps."""

import pickle
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, chain, pairwise
from types import GeneratorType
from typing import Any

from tamis._smartetl import modules
from tamis._smartetl.bases import Map, unwrapped
from tamis._smartetl.deferred import DATA, Deferred, extends, instance, kind_of, node, overrides, processor_name, within
from tamis._smartetl.ending import ROOTS, end
from tamis._smartetl.independence import are_independent, remember_nothing
from tamis._worker.calls import failure
from tamis._worker.contract import Drop, Fault, Home, Planner, Step

# A processor, and its arguments from the command line.
_Given = tuple[Any, dict[str, object]]


@contextmanager
def _stopping(doing: str) -> Iterator[None]:
    """For work that is no one row's."""
    try:
        yield
    except Exception as error:
        raise Fault(f"{doing}: {failure(error)}") from error


def _may_hold(kind: type) -> bool:
    return any(overrides(kind, method, *ROOTS) for method in ("__process__", "on_complete"))


def _strict(processor: Any) -> Any:
    """Its `__process__`, which also raises what SmartETL's own `Map` would hide."""
    if not extends(type(processor), "Map") or isinstance(processor, Map) or not hasattr(processor, "mapper"):
        return processor.__process__
    mapper, errors = processor.mapper, []

    def noting(*args: object, **kwargs: object) -> object:
        try:
            return mapper(*args, **kwargs)
        except BaseException as error:
            errors.append(error)
            return None

    def process(record: object) -> object:
        processor.mapper = noting
        try:
            result = processor.__process__(record)
        finally:
            processor.mapper = mapper
            error, errors[:] = errors[:1], []
        if error:
            raise error[0]
        return result

    return process


@dataclass
class _Troupe:
    """The processors of a plan, once for each place in it. As in SmartETL, all are constructed before any starts."""

    nodes: list[Any]
    is_completed: bool = False

    def step(self, places: range, is_in_chain: bool) -> "_Member | _Neighbours":
        for given in sorted((it for it in self.nodes if isinstance(it, Deferred)), key=lambda it: it._serial):
            with _stopping(f"`{processor_name(given)}.__init__`"):
                instance(given)
        processors = [instance(self.nodes[place]) for place in places]
        for processor in processors:
            processor.on_start()
        members = [_Member(self, processor, is_in_chain) for processor in processors]
        return members[0] if len(members) == 1 else _Neighbours(members)

    def complete(self) -> None:
        """The first step to be closed completes all, from the last to the first."""
        if not self.is_completed:
            self.is_completed = True
            for given in reversed(self.nodes):
                with _stopping(f"`{processor_name(given)}.on_complete`"):
                    instance(given).on_complete()


class _Member:
    def __init__(self, troupe: _Troupe, processor: Any, is_in_chain: bool) -> None:
        self._processor = processor
        self._process = _strict(processor)
        self._nothing = None if _may_hold(type(processor)) else Drop(f"`{type(processor).__name__}` gives no records")
        self.flush = partial(end, processor, is_in_chain)
        self.close = troupe.complete

    def __call__(self, record: Any) -> Any:
        try:
            result = self._process(record)
            if type(result) is dict:
                return (result,)
            # A generator may edit a record and give it again, so each is taken before the next is made.
            given = map(unwrapped, result if isinstance(result, GeneratorType) else (result,))
            return next((chain((it,), given) for it in given if it is not None), self._nothing)
        except Exception as error:
            held = getattr(self._processor, "buffer", ()) if extends(type(self._processor), "Buffer") else ()
            if held and held[-1] is record:
                # Some of the batch may have been written, so it can be neither given up nor tried again.
                raise Fault(f"a batch of {len(held)} could not be written: {failure(error)}") from error
            raise


class _Neighbours:
    """Processors that follow each other in a chain. An exception stands in the place of the record that it cost."""

    def __init__(self, members: list[_Member]) -> None:
        self._members = members
        self.close = members[0].close

    def __call__(self, record: Any) -> Any:
        results, dropped = self._from(0, record), None
        for result in results:
            if type(result) is not Drop:
                return chain((result,), (it for it in results if type(it) is not Drop))
            dropped = result
        return dropped

    def flush(self) -> Iterator[Any]:
        for place, member in enumerate(self._members, 1):
            for held in member.flush():
                yield from self._from(place, held)

    def _from(self, first: int, record: Any) -> Iterator[Any]:
        for place, member in enumerate(self._members[first:], first + 1):
            try:
                result = member(record)
                if type(result) is tuple:
                    (record,) = result
                    continue
                for part in () if result is None or type(result) is Drop else result:
                    yield from self._from(place, part)
            except Exception as error:
                yield error
                return
            if type(result) is Drop:
                yield result
            return
        yield record


_settled: list[_Troupe] = []


def _settle(troupe: bytes) -> None:
    modules.install()
    _settled.append(pickle.loads(troupe))


def _settled_step(places: range, is_in_chain: bool) -> _Member | _Neighbours:
    return _settled[-1].step(places, is_in_chain)


def _why_in_process(nodes: list[Any]) -> str | None:
    for value in within(nodes):
        if hasattr(type(value), "__process__") or (isinstance(value, Deferred) and value._constructed is not None):
            return "Python code made an instance"
        if type(value) not in (*DATA, Deferred):
            return "an argument is more than data"
        if isinstance(value, Deferred):
            kind = kind_of(value)
            if kind.__module__ == "__main__" or getattr(sys.modules[kind.__module__], kind.__name__, None) is not kind:
                return "a class cannot be imported"
    return None


def steps(planner: Planner, uses: list[tuple[str, list[_Given], bool]], why: str | None) -> list[Step]:
    """A use is a name, the processors that make one step, and whether they stand in a chain.

    `why` is the plan's reason to keep them all in the engine's process, if it has one.
    """
    members = [member for _, group, _ in uses for member in group]
    troupe = _Troupe([node(value) for value, _ in members])
    for given, (_, changes) in zip(troupe.nodes, members, strict=True):
        for name, value in changes.items():
            given._override(name, value) if isinstance(given, Deferred) else given._set(**{name: value})
    why = why or _why_in_process(troupe.nodes)
    if why:
        home, make = Home("smartetl", in_process=True), troupe.step
    else:
        home, make = Home("smartetl", partial(_settle, pickle.dumps(troupe)), single=True), _settled_step
    shares_state = bool(why) or not are_independent(troupe.nodes)
    is_irreplaceable = not why and not remember_nothing(troupe.nodes)
    note = f"Python, in the engine's process, as {why}" if why else "Python, in a worker"
    note += "; record by record with the other classes" if shares_state and not why and len(uses) > 1 else ""
    bounds = pairwise(accumulate((len(group) for _, group, _ in uses), initial=0))
    return [
        Step(
            name,
            partial(make, range(first, last), is_in_chain),
            takes="row",
            gives="records",
            home=home,
            workers=1,
            holds_rows=is_irreplaceable or any(_may_hold(kind_of(it)) for it in troupe.nodes[first:last]),
            shares_state=shares_state,
            keeps_nothing=not why and not is_irreplaceable,
            media="paths",
            resolves_paths=False,
            note=note,
        )
        for (first, last), (name, _, is_in_chain) in zip(bounds, uses, strict=True)
    ]
