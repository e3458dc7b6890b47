"""Videos whose answers are known by construction: each frame shows its own number, and the sound is seeded noise."""

import json
import subprocess
from pathlib import Path

import av
import numpy as np

H264 = "-c:v libx264 -preset veryfast -crf 18 -pix_fmt yuv420p"
RATE = 48_000
_BITS = 12
_SHOT_COLOURS = [(200, 40, 40), (30, 60, 210), (220, 210, 50), (20, 110, 40)]


def ffmpeg(*arguments, data=None):
    command = ["ffmpeg", "-v", "error", "-y", *map(str, arguments)]
    return subprocess.run(command, input=data, check=True, stdout=subprocess.PIPE).stdout


def texture(width, height, seed=0):
    """Smooth noise from -1 to 1."""
    spectrum = np.fft.fft2(np.random.default_rng(seed).normal(size=(height, width)))
    distance = np.hypot(np.fft.fftfreq(height)[:, None], np.fft.fftfreq(width))
    field = np.fft.ifft2(spectrum * np.exp(-((distance / 0.06) ** 2))).real
    return field / np.abs(field).max()


def numbered_frames(shots, size=(192, 96), speed=0.25):
    """Shots of the given lengths, each in its own colour and drifting `speed` pixels a frame."""
    width, height = size
    ground, frames = texture(width, height), []
    for shot, length in enumerate(shots):
        for _ in range(length):
            number = len(frames)
            shade = np.roll(ground, round(number * speed), axis=1)[..., None] * 35
            frame = np.clip(np.array(_SHOT_COLOURS[shot % 4]) + shade, 0, 255).astype(np.uint8)
            # In Gray code, so that only one block changes from a frame to the next.
            bits = (number ^ number >> 1) >> (np.arange(width) * _BITS // width) & 1
            frame[: height // 8] = 255 * bits[:, None]
            frames.append(frame)
    return np.stack(frames)


def frame_number(frame):
    height, width = frame.shape[:2]
    code = sum(int(frame[height // 16, (2 * bit + 1) * width // (2 * _BITS), 1] > 128) << bit for bit in range(_BITS))
    number = 0
    while code:
        number, code = number ^ code, code >> 1
    return number


def noise(seconds):
    samples = np.random.default_rng(1).normal(size=RATE * 60)[: round(seconds * RATE)]
    return (0.3 * np.convolve(samples, np.hanning(24) / 6, "same")).astype(np.float32)


def write_video(path, frames, options=H264, fps=25, sound=0):
    """`sound` is its length in seconds."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    inputs = ["-f", "rawvideo", "-pix_fmt", "rgb24", "-s", f"{frames.shape[2]}x{frames.shape[1]}", "-r", fps, "-i", "-"]
    samples = path.with_name(".sound.raw")
    if sound:
        samples.write_bytes(noise(sound).tobytes())
        inputs += ["-f", "f32le", "-ar", RATE, "-i", f"file:{samples}"]
    ffmpeg(*inputs, *options.split(), f"file:{path}", data=frames.tobytes())
    samples.unlink(missing_ok=True)
    return path


def make_video(path, shots=(50,), options=H264, fps=25, sound=0, **picture):
    return write_video(path, numbered_frames(shots, **picture), options, fps, sound)


def probe(path, entries, stream="v:0"):
    command = ["ffprobe", "-v", "error", "-select_streams", stream, "-show_entries", entries, "-of", "json"]
    return json.loads(subprocess.run([*command, f"file:{path}"], check=True, capture_output=True).stdout)


def shown(path, *input_options):
    """The frames as the `ffmpeg` command shows them, turned upright. It must have no complaint."""
    output = ["-an", "-fps_mode", "passthrough", "-enc_time_base", "1/90000", "-c:v", "ppm", "-pix_fmt", "rgb24"]
    command = ["ffmpeg", "-v", "error", *input_options, "-i", f"file:{path}", *output, "-f", "image2pipe", "-"]
    done = subprocess.run(command, check=True, capture_output=True)
    assert not done.stderr, done.stderr
    header = done.stdout[: done.stdout.index(b"\n255\n") + 5]
    width, height = map(int, header.split()[1:3])
    pictures = np.frombuffer(done.stdout, np.uint8).reshape(-1, len(header) + 3 * width * height)
    return pictures[:, len(header) :].reshape(-1, height, width, 3)


def numbers(path, *input_options):
    return [frame_number(frame) for frame in shown(path, *input_options)]


def timed_numbers(file):
    """Each frame's time and number, as PyAV reads them."""
    with av.open(file) as container:
        return [(frame.time, frame_number(frame.to_ndarray(format="rgb24"))) for frame in container.decode(video=0)]


def sound_of(path):
    """The samples, starting at time 0."""
    steps = f"aresample={RATE}:async=1:min_hard_comp=0.01:first_pts=0"
    raw = ffmpeg("-copyts", "-i", f"file:{path}", "-vn", "-ac", 1, "-af", steps, "-f", "f32le", "-")
    return np.frombuffer(raw, np.float32)


def place_in_noise(samples):
    """The second of `noise` at which `samples` start."""
    whole = noise(20)
    size = len(whole) + len(samples)
    match = np.fft.irfft(np.fft.rfft(whole, size) * np.conj(np.fft.rfft(samples, size)), size).argmax()
    return (match if match < len(whole) else match - size) / RATE


def damage(path, packets):
    """Overwrites the middle of the video packets with these numbers."""
    data = bytearray(path.read_bytes())
    listed = probe(path, "packet=pos,size")["packets"]
    for number in packets:
        start, size = int(listed[number]["pos"]), int(listed[number]["size"])
        data[start + 8 : start + size] = np.random.default_rng(number).bytes(size - 8)
    path.write_bytes(data)
