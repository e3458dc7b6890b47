"""What becomes of Python values that are not plain data."""

import dataclasses
import os
import pickle
import sys
from collections import deque
from collections.abc import Mapping, MappingView
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from typing import Any
from uuid import UUID

_given_types: set[type] = set()


def is_labelled(value: Any) -> bool:
    """Whether it is a series of pandas whose labels are names, as those of a frame's row are."""
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, pandas.Series) and _are_names(value.index)


def _are_names(labels: Any) -> bool:
    return bool(len(labels) and labels.inferred_type == "string" and labels.is_unique)


def plain(value: Any) -> Any:
    """The list, dict or scalar that holds the same data, or else `value` itself."""
    library = type(value).__module__.partition(".")[0]
    if library == "pandas" and any(value is missing for missing in (sys.modules[library].NA, sys.modules[library].NaT)):
        return None
    if library == "pandas" and isinstance(value, sys.modules[library].Series):
        # Pandas has several marks for a missing value, and NaN is one.
        cells = [None if is_missing else cell for cell, is_missing in zip(value.tolist(), value.isna(), strict=True)]
        return dict(zip(value.index, cells, strict=True)) if is_labelled(value) else cells
    if library == "numpy" and getattr(getattr(value, "dtype", None), "kind", None) in ("M", "m"):
        # Nanoseconds would become bare integers.
        return value.astype(f"{value.dtype.kind}8[us]" if "ns" in str(value.dtype) else value.dtype).tolist()
    if library in ("numpy", "pandas", "pyarrow", "torch", "array") and not isinstance(value, type):
        for method in ("to_pylist", "as_py", "tolist"):
            if hasattr(type(value), method):
                return getattr(value, method)()
    if isinstance(value, bytearray | memoryview):
        return bytes(value)
    if isinstance(value, frozenset):
        return set(value)
    if isinstance(value, range | deque | MappingView):
        return list(value)  # type: ignore[arg-type]
    if isinstance(value, Mapping) and not isinstance(value, dict):
        return dict(value)
    if isinstance(value, Enum):
        return value.value
    if library == "pathlib":
        return os.fspath(value)
    return value


def _written(value: object) -> object:
    """As a cell of Parquet reads."""
    if isinstance(value, Decimal) and value.is_finite():
        _, digits, exponent = value.as_tuple()
        if exponent == 0:
            return int(value)
        if len(digits) <= sys.float_info.dig and abs(value.adjusted()) < sys.float_info.max_10_exp:
            return float(value)
    return value.isoformat() if isinstance(value, date | time) else str(value)


def pickled(value: object) -> tuple[bytes, str, object]:
    """An object for another process, with the name of its type and what is written for it."""
    import cloudpickle

    return cloudpickle.dumps(value), type(value).__name__, _written(value)


def loaded(data: bytes) -> object:
    value = pickle.loads(data)
    _given_types.add(type(value))
    return value


def returned(value: object) -> tuple[bytes, str, object]:
    """An object of a worker, for the engine. Only those go whose text is their whole meaning, or whose like came."""
    if not isinstance(value, date | time | timedelta | Decimal | UUID) and type(value) not in _given_types:
        advice = "`dataclasses.asdict` of it" if dataclasses.is_dataclass(value) else "text, numbers, lists or dicts"
        raise TypeError(f"a record cannot hold a value of type `{type(value).__name__}`; return {advice}")
    return pickled(value)
