"""The filters on images and sounds that need no model."""

import json
import os
import struct
import subprocess
import zlib
from pathlib import Path

import av
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image, ImageOps
from stills import encoded, make_image, make_sounds, picture
from videos import make_video

JUICER = os.environ.get("TAMIS_JUICER_PYTHON", "")
SHAPE, RATIO, SIZE = "image_shape_filter", "image_aspect_ratio_filter", "image_size_filter"
DURATION = "audio_duration_filter"
MODES = {
    "jpg": ["RGB", "L", "CMYK"],
    "png": ["RGB", "RGBA", "P", "LA", "1", "I;16"],
    "webp": ["RGB", "RGBA"],
    "tiff": ["RGB", "L", "CMYK"],
    "gif": ["P"],
    "bmp": ["RGB", "P"],
}


def reasons(ran):
    return {Path(reject["source"]).name: reject["reason"] for reject in ran.rejects if reject["status"] == "failed"}


def test_sizes_are_as_pillow_shows_them(run, folder):
    for suffix, modes in MODES.items():
        for mode in modes:
            make_image(folder / f"{mode}.{suffix}", mode=mode)
    for suffix in ("jpg", "png", "webp", "tiff"):
        for turn in range(1, 10):
            make_image(folder / f"turned/{turn}.{suffix}", orientation=turn)
    make_image(folder / "progressive.JPG", progressive=True, restart_marker_rows=1)
    (folder / "misnamed.png").write_bytes(encoded(picture(30, 50), "JPEG") + b"a camera's trailer")
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    (folder / "L.txt").write_text("a caption\n")
    (folder / "L.json").write_text("{}")

    ran = run(SHAPE, RATIO, SIZE)
    assert [(row["images"], row["text"]) for row in ran.rows] == [([str(path)], "") for path in paths]
    sizes = [ImageOps.exif_transpose(Image.open(path)).size for path in paths]
    assert list(zip(ran.stat("image_width"), ran.stat("image_height"), strict=True)) == sizes
    assert ran.stat("aspect_ratios") == [width / height for width, height in sizes]
    assert ran.stat("image_sizes") == [path.stat().st_size for path in paths]


def test_an_unreadable_image_fails_its_row(run, folder):
    make_image(folder / "good.png")
    whole = {suffix: encoded(picture(), Image.registered_extensions()[f".{suffix}"]) for suffix in MODES}
    for suffix, data in whole.items():
        for share in (0.02, 0.6, 0.97):
            (folder / f"cut-{share}.{suffix}").write_bytes(data[: int(len(data) * share)])
    thumbnail = b"\xff\xe5" + struct.pack(">H", len(whole["jpg"]) + 2) + whole["jpg"]
    head = b"IHDR" + struct.pack(">II", 20_000, 20_000) + whole["png"][24:29]
    odd = {
        "thumbnail.jpg": (whole["jpg"][:2] + thumbnail + whole["jpg"][2:-50], "truncated"),
        "empty.jpg": (b"", "empty"),
        "page.jpg": (b"<html>not found</html>", "not a JPEG"),
        "flipped.png": (whole["png"][:200] + b"oops" + whole["png"][204:], "checksum"),
        "huge.png": (whole["png"][:12] + head + struct.pack(">I", zlib.crc32(head)) + whole["png"][33:], "limit"),
    }
    for name, (data, _) in odd.items():
        (folder / name).write_bytes(data)
    (folder / "gone.jpg").symlink_to("nowhere")

    ran = run(SIZE, status=3)
    assert [row["images"] for row in ran.rows] == [[str(folder / "good.png")]]
    assert len(reasons(ran)) == len(list(folder.iterdir())) - 1
    assert all(words in reasons(ran)[name] for name, (_, words) in odd.items())


def test_images_as_bytes_and_from_a_table_beside_them(run, folder):
    turned = encoded(picture(), "JPEG", orientation=6)
    columns = {"image": [{"bytes": turned, "path": "a.jpg"}, None], "raw": [turned, None], "text": ["a", "b"]}
    pq.write_table(
        pa.table(columns | {"images": [["gone.jpg"], []], "image_bytes": [[turned], []]}), folder / "t.parquet"
    )
    make_image(folder / "unlisted.jpg")
    steps = [(SHAPE, {"image_key": "image"}), (RATIO, {"image_key": "raw"}), (SIZE, {"max_size": "1.5KB"})]
    assert len(turned) < 1536
    assert [row["__dj__stats__"] for row in run(*steps).rows] == [
        {"image_width": [40], "image_height": [64], "aspect_ratios": [0.625], "image_sizes": [len(turned)]},
        {"image_width": [], "image_height": [], "aspect_ratios": [], "image_sizes": []},
    ]
    assert "takes a size" in run((SIZE, {"max_size": "3 apples"}), status=2).stderr


def test_the_steps_say_which_media_of_a_folder_are_read(run, folder):
    image, [sound] = make_image(folder / "a.jpg"), make_sounds(0.2, folder / "a.wav")
    assert run().rows == [{"images": [str(image)], "text": ""}]
    video = make_video(folder / "a.mp4", [3])
    for step, key, path in [
        (SHAPE, "images", image),
        (DURATION, "audios", sound),
        ("video_duration_filter", "videos", video),
    ]:
        assert [row[key] for row in run(step).rows] == [[str(path)]]


def test_sounds_are_measured_by_what_they_decode_to(run, folder):
    suffixes = ["aac", "aiff", "flac", "m4a", "mka", "mp3", "ogg", "opus", "wav"]
    paths = make_sounds(3, *(folder / f"whole.{suffix}" for suffix in suffixes))
    for path in paths:
        (folder / f"cut{path.suffix}").write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    (folder / "empty.wav").touch()
    (folder / "page.mp3").write_text("<html>not found</html>")
    make_video(folder / "mute.mp4", [3]).rename(folder / "mute.m4a")
    data = paths[-1].read_bytes()
    at = data.index(b"data") + 4
    (folder / "whole.piped.wav").write_bytes(b"RIFF\xff\xff\xff\xff" + data[8:at] + b"\xff" * 4 + data[at + 4 :])

    ran, paths = run(DURATION, "audio_size_filter", status=3), sorted(folder.glob("whole.*"))
    assert [row["audios"] for row in ran.rows] == [[str(path)] for path in paths]
    decoded = [sum(frame.samples / frame.rate for frame in av.open(path).decode(audio=0)) for path in paths]
    assert ran.stat("audio_duration") == pytest.approx(decoded, abs=0.025) and max(decoded) < 3.05
    assert ran.stat("audio_sizes") == [path.stat().st_size for path in paths]
    assert all("truncated" in reasons(ran)[f"cut.{suffix}"] for suffix in suffixes)
    assert "no sound" in reasons(ran)["mute.m4a"] and "not a sound" in reasons(ran)["page.mp3"]


def assert_as_data_juicer(run, table, rows, cases, tolerance=1e-9):
    """Each case is a list of steps, and must keep some rows and drop others."""
    given = json.dumps([(rows, steps) for steps in cases], default=str)
    script = Path(__file__).with_name("juicer_oracle.py")
    answer = subprocess.run([JUICER, script], input=given, stdout=subprocess.PIPE, text=True, check=True).stdout
    for steps, wanted in zip(cases, json.loads(answer.splitlines()[-1])["results"], strict=True):
        ours = run(*steps, dataset_path=table(*rows)).rows
        assert [row["id"] for row in ours] == [row["id"] for row in wanted] and 1 < len(ours) < len(rows), steps
        for row, theirs in zip(ours, wanted, strict=True):
            stats = {name: pytest.approx(it, abs=tolerance) for name, it in theirs["__dj__stats__"].items()}
            assert row["__dj__stats__"] == stats


@pytest.mark.skipif(not JUICER, reason="TAMIS_JUICER_PYTHON names no Python that has py-data-juicer")
def test_the_same_statistics_and_rows_as_data_juicer(run, folder, table):
    kinds = [
        ("jpg", (90, 30), 6),
        ("png", (40, 40), None),
        ("webp", (20, 90), 3),
        ("jpg", (64, 40), 8),
        ("bmp", (99, 20), None),
    ]
    images = [str(make_image(folder / f"{n}.{it}", size, orientation=turn)) for n, (it, size, turn) in enumerate(kinds)]
    sounds = [str(make_sounds(n + 1, folder / f"{n}.wav")[0]) for n in range(2)]
    lists = [*([it] for it in images), images[:2], images[2:], [images[1]] * 2, []]
    rows = [{"id": n, "text": "", "images": it, "audios": sounds[n % 3 :][:2]} for n, it in enumerate(lists)]
    cases = [
        [(SHAPE, {"min_width": 30, "max_height": 64}), (RATIO, {})],
        [(RATIO, {"min_ratio": 0.625, "max_ratio": 1, "any_or_all": "all", "min_closed_interval": False})],
        [(SIZE, {"min_size": "1KB", "max_size": "4KB", "reversed_range": True})],
        [("audio_size_filter", {"max_size": "100kb"})],
    ]
    assert_as_data_juicer(run, table, rows, cases)


@pytest.mark.slow
def test_the_same_durations_as_data_juicer(run, folder, table):
    if not JUICER or subprocess.run([JUICER, "-c", "import librosa, torchcodec"], check=False).returncode:
        pytest.skip("TAMIS_JUICER_PYTHON names no Python that has py-data-juicer, librosa and torchcodec")
    kinds = ["flac", "m4a", "mp3", "ogg", "opus", "wav"]
    sounds = [it for seconds in (0.7, 2) for it in make_sounds(seconds, *(folder / f"{seconds}.{it}" for it in kinds))]
    rows = [{"id": n, "text": "", "audios": [str(it)]} for n, it in enumerate(sounds)]
    assert_as_data_juicer(run, table, rows, [[(DURATION, {"min_duration": 1})]], tolerance=1e-4)
