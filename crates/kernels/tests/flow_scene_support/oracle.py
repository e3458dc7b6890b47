"""Answers the Rust tests' questions with OpenCV and PySceneDetect.

A request is a JSON line, `[function, shape, arguments]`, followed by the bytes of an array of that shape.
The reply is a count as a 64-bit integer, followed by that many 64-bit floats.
"""

import json
import math
import sys

import cv2
import numpy as np
import scenedetect
from scenedetect.scene_manager import compute_downscale_factor


def flow(frames, *settings):
    return cv2.calcOpticalFlowFarneback(frames[0], frames[1], None, *settings)


def grey(rgb):
    return cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)


def area(rgb, width, height):
    return cv2.resize(rgb, (width, height), interpolation=cv2.INTER_AREA)


def reduce(rgb):
    height, width, _ = rgb.shape
    factor = compute_downscale_factor(max(width, height))
    size = (max(1, round(width / factor)), max(1, round(height / factor)))
    return cv2.cvtColor(cv2.resize(rgb, size, interpolation=cv2.INTER_LINEAR), cv2.COLOR_RGB2BGR)


def thumbnail(rgb):
    """The width, height and brightness, then the three planes."""
    bgr = reduce(rgb)
    planes = cv2.cvtColor(bgr, cv2.COLOR_BGR2HSV).transpose(2, 0, 1)
    return np.concatenate([[bgr.shape[1], bgr.shape[0], bgr.mean()], planes.ravel()])


def at(frame):
    return scenedetect.FrameTimecode(frame, fps=25.0)


def score(frames, weights, kernel_size):
    weights = scenedetect.ContentDetector.Components(*weights)
    detector = scenedetect.ContentDetector(weights=weights, kernel_size=kernel_size or None)
    detector.stats_manager = scenedetect.StatsManager()
    for index, rgb in enumerate(frames):
        detector.process_frame(at(index), reduce(rgb))
    return detector.stats_manager.get_metrics(at(1), ["content_val"])


def cuts(levels, positions, name, settings):
    """The positions of the cuts in a video of plain grey frames."""
    detector = getattr(scenedetect, name)(**settings)
    found = []
    for position, level in zip(positions, levels, strict=True):
        found += detector.process_frame(at(position), np.full((1, 1, 3), level, np.uint8))
    found += detector.post_process(at(positions[-1]))
    return sorted({cut.frame_num for cut in found})


def main():
    cv2.setNumThreads(1)
    functions = {function.__name__: function for function in (flow, grey, area, thumbnail, score, cuts)}
    while line := sys.stdin.buffer.readline():
        name, shape, arguments = json.loads(line)
        array = np.frombuffer(sys.stdin.buffer.read(math.prod(shape)), np.uint8).reshape(shape)
        reply = np.asarray(functions[name](array, *arguments), "<f8")
        sys.stdout.buffer.write(reply.size.to_bytes(8, "little") + reply.tobytes())
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
