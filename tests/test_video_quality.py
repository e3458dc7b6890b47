"""Black, frozen, blurred and bordered clips, and shapes."""

import numpy as np
from videos import H264, ffmpeg, texture, write_video

STATS = ["video_black_ratio", "video_frozen_ratio", "video_blur_score", "video_black_border_ratio"]
FILTERS = ["video_black_filter", "video_frozen_filter", "video_blur_filter", "video_black_border_filter"]


def test_each_fault_is_found_by_its_filter_and_no_other(run, folder):
    patches = np.where(texture(320, 180) > 0, 190, 70).astype(np.uint8)
    still = np.broadcast_to(patches[None, ..., None], (17, 180, 320, 3))
    moving = np.stack([np.roll(frame, 2 * place, axis=1) for place, frame in enumerate(still)])
    fly, night = still.copy(), moving.copy()
    for place, frame in enumerate(fly):
        frame[90:96, 10 * place : 10 * place + 6] = 255
    night[:, np.arange(180)[:, None] < 30 + np.abs(np.arange(320) - 160) // 2] = 0
    grain = np.random.default_rng(0).integers(0, 7, still.shape, np.uint8)
    videos = {
        "bars": (np.pad(moving, [(0, 0), (30, 30), (0, 0), (0, 0)]), H264),
        "black": (np.concatenate([moving[:11] // 12, moving[11:]]), H264),
        "blurred": (moving, f"{H264} -vf gblur=8"),
        "fly": (fly, H264),
        "frozen": (still + grain, "-c:v libx264 -g 4 -pix_fmt yuv420p"),
        "good": (moving, H264),
        "night": (night, H264),
    }
    for name, (frames, options) in videos.items():
        write_video(folder / f"{name}.mp4", frames, options)
    result = run(*FILTERS)
    assert [row["videos"] for row in result.rows] == [[str(folder / f"{it}.mp4")] for it in ("fly", "good", "night")]
    assert [reject["operator"] for reject in result.rejects] == [FILTERS[place] for place in (3, 0, 2, 1)]
    found = [reject["__dj__stats__"][STATS[place]] for reject, place in zip(result.rejects, (3, 0, 2, 1), strict=True)]
    assert (found[0], found[1], found[3]) == ([0.25], [5 / 9], [1])


def test_the_smallest_clips_are_measured(run, folder):
    write_video(folder / "a.mkv", np.full((1, 1, 1, 3), 99, np.uint8), "-c:v ffv1")
    write_video(folder / "b.mp4", np.zeros((2, 2, 400, 3), np.uint8))
    steps = [(name, {"max_score" if "blur" in name else "max_ratio": 1}) for name in FILTERS]
    result = run("video_trim_fades_mapper", "video_crop_black_borders_mapper", *steps)
    assert [result.stat(name) for name in STATS] == [[0, 1], [1, 1], [1, 1], [0, 0]]


def test_the_aspect_ratio_is_that_of_the_shown_picture(run, folder):
    wide = write_video(folder / "a.mp4", np.zeros((1, 18, 42, 3), np.uint8))
    ffmpeg("-i", wide, "-c", "copy", "-metadata:s:v", "rotate=90", folder / "b.mp4")
    assert run("video_aspect_ratio_filter").stat("video_aspect_ratios") == [21 / 9, 9 / 21]
    assert run(("video_aspect_ratio_filter", {"max_ratio": 0.75})).stat("video_aspect_ratios") == [9 / 21]
