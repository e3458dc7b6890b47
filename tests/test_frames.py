"""Which frames are extracted, and that they look as a player shows them."""

import struct

import numpy as np
import pytest
from PIL import Image
from videos import H264, damage, ffmpeg, frame_number, make_video, shown, write_video

EXTRACT = "video_extract_frames_mapper"


def pictures(row):
    return [np.asarray(Image.open(path)) for path in row["video_frames"][0]]


@pytest.mark.parametrize(
    ("options", "wanted"),
    [
        ({}, [0, 50, 100]),
        ({"frame_sampling_method": "uniform", "frame_num": 5}, [0, 38, 75, 113, 149]),
        ({"frame_sampling_method": "uniform", "frame_num": 1}, [75]),
        ({"frame_sampling_method": "uniform", "frame_num": 2, "duration": 2.5}, [0, 62, 63, 124, 125, 149]),
        ({"frame_sampling_method": "uniform", "frame_num": 2**63 - 1}, list(range(150))),
        ({"frame_sampling_method": "all_frames"}, list(range(150))),
    ],
)
def test_sampling(run, folder, options, wanted):
    make_video(folder / "a.ts", [150], f"{H264} -g 50 -sc_threshold 0")
    [row] = run((EXTRACT, {"frame_dir": "frames", **options})).rows
    assert [frame_number(picture) for picture in pictures(row)] == wanted


def test_a_clips_first_frame_is_a_key_frame(run, folder):
    make_video(folder / "a.mp4", [30, 70], f"{H264} -g 50 -sc_threshold 0")
    rows = run("video_split_by_scene_mapper", (EXTRACT, {"frame_dir": "frames"})).rows
    assert [[frame_number(picture) for picture in pictures(row)] for row in rows] == [[0], [30, 50]]


def test_frames_are_exported_only_when_asked_for(run, folder):
    make_video(folder / "a.mp4")
    assert list(run(EXTRACT).rows[0]) == ["videos", "text"]
    assert [frame_number(picture) for picture in pictures(run(EXTRACT, export_columns=["video_frames"]).rows[0])] == [0]


def test_damaged_frames_are_left_out_and_counted(run, folder):
    damage(make_video(folder / "a.mp4", [60], f"{H264} -g 20 -bf 0 -sc_threshold 0"), [20])
    result = run((EXTRACT, {"frame_sampling_method": "all_frames", "frame_dir": "frames"}))
    assert [frame_number(picture) for picture in pictures(result.rows[0])] == [*range(20), *range(40, 60)]
    assert result.step(EXTRACT)["counters"] == {"damaged_frames": 20, "frames": 40}


@pytest.mark.parametrize("matrix", [(0, 1, -1, 0), (0, -1, 1, 0), (-1, 0, 0, -1), (-1, 0, 0, 1), (0, 1, 1, 0)])
def test_rotation_and_mirroring_reach_frames_sizes_and_clips(run, folder, matrix):
    source = make_video(folder / "a.mp4", [30], f"{H264} -g 10")
    data = bytearray(source.read_bytes())
    a, b, c, d = (entry << 16 for entry in matrix)
    struct.pack_into(">5i", data, data.index(b"tkhd") + 44, a, b, 0, c, d)
    source.write_bytes(data)
    upright = shown(source).astype(float)

    split = "video_split_by_duration_mapper", {"split_duration": 0.6}
    row = run(split, "video_resolution_filter", (EXTRACT, {"frame_dir": "frames"})).rows[1]
    assert row["__dj__stats__"] == {"video_width": [upright.shape[2]], "video_height": [upright.shape[1]]}
    assert np.abs(pictures(row)[0] - upright[15]).mean() < 4
    assert np.abs(shown(row["videos"][0]) - upright[15:]).mean() < 4


@pytest.mark.parametrize(
    "options",
    [
        "-vf scale=out_color_matrix=bt709 -colorspace bt709 -pix_fmt yuv420p",
        "-vf scale=out_color_matrix=bt709:out_range=pc -colorspace bt709 -color_range pc -pix_fmt yuv420p10le",
        "-pix_fmt yuvj420p",
        "-pix_fmt yuv420p",
    ],
)
def test_colour_tags_are_honoured_and_untagged_video_is_bt601(run, folder, options):
    colour = (40, 200, 90)
    write_video(folder / "a.mp4", np.full((3, 722, 1282, 3), colour, np.uint8), f"-c:v libx264 -g 999 {options}")
    frames = EXTRACT, {"frame_dir": "frames"}
    row = run(("video_split_by_duration_mapper", {"split_duration": 0.04}), frames).rows[1]
    assert np.abs(pictures(row)[0].astype(int) - colour).max() <= 4
    again = run(frames, dataset_path=row["videos"][0], export="again.jsonl").rows[0]
    assert np.abs(pictures(again)[0].astype(int) - colour).max() <= 4


@pytest.mark.parametrize(("transfer", "white"), [("smpte2084", 0.58), ("arib-std-b67", 0.75)])
def test_hdr_white_looks_white(run, folder, transfer, white):
    tags = f"-pix_fmt yuv420p10le -color_trc {transfer} -color_primaries bt2020 -colorspace bt2020nc"
    write_video(folder / "a.mp4", np.full((2, 64, 64, 3), round(255 * white), np.uint8), f"-c:v libx264 {tags}")
    assert pictures(run((EXTRACT, {"frame_dir": "frames"})).rows[0])[0].mean() == pytest.approx(232, abs=3)


@pytest.mark.parametrize("pixels", ["yuv420p", "yuv422p10le"])
def test_an_interlaced_frame_is_seen_without_combing(run, folder, pixels):
    frames = np.zeros((4, 64, 96, 3), np.uint8)
    frames[:, 0::2, 16:48] = frames[:, 1::2, 48:80] = 255
    write_video(folder / "a.mp4", frames, f"-c:v libx264 -crf 5 -flags +ildct -top 1 -pix_fmt {pixels}")
    (row,) = run(("video_extract_frames_mapper", {"frame_dir": "frames"})).rows
    seen = np.asarray(Image.open(row["video_frames"][0][0]))
    assert seen[:, 20:44].min() > 230 and seen[:, 52:76].max() < 25


@pytest.mark.parametrize("gop", ["keyint=13:bframes=2", "keyint=18:min-keyint=18:scenecut=0:bframes=3"])
def test_the_last_frames_of_an_open_gop_are_not_taken_for_damaged(run, folder, gop):
    source = ["-f", "lavfi", "-i", "testsrc2=size=96x64:duration=8"]
    ffmpeg(*source, "-c:v", "libx264", "-x264-params", f"open-gop=1:b-adapt=0:{gop}", folder / "a.mp4")
    done = run(("video_extract_frames_mapper", {"frame_sampling_method": "uniform"}))
    assert done.step("video_extract_frames_mapper")["counters"] == {"frames": 3}
