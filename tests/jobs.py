"""Jobs that are stopped, and what they leave."""

import json
import os
import signal
import subprocess
import time
from dataclasses import dataclass, field
from pathlib import Path

from conftest import TAMIS


@dataclass
class Job:
    """A recipe or a flow that writes below `out/` in its folder."""

    folder: Path
    keys: dict
    arguments: list = field(default_factory=list)

    def start(self, *arguments, **how):
        (self.folder / "job.yaml").write_text(json.dumps(self.keys | {"work_dir": "work"}, default=str))
        command = [*TAMIS, "run", "job.yaml", *self.arguments, *arguments]
        return subprocess.Popen(command, cwd=self.folder, stderr=subprocess.PIPE, text=True, **how)

    def run(self, *arguments, status=0, **how):
        """Returns its messages."""
        with self.start(*arguments, **how) as process:
            messages = process.stderr.read()
        assert process.returncode == status, messages
        return messages

    def stop_when(self, condition, sign=signal.SIGKILL, **how):
        """Returns whether the signal came before it had finished."""
        # A shell starts background jobs with Ctrl-C ignored.
        with self.start(preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL), **how) as process:
            while process.poll() is None and not condition():
                time.sleep(0.002)
            process.send_signal(sign)
            process.stderr.read()
        return process.returncode in (-sign, 130)

    def kill_after(self, seconds):
        end = time.monotonic() + seconds
        return self.stop_when(lambda: time.monotonic() > end)

    def has_checkpoint(self):
        return any(self.folder.glob("work/.state/*/job.json"))

    @property
    def summary(self):
        return json.loads((self.folder / "work/summary.json").read_text())

    def counter(self, name):
        return {
            step["name"]: count for step in self.summary["operators"] if (count := step.get("counters", {}).get(name))
        }

    def result(self):
        """Every file of the output, the rejects, and the counts of the summary."""
        paths = [*self.folder.glob("out/**/*"), self.folder / "work/rejects.jsonl"]
        files = {os.path.relpath(path, self.folder): path.read_bytes() for path in paths if path.is_file()}
        steps = [self.summary, *self.summary["operators"]]
        return files, [[step[count] for count in ("rows_in", "rows_out", "dropped", "failed")] for step in steps]
