"""The matrix's jobs on videos and sounds, as an expert would script them. Each gives the rows for one file.

Of rows with the same `key`, only the first is to be kept. Modules are imported by the jobs that use them.
"""

import hashlib
import subprocess
from collections.abc import Callable, Iterator
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from typing import Any

Rows = list[dict[str, Any]]
X264 = ["-c:v", "libx264", "-preset", "veryfast", "-crf", "22"]
SQUARE = "scale=512:512:force_original_aspect_ratio=decrease:out_color_matrix=bt709,pad=512:512:-1:-1,setsar=1"


def ffmpeg(*arguments: object) -> None:
    subprocess.run(["ffmpeg", "-v", "error", "-nostdin", *map(str, arguments)], check=True)


def spread(video: Path, shares: list[float]) -> Iterator[Any]:
    """The frames at these shares of the length. It seeks wherever that skips over a second."""
    import av

    with av.open(str(video)) as container:
        stream = container.streams.video[0]
        rate, frames, now = float(stream.average_rate), container.decode(stream), 0.0
        for time in (round(share * (stream.frames - 1)) / rate for share in shares):
            if time - now > 1:
                container.seek(int(time / stream.time_base), stream=stream)
                frames = container.decode(stream)
            now, frame = next((at, frame) for frame in frames if (at := frame.time or 0.0) > time - 0.5 / rate)
            yield frame


def scenes(video: Path, out: Path) -> Rows:
    import av
    import cv2
    import scenedetect

    rows = []
    found = scenedetect.detect(str(video), scenedetect.ContentDetector(), start_in_scene=True)
    with av.open(str(video)) as container:
        rate, frames = float(container.streams.video[0].average_rate), container.decode(video=0)
        for start, end in ((start.frame_num, end.frame_num) for start, end in found):
            is_long, scores, before = end - start >= 2 * rate, [], None
            for place, frame in zip(range(end - start), frames, strict=False):
                if is_long and (place == 1 or place % round(rate / 2) == 0):
                    grey = frame.to_ndarray(format="gray")
                    if before is not None:
                        flow = cv2.calcOpticalFlowFarneback(before, grey, None, 0.5, 3, 15, 3, 5, 1.2, 0)
                        scores.append(cv2.mean(cv2.magnitude(*cv2.split(flow)))[0])
                    before = grey
            if is_long and sum(scores) >= 0.25 * len(scores):
                clip = out / f"{video.stem}-{start}.mp4"
                ffmpeg("-ss", max(start - 0.25, 0) / rate, "-i", video, "-frames:v", end - start, *X264, clip)
                rows.append({"path": str(clip)})
    return rows


def segments(video: Path, out: Path, *options: object) -> Rows:
    listed = out / f"{video.stem}.txt"
    pieces = ["-f", "segment", "-reset_timestamps", 1, "-segment_list", listed, out / f"{video.stem}-%05d.mp4"]
    ffmpeg("-xerror", "-i", video, *options, *pieces)
    return [{"path": name} for name in listed.read_text().splitlines()]


def split(video: Path, out: Path) -> Rows:
    """To cut between key frames, FFmpeg must encode."""
    keys = ["-force_key_frames", "expr:gte(t,n_forced*10)", "-segment_time", 10, "-segment_time_delta", 0.02]
    return segments(video, out, *X264, "-c:a", "copy", *keys)


def key_frames(video: Path, out: Path) -> Rows:
    """It also decodes the pictures, to find damage as Tamis does. Copying alone is many times quicker."""
    return segments(video, out, "-an", "-f", "null", "-", "-c", "copy", "-segment_time", 0.001)


def filtered(graph: str) -> Callable[[Path, Path], Rows]:
    def job(video: Path, out: Path) -> Rows:
        ffmpeg("-i", video, "-vf", graph, *X264, "-c:a", "copy", out / video.name)
        return [{"path": video.name}]

    return job


def probe(video: Path, out: Path) -> Rows:
    """It trusts the header, where Tamis reads every packet."""
    import av

    with av.open(str(video)) as container:
        stream = container.streams.video[0]
        seconds = (stream.duration or 0) * stream.time_base
        return [{"path": str(video)}] if seconds >= 1 and stream.height >= 64 else []


def frames(video: Path, out: Path) -> Rows:
    import cv2

    (out / video.stem).mkdir()
    for number, frame in enumerate(spread(video, [0, 0.5, 1])):
        path = out / video.stem / f"{number}.jpg"
        cv2.imwrite(str(path), frame.to_ndarray(format="bgr24"), [cv2.IMWRITE_JPEG_QUALITY, 75])
    return [{"path": str(video)}]


def quality(video: Path, out: Path) -> Rows:
    import cv2

    greys = [frame.to_ndarray(format="gray") for frame in spread(video, [place / 8 for place in range(9)])]
    black = sum((grey < 32).mean() > 0.98 for grey in greys)
    lit = [max((cv2.reduce(grey, axis, cv2.REDUCE_AVG) > 24).mean() for grey in greys) for axis in (0, 1)]
    small = [cv2.resize(grey, (32, 32), interpolation=cv2.INTER_AREA) for grey in greys]
    frozen = sum(cv2.absdiff(*pair).max() <= 2 for pair in pairwise(small))
    scale = min(1, 360 / min(greys[0].shape))
    reduced = (cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA) for grey in greys)
    sharpness = sorted(cv2.Laplacian(grey, cv2.CV_32F).var() for grey in reduced)[4]
    return [{"path": str(video)}] if black < 5 and lit[0] * lit[1] >= 0.9 and frozen <= 4 and sharpness > 0 else []


def duplicates(video: Path, out: Path) -> Rows:
    import av

    digest = hashlib.md5()
    with av.open(str(video)) as container:
        for packet in container.demux(video=0):
            digest.update(packet)
    return [{"path": str(video), "key": digest.hexdigest()}]


def near_duplicates(video: Path, out: Path) -> Rows:
    """It finds only equal perceptual hashes, where Tamis also compares near ones."""
    import cv2
    import numpy as np

    moments = spread(video, [(place + 0.5) / 8 for place in range(8)])
    small = (frame.to_ndarray(format="gray", width=32, height=32, interpolation="AREA") for frame in moments)
    terms = [cv2.dct(grey.astype(np.float32))[:8, :8] for grey in small]
    return [{"path": str(video), "key": np.packbits([it > np.median(it) for it in terms]).tobytes().hex()}]


def sounds(sound: Path, out: Path) -> Rows:
    import av

    with av.open(str(sound)) as container:
        seconds = sum(frame.samples / frame.rate for frame in container.decode(audio=0))
    return [{"path": str(sound)}] if seconds >= 4 else []


def import_modules(job: str) -> None:
    """Those that the job names, so that their time is not taken for its work."""
    names = JOBS[job].__code__.co_names
    for module in {"av", "cv2", "scenedetect"}.intersection([*names, *(["av"] if "spread" in names else [])]):
        import_module(module)


JOBS: dict[str, Callable[[Path, Path], Rows]] = {
    job.__name__.replace("_", " "): job
    for job in (scenes, split, key_frames, probe, frames, quality, duplicates, near_duplicates, sounds)
} | {"resize": filtered("scale=640:360"), "crop": filtered("crop=512:512"), "normalize": filtered(SQUARE)}
