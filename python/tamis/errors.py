"""The exceptions of the API."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tamis._api.running import Summary


class Error(Exception):
    """Whatever Tamis raises."""


class UsageError(Error, ValueError):
    """A mistake in the pipeline, the file or the options."""


class RunError(Error):
    """The run broke, and nothing was published."""

    # Of the work that was done, if the run began.
    summary: Summary | None = None


class RowsFailed(Error):
    """The run finished, but more rows failed than `allow_failed` covers."""

    summary: Summary
    # The first few, as `rejects.jsonl` has them.
    failures: list[dict[str, Any]]
    # The file that lists them all.
    rejects_path: str
    # What the call would have returned: the other rows, or the summary.
    result: Any = None
