"""Images and sounds for the tests."""

import io

import numpy as np
from PIL import Image
from videos import ffmpeg, texture

ORIENTATION = 0x0112


def picture(width=64, height=40, seed=0):
    planes = [texture(width, height, 3 * seed + plane) for plane in range(3)]
    return Image.fromarray((np.stack(planes, -1) * 120 + 128).clip(0, 255).astype(np.uint8))


def encoded(image, form, orientation=None, **options):
    if orientation:
        options["exif"] = Image.Exif()
        options["exif"][ORIENTATION] = orientation
    image.save(file := io.BytesIO(), form, **options)
    return file.getvalue()


def make_image(path, size=(64, 40), mode="RGB", seed=0, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    form = Image.registered_extensions()[path.suffix.lower()]
    path.write_bytes(encoded(picture(*size, seed).convert(mode), form, **options))
    return path


def make_sounds(seconds, *paths):
    ffmpeg("-f", "lavfi", "-i", f"anoisesrc=d={seconds}:r=48000:seed=1", *paths)
    return paths
