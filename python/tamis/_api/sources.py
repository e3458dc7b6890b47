"""Where a pipeline's rows come from."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

from tamis.errors import UsageError


@dataclass
class Source:
    kind: Literal["none", "files", "loader", "items", "arrow"]
    data: Any
    # How it was written.
    label: str
    # It gives its rows only once, as a generator does.
    is_stream: bool = False
    _is_used: bool = False

    def use(self) -> None:
        if self.kind == "none":
            raise UsageError("the pipeline has no input; start with `tamis.read`, and apply this one to that")
        if self._is_used:
            raise UsageError(
                f"an earlier run has read from {self.label}, which gives its rows only once; "
                "make it anew, or give a list or a table"
            )
        self._is_used = self.is_stream
