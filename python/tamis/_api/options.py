"""Which of a recipe's keys are a pipeline's options."""

from collections.abc import Mapping

from tamis._api.registry import Option, recipe_keys, require_known
from tamis.errors import UsageError

# Given to `write`, one of these would be taken to be about the output.
READING = ("encoding", "sep", "skip_rows", "sheets")
_SAID_OTHERWISE = ("dataset_path", "dataset", "export_path", "process")


def keys() -> dict[str, Option]:
    return {name: key for name, key in recipe_keys().items() if name not in _SAID_OTHERWISE}


def require_options(options: Mapping[str, object], *, reads_files: bool = False) -> None:
    require_known(options, [name for name, key in keys().items() if key.meaning or name in options], "a pipeline")
    for name in options:
        if name in READING and not reads_files:
            raise UsageError(
                f"`{name}` is an option of `tamis.read(path)`; a loader or a writer in `tamis.ops` takes its own"
            )
