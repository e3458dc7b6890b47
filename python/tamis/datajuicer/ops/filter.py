"""A class for each native filter."""

from typing import Any

from tamis.datajuicer import _native_classes

__all__ = _native_classes.publish(globals(), "filter")


def __getattr__(name: str) -> Any:
    raise _native_classes.missing(__name__, name)
