"""Speech to text: with a stand-in that notes what it hears, and with the real Whisper."""

import shutil
import subprocess
import sys

import conftest
import numpy as np
import pytest
from videos import ffmpeg, make_video

CLIPS, SOUNDS = "video_speech_to_text_mapper", "audio_speech_to_text_mapper"
# The command, with a model that says the pitch at each end of what it is given, and its length.
LISTENER = """
import runpy, sys, types
import numpy as np

def hear(samples):
    sound = np.frombuffer(samples, np.float32)
    pitch = lambda part: round(np.abs(np.fft.rfft(part, 16000)).argmax() / 100)
    return f"{pitch(sound[:800])},{pitch(sound[-800:])},{len(sound) / 16000:.1f}"

module = types.ModuleType("tamis._torch.whisper")
module.Whisper = lambda *_: hear
module.__spec__ = __import__("importlib.machinery").machinery.ModuleSpec(module.__name__, None)
sys.modules[module.__name__] = module
"""


@pytest.fixture
def listener(tmp_path, monkeypatch):
    (model := tmp_path / "model").mkdir()
    (model / "config.json").write_text("{}")
    (model / "model.safetensors").touch()
    monkeypatch.setattr(conftest, "TAMIS", [sys.executable, "-c", LISTENER + "runpy.run_module('tamis', run_name='__main__')"])
    return {"hf_model": model, "accelerator": "cpu"}


def test_each_clip_is_heard_from_its_start_to_its_end(run, folder, tmp_path, listener):
    """The pitch rises by 100 Hz every four seconds."""
    mute = make_video(folder / "mute.mp4", [300], size=(192, 32))
    tones = "aevalsrc=0.5*sin(2*PI*t*(300+100*floor(t/4))):d=12:s=48000"
    names = ["a.mp4", "b.mkv", "c.ts"]
    for name, codec in zip(names, ["aac", "flac", "mp2"], strict=True):
        ffmpeg("-i", mute, "-f", "lavfi", "-i", tones, "-c:v", "copy", "-c:a", codec, folder / name)
    split = ("video_split_by_duration_mapper", {"split_duration": 4})
    ran = run(split, (CLIPS, listener), export_columns=["transcript"])
    assert [row["transcript"] for row in ran.rows] == ["3,3,4.0", "4,4,4.0", "5,5,4.0"] * 3 + [""] * 3


def test_a_long_sound_is_heard_in_stretches_and_silence_not_at_all(run, folder, listener):
    for name, source in [("long", "sine=700:d=70:r=8000"), ("silent", "anullsrc=d=2"), ("cut", "sine=d=1")]:
        ffmpeg("-f", "lavfi", "-i", source, folder / f"{name}.wav")
    (folder / "cut.wav").write_bytes((folder / "cut.wav").read_bytes()[:9000])
    ran = run((SOUNDS, listener), status=3)
    heard = np.array([stretch.split(",") for stretch in ran.rows[0]["transcript"].split()], float)
    assert (heard[:, :2] == 7).all() and heard[:, 2].max() <= 30 and heard[:, 2].sum() == pytest.approx(70, abs=0.2)
    assert ran.rows[1]["transcript"] == "" and "truncated" in ran.rejects[0]["reason"]


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("espeak-ng"), reason="espeak-ng is not installed")
def test_whisper_writes_down_what_each_clip_says(run, folder, tmp_path):
    sayings, inputs = ["Good morning everyone.", "Thank you very much for the music."], []
    for number, saying in enumerate(sayings):
        subprocess.run(["espeak-ng", "-v", "en-us", "-s", "130", "-w", tmp_path / f"{number}.wav", saying], check=True)
        inputs += ["-i", tmp_path / f"{number}.wav"]
    graph = "[1]apad=whole_dur=4[a];[2]apad=whole_dur=4[b];anoisesrc=d=4:a=0.1:seed=1[c];[a][b][c]concat=3:0:1"
    ffmpeg("-i", make_video(tmp_path / "mute.mp4", [300]), *inputs, "-filter_complex", graph, folder / "a.mp4")
    steps = [("video_split_by_duration_mapper", {"split_duration": 4}), (CLIPS, {"hf_model": "openai/whisper-tiny"})]
    ran = run(*steps)
    assert [row["transcript"].lower().replace(",", "").strip(".!") for row in ran.rows] == [
        *(saying.lower().strip(".") for saying in sayings),
        "",
    ]
    assert run(*steps).step(CLIPS)["counters"]["results_remembered"] == 3
    wrong = run((CLIPS, {"hf_model": "openai/whisper-tiny", "language": "elvish"}), status=1)
    assert "no language `elvish`" in wrong.stderr
