"""Operators: the bases for your own, and the native ones."""

from tamis.datajuicer.ops.base_op import (
    NON_STATS_FILTERS,
    OP,
    OPERATORS,
    TAGGING_OPS,
    UNFORKABLE,
    Aggregator,
    Deduplicator,
    Filter,
    Grouper,
    Mapper,
    Selector,
)
from tamis.datajuicer.ops.load import load_ops

__all__ = [
    "NON_STATS_FILTERS",
    "OP",
    "OPERATORS",
    "TAGGING_OPS",
    "UNFORKABLE",
    "Aggregator",
    "Deduplicator",
    "Filter",
    "Grouper",
    "Mapper",
    "Selector",
    "load_ops",
]
