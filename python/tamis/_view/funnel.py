"""The funnel as HTML, for the page, the report and notebooks."""

from html import escape
from pathlib import Path
from typing import Any

Step = dict[str, Any]
_HEADINGS = ("Step", "", "In", "Dropped", "Failed", "Out", "Time")


def judged(operators: list[Step], layout: dict[str, Any], ends: list[list[int]]) -> list[Step]:
    """The steps with the counts that other thresholds give. `ends` has the rows that end at each, by their fate."""
    first = min((statistic["stage"] for statistic in layout["statistics"]), default=None)
    # Rows from before and after a split cannot be added up.
    if first is None or len(operators) != len(ends) or any(stage["fans_out"] for stage in layout["stages"][first:]):
        return operators
    steps, rows = operators[:first], sum(map(sum, ends[first:]))
    for step, (_, dropped, failed, unknown) in zip(operators[first:], ends[first:], strict=True):
        out = rows - dropped - failed - unknown
        steps.append(
            step | {"rows_in": rows, "rows_out": out, "dropped": dropped, "failed": failed, "unknown": unknown}
        )
        rows = out
    return steps


def _time(seconds: float) -> str:
    if seconds >= 5400:
        return f"{seconds / 3600:.1f} h"
    return f"{seconds / 60:.1f} min" if seconds >= 120 else f"{seconds:.1f} s"


def _row(step: Step, widest: int, total: float, is_slowest: bool) -> str:
    counts = {"kept": step["rows_out"], **{fate: step.get(fate, 0) for fate in ("unknown", "dropped", "failed")}}
    bar = "".join(
        f'<i class="{fate}" style="width:{100 * count / widest:.2f}%" title="{count:,} {fate}"></i>'
        for fate, count in counts.items()
        if count
    )
    cells = "".join(
        f'<td class="{key if step[key] else "none"}">{step[key]:,}</td>'
        for key in ("rows_in", "dropped", "failed", "rows_out")
    )
    share = f"<small>{step['seconds'] / total:.0%}</small>" if total else ""
    mark = " <b>bottleneck</b>" if is_slowest else ""
    name = f'<th scope="row">{escape(str(step["name"]))}{mark}</th>'
    return f'<tr>{name}<td class="bar"><div>{bar}</div></td>{cells}<td>{_time(step["seconds"])}{share}</td></tr>'


def table(operators: list[Step]) -> str:
    if not operators:
        return ""
    widest = max(max(1, it["rows_in"], it["rows_out"] + it["dropped"] + it["failed"]) for it in operators)
    total, slowest = sum(step["seconds"] for step in operators), max(operators, key=lambda step: step["seconds"])
    head = "".join(f'<th scope="col">{heading}</th>' for heading in _HEADINGS)
    rows = "".join(_row(step, widest, total, step is slowest and total > 0) for step in operators)
    return f'<table class="tamis-funnel"><thead><tr>{head}</tr></thead><tbody>{rows}</tbody></table>'


def for_notebook(operators: list[Step]) -> str:
    style = (Path(__file__).parent / "static/funnel.css").read_text(encoding="utf-8")
    return f"<style>{style}</style>{table(operators)}"
