"""Runs a command on given cores and measures it together with its child processes. Linux only."""

import json
import os
import shlex
import subprocess
import tempfile
import threading
import time
from collections.abc import Container, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

SAMPLE_SECONDS = 0.2
Command = Sequence[str | Path | int]


class BenchError(Exception):
    """A section cannot be measured."""


@dataclass(frozen=True)
class Usage:
    cpu_s: float
    wall_s: float
    peak_mb: float
    stdout: str

    def result(self) -> dict[str, Any]:
        """The JSON object on the command's last line."""
        try:
            return dict(json.loads(self.stdout.splitlines()[-1]))
        except (IndexError, TypeError, ValueError):
            raise BenchError(f"the last line is not a JSON object: {self.stdout[-200:]!r}") from None


def measure(command: Command, cores: Sequence[int] = (), statuses: Container[int] = (0,)) -> Usage:
    """Run `command`, pinned to `cores` if there are any. It must exit with one of `statuses`."""
    pin = ["taskset", "--cpu-list", ",".join(map(str, cores))] if cores else []
    words = [*pin, *map(str, command)]
    ended = threading.Event()
    with (
        tempfile.TemporaryFile("w+", errors="replace") as stdout,
        tempfile.TemporaryFile("w+", errors="replace") as stderr,
        ThreadPoolExecutor() as pool,
    ):
        start = time.perf_counter()
        process = subprocess.Popen(words, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr)
        tree_peak = pool.submit(_watch_memory, process.pid, ended)
        try:
            _, status, usage = os.wait4(process.pid, 0)
            wall_s = time.perf_counter() - start
        finally:
            ended.set()
        process.returncode = os.waitstatus_to_exitcode(status)
        stdout.seek(0)
        stderr.seek(0)
        if process.returncode not in statuses:
            raise BenchError(f"{shlex.join(words)} exited with {process.returncode}:\n{stderr.read()[-3000:]}")
        # The kernel's figure misses no spike, but is that of the largest single process.
        peak = max(usage.ru_maxrss * 1024, tree_peak.result())
        return Usage(usage.ru_utime + usage.ru_stime, wall_s, peak / 1e6, stdout.read())


def _watch_memory(root: int, ended: threading.Event) -> int:
    """The most bytes resident in two samples running: between fork and exec, a child repeats its parent's."""
    peak = before = 0
    while not ended.wait(SAMPLE_SECONDS):
        now = _resident_bytes(root)
        peak, before = max(peak, min(before, now)), now
    return peak


def _resident_bytes(root: int) -> int:
    children: dict[int, list[int]] = {}
    pages: dict[int, int] = {}
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        with suppress(OSError, IndexError):  # It has just ended.
            fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
            children.setdefault(int(fields[1]), []).append(pid)
            pages[pid] = int(fields[21])
    tree = [root]
    for pid in tree:
        tree += children.get(pid, [])
    return sum(pages.get(pid, 0) for pid in tree) * os.sysconf("SC_PAGE_SIZE")


def is_past_start_up(whole_s: float, start_up_s: float) -> bool:
    """Whether the difference of two runs says more than their noise."""
    return whole_s > 1.5 * start_up_s
