"""Plain functions and classes as steps."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from types import AsyncGeneratorType, CoroutineType, GeneratorType
from typing import Any, Literal

from tamis._api.registry import require_known, spelt
from tamis._api.tables import frame_of, is_table, table_of
from tamis._worker.contract import RESOURCES, Home, Planner, Step
from tamis._worker.reads import passing_to
from tamis._worker.values import is_labelled, plain
from tamis.errors import UsageError

BatchFormat = Literal["dict", "arrow", "pandas"]
_Call = Callable[[Any], Any]
_NOT_RUN = frozenset({AsyncGeneratorType, CoroutineType, GeneratorType})


def steps(planner: Planner, stage: Any) -> list[Step]:
    """What the plan calls for a stage that is no operator of its own."""
    found: list[Step] = stage.__tamis_steps__(planner)
    return found


def _record(value: Any) -> Any:
    if type(value) is dict:
        return value
    if is_table(value):
        raise TypeError(f"a {type(value).__name__} is not one record; let `flat_map` or `map_batches` return just it")
    return plain(value) if is_labelled(value) else value


def _map(function: _Call) -> _Call:
    def call(record: Any) -> Any:
        result = function(record)
        if result is None:
            raise TypeError("the function of `map` returned None; return the record, or drop it with `filter`")
        return result if type(result) is dict else _record(result)

    return call


def _filter(function: _Call) -> _Call:
    def call(record: Any) -> Any:
        result = function(record)
        if type(result) in _NOT_RUN:
            raise TypeError(f"the function of `filter` returned a {type(result).__name__}; return True or False")
        return result

    return passing_to(function, call)


def _flat_map(function: _Call) -> _Call:
    def call(record: Any) -> Any:
        result = function(record)
        if type(result) is not list:
            if result is None:
                return None
            if isinstance(result, Mapping | str | bytes) or is_labelled(result):
                kind = type(result).__name__
                raise TypeError(f"the function of `flat_map` returned one {kind}; return a list of records")
            if is_table(result):
                return table_of(result).to_pylist()
        return map(_record, result)

    return call


def _records(batch: Any) -> Any:
    """What a function gave for a batch, as a list of records or an Arrow table."""
    if isinstance(batch, Mapping):
        columns = {name: _cells(name, column) for name, column in batch.items()}
        if len({len(cells) for cells in columns.values()}) > 1:
            lengths = ", ".join(f"`{name}` has {len(cells)}" for name, cells in columns.items())
            raise ValueError(f"the columns of the batch differ in length: {lengths}")
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    if isinstance(batch, list):
        return list(map(_record, batch))
    if not (is_table(batch) or hasattr(batch, "read_next_batch")):
        kinds = "a dict of columns, a list of records, an Arrow table or a data frame"
        raise TypeError(f"the function of `map_batches` returned {type(batch).__name__}; return {kinds}")
    return table_of(batch)


def _cells(name: object, column: Any) -> Any:
    if isinstance(column, str | bytes | Mapping) or is_table(column) or not hasattr(column, "__len__"):
        raise TypeError(f"the column `{name}` is one {type(column).__name__}; give a list with a value for each row")
    if hasattr(column, "reset_index"):
        return plain(column.reset_index(drop=True))
    for convert in ("to_pylist", "tolist"):
        if hasattr(column, convert):
            return getattr(column, convert)()
    return column


def _map_batches(batch_format: BatchFormat, function: _Call) -> _Call:
    if batch_format == "dict":
        return lambda rows: _records(function({name: [row[name] for row in rows] for name in rows[0]}))
    import pyarrow as pa

    def call(columns: Any) -> Any:
        table = pa.table({name: columns[name] for name in columns})
        return _records(function(table if batch_format == "arrow" else frame_of(table)))

    return call


_ROW_FORMS: dict[str, tuple[Callable[[_Call], _Call], Any]] = {
    "map": (_map, "record"),
    "filter": (_filter, "verdict"),
    "flat_map": (_flat_map, "records"),
}


def _is_constructed(function: object) -> bool:
    """Whether it is a class whose instances are called. Another, such as `str`, is itself called with each record."""
    return isinstance(function, type) and any("__call__" in vars(base) for base in function.__mro__)


def _body(function: Any) -> object:
    """The function whose code runs for each call."""
    while isinstance(function, partial):
        function = function.func
    if _is_constructed(function):
        return function.__call__
    return function if inspect.isroutine(function) else type(function).__call__


@dataclass(frozen=True, repr=False)
class Function:
    """A step that one of the pipeline's methods made of a function, or of a class whose instances are one."""

    method: str
    function: Callable[..., Any]
    workers: int | None = None
    timeout: float | None = None
    in_process: bool = False
    init_args: tuple[Any, ...] = ()
    init_kwargs: Mapping[str, Any] = field(default_factory=dict)
    num_cpus: float | None = None
    num_gpus: float | None = None
    memory: str | None = None
    num_proc: int | tuple[int, int] | None = None
    batch_size: int = 1024
    batch_format: BatchFormat = "dict"

    @classmethod
    def of(cls, method: str, function: object, options: Mapping[str, Any], **batches: Any) -> Function:
        require_known(
            options, ["workers", "timeout", "in_process", "init_args", "init_kwargs", *RESOURCES], f"`{method}`"
        )
        if not callable(function) or hasattr(function, "__tamis_call__"):
            raise UsageError(f"`{method}` takes a function or a class, not {function!r}; an operator goes to `apply`")
        made = cls(method, function, **options, **batches)
        workers, timeout = made.workers, made.timeout
        body = _body(function)
        for holds, rule in [
            (
                not (inspect.iscoroutinefunction(body) or inspect.isasyncgenfunction(body)),
                "the function must not be `async`; call it from a plain one with `asyncio.run`",
            ),
            (
                method == "flat_map" or not inspect.isgeneratorfunction(body),
                "the function must return its result; only that of `flat_map` may yield",
            ),
            (workers is None or (isinstance(workers, int) and workers > 0), "`workers` must be at least 1"),
            (isinstance(made.batch_size, int) and made.batch_size > 0, "`batch_size` must be at least 1"),
            (made.batch_format in ("dict", "arrow", "pandas"), "`batch_format` must be 'dict', 'arrow' or 'pandas'"),
            (
                timeout is None or (isinstance(timeout, int | float) and 0 < timeout < math.inf),
                "`timeout` must be a number of seconds above 0",
            ),
            (not made.in_process or (workers, timeout) == (None, None), "`workers` and `timeout` need workers"),
            (
                _is_constructed(function) or not (made.init_args or made.init_kwargs),
                "`init_args` and `init_kwargs` are for a class with `__call__`; a function takes `functools.partial`",
            ),
        ]:
            if not holds:
                raise UsageError(f"`{method}`: {rule}")
        return made

    def __repr__(self) -> str:
        return spelt(self.method, [self.function], {})

    def _start(self) -> _Call:
        function = self.function
        if _is_constructed(function):
            function = function(*self.init_args, **self.init_kwargs)
        adapt = _ROW_FORMS[self.method][0] if self.method in _ROW_FORMS else partial(_map_batches, self.batch_format)
        return adapt(function)

    def __tamis_steps__(self, planner: Planner) -> list[Step]:
        is_by_row, in_dicts = self.method in _ROW_FORMS, self.batch_format == "dict"
        step = Step(
            f"{self.method}({getattr(self.function, '__name__', type(self.function).__name__)})",
            self._start,
            takes="row" if is_by_row else "rows" if in_dicts else "arrow",
            gives=_ROW_FORMS[self.method][1] if is_by_row else "batch",
            home=Home("calling process", in_process=True) if self.in_process else Home(),
            batch_size=self.batch_size,
            workers=self.workers,
            timeout=self.timeout,
            media="clips" if in_dicts else "paths",
            fills_columns=not is_by_row,
            resources={key: getattr(self, key) for key in RESOURCES}
            | {"num_proc": self.num_proc or (self.workers and [1, self.workers])},
        )
        return [step]


@dataclass(frozen=True, repr=False)
class Juicer:
    """An operator in Data-Juicer's form that is written in Python: an instance, or a class with its parameters."""

    operator: Any
    params: Mapping[str, Any]

    def __repr__(self) -> str:
        return spelt(getattr(self.operator, "__name__", type(self.operator).__name__), [], self.params)

    def __tamis_steps__(self, planner: Planner) -> list[Step]:
        from tamis import _juicer

        return _juicer.object_steps(planner, self.operator, **self.params)
