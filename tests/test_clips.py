"""A clip holds exactly its frames and its sound, whatever the source and wherever the cuts fall."""

import base64
import html
import io
import json
import os
import random
import re
import shutil
import subprocess
from pathlib import Path

import av
import numpy as np
import pytest
from videos import (
    H264,
    RATE,
    ffmpeg,
    make_video,
    numbered_frames,
    numbers,
    place_in_noise,
    probe,
    shown,
    sound_of,
    timed_numbers,
    write_video,
)

SPLIT = "video_split_by_duration_mapper"
X265 = "-c:v libx265 -preset ultrafast -pix_fmt yuv420p -x265-params log-level=none:keyint=20"
SOURCES = {
    "pyramid.mp4": f"{H264} -g 20 -bf 3 -x264-params b-adapt=0",
    "baseline.mov": f"{H264} -g 20 -profile:v baseline -c:a pcm_s16le",
    "open-gop.mp4": f"{H264} -g 20 -x264-params open-gop=1:b-adapt=0",
    "refresh.mp4": f"{H264} -g 20 -intra-refresh 1",
    "one-gop.mkv": f"{H264} -g 999 -c:a flac",
    "fragmented.mp4": f"{H264} -g 20 -movflags frag_keyframe+empty_moov+delay_moov",
    "full-range.mp4": "-c:v libx264 -g 20 -pix_fmt yuvj420p",
    "ten-bit.mp4": "-c:v libx264 -g 20 -pix_fmt yuv422p10le",
    "lossless.mp4": "-c:v libx264 -g 20 -qp 0 -pix_fmt yuv420p",
    "interlaced.ts": f"{H264} -g 20 -flags +ildct -c:a ac3",
    "h264.ts": f"{H264} -g 20 -c:a aac",
    "h264.flv": f"{H264} -g 20 -c:a aac",
    "h264.avi": f"{H264} -g 20 -bf 0 -c:a pcm_s16le",
    "hevc.mp4": X265,
    "hevc.ts": f"{X265}:open-gop=0",
    "vp8.webm": "-c:v libvpx -g 20 -b:v 400k -c:a libvorbis",
    "vp9.webm": "-c:v libvpx-vp9 -g 20 -deadline realtime -pix_fmt yuv420p -c:a libopus",
    "av1.mkv": "-c:v libaom-av1 -g 20 -cpu-used 8 -pix_fmt yuv420p -c:a libmp3lame",
    "mpeg2.mpg": "-c:v mpeg2video -q:v 2 -bf 2 -f vob",
    "mpeg4.mp4": "-c:v mpeg4 -q:v 2 -bf 2",
    "palette.avi": "-c:v rawvideo -pix_fmt pal8 -c:a pcm_s16le",
    "palette.mov": "-c:v smc -pix_fmt pal8",
    "mjpeg.mov": "-c:v mjpeg -q:v 2",
    "prores.mov": "-c:v prores -c:a pcm_s24le -ar 96000 -ac 2",
}


def check_frames(row):
    clip, wanted = row["videos"][0], list(range(row["clip_start_frame"], row["clip_end_frame"]))
    assert numbers(clip) == wanted
    times, seen = zip(*timed_numbers(clip), strict=True)
    assert list(seen) == wanted
    assert times[0] == pytest.approx(0, abs=0.002)
    if clip.endswith(".mp4"):
        assert numbers(clip, "-ignore_editlist", "1") == wanted


def check_sound(row, delay=0.0, tolerance=0.002):
    samples = sound_of(row["videos"][0])
    assert len(samples) / RATE == pytest.approx(row["clip_end_s"] - row["clip_start_s"], abs=0.05)
    assert place_in_noise(samples) == pytest.approx(row["clip_start_s"] + delay, abs=tolerance)


def sound_delay(source):
    """Where in the noise the source's first frame falls. Encoders delay sound, and not every container says so."""
    first_frame = 0 if source.suffix == ".avi" else timed_numbers(str(source))[0][0]
    return place_in_noise(sound_of(source)[round((first_frame + 1) * RATE) :][:RATE]) - 1


@pytest.mark.parametrize("name", SOURCES)
def test_every_kind_of_source_is_cut_exactly(run, folder, name):
    source = make_video(folder / name, [100], SOURCES[name], sound=4)
    result = run((SPLIT, {"split_duration": 1.8}), (SPLIT, {"split_duration": 1.6}))
    assert result.spans == [(0, 40), (40, 45), (45, 85), (85, 90), (90, 100)]
    delay = sound_delay(source)
    for row in result.rows:
        check_frames(row)
        check_sound(row, delay)


@pytest.mark.parametrize("name", ["pyramid.mp4", "baseline.mov", "fragmented.mp4", "h264.flv", "h264.avi", "vp9.webm"])
def test_clips_of_a_long_video_get_their_sound_in_any_order(run, folder, name):
    source = make_video(folder / name, [2400], SOURCES[name], fps=200, sound=12, size=(96, 48))
    steps = [(SPLIT, {"split_duration": 2, "overlap_duration": 0.5})]
    one, three = (run(*steps, np=np, export=f"{np}.jsonl").rows for np in (1, 3))
    delay = sound_delay(source)
    for row, other in zip(one, three, strict=True):
        check_sound(row, delay)
        assert Path(row["videos"][0]).read_bytes() == Path(other["videos"][0]).read_bytes()


@pytest.mark.parametrize("seed", range(6))
def test_joined_h264_is_exact_at_random_cuts(run, folder, seed):
    pick = random.Random(seed)
    params = f"bframes={pick.choice([0, 1, 3, 8])}:ref={pick.choice([1, 4])}:cabac={pick.randint(0, 1)}:b-adapt=0"
    fps = pick.choice(["24000/1001", "25", "30000/1001"])
    make_video(folder / "a.mp4", [120], f"{H264} -g {pick.randint(9, 30)} -x264-params {params}", fps)
    first = run((SPLIT, {"split_duration": pick.uniform(1.5, 2.5), "overlap_duration": pick.uniform(0, 1)}))
    assert set(first.step("export")["counters"]) == {"frames_copied", "frames_encoded"}
    for row in first.rows:
        check_frames(row)
    # A joined clip has two sets of parameters, and can itself be cut.
    clip = first.rows[1]
    again = run((SPLIT, {"split_duration": 0.9}), dataset_path=clip["videos"][0], export="again.jsonl")
    assert [n for row in again.rows for n in numbers(row["videos"][0])] == list(range(*first.spans[1]))


def test_clips_on_key_frames_are_copied_bit_for_bit(run, folder):
    source = make_video(folder / "a.mp4", [100], f"{H264} -g 25 -sc_threshold 0")
    result = run("video_split_by_key_frame_mapper")
    assert result.spans == [(0, 25), (25, 50), (50, 75), (75, 100)]
    assert result.step("export")["counters"] == {"frames_copied": 100}
    assert np.array_equal(np.concatenate([shown(row["videos"][0]) for row in result.rows]), shown(source))


def test_the_placeholders_of_packed_xvid_are_not_key_frames(run, folder):
    source = make_video(folder / "a.avi", [100], "-c:v libxvid -q:v 2 -bf 2 -g 12")
    result = run("video_split_by_key_frame_mapper", np=1)
    assert min(end - start for start, end in result.spans[:-1]) > 1
    # The encoder leaves out some of the last frames.
    stored = [number for _, number in timed_numbers(str(source))]
    assert result.spans[-1][1] == len(stored)
    for row in run((SPLIT, {"split_duration": 0.52, "overlap_duration": 0.4})).rows:
        assert numbers(row["videos"][0]) == stored[row["clip_start_frame"] : row["clip_end_frame"]]


def test_invisible_vp8_frames_are_copied_but_not_counted(run, folder, tmp_path):
    options = f"-c:v libvpx -g 40 -b:v 300k -auto-alt-ref 1 -lag-in-frames 16 -passlogfile {tmp_path}/log -pass"
    make_video(folder / "a.webm", [80], f"{options} 1")
    source = make_video(folder / "a.webm", [80], f"{options} 2")
    assert len(probe(source, "packet=pos")["packets"]) > 80
    result = run("video_split_by_key_frame_mapper")
    assert result.step("export")["counters"] == {"frames_copied": 80}
    for row in result.rows:
        check_frames(row)


def test_encoded_frames_are_as_good_as_x264_veryfast_crf_22(run, folder, tmp_path):
    source = make_video(folder / "a.mkv", [50], "-c:v ffv1 -pix_fmt yuv420p", speed=1)
    ffmpeg(
        "-i", source, *["-c:v", "libx264", "-preset", "veryfast", "-crf", "22", "-threads", 1], tmp_path / "peer.mp4"
    )
    ours, peers = (
        np.mean((shown(clip).astype(float) - shown(source)) ** 2)
        for clip in (run(SPLIT).rows[0]["videos"][0], tmp_path / "peer.mp4")
    )
    assert ours <= peers * 1.02


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_a_variable_rate_keeps_its_timestamps(run, folder, name):
    slowing = "-vf settb=1/1000,setpts='if(lt(N,30),N*40,1200+(N-30)*120)' -fps_mode passthrough -enc_time_base 1/1000"
    make_video(folder / name, [60], f"{H264} -g 12 {slowing}", sound=5)
    result = run((SPLIT, {"split_duration": 1}))
    assert result.spans == [(0, 25), (25, 37), (37, 45), (45, 54), (54, 60)]
    for row in result.rows:
        for time, number in timed_numbers(row["videos"][0]):
            wanted = number * 0.04 if number < 30 else 1.2 + (number - 30) * 0.12
            assert row["clip_start_s"] + time == pytest.approx(wanted, abs=0.002)


def test_streams_joined_end_to_end_keep_their_order_and_sound(run, folder, tmp_path):
    frames, options = numbered_frames([100]), f"{H264} -g 25 -c:a aac"
    halves = [write_video(tmp_path / f"{at}.ts", frames[at : at + 50], options, sound=2) for at in (0, 50)]
    (folder / "joined.ts").write_bytes(b"".join(half.read_bytes() for half in halves))
    result = run((SPLIT, {"split_duration": 1}))
    assert result.spans == [(0, 25), (25, 50), (50, 75), (75, 100)]
    for row in result.rows:
        check_frames(row)
        check_sound(row, delay=-2 * (row["clip_start_frame"] // 50), tolerance=0.03)


def test_a_stream_that_starts_between_key_frames_starts_at_the_first(run, folder, tmp_path):
    whole = make_video(tmp_path / "whole.ts", [100], f"{H264} -g 25 -sc_threshold 0")
    (folder / "a.ts").write_bytes(whole.read_bytes()[int(probe(whole, "packet=pos")["packets"][10]["pos"]) :])
    assert [n for row in run((SPLIT, {"split_duration": 1.2})).rows for n in numbers(row["videos"][0])] == [
        *range(25, 100)
    ]


def test_a_change_of_size_is_scaled_to_the_first(run, folder, tmp_path):
    small, large = numbered_frames([50])[:25], numbered_frames([50], size=(384, 192))[25:]
    parts = [write_video(tmp_path / f"{len(frames[0])}.ts", frames) for frames in (small, large)]
    (folder / "a.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    [row] = run("video_split_by_scene_mapper", ("video_motion_score_filter", {"min_score": 0})).rows
    check_frames(row)
    assert shown(row["videos"][0]).shape == (50, 96, 192, 3)


@pytest.mark.parametrize("name", ["a.h264", "a.gif"])
def test_sources_without_a_real_container(run, folder, name):
    make_video(folder / name, [60], f"{H264} -g 20" if name.endswith("264") else "", size=(192, 96))
    result = run((SPLIT, {"split_duration": 1}))
    assert result.spans == [(0, 25), (25, 50), (50, 60)]
    for row in result.rows:
        check_frames(row)


def test_odd_sizes_gain_one_row_and_column(run, folder):
    make_video(folder / "a.mkv", [20], "-c:v ffv1", size=(191, 97))
    [row] = run(SPLIT, "video_resolution_filter").rows
    check_frames(row)
    assert (row["__dj__stats__"]["video_width"], shown(row["videos"][0]).shape) == ([191], (20, 98, 192, 3))


def test_sound_that_ends_early_or_starts_late(run, folder, tmp_path):
    make_video(folder / "early.mp4", [100], sound=1.5)
    both = make_video(tmp_path / "both.mkv", [100], f"{H264} -c:a flac", sound=4)
    ffmpeg("-i", both, "-itsoffset", 2.5, "-i", both, "-map", "0:v", "-map", "1:a", "-c", "copy", folder / "late.mkv")
    clips = [row["videos"][0] for row in run((SPLIT, {"split_duration": 2})).rows]
    assert [bool(probe(clip, "stream=index", "a")["streams"]) for clip in clips] == [True, False, False, True]
    assert place_in_noise(sound_of(clips[3])) == pytest.approx(-0.5, abs=0.002)


def test_rounded_timestamps_lose_no_sound_and_no_time(run, folder):
    make_video(folder / "a.mkv", [480], f"{H264} -g 5 -c:a aac -ar 44100", fps=24, sound=20)
    for row in run("video_split_by_key_frame_mapper").rows:
        with av.open(row["videos"][0]) as clip:
            assert len(clip.streams.audio) == 1
    whole_windows = SPLIT, {"split_duration": 2, "min_last_split_duration": 2}
    assert run(whole_windows, ("video_duration_filter", {"min_duration": 2})).stat("video_duration") == [2] * 10


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_pictures_that_start_long_after_the_sound(run, folder, name):
    make_video(folder / name, [50], f"{H264} -vf setpts=PTS+9/TB -fps_mode passthrough -c:a aac", sound=12)
    for row in run((SPLIT, {"split_duration": 1})).rows:
        check_frames(row)
        check_sound(row, delay=9, tolerance=0.025)


def test_sound_is_found_however_far_from_its_pictures(run, folder):
    make_video(folder / "slow.mp4", [4], fps=0.2, sound=20)
    make_video(folder / "stored-early.avi", [400], "-c:v mpeg4 -c:a pcm_s16le -audio_preload 5M", sound=16)
    result = run((SPLIT, {"split_duration": 5}))
    assert len(result.rows) == 8
    for row in result.rows:
        check_sound(row)


def test_a_clip_that_ends_on_a_held_frame_reads_back_as_long(run, folder):
    pause = "-vf setpts='(N+100*gte(N,30))/25/TB' -fps_mode passthrough"
    make_video(folder / "a.mp4", [60], f"{H264} {pause}")
    clip = run((SPLIT, {"split_duration": 2}), "video_duration_filter").rows[0]
    again = run("video_duration_filter", dataset_path=clip["videos"][0], export="again.jsonl")
    assert again.stat("video_duration") == clip["__dj__stats__"]["video_duration"] == [5.2]


def test_the_same_pictures_with_other_sound_do_not_replace_a_clip(run, folder):
    names = set()
    for seconds in (1, 2):
        make_video(folder / "a.mp4", sound=seconds)
        names.add(run(SPLIT).rows[0]["videos"][0])
    assert len(names) == 2


def test_extra_arguments_mute_and_encode_under_another_name(run, folder):
    make_video(folder / "a.webm", [30], SOURCES["vp8.webm"], sound=2)
    plain = run((SPLIT, {"ffmpeg_extra_args": "-movflags frag_keyframe+empty_moov"})).rows[0]["videos"][0]
    changed = run((SPLIT, {"ffmpeg_extra_args": "-an -c:v libx264 -crf 30"})).rows[0]["videos"][0]
    assert [stream["codec_name"] for stream in probe(plain, "stream=codec_name", "")["streams"]] == ["vp8", "opus"]
    assert [stream["codec_name"] for stream in probe(changed, "stream=codec_name", "")["streams"]] == ["h264"]


def test_clips_as_bytes_leave_no_files(run, folder):
    make_video(folder / "a.mp4", [30])
    result = run((SPLIT, {"output_format": "bytes"}))
    clip = io.BytesIO(base64.b64decode(result.rows[0]["videos"][0]))
    assert [number for _, number in timed_numbers(clip)] == list(range(30))
    assert not list(result.export.parent.rglob("*.mp4"))


PLAYER = """<body><script>
async function play(url) {
  const video = Object.assign(document.createElement("video"), {src: url, muted: true, playbackRate: 4});
  await new Promise(done => { video.onended = video.onerror = done; video.play().catch(done); });
  return video.error ? video.error.message : video.getVideoPlaybackQuality().totalVideoFrames;
}
(async () => {
  const results = [];
  for (const url of URLS) results.push(await play(url));
  console.log("RESULTS " + JSON.stringify(results) + " END");
})();
</script>"""


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_clips_play_in_chromium(run, folder, tmp_path):
    for name in ["pyramid.mp4", "baseline.mov", "h264.ts", "vp8.webm", "vp9.webm", "av1.mkv", "mpeg2.mpg"]:
        make_video(folder / name, [70], SOURCES[name], sound=3)
    hdr = "-c:v ffv1 -pix_fmt yuv420p10le -color_trc smpte2084 -color_primaries bt2020 -colorspace bt2020nc"
    make_video(folder / "hdr.mkv", [70], hdr)
    result = run((SPLIT, {"split_duration": 1.4}))
    page = tmp_path / "player.html"
    page.write_text(PLAYER.replace("URLS", json.dumps([Path(row["videos"][0]).as_uri() for row in result.rows])))

    quiet = ["--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--enable-logging=stderr", *quiet]
    flags += ["--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={tmp_path / 'profile'}"]
    flags += ["--no-sandbox"] * (os.geteuid() == 0)
    command = ["timeout", "120", "chromium", *flags, "--remote-debugging-port=0", page.as_uri()]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as browser:
        found = next(filter(None, (re.search("RESULTS (.*) END", line) for line in browser.stderr)), None)
        browser.terminate()
    assert found, "the page did not finish"
    assert json.loads(html.unescape(found[1])) == [end - start for start, end in result.spans]


def without_packet(path):
    ffmpeg("-i", path, "-c", "copy", "-bsf:v", "noise=drop=eq(n\\,30)", other := path.with_suffix(".mp4"))
    path.unlink()
    return other


def with_header(pattern, offset, value):
    def change(path):
        data = bytearray(path.read_bytes())
        at = data.index(pattern) + offset
        data[at : at + len(value)] = value
        path.write_bytes(data)

    return change


@pytest.mark.parametrize(
    ("name", "options", "change"),
    [
        ("gap.mov", f"{H264} -g 1", without_packet),
        ("frames.avi", "-c:v mpeg4 -q:v 2", with_header(b"strh", 40, (5000).to_bytes(4, "little"))),
        ("duration.mkv", H264, with_header(b"\x44\x89\x88", 3, bytes.fromhex("40f0000000000000"))),
        ("no-duration.mkv", f"{H264} -live 1", lambda path: None),
        ("long-sound.mp4", H264, lambda path: None),
    ],
)
def test_counts_and_times_come_from_the_frames(run, folder, name, options, change):
    change(make_video(folder / name, [75], options, sound=6 if "sound" in name else 0))
    rows = run((SPLIT, {"split_duration": 1})).rows
    assert [row[key] for row in rows for key in ("clip_start_s", "clip_end_s")] == pytest.approx([0, 1, 1, 2, 2, 3])
    assert [number for row in rows for number in numbers(row["videos"][0])] == [
        number for number in range(75) if (name, number) != ("gap.mov", 30)
    ]
    assert rows[-1]["clip_end_frame"] == 75 - (name == "gap.mov")
    for row in rows if "sound" in name else ():
        check_sound(row)
