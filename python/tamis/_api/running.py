"""Runs the engine, and turns the way it ended into a summary or an exception."""

from __future__ import annotations

import json
import os
import shutil
import sys
import tempfile
import warnings
import weakref
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeVar

from tamis import _native, _openvino
from tamis._smartetl.renewing import afresh
from tamis.errors import RowsFailed, RunError, UsageError

T = TypeVar("T")
_FAILURES_SHOWN = 3


@dataclass(frozen=True)
class Summary:
    """What a run did, as `summary.json` has it."""

    rows_in: int
    rows_out: int
    dropped: int
    failed: int
    seconds: float
    # The name, counts and seconds of each step.
    operators: list[dict[str, Any]] = field(repr=False)
    # None if it was a temporary file, with no failed row to keep it for.
    rejects_path: str | None

    def _repr_html_(self) -> str:
        """The funnel, for a notebook."""
        from tamis._view import funnel

        return funnel.for_notebook(self.operators)


@dataclass(frozen=True)
class Job:
    """A pipeline as the engine takes it."""

    source_kind: Literal["none", "files", "loader", "items", "arrow"]
    source: Any
    steps: tuple[object, ...]
    options: dict[str, object]
    gives: Literal["nothing", "rows", "table"] = "nothing"
    path: str | None = None
    limit: int | None = None
    shows_progress: bool = True

    def for_workers(self) -> Job:
        """The same, without rows that are in this process."""
        return self if self.source_kind in ("files", "loader") else replace(self, source_kind="none", source=None)


def _tidy(run: _native.Run, scratch: str | None) -> None:
    """Stops the run. Of a temporary work folder, only the clips and the list of failed rows are of any use."""
    run.stop()
    if scratch and not json.loads(run.end()[0]).get("failures"):
        clips = os.path.join(scratch, "clips")
        if not (os.path.isdir(clips) and os.listdir(clips)):
            shutil.rmtree(scratch, ignore_errors=True)


class Running:
    """A run that is stopped when its `with` block is left, or at the latest before the interpreter exits."""

    def __init__(self, run: _native.Run, scratch: str | None = None, limit: int | None = None) -> None:
        self.run = run
        self._is_temporary = scratch is not None
        self._limit = limit
        self._stop = weakref.finalize(self, _tidy, run, scratch)

    @classmethod
    def of(cls, job: Job) -> Running:
        job = replace(job, steps=afresh(job.steps))
        is_homeless = (job.path is None or "://" in job.path) and job.options.get("work_dir") is None
        scratch = tempfile.mkdtemp(prefix="tamis-") if is_homeless else None
        try:
            return cls(_native.Run.of_pipeline(job, scratch or ".", _openvino.libs()), scratch, job.limit)
        except BaseException:
            if scratch:
                os.rmdir(scratch)
            raise

    def __enter__(self) -> Running:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()

    def batches(self) -> Iterator[list[Any]]:
        return iter(self.run.rows, None)

    def records(self) -> Iterator[Any]:
        """Every row, and then the exception that the run calls for."""
        with self:
            try:
                for batch in self.batches():
                    yield from batch
            except GeneratorExit:
                self._stop()
                # No exception can reach a loop that was left.
                facts = json.loads(self.run.end()[0])
                if facts.get("failures") and not facts["allowed"]:
                    warnings.warn(str(self._failure(facts)), RuntimeWarning, stacklevel=2)
                raise
        self.finish(lambda summary: None)

    def _summary(self, facts: Mapping[str, Any]) -> Summary:
        is_kept = "://" in facts["rejects_path"] or os.path.exists(facts["rejects_path"])
        return Summary(**facts["summary"], rejects_path=facts["rejects_path"] if is_kept else None)

    def _failure(self, facts: Mapping[str, Any], outcome: str = "") -> RowsFailed:
        summary, failures = self._summary(facts), facts["failures"]
        lines = [
            f"{summary.failed} {'row' if summary.failed == 1 else 'rows'} failed{outcome}",
            *(f"{it['source']}: {it['operator']}: {it['reason']}" for it in failures[:_FAILURES_SHOWN]),
            f"They are listed in {summary.rejects_path}. `allow_failed={summary.failed}` lets so many pass.",
        ]
        error = RowsFailed("\n".join(lines))
        error.summary, error.failures, error.rejects_path = summary, failures, facts["rejects_path"]
        return error

    def finish(self, result: Callable[[Summary], T], rows: list[Any] | None = None) -> T:
        """Waits for the end, adding the rows that come to `rows`."""
        with self:
            for batch in self.batches():
                if rows is not None:
                    rows += batch
        text, broke = self.run.end()
        facts = json.loads(text)
        has_failed = bool(facts.get("failures")) and not facts["allowed"]
        # A sample interrupts its own run.
        if isinstance(broke, KeyboardInterrupt) and rows is not None and self._limit is not None:
            broke = None if has_failed or len(rows) == self._limit else broke
        if broke and not facts.get("kept_earlier"):
            if isinstance(broke, RunError) and facts:
                broke.summary = self._summary(facts)
            raise broke
        summary = self._summary(facts)
        if has_failed:
            error = self._failure(facts, ", so the earlier result was kept" if broke else "")
            error.result = result(summary)
            raise error
        if facts["failures"] and self._is_temporary:
            print(f"{summary.failed} failed, listed in {summary.rejects_path}", file=sys.stderr)
        return result(summary)


def outline(job: Job) -> str:
    """Checks the job without running it."""
    with Running(_native.Run.of_pipeline(job, None, _openvino.libs())) as running:
        running.run.rows()
    text, mistake = running.run.end()
    if mistake:
        raise mistake
    return str(json.loads(text)["outline"])


def _word(value: object) -> str:
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    return json.dumps(value, default=os.fspath) if isinstance(value, bool | list | tuple | dict) else str(value)


def run(file: str | os.PathLike[str], /, *arguments: object, **options: object) -> Summary:
    """Runs a recipe or a flow as `tamis run FILE ARGUMENTS --KEY VALUE` does.

    A step's parameter is given as `**{"video_duration_filter.min_duration": 3}`. An option that is None is left out.
    """
    if not isinstance(file, str | os.PathLike):
        raise UsageError(f"`tamis.run` takes the path of a recipe or a flow, not {type(file).__name__}")
    words = [f"--{key}={_word(value)}" for key, value in options.items() if value is not None]
    started = _native.Run.of_file(os.path.expanduser(file), [*words, *map(_word, arguments)], _openvino.libs())
    return Running(started).finish(lambda summary: summary)
