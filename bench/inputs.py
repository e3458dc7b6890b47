"""Generated inputs. Each is made once, in the amount that is asked for; long videos repeat a short piece by stream."""

import json
import math
import os
import random
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import cycle
from pathlib import Path

import articles
from contenders import OUTPUTS
from footage import ffmpeg

# A key frame every 1.2 s, which is seldom where a shot starts.
H264 = "-c:v libx264 -preset veryfast -crf 27 -g 30 -sc_threshold 0"
HEVC = "-c:v libx265 -preset ultrafast -x265-params log-level=none:keyint=30:scenecut=0:open-gop=0"
AV1 = "-c:v libsvtav1 -preset 12 -g 30"
# Most are JPEG, as on the web.
IMAGES = [("640:360", "jpg"), ("375:500", "jpg"), ("1280:720", "jpg"), ("512:512", "jpg"), ("500:280", "png")]
SOUND = ["-f", "lavfi", "-i", "anoisesrc=color=pink:amplitude=0.2:seed=1"]
# x264 writes these words into the first frame, where no decoder reads them.
X264_NOTE = b"Copyleft"
RECORDS_A_FILE = 5


def made(name: str, make: Callable[[Path], object]) -> Path:
    """The folder `name`, which `make` fills unless an earlier run has."""
    folder = OUTPUTS / "inputs" / name
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            (unfinished := Path(scratch, name)).mkdir()
            make(unfinished)
            unfinished.rename(folder)
    return folder


def _pattern(size: str, seconds: float, shot: float = 2.7) -> list[str]:
    """A grainy test pattern that drifts, and changes at once after each `shot` seconds."""
    steps = f"scroll=h=0.002,negate=enable='mod(floor(t/{shot}),2)',noise=alls=6:allf=t,scale={size},setsar=1"
    return ["-f", "lavfi", "-i", f"testsrc2=size=640x360:duration={seconds},{steps}"]


def _long_video(size: str, codec: str, piece_s: int, shot: float, seconds: int, folder: Path) -> None:
    def encode(pieces: Path) -> None:
        ffmpeg(*_pattern(size, piece_s, shot), *codec.split(), pieces / "pictures.mp4")
        ffmpeg(*SOUND, "-t", 64, pieces / "sound.m4a")

    pieces = made(f"piece-{size.replace(':', 'x')}-{codec.split()[1]}", encode)
    pictures = ["-stream_loop", str(math.ceil(seconds / piece_s) - 1), "-i", str(pieces / "pictures.mp4")]
    ffmpeg(*pictures, "-stream_loop", -1, "-i", pieces / "sound.m4a", "-c", "copy", "-t", seconds, folder / "video.mp4")


def _short_videos(count: int, folder: Path) -> None:
    """No two have the same bytes, so that no result can be remembered."""

    def encode(pieces: Path) -> None:
        for number in range(20):
            start = ["-ss", str(2 * number), "-t", "2"]
            ffmpeg(*_pattern("160:90", 40, 2), *SOUND, *start, *H264.split(), pieces / f"{number:02}.mp4")

    pieces = [path.read_bytes() for path in sorted(made("pieces-of-two-seconds", encode).iterdir())]
    for number, piece in zip(range(count), cycle(pieces)):
        (folder / f"{number:05}.mp4").write_bytes(piece.replace(X264_NOTE, b"%08d" % number))


def _linked(kind: str, encode: Callable[[Path], object], count: int, folder: Path) -> None:
    files = sorted(made(f"pieces-of-{kind}", encode).iterdir())
    for number, file in zip(range(count), cycle(files)):
        os.link(file, folder / f"{number:06}{file.suffix}")


def _stills(folder: Path) -> None:
    for number, (size, suffix) in enumerate(IMAGES):
        ffmpeg(*_pattern(size, 4), "-q:v", 3, folder / f"%03d-{number}.{suffix}")


def _sounds(folder: Path) -> None:
    for seconds, suffix in [(3, "mp3"), (8, "flac"), (5, "wav"), (12, "mp3")]:
        ffmpeg(*SOUND, "-t", seconds, "-ar", 16000, folder / f"{seconds}.{suffix}")


def _texts(count: int, folder: Path) -> None:
    rows = ({"text": article["content"]} for article in articles.articles(random.Random(1), count))
    with (folder / "texts.jsonl").open("w") as file:
        file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def _tiny_files(count: int, folder: Path) -> None:
    rows = articles.articles(random.Random(1), count * RECORDS_A_FILE)
    for number in range(count):
        lines = (json.dumps(next(rows), ensure_ascii=False) + "\n" for _ in range(RECORDS_A_FILE))
        (folder / f"{number:06}.jsonl").write_text("".join(lines))


@dataclass(frozen=True)
class Input:
    label: str
    """Of an amount."""
    small: int
    large: int
    fill: Callable[[int, Path], object]


INPUTS = {
    "1080p": Input("{:,} s of 1080p H.264", 4, 20, partial(_long_video, "1920:1080", H264, 4, 2.7)),
    "4k": Input("{:,} s of 4K HEVC", 4, 12, partial(_long_video, "3840:2160", HEVC, 4, 2.7)),
    "av1": Input("{:,} s of 1080p AV1", 4, 20, partial(_long_video, "1920:1080", AV1, 4, 2.7)),
    "hour": Input("{:,} s of 180p H.264", 60, 3600, partial(_long_video, "320:180", H264, 60, 7.5)),
    "short": Input("{:,} two-second videos", 20, 10_000, _short_videos),
    "images": Input("{:,} images", 100, 20_000, partial(_linked, "images", _stills)),
    "sounds": Input("{:,} sounds", 20, 2_000, partial(_linked, "sounds", _sounds)),
    "texts": Input("{:,} texts", 500, 200_000, _texts),
    "articles": Input(
        "{:,} articles", 1_000, 300_000, lambda n, to: articles.write(to / "a.jsonl", articles.articles, n)
    ),
    "wide": Input(
        "{:,} wide records", 100, 30_000, lambda n, to: articles.write(to / "a.jsonl", articles.wide, 10 * n)
    ),
    "tiny": Input("{:,} files of five records", 100, 20_000, _tiny_files),
}


def folder_of(name: str, amount: int) -> Path:
    return made(f"{name}-{amount}", partial(INPUTS[name].fill, amount))
