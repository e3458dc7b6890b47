"""The dataset that deduplicators, selectors and groupers work on."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from tempfile import SpooledTemporaryFile
from typing import Any

from tamis.datajuicer._batches import Row, Sample, Samples, batch_of, look_up, merged, rows_of

_BYTES_IN_MEMORY = 32 << 20


class NestedDataset:
    """The part of a Hugging Face dataset that operators use. Rows wait in a temporary file and keep their types.

    Options that only say how to run, such as `num_proc` and `desc`, are accepted.
    """

    def __init__(self, rows: Iterable[Mapping[str, Any]] = ()) -> None:
        self._file = SpooledTemporaryFile(_BYTES_IN_MEMORY)  # noqa: SIM115
        self._offsets: list[int] = []
        self.features: dict[str, None] = {}
        self.origins: list[int | None] = []
        for row in rows:
            self.append(row, getattr(row, "origin", None))

    @classmethod
    def from_list(cls, rows: Iterable[Mapping[str, Any]]) -> NestedDataset:
        return cls(rows)

    @classmethod
    def from_dict(cls, columns: Mapping[str, Sequence[Any]]) -> NestedDataset:
        return cls(rows_of(columns))

    def append(self, row: Mapping[str, Any], origin: int | None) -> None:
        self._offsets.append(self._file.seek(0, 2))
        self._file.write(pickle.dumps(dict(row)))
        self.origins.append(origin)
        self.features |= dict.fromkeys(row)

    def stored(self, place: int) -> Row:
        """A row with only the fields that it was given."""
        self._file.seek(self._offsets[place])
        return {key: value for key, value in pickle.load(self._file).items() if key in self.features}

    def __len__(self) -> int:
        return len(self._offsets)

    num_rows = property(__len__)
    count = __len__

    @property
    def column_names(self) -> list[str]:
        return list(self.features)

    def __iter__(self) -> Iterator[Row]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, key: int | str | slice) -> Any:
        if isinstance(key, str):
            return [look_up(row, key) for row in self]
        if isinstance(key, slice):
            return self.select(range(len(self))[key]).to_dict()
        sample = Sample(self.features | self.stored(key))
        sample.origin = self.origins[key]
        return sample

    def to_list(self) -> list[Row]:
        return [dict(row) for row in self]

    def to_dict(self) -> dict[str, list[Any]]:
        return batch_of(self, self.features)

    def unique(self, column: str) -> list[Any]:
        return list(dict.fromkeys(self[column]))

    def select(self, indices: Iterable[int]) -> NestedDataset:
        places, chosen = list(indices), NestedDataset()
        chosen._file, chosen.features = self._file, dict(self.features)
        chosen._offsets, chosen.origins = [self._offsets[it] for it in places], [self.origins[it] for it in places]
        return chosen

    def take(self, n: int) -> NestedDataset:
        return self.select(range(len(self))[:n])

    def shuffle(self, seed: int | None = None) -> NestedDataset:
        import numpy as np

        return self.select(np.random.default_rng(seed).permutation(len(self)).tolist())

    def sort(self, column_names: str | Sequence[str], reverse: bool = False) -> NestedDataset:
        """Rows without a value come last."""
        keys = [[((it is None) != reverse, it) for it in self[name]] for name in _listed(column_names)]
        return self.select(sorted(range(len(self)), key=lambda place: [key[place] for key in keys], reverse=reverse))

    def remove_columns(self, column_names: str | Sequence[str]) -> NestedDataset:
        rest = self.take(len(self))
        rest.features = {key: None for key in self.features if key not in _listed(column_names)}
        return rest

    def select_columns(self, column_names: str | Sequence[str]) -> NestedDataset:
        return self.remove_columns([key for key in self.features if key not in _listed(column_names)])

    def add_column(self, name: str, column: Sequence[Any]) -> NestedDataset:
        return self.map(lambda _, place: {name: column[place]}, with_indices=True)

    def _calls(
        self,
        function: Callable[..., Any],
        with_indices: bool = False,
        batched: bool = False,
        batch_size: int = 1000,
        fn_kwargs: Mapping[str, Any] | None = None,
        num_proc: object = None,
        desc: object = None,
        load_from_cache_file: object = None,
        keep_in_memory: object = None,
    ) -> Iterator[tuple[range, Any, Any]]:
        """For each call: the places of its rows, what it was given, and what it returned."""
        size = batch_size if batched else 1
        for start in range(0, len(self), size):
            places = range(len(self))[start : start + size]
            given = Samples(self[start : start + size]) if batched else self[start]
            indices = [list(places) if batched else start] * with_indices
            yield places, given, function(given, *indices, **fn_kwargs or {})

    def filter(self, function: Callable[..., Any], batched: bool = False, **options: Any) -> NestedDataset:
        calls = self._calls(function, batched=batched, **options)
        verdicts = (zip(places, result if batched else [result], strict=True) for places, _, result in calls)
        return self.select(place for pairs in verdicts for place, keeps in pairs if keeps)

    def map(self, function: Callable[..., Any], batched: bool = False, **options: Any) -> NestedDataset:
        mapped = NestedDataset()
        for places, given, result in self._calls(function, batched=batched, **options):
            result = given if result is None else result
            rows = merged(given, result, len(places)) if batched else [{**given, **result}]
            for number, row in enumerate(rows):
                mapped.append(row, self.origins[places[number]] if len(rows) == len(places) else None)
        return mapped

    def process(self, operators: Any, *, exporter: object = None, tracer: object = None) -> NestedDataset:
        """Runs an operator, or a list of them."""
        dataset = self
        for operator in operators if isinstance(operators, list) else [operators]:
            dataset = operator.run(dataset)
        return dataset


def _listed(names: str | Sequence[str]) -> Sequence[str]:
    return [names] if isinstance(names, str) else names
