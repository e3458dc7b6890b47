"""Datasets."""

from tamis.datajuicer.core.data.dj_dataset import NestedDataset

__all__ = ["NestedDataset"]
