"""Lets extracted frames say which column holds their video.

A recipe's frames are references that know their clip. Here they are JPEGs, and the operator that reads them is seldom
told where the clip is, yet motion must be measured on it when there is only one frame. So a JPEG comment names it.
"""

import os
from pathlib import Path
from typing import Any

_COMMENT = b"\xff\xfe"
_LABEL = b"tamis video_key="
_HEAD_BYTES = 1024


def _after_header(jpeg: bytes) -> int:
    """Where the segment that names the format ends."""
    return 4 + int.from_bytes(jpeg[4:6], "big")


def marked(frames: Any, column: str) -> Any:
    """Frames, as bytes or files in nested lists, with the comment in each."""
    if isinstance(frames, list):
        return [marked(item, column) for item in frames]
    if isinstance(frames, str):
        Path(frames).write_bytes(marked(Path(frames).read_bytes(), column))
        return frames
    text, place = _LABEL + column.encode(), _after_header(frames)
    return frames[:place] + _COMMENT + (2 + len(text)).to_bytes(2, "big") + text + frames[place:]


def video_column(frames: Any) -> str | None:
    while isinstance(frames, list) and frames:
        frames = frames[0]
    if isinstance(frames, str) and os.path.isfile(frames):
        with open(frames, "rb") as file:
            frames = file.read(_HEAD_BYTES)
    if not isinstance(frames, bytes):
        return None
    segment = frames[_after_header(frames) :][:_HEAD_BYTES]
    text = segment[4 : 2 + int.from_bytes(segment[2:4], "big")]
    is_ours = segment.startswith(_COMMENT) and text.startswith(_LABEL)
    return text.removeprefix(_LABEL).decode(errors="replace") if is_ours else None
