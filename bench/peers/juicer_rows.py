"""Data-Juicer's operators for texts and images, called on batches, which spares it its dataset layer."""

import json
from collections.abc import Callable
from itertools import compress
from typing import Any

from data_juicer.ops import OPERATORS, Filter
from data_juicer.utils.constant import Fields


def ready(steps: list[dict[str, Any]]) -> Callable[[list[str]], list[Any]]:
    """The function takes JSON lines, or the names of images."""
    operators = [OPERATORS.modules[name](**options) for step in steps for name, options in step.items()]

    def work(items: list[str]) -> list[Any]:
        rows = [json.loads(item) if item.startswith("{") else {"text": "", "images": [item]} for item in items]
        batch: dict[str, list[Any]] = {key: [row[key] for row in rows] for key in rows[0]}
        batch[Fields.stats] = [{} for _ in rows]
        for operator in operators:
            if not batch["text"]:
                break
            if isinstance(operator, Filter):
                keep = list(operator.process_batched(operator.compute_stats_batched(batch)))
                batch = {key: list(compress(values, keep)) for key, values in batch.items()}
            else:
                batch = operator.process_batched(batch)
        return [{"text": text} for text in batch["text"]]

    return work
