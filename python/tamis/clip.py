"""Videos and frames as a Python operator sees them: references, for which the engine does the work when asked."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


class _Reference(os.PathLike[str]):
    def __init__(self, ask: Callable[..., Any], label: str) -> None:
        self._ask = ask
        self._label = label

    @cached_property
    def path(self) -> str:
        """The full path of a local file with just this in it. The file is written when it is first asked for."""
        path: str = self._ask("path")
        return path

    def __fspath__(self) -> str:
        return self.path

    def __str__(self) -> str:
        return self.path

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self._label}>"

    def __deepcopy__(self, memo: object) -> _Reference:
        return self

    def _pictures(self, *choice: object) -> list[NDArray[np.uint8]]:
        import numpy as np

        pictures = self._ask("frames", *choice)
        return [np.frombuffer(rgb, np.uint8).reshape(height, width, 3).copy() for width, height, rgb in pictures]


class Clip(_Reference):
    """A video, or a span of one. It is good for the call that it was given to."""

    @cached_property
    def _facts(self) -> dict[str, Any]:
        facts: dict[str, Any] = self._ask("facts")
        return facts

    @property
    def frame_count(self) -> int:
        return int(self._facts["frame_count"])

    @property
    def width(self) -> int:
        return int(self._facts["width"])

    @property
    def height(self) -> int:
        return int(self._facts["height"])

    @property
    def start_s(self) -> float:
        """Where it starts in its source video, in seconds."""
        return float(self._facts["start_s"])

    @property
    def end_s(self) -> float:
        return float(self._facts["end_s"])

    @property
    def duration(self) -> float:
        """Its length in seconds."""
        return self.end_s - self.start_s

    def frames(
        self, count: int | None = None, *, numbers: Iterable[int] | None = None, key_frames: bool = False
    ) -> list[NDArray[np.uint8]]:
        """RGB pictures of shape (height, width, 3). Frames that other steps decode too are decoded once.

        Give `count` for that many evenly spread, `numbers` for those frames, counted from the clip's first, or
        `key_frames`. With none of them it gives every frame.
        """
        if (count is not None) + (numbers is not None) + key_frames > 1:
            raise TypeError("give one of `count`, `numbers` and `key_frames`")
        if numbers is not None:
            return self._pictures([range(self.frame_count)[number] for number in numbers])
        if count is not None and count < 1:
            raise ValueError("`count` must be at least 1")
        return self._pictures("all_keyframes" if key_frames else count or "all_frames")


class Frame(_Reference):
    """A frame that `video_extract_frames_mapper` chose. Its `path` is a JPEG file."""

    def array(self) -> NDArray[np.uint8]:
        """The RGB picture, of shape (height, width, 3)."""
        return self._pictures()[0]
