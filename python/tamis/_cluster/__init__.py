"""Has Ray Data or Daft carry the engine's tokens to its workers. The crate `tamis-cluster` says what these are."""

import os
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

from tamis._worker.contract import Fault


def connect(
    is_daft: bool, address: str | None, text: str, pipeline: Callable[[], Any] | None, code: list[str]
) -> tuple[object, str | None, str | None]:
    """An `Engine`, or else a mistake and a hint. `text` is that of a recipe or a flow."""
    from tamis._cluster.kit import Kit

    # Read when the packages are imported.
    os.environ.update(RAY_USAGE_STATS_ENABLED="0", DO_NOT_TRACK="1")
    try:
        for package in {"daft" if is_daft else "ray", *["ray"] * bool(address)}:
            if find_spec(package) is None:
                hint = f"install Tamis with its `{package}` extra: `pip install 'tamis[{package}]'`"
                raise Fault(f"the package `{package}` is not installed", hint)
        kit = Kit.of(text, pipeline and pipeline(), code)
        if is_daft:
            from tamis._cluster.on_daft import OnDaft

            return OnDaft(kit, address), None, None
        from tamis._cluster.on_ray import OnRay

        return OnRay(kit, address), None, None
    except Fault as fault:
        return None, fault.message, fault.hint
