"""A work folder, as the page asks about it. The run may still be going, or start again meanwhile."""

import fcntl
import json
import threading
from pathlib import Path
from typing import Any

from tamis import _native
from tamis._view import funnel, recipe

Json = dict[str, Any]
FATES = ("kept", "dropped", "failed", "unknown")
_LOCK, _SUMMARY, _RECORD = ".lock", "summary.json", ".view/run.json"


class ViewError(Exception):
    """A mistake in the command, and a hint."""


def _read(path: Path) -> Json:
    try:
        found = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    return found if isinstance(found, dict) else {}


def _find(given: str) -> Path:
    if "://" in given:
        raise ViewError("the viewer reads only a work folder on this machine", "view it where the run's driver ran")
    for folder in Path(given), Path(f"{given.rstrip('/')}.run"):
        if any((folder / name).is_file() for name in (_LOCK, _SUMMARY, _RECORD)):
            return folder.absolute()
    raise ViewError(f"`{given}` is not the work folder of a run", "that is `<export>.run`; `tamis check` prints it")


class Run:
    def __init__(self, folder: str) -> None:
        self.folder = _find(folder)
        self._changing = threading.Lock()
        self._record: Json = {}
        self._operators: list[Json] = []
        self._index: _native.RunIndex | None = None

    def _is_running(self) -> bool:
        try:
            with open(self.folder / _LOCK, "rb") as lock:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError as error:
            return isinstance(error, BlockingIOError)
        return False

    def _load(self, record: Json) -> int:
        is_same = self._index is not None and record.get("began") == self._record.get("began")
        if not is_same:
            self._index, self._record = None, {}
        if not record:
            return 0
        index = self._index or _native.RunIndex(self.folder)
        cards = index.refresh()
        self._index, self._record = index, record
        return cards

    def state(self) -> Json:
        """Catches up with the run, and tells all that does not depend on thresholds."""
        with self._changing:
            # In this order, a run that ends meanwhile is never taken for one that was killed.
            is_running, summary = self._is_running(), _read(self.folder / _SUMMARY)
            fault, cards = None, 0
            try:
                cards = self._load(_read(self.folder / _RECORD))
            except ValueError as error:
                fault = str(error)
            record = self._record
            self._operators = summary.get("operators") or record.get("operators") or []
            about, layout = record.get("about", {}), record.get("layout", {})
            return {
                "name": self.folder.name,
                "status": summary.get("status") or ("running" if is_running else "unfinished"),
                "error": summary.get("error"),
                "began": record.get("began"),
                "seconds": summary.get("seconds", record.get("seconds")),
                "done": record.get("done", 0),
                "rows_out": summary.get("rows_out", record.get("rows_out", 0)),
                "operators": self._operators,
                "funnel": funnel.table(self._operators),
                "has_cards": self._index is not None,
                "cards": cards,
                "is_full": record.get("is_full", False),
                "fault": fault or record.get("fault"),
                "stages": layout.get("stages", []),
                "statistics": layout.get("statistics", []),
                "keeps_all": layout.get("keeps_all", False),
                "sampled": about.get("sampled"),
                "lists_kept": about.get("lists_kept", False),
                "examples": record.get("examples", []),
            }

    @property
    def index(self) -> _native.RunIndex:
        if self._index is None:
            raise ValueError("the work folder holds no rows to show")
        return self._index

    def answer(self, question: str, query: Json) -> Any:
        if question == "run":
            return self.state()
        index, record, operators = self.index, self._record, self._operators
        if question == "recipe":
            # The index checks the thresholds.
            index.answer("counts", json.dumps(query))
            return recipe.with_thresholds(record, query.get("thresholds"))
        answer = json.loads(index.answer(question, json.dumps(query)))
        if question == "counts" and not record["is_full"]:
            answer["funnel"] = funnel.table(funnel.judged(operators, record["layout"], answer["stages"]))
        return answer
