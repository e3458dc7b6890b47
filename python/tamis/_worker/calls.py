"""What a worker does in Python: starts, makes its steps, and puts the results of batches in the engine's forms."""

import io
import os
import pickle
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping, MutableMapping
from typing import Any

from tamis import _bridge, _native
from tamis._worker.contract import Drop, Fault, Held, Step
from tamis._worker.reads import fields_read

_OWN_FOLDER = os.path.dirname(_bridge.__file__) + os.sep
_MOST_FRAMES = 20
_MOST_LETTERS = 10_000
_UNREAD: Any = object()


def main(outbox: str) -> None:
    # The channel comes as standard input, where neither users' code nor its children must find it.
    socket, nothing = os.dup(0), os.open(os.devnull, os.O_RDONLY)
    os.dup2(nothing, 0)
    # Whole lines do not mix with other workers', and are not lost in a crash.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)
    _native._serve(socket, outbox)


def _received(code: Any) -> Any:
    if not isinstance(code, bytes):
        return code
    paths, pickled = pickle.loads(code)
    sys.path += [path for path in paths if path not in sys.path]
    return pickle.loads(pickled)


def call(code: object) -> bytes | None:
    result = code and _received(code)()
    return result if isinstance(result, bytes) else None


def failure(error: BaseException) -> str | tuple[str, str | None]:
    """The text of an exception, with the frames that are not Tamis's. A fault gives its message and its hint."""
    if isinstance(error, Fault):
        return _encodable(error.message), error.hint
    summary = shown = traceback.TracebackException.from_exception(error)
    while True:
        frames = [frame for frame in shown.stack if not frame.filename.startswith(_OWN_FOLDER)]
        shown.stack[:] = frames[-_MOST_FRAMES:]
        if not (earlier := shown.__cause__ or shown.__context__):
            break
        shown = earlier
    lines = "".join(summary.format()).rstrip()[-_MOST_LETTERS:] if summary.stack else ""
    return _encodable(f"{_bridge.describe(error, error.__traceback__)[:_MOST_LETTERS]}\n{lines}".rstrip())


def _encodable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()


class Columns(dict[str, Any]):
    """A batch. The engine builds each column when it is first read."""

    def __init__(self, names: Iterable[str], ask: Callable[..., bytes]) -> None:
        super().__init__(dict.fromkeys(names, _UNREAD))
        self._ask = ask
        self.fetched: dict[str, Any] = {}

    def __getitem__(self, name: str) -> Any:
        if (column := super().__getitem__(name)) is _UNREAD:
            import pyarrow as pa

            column = pa.ipc.open_stream(self._ask("column", name, None)).read_next_batch().column(0)
            self[name] = self.fetched[name] = column
        return column

    def peek(self, name: str) -> Any:
        return super().__getitem__(name)

    # With its own `__iter__`, Python no longer copies the entries without asking.
    def __iter__(self) -> Iterator[str]:
        return super().__iter__()

    def __repr__(self) -> str:
        return repr(dict(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)

    def pop(self, name: str, *default: Any) -> Any:
        self.get(name)
        return super().pop(name, *default)

    get, items, values, popitem, setdefault, __eq__ = (
        getattr(MutableMapping, name) for name in ("get", "items", "values", "popitem", "setdefault", "__eq__")
    )


def _arrow(column: Any) -> Any:
    """`column` as one Arrow array, or `None` if it is not Arrow's or pandas'."""
    if type(column).__module__.partition(".")[0] not in ("pyarrow", "pandas") or not hasattr(column, "__len__"):
        return None
    import pyarrow as pa

    array = column if isinstance(column, pa.Array | pa.ChunkedArray) else pa.array(column)
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


def _are_equal(returned: Any, given: Any) -> bool:
    """If so, the rows keep their own values, which a column may hold only roughly."""
    is_widened = (given.type, returned.type) == ("string", "large_string")
    return bool(returned.equals(given.cast(returned.type) if is_widened else given))


def _ipc(array: Any) -> bytes:
    import pyarrow as pa

    batch, sink = pa.RecordBatch.from_arrays([array], [""]), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, batch.schema) as writer:
        writer.write_batch(batch)
    return bytes(sink.getvalue())


def _by_column(result: Any) -> Mapping[str, Any] | None:
    if isinstance(result, Mapping):
        return result
    if type(result).__module__.startswith("pandas") and hasattr(result, "columns"):
        return dict(result.items())
    if hasattr(result, "__arrow_c_stream__") and hasattr(result, "columns"):
        import pyarrow as pa

        table = pa.table(result)
        return dict(zip(table.column_names, table.columns, strict=True))
    return None


class Made:
    """A step in its worker."""

    def __init__(self, code: object) -> None:
        self.step: Step = _received(code)
        if self.step.takes == "arrow":
            _require_arrow()
        self.function = self.step.make()

    def facts(self) -> object:
        has = (callable(getattr(self.function, name, None)) for name in ("flush", "close"))
        may_be_narrowed = self.step.takes == "row" and self.step.gives in ("fields", "verdict")
        reads = fields_read(self.function) if may_be_narrowed else None
        return (self.step.takes, self.step.gives), (*has, os.getcwd(), reads)

    def close(self) -> None:
        self.function.close()

    def flush(self) -> Iterator[tuple[int | None, object, str | None]]:
        for item in self.function.flush() or ():
            place, result = (item.place, item.result) if isinstance(item, Held) else (None, item)
            if isinstance(result, Drop):
                yield place, dict(result.fields or {}), result.reason
            elif result is not None:
                yield place, result, None

    def batch(self, batch: Any, count: int) -> list[Any] | tuple[Any, ...] | dict[str, object]:
        """A list with a result for each row, a tuple of any number of records, or a dict of columns."""
        result, is_free = self.function(batch), self.step.gives == "batch"
        columns = _by_column(result) if self.step.gives not in ("verdict", "records") else None
        if columns is not None:
            return self._columns(columns, batch, count)
        results = self._items(() if result is None and is_free else result, "the result")
        if is_free and len(results) != count:
            return tuple(record for record in results if record is not None and not isinstance(record, Drop))
        self._check_length(len(results), count, "the result")
        return results

    def _columns(self, columns: Mapping[str, Any], batch: Any, count: int) -> dict[str, object] | tuple[()]:
        if not columns and self.step.gives == "batch":
            return ()
        fetched = batch.fetched if isinstance(batch, Columns) else {}
        sent: dict[str, object] = {}
        lengths: dict[str, int] = {}
        for name in columns:
            column = columns.peek(name) if columns is batch and isinstance(columns, Columns) else columns[name]
            if column is _UNREAD or column is fetched.get(name, _UNREAD):
                sent[name], lengths[name] = None, count
            elif (array := _arrow(column)) is not None:
                is_same = self.step.gives != "fields" and name in fetched and _are_equal(array, fetched[name])
                sent[name], lengths[name] = None if is_same else _ipc(array), len(array)
            else:
                items = self._items(column, f"column `{name}`")
                sent[name], lengths[name] = items, len(items)
        wanted = next(iter(lengths.values())) if self.step.gives == "batch" else count
        for name, length in lengths.items():
            self._check_length(length, wanted, f"column `{name}`")
        return sent

    def _items(self, results: Any, what: str) -> list[Any]:
        if (array := _arrow(results)) is not None:
            return list(array.to_pylist())
        results = results.tolist() if hasattr(results, "tolist") else results
        if not isinstance(results, Iterable) or isinstance(results, str | bytes | Mapping):
            raise Fault(
                f"{what} is of type `{type(results).__name__}`, with no item for each row", self.step.length_hint
            )
        return list(results)

    def _check_length(self, length: int, rows: int, what: str) -> None:
        if length != rows:
            message = f"{what} has {length} item{'s' * (length != 1)} for a batch of {rows} row{'s' * (rows != 1)}"
            raise Fault(message, self.step.length_hint or "give one for each row")


def _require_arrow() -> None:
    try:
        import pyarrow  # noqa: F401
    except ImportError as error:
        raise Fault(f"a step that takes Arrow batches needs PyArrow: {error}", "run `pip install pyarrow`") from error
