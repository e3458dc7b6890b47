"""What a Ray pipeline needs beside the operators."""

from collections.abc import Callable, Iterable
from typing import Any

from tamis.datajuicer import _batches


def filter_batch(batch: Any, filter_func: Callable[[Any], Iterable[object]]) -> Any:
    """The rows of an Arrow table, or of a dict of lists, that `filter_func` keeps; usually a filter's `process`."""
    columns = _batches.plain(batch)
    mask = [bool(keeps) for keeps in filter_func(columns)]
    if columns is batch:
        return {key: [it for it, keeps in zip(column, mask, strict=True) if keeps] for key, column in batch.items()}
    return batch.filter(mask) if mask or len(batch) else batch
