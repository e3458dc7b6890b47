"""Finds the user's videos and makes the other inputs from them, with the `ffmpeg` command."""

import os
from collections.abc import Sequence
from pathlib import Path

from measure import measure

SUFFIXES = {".avi", ".flv", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".ts", ".webm", ".wmv"}
X264 = ["-an", "-c:v", "libx264", "-preset", "veryfast", "-crf", "22", "-pix_fmt", "yuv420p"]


def find_videos(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("[!.]*") if path.suffix.lower() in SUFFIXES and path.is_file())


def ffmpeg(*arguments: str | Path | int) -> None:
    measure(["ffmpeg", "-v", "error", "-y", *arguments])


def make_alike(videos: Sequence[Path], width: int, height: int, folder: Path) -> list[Path]:
    """Silent copies with one size, rate and codec, so that they can be joined."""
    parts = [folder / f"{index:05}.mp4" for index in range(len(videos))]
    for video, part in zip(videos, parts, strict=True):
        ffmpeg("-i", video, "-vf", f"fps=25,scale={width}:{height},setsar=1", *X264, part)
    return parts


def join(parts: Sequence[Path], folder: Path) -> Path:
    """Put one video in `folder` that plays the results of `make_alike` in turn."""
    playlist = parts[0].with_name("playlist.txt")
    playlist.write_text("".join(f"file {part.name}\n" for part in parts))
    ffmpeg("-f", "concat", "-i", playlist, "-c", "copy", folder / "joined.mp4")
    playlist.unlink()
    return folder


def repeat(videos: Sequence[Path], times: int, folder: Path) -> Path:
    for copy in range(times):
        for video in videos:
            os.link(video, folder / f"{copy}-{video.name}")
    return folder


def write_grey_frames(video: Path, width: int, height: int, count: int, file: Path) -> None:
    """Raw frames, half a second apart as the motion filter takes them. A short video is looped."""
    steps = f"fps=2,scale={width}:{height},format=gray"
    ffmpeg("-stream_loop", -1, "-i", video, "-vf", steps, "-frames:v", count, "-f", "rawvideo", file)


def write_three_stills(video: Path, first_second: int, file: Path) -> None:
    """Three frames held for a second each, so that any reading of "three uniform frames" finds the same pictures."""
    steps = f"fps=1,trim=start_frame={first_second},setpts=PTS-STARTPTS,scale=640:-2,fps=25"
    ffmpeg("-stream_loop", -1, "-i", video, "-vf", steps, "-frames:v", 75, *X264, file)
