"""Calls each kind of operator as Data-Juicer does, but past the wrappers that would swallow its exceptions."""

from collections.abc import Callable, Container, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from tamis._juicer import real
from tamis._worker.contract import Drop, Fault, Held
from tamis.datajuicer import Fields, HashKeys, NestedDataset
from tamis.datajuicer._batches import Row, Sample, Samples, batch_of, merged
from tamis.datajuicer.ops.base_op import checked, returned, verdict
from tamis.datajuicer.utils.registry import is_stock
from tamis.errors import RunError

_HASHES = [key for name, key in vars(HashKeys).items() if name.endswith("hash")]


def _keys(rows: list[Row]) -> set[str]:
    return set().union(*rows)


def _record(row: object) -> Row:
    if not isinstance(row, dict):
        raise TypeError(f"the record is {type(row).__name__}, not an object with fields")
    return row


class _Calling:
    def __init__(self, make: Callable[[], Any]) -> None:
        self.operator = operator = make()
        self.is_batched = operator.is_batched_op()
        self.media = (operator.video_key, operator.image_key, operator.audio_key) if is_stock(type(operator)) else ()

    def call(self, name: str, argument: object) -> Any:
        """Calls the method as its class has it."""
        try:
            with real.listening():
                return getattr(type(self.operator), name)(self.operator, argument)
        except RunError as error:
            raise Fault(str(error)) from error

    def lent(self, row: Row) -> Row:
        """What operators expect: places for tags and statistics, and a list where a CSV file has one path."""
        lists = {key: [path] if path else [] for key in self.media if isinstance(path := row.get(key), str)}
        return lists | {key: {} for key in (Fields.stats, Fields.meta) if not row.get(key)}

    def sample(self, row: Row) -> Row:
        return _record(row) | self.lent(row)

    def tidied(self, made: Row, given: Row, neighbours: Container[str] = ()) -> Row:
        """Takes back what was lent, where nothing is lost by that, and the nulls that stood for other rows' fields."""
        row = {key: it for key, it in made.items() if it is not None or key in given or key not in neighbours}
        for key, value in self.lent(given).items():
            if (now := row.get(key)) == value:
                row[key] = given.get(key)
                if key not in given:
                    del row[key]
            elif isinstance(value, list) and isinstance(now, list) and len(now) == 1:
                row[key] = now[0]
        return row

    def one(self, name: str, row: Row) -> Row:
        sample = Sample(self.sample(row))
        result = self.call(name, sample)
        return {**sample, **checked(result, name)}

    def many(self, name: str, rows: list[Row]) -> list[Row]:
        batch = Samples(batch_of(map(self.sample, rows)))
        result = checked(self.call(name, batch), name)
        try:
            return merged(batch, result, len(rows))
        except RunError as error:
            raise Fault(str(error)) from error


class Mapping(_Calling):
    single, batched = "process_single", "process_batched"

    def __call__(self, given: Any) -> Any:
        if not self.is_batched:
            return self.tidied(self.one(self.single, given), given)
        made, keys = self.many(self.batched, given), _keys(given)
        if len(made) != len(given):
            # Which row each came from is not known, so a null stays only in a column that all of them had.
            shared = {key: value for key, value in given[0].items() if all(key in row for row in given)}
            given = [shared] * len(made)
        return [self.tidied(row, source, keys) for row, source in zip(made, given, strict=True)]


class Hashing(Mapping):
    single = batched = "compute_hash"


class Aggregating(_Calling):
    def sample(self, row: Row) -> Row:
        return super().sample(row) | {Fields.batch_meta: row.get(Fields.batch_meta) or {}}

    def __call__(self, row: Row) -> Row:
        return self.tidied(self.one("process_single", row), row)


class Filtering(_Calling):
    """A filter that `is_repeated` in a plan measures again, as it has other parameters or sees changed rows."""

    def __init__(self, make: Callable[[], Any], is_repeated: bool) -> None:
        super().__init__(make)
        self.is_repeated = is_repeated
        # Data-Juicer's own filters are known to return what they mean.
        self.verdict: Callable[[Any], Any] = (lambda keeps: keeps) if is_stock(type(self.operator)) else verdict
        # The statistics that it writes, which are hidden from it, and those that it may only read.
        self.own: set[str] = set()
        self.others: set[str] = set()

    def sample(self, row: Row) -> Row:
        stats = {name: it for name, it in (_record(row).get(Fields.stats) or {}).items() if name not in self.own}
        return super().sample(row) | {Fields.stats: stats}

    def measure(self, rows: list[Row]) -> list[Row]:
        made = (
            self.many("compute_stats_batched", rows) if self.is_batched else [self.one("compute_stats_single", *rows)]
        )
        return list(map(self.measured, made))

    def learn_names(self, row: Row) -> None:
        """A statistic is its own if it writes it when it is missing. It may need others, so each is tried alone too."""
        stats = _record(row).get(Fields.stats) or {}
        for hidden in [set(stats), *({name} for name in stats)]:
            if hidden := hidden - self.own - self.others:
                rest = {name: it for name, it in stats.items() if name not in hidden | self.own}
                with suppress(Exception):
                    [made] = self.measure([row | {Fields.stats: rest, Fields.meta: dict(row.get(Fields.meta) or {})}])
                    if written := made[Fields.stats].keys() - rest.keys():
                        self.own |= written
                        self.others |= hidden

    def measured(self, row: Row) -> Row:
        """Data-Juicer stores statistics before it judges them, which makes lists of NumPy's arrays."""
        stats = {name: it.tolist() if hasattr(it, "tolist") else it for name, it in row[Fields.stats].items()}
        return Sample(row | {Fields.stats: stats})

    def judged(self, made: Row, given: Row, keeps: object, neighbours: Container[str] = ()) -> Row | Drop:
        stats, known = made[Fields.stats], given.get(Fields.stats) or {}
        if self.verdict(keeps):
            return self.tidied(made, given, neighbours)
        own = {name: value for name, value in stats.items() if name not in known or known[name] is not value} or stats
        measures = ", ".join(f"{name} is {str(value)[:100]}" for name, value in own.items())
        return Drop(measures or "the filter refuses it", {Fields.stats: stats})

    def __call__(self, given: Any) -> Any:
        sources = given if self.is_batched else [given]
        for row in sources if self.is_repeated else ():
            self.learn_names(row)
        rows = self.measure(sources)
        if not self.is_batched:
            return self.judged(rows[0], given, self.call("process_single", rows[0]))
        verdicts = list(self.verdict(self.call("process_batched", Samples(batch_of(rows)))))
        if not len(given) == len(rows) == len(verdicts):
            message = f"a batch of {len(given)} rows got {len(rows)} statistics and {len(verdicts)} verdicts"
            raise Fault(message, "a filter's batched methods must give a result for each row, and leave none out")
        return list(map(partial(self.judged, neighbours=_keys(given)), rows, given, verdicts))


class Whole(_Calling):
    """A deduplicator, a selector or a grouper, which sees all rows at the end."""

    def __init__(self, make: Callable[[], Any], kind: str) -> None:
        super().__init__(make)
        self.kind, self.held = kind, NestedDataset()

    def __call__(self, rows: list[Row]) -> list[Row]:
        # All are checked before any is held, since a batch that raises comes again row by row.
        for row in list(map(_record, rows)):
            self.held.append(row, len(self.held))
        return []

    def flush(self) -> Iterator[Row | Held]:
        held, self.held = self.held, NestedDataset()
        if not len(held):
            return
        result = returned(self.call("process", held))
        if self.kind == "Deduplicator":
            result = result.remove_columns(_HASHES)
        for place, origin in enumerate(result.origins):
            row = result.stored(place)
            yield row if origin is None else Held(origin, self.tidied(row, held.stored(origin), held.features))
        # Rows that are missing may live on in new ones, such as groups.
        if None not in result.origins:
            reason = "it is a duplicate" if self.kind == "Deduplicator" else "it is not selected"
            for place in sorted(set(range(len(held))) - set(result.origins)):
                yield Held(place, Drop(reason, held.stored(place)))
