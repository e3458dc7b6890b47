"""The page with its answers and pictures in it, to share. It holds no row that has not passed a safety filter."""

import base64
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from tamis._view.page import page
from tamis._view.run import FATES, Json, Run

_ROWS, _NEAR, _SIDE = 48, 6, 400


def _picture(run: Run, row: int, place: int) -> Json:
    try:
        return {"url": "data:image/jpeg;base64," + base64.b64encode(run.index.picture(row, place, _SIDE)).decode()}
    except ValueError as error:
        return {"error": str(error)}


def report(run: Run) -> str:
    state = run.state()
    snapshot: dict[str, Any] = {"run": state}
    if any(stage["is_safety"] for stage in state["stages"]):
        # The message of a broken run may quote a row.
        state |= {"examples": [], "error": None}
    if state["has_cards"]:
        safe, statistics = {"only_safe": True}, range(len(state["statistics"]))
        near = [
            [run.answer("near", {**safe, "statistic": statistic, "end": end, "limit": _NEAR}) for end in (0, 1)]
            for statistic in statistics
        ]
        rows = {fate: run.answer("rows", {**safe, "fate": fate, "limit": _ROWS}) for fate in FATES}
        lists = [*(it["rows"] for it in rows.values()), *(side for ends in near for it in ends for side in it.values())]
        media = sorted({(row["id"], row["medium"]) for rows_ in lists for row in rows_ if row["media"]})
        with ThreadPoolExecutor(4) as pool:
            pictures = dict(pool.map(lambda it: (f"{it[0]}/{it[1]}", _picture(run, *it)), media))
        snapshot |= {"counts": run.answer("counts", {}), "near": near, "rows": rows, "pictures": pictures}
    return page(snapshot)
