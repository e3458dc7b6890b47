"""Tries a packed operator on a few rows, in a run like any other."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from itertools import islice
from pathlib import Path

from tamis._modelarts import cache
from tamis._modelarts.stages import Contents
from tamis._worker.contract import Fault

MOST_ROWS = 100
CACHE = "cache"
_BROKE, _ROWS_FAILED = 1, 3
_SENTENCES = ["The kite rose over the harbour, and the children ran after it. ", "风筝飞过港口。孩子们跟在后面跑。"]
_TEXTS = ["Hello.", *((sentence * times).strip() for times in (1, 4, 20, 100, 400) for sentence in _SENTENCES)]
# Twelve seconds of FFmpeg's test picture.
_VIDEO = Path(__file__).with_name("sample.mp4")


def _built_in(datasets: set[str], folder: Path) -> Path:
    """Writes rows of the kind that the operator's imports suggest."""
    rows: list[dict[str, object]] = []
    for number, text in enumerate(_TEXTS[1:3] if "video" in datasets else _TEXTS, 1):
        rows.append({"id": number, "text": text})
        if "sft" in datasets:
            turns = {"user": "What happened at the harbour?", "assistant": text}
            rows[-1]["messages"] = [{"role": role, "content": content} for role, content in turns.items()]
        if "video" in datasets:
            rows[-1]["videos"] = [str(shutil.copyfile(_VIDEO, folder / f"sample-{number}.mp4"))]
    (folder / "sample.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return folder / "sample.jsonl"


def trial(
    packed: Path, contents: Contents, sample: Path | None, op_args: str | None, say: Callable[[str], None]
) -> int:
    """Gives the exit status. Everything is written beside the tar, where it is unpacked already."""
    scratch = packed.parent
    recipe = {
        "dataset_path": str(sample.absolute() if sample else _built_in(contents.datasets, scratch)),
        "export_path": "result.jsonl",
        "work_dir": "work",
        "process": [{"TakeN": [MOST_ROWS]}, {"custom_operator": {"path": packed.name}}],
    }
    (scratch / "trial.yaml").write_text(json.dumps(recipe, ensure_ascii=False))
    options = ["--custom_operator.op_args", op_args] if op_args else []
    say(f"trying it on {sample or 'built-in rows'}")
    status = _run(["trial.yaml", *options], scratch, say)
    if status in (_BROKE, _ROWS_FAILED) and not (sample and op_args):
        say("hint: if it needs other rows or parameters, give them with --sample FILE and --op_args MAP")
    if status:
        # Status 3 would promise an output.
        return _BROKE if status == _ROWS_FAILED or status < 0 else status
    steps = json.loads((scratch / "work/summary.json").read_text())["operators"][1:]
    if not steps[0]["rows_in"]:
        raise Fault(f"{sample} has no rows, so nothing was tried", "give --sample some rows, or leave it out")
    for step in steps:
        if not step["rows_in"] and step["name"] != "export":
            say(f"warning: no row reached {step['name']}, so it was not tried")
    with (scratch / "result.jsonl").open() as rows:
        for row in islice(rows, 3):
            say(json.dumps(json.loads(row, object_hook=_shortened), ensure_ascii=False))
    return 0


def _run(arguments: list[str], scratch: Path, say: Callable[[str], None]) -> int:
    """Passes on what the run says, but for the files that will be gone."""
    here = re.escape(str(scratch))
    gone = re.compile(rf"^wrote .* to {here}.*|, listed in {here}.*|trial\.yaml:1: |/\S*/operator-\w+/|{here}/")
    command = [sys.executable, "-m", "tamis", "run", *arguments]
    environment = os.environ | {cache.VARIABLE: str(scratch / CACHE)}
    with subprocess.Popen(command, cwd=scratch, env=environment, stderr=subprocess.PIPE, errors="replace") as run:
        try:
            for line in run.stderr or ():
                if text := gone.sub("", line).rstrip():
                    say(text)
        except KeyboardInterrupt:
            run.terminate()
            run.wait()
            raise
    return run.returncode


def _shortened(fields: dict[str, object]) -> dict[str, object]:
    return {name: f"{str(value)[:70]}…" if len(str(value)) > 80 else value for name, value in fields.items()}
