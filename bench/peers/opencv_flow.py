"""Time OpenCV's Farneback flow on raw grey frames: opencv_flow.py WIDTH HEIGHT FILE

Prints the same JSON line as the `flow` example of `tamis-kernels`.
"""

import json
import sys
import time
from itertools import pairwise
from typing import Any

import cv2
import numpy as np

SETTINGS: dict[str, Any] = {
    "pyr_scale": 0.5,
    "levels": 3,
    "winsize": 15,
    "iterations": 3,
    "poly_n": 5,
    "poly_sigma": 1.2,
    "flags": 0,
}


def main(width: str, height: str, file: str) -> None:
    cv2.setNumThreads(1)
    frames = np.fromfile(file, np.uint8).reshape(-1, int(height), int(width))
    means = []
    start = time.perf_counter()
    for before, after in pairwise(frames):
        flow = cv2.calcOpticalFlowFarneback(before, after, None, **SETTINGS)
        means.append(cv2.mean(cv2.magnitude(*cv2.split(flow)))[0])
    print(json.dumps({"pairs": len(means), "seconds": time.perf_counter() - start, "mean": sum(means) / len(means)}))


if __name__ == "__main__":
    main(*sys.argv[1:])
