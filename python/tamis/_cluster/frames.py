"""A user's own dataset of Ray or data frame of Daft, as a pipeline's input and result."""

import sys
from collections.abc import Callable
from typing import Any

import pyarrow as pa

from tamis.errors import UsageError


def _of_ray(data: Any) -> Any:
    data = data.materialize()

    def blocks() -> Any:
        return data.iter_batches(batch_size=None, batch_format="pyarrow")

    # Each block has the types of its own rows.
    schema = pa.unify_schemas([pa.schema([]), *(block.schema for block in blocks())], promote_options="permissive")
    fitted = (pa.concat_tables([schema.empty_table(), block], promote_options="permissive") for block in blocks())
    return pa.RecordBatchReader.from_batches(schema, (batch for table in fitted for batch in table.to_batches()))


def ends(data: Any) -> tuple[str, Any, Callable[[pa.Table], Any]]:
    """The name of its engine, its rows, and what makes another of its kind."""
    if (ray := sys.modules.get("ray.data")) and isinstance(data, ray.Dataset):
        return "ray", _of_ray(data), ray.from_arrow
    if (daft := sys.modules.get("daft")) and isinstance(data, daft.DataFrame):
        schema = data.schema().to_pyarrow_schema()
        batches = (batch.cast(schema) for batch in data.to_arrow_iter())
        return "daft", pa.RecordBatchReader.from_batches(schema, batches), daft.from_arrow
    kind = type(data).__name__
    raise UsageError(
        f"a pipeline is called with a Ray dataset or a Daft frame; a {kind} goes to `from_arrow` or the like"
    )
