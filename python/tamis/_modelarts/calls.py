"""Builds a stage in a worker, and turns what it returns into what the engine takes."""

import copy
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from itertools import takewhile
from typing import Any

from tamis._modelarts import casts, imports, stages
from tamis._modelarts.datatypes import FLOATS, INTEGERS, DataType
from tamis._modelarts.stages import HOOK, Stage
from tamis._modelarts.videos import FILE, Row, Videos, returned
from tamis._worker.contract import Fault
from tamis._worker.reads import passing_to

Call = Callable[[Any], Any]


def make(stage: Stage, op_args: Row, keywords: Row, video_key: str, videos: Videos | None) -> Call:
    kind = getattr(stages.module(), stage.name)
    with stages.setting_up(f"`{stage.name}` cannot be built"):
        method = kind(copy.deepcopy(op_args), **copy.deepcopy(keywords)).process

    def process(sample: Row) -> Any:
        try:
            return method(sample)
        except ImportError as error:
            if fault := imports.advice(error):
                raise fault from None
            raise

    match stage.base:
        case "Filter":
            return (lambda row: process(videos.shown(row))) if videos else passing_to(method, process)
        case "Mapper":
            call = _mapper(stage, process)
            return (lambda row: videos.changed(row, call(videos.shown(row)))) if videos else passing_to(method, call)
        case "Generator":
            return _generator(process, video_key, videos)
        case base:
            call = _batch_mapper(stage, process) if base == "BatchMapper" else _batch_filter(stage, process)
            return _with_types(stage, _with_files(call, videos) if videos else call)


def _fields(result: Any, expected: str) -> Row:
    result = result.to_dict() if hasattr(result, "to_dict") else result
    if not isinstance(result, Mapping):
        raise TypeError(f"`process` must return {expected}, not {'None' if result is None else type(result).__name__}")
    return dict(result)


def _undeclared(stage: Stage, names: Iterable[str], given: Row) -> Fault:
    others = [name for name in names if name not in (stage.columns or {})]
    hint = "declare it there, or mend its spelling"
    if all(name in given for name in others):
        hint = "return only the new or changed columns, not the whole sample; declare those that it changes"
    declared = ", ".join(f"`{name}`" for name in stage.columns or {}) or "none"
    listed = ", ".join(f"`{name}`" for name in others[:10])
    return Fault(f"`{stage.name}` returns the undeclared column {listed}; `{HOOK}` declares {declared}", hint)


def _mapper(stage: Stage, process: Call) -> Call:
    expected = "a dict of the new or changed columns"
    if (declared := stage.columns) is None:
        return lambda row: _fields(process(row), expected)
    columns = [(name, casts.caster(kind)) for name, kind in declared.items()]
    names = frozenset(declared)

    def call(row: Row) -> Row:
        result = process(row)
        if type(result) is not dict:
            result = _fields(result, expected)
        if not names.issuperset(result):
            raise _undeclared(stage, result, row)
        fields = {}
        try:
            for name, cast in columns:
                fields[name] = cast(result.get(name))
        except casts.REFUSALS as error:
            raise casts.refusal(name, declared[name], result[name], error) from None
        return fields

    return call


def _generator(process: Call, video_key: str, videos: Videos | None) -> Call:
    expected = "a list of dicts, each a whole row"

    def child(parent: Row, made: Any) -> Row:
        row = _fields(made, expected)
        if (held := row.get(video_key)) and held != parent.get(video_key):
            row[video_key] = list(map(returned, held)) if isinstance(held, list) else returned(held)
        return videos.child(parent, row) if videos else row

    def call(row: Row) -> list[Row] | None:
        made = process(videos.shown(row) if videos else dict(row))
        if made is None:
            return None
        if isinstance(made, Mapping | str) or not isinstance(made, Iterable):
            raise TypeError(f"`process` must return {expected}, not {type(made).__name__}")
        return [child(row, it) for it in made]

    return call


def _array(stage: Stage, result: Any) -> Any:
    """An Arrow array, or a list."""
    import pyarrow as pa

    if isinstance(result, pa.Array):
        return result
    if isinstance(result, pa.ChunkedArray):
        return result.combine_chunks()
    if getattr(result, "ndim", None) == 1 and getattr(result.dtype, "kind", "O") in "biuf":
        return pa.array(result)
    if not isinstance(values := casts.plain(result), list | tuple):
        kind = "None" if result is None else type(result).__name__
        raise Fault(f"`{stage.name}` returns {kind} for a batch", "return a `pa.Array` with a value for each row")
    return list(values)


def _batch_filter(stage: Stage, process: Call) -> Call:
    import pyarrow as pa

    def call(batch: Row) -> Any:
        mask = _array(stage, process(batch))
        if isinstance(mask, pa.BooleanArray):
            return mask
        return pa.array([bool(casts.plain(it)) for it in casts.plain(mask)], pa.bool_())

    return call


def _by_name(stage: Stage, result: Any) -> Row:
    """The columns in what a `BatchMapper` returned."""
    import pyarrow as pa

    if isinstance(result, pa.Table | pa.RecordBatch):
        return dict(zip(result.column_names, result.columns, strict=True))
    if isinstance(result, Mapping) or hasattr(result, "columns"):
        return dict(result.items())
    values, declared = _array(stage, result), stage.columns or {}
    if isinstance(values, pa.StructArray):
        columns = dict(zip((field.name for field in values.type), values.flatten(), strict=True))
    elif isinstance(values, list) and any(values := list(map(casts.plain, values))) and _are_objects(values):
        names = dict.fromkeys(name for it in values for name in it or ())
        columns = {name: [(it or {}).get(name) for it in values] for name in names}
    else:
        columns = None
    if len(declared) == 1:
        ((name, kind),) = declared.items()
        if columns is None or kind.name in ("struct", "map", "python"):
            return {name: values}
    if columns is not None:
        return columns
    if declared and not any(it is not None for it in casts.plain(values)):
        return dict.fromkeys(declared, values)
    hint = "return a `pa.StructArray` with a field for each column" if declared else f"declare it with `{HOOK}`"
    raise Fault(f"`{stage.name}` returns one array, and it is not known which column that is", hint)


def _are_objects(values: list[Any]) -> bool:
    return all(it is None or isinstance(it, Mapping) for it in values)


def _batch_mapper(stage: Stage, process: Call) -> Call:
    declared = stage.columns
    columns = {name: _column_caster(name, kind) for name, kind in (declared or {}).items()}

    def call(batch: Row) -> Row:
        result = {name: _array(stage, values) for name, values in _by_name(stage, process(batch)).items()}
        if declared is None:
            return result
        if not result.keys() <= declared.keys():
            raise _undeclared(stage, result, batch)
        if len(result) < len(columns):
            # A column of the batch is fetched only when it is read.
            result = dict.fromkeys(columns, [None] * next((len(batch[name]) for name in batch), 0)) | result
        return {name: cast(result[name]) for name, cast in columns.items()}

    return call


def _column_caster(name: str, kind: DataType) -> Call:
    import pyarrow as pa

    cast = casts.caster(kind)

    def cast_one(value: Any) -> Any:
        try:
            return cast(value)
        except casts.REFUSALS as error:
            raise casts.refusal(name, kind, value, error) from None

    def cast_all(values: Any) -> Any:
        if isinstance(values, pa.Array):
            given = DataType.from_arrow_type(values.type)
            if given == kind and kind.name != "map":
                return values
            if (given.name in INTEGERS and kind.name in INTEGERS) or (
                given.name in INTEGERS + FLOATS and kind.name == "float64"
            ):
                try:
                    return values.cast(kind.to_arrow_dtype())
                except pa.ArrowInvalid:
                    pass  # The slow way says which value it is.
        return list(map(cast_one, casts.plain(values)))

    return cast_all


def _with_types(stage: Stage, call: Call) -> Call:
    """Gives the columns that earlier stages declare those types, which their values alone may not show."""
    import pyarrow as pa

    earlier = takewhile(lambda it: it.name != stage.name, stages.contents().stages)
    types = {}
    for name, kind in {name: kind for it in earlier for name, kind in (it.columns or {}).items()}.items():
        with suppress(TypeError):
            types[name] = kind.to_arrow_dtype()

    def with_types(batch: Row) -> Any:
        for name in types.keys() & batch.keys():
            with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
                batch[name] = batch[name].cast(types[name])
        return call(batch)

    return with_types


def _with_files(call: Call, videos: Videos) -> Call:
    import pyarrow as pa

    def with_files(batch: Row) -> Any:
        held = {name: batch[name] for name in (videos.key, FILE) if name in batch}
        rows = pa.table(held).to_pylist()
        if not rows:
            return call(batch)
        batch[FILE] = pa.array(map(videos.file, rows), pa.string())
        result = call(batch)
        if isinstance(result, dict) and videos.key not in result and len(result.get(FILE, ())) == len(rows):
            paths = casts.plain(result[FILE])
            rows = [row | videos.changed(row, {FILE: path}) for row, path in zip(rows, paths, strict=True)]
            result |= {name: [row[name] for row in rows] for name in rows[0]}
        return result

    return with_files
