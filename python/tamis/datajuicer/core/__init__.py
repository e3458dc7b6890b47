"""Datasets."""

from tamis.datajuicer.core.data import NestedDataset

__all__ = ["NestedDataset"]
