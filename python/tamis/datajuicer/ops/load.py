"""Makes operators from a recipe's `process` list."""

from collections.abc import Iterable, Mapping
from typing import Any

from tamis.datajuicer.ops.base_op import OP, OPERATORS


def load_ops(process_list: Iterable[Mapping[str, Mapping[str, Any] | None]]) -> list[OP]:
    return [OPERATORS.modules[name](**params or {}) for step in process_list for name, params in step.items()]
