"""Tamis turns raw video and records into training data."""

from tamis._native import __version__

# Every command and worker imports this package, so the rest is imported when it is asked for.
TYPE_CHECKING = False
_HOMES = {
    "tamis._api.pipeline": ["Pipeline", "from_arrow", "from_items", "from_pandas", "read"],
    "tamis._api.registry": ["Operator"],
    "tamis._api.running": ["Summary", "run"],
    "tamis.clip": ["Clip", "Frame"],
    "tamis.errors": ["Error", "RowsFailed", "RunError", "UsageError"],
}

__all__ = [
    "Clip",
    "Error",
    "Frame",
    "Operator",
    "Pipeline",
    "RowsFailed",
    "RunError",
    "Summary",
    "UsageError",
    "__version__",
    "from_arrow",
    "from_items",
    "from_pandas",
    "ops",
    "read",
    "run",
]

if TYPE_CHECKING:
    from tamis import ops
    from tamis._api.pipeline import Pipeline, from_arrow, from_items, from_pandas, read
    from tamis._api.registry import Operator
    from tamis._api.running import Summary, run
    from tamis.clip import Clip, Frame
    from tamis.errors import Error, RowsFailed, RunError, UsageError
else:

    def __getattr__(name):
        from importlib import import_module

        if name in ("ops", "datajuicer"):
            return import_module(f"tamis.{name}")
        for home, names in _HOMES.items():
            if name in names:
                return getattr(import_module(home), name)
        raise AttributeError(f"module 'tamis' has no attribute '{name}'")

    def __dir__():
        return __all__
