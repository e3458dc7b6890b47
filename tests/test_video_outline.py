"""The length and size of a large MP4 are those of its whole index, though only its ends are read."""

import random

import pytest
from stores import relayed
from videos import H264, ffmpeg, make_video

X265 = "-c:v libx265 -preset ultrafast -pix_fmt yuv420p -x265-params log-level=none"
# Padded to 4 Mbit/s.
FILLED = "-c:v libx264 -preset veryfast -pix_fmt yuv420p -g 50 -b:v 4M -maxrate 4M -bufsize 1M -nal-hrd cbr"
UNEVEN = "-vf settb=1/1000,setpts='N*40+300*floor(N/7)' -fps_mode passthrough -enc_time_base 1/1000"
ENCODINGS = {
    "plain": f"{H264} -g 50",
    "one-key": f"{H264} -g 1000 -sc_threshold 0",
    "uneven": f"{H264} -g 40 {UNEVEN}",
    "open": f"{H264} -x264-params open-gop=1:keyint=30:bframes=8",
    "hevc": f"{X265}:keyint=40",
    "vp9": "-c:v libvpx-vp9 -deadline realtime -cpu-used 8 -g 60 -pix_fmt yuv420p",
    "fields": f"{H264} -flags +ildct+ilme",
    "mpeg4": "-c:v mpeg4 -bf 2",
}
COPIES = [
    "-movflags +faststart",
    "-movflags +negative_cts_offsets",
    "-movflags +frag_keyframe",
    "-movflags +frag_keyframe+global_sidx",
    "-movflags +frag_keyframe+empty_moov",
    "-use_editlist 0",
    "-output_ts_offset 3.3",
    "-metadata:s:v rotate=90",
    "-video_track_timescale 600",
]
MEASURES = ["video_duration_filter", "video_resolution_filter", ("video_aspect_ratio_filter", {"min_ratio": "1/9"})]


def enlarge(path, size=5 << 20):
    with path.open("ab") as file:
        file.write(size.to_bytes(4, "big") + b"free")
        file.truncate(file.tell() + size - 8)


def test_a_large_file_measures_as_a_small_one(run, folder, tmp_path):
    chance = random.Random(1)
    for name, options in ENCODINGS.items():
        source = make_video(tmp_path / f"{name}.mp4", [260], options, fps="30000/1001", sound=3)
        for number, copy in enumerate(["", *COPIES]):
            start = ["-ss", chance.uniform(0, 3)] * chance.randrange(2)
            end = ["-t", chance.uniform(3, 9)] * chance.randrange(2)
            ffmpeg(*start, "-i", source, *end, "-c", "copy", *copy.split(), folder / f"{name}-{number}.mp4")
    small = run(*MEASURES)
    for path in folder.iterdir():
        enlarge(path)
    large = run(*MEASURES, export="large.jsonl")
    assert len(small.rows) == len(ENCODINGS) * (len(COPIES) + 1)
    assert large.rows == small.rows


def test_a_large_file_that_is_cut_off_is_a_failed_row(run, folder):
    path = make_video(folder / "a.mp4", [400], f"{FILLED} -movflags +faststart")
    data = bytearray(path.read_bytes()[:-3000])
    (folder / "b.mp4").write_bytes(data)
    # A box of size 0 reaches to the end of the file, so its size tells nothing.
    data[data.index(b"mdat") - 4 : data.index(b"mdat")] = bytes(4)
    (folder / "c.mp4").write_bytes(data)
    done = run(*MEASURES, status=3)
    assert len(data) > 4 << 20
    assert done.stat("video_duration") == [16]
    assert ["truncated" in str(reject) for reject in done.rejects] == [True, True]


@pytest.mark.parametrize("layout", ["", "-movflags +faststart"])
def test_most_of_a_large_object_is_never_fetched(run, folder, bucket, tmp_path, layout):
    piece, fetched = make_video(tmp_path / "piece.mp4", [250], FILLED), []
    ffmpeg("-stream_loop", 11, "-i", piece, "-c", "copy", *layout.split(), folder / "a.mp4")
    data = (folder / "a.mp4").read_bytes()

    def meddle(method, target, headers, forward):
        reply = forward()
        fetched.append(len(reply[2]))
        return reply

    with relayed(bucket, meddle) as options:
        done = run(*MEASURES, dataset_path=bucket.put("a.mp4", data), storage_options=options)
    assert done.stat("video_duration") == [120]
    assert sum(fetched) < len(data) / 3
