"""Videos and frames as a Python operator sees them: references, for which the engine does the work when asked."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


class Reference:
    """What clips and frames have in common. One is good for the call that it was given to."""

    def __init__(self, label: str, number: int, ask: Callable[[str, int, object], Any]) -> None:
        self._label = label
        self._number = number
        self._ask = ask

    @cached_property
    def path(self) -> str:
        """The full path of a local file with just this in it. The file is written when it is first asked for."""
        path: str = self._ask("path", self._number, None)
        return path

    def __fspath__(self) -> str:
        return self.path

    def __str__(self) -> str:
        return self.path

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self._label}>"

    def __deepcopy__(self, memo: object) -> Reference:
        return self

    def _pictures(self, choice: object) -> list[NDArray[np.uint8]]:
        import numpy as np

        pictures = self._ask("frames", self._number, choice)
        return [np.frombuffer(rgb, np.uint8).reshape(height, width, 3).copy() for width, height, rgb in pictures]


class Clip(Reference):
    """A video, or a span of one. It serves as a path too."""

    @cached_property
    def _facts(self) -> dict[str, Any]:
        facts: dict[str, Any] = self._ask("facts", self._number, None)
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
            wanted = [self._frame(number) for number in numbers]
            rising = sorted(set(wanted))
            pictures = dict(zip(rising, self._pictures(rising) if rising else (), strict=True))
            return [pictures[number] for number in wanted]
        if count is None:
            return self._pictures("all_keyframes" if key_frames else "all_frames")
        if count < 1:
            raise ValueError("`count` must be at least 1")
        return self._pictures(min(operator.index(count), 1 << 32))

    def _frame(self, number: int) -> int:
        if not -self.frame_count <= number < self.frame_count:
            raise IndexError(f"there is no frame {number} in a clip of {self.frame_count}")
        return operator.index(number) % self.frame_count


class VideoFile(Clip, str):
    """A clip that is a whole file, and so also the text of its path."""

    def __new__(cls, path: str, *_: object) -> VideoFile:
        return str.__new__(cls, path)

    @cached_property
    def path(self) -> str:
        return self._label

    def __repr__(self) -> str:
        return repr(self._label)

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        return str, (self._label,)


class Frame(Reference):
    """A frame that `video_extract_frames_mapper` chose. Its `path` is a JPEG file."""

    def array(self) -> NDArray[np.uint8]:
        """The RGB picture, of shape (height, width, 3)."""
        return self._pictures(None)[0]
