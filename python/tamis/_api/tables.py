"""Between Arrow's tables and pandas' frames."""

from collections import Counter
from importlib.util import find_spec
from typing import Any


def require(*packages: str) -> None:
    """Tamis does not install them, since most runs need neither."""
    if missing := [name for name in packages if find_spec(name) is None]:
        raise ModuleNotFoundError(f"a package is missing; run `pip install {' '.join(missing)}`", name=missing[0])


def is_table(value: object) -> bool:
    """Whether it has rows and columns, as opposed to one column."""
    return hasattr(value, "__arrow_c_stream__") and hasattr(type(value), "columns")


def repeated_column(data: Any) -> str | None:
    """Says which name two columns share, without reading the data. A record could hold only one of them."""
    names = getattr(getattr(data, "schema", None), "names", None)
    if not isinstance(names, list):
        names = data.columns if is_table(data) else ()
    repeated = (name for name, count in Counter(map(str, names)).items() if count > 1)
    return next((f"more than one column is named `{name}`; rename or drop one" for name in repeated), None)


def table_of(data: Any) -> Any:
    """A table or a frame as an Arrow table. Levels of a frame's index become columns if they have names."""
    import pyarrow as pa

    if problem := repeated_column(data):
        raise ValueError(problem)
    if not hasattr(data, "reset_index"):
        return pa.table(data)
    named = [name for name in data.index.names if name is not None and name not in data.columns]
    return pa.Table.from_pandas(data.reset_index(named) if named else data, preserve_index=False)


def frame_of(table: Any) -> Any:
    """Left to itself, PyArrow makes floats of integers that have a null among them, which changes the large ones."""
    import pandas as pd
    import pyarrow as pa

    frame = table.to_pandas(integer_object_nulls=True)
    for name, column in zip(table.column_names, table.columns, strict=True):
        if column.null_count and pa.types.is_integer(column.type):
            nullable = pd.api.types.pandas_dtype(str(column.type).replace("u", "U").replace("int", "Int"))
            frame[name] = column.to_pandas(types_mapper={column.type: nullable}.get)
    return frame
