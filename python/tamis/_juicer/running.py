"""Calls each kind of operator as Data-Juicer does, but past the wrappers that would swallow its exceptions."""

from collections.abc import Callable, Container, Iterator
from functools import partial
from typing import Any

from tamis._juicer import real
from tamis._worker.contract import Drop
from tamis.datajuicer import Fields, HashKeys, NestedDataset
from tamis.datajuicer._batches import Row, Sample, Samples, batch_of, merged
from tamis.datajuicer.ops.base_op import checked

_HASHES = [key for name, key in vars(HashKeys).items() if name.endswith("hash")]


def _tidied(made: Row, given: Row, neighbours: Container[str] = ()) -> Row:
    """Without the empty fields that the row was lent: the tags, and those that its neighbours have."""

    def is_lent(key: str, value: object) -> bool:
        return key not in given and (not value if key == Fields.meta else value is None and key in neighbours)

    return {key: value for key, value in made.items() if not is_lent(key, value)}


def _keys(rows: list[Row]) -> set[str]:
    return set().union(*rows)


class _Calling:
    def __init__(self, make: Callable[[], Any]) -> None:
        self.operator = make()
        self.is_batched = self.operator.is_batched_op()

    def method(self, name: str) -> Any:
        """The method as its class has it."""
        method = getattr(type(self.operator), name)
        return partial(method, self.operator)

    def sample(self, row: object) -> Row:
        if not isinstance(row, dict):
            raise TypeError(f"the record is {type(row).__name__}, not an object with fields")
        return row | {Fields.meta: row.get(Fields.meta) or {}}

    def one(self, name: str, row: Row) -> Row:
        sample = Sample(self.sample(row))
        with real.listening():
            result = self.method(name)(sample)
        return {**sample, **checked(result, name)}

    def many(self, name: str, rows: list[Row]) -> list[Row]:
        batch = Samples(batch_of(map(self.sample, rows)))
        with real.listening():
            result = self.method(name)(batch)
        return merged(batch, checked(result, name), len(rows))


class Mapping(_Calling):
    single, batched = "process_single", "process_batched"

    def __call__(self, given: Any) -> Any:
        if not self.is_batched:
            return _tidied(self.one(self.single, given), given)
        made, keys = self.many(self.batched, given), _keys(given)
        if len(made) != len(given):
            return [_tidied(row, {}) for row in made]
        return [_tidied(row, source, keys) for row, source in zip(made, given, strict=True)]


class Hashing(Mapping):
    single = batched = "compute_hash"


class Aggregating(_Calling):
    def __call__(self, row: Row) -> Row:
        return _tidied(self.one("process_single", row | {Fields.batch_meta: row.get(Fields.batch_meta) or {}}), row)


class _Outdated(dict[str, Any]):
    """Statistics that can be read, but that a filter does not take for its own earlier work."""

    def __init__(self, stats: Row) -> None:
        super().__init__(stats)
        self.fresh: set[str] = set()

    def __contains__(self, name: object) -> bool:
        return name in self.fresh

    def __setitem__(self, name: str, value: Any) -> None:
        self.fresh.add(name)
        super().__setitem__(name, value)


class Filtering(_Calling):
    """A filter that `is_repeated` in a plan measures again, as it has other parameters or sees changed rows."""

    def __init__(self, make: Callable[[], Any], is_repeated: bool) -> None:
        super().__init__(make)
        self.stats = _Outdated if is_repeated else dict

    def sample(self, row: object) -> Row:
        sample = super().sample(row)
        return sample | {Fields.stats: self.stats(sample.get(Fields.stats) or {})}

    def judged(self, made: Row, given: Row, keeps: object, neighbours: Container[str] = ()) -> Row | Drop:
        stats, known = dict(made[Fields.stats]), given.get(Fields.stats) or {}
        if keeps:
            return _tidied(made | {Fields.stats: stats}, given, neighbours)
        own = {name: value for name, value in stats.items() if name not in known or known[name] is not value} or stats
        measures = ", ".join(f"{name} is {str(value)[:100]}" for name, value in own.items())
        return Drop(measures or "the filter refuses it", {Fields.stats: stats})

    def __call__(self, given: Any) -> Any:
        if not self.is_batched:
            made = self.one("compute_stats_single", given)
            return self.judged(made, given, self.operator.process_single(Sample(made)))
        rows = self.many("compute_stats_batched", given)
        verdicts = list(self.operator.process_batched(Samples(batch_of(rows))))
        if not len(given) == len(rows) == len(verdicts):
            raise ValueError(f"{len(given)} rows became {len(rows)} with statistics, and got {len(verdicts)} verdicts")
        return list(map(partial(self.judged, neighbours=_keys(given)), rows, given, verdicts))


class Whole:
    """A deduplicator, a selector or a grouper, which sees all rows at the end."""

    def __init__(self, make: Callable[[], Any], kind: str) -> None:
        self.operator, self.kind, self.held = make(), kind, NestedDataset()

    def __call__(self, rows: list[Row]) -> list[Row]:
        for row in [dict(row) for row in rows]:
            self.held.append(row, len(self.held))
        return []

    def flush(self) -> Iterator[Row | Drop]:
        held, self.held = self.held, NestedDataset()
        if not len(held):
            return
        with real.listening():
            result = type(self.operator).process(self.operator, held)
        if self.kind == "Deduplicator":
            result = result[0].remove_columns(_HASHES)
        if not isinstance(result, NestedDataset):
            yield from map(dict, result)
            return
        for place, origin in enumerate(result.origins):
            yield _tidied(result.stored(place), {} if origin is None else held.stored(origin), held.features)
        reason = "it is a duplicate" if self.kind == "Deduplicator" else "it is not selected"
        for place in sorted(set(range(len(held))) - set(result.origins)):
            yield Drop(reason, held.stored(place))
