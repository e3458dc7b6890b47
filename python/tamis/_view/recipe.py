"""A run's recipe with other thresholds, as YAML."""

import copy
import json
import math
import re
from typing import Any

_WORD = re.compile(r"(?!(?i:true|false|null|none|yes|no|on|off|y|n)\Z)[A-Za-z_/][A-Za-z0-9_./-]*")
# YAML takes these for line breaks, or does not allow them.
_UNPRINTABLE = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


def _inline(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_inline(key)}: {_inline(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_inline, value)) + "]"
    if isinstance(value, float):
        # In YAML 1.1, a number with an exponent needs a point.
        return (
            re.sub(r"^(-?\d+)e", r"\1.0e", repr(value))
            if math.isfinite(value)
            else re.sub("(?=inf|nan)", ".", repr(value))
        )
    if isinstance(value, str) and _WORD.fullmatch(value):
        return value
    return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(value, ensure_ascii=False))


def _step(step: Any) -> list[str]:
    if not isinstance(step, dict) or len(step) != 1:
        return [f"  - {_inline(step)}"]
    [(name, given)] = step.items()
    if not isinstance(given, dict) or not given:
        return [f"  - {_inline(name)}:" + ("" if given is None else f" {_inline(given)}")]
    return [f"  - {_inline(name)}:", *(f"      {_inline(key)}: {_inline(value)}" for key, value in given.items())]


def _set(steps: list[Any], entry: int | None, parameter: str, value: float | None) -> bool:
    if entry is None or steps[entry] == "LEFT_OUT":
        return False
    step = {steps[entry]: None} if isinstance(steps[entry], str) else steps[entry]
    [(name, given)] = step.items()
    if "(" in name or not isinstance(given or {}, dict):
        return False
    steps[entry] = {name: (given or {}) | {parameter: value}}
    return True


def with_thresholds(record: dict[str, Any], thresholds: list[list[float | None]] | None) -> str:
    about, layout = record["about"], record["layout"]
    keys = copy.deepcopy(about["recipe"]) or {}
    steps, notes = keys.pop("process", None) or [], []
    for statistic, chosen in zip(layout["statistics"], thresholds or [], strict=False):
        bounds, name = statistic["bounds"], layout["stages"][statistic["stage"]]["name"]
        for parameter, old, new in zip(bounds["parameters"], bounds["values"], chosen, strict=True):
            if parameter is None or new == old:
                continue
            new = round(new) if bounds["whole"] and new is not None else new
            is_set = _set(steps, statistic["entry"], parameter, new)
            notes.append(f"{'Changed' if is_set else 'Set this yourself'}: {name}.{parameter} = {_inline(new)}")
    if about["recipe"] is None:
        return "".join(f"# {note}\n" for note in ["This run had no recipe.", *notes])
    notes.append(f"Relative paths start at {_inline(about['folder'])}")
    notes += [f"Left out, as it may hold a secret: {_inline(path)}" for path in about["left_out"]]
    lines = [*(f"# {note}" for note in notes), *(f"{_inline(key)}: {_inline(value)}" for key, value in keys.items())]
    lines += ["process:" if steps else "process: []", *(line for step in steps for line in _step(step))]
    return "\n".join(lines) + "\n"
