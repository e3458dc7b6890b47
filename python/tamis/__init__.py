"""Tamis turns raw video and records into training data."""

from tamis._native import __version__

__all__ = ["__version__"]
