"""Reads a video's frames with Tamis's decoder. Pictures are upright, and times count from the first frame."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TYPE_CHECKING, TypeAlias

from tamis import _native

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Picture: TypeAlias = "NDArray[np.uint8]"
Source: TypeAlias = str | os.PathLike[str] | bytes | IO[bytes]

_DECODED_AT_ONCE = 8


@dataclass
class VideoMetadata:
    height: int
    width: int
    fps: float
    num_frames: int
    duration: float


@dataclass
class Frames:
    frames: list[Picture]
    indices: list[int]
    pts_time: list[float]


@dataclass
class Clip:
    source_video: Source
    span: tuple[float, float | None]
    path: str | None = None
    encoded_data: bytes | None = None
    frames: list[Picture] | None = None


class VideoReader:
    """Each span runs from `start_time` up to, and not including, `end_time`."""

    def __init__(self, video_source: Source) -> None:
        self.video_source = video_source
        source = video_source.read() if hasattr(video_source, "read") else video_source
        self._video = video = _native.VideoFile(source)
        width, height, fps, count = video.facts()
        self.metadata = VideoMetadata(height, width, fps, count, video.seconds(count))

    def get_metadata(self) -> VideoMetadata:
        return self.metadata

    def _span(self, start_time: float, end_time: float | None) -> range:
        if start_time < 0 or (end_time is not None and end_time <= start_time):
            raise ValueError("`start_time` must be at least 0, and before `end_time`")
        end = self.metadata.num_frames if end_time is None else self._video.first_at(end_time)
        return range(self._video.first_at(start_time), end)

    def _pictures(self, numbers: Sequence[int]) -> Iterator[Picture]:
        import numpy as np

        for start in range(0, len(numbers), _DECODED_AT_ONCE):
            for width, height, rgb in self._video.pictures(list(numbers[start : start + _DECODED_AT_ONCE])):
                yield np.frombuffer(rgb, np.uint8).reshape(height, width, 3).copy()

    def extract_frames(self, start_time: float = 0, end_time: float | None = None) -> Iterator[Picture]:
        return self._pictures(self._span(start_time, end_time))

    def extract_keyframes(
        self, start_time: float = 0, end_time: float | None = None, return_meta_only: bool = False
    ) -> Frames:
        span = self._span(start_time, end_time)
        numbers = [number for number in self._video.key_frames() if number in span]
        frames = [] if return_meta_only else list(self._pictures(numbers))
        return Frames(frames, numbers, [self._video.seconds(number) for number in numbers])

    def extract_frames_uniformly(self, frame_num: int) -> list[Picture]:
        return list(self._pictures(self._video.uniform(frame_num)))

    def extract_clip(
        self,
        start_time: float = 0,
        end_time: float | None = None,
        output_path: str | None = None,
        to_numpy: bool = True,
    ) -> Clip:
        """The span as a file at `output_path`, or else as pictures, or without `to_numpy` as a video's bytes."""
        span, clip = self._span(start_time, end_time), Clip(self.video_source, (start_time, end_time), output_path)
        if output_path:
            self._video.cut(span.start, span.stop, output_path)
        elif to_numpy:
            clip.frames = list(self._pictures(span))
        else:
            with tempfile.TemporaryDirectory() as folder:
                self._video.cut(span.start, span.stop, path := Path(folder, "clip"))
                clip.encoded_data = path.read_bytes()
        return clip

    def close(self) -> None:
        vars(self).pop("_video", None)

    def __enter__(self) -> VideoReader:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def create_video_reader(video_source: Source, backend: str = "auto") -> VideoReader:
    """Opens a path, a video's bytes or an open file. Every `backend` gives the same reader."""
    return VideoReader(video_source)
