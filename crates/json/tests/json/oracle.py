"""Reads texts in hexadecimal, one on each line, and answers with each in every style, or with a dash."""

import json
import math
import re
import sys


def checked(value):
    """Refuses half a surrogate pair, even in a value that a repeated key replaces."""
    json.dumps(value, ensure_ascii=False).encode()
    return value


def finite(value):
    if isinstance(value, dict):
        return {key: finite(item) for key, item in value.items()}
    if isinstance(value, list):
        return [finite(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else f"<{math.copysign(1, value):.0f}e999>"
    return value


def answer(text: bytes) -> str:
    try:
        value = checked(json.loads(text.decode("utf-8-sig"), object_pairs_hook=lambda pairs: dict(checked(pairs))))
    except ValueError:
        return "-"
    written = [
        json.dumps(value, ensure_ascii=False),
        re.sub('"<(-?1e999)>"', r"\1", json.dumps(finite(value), ensure_ascii=False, separators=(",", ":"))),
        json.dumps(value),
        json.dumps(value, ensure_ascii=False, separators=(",", ": ")),
        json.dumps(value, ensure_ascii=False, sort_keys=True),
        json.dumps(value, ensure_ascii=False, indent=2),
        json.dumps(value, ensure_ascii=False, indent=0),
        json.dumps(value, indent="\t", sort_keys=True, separators=(" ; ", "=")),
    ]
    return "\x01".join(written)


texts = [bytes.fromhex(line) for line in sys.stdin]
sys.stdout.buffer.write("\x00".join(map(answer, texts)).encode())
