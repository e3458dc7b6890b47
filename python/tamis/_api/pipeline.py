"""A pipeline, and the ways to start one."""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, TypedDict, TypeVar

from tamis._api.functions import BatchFormat, Function, Juicer
from tamis._api.options import require_options
from tamis._api.registry import Operator, entries, spelt
from tamis._api.running import Job, Running, Summary, outline
from tamis._api.sources import Source
from tamis._api.tables import frame_of, repeated_column, require, table_of
from tamis._smartetl.deferred import Deferred, processor_name
from tamis.errors import UsageError

if TYPE_CHECKING:
    import pandas
    import pyarrow
    from typing_extensions import Unpack

    from tamis.ops import _Options, _ReadOptions

T = TypeVar("T")
_Path = str | os.PathLike[str]
_SECRET = ("paimon_catalog", "storage_options")


class _Calling(TypedDict, total=False):
    workers: int | None
    timeout: float | None
    in_process: bool
    init_args: tuple[Any, ...]
    init_kwargs: Mapping[str, Any]
    num_cpus: float
    num_gpus: float
    memory: str
    num_proc: int | tuple[int, int]


def _is_quick_to_check(value: object) -> bool:
    """Whether checking it starts no worker and calls no function."""
    if isinstance(value, Operator):
        entry = entries().get(value.name)
        is_native = entry is not None and entry.family != "function" and entry.name != "custom_operator"
        return is_native and _is_quick_to_check([*value.args, *value.kwargs.values()])
    if isinstance(value, list | tuple):
        return all(map(_is_quick_to_check, value))
    return not (hasattr(value, "__tamis_steps__") or processor_name(value))


def _step_of(given: Any, args: Sequence[object], kwargs: dict[str, object]) -> object:
    """One step of a name, a class or a function of `tamis.ops` with its arguments, or of what these make."""
    from tamis import _juicer

    if isinstance(given, str):
        given = _juicer.registered().get(given, given)
    if isinstance(given, str):
        entry = entries().get(given)
        return entry(*args, **kwargs) if entry else Operator(given, tuple(args), kwargs)
    if hasattr(given, "__tamis_call__"):
        return given if isinstance(given, Operator) else given(*args, **kwargs)
    if inspect.isroutine(given):
        raise UsageError(f"{given.__name__} is a function, not an operator; give it to `map`, `filter` or `flat_map`")
    if isinstance(given, type):
        if processor_name(given):
            return Deferred(given, *args, **kwargs)
        # One of Data-Juicer's form may load a model, which only its workers need.
        if _juicer.is_operator(given) and not args and not given.__module__.startswith("tamis."):
            return Juicer(given, kwargs)
        given = given(*args, **kwargs)
    if not _juicer.is_operator(given):
        return given
    native = _juicer.native(given)
    return Operator(native[0], (), native[1]) if native else Juicer(given, {})


def _steps_of(given: object) -> Sequence[object]:
    if isinstance(given, list | tuple):
        return [step for item in given for step in _steps_of(item)]
    if not isinstance(given, Pipeline):
        return [_step_of(given, (), {})]
    if given._source.kind != "none" or given._options:
        raise UsageError("a pipeline that is applied can have only steps; start it with `tamis.Pipeline()`")
    return given.steps


@dataclass(frozen=True, repr=False, eq=False)
class Pipeline:
    """An input and the steps that its rows go through.

    A method that adds a step returns a new pipeline and runs nothing. One that gives a result runs it anew, and takes
    the same options as `options`. `Pipeline()` has no input, and can be applied to one that has.
    """

    steps: tuple[object, ...] = ()
    _source: Source = field(default_factory=lambda: Source("none", None, "Pipeline()"))
    _options: dict[str, object] = field(default_factory=dict)

    def apply(self, operator: object, /, *args: object, **kwargs: object) -> Pipeline:
        """Adds operators: `apply(ops.Select("a"), ops.Distinct("a"))`, or one by name, `apply("Select", "a")`.

        A name may also be that of an operator of py-data-juicer or of `custom_operator_paths`. An object may also be
        an operator in Data-Juicer's or SmartETL's form.
        """
        if isinstance(operator, str | type) or inspect.isroutine(operator):
            steps = [_step_of(operator, args, kwargs)]
        elif kwargs:
            raise UsageError(f"{operator!r} has its options already; give `{next(iter(kwargs))}` where it is made")
        else:
            steps = [step for given in (operator, *args) for step in _steps_of(given)]
        if quick := tuple(step for step in steps if _is_quick_to_check(step)):
            self._check(steps=quick)
        return replace(self, steps=(*self.steps, *steps))

    def map(self, function: Callable[..., Any], /, **how: Unpack[_Calling]) -> Pipeline:
        """Replaces each record with what `function` returns for it.

        It runs in worker processes, on a copy of what it refers to. A class is constructed once in each, and called.

        Args:
            workers: The most workers; by default one for each core. With 1, that one sees every row in order.
            timeout: The seconds that one call may take.
            in_process: Run it in this process instead, one call at a time and in order.
            init_args, init_kwargs: What the class is constructed with.
            num_cpus, num_gpus, memory, num_proc: On a cluster, what each worker needs, and how many there are.
        """
        return self._then(Function.of("map", function, how))

    def filter(self, function: Callable[..., Any], /, **how: Unpack[_Calling]) -> Pipeline:
        """Keeps the records for which `function` returns a true value. It runs as that of `map` does."""
        return self._then(Function.of("filter", function, how))

    def flat_map(self, function: Callable[..., Any], /, **how: Unpack[_Calling]) -> Pipeline:
        """Replaces each record with those that `function` returns or yields. It runs as that of `map` does."""
        return self._then(Function.of("flat_map", function, how))

    def map_batches(
        self,
        function: Callable[..., Any],
        /,
        *,
        batch_size: int = 1024,
        batch_format: BatchFormat = "dict",
        **how: Unpack[_Calling],
    ) -> Pipeline:
        """Replaces batches of at most `batch_size` rows with what `function` returns. It runs as that of `map` does.

        It is given a dict of lists, a `pyarrow.Table` or a `pandas.DataFrame`, as `batch_format` says. It returns any
        of these or a list of records, with any number of rows.
        """
        return self._then(Function.of("map_batches", function, how, batch_size=batch_size, batch_format=batch_format))

    def options(self, **options: Unpack[_Options]) -> Pipeline:
        """Sets keys of a recipe, such as `np`, `work_dir` or `allow_failed`, which `tamis ops recipe` lists."""
        require_options(options)
        changed = replace(self, _options=self._options | options)
        changed._check()
        return changed

    def write(self, path: _Path, /, **options: Unpack[_Options]) -> Summary:
        """Writes a `.jsonl`, `.parquet`, `.csv`, `.tsv` or `.txt` file, or the table `paimon://DATABASE.TABLE`.

        A `.tar` is a WebDataset. The result appears when the run has finished. A file may be on `s3://` or `oss://`.
        """
        return self._start(options, path=os.path.expanduser(path)).finish(lambda summary: summary)

    def run(self, **options: Unpack[_Options]) -> Summary:
        """Runs it for what its steps do, such as writers. The rows that come out are only counted."""
        return self._start(options).finish(lambda summary: summary)

    def __iter__(self) -> Iterator[Any]:
        """Gives the records as they come. The run waits for a slow loop, and stops when the loop is left."""
        return self._start({}, gives="rows", shows_progress=False).records()

    def take(self, count: int, /, **options: Unpack[_Options]) -> list[Any]:
        """The first records. The run stops there."""
        if not isinstance(count, int) or count < 0:
            raise UsageError(f"`take` takes a whole number from 0, not {count!r}")
        rows: list[Any] = []
        return self._start(options, gives="rows", limit=count).finish(lambda _: rows, rows) if count else rows

    def to_list(self, **options: Unpack[_Options]) -> list[Any]:
        """All records."""
        rows: list[Any] = []
        return self._start(options, gives="rows").finish(lambda _: rows, rows)

    def to_arrow(self, **options: Unpack[_Options]) -> pyarrow.Table:
        """All records as a table, with the columns and types that a Parquet file would have."""
        return self._gather(options, lambda table: table)

    def to_pandas(self, **options: Unpack[_Options]) -> pandas.DataFrame:
        """All records as a data frame, made from the table of `to_arrow`."""
        require("pandas", "pyarrow")
        return self._gather(options, frame_of)

    def __call__(self, data: T, /, **options: Unpack[_Options]) -> T:
        """Runs the steps on a `ray.data.Dataset` or a `daft.DataFrame`, on that engine's workers, and returns one.

        It runs at once, and the rows pass through this process.
        """
        from tamis._cluster import frames

        executor, rows, gather = frames.ends(data)
        pipeline = from_arrow(rows).apply(replace(self, _options={}))
        result: T = pipeline._gather({"executor_type": executor, **self._options, **options}, gather)
        return result

    def explain(self) -> str:
        """Finds every mistake without reading data, and returns the plan as `tamis check` prints it."""
        source = self._source
        if source.kind in ("files", "loader"):
            return outline(Job(source.kind, source.data, self.steps, self._options))
        steps = outline(Job("none", None, self.steps, self._options)).partition("\n")[2]
        return f"read     {source.label}\n{steps}"

    def __repr__(self) -> str:
        steps = (repr(step) if isinstance(step, Function) else f"apply({step!r})" for step in self.steps)
        shown = {key: ... if key in _SECRET else value for key, value in self._options.items()}
        options = [spelt("options", [], shown).replace("=Ellipsis", "=...")] if shown else []
        return "\n  .".join([f"tamis.{self._source.label}", *steps, *options])

    def _then(self, step: object) -> Pipeline:
        return replace(self, steps=(*self.steps, step))

    def _check(self, steps: tuple[object, ...] = (), source: Source | None = None) -> None:
        """Raises what can be found now. Loading the user's operators, which may replace ours, waits for the run."""
        options = dict(self._options)
        steps = () if options.pop("custom_operator_paths", None) else steps
        outline(Job(source.kind, source.data, steps, options) if source else Job("none", None, steps, options))

    def _start(self, options: Mapping[str, object], **ending: Any) -> Running:
        require_options(options)
        self._source.use()
        return Running.of(Job(self._source.kind, self._source.data, self.steps, {**self._options, **options}, **ending))

    def _gather(self, options: Mapping[str, object], convert: Callable[[pyarrow.Table], T]) -> T:
        require("pyarrow")
        import pyarrow

        running = self._start(options, gives="table")
        return running.finish(lambda _: convert(pyarrow.table(running.run.table())))


def read(source: _Path | Sequence[_Path] | Operator, /, **options: Unpack[_ReadOptions]) -> Pipeline:
    """Starts a pipeline with a table or a video, a folder or a glob of either, a list of these, or a loader.

    A path may be on `s3://` or `oss://`, or be `paimon://DATABASE.TABLE`.

    A video gives the record `{"videos": [path], "text": ""}`. Text tables take `encoding`, `sep` and `skip_rows`, and
    workbooks `sheets`. Any option of `Pipeline.options` may be given too.
    """
    require_options(options, reads_files=not isinstance(source, Operator))
    paths: Sequence[Any] = source if isinstance(source, list | tuple) else [source]
    if isinstance(source, Operator):
        found = Source("loader", source, f"read({source!r})")
    elif paths and all(isinstance(path, str | os.PathLike) for path in paths):
        label = repr(os.fspath(paths[0])) if len(paths) == 1 else f"<{len(paths)} paths>"
        found = Source("files", list(map(os.path.expanduser, paths)), f"read({label})")
    else:
        raise UsageError("`read` takes a path, a list of paths or a loader; data in memory goes to `from_items`")
    pipeline = Pipeline((), found, dict(options))
    pipeline._check(source=found if _is_quick_to_check(source) else None)
    return pipeline


def from_items(items: Iterable[Any], /) -> Pipeline:
    """Starts a pipeline with records, which are mostly dicts. A generator is run as the pipeline needs its items."""
    kind = type(items).__name__
    if isinstance(items, str | bytes | Mapping) or not isinstance(items, Iterable):
        raise UsageError(f"`from_items` takes a list or a generator of records, not one {kind}")
    if hasattr(items, "__arrow_c_stream__"):
        raise UsageError(f"`from_items` takes records; a {kind} goes to `from_pandas` or `from_arrow`")
    return Pipeline((), Source("items", items, f"from_items(<{kind}>)", is_stream=isinstance(items, Iterator)))


def from_arrow(data: object, /) -> Pipeline:
    """Starts a pipeline with whatever gives an Arrow stream: a table of PyArrow, Polars or DuckDB, or a reader."""
    kind = type(data).__name__
    if not hasattr(data, "__arrow_c_stream__"):
        raise UsageError(f"`from_arrow` takes an object with `__arrow_c_stream__`, which a {kind} lacks")
    if problem := repeated_column(data):
        raise UsageError(f"`from_arrow`: {problem}")
    is_stream = hasattr(data, "read_next_batch")
    return Pipeline((), Source("arrow", data, f"from_arrow(<{kind}>)", is_stream=is_stream))


def from_pandas(frame: pandas.DataFrame, /) -> Pipeline:
    """Starts a pipeline with the rows of a data frame. NaN is None, and an index that has a name is a column."""
    require("pandas", "pyarrow")
    import pandas
    import pyarrow

    if not isinstance(frame, pandas.DataFrame):
        raise UsageError(f"`from_pandas` takes a DataFrame, not a {type(frame).__name__}")
    if problem := repeated_column(frame):
        raise UsageError(f"`from_pandas`: {problem}")
    try:
        table = table_of(frame)
    except (pyarrow.ArrowException, ValueError, OverflowError) as cause:
        hint = "records may mix types: use `tamis.from_items(frame.to_dict('records'))`"
        raise UsageError(f"the frame is no Arrow table: {'; '.join(map(str, cause.args))}; {hint}") from None
    return Pipeline((), Source("arrow", table, "from_pandas(<DataFrame>)"))
