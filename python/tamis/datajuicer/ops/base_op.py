"""The classes that operators derive from."""

from __future__ import annotations

import copy
import logging
import os
from abc import ABCMeta
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from tamis.datajuicer._batches import Batch, Row, batch_of, is_batch, is_column, merged, plain, rows_of
from tamis.datajuicer.core.data import NestedDataset
from tamis.datajuicer.utils.constant import Fields
from tamis.datajuicer.utils.registry import Registry
from tamis.errors import RunError

OPERATORS = Registry("Operators")
UNFORKABLE = Registry("Unforkable")
NON_STATS_FILTERS = Registry("Non-stats Filters")
TAGGING_OPS = Registry("Tagging Operators")

convert_list_dict_to_dict_list = batch_of
convert_dict_list_to_list_dict = rows_of


class _Remembering(ABCMeta):
    """Keeps a constructor's arguments, from which Ray makes the same operator in each actor."""

    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        operator = super().__call__(*args, **kwargs)
        operator._init_args, operator._init_kwargs = args, kwargs
        return operator


class OP(metaclass=_Remembering):
    """Each public attribute of this class is an option that every operator takes."""

    _name = ""
    _accelerator = "cpu"
    _batched_op = False
    # Methods that a run does not call, so that a subclass would override them in vain.
    _sealed: frozenset[str] = frozenset()
    _init_args: tuple[Any, ...]
    _init_kwargs: dict[str, Any]

    text_key = "text"
    image_key = "images"
    audio_key = "audios"
    video_key = "videos"
    image_bytes_key = "image_bytes"
    system_key = "system"
    instruction_key = "instruction"
    prompt_key: str | None = "prompt"
    query_key = "query"
    response_key = "response"
    history_key = "history"
    skip_op_error = False
    batch_mode: bool | None = None
    batch_size = 1000
    num_proc: int | None = None
    accelerator: str | None = None
    # These say how Data-Juicer would run it.
    work_dir = turbo = auto_op_parallelism = adaptive_batching = input_columns = output_columns = None
    num_cpus = num_gpus = memory = cpu_required = gpu_required = mem_required = runtime_env = ray_execution_mode = None

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        vars(self).update({name: kwargs[name] for name in self._options() if name in kwargs})
        self.accelerator = self.accelerator or self._accelerator

    def __init_subclass__(cls) -> None:
        name = next((name for name in vars(cls) if name in cls._sealed), None)
        if name and cls.__module__ != __name__:
            raise TypeError(f"`{cls.__name__}` cannot define `{name}`; define `{name}_single` or `{name}_batched`")

    @classmethod
    def _options(cls) -> list[str]:
        attributes = (pair for base in cls.__mro__ if base.__module__ == __name__ for pair in vars(base).items())
        return [name for name, value in attributes if not name.startswith("_") and not callable(value)]

    def is_batched_op(self) -> bool:
        return bool(self._batched_op or self.batch_mode)

    def use_cuda(self) -> bool:
        if self.accelerator != "cuda":
            return False
        import torch

        return bool(torch.cuda.is_available())

    def runtime_np(self) -> int:
        return self.num_proc if self.num_proc and self.num_proc > 0 else os.cpu_count() or 1

    def remove_extra_parameters(self, param_dict: Mapping[str, Any], keys: Iterable[str] | None = None) -> Row:
        unwanted = {"self", *(key for key in param_dict if key.startswith("_"))} if keys is None else set(keys)
        return {key: value for key, value in param_dict.items() if key not in unwanted}

    def _is_batch(self, data: Mapping[str, Any]) -> bool:
        if self.is_batched_op() or not is_batch(data):
            return is_batch(data)
        # One row that holds nothing but lists of files looks like a batch.
        return not set(data) <= {self.video_key, self.image_key, self.audio_key} or any(
            is_column(item) for key in data for item in data[key]
        )

    def _report(self, error: object) -> None:
        logging.getLogger("tamis").warning("%s failed on a row: %s", self._name or type(self).__name__, error)

    def _sparing(self, method: Callable[..., Batch], batch: Batch, *args: Any, **kwargs: Any) -> Batch:
        """Calls `method`. With `skip_op_error`, an exception costs only the rows that raise it, and is logged."""
        if not self.skip_op_error:
            return method(batch, *args, **kwargs)
        try:
            return method(copy.deepcopy(batch), *args, **kwargs)
        except RunError:
            raise
        except Exception as error:
            if len(rows := rows_of(batch)) <= 1:
                self._report(f"{type(error).__name__}: {error}")
                return batch_of([], batch)
        singly = ((one, self._sparing(method, one, *args, **kwargs)) for one in (batch_of([row]) for row in rows))
        return batch_of((row for one, result in singly for row in merged(one, result, 1)), batch)

    def _apply(
        self, single: Callable[..., Row], batched: Callable[..., Batch], data: Any, *args: Any, **kwargs: Any
    ) -> Any:
        data = plain(data)
        return self._sparing(batched, data, *args, **kwargs) if self._is_batch(data) else single(data, *args, **kwargs)

    def _each(self, single: Callable[..., Row], samples: Batch, *args: Any, **kwargs: Any) -> Batch:
        rows = ({**row, **checked(single(row, *args, **kwargs), single.__name__)} for row in rows_of(samples))
        samples.update(batch_of(rows))
        return samples

    def _map(self, function: Callable[[Batch], Batch], dataset: Iterable[Row]) -> NestedDataset:
        dataset = as_dataset(dataset)
        if self._name in TAGGING_OPS.modules:
            dataset = dataset.map(lambda row: {Fields.meta: row[Fields.meta] or {}})
        return dataset.map(function, batched=True, batch_size=self.batch_size)


def checked(result: object, method: str) -> Mapping[str, Any]:
    if not isinstance(result, Mapping):
        raise TypeError(f"`{method}` must return what it was given, as a dict, not {type(result).__name__}")
    return result


def verdict(keeps: Any) -> Any:
    """`None` is a forgotten `return`, which would drop every row."""
    if keeps is None:
        raise TypeError("the filter gave None for a verdict: `process_single` or `process_batched` lacks a `return`")
    return keeps


def returned(result: Any) -> NestedDataset:
    """What `process(dataset)` gave. A deduplicator gives a dict with it."""
    rows = result[0] if isinstance(result, tuple) and result and not isinstance(result[0], Mapping) else result
    if not isinstance(rows, Iterable):
        raise TypeError(f"`process` must return a dataset or a list of rows, not {type(rows).__name__}")
    return as_dataset(rows)


def as_dataset(rows: Iterable[Row]) -> NestedDataset:
    return rows if isinstance(rows, NestedDataset) else NestedDataset(rows)


class Mapper(OP):
    """Edits rows. Define `process_single`, or with `_batched_op = True`, `process_batched`."""

    _sealed = frozenset(["process"])

    def process(self, samples: Any, *args: Any, **kwargs: Any) -> Any:
        """Takes a row, a dict of lists or an Arrow table, and returns a row or a dict of lists."""
        return self._apply(self.process_single, self.process_batched, samples, *args, **kwargs)

    def __call__(self, samples: Any, *args: Any, **kwargs: Any) -> Any:
        return self.process(samples, *args, **kwargs)

    def process_single(self, sample: Row) -> Row:
        raise NotImplementedError(f"`{type(self).__name__}` needs `process_single`")

    def process_batched(self, samples: Batch, *args: Any, **kwargs: Any) -> Batch:
        return self._each(self.process_single, samples, *args, **kwargs)

    def run(self, dataset: Iterable[Row], *, exporter: object = None, tracer: object = None) -> NestedDataset:
        return self._map(lambda batch: self._sparing(self.process_batched, batch), dataset)


class Aggregator(OP):
    """Edits the rows that a grouper made. Define `process_single`."""

    def process(self, sample: Row) -> Row:
        return self.process_single({**sample, Fields.batch_meta: sample.get(Fields.batch_meta) or {}})

    def process_single(self, sample: Row) -> Row:
        raise NotImplementedError(f"`{type(self).__name__}` needs `process_single`")

    def run(self, dataset: Iterable[Row], *, exporter: object = None, tracer: object = None) -> NestedDataset:
        return as_dataset(dataset).map(self.process)


class Filter(OP):
    """Measures rows, then judges them. Define `compute_stats_single` and `process_single`, or their batched forms."""

    _sealed = frozenset(["compute_stats", "process"])

    min_closed_interval = True
    max_closed_interval = True
    reversed_range = False

    def compute_stats(self, samples: Any, *args: Any, **kwargs: Any) -> Any:
        """Adds statistics to a row, a dict of lists or an Arrow table, and returns a row or a dict of lists."""
        samples = plain(samples)
        stats = samples.get(Fields.stats)
        if self._is_batch(samples):
            # Arrow gives every row each statistic that any has, as null.
            samples[Fields.stats] = [_known(row.get(Fields.stats)) for row in rows_of(samples)]
        else:
            samples[Fields.stats] = _known(stats)
        return self._apply(self.compute_stats_single, self.compute_stats_batched, samples, *args, **kwargs)

    def __call__(self, samples: Any, *args: Any, **kwargs: Any) -> Any:
        return self.compute_stats(samples, *args, **kwargs)

    def process(self, samples: Any) -> Any:
        """Whether a row with its statistics is kept; for a batch, a list of that."""
        samples = plain(samples)
        return self._verdicts(samples) if self._is_batch(samples) else verdict(self.process_single(samples))

    def _verdicts(self, samples: Batch) -> list[Any]:
        return list(map(verdict, verdict(self.process_batched(samples))))

    def get_keep_boolean(self, val: Any, min_val: Any = None, max_val: Any = None) -> bool:
        if (val == min_val and self.min_closed_interval) or (val == max_val and self.max_closed_interval):
            return True
        if self.reversed_range:
            return bool((min_val is not None and val < min_val) or (max_val is not None and val > max_val))
        return bool((min_val is None or val > min_val) and (max_val is None or val < max_val))

    def compute_stats_single(self, sample: Row, context: bool = False) -> Row:
        raise NotImplementedError(f"`{type(self).__name__}` needs `compute_stats_single`")

    def compute_stats_batched(self, samples: Batch, *args: Any, **kwargs: Any) -> Batch:
        return self._each(self.compute_stats_single, samples, *args, **kwargs)

    def process_single(self, sample: Row) -> bool:
        raise NotImplementedError(f"`{type(self).__name__}` needs `process_single`")

    def process_batched(self, samples: Batch) -> Iterable[bool]:
        return [self.process_single(row) for row in rows_of(samples)]

    def run(
        self, dataset: Iterable[Row], *, exporter: object = None, tracer: object = None, reduce: bool = True
    ) -> NestedDataset:
        measured = self._map(self.compute_stats, dataset)
        return measured.filter(self._verdicts, batched=True) if reduce else measured


def _known(stats: Mapping[str, Any] | None) -> Row:
    return {name: value for name, value in (stats or {}).items() if value is not None}


class Deduplicator(OP):
    """Define `compute_hash` for a row, and `process`, which returns the dataset to keep and a dict."""

    def compute_hash(self, sample: Row) -> Row:
        raise NotImplementedError(f"`{type(self).__name__}` needs `compute_hash`")

    def process(self, dataset: NestedDataset, show_num: int = 0) -> tuple[NestedDataset, dict[Any, Any]]:
        raise NotImplementedError(f"`{type(self).__name__}` needs `process`")

    def run(
        self, dataset: Iterable[Row], *, exporter: object = None, tracer: object = None, reduce: bool = True
    ) -> NestedDataset:
        hashed = as_dataset(dataset).map(self.compute_hash, batched=self.is_batched_op())
        return returned(self.process(hashed)) if reduce else hashed


class Selector(OP):
    """Define `process`, which returns the part of a dataset to keep."""

    def process(self, dataset: NestedDataset) -> Iterable[Row]:
        raise NotImplementedError(f"`{type(self).__name__}` needs `process`")

    def run(self, dataset: Iterable[Row], *, exporter: object = None, tracer: object = None) -> NestedDataset:
        return returned(self.process(as_dataset(dataset)))


class Grouper(OP):
    """Define `process`, which returns a list of groups, each a dict of lists."""

    process = Selector.process
    run = Selector.run
