"""Reads a lambda and a record from each pair of lines, and prints what CPython makes of them."""

import json
import sys
import warnings

warnings.simplefilter("ignore")
lines = sys.stdin.buffer.read().decode().split("\n")
results = [str(sum([0.1] * 10) != 1.0)]
for source, record in zip(lines[::2], lines[1::2], strict=True):
    try:
        results.append(repr(eval(source, {})(json.loads(record))))
    except Exception as error:
        results.append(type(error).__name__)
sys.stdout.buffer.write("\n".join(results).encode())
