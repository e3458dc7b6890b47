"""Rows as Data-Juicer's operators see them, alone and in batches."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from tamis.datajuicer.utils.constant import Fields
from tamis.errors import RunError

Row = dict[str, Any]
Batch = dict[str, Any]


def look_up(value: Any, key: str) -> Any:
    """The field that a key such as `meta.source` leads to, or `None`. In a list it is sought in each item."""
    if isinstance(value, list):
        return [look_up(item, key) for item in value]
    if not isinstance(value, dict):
        return None
    first, dot, rest = key.partition(".")
    return look_up(value.get(first), rest) if dot and key not in value else value.get(key)


class Sample(dict[str, Any]):
    """A row in a dataset: a key may have dots, and a field that it lacks is `None`."""

    # Its place among the rows that a run gave to an operator, if it is one of them.
    origin: int | None = None

    def __missing__(self, key: str) -> Any:
        return look_up(self, key)


class Samples(dict[str, Any]):
    """A batch of such rows."""

    def __missing__(self, key: str) -> Any:
        return look_up(rows_of(self), key)


def plain(data: Any) -> Any:
    """An Arrow table as a dict of lists, and anything else as it is."""
    return data.to_pydict() if hasattr(data, "to_pydict") else data


def is_column(value: object) -> bool:
    return isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0


def is_batch(data: Mapping[str, Any]) -> bool:
    columns = [data[key] for key in data]
    return all(map(is_column, columns)) and len(set(map(len, columns))) == 1


def rows_of(batch: Mapping[str, Sequence[Any]]) -> list[Row]:
    columns = {key: batch[key] for key in batch}
    if columns and not is_batch(columns):
        shape = (f"`{key}` has {len(it) if is_column(it) else 'no list of'} values" for key, it in columns.items())
        raise ValueError(f"a batch needs lists of one length, but {', '.join(shape)}")
    return [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]


def batch_of(rows: Iterable[Mapping[str, Any]], keys: Iterable[str] = ()) -> Batch:
    """Has the columns `keys`, and every field of any row."""
    rows = list(rows)
    names = dict.fromkeys(keys) | {key: None for row in rows for key in row}
    return {key: [row.get(key) for row in rows] for key in names}


def merged(batch: Mapping[str, Any], result: Mapping[str, Any], count: int) -> list[Row]:
    """The rows that a mapper made of `count` rows. If they are as many, it need not return every column.

    A mistake here stops everything, since trying the rows one by one would hide it.
    """
    try:
        rows = rows_of(result)
    except ValueError as error:
        raise RunError(str(error)) from None
    if len(rows) == count:
        return rows_of({**batch, **result})
    unused = [key for key in (Fields.stats, Fields.meta) if key in batch and not any(batch[key])]
    if result and (missing := [f"`{key}`" for key in batch if key not in result and key not in unused]):
        raise RunError(
            f"the operator changed the number of rows from {count} to {len(rows)} and left out {', '.join(missing)}; "
            "return every column, or delete those that should go from the batch that it is given"
        )
    return rows
