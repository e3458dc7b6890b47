"""Finds OpenVINO."""

import os
from importlib.machinery import PathFinder


def libs() -> str | None:
    """The wheel's libraries, found without importing the package, which would send telemetry."""
    spec = PathFinder.find_spec("openvino")
    return os.path.join(os.path.dirname(spec.origin), "libs") if spec and spec.origin else None
