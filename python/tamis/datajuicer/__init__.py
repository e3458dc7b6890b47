"""Data-Juicer's Python forms on Tamis: in imports, `data_juicer` becomes `tamis.datajuicer`."""

from typing import Any

from tamis.datajuicer._native_classes import missing
from tamis.datajuicer.core.data import NestedDataset
from tamis.datajuicer.core.data.ray_dataset import filter_batch
from tamis.datajuicer.ops import OP, OPERATORS, Aggregator, Deduplicator, Filter, Grouper, Mapper, Selector, load_ops
from tamis.datajuicer.ops import filter as _filter
from tamis.datajuicer.ops import mapper as _mapper
from tamis.datajuicer.utils.constant import Fields, HashKeys, MetaKeys, StatsKeys
from tamis.datajuicer.utils.mm_utils import SpecialTokens
from tamis.datajuicer.utils.video_utils import create_video_reader

__all__ = [
    "OP",
    "OPERATORS",
    "Aggregator",
    "Deduplicator",
    "Fields",
    "Filter",
    "Grouper",
    "HashKeys",
    "Mapper",
    "MetaKeys",
    "NestedDataset",
    "Selector",
    "SpecialTokens",
    "StatsKeys",
    "create_video_reader",
    "filter_batch",
    "load_ops",
]
__all__ += _filter.__all__ + _mapper.__all__


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise missing(__name__, name)
    return getattr(_filter if name in _filter.__all__ else _mapper, name)
