"""A worker of a cluster. The engine runs in a child process, which is started again when a row has crashed it."""

import os
import pickle
import queue
import signal
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any

from tamis import _native, _openvino, _supervisor
from tamis._cluster.engine import Stage
from tamis._cluster.kit import Kit

_START = "import sys; link, *sys.path[:] = sys.argv[1:]; from tamis._cluster.worker import serve; serve(int(link))"
# The engines kill a worker and its children. This is no child, and removes the folder once its input has ended.
_TIDY = 'exec 3<&0; (cat <&3; sleep 1; rm -rf -- "$0") &'
# Crashes in a row with no row in flight, such as for lack of memory.
_MOST_CRASHES = 3


class Worker:
    def __init__(self, kit: Kit, stage: Stage) -> None:
        self._kit, self._stage, self._is_ended = kit, stage, False
        self._scratch = tempfile.mkdtemp(prefix="tamis-")
        self._alive, theirs = Pipe()
        with theirs:
            silent: dict[str, Any] = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            subprocess.run(["sh", "-c", _TIDY, self._scratch], stdin=theirs.fileno(), start_new_session=True, **silent)
        self._shared = os.memfd_create("tamis")
        self._start(None)

    def _start(self, crash: str | None) -> None:
        self._link, theirs = Pipe()
        variables = self._kit.environment(os.environ) | {"TMPDIR": self._scratch}
        if not self._stage["gpus"]:
            variables |= {"CUDA_VISIBLE_DEVICES": "", "ASCEND_RT_VISIBLE_DEVICES": ""}
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-c", _START, str(theirs.fileno()), *map(os.path.abspath, sys.path)],
                stdin=subprocess.DEVNULL,
                env=variables,
                pass_fds=[theirs.fileno(), self._shared],
                start_new_session=True,
            )
        self._link.send((self._kit, self._stage["assignment"], self._scratch, (self._shared, crash)))

    def perform(self, tokens: list[bytes]) -> list[tuple[int, bytes]]:
        """Takes a token, or all of one bucket. Gives tokens with their buckets."""
        crashes = 0
        while True:
            with suppress(EOFError, ConnectionError):
                self._link.send(tokens)
                if isinstance(answer := self._link.recv(), list):
                    return answer
                raise RuntimeError(answer)
            code = self._process.wait()
            if self._is_ended:
                raise RuntimeError("the job has ended")
            crash = signal.Signals(-code).name if code < 0 else f"status {code}"
            crashes += not _supervisor.has_rows_in_flight(self._shared)
            if crashes == _MOST_CRASHES:
                raise RuntimeError(f"the worker of `{self._stage['name']}` keeps ending with {crash}")
            self._start(crash)

    def end(self) -> None:
        """Any thread may call it, even during `perform`."""
        self._is_ended = True
        self._process.kill()
        self._process.wait()


class Pool:
    """A stage's workers as children of this process."""

    def __init__(self, kit: Kit, stage: Stage) -> None:
        self._workers = [Worker(kit, stage) for _ in range(stage["usual"])]
        unclaimed, self._own = self._workers.copy(), threading.local()
        self._threads = ThreadPoolExecutor(
            len(unclaimed), initializer=lambda: setattr(self._own, "worker", unclaimed.pop())
        )

    def submit(self, tokens: list[bytes]) -> Future[list[tuple[int, bytes]]]:
        return self._threads.submit(lambda: self._own.worker.perform(tokens))

    def close(self) -> None:
        for worker in self._workers:
            worker.end()
        self._threads.shutdown()


def serve(descriptor: int) -> None:
    """The child's life, which ends with its parent's even in the middle of a row."""
    os.set_inheritable(descriptor, False)
    link, requests = Connection(descriptor), queue.SimpleQueue[list[bytes]]()
    kit, assignment, scratch, supervised = link.recv()

    def listen() -> None:
        with suppress(EOFError, ConnectionError):
            while True:
                requests.put(link.recv())
        os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    try:
        places = scratch, kit.unpack(scratch)
        job = kit.pipeline and pickle.loads(kit.pipeline)
        worker = _native.ClusterWorker(assignment, job, places, supervised, _openvino.libs())
        while True:
            link.send(worker.perform(requests.get()))
    except Exception as error:
        while True:
            link.send(f"on a worker: {error}")
            requests.get()
